//! Why some choices do not fit.

use super::Plan;
use crate::{Choices, Kb, interrupt};

impl Plan {
    /// Some of the choices that do not fit together, though they would without any one of them.
    /// `None` if all fit. It is empty when the product has no legal variant.
    pub fn conflict(&self, kb: &Kb, choices: &Choices) -> Option<Choices> {
        if self.fits(choices) {
            return None;
        }
        let mut conflict = choices.clone();
        for attribute in choices.attributes(kb) {
            interrupt::point();
            conflict.set(attribute, None);
            if let Some(wanted) = choices.wanted(attribute).filter(|_| self.fits(&conflict)) {
                conflict.set_range(attribute, wanted);
            }
        }
        Some(conflict)
    }
}
