//! The records of a BIFF8 stream, and the fields in them ([MS-XLS] 2.1.4).

use revisor_rules::Fault;

use crate::intake::workbook::area::Area;
use crate::intake::workbook::unreadable;

const CONTINUE: u16 = 0x3c;

/// A cursor over a record and the `CONTINUE` records that follow it.
#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub kind: u16,
    /// What is left of the present part.
    part: &'a [u8],
    /// The stream after that.
    later: &'a [u8],
}

fn cut_short() -> Fault {
    unreadable("a record is cut short")
}

fn first_record(stream: &[u8]) -> Option<Record<'_>> {
    let ([a, b, c, d], rest) = stream.split_first_chunk().map(|(head, rest)| (*head, rest))?;
    let (part, later) = rest.split_at_checked(u16::from_le_bytes([c, d]).into())?;
    Some(Record { kind: u16::from_le_bytes([a, b]), part, later })
}

/// They end where one is not whole.
pub fn records(stream: &[u8]) -> impl Iterator<Item = Record<'_>> {
    std::iter::successors(first_record(stream), |record| first_record(record.later))
}

impl<'a> Record<'a> {
    /// In its first part.
    pub fn of(kind: u16, part: &'a [u8]) -> Self {
        Self { kind, part, later: &[] }
    }

    /// What is left of its present part.
    pub fn rest(&self) -> &'a [u8] {
        self.part
    }

    fn next_part(&mut self) -> Result<(), Fault> {
        let next =
            first_record(self.later).filter(|next| next.kind == CONTINUE).ok_or_else(cut_short)?;
        *self = Self { kind: self.kind, ..next };
        Ok(())
    }

    #[inline]
    pub fn bytes<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        if let Some((bytes, rest)) = self.part.split_first_chunk() {
            self.part = rest;
            return Ok(*bytes);
        }
        self.bytes_across_parts()
    }

    #[cold]
    fn bytes_across_parts<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        for byte in &mut bytes {
            while self.part.is_empty() {
                self.next_part()?;
            }
            *byte = self.part[0];
            self.part = &self.part[1..];
        }
        Ok(bytes)
    }

    pub fn skip(&mut self, mut count: usize) -> Result<(), Fault> {
        while count > self.part.len() {
            count -= self.part.len();
            self.next_part()?;
        }
        self.part = &self.part[count..];
        Ok(())
    }

    pub fn u8(&mut self) -> Result<u8, Fault> {
        self.bytes().map(u8::from_le_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Fault> {
        self.bytes().map(u16::from_le_bytes)
    }

    /// The next 16 bits, without moving on.
    pub fn peek(mut self) -> Result<u16, Fault> {
        self.u16()
    }

    pub fn u32(&mut self) -> Result<u32, Fault> {
        self.bytes().map(u32::from_le_bytes)
    }

    /// A list of ranges, after their number.
    pub fn areas(&mut self) -> Result<Vec<Area>, Fault> {
        let count = self.u16()?;
        let mut area = |_| {
            let [top, bottom] = [self.u16()?, self.u16()?].map(|row| u32::from(row) + 1);
            let [left, right] =
                [self.u16()?, self.u16()?].map(|column| usize::from(column.min(255)));
            let is_sound = top <= bottom && left <= right;
            is_sound
                .then_some(Area { top, bottom, left, right })
                .ok_or_else(|| unreadable("a range runs backwards"))
        };
        (0..count).map(&mut area).collect()
    }

    /// So many UTF-16 units. Unless the lowest bit of `flags` is set, each is stored as its low byte.
    pub fn units(&mut self, count: usize, mut flags: u8) -> Result<Vec<u16>, Fault> {
        let mut units = Vec::with_capacity(count.min(self.part.len()));
        while units.len() < count {
            // A text that goes on in another part says anew how it is stored.
            if self.part.is_empty() {
                flags = self.u8()?;
                continue;
            }
            units.push(if flags & 1 == 1 { self.u16()? } else { self.u8()?.into() });
        }
        Ok(units)
    }

    /// A text without runs, whose length has been read.
    pub fn text(&mut self, length: usize) -> Result<String, Fault> {
        let flags = self.u8()?;
        Ok(String::from_utf16_lossy(&self.units(length, flags)?))
    }

    pub fn counted_text(&mut self) -> Result<String, Fault> {
        let length = self.u16()?;
        self.text(length.into())
    }
}
