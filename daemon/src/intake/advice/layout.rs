//! Columns that are no attributes by their layout: pairs, an unnamed corner, and the ends of ranges.

use foldhash::HashSet;
use revisor_rules::cell::parse_name;
use revisor_rules::quote::{quoted, quoted_list};
use revisor_rules::spelling::fold;
use revisor_rules::{Column, Fault};
use toml::Value;

use super::values::is_amount;
use super::{Advice, Literal, Setting, Subject};
use crate::intake::shape::marks;

/// A file with pairs and more columns than this is a shop's export, of which little belongs to the product.
const SHOP_COLUMNS: usize = 12;
const PAIR_WORDS: [[&str; 2]; 5] = [
    ["name", "value"],
    ["name", "value(s)"],
    ["name", "values"],
    ["attribute", "value"],
    ["name", "wert"],
];
const END_WORDS: [[&str; 2]; 7] = [
    ["from", "to"],
    ["from", "until"],
    ["min", "max"],
    ["start", "end"],
    ["first", "last"],
    ["von", "bis"],
    ["ab", "bis"],
];

/// Two columns whose names differ in one word.
struct Couple {
    columns: [usize; 2],
    /// What is left of their names.
    rest: String,
}

impl Subject<'_> {
    fn couples(self, words: &[[&str; 2]]) -> Vec<Couple> {
        let names =
            Vec::from_iter(self.sheet.columns.iter().map(|column| parse_name(&column.name)));
        let places = std::cell::LazyCell::new(|| {
            foldhash::HashMap::from_iter(
                names.iter().enumerate().map(|(place, name)| (name.to_ascii_lowercase(), place)),
            )
        });
        let couple = |first: usize, [own, other]: &[&str; 2]| {
            let name = &names[first];
            let lower = name.to_ascii_lowercase();
            let at = if lower.ends_with(own) {
                lower.len() - own.len()
            } else {
                lower.starts_with(own).then_some(0)?
            };
            let (before, after) = (&name[..at], &name[at + own.len()..]);
            let second = *places.get(&format!("{before}{other}{after}").to_ascii_lowercase())?;
            let rest =
                format!("{before}{after}").trim_matches(|c: char| !c.is_alphanumeric()).to_owned();
            let are_new =
                [first, second].iter().all(|place| self.is_new(&self.sheet.columns[*place]));
            are_new.then_some(Couple { columns: [first, second], rest })
        };
        (0..names.len())
            .filter_map(|first| words.iter().find_map(|words| couple(first, words)))
            .collect()
    }

    fn names_of(self, couple: &Couple) -> Vec<String> {
        couple.columns.map(|place| self.header(&self.sheet.columns[place])).into()
    }

    pub(super) fn on_pairs(self) -> Option<Advice> {
        let couples = self.settings.pairs.is_none().then(|| self.couples(&PAIR_WORDS))?;
        let first = couples.first()?;
        let pairs = Vec::from_iter(couples.iter().map(|couple| self.names_of(couple)));
        let cause =
            format!("{} look like the name of an attribute and its value", quoted_list(&pairs[0]));
        let has_lists = pairs[0][1].ends_with("(s)");
        let mut settings = vec![Setting::new("pairs", pairs)];
        let parent = self.parent();
        let item = parent.map_or(0, |[link, _]| link);
        let name = |place: usize| self.header(&self.sheet.columns[place]);
        settings.extend(parent.map(|columns| Setting::new("parent", Vec::from(columns.map(name)))));
        if self.sheet.columns.len() > SHOP_COLUMNS && self.settings.ignore.is_none() {
            settings.push(Setting::new("keep", vec![name(item)]));
        }
        settings.extend(has_lists.then(|| Setting::new("list", ",")));
        // A lone `name` and `value` may be two attributes.
        let literal = if first.rest.is_empty() { Literal::Plausible } else { Literal::Wrong };
        Some(self.advise(
            literal,
            Fault::new(cause),
            settings,
            "if they are attributes, set it to []",
        ))
    }

    /// A column `Parent`, and the one in which each of its texts is found.
    fn parent(self) -> Option<[usize; 2]> {
        let columns = &self.sheet.columns;
        let link = columns.iter().position(|column| fold(&column.name).starts_with("parent"))?;
        let parents = Vec::from_iter(filled(&columns[link]));
        let has_all = |place: &usize| {
            let keys = HashSet::from_iter(filled(&columns[*place]));
            *place != link
                && !parents.is_empty()
                && parents.iter().all(|parent| keys.contains(parent))
        };
        Some([link, (0..columns.len()).find(has_all)?])
    }

    /// A first column with no name, which is neither an index nor beside usual marks.
    pub(super) fn on_corner(self) -> Option<Advice> {
        let fault = self.sheet.columns[0]
            .name
            .is_empty()
            .then(|| Fault::new("column 1 has no name in the header"))?;
        let other = "or name or delete the column; for a cross table, set `matrix` and `marks`";
        Some(self.advise(Literal::Wrong, fault, vec![Setting::by_name("rename", "", "row")], other))
    }

    pub(super) fn on_ends(self) -> Vec<Advice> {
        if self.settings.ranges.as_ref().is_some_and(|ranges| ranges.is_empty()) {
            return Vec::new();
        }
        let advise = |couple: Couple| {
            let ends = couple.columns.map(|place| &self.sheet.columns[place]);
            let texts = ends.iter().flat_map(|column| &column.texts).map(|text| text.trim());
            let is_open = texts.clone().any(marks::is_open_end);
            let amounts =
                Vec::from_iter(texts.filter(|text| !marks::is_open_end(text)).map(plainly));
            (!amounts.is_empty() && amounts.iter().all(|text| is_amount(text))).then_some(())?;
            let names = self.names_of(&couple);
            let attribute = if couple.rest.is_empty() { "range" } else { &couple.rest };
            let cause = format!(
                "{} look like the ends of a range of {}",
                quoted_list(&names),
                quoted(attribute)
            );
            let literal = if is_open { Literal::Wrong } else { Literal::Plausible };
            let mut settings = vec![Setting::by_name("ranges", attribute, names)];
            if self.declaration(&Column::new(attribute)).is_none() {
                settings.extend(scale(attribute, amounts.iter().map(String::as_str), is_open));
            }
            Some(self.advise(
                literal,
                Fault::new(cause),
                settings,
                "if they are two attributes, set it to {}",
            ))
        };
        self.couples(&END_WORDS).into_iter().filter_map(advise).collect()
    }
}

