//! A knowledge base: one product's attributes, tables and constraints.

mod renaming;
mod shape;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use num_bigint::BigUint;

use self::shape::Shape;
use super::constraints::Constraints;
use crate::quote::quoted;
use crate::spelling::{self, alike, fold, tidy};
use crate::{
    ADMITTED, Attribute, AttributeId, Background, Budget, Constraint, Cost, Fault, Faults,
    Formulas, Rename, Restriction, Schema, Table, Tally, ValueId, ValueSet,
};

/// A clone shares everything with its original, and a change to it copies only what it touches.
#[derive(Clone, Debug, Default)]
pub struct Kb {
    /// By number. One that no table or declaration names any more keeps its place. So does one that has got
    /// another grid, and with it a new number.
    attributes: Vec<Arc<Attribute>>,
    by_name: Arc<HashMap<Arc<str>, AttributeId>>,
    tables: BTreeMap<Arc<str>, Arc<Table>>,
    constraints: Constraints,
    background: Arc<BTreeMap<Arc<str>, Arc<Background>>>,
    schema: Arc<Schema>,
    /// Those since it was loaded, which its numbers do not show.
    renames: Vec<Arc<Rename>>,
    /// Worked out at its first use, so that many tables can come before that.
    shape: Arc<OnceLock<Shape>>,
}

