//! What the daemon and its clients say to each other. The log stores some of these types too.

mod change;
mod history;
mod numbers;
mod pairs;
mod params;
mod problem;
mod query;
mod status;

pub use self::change::*;
pub use self::history::*;
pub use self::numbers::*;
pub use self::pairs::*;
pub use self::params::*;
pub use self::problem::*;
pub use self::query::*;
pub use self::status::*;
