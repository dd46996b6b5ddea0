//! The words that all other layers share.

mod change;
mod chosen;
mod name;
mod state;
mod version;

pub use self::change::{Change, Product};
pub use self::chosen::Chosen;
pub use self::name::{Name, Target, in_background};
pub use self::state::State;
pub use self::version::Version;
