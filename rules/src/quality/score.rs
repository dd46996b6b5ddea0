//! The confusion matrix, with "legal" as the positive class.

use serde::{Deserialize, Serialize};

/// A rate whose denominator is zero is absent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Score {
    pub tp: usize,
    pub fp: usize,
    pub tn: usize,
    pub r#fn: usize,
    pub precision: Option<f64>,
    pub recall: Option<f64>,
    pub specificity: Option<f64>,
    pub accuracy: Option<f64>,
    pub f1: Option<f64>,
    pub f2: Option<f64>,
    pub f0_5: Option<f64>,
}

impl Score {
    /// From each case's expected and actual legality.
    pub fn of(cases: impl Iterator<Item = (bool, bool)>) -> Self {
        let mut counts = [0; 4];
        cases.for_each(|(expected, actual)| {
            counts[2 * usize::from(expected) + usize::from(actual)] += 1
        });
        let [tn, fp, missed, tp] = counts.map(|count| count as f64);
        let share = |part: f64, rest: f64| (part + rest > 0.0).then(|| part / (part + rest));
        let f = |beta: f64| share((1.0 + beta * beta) * tp, beta * beta * missed + fp);
        Self {
            tp: counts[3],
            fp: counts[1],
            tn: counts[0],
            r#fn: counts[2],
            precision: share(tp, fp),
            recall: share(tp, missed),
            specificity: share(tn, fp),
            accuracy: share(tp + tn, fp + missed),
            f1: f(1.0),
            f2: f(2.0),
            f0_5: f(0.5),
        }
    }

    pub fn cases(&self) -> usize {
        self.tp + self.tn + self.wrong()
    }

    pub fn wrong(&self) -> usize {
        self.fp + self.r#fn
    }

    pub fn rates(&self) -> [(&'static str, Option<f64>); 7] {
        [
            ("precision", self.precision),
            ("recall", self.recall),
            ("specificity", self.specificity),
            ("accuracy", self.accuracy),
            ("f1", self.f1),
            ("f2", self.f2),
            ("f0_5", self.f0_5),
        ]
    }
}
