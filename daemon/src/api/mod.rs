//! What the daemon and its clients say to each other.

mod change;
mod count;
mod dialect;
mod history;
mod inspection;
mod pairs;
mod params;
mod problem;
mod query;
mod status;

pub use self::change::*;
pub use self::count::*;
pub use self::dialect::*;
pub use self::history::*;
pub use self::inspection::*;
pub use self::pairs::*;
pub use self::params::*;
pub use self::problem::*;
pub use self::query::*;
pub use self::status::*;
