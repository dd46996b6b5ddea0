//! How files are read: the `files` part of `schema.toml`.

use std::fmt;

use indexmap::IndexMap;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use crate::Schema;
use crate::spelling::{alike, fold};

/// Declares the settings, and how those of a later pattern override those of an earlier.
macro_rules! settings {
    ($($(#[$meta:meta])* $name:ident: $kind:ty,)+) => {
        /// A setting that is given, though it be empty, says that the file's author has thought of it.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct FileSettings {
            $($(#[$meta])* #[serde(skip_serializing_if = "Option::is_none")] pub $name: Option<$kind>,)+
        }

        impl FileSettings {
            /// Its own settings, and those of `other` where it has none.
            pub fn or(self, other: &Self) -> Self {
                Self { $($name: self.$name.or_else(|| other.$name.clone()),)+ }
            }
        }
    };
}

settings! {
    encoding: String,
    separator: String,
    header_row: u32,
    sheet: String,
    numbers: Numbers,
    formulas: Uncalculated,
    struck: Struck,
    /// Take each column and cell as it stands.
    plain: bool,
    /// It holds no table.
    skip: bool,
    /// Files of one table are united.
    table: String,
    ignore: Texts,
    keep: Texts,
    /// The columns in which an empty cell repeats the one above.
    fill_down: Texts,
    /// What joins several values in a cell.
    list: ByColumn<Texts>,
    /// The marks that mean every value.
    any: ByColumn<Texts>,
    /// By column, the texts of which a row must have one.
    r#where: IndexMap<String, Texts>,
    /// The attributes of a cross table's first columns and, last, that of its other ones.
    matrix: Vec<String>,
    /// What makes a cell of a cross table count.
    marks: Texts,
    /// Each has the column that names an attribute, and the one with its value.
    pairs: Vec<[String; 2]>,
    /// The column that names a row's parent, and the one in which the parent has that name.
    parent: [String; 2],
    /// By attribute, the columns of its two ends.
    ranges: IndexMap<String, [String; 2]>,
    /// By column, its attribute.
    rename: IndexMap<String, String>,
}

impl FileSettings {
    /// Only those that lead from bytes to cells.
    pub fn of_format(self) -> Self {
        let Self { encoding, separator, header_row, sheet, numbers, formulas, struck, .. } = self;
        Self {
            encoding,
            separator,
            header_row,
            sheet,
            numbers,
            formulas,
            struck,
            ..Self::default()
        }
    }

    pub fn is_plain(&self) -> bool {
        self.plain == Some(true)
    }

    pub fn has_pairs(&self) -> bool {
        self.pairs.as_ref().is_some_and(|pairs| !pairs.is_empty())
    }

    pub fn is_cross_table(&self) -> bool {
        self.matrix.as_ref().is_some_and(|names| !names.is_empty())
    }

    /// The columns to keep, if it names any.
    pub fn kept(&self) -> Option<&Texts> {
        self.keep.as_ref().filter(|names| !names.0.is_empty())
    }

    /// Why they cannot all hold.
    pub fn contradiction(&self) -> Option<&'static str> {
        let is_short = |names: &Vec<String>| names.len() == 1;
        if self.kept().is_some() && self.ignore.as_ref().is_some_and(|names| !names.0.is_empty()) {
            Some("give `ignore` or `keep`, and not both")
        } else if self.matrix.as_ref().is_some_and(is_short) {
            Some("`matrix` takes the attribute of the rows, and then that of the columns")
        } else if self.is_cross_table() && self.has_pairs() {
            Some("give `matrix` or `pairs`, and not both")
        } else {
            None
        }
    }

    /// A column that the settings name keeps its name in the files, and is read as the new attribute.
    pub(super) fn rename_attribute(&mut self, old: &str, new: &str) {
        let is_by_column = |names: Vec<&String>| names.into_iter().any(|name| alike(name, old));
        let is_column =
            [&self.keep, &self.fill_down].into_iter().flatten().any(|names| names.has(old))
                || is_by_column(self.list.iter().flat_map(ByColumn::columns).collect())
                || is_by_column(self.any.iter().flat_map(ByColumn::columns).collect());
        let renamed = self.rename.iter_mut().flat_map(IndexMap::values_mut);
        renamed.filter(|name| alike(name, old)).for_each(|name| new.clone_into(name));
        // A rename that is undone leaves no trace.
        self.rename
            .iter_mut()
            .for_each(|renames| renames.retain(|column, attribute| column != attribute));
        self.rename.take_if(|renames| renames.is_empty());
        if is_column {
            let renames = self.rename.get_or_insert_default();
            renames.entry(old.to_owned()).or_insert(new.to_owned());
            return;
        }
        for name in self.matrix.iter_mut().flatten().filter(|name| alike(name, old)) {
            new.clone_into(name);
        }
        if let Some(ranges) = &mut self.ranges {
            super::rename::rename_key(ranges, old, new);
        }
    }
}

impl Schema {
    /// The patterns that fit any of some names, each with its settings.
    pub fn files_named<'s>(
        &'s self,
        names: &[&str],
    ) -> impl DoubleEndedIterator<Item = (&'s String, &'s FileSettings)> {
        self.files.iter().filter(|(pattern, _)| names.iter().any(|name| fits(pattern, name)))
    }

    /// The patterns whose settings differ.
    pub fn files_changed_since(&self, other: &Self) -> Vec<String> {
        let patterns =
            indexmap::IndexSet::<_>::from_iter(other.files.keys().chain(self.files.keys()));
        let differs = |pattern: &&String| self.files.get(*pattern) != other.files.get(*pattern);
        patterns.into_iter().filter(differs).cloned().collect()
    }
}

/// `*` matches any text, and letter case does not count.
pub fn fits(pattern: &str, name: &str) -> bool {
    let [pattern, name] = [pattern, name].map(|text| fold(&crate::spelling::tidy(text)));
    let Some((start, others)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = others.rsplit_once('*').unwrap_or(("", others));
    let inner = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    let find_all = |inner| {
        middle.split('*').try_fold(inner, |rest: &str, part| Some(rest.split_once(part)?.1))
    };
    inner.and_then(find_all).is_some()
}

/// How to read a workbook whose number formats round or hide what is stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Numbers {
    /// As rounded, unless two different numbers would become one value
    Shown,
    /// In their format, with the digits that it hides
    Unrounded,
    /// Bare, with no format in any cell
    Stored,
}

/// How to read a workbook's formulas that were never calculated.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Uncalculated {
    /// As the result that the file holds
    Stored,
    /// As empty cells
    Empty,
}

