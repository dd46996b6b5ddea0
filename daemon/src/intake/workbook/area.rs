//! Rectangles of cells, and which of them cross the row that is being read.

use std::cmp::Reverse;

use revisor_rules::Fault;

use super::cell::Possible;
use super::{COLUMNS, check_count};

/// Rows count from 1 and columns from 0. All four edges are inside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Area {
    pub top: u32,
    pub bottom: u32,
    pub left: usize,
    pub right: usize,
}

impl Area {
    /// From `B2:C5` or `B2`.
    pub fn parse(text: &str) -> Option<Self> {
        let (first, last) = text.split_once(':').unwrap_or((text, text));
        let (top, left) = position(first)?;
        let (bottom, right) = position(last)?;
        (top <= bottom && left <= right).then_some(Self { top, bottom, left, right })
    }

    pub fn has_column(self, column: usize) -> bool {
        (self.left..=self.right).contains(&column)
    }
}

/// The row and column of `B2`.
pub fn position(text: &str) -> Option<(u32, usize)> {
    let (column, letters) = leading_column(text.as_bytes())?;
    Some((text[letters..].parse().ok()?, column))
}

/// The column that the letters at the start name, and how many they are.
#[inline]
pub fn leading_column(bytes: &[u8]) -> Option<(usize, usize)> {
    let length = bytes.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
    if !(1..=3).contains(&length) {
        return None;
    }
    let value = |letter: &u8| usize::from(letter.to_ascii_uppercase() - b'A') + 1;
    let column = bytes[..length].iter().fold(0, |column, letter| column * 26 + value(letter)) - 1;
    (column < COLUMNS).then_some((column, length))
}

pub fn column_letters(column: usize) -> String {
    let last = char::from(b'A' + (column % 26) as u8);
    match column / 26 {
        0 => last.to_string(),
        rest => format!("{}{last}", column_letters(rest - 1)),
    }
}

/// Areas that each carry a `T`, visited from the top of the sheet down.
pub struct Sweep<T> {
    /// The topmost is last.
    ahead: Vec<(Area, T)>,
    pub current: Vec<(Area, T)>,
}

impl<T> Sweep<T> {
    /// Each cell is compared with each area of its row.
    const MOST_IN_A_ROW: usize = 1024;

    pub fn new(mut areas: Vec<(Area, T)>) -> Self {
        areas.sort_by_key(|(area, _)| Reverse(area.top));
        Self { ahead: areas, current: Vec::new() }
    }

    /// Adds an area that starts in the row to come.
    pub fn add(&mut self, area: Area, item: T) {
        self.ahead.push((area, item));
    }

    pub fn move_to(&mut self, row: u32) -> Result<(), Fault> {
        while let Some(area) = self.ahead.pop_if(|(area, _)| area.top <= row) {
            self.current.push(area);
        }
        self.current.retain(|(area, _)| area.bottom >= row);
        let what = "merges or conditional formats in one row";
        check_count(self.current.len(), Self::MOST_IN_A_ROW, what)
    }
}

impl Sweep<Possible> {
    /// What the conditional formats may do to a cell of the present row.
    pub fn at(&self, column: usize) -> Possible {
        let covering = self.current.iter().filter(|(area, _)| area.has_column(column));
        covering.fold(Possible::default(), |all, (_, own)| all.or(*own))
    }
}
