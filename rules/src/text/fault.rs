//! What is wrong with an input, where, and the way out.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::quote::quoted;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Fault {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// As a spreadsheet or an editor numbers it, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<String>,
    /// In a formula, the place in the line `row`, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub character: Option<u32>,
    pub cause: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Fault {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), ..Self::default() }
    }

    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub fn did_you_mean(self, nearest: Option<&str>) -> Self {
        match nearest {
            Some(nearest) => self.hint(format!("did you mean {}?", quoted(nearest))),
            None => self,
        }
    }

    pub fn row(self, row: u64) -> Self {
        Self { row: Some(row), ..self }
    }

    pub fn column(self, column: &str) -> Self {
        Self { column: Some(column.to_owned()), ..self }
    }
}

impl Fault {
    /// The setting that its hint asks for.
    fn setting(&self) -> Option<&str> {
        let (_, rest) = self.hint.as_ref()?.split_once("set `")?;
        rest.split('`').next()
    }

    /// One setting settles all cells of a column, so the first of them is enough to tell.
    fn repeats(&self, other: &Self) -> bool {
        self.column.is_some()
            && (&self.file, &self.column) == (&other.file, &other.column)
            && self.setting().is_some()
            && self.setting() == other.setting()
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let row = self.row.map(|row| match self.character {
            Some(character) => format!("line {row}, column {character}"),
            None => format!("row {row}"),
        });
        let column = self.column.as_ref().map(|name| format!("column {}", quoted(name)));
        let cell = Vec::from_iter(row.into_iter().chain(column)).join(", ");
        let file = self.file.as_deref().map(quoted).unwrap_or_default();
        match format!("{file} {cell}").trim() {
            "" => write!(f, "{}", self.cause)?,
            place => write!(f, "{place}: {}", self.cause)?,
        }
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl std::error::Error for Fault {}

/// The first several faults of an input, in the order of its rows.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(transparent)]
pub struct Faults(Vec<Fault>);

impl Faults {
    /// Enough to fix a file in one go, and few enough to read.
    pub const MOST: usize = 20;

    pub fn push(&mut self, fault: Fault) {
        if self.0.iter().any(|other| fault.repeats(other)) {
            return;
        }
        let not_after = |other: &Fault| (&other.file, other.row) <= (&fault.file, fault.row);
        self.0.insert(self.0.partition_point(not_after), fault);
        self.0.truncate(Self::MOST);
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() == Self::MOST
    }

    pub fn iter(&self) -> impl Iterator<Item = &Fault> {
        self.0.iter()
    }

    /// Names the file, if there is one, in the faults that name none.
    pub fn in_file(mut self, file: Option<&str>) -> Self {
        for fault in self.0.iter_mut().filter(|fault| fault.file.is_none()) {
            fault.file = file.map(str::to_owned);
        }
        self
    }

    /// `value`, unless there are faults.
    pub fn or<T>(self, value: T) -> Result<T, Self> {
        if self.is_empty() { Ok(value) } else { Err(self) }
    }
}

impl Extend<Faults> for Faults {
    fn extend<I: IntoIterator<Item = Faults>>(&mut self, others: I) {
        others.into_iter().flat_map(|other| other.0).for_each(|fault| self.push(fault));
    }
}

impl From<Fault> for Faults {
    fn from(fault: Fault) -> Self {
        Self(vec![fault])
    }
}

impl fmt::Display for Faults {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines: Vec<String> = self.iter().map(Fault::to_string).collect();
        write!(f, "{}", lines.join("\n"))
    }
}

impl std::error::Error for Faults {}
