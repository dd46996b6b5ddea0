//! Number formats (ECMA-376, 18.8.31): what a cell shows, and whether that is all that it stores.

mod clock;
mod digits;
mod fraction;
mod section;
mod token;

pub use self::clock::Epoch;
use self::section::{Condition, Section, SectionLayout};
use super::number::Number;

/// Excel's limit is 255 characters, which an escape before each would double.
const LONGEST_CODE: usize = 1024;

pub enum Rendering {
    /// The format adds nothing to the stored number or date.
    AsStored,
    Exact(String),
    /// The format rounds or hides something.
    Lossy {
        /// None where spreadsheets disagree, or where there is no ISO form.
        shown: Option<String>,
        unrounded: String,
    },
    Unknown,
}

pub struct NumberFormat {
    code: String,
    /// For numbers. The first whose condition holds is used.
    sections: Vec<Section>,
    text: Option<Section>,
}

impl Default for NumberFormat {
    fn default() -> Self {
        Self::parse("General")
    }
}

impl NumberFormat {
    /// A code that makes no sense gives a format that renders no number.
    pub fn parse(code: &str) -> Self {
        let code = if code.is_empty() { "General" } else { code };
        let tokens = if code.len() > LONGEST_CODE { None } else { token::sections(code) };
        let Some(tokens) = tokens.filter(|sections| sections.len() <= 4) else {
            return Self::unknown(code);
        };
        let mut sections: Vec<Section> = tokens.into_iter().map(Section::new).collect();
        let has_four = sections.len() == 4;
        let text = sections.pop_if(|last| has_four || matches!(last.layout, SectionLayout::Text));
        if sections.is_empty() && text.as_ref().is_some_and(Section::leaves_text_alone) {
            return Self::default();
        }
        if sections.len() > 1 && sections[0].condition.is_none() {
            let is_pair = sections.len() == 2 && sections[1].condition.is_none();
            sections[0].condition =
                Some(if is_pair { Condition::NOT_NEGATIVE } else { Condition::POSITIVE });
        }
        if sections.len() == 3 && sections[1].condition.is_none() {
            sections[1].condition = Some(Condition::NEGATIVE);
        }
        let text = text.filter(|text| !text.leaves_text_alone());
        Self { code: code.to_owned(), sections, text }
    }

    /// `name` stands for it in messages.
    pub fn unknown(name: &str) -> Self {
        let code = name[..name.floor_char_boundary(LONGEST_CODE)].to_owned();
        Self { code, sections: Vec::new(), text: None }
    }

    pub fn code(&self) -> &str {
        &self.code
    }

    pub fn is_for_dates(&self) -> bool {
        self.sections.iter().any(|section| matches!(section.layout, SectionLayout::Clock(_)))
    }

    fn place_of_section(&self, number: &Number) -> Option<usize> {
        let holds = |condition: Condition| condition.holds(number.value);
        self.sections.iter().position(|section| section.condition.is_none_or(holds))
    }

    /// The bare number, or the whole date and time.
    pub fn stored(&self, number: &Number, epoch: Epoch) -> String {
        let layout = self.place_of_section(number).map(|place| &self.sections[place].layout);
        match layout {
            Some(SectionLayout::Clock(clock)) => clock.stored(number.value, epoch),
            _ => None,
        }
        .unwrap_or_else(|| number.bare())
    }

    pub fn render(&self, number: &Number, epoch: Epoch) -> Rendering {
        let rendering = self.render_in_section(number, epoch);
        let Rendering::Exact(text) = &rendering else { return rendering };
        let is_same = |other| matches!(other, Rendering::Exact(other) if other == *text);
        if number.is_negative() && is_same(self.render_in_section(&number.negated(), epoch)) {
            return Rendering::Lossy { shown: Some(text.clone()), unrounded: format!("-{text}") };
        }
        rendering
    }

    fn render_in_section(&self, number: &Number, epoch: Epoch) -> Rendering {
        let Some(place) = self.place_of_section(number) else { return Rendering::Unknown };
        let section = &self.sections[place];
        let is_for_negatives = match section.condition {
            Some(condition) => condition.is_for_negatives(),
            None => place == 1 && self.sections[0].condition == Some(Condition::NOT_NEGATIVE),
        };
        let sign = match place {
            _ if !number.is_negative() => SignStyle::Positive,
            _ if is_for_negatives => SignStyle::InLiterals,
            0 => SignStyle::Minus,
            _ => SignStyle::Disputed,
        };
        section.render(number, sign, epoch)
    }

    /// None if the format shows text as it is.
    pub fn render_text(&self, text: &str) -> Option<Rendering> {
        Some(self.text.as_ref()?.render_text(text))
    }
}

/// How a section shows the sign of a number.
#[derive(Clone, Copy, PartialEq)]
enum SignStyle {
    /// Or zero.
    Positive,
    /// A minus goes before all else.
    Minus,
    /// The section is for negative numbers alone, and gets no minus.
    InLiterals,
    /// After a condition, some spreadsheets add a minus and some do not.
    Disputed,
}
