//! Orders rules for least cost: each next rule is the one that answers the most rows first.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// `rows_of` gives the rows of each rule, and `weights` what each row counts for. A rule that
/// would answer nothing is left out.
pub fn cheapest_first(rows_of: &[&[u32]], mut weights: Vec<f64>) -> Vec<usize> {
    // The bits of a float that is not negative sort as it does.
    let worth = |rule: usize, weights: &[f64]| -> u64 {
        rows_of[rule].iter().fold(0.0, |sum, row| sum + weights[*row as usize]).to_bits()
    };
    let mut waiting: BinaryHeap<_> =
        (0..rows_of.len()).map(|r| (worth(r, &weights), Reverse(r))).collect();
    let mut order = Vec::with_capacity(rows_of.len());
    // A rule's worth only falls, so one that is still worth its entry is the best.
    while let Some((believed, Reverse(rule))) = waiting.pop() {
        match worth(rule, &weights) {
            0 => {}
            now if now < believed => waiting.push((now, Reverse(rule))),
            _ => {
                rows_of[rule].iter().for_each(|row| weights[*row as usize] = 0.0);
                order.push(rule);
            }
        }
    }
    order
}
