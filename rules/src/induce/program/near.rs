//! A look-up that holds for all but a few rows. Those stay as flat rules beside the join of the others.

use std::collections::BTreeMap;

use foldhash::HashMap;

use super::Learner;
use super::data::Data;
use super::factor::{Piece, without};
use super::polish::Freedom;
use crate::induce::Effort;
use crate::model::program::{ProgramClause, Role};

/// One row in so many may be an exception.
const RARITY: usize = 20;
const MOST_COLUMNS: usize = 16;
/// So many of the look-ups with the fewest exceptions are worked out.
const TRIALS: usize = 2;
/// A smaller relation cannot pay for two more.
const LEAST_SIZE: usize = 60;

impl Learner<'_> {
    /// The pieces of the regular rows, and the clauses of the others, if together they are clearly smaller than `size`.
    pub(super) fn near_look_up(
        &self,
        piece: &Piece,
        size: usize,
    ) -> Option<(Vec<Piece>, Vec<ProgramClause>)> {
        let data = &piece.data;
        if !(3..=MOST_COLUMNS).contains(&data.columns.len())
            || size < LEAST_SIZE
            || self.effort == Effort::Fast
        {
            return None;
        }
        let mut found = Vec::new();
        for column in &data.columns {
            let others = without(&data.columns, *column);
            let singles = others.iter().map(|own| vec![*own]);
            let pairs = others
                .iter()
                .enumerate()
                .flat_map(|(place, a)| others[place + 1..].iter().map(move |b| vec![*a, *b]));
            let keys = singles.chain(pairs).filter(|key| key.len() < others.len());
            let mut nearly =
                keys.filter_map(|key| Some((irregular_rows(data, &key, *column)?, key, *column)));
            found.extend(nearly.next());
        }
        found.sort_by_key(|(are_irregular, ..)| are_irregular.iter().filter(|own| **own).count());

        let work_out = |(are_irregular, key, column): &(Vec<bool>, Vec<usize>, usize)| {
            let regular = data.keeping(|row| !are_irregular[row]);
            let rest = self.induced_piece(regular.select(&without(&data.columns, *column)));
            let exceptions = self.induced_piece(data.keeping(|row| are_irregular[row]));
            let pieces = [rest, self.look_up(Role::Function, &regular, key, *column), exceptions];
            (
                pieces.iter().map(|own| self.size(&own.data.columns, &own.rules)).sum::<usize>(),
                pieces,
            )
        };
        // The flat rules have lost their spare values, and these have not yet.
        let trials =
            found.iter().take(TRIALS).take_while(|_| !self.watch.is_cancelled()).map(work_out);
        let (_, [rest, look_up, exceptions]) =
            trials.filter(|(own, _)| *own < size).min_by_key(|(own, _)| *own)?;
        let mut pieces = self.factor(rest);
        pieces.push(look_up);
        Some((pieces, self.clauses(&exceptions, Freedom::Any)))
    }

    fn induced_piece(&self, data: Data) -> Piece {
        let rules = self.rules_for(&data.columns, &data.rows(&self.values), &[], Effort::Fast);
        Piece { role: Role::Part, data, rules, is_induced: false }
    }
}

/// For each row, whether it lacks the commonest value for its key. `None` unless there are some such rows, and few.
fn irregular_rows(data: &Data, key: &[usize], column: usize) -> Option<Vec<bool>> {
    let key_cells = Vec::from_iter(key.iter().map(|own| data.cells(*own)));
    let key_of =
        |row: usize| key_cells.iter().fold(0u64, |key, cells| key << 32 | u64::from(cells[row]));
    let cells = data.cells(column);

    // 1. The rows are scattered, so a vote among the first ones soon shows that a key will not do.
    let mut votes = HashMap::<u64, (u32, u32)>::default();
    let mut clashes = 0;
    for (row, value) in cells.iter().enumerate() {
        let (leader, lead) = votes.entry(key_of(row)).or_insert((*value, 0));
        if *lead == 0 {
            *leader = *value;
        }
        clashes += usize::from(leader != value);
        *lead = if leader == value { *lead + 1 } else { *lead - 1 };
        (clashes <= 8 + 2 * row / RARITY).then_some(())?;
    }

    // 2. Count the values of each key.
    let mut counts = BTreeMap::<(u64, u32), usize>::new();
    cells
        .iter()
        .enumerate()
        .for_each(|(row, value)| *counts.entry((key_of(row), *value)).or_default() += 1);
    let mut commonest = HashMap::<u64, (usize, u32)>::default();
    for ((key, value), count) in counts {
        let best = commonest.entry(key).or_default();
        *best = (*best).max((count, value));
    }
    let are_irregular = Vec::from_iter(
        cells.iter().enumerate().map(|(row, value)| commonest[&key_of(row)].1 != *value),
    );
    let count = are_irregular.iter().filter(|own| **own).count();
    (1..=data.len() / RARITY).contains(&count).then_some(are_irregular)
}
