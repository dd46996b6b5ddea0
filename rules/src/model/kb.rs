//! A knowledge base: one product's attributes and tables.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use num_bigint::BigUint;

use crate::quote::quoted;
use crate::spelling::{self, alike, fold, tidy};
use crate::{
    Attribute, AttributeId, Cost, Fault, Restriction, Schema, Table, Tally, ValueId, ValueSet,
};

/// A clone shares everything with its original, and a change to it copies only what it touches.
#[derive(Clone, Debug, Default)]
pub struct Kb {
    /// By number. One that no table or declaration names any more keeps its place.
    attributes: Vec<Arc<Attribute>>,
    by_name: Arc<HashMap<Arc<str>, AttributeId>>,
    tables: BTreeMap<Arc<str>, Arc<Table>>,
    schema: Arc<Schema>,
    /// Worked out at its first use, so that many tables can come before that.
    shape: Arc<OnceLock<Shape>>,
}

/// What changes only when the schema does, or when a table comes, goes or gets other columns.
#[derive(Debug)]
struct Shape {
    questions: Vec<AttributeId>,
    is_asked: Vec<bool>,
    /// The questions by their folded names.
    folded: HashMap<String, AttributeId>,
    degrees: Vec<usize>,
}

impl Kb {
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(crate) fn has_schema_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.schema, &other.schema) || self.schema == other.schema
    }

    /// By name.
    pub fn tables(&self) -> impl ExactSizeIterator<Item = &Table> + Clone {
        self.tables.values().map(Arc::as_ref)
    }

    /// By name.
    pub fn restrictions(&self) -> impl ExactSizeIterator<Item = Restriction<'_>> + Clone {
        self.tables().map(Restriction::Table)
    }

    pub fn restriction(&self, name: &str) -> Option<Restriction<'_>> {
        self.table(name).map(Restriction::Table)
    }

    pub fn table(&self, name: &str) -> Option<&Table> {
        self.tables.get(name).map(Arc::as_ref)
    }

    /// The table that a caller means by `name`, in any letter case.
    fn table_like(&self, name: &str) -> Option<&Table> {
        self.table(name).or_else(|| self.tables().find(|table| alike(table.name(), name)))
    }

    /// The table of this name in any letter case, or else a suggestion.
    pub fn find_table(&self, name: &str) -> Result<&Table, Fault> {
        self.table_like(name).ok_or_else(|| {
            let nearest = spelling::nearest(name, self.tables().map(Table::name));
            Fault::new(format!("there is no table {}", quoted(name))).did_you_mean(nearest)
        })
    }

    #[inline]
    pub fn attribute(&self, id: AttributeId) -> &Attribute {
        &self.attributes[id.index()]
    }

    /// The attributes in the order of the questions: those of the schema, then the other columns.
    pub fn questions(&self) -> &[AttributeId] {
        &self.shape().questions
    }

    /// How many restrictions have an attribute that is among the questions.
    pub(crate) fn degree(&self, id: AttributeId) -> usize {
        self.shape().degrees[id.index()]
    }

    /// The attribute that a caller means by `name`, in any letter case.
    #[inline]
    pub fn attribute_id(&self, name: &str) -> Option<AttributeId> {
        let exact = self.by_name.get(name).filter(|id| self.is_asked(**id));
        exact.or_else(|| self.shape().folded.get(&fold(&tidy(name)))).copied()
    }

    /// Whether an attribute is among the questions.
    #[inline]
    pub fn is_asked(&self, id: AttributeId) -> bool {
        self.shape().is_asked.get(id.index()) == Some(&true)
    }

    /// As [`attribute_id`](Self::attribute_id), with a suggestion when there is none.
    #[inline]
    pub fn find_attribute(&self, name: &str) -> Result<AttributeId, Fault> {
        self.attribute_id(name).ok_or_else(|| {
            let names = self.questions().iter().map(|id| self.attribute(*id).name());
            let nearest = spelling::nearest(name, names);
            Fault::new(format!("there is no attribute {}", quoted(name))).did_you_mean(nearest)
        })
    }

    pub fn column_names<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = &'a str> + Clone {
        table.columns().iter().map(|column| self.attribute(*column).name())
    }

    /// The number of all combinations of the domains of some attributes.
    pub fn combinations(&self, attributes: &[AttributeId]) -> BigUint {
        attributes.iter().map(|id| self.attribute(*id).domain().len()).product()
    }

    pub fn tally(&self, table: &Table) -> Tally {
        table.tally(&self.combinations(table.columns()))
    }

    pub fn cost(&self, table: &Table) -> Cost {
        Cost::new(table.baseline().cost, self.tally(table).cost())
    }

    /// The cost of checking a whole variant.
    pub fn total_cost(&self) -> f64 {
        self.tables().map(|table| self.cost(table).current).sum()
    }

    /// One more than the highest attribute number.
    pub(crate) fn attribute_count(&self) -> usize {
        self.attributes.len()
    }

    pub(crate) fn intern_attribute(&mut self, name: &str) -> AttributeId {
        self.by_name.get(name).copied().unwrap_or_else(|| {
            let id = AttributeId(self.attributes.len() as u32);
            let name = Arc::<str>::from(name);
            Arc::make_mut(&mut self.by_name).insert(name.clone(), id);
            self.attributes.push(Arc::new(Attribute::new(name)));
            id
        })
    }

    pub(crate) fn intern_value(&mut self, attribute: AttributeId, text: &str) -> ValueId {
        let attribute = &mut self.attributes[attribute.index()];
        attribute.id(text).unwrap_or_else(|| Arc::make_mut(attribute).intern(text))
    }

    pub(crate) fn declare(&mut self, schema: &Schema) {
        for name in schema.attributes.keys() {
            self.intern_attribute(name);
        }
        for index in 0..self.attributes.len() {
            let attribute = Arc::make_mut(&mut self.attributes[index]);
            attribute.declare(schema.attributes.get(attribute.name()));
            self.settle_domain(AttributeId(index as u32));
        }
        self.schema = Arc::new(schema.clone());
        self.shape = Arc::default();
    }

    pub(crate) fn put(&mut self, table: Table) {
        let table = Arc::new(table);
        let old = self.tables.insert(table.name().into(), table.clone());
        for (id, listed) in table.listed_by_attribute() {
            let attribute = self.attribute(id);
            if !attribute.is_closed() && !listed.is_subset(attribute.domain()) {
                self.set_domain(id, attribute.domain().union(listed));
            }
        }
        // Only a value that the table has lost needs a look at all the others.
        for (id, listed) in old.iter().flat_map(|old| old.listed_by_attribute()) {
            if !table.listed_of(id).is_some_and(|now| listed.is_subset(now)) {
                self.settle_domain(id);
            }
        }
        if old.is_none_or(|old| old.columns() != table.columns()) {
            self.shape = Arc::default();
        }
    }

    pub(crate) fn remove(&mut self, name: &str) {
        if let Some(old) = self.tables.remove(name) {
            old.columns().iter().for_each(|id| self.settle_domain(*id));
            self.shape = Arc::default();
        }
    }

    /// Unless the schema closes it, a domain is what the tables list.
    fn settle_domain(&mut self, id: AttributeId) {
        if !self.attribute(id).is_closed() {
            self.set_domain(
                id,
                ValueSet::union_of(self.tables().filter_map(|table| table.listed_of(id))),
            );
        }
    }

    fn set_domain(&mut self, id: AttributeId, domain: ValueSet) {
        if domain != *self.attribute(id).domain() {
            Arc::make_mut(&mut self.attributes[id.index()]).set_domain(domain);
        }
    }

    #[inline]
    fn shape(&self) -> &Shape {
        self.shape.get_or_init(|| self.work_out_shape())
    }

    fn work_out_shape(&self) -> Shape {
        let columns =
            || self.restrictions().flat_map(|restriction| restriction.scope().iter().copied());
        let mut degrees = vec![0; self.attributes.len()];
        columns().for_each(|id| degrees[id.index()] += 1);
        // A declaration without values only holds settings for a column that may yet come.
        let declared = self.schema.attributes.keys().map(|name| self.by_name[name.as_str()]);
        let declared =
            declared.filter(|id| degrees[id.index()] > 0 || self.attribute(*id).is_closed());
        let mut is_asked = vec![false; self.attributes.len()];
        let mut questions = Vec::new();
        for id in declared.chain(columns()) {
            if !is_asked[id.index()] {
                is_asked[id.index()] = true;
                questions.push(id);
            }
        }
        let folded = questions.iter().map(|id| (fold(self.attribute(*id).name()), *id)).collect();
        Shape { questions, is_asked, folded, degrees }
    }
}
