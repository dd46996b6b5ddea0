//! All that one version of a kb holds.

use std::sync::Arc;

use revisor_rules::Kb;
use revisor_rules::quality::Gold;

#[derive(Clone, Debug, Default)]
pub struct State {
    pub kb: Kb,
    pub gold: Arc<Gold>,
}
