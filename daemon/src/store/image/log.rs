//! sled's log: segments of messages, of which a kill may have torn the last.
//!
//! A log sequence number (LSN) is a position in the log as if no segment were ever reused.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

use super::cursor::Cursor;

const SEGMENT: u64 = 512 << 10;
const SEGMENT_HEADER: usize = 20;
/// No message starts nearer than this to the end of its segment.
const LONGEST_HEADER: usize = 32;

/// By the LSN at which a segment starts, its offset in the file.
type Segments = BTreeMap<u64, u64>;

#[derive(Clone, Copy, PartialEq)]
pub enum MessageKind {
    Cancelled,
    EndOfSegment,
    /// Opens a batch, and names the LSN at which it ends.
    Batch,
    Free,
    /// The whole content of a page.
    Base,
    /// A change to a page.
    Link,
}

pub struct Message<'b> {
    pub kind: MessageKind,
    pub page: u64,
    /// Whether the body only names the file that holds the content.
    pub is_blob: bool,
    pub body: &'b [u8],
    /// With the header.
    pub length: usize,
}

impl<'b> Message<'b> {
    /// `None` if it is torn, or left over from an earlier use of its segment.
    pub fn parse(bytes: &'b [u8], lsn: u64) -> Option<Self> {
        let mut cursor = Cursor(bytes);
        let checksum = cursor.fixed(4)?;
        let code = cursor.byte()?;
        let kind = match code {
            1 => MessageKind::Cancelled,
            2 => MessageKind::EndOfSegment,
            3 => MessageKind::Batch,
            4 => MessageKind::Free,
            5..=9 => MessageKind::Base,
            10 | 11 => MessageKind::Link,
            _ => return None,
        };
        let body_length = usize::try_from(cursor.varint()?).ok()?;
        let segment = cursor.varint()?;
        let page = cursor.varint()?;
        let header_length = bytes.len() - cursor.0.len();
        let body = cursor.take(body_length)?;
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(body);
        hasher.update(&bytes[4..header_length]);
        let is_whole = u64::from(!hasher.finalize()) == checksum && segment == lsn / SEGMENT;
        let is_blob = matches!(code, 7 | 9 | 11);
        is_whole.then_some(Self { kind, page, is_blob, body, length: header_length + body_length })
    }
}

/// Where a message lies.
#[derive(Clone, Copy)]
pub struct Position {
    pub lsn: u64,
    pub offset: u64,
}

/// Calls `visit` for each message from the LSN `start` on, up to the first tear or torn batch.
pub fn replay(
    file: &File,
    start: u64,
    mut visit: impl FnMut(Position, &Message),
) -> io::Result<()> {
    let (segments, stable) = segments(file, start)?;
    let end = end_of_log(file, &segments, stable)?;
    for (&first, &offset) in segments.range(..end) {
        let bytes = read_segment(file, offset)?;
        // A tear before the end is in a segment that was freed, so later ones make up for it.
        for (within, message) in messages(&bytes, first) {
            let lsn = first + within;
            let is_torn = message.kind == MessageKind::Batch
                && Cursor(message.body).fixed(8).is_none_or(|last| last >= end);
            if lsn >= end || is_torn {
                return Ok(());
            }
            if lsn >= start {
                visit(Position { lsn, offset: offset + within }, &message);
            }
        }
    }
    Ok(())
}

/// The segments from the one that holds `start` on, and the highest LSN known to be on the disk.
fn segments(file: &File, start: u64) -> io::Result<(Segments, u64)> {
    let first = start - start % SEGMENT;
    let mut segments = Segments::new();
    let mut stable = first;
    let length = file.metadata()?.len();
    for offset in (0..length.saturating_sub(SEGMENT_HEADER as u64 - 1)).step_by(SEGMENT as usize) {
        let mut bytes = [0; SEGMENT_HEADER];
        file.read_exact_at(&mut bytes, offset)?;
        if let Some(header) = SegmentHeader::parse(&bytes).filter(|header| header.lsn >= first) {
            segments.insert(header.lsn, offset);
            stable = stable.max(header.stable);
        }
    }
    Ok((segments, stable))
}

struct SegmentHeader {
    lsn: u64,
    /// How far the log was on the disk when the segment began.
    stable: u64,
}

impl SegmentHeader {
    fn parse(bytes: &[u8]) -> Option<Self> {
        let mut cursor = Cursor(bytes);
        let checksum = cursor.fixed(4)?;
        let is_whole = u64::from(!crc32fast::hash(cursor.0)) == checksum;
        let mut lsn = || Some((cursor.fixed(8)?.cast_signed() ^ i64::MAX).max(0).cast_unsigned());
        is_whole.then_some(Self { lsn: lsn()?, stable: lsn()? })
    }
}

/// The LSN after the last message that follows on from `stable` without a gap.
fn end_of_log(file: &File, segments: &Segments, stable: u64) -> io::Result<u64> {
    let mut first = stable - stable % SEGMENT;
    let mut end = 0;
    while let Some(&offset) = segments.get(&first) {
        let bytes = read_segment(file, offset)?;
        let mut is_full = false;
        end = first + SEGMENT_HEADER as u64;
        for (within, message) in messages(&bytes, first) {
            if message.kind == MessageKind::EndOfSegment {
                is_full = true;
            } else {
                end = first + within + message.length as u64;
            }
        }
        if !is_full && has_room(end - first) {
            break;
        }
        first += SEGMENT;
    }
    Ok(end)
}

fn has_room(within: u64) -> bool {
    within + LONGEST_HEADER as u64 <= SEGMENT
}

/// The last segment of the file may be short.
fn read_segment(file: &File, offset: u64) -> io::Result<Vec<u8>> {
    let length = file.metadata()?.len().saturating_sub(offset).min(SEGMENT);
    let mut bytes = vec![0; length as usize];
    file.read_exact_at(&mut bytes, offset)?;
    Ok(bytes)
}

/// The messages of the segment that starts at the LSN `first`, each with its place in it.
fn messages(segment: &[u8], first: u64) -> impl Iterator<Item = (u64, Message<'_>)> {
    let at = move |within: u64| {
        let bytes = segment.get(within as usize..).filter(|_| has_room(within))?;
        Some((within, Message::parse(bytes, first)?))
    };
    std::iter::successors(at(SEGMENT_HEADER as u64), move |(within, message)| match message.kind {
        MessageKind::EndOfSegment => None,
        _ => at(within + message.length as u64),
    })
}
