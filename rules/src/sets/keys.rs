//! Each row as one number, in which a column's share can be taken out again.

use rayon::prelude::*;

use super::PARALLEL_ROWS;

/// The finaliser of SplitMix64. Unlike a library's hasher it is the same in every process.
#[inline]
pub fn scramble(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

/// A hash of one value in one column.
#[inline]
pub fn cell_key(column: usize, value: u32) -> u64 {
    scramble((column as u64) << 32 | u64::from(value))
}

/// A hash of a row, from which a cell can be taken out again.
#[inline]
pub fn row_key(values: impl IntoIterator<Item = u32>) -> u64 {
    values.into_iter().enumerate().fold(0, |key, (column, value)| key ^ cell_key(column, value))
}

/// Where the columns fit in 64 bits, a row's key is its values side by side, and nothing needs to
/// look at the cells. Otherwise it is a hash.
pub struct Keys {
    pub of_row: Vec<u64>,
    /// For each column, where its bits start, and their mask.
    fields: Vec<(u32, u64)>,
    pub is_exact: bool,
}

impl Keys {
    /// Sorts the rows in `cells`, whose columns have so many values, and gives their keys.
    pub fn sorting(cells: &mut Vec<u32>, sizes: &[u32]) -> Self {
        let (width, mut free) = (sizes.len(), u64::BITS);
        let field = |size: &u32| {
            let bits = size.next_power_of_two().ilog2();
            free = free.checked_sub(bits)?;
            Some((free % u64::BITS, (1u64 << bits) - 1))
        };
        let fields: Vec<(u32, u64)> = sizes.iter().map_while(field).collect();
        let packed = |row: &[u32]| {
            row.iter()
                .zip(&fields)
                .fold(0, |key, (value, (shift, _))| key | u64::from(*value) << shift)
        };
        let (is_exact, is_large) = (fields.len() == width, cells.len() / width >= PARALLEL_ROWS);
        let mut of_row: Vec<u64> = cells.chunks_exact(width).map(packed).collect();
        if is_exact {
            if is_large {
                of_row.par_sort_unstable()
            } else {
                of_row.sort_unstable()
            }
            for (row, key) in cells.chunks_exact_mut(width).zip(&of_row) {
                row.iter_mut()
                    .zip(&fields)
                    .for_each(|(cell, (shift, mask))| *cell = (key >> shift & mask) as u32);
            }
        } else {
            let mut rows: Vec<(u64, &[u32])> =
                of_row.into_iter().zip(cells.chunks_exact(width)).collect();
            if is_large {
                rows.par_sort_unstable()
            } else {
                rows.sort_unstable()
            }
            *cells = rows.into_iter().map(|(_, row)| row).collect::<Vec<_>>().concat();
            of_row = cells.chunks_exact(width).map(|row| row_key(row.iter().copied())).collect();
        }
        Self { of_row, fields, is_exact }
    }

    /// A row's value in a column, and its key without that column.
    #[inline]
    pub fn split(&self, row: usize, column: usize, cells: &[u32]) -> (u32, u64) {
        let key = self.of_row[row];
        if self.is_exact {
            let (shift, mask) = self.fields[column];
            return ((key >> shift & mask) as u32, key & !(mask << shift));
        }
        (cells[column], key ^ cell_key(column, cells[column]))
    }
}