/// How to read what is struck through in a workbook.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Struck {
    /// Leave out struck rows, and the struck part of a cell
    Skip,
    /// Read it like any other text
    Keep,
}

crate::parse_by_name!(Numbers, Uncalculated, Struck);

/// One setting for all columns, or one for each of some.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "it takes one setting for all columns, or `{ column = setting }`")]
pub enum ByColumn<T> {
    Each(IndexMap<String, T>),
    All(T),
}

impl<T> ByColumn<T> {
    pub fn of(&self, column: &str) -> Option<&T> {
        match self {
            Self::All(all) => Some(all),
            Self::Each(each) => {
                each.iter().find(|(name, _)| alike(name, column)).map(|(_, own)| own)
            }
        }
    }

    pub fn columns(&self) -> impl Iterator<Item = &String> {
        let each = if let Self::Each(each) = self { Some(each) } else { None };
        each.into_iter().flat_map(IndexMap::keys)
    }
}

/// A list of texts. One alone needs no brackets, and a whole number or a truth value no quotes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Texts(pub Vec<String>);

impl Texts {
    /// In any letter case.
    pub fn has(&self, text: &str) -> bool {
        self.0.iter().any(|own| alike(own.trim(), text))
    }
}

impl Serialize for Texts {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match &self.0[..] {
            [only] => only.serialize(serializer),
            several => several.serialize(serializer),
        }
    }
}

impl<'de> Deserialize<'de> for Texts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextsVisitor).map(Self)
    }
}

struct TextsVisitor;

impl<'de> Visitor<'de> for TextsVisitor {
    type Value = Vec<String>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a text in quotes, or a list of them")
    }

    fn visit_str<E>(self, text: &str) -> Result<Self::Value, E> {
        Ok(vec![text.to_owned()])
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Self::Value, E> {
        Ok(vec![truth.to_string()])
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self::Value, E> {
        Ok(vec![number.to_string()])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        let mut texts = Vec::new();
        while let Some(Texts(more)) = items.next_element()? {
            texts.extend(more);
        }
        Ok(texts)
    }
}
