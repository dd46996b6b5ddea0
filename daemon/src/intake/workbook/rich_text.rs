//! A cell's text, in runs that may each be struck through.

use std::rc::Rc;

#[derive(Clone, Default)]
pub struct RichText {
    pub text: Rc<str>,
    /// None if all of the text follows its cell's style.
    runs: Option<Rc<[TextRun]>>,
}

#[derive(Clone, Copy)]
struct TextRun {
    end: usize,
    /// None if the run follows its cell's style.
    is_struck: Option<bool>,
}

pub enum StruckPart {
    Nothing,
    /// With what is left of the text.
    Some(String),
    All,
}

/// Collects a text piece by piece. One builder serves cell after cell.
#[derive(Default)]
pub struct Builder {
    pub text: String,
    runs: Vec<TextRun>,
}

impl Builder {
    /// Makes a run of what was added to the text since the last one.
    pub fn end_run(&mut self, is_struck: Option<bool>) {
        let end = self.text.len();
        match self.runs.last_mut() {
            Some(last) if last.end == end => {}
            Some(last) if last.is_struck == is_struck => last.end = end,
            _ => self.runs.push(TextRun { end, is_struck }),
        }
    }

    pub fn take(&mut self) -> RichText {
        self.end_run(None);
        let has_own_style = self.runs.iter().any(|run| run.is_struck.is_some());
        let runs = has_own_style.then(|| self.runs.as_slice().into());
        let text = self.text.as_str().into();
        self.text.clear();
        self.runs.clear();
        RichText { text, runs }
    }
}

impl RichText {
    pub fn plain(text: &str) -> Self {
        Self { text: text.into(), runs: None }
    }

    pub fn struck_part(&self, is_cell_struck: bool) -> StruckPart {
        let Some(runs) = &self.runs else {
            return if is_cell_struck { StruckPart::All } else { StruckPart::Nothing };
        };
        // Each value loses its own struck text, so a struck `|` never joins two of them.
        let mut values = vec![String::new()];
        let mut has_struck_text = false;
        let mut is_escaped = false;
        for (place, character) in self.text.char_indices() {
            let run = runs[runs.partition_point(|run| run.end <= place)];
            if character == '|' && !is_escaped {
                values.push(String::new());
            } else if run.is_struck.unwrap_or(is_cell_struck) {
                has_struck_text |= !character.is_whitespace();
            } else {
                values.last_mut().expect("there is a value").push(character);
            }
            is_escaped = character == '\\' && !is_escaped;
        }
        values.retain(|value| !value.trim().is_empty());
        match (has_struck_text, values.is_empty()) {
            (false, _) => StruckPart::Nothing,
            (true, false) => StruckPart::Some(values.join("|")),
            (true, true) => StruckPart::All,
        }
    }
}