/// `31.03.2027` as ISO writes it, and `1,5` with a point.
fn plainly(text: &str) -> String {
    match Vec::from_iter(text.split('.'))[..] {
        [day, month, year] if year.len() == 4 => format!("{year}-{month:0>2}-{day:0>2}"),
        _ => text.strip_suffix(".0").unwrap_or(text).replace(',', "."),
    }
}

pub fn filled(column: &Column) -> impl Iterator<Item = &str> + Clone {
    column.texts.iter().map(|text| text.trim()).filter(|text| !text.is_empty())
}

/// The type of an attribute with ranges between some numbers or dates. A few whole numbers get a step, so that later
/// files can bring more, and the others the smallest grid.
pub fn scale<'t>(
    attribute: &str,
    amounts: impl Iterator<Item = &'t str>,
    has_open_end: bool,
) -> Vec<Setting> {
    let mut amounts = Vec::from_iter(amounts);
    let number = |text: &str| text.parse::<f64>().ok();
    amounts.sort_by(|a, b| {
        number(a).unwrap_or(0.0).total_cmp(&number(b).unwrap_or(0.0)).then(a.cmp(b))
    });
    let (Some(min), Some(max)) = (amounts.first(), amounts.last()) else { return Vec::new() };
    let decimals = amounts.iter().filter_map(|text| Some(text.split_once('.')?.1.len())).max();
    let step = decimals.map_or("1".to_owned(), |decimals| format!("0.{:0>decimals$}", 1));
    let span = number(min).zip(number(max)).map(|(min, max)| max - min);

    let value = |text: &str| text.parse::<Value>().unwrap_or_else(|_| text.into());
    let mut settings = vec![("type", if span.is_some() { "number" } else { "date" }.into())];
    if has_open_end || decimals.is_some() || span.is_none_or(|span| span > 200.0) {
        settings.extend([("min", value(min)), ("max", value(max))]);
    }
    settings.push(("step", value(&step)));
    settings.into_iter().map(|(key, value)| Setting::of_attribute(attribute, key, value)).collect()
}