impl Kb {
    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub(crate) fn has_schema_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.schema, &other.schema) || self.schema == other.schema
    }

    /// Of all kinds, by name.
    pub fn tables(&self) -> impl ExactSizeIterator<Item = &Table> + Clone {
        self.tables.values().map(Arc::as_ref)
    }

    /// The tables of legal rows, by name.
    pub fn legal_tables(&self) -> impl Iterator<Item = &Table> + Clone {
        self.tables().filter(|table| table.kind().is_legal())
    }

    /// The variants that are legal as exceptions. Each violates some restriction.
    pub fn admitted(&self) -> Option<&Table> {
        self.table(ADMITTED)
    }

    /// Whether some variants are admitted or withdrawn.
    pub fn has_exceptions(&self) -> bool {
        self.admitted().or(self.table(crate::WITHDRAWN)).is_some()
    }

    /// The relations that programs may call, by name.
    pub fn background(&self) -> &BTreeMap<Arc<str>, Arc<Background>> {
        &self.background
    }

    /// Sets or removes one. The programs that call it were induced for its old rows, and give way to the flat form.
    pub(crate) fn set_background(&mut self, name: &Arc<str>, relation: Option<Arc<Background>>) {
        let all = Arc::make_mut(&mut self.background);
        match relation {
            Some(relation) => all.insert(name.clone(), relation),
            None => all.remove(name),
        };
        self.flatten_where(|table, _| table.calls(name));
    }

    pub(crate) fn flatten_where(
        &mut self,
        is_stale: impl Fn(&Table, &super::program::Program) -> bool,
    ) {
        for table in self.tables.values_mut() {
            if table.compact().is_some_and(|program| is_stale(table, program)) {
                Arc::make_mut(table).flatten();
            }
        }
    }

    pub fn formulas(&self) -> &Formulas {
        &self.constraints.formulas
    }

    /// By name.
    pub fn constraints(&self) -> impl ExactSizeIterator<Item = &Constraint> + Clone {
        self.constraints.lowered(self).by_name.iter().map(|(_, constraint)| &**constraint)
    }

    pub fn constraint(&self, name: &str) -> Option<&Constraint> {
        self.constraints.lowered(self).by_name.get(name).map(Arc::as_ref)
    }

    /// Whether it has neither a table nor a constraint, and so no product.
    pub fn is_retired(&self) -> bool {
        self.tables.is_empty() && self.formulas().is_empty()
    }

    /// The tables by name, and then the pieces of the constraints.
    pub fn restrictions(&self) -> impl Iterator<Item = Restriction<'_>> + Clone {
        let pieces = self.constraints().flat_map(Constraint::restrictions);
        self.tables().filter_map(Restriction::of).chain(pieces)
    }

    /// That of a table, or the pieces of a constraint.
    pub(crate) fn restrictions_named<'k>(
        &'k self,
        name: &str,
    ) -> impl Iterator<Item = Restriction<'k>> + Clone + use<'k> {
        let pieces = self.constraint(name).into_iter().flat_map(Constraint::restrictions);
        self.restriction(name).into_iter().chain(pieces)
    }

    /// The columns that give the product its attributes. Exceptions only follow those.
    pub(crate) fn scopes(&self) -> impl Iterator<Item = &[AttributeId]> {
        self.tables().filter(|table| !table.kind().is_exceptional()).map(Table::columns)
    }

    /// That of a table.
    pub fn restriction(&self, name: &str) -> Option<Restriction<'_>> {
        self.table(name).and_then(Restriction::of)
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

    /// How many tables and constraints have an attribute that is among the questions.
    pub(crate) fn degree(&self, id: AttributeId) -> usize {
        let in_constraints = self.constraints.lowered(self).degrees.get(id.index());
        self.shape().degrees[id.index()] + in_constraints.unwrap_or(&0)
    }

    pub(super) fn assuming(&self) -> &[AttributeId] {
        &self.shape().assuming
    }

    pub(crate) fn shared_attribute(&self, id: AttributeId) -> Arc<Attribute> {
        self.attributes[id.index()].clone()
    }

    /// The number that an attribute's name has now.
    pub(crate) fn successor(&self, id: AttributeId) -> AttributeId {
        self.by_name.get(self.attribute(id).name()).copied().unwrap_or(id)
    }

    /// The attribute that a caller means by `name`, in any letter case.
    #[inline]
    pub fn attribute_id(&self, name: &str) -> Option<AttributeId> {
        let exact = self.by_name.get(name).filter(|id| self.is_asked(**id));
        exact.copied().or_else(|| {
            let name = tidy(name);
            let exact = self.by_name.get(&*name).copied().filter(|id| self.is_asked(*id));
            exact.or_else(|| *self.folded().get(&fold(&name))?)
        })
    }

    /// Whether an attribute is among the questions.
    #[inline]
    pub fn is_asked(&self, id: AttributeId) -> bool {
        self.question_number(id).is_some()
    }

    #[inline]
    pub(crate) fn question_number(&self, id: AttributeId) -> Option<u32> {
        *self.shape().numbers.get(id.index())?
    }

    /// As [`attribute_id`](Self::attribute_id), with a suggestion when there is none.
    #[inline]
    pub fn find_attribute(&self, name: &str) -> Result<AttributeId, Fault> {
        self.attribute_id(name).ok_or_else(|| {
            let names = self.questions().iter().map(|id| self.attribute(*id).name());
            let fault = Fault::new(format!("there is no attribute {}", quoted(name)));
            match name.strip_suffix(['<', '>']).filter(|own| self.attribute_id(own).is_some()) {
                Some(own) => fault.hint(format!(
                    "write a range as {}",
                    quoted(&format!("{own}={}= 5", &name[own.len()..]))
                )),
                None => fault.did_you_mean(spelling::nearest(name, names)),
            }
        })
    }

    pub fn column_names<'a>(&'a self, table: &'a Table) -> impl Iterator<Item = &'a str> + Clone {
        table.columns().iter().map(|column| self.attribute(*column).name())
    }

    /// The number of all combinations of the domains of some attributes.
    pub fn combinations(&self, attributes: &[AttributeId]) -> BigUint {
        attributes.iter().map(|id| self.attribute(*id).domain().len()).product()
    }

    fn domains<'k>(&'k self, table: &'k Table) -> impl Iterator<Item = &'k ValueSet> {
        table.columns().iter().map(|id| self.attribute(*id).domain())
    }

    /// Those of its published form: exceptions, withdrawn lines, guards, and the clauses of invented relations too.
    pub fn clause_count(&self, table: &Table) -> usize {
        table.published_clauses(self.domains(table))
    }

    /// That of its published form.
    pub fn tally(&self, table: &Table) -> Tally {
        let compact =
            || table.compact_tally(&self.combinations(table.columns()), self.domains(table));
        table.is_compact().then(compact).flatten().unwrap_or_else(|| self.flat_tally(table))
    }

    pub fn flat_tally(&self, table: &Table) -> Tally {
        if !table.kind().forbids() {
            return table.tally(&self.combinations(table.columns()));
        }
        // A prohibition outlasts the values that it names.
        let sizes = table
            .listed_by_attribute()
            .map(|(id, listed)| listed.union(self.attribute(id).domain()).len());
        table.tally(&sizes.product())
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
        self.by_name
            .get(name)
            .copied()
            .unwrap_or_else(|| self.push_attribute(Attribute::new(name.into())))
    }

    fn push_attribute(&mut self, attribute: Attribute) -> AttributeId {
        let id = AttributeId(self.attributes.len() as u32);
        Arc::make_mut(&mut self.by_name).insert(attribute.shared_name(), id);
        self.attributes.push(Arc::new(attribute));
        id
    }

    /// For an attribute that is on no grid.
    pub(crate) fn intern_value(&mut self, attribute: AttributeId, text: &str) -> ValueId {
        let attribute = &mut self.attributes[attribute.index()];
        attribute.id(text).unwrap_or_else(|| Arc::make_mut(attribute).intern(text))
    }

    /// The values of a stored text. `None` if they are not on the attribute's grid.
    pub(crate) fn intern_stored(&mut self, id: AttributeId, text: &str) -> Option<ValueSet> {
        match self.attribute(id) {
            grid if grid.is_grid() => grid.read_span(text),
            _ => Some(ValueSet::one(self.intern_value(id, text))),
        }
    }

    /// An attribute whose values cannot keep their numbers gets a new one. Its tables must then be defined anew.
    pub(crate) fn declare(&mut self, schema: &Schema) {
        let known = self.attributes.len();
        // Thousands of features are declared alike, and share all but their names.
        let mut last: Option<Attribute> = None;
        for (name, declaration) in &schema.attributes {
            if !self.by_name.contains_key(name.as_str()) {
                let alike = last.take().filter(|last| last.declaration() == Some(declaration));
                let model = alike.unwrap_or_else(|| Attribute::declared(declaration));
                self.push_attribute(model.named(name));
                last = Some(model);
            }
        }
        for mut id in (0..known as u32).map(AttributeId) {
            let declaration = schema.attributes.get(self.attribute(id).name());
            if self.successor(id) != id || self.attribute(id).declaration() == declaration {
                continue;
            }
            if !self.attribute(id).can_take(declaration) {
                id = self.push_attribute(Attribute::new(self.attribute(id).name().into()));
            }
            Arc::make_mut(&mut self.attributes[id.index()]).declare(declaration);
            self.settle_domain(id);
        }
        self.schema = Arc::new(schema.clone());
        self.forget_shape();
    }

    /// [Lower](Self::lower) them before anything asks for a restriction.
    pub(crate) fn amend(&mut self, amendments: &crate::Amendments) {
        amendments
            .iter()
            .for_each(|(name, formula)| self.constraints.set(name.clone(), formula.clone()));
    }

    /// Turns the formulas into rules under the present domains, or tells why that cannot be done.
    pub(crate) fn lower(&self, budget: &mut Budget) -> Result<(), Faults> {
        self.constraints.lower(self, budget)
    }

    /// Call it after [`apply`](Self::apply), for edits that may be damaged.
    pub fn check_formulas(&self) -> Result<(), Faults> {
        self.lower(&mut Budget::new(u64::MAX))
    }

    pub(crate) fn forget_places(&mut self) {
        self.constraints.forget_places();
    }

    fn forget_shape(&mut self) {
        self.shape = Arc::default();
        self.constraints.invalidate();
    }

    pub(crate) fn put(&mut self, table: Table) {
        let table = Arc::new(table);
        let old = self.tables.insert(table.name().into(), table.clone());
        for (id, listed) in table.listed_by_attribute().filter(|_| !table.kind().forbids()) {
            let attribute = self.attribute(id);
            if !attribute.is_closed() && !listed.is_subset(attribute.domain()) {
                self.set_domain(id, attribute.domain().union(listed));
            }
        }
        // Only a value that the table has lost needs a look at all the others.
        for (id, listed) in old.iter().flat_map(|old| old.listed_by_attribute()) {
            if table.kind().forbids()
                || !table.listed_of(id).is_some_and(|now| listed.is_subset(now))
            {
                self.settle_domain(id);
            }
        }
        if old.is_none_or(|old| old.columns() != table.columns()) && !table.kind().is_exceptional()
        {
            self.forget_shape();
        }
    }

    pub(crate) fn remove(&mut self, name: &str) {
        if let Some(old) = self.tables.remove(name) {
            old.columns().iter().for_each(|id| self.settle_domain(*id));
            self.forget_shape();
        }
    }

    /// Unless the schema closes it, a domain is what the legal rows and the admitted variants have.
    fn settle_domain(&mut self, id: AttributeId) {
        if !self.attribute(id).is_closed() {
            let allowing = self.tables().filter(|table| !table.kind().forbids());
            self.set_domain(
                id,
                ValueSet::union_of(allowing.filter_map(|table| table.listed_of(id))),
            );
        }
    }

    /// The values that one rule of a forbidden table rules out, whatever else is chosen.
    pub fn prohibited(&self, id: AttributeId) -> ValueSet {
        let mut values = Vec::new();
        for table in self.tables().filter(|table| table.kind() == crate::TableKind::Forbidden) {
            let Some(column) = table.columns().iter().position(|own| *own == id) else { continue };
            let is_outright = |rule: &&crate::Rule| {
                let mut sets = table.columns().iter().zip(rule.iter());
                sets.all(|(other, set)| {
                    *other == id || self.attribute(*other).domain().is_subset(set)
                })
            };
            values
                .extend(table.joined_rules().iter().filter(is_outright).map(|rule| &rule[column]));
        }
        ValueSet::union_of(values)
    }

    /// Whether a prohibition names a value, which need not be in the domain.
    pub(crate) fn is_named_as_forbidden(&self, id: AttributeId, value: ValueId) -> bool {
        let forbidding = self.tables().filter(|table| table.kind().forbids());
        forbidding.filter_map(|table| table.listed_of(id)).any(|listed| listed.contains(value))
    }

    pub(crate) fn renames(&self) -> &[Arc<Rename>] {
        &self.renames
    }

    /// See [`Attribute::place`].
    pub(crate) fn place(&mut self, id: AttributeId, values: &[ValueId], is_whole: bool) {
        Arc::make_mut(&mut self.attributes[id.index()]).place(values, is_whole);
    }

    fn set_domain(&mut self, id: AttributeId, domain: ValueSet) {
        if domain != *self.attribute(id).domain() {
            Arc::make_mut(&mut self.attributes[id.index()]).set_domain(domain);
            self.constraints.invalidate();
        }
    }
}
