//! The texts of the points of a grid. They are made when they are asked for, a page at a time.

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use crate::ValueId;

const PAGE: u32 = 256;

type Page = OnceLock<Box<[Box<str>]>>;

#[derive(Debug)]
pub struct Points {
    pub numbers: RangeInclusive<u32>,
    pages: OnceLock<Box<[Page]>>,
}

impl Points {
    pub fn new(numbers: RangeInclusive<u32>) -> Self {
        Self { numbers, pages: OnceLock::new() }
    }

    pub fn text(&self, value: ValueId, write: impl Fn(ValueId) -> String) -> Option<&str> {
        let first = *self.numbers.start();
        let place = self.numbers.contains(&value.0).then(|| value.0 - first)?;
        let pages = self.pages.get_or_init(|| {
            (0..=(self.numbers.end() - first) / PAGE).map(|_| Page::new()).collect()
        });
        let start = value.0 - place % PAGE;
        let page = pages[(place / PAGE) as usize]
            .get_or_init(|| (start..start + PAGE).map(|own| write(ValueId(own)).into()).collect());
        Some(&page[(place % PAGE) as usize])
    }
}
