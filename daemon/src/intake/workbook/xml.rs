//! A cursor over the elements of an XML stream.

use std::borrow::Cow;
use std::io::{BufRead, BufReader, Read};
use std::str::FromStr;

use quick_xml::escape::unescape;
use quick_xml::events::Event;
use quick_xml::events::attributes::Attributes;
use revisor_rules::Fault;

use super::unreadable;

pub struct Xml<'a> {
    reader: quick_xml::Reader<BufReader<Box<dyn Read + 'a>>>,
    buffer: Vec<u8>,
    /// The last opening tag, without its angle brackets.
    tag: String,
    name_length: usize,
    /// Whether that tag closed itself, and its end is still to be reported.
    is_closing: bool,
    depth: usize,
}

/// An open element, by how deep it lies.
#[derive(Clone, Copy, PartialEq)]
pub struct Element(usize);

pub const DOCUMENT: Element = Element(0);

#[derive(PartialEq)]
pub enum XmlStep {
    Opened,
    Closed,
    Other,
    /// The end of the element that was being read.
    Done,
}

impl<'a> Xml<'a> {
    pub fn new(source: impl Read + 'a) -> Self {
        let source: Box<dyn Read> = Box::new(source);
        Self {
            reader: quick_xml::Reader::from_reader(BufReader::with_capacity(1 << 16, source)),
            buffer: Vec::new(),
            tag: String::new(),
            name_length: 0,
            is_closing: false,
            depth: 0,
        }
    }

    /// The innermost element that is open.
    pub fn element(&self) -> Element {
        Element(self.depth)
    }

    /// Reads one event inside an element. Any characters are added to `text`.
    pub fn step(&mut self, within: Element, text: Option<&mut String>) -> Result<XmlStep, Fault> {
        if self.is_closing {
            self.is_closing = false;
            return Ok(self.close(within));
        }
        self.buffer.clear();
        let event = self.reader.read_event_into(&mut self.buffer).map_err(unreadable)?;
        match (&event, text) {
            (Event::Start(tag) | Event::Empty(tag), _) => {
                self.tag.clear();
                self.tag.push_str(tag);
                self.name_length = tag.name().into_inner().len();
                self.is_closing = matches!(event, Event::Empty(_));
                self.depth += 1;
                if self.depth > 256 {
                    return Err(unreadable("its XML is nested too deeply"));
                }
                return Ok(XmlStep::Opened);
            }
            (Event::End(_), _) => return Ok(self.close(within)),
            (Event::Eof, _) if self.depth == 0 => return Ok(XmlStep::Done),
            (Event::Eof, _) => return Err(unreadable("it ends too soon")),
            (Event::Text(part), Some(text)) => text.push_str(&part.xml10_content()),
            (Event::CData(part), Some(text)) => text.push_str(&part.xml10_content()),
            (Event::GeneralRef(name), Some(text)) => {
                text.push_str(&unescape(&format!("&{};", &**name)).map_err(unreadable)?);
            }
            _ => {}
        }
        Ok(XmlStep::Other)
    }

    fn close(&mut self, within: Element) -> XmlStep {
        self.depth = self.depth.saturating_sub(1);
        if self.depth < within.0 { XmlStep::Done } else { XmlStep::Closed }
    }

    /// Moves to the next element at any depth inside `within`. Returns false at the end of that.
    pub fn advance(&mut self, within: Element) -> Result<bool, Fault> {
        loop {
            match self.step(within, None)? {
                XmlStep::Opened => return Ok(true),
                XmlStep::Done => return Ok(false),
                XmlStep::Closed | XmlStep::Other => {}
            }
        }
    }

    /// The bytes of the next element, if it starts with `start` at once, ends by itself or with `end`, and is short.
    /// They only seem to be one element: trust them once the parser has taken just as many.
    #[inline]
    pub fn peek(&self, start: &[u8], end: &[u8]) -> Option<&[u8]> {
        let ahead = self.reader.get_ref().buffer();
        let ahead = &ahead[..ahead.len().min(512)];
        if self.is_closing || !ahead.starts_with(start) {
            return None;
        }
        let mut closers = memchr::memchr_iter(b'>', ahead).map(|place| &ahead[..=place]);
        let tag = closers.next()?;
        if tag.ends_with(b"/>") {
            Some(tag)
        } else {
            closers.find(|element| element.ends_with(end))
        }
    }

    /// Moves past an element that [`peek`](Self::peek) has shown.
    #[inline]
    pub fn pass(&mut self, length: usize) {
        self.reader.stream().consume(length);
    }

    /// How many bytes it has taken.
    pub fn position(&self) -> u64 {
        self.reader.buffer_position()
    }

    /// Moves to the end of the current element.
    pub fn skip(&mut self) -> Result<(), Fault> {
        let element = self.element();
        while self.advance(element)? {}
        Ok(())
    }

    /// Moves to the end of the current element, and adds its characters to `text`.
    pub fn read_text(&mut self, text: &mut String) -> Result<(), Fault> {
        let element = self.element();
        while self.step(element, Some(text))? != XmlStep::Done {}
        Ok(())
    }

    pub fn name(&self) -> &str {
        &self.tag[..self.name_length]
    }

    pub fn local_name(&self) -> &str {
        without_prefix(self.name())
    }

    /// The names and values of the current element's attributes, with their escapes.
    pub fn attributes(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        let mut attributes = Attributes::new(&self.tag, self.name_length);
        attributes.with_checks(false);
        attributes.map_while(Result::ok).map(|found| (found.key.into_inner(), found.value))
    }

    /// An attribute, by its name without the prefix.
    pub fn attribute(&self, name: &str) -> Option<String> {
        let (_, value) = self.attributes().find(|(key, _)| without_prefix(key) == name)?;
        unescape(&value).ok().map(Cow::into_owned)
    }

    pub fn parsed<T: FromStr>(&self, name: &str) -> Option<T> {
        self.attribute(name)?.trim().parse().ok()
    }

    pub fn flag(&self, name: &str) -> Option<bool> {
        self.attribute(name).map(|value| is_true(&value))
    }
}

pub fn is_true(value: &str) -> bool {
    matches!(value.trim(), "1" | "true")
}

fn without_prefix(name: &str) -> &str {
    name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}
