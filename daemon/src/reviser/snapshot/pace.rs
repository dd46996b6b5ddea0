//! How much work an answer may take on the thread that it is given to.

use crate::api::{Code, Problem};

/// In steps, each about a look at one branch of a plan or the printing of one value.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Pace(usize);

impl Pace {
    /// Less than handing the work to another thread would take.
    pub const AT_ONCE: Self = Self(20_000);
    /// Some milliseconds.
    pub const SOON: Self = Self(2_000_000);
    pub const ANY: Self = Self(usize::MAX);

    /// Call it before the work. On `Code::Busy`, the caller asks again at a slower pace.
    pub fn afford(self, steps: usize) -> Result<(), Problem> {
        if steps <= self.0 { Ok(()) } else { Err(Code::Busy.because("it needs a slower pace")) }
    }
}
