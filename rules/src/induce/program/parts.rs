//! Groups of columns that are independent of each other, outright or once one or two others are known.

use foldhash::{HashMap, HashSet};

use super::Learner;
use super::data::Data;
use super::factor::Piece;
use crate::sets::Lists;

/// Pairs of columns are tried as the link only in a relation of up to so many columns and cells.
const PAIRED_COLUMNS: usize = 12;
const PAIRED_CELLS: usize = 1 << 21;
/// Groups whose join has so many times the rows are not likely to be mended by joining a few more.
const HOPELESS: usize = 64;

impl Learner<'_> {
    /// The split that makes it smallest, if any makes it smaller. Each part has the linking columns.
    pub(super) fn parts(&self, piece: &Piece) -> Option<Vec<Piece>> {
        let Data { columns, .. } = &piece.data;
        let has_pairs =
            columns.len() <= PAIRED_COLUMNS && columns.len() * piece.data.len() <= PAIRED_CELLS;
        let singles = columns.iter().map(|column| vec![*column]);
        let pairs = columns
            .iter()
            .enumerate()
            .flat_map(|(place, a)| columns[place + 1..].iter().map(move |b| vec![*a, *b]));
        let links = [Vec::new()].into_iter().chain(singles).chain(pairs.filter(|_| has_pairs));
        let size = |piece: &Piece| self.size(&piece.data.columns, &piece.rules);
        let mut best = (size(piece), None);
        for link in
            links.filter(|link| link.len() + 2 < columns.len() + usize::from(link.is_empty()))
        {
            if self.watch.is_cancelled() || link.len() == 2 && best.1.is_some() {
                break;
            }
            let Some(groups) = independent_groups(&piece.data, &link) else { continue };
            let with_link = |group: &Vec<usize>| {
                Vec::from_iter(
                    columns.iter().copied().filter(|own| link.contains(own) || group.contains(own)),
                )
            };
            let mut parts =
                Vec::from_iter(groups.iter().map(|group| piece.project(&with_link(group))));
            parts.sort_by_key(|part| part.rules.len());
            let total = parts.iter().map(size).sum();
            if total < best.0 {
                best = (total, Some(parts));
            }
        }
        best.1
    }
}

/// For each value of the link, its rows.
fn blocks(data: &Data, link: &[usize]) -> Lists<u32> {
    let (of_row, count) = renumbered(data.keys(link).into_iter());
    Lists::of(count, of_row.iter().copied().zip(0..))
}

/// Columns are in one group if two of them depend on each other for some value of the link. `None` unless there are
/// several, and the relation is their join.
fn independent_groups(data: &Data, link: &[usize]) -> Option<Vec<Vec<usize>>> {
    let mut groups =
        Vec::from_iter(data.columns.iter().filter(|own| !link.contains(own)).map(|own| vec![*own]));
    let blocks = blocks(data, link);
    for block in 0..blocks.len() as u32 {
        let rows = &blocks[block];
        if rows.len() < 2 {
            continue;
        }
        // Whole groups are compared, which also finds much of what no pair of columns shows.
        let mut codes = Vec::from_iter(groups.iter().map(|group| numbered(data, group, rows)));
        let mut first = 0;
        while first < groups.len() {
            match (first + 1..groups.len())
                .find(|other| !are_independent(&codes[first], &codes[*other]))
            {
                Some(other) => {
                    let joined = groups.remove(other);
                    groups[first].extend(joined);
                    (groups.len() > 1).then_some(())?;
                    let theirs = codes.remove(other);
                    codes[first] = renumbered(pairs(&codes[first], &theirs));
                }
                None => first += 1,
            }
        }
        (product(&codes) <= rows.len() * HOPELESS).then_some(())?;
    }
    // The join has at least the rows of the relation, so counting is enough.
    let is_product = |block: u32| {
        let rows = &blocks[block];
        rows.len() < 2
            || product(&Vec::from_iter(groups.iter().map(|group| numbered(data, group, rows))))
                == rows.len()
    };
    (0..blocks.len() as u32).all(is_product).then_some(groups)
}

/// A number for each row, and how many different ones there are.
type Codes = (Vec<u32>, usize);

fn numbered(data: &Data, columns: &[usize], rows: &[u32]) -> Codes {
    let cells = Vec::from_iter(columns.iter().map(|column| data.cells(*column)));
    renumbered(
        rows.iter().map(|row| crate::sets::row_key(cells.iter().map(|cells| cells[*row as usize]))),
    )
}

fn renumbered(keys: impl Iterator<Item = u64>) -> Codes {
    let mut numbers = HashMap::default();
    let number = |key| {
        let next = numbers.len() as u32;
        *numbers.entry(key).or_insert(next)
    };
    (keys.map(number).collect(), numbers.len())
}

fn pairs((own, _): &Codes, (other, _): &Codes) -> impl Iterator<Item = u64> {
    own.iter().zip(other).map(|(a, b)| u64::from(*a) << 32 | u64::from(*b))
}

fn are_independent(own: &Codes, other: &Codes) -> bool {
    let all = own.1 * other.1;
    let mut seen = HashSet::default();
    own.1 == 1
        || other.1 == 1
        || all <= own.0.len()
            && pairs(own, other).any(|pair| seen.insert(pair) && seen.len() == all)
}

fn product(codes: &[Codes]) -> usize {
    codes.iter().fold(1, |all, (_, count)| all.saturating_mul(*count))
}
