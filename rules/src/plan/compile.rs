//! Compiles a network top-down: propagate, split into independent parts, decide, share.

use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::chooser::{Chooser, Class, Division};
use super::graph::{Branch, Leaf, Part};
use super::memory::{Memory, Solved};
use super::network::Network;
use super::{by_rule, regions};
use crate::sets::Components;
use crate::{AttributeId, Budget, Rule, TooIntricate, filter, interrupt};

/// Looking at this many conditions, or keeping this many words of a key, costs about one node.
const STEPS_PER_NODE: u64 = 64;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the tables and constraints are too entangled for a plan of {0} nodes")]
pub struct OverBudget(pub u64);

/// Attributes and the constraints that tie them to each other and to nothing else.
#[derive(Clone, Default)]
pub struct Component {
    pub attributes: Vec<AttributeId>,
    pub constraints: Vec<u32>,
}

pub struct Compiler<'a> {
    pub network: Network<'a>,
    memory: &'a mut Memory,
    components: Components,
    chooser: Chooser,
    key: Vec<u32>,
    /// The components that those now being solved have used so far.
    uses: Vec<u32>,
    /// Of the network's steps, those that are recorded with a solved component.
    recorded: u64,
    /// The steps that the parts taken from the memory once took.
    reused: u64,
    budget: u64,
    /// Whether one solution is enough.
    stops_at_first: bool,
    /// By attribute, whether it only needs to have some value. It is empty if none is hidden.
    is_hidden: Vec<bool>,
}

impl<'a> Compiler<'a> {
    pub fn new(network: Network<'a>, memory: &'a mut Memory, budget: u64) -> Self {
        Self {
            components: Components::new(network.attribute_count()),
            chooser: Chooser::new(&network),
            network,
            memory,
            key: Vec::new(),
            uses: Vec::new(),
            recorded: 0,
            reused: 0,
            budget,
            stops_at_first: false,
            is_hidden: Vec::new(),
        }
    }

    pub fn for_one_solution(self) -> Self {
        Self { stops_at_first: true, ..self }
    }

    /// The solutions then leave out these attributes, and two that differ only there are one.
    pub fn hiding(self, is_hidden: Vec<bool>) -> Self {
        Self { is_hidden, ..self }
    }

    fn is_visible(&self, attribute: &AttributeId) -> bool {
        self.is_hidden.get(attribute.index()) != Some(&true)
    }

    /// Whether a component has both hidden attributes and others.
    fn is_mixed(&self, component: &Component) -> bool {
        let some = |visible| component.attributes.iter().any(|id| self.is_visible(id) == visible);
        !self.is_hidden.is_empty() && some(true) && some(false)
    }

    /// All solutions over `attributes`, or `None` if there is none.
    pub fn compile(
        &mut self,
        attributes: &[AttributeId],
        constraints: usize,
    ) -> Result<Option<Branch>, OverBudget> {
        let all = Component {
            attributes: attributes.to_vec(),
            constraints: (0..constraints as u32).collect(),
        };
        let is_void = attributes.iter().any(|attribute| self.network.domain(*attribute).is_empty());
        let root =
            if !is_void && self.network.propagate() { self.split(&all, None) } else { Ok(None) };
        self.memory.weight += self.network.steps / STEPS_PER_NODE;
        root
    }

    /// A solution that none of `rules` allows, if there is one. It halves a domain along a rule
    /// until no rule is left, and the constraints prune on the way.
    pub fn find_outside(
        &mut self,
        attributes: &[AttributeId],
        constraints: usize,
        columns: &[AttributeId],
        rules: &[&Rule],
    ) -> Result<Option<Branch>, OverBudget> {
        self.spend(STEPS_PER_NODE + (rules.len() * columns.len()) as u64)?;
        if !self.network.propagate() {
            return Ok(None);
        }
        let domains: Rule = columns.iter().map(|id| self.network.domain(*id).clone()).collect();
        let rules: Vec<&Rule> = rules.iter().copied().filter(|rule| rule.meets(&domains)).collect();
        let Some(rule) = rules.first() else { return self.compile(attributes, constraints) };
        if rules.iter().any(|rule| domains.is_within(rule)) {
            return Ok(None);
        }
        let column = (0..columns.len())
            .find(|c| !domains[*c].is_subset(&rule[*c]))
            .expect("it is not within");
        for half in
            [domains[column].intersection(&rule[column]), domains[column].difference(&rule[column])]
        {
            let mark = self.network.mark();
            self.network.narrow(columns[column], half);
            if let Some(solution) = self.find_outside(attributes, constraints, columns, &rules)? {
                return Ok(Some(solution));
            }
            self.network.undo(mark);
        }
        Ok(None)
    }

    /// In nodes, with that of the parts that it has reused.
    pub fn work(&self) -> u64 {
        (self.network.steps + self.reused) / STEPS_PER_NODE
    }

    fn spend(&mut self, steps: u64) -> Result<(), OverBudget> {
        interrupt::point();
        self.network.steps += steps;
        if self.work() > self.budget { Err(OverBudget(self.budget)) } else { Ok(()) }
    }

    /// The branch for the present domains: a leaf for each free attribute, and a part for each group.
    fn split(
        &mut self,
        whole: &Component,
        decided: Option<AttributeId>,
    ) -> Result<Option<Branch>, OverBudget> {
        let (mut leaves, mut components) = self.components(whole);
        // The leaf of the decided attribute goes first, so that a query leaves the branch at once.
        if let Some(place) = leaves.iter().position(|leaf| Some(leaf.attribute) == decided) {
            leaves[..=place].rotate_right(1);
        }
        // A small part that has no solution spares the large ones.
        components.sort_by_key(|component| component.constraints.len());
        let is_mixed = self.is_mixed(whole);
        let mut parts = Vec::with_capacity(components.len());
        for component in &components {
            let Some(part) = self.solve(component)? else { return Ok(None) };
            if !is_mixed || component.attributes.iter().any(|id| self.is_visible(id)) {
                parts.push(part);
            }
        }
        if is_mixed {
            leaves.retain(|leaf| self.is_visible(&leaf.attribute));
        }
        self.network.steps += 8 * leaves.len() as u64;
        Ok(Some(Branch { leaves: leaves.into(), parts: parts.into() }))
    }

    /// The attributes that nothing restricts any more, and the groups of the others.
    fn components(&mut self, whole: &Component) -> (Vec<Leaf>, Vec<Component>) {
        let network = &mut self.network;
        let scopes = whole
            .constraints
            .iter()
            .map(|constraint| network.scope(*constraint).map(AttributeId::index));
        let count = self
            .components
            .find(whole.attributes.iter().map(|attribute| attribute.index()), scopes);
        let mut leaves = Vec::new();
        let mut components = vec![Component::default(); count];
        for attribute in whole.attributes.iter().copied() {
            match self.components.of(attribute.index()) {
                Some(place) => components[place].attributes.push(attribute),
                None => leaves.push(Leaf::new(attribute, network.domain(attribute).clone())),
            }
        }
        for constraint in &whole.constraints {
            if let Some(place) = network
                .scope(*constraint)
                .next()
                .and_then(|first| self.components.of(first.index()))
            {
                components[place].constraints.push(*constraint);
            }
        }
        network.steps += (whole.attributes.len() + whole.constraints.len()) as u64;
        (leaves, components)
    }

    fn solve(&mut self, component: &Component) -> Result<Option<Part>, OverBudget> {
        // 1. The same live rules over the same domains have the same solutions.
        self.write_key(component);
        if let Some((place, solved)) = self.memory.find(&self.key) {
            let part = solved.part.clone();
            self.uses.push(place);
            self.reused += self.memory.charge(place);
            return self.spend(0).map(|()| part);
        }
        let first_use = self.uses.len();
        let unrecorded = self.network.steps - self.recorded;
        let key: Box<[u32]> = self.key.as_slice().into();
        self.network.steps += key.len() as u64;

        // 2. Divide its solutions into branches.
        let division = if self.is_mixed(component) {
            // Branches that differ in a hidden attribute alone would count one solution twice.
            let visible: Vec<_> =
                component.attributes.iter().copied().filter(|id| self.is_visible(id)).collect();
            self.chooser.among(&mut self.network, component, &visible)
        } else {
            self.chooser.next(&mut self.network, component, self.stops_at_first)
        };
        let branches = match division {
            Division::Decide(attribute, classes) => self.decide(component, attribute, classes)?,
            Division::ByRule(constraint) => self.by_rule(constraint)?,
            Division::Regions(attributes) => self.by_region(component, &attributes)?,
        };

        // 3. Share the node with any equal one, and remember it with what it cost.
        let part = (!branches.is_empty()).then(|| self.memory.node(branches));
        let steps = self.network.steps - self.recorded - unrecorded;
        self.recorded += steps;
        let uses = self.uses.drain(first_use..).collect();
        let place = self.memory.insert(key, Solved { part: part.clone(), steps, uses });
        self.uses.push(place);
        Ok(part)
    }

    /// A branch for each class of an attribute's values. What is left may fall apart.
    fn decide(
        &mut self,
        component: &Component,
        attribute: AttributeId,
        classes: Vec<Class>,
    ) -> Result<Box<[Branch]>, OverBudget> {
        let mut branches = Vec::new();
        for Class { values, rules } in classes {
            self.spend(STEPS_PER_NODE)?;
            let mark = self.network.mark();
            for rules in rules.chunk_by(|a, b| a.0 == b.0) {
                self.network.keep(rules[0].0, rules.iter().map(|(_, rule)| *rule));
            }
            self.network.narrow(attribute, values);
            if self.network.propagate() {
                branches.extend(self.split(component, Some(attribute))?);
            }
            self.network.undo(mark);
            if self.stops_at_first && !branches.is_empty() {
                break;
            }
        }
        Ok(Branch::grouped(branches))
    }

    /// A branch for each live rule of a constraint that is tied to no other.
    fn by_rule(&mut self, constraint: u32) -> Result<Box<[Branch]>, OverBudget> {
        let network = &self.network;
        // A query leaves a branch at the first leaf that it misses, which one of many values is likeliest to be.
        let mut scope: Vec<(AttributeId, u32)> =
            network.scope(constraint).zip(network.columns(constraint).iter().copied()).collect();
        scope.sort_by_key(|(attribute, _)| std::cmp::Reverse(network.domain(*attribute).len()));
        let narrowed = |rule: &u32| {
            let set = |(attribute, column): &(AttributeId, u32)| {
                network.condition(*rule, *column).intersection(network.domain(*attribute))
            };
            scope.iter().map(set).collect()
        };
        let wanted = if self.stops_at_first { 1 } else { usize::MAX };
        let rules: Vec<Rule> = network.live(constraint).iter().take(wanted).map(narrowed).collect();
        let attributes: Vec<AttributeId> = scope.iter().map(|(attribute, _)| *attribute).collect();

        let branches = self.within_budget(|_, memory, budget| {
            by_rule::branches(&attributes, &rules, memory, budget)
        })?;
        Ok(branches.into())
    }

    /// A branch for each region of some attributes, with a part that lists its combinations.
    fn by_region(
        &mut self,
        component: &Component,
        attributes: &[AttributeId],
    ) -> Result<Box<[Branch]>, OverBudget> {
        let has_some =
            |constraint: &u32| self.network.scope(*constraint).any(|id| attributes.contains(&id));
        let constraints: Vec<u32> =
            component.constraints.iter().copied().filter(has_some).collect();
        let regions = self.within_budget(|network, _, budget| {
            regions::regions(network, attributes, &constraints, budget)
        })?;
        let mut rest = component.clone();
        rest.attributes.retain(|id| !attributes.contains(id));

        // Regions under which the rest comes out the same are one.
        let mut boxes_by_rest: IndexMap<Branch, Vec<Rule>, RandomState> = IndexMap::default();
        for region in regions {
            self.spend(STEPS_PER_NODE)?;
            let mark = self.network.mark();
            for constraint in &constraints {
                let rules = region.rules.iter().filter(|(own, _)| own == constraint);
                self.network.settle(*constraint, rules.map(|(_, rule)| *rule), attributes);
            }
            if self.network.propagate()
                && let Some(branch) = self.split(&rest, None)?
            {
                boxes_by_rest.entry(branch).or_default().extend(region.boxes);
            }
            self.network.undo(mark);
        }

        let flat = |own: &Rule| {
            let leaves =
                attributes.iter().zip(own.iter()).map(|(id, set)| Leaf::new(*id, set.clone()));
            Branch { leaves: leaves.collect(), parts: [].into() }
        };
        let joined = |(rest, boxes): (Branch, Vec<Rule>)| match &filter::conjunctive(boxes)[..] {
            [only] => Branch {
                leaves: [flat(only).leaves, rest.leaves].concat().into(),
                parts: rest.parts,
            },
            several => {
                let region = self.memory.node(several.iter().map(flat).collect());
                Branch {
                    leaves: rest.leaves,
                    parts: [region].into_iter().chain(rest.parts).collect(),
                }
            }
        };
        Ok(boxes_by_rest.into_iter().map(joined).collect())
    }

    /// Runs work that counts its own steps.
    fn within_budget<T>(
        &mut self,
        work: impl FnOnce(&Network, &mut Memory, &mut Budget) -> Result<T, TooIntricate>,
    ) -> Result<T, OverBudget> {
        let allowed = self
            .budget
            .saturating_sub(self.work())
            .saturating_add(1)
            .saturating_mul(STEPS_PER_NODE);
        let mut budget = Budget::new(allowed);
        let result = work(&self.network, self.memory, &mut budget);
        self.spend(allowed - budget.left())?;
        result.map_err(|_| OverBudget(self.budget))
    }

    fn write_key(&mut self, component: &Component) {
        let Self { key, network, .. } = self;
        key.clear();
        key.push(component.constraints.len() as u32);
        for constraint in &component.constraints {
            let live = network.live(*constraint);
            key.push(2 * live.len() as u32 + u32::from(network.forbids(*constraint)));
            key.extend_from_slice(live);
        }
        for attribute in &component.attributes {
            let domain = network.domain(*attribute);
            key.extend([attribute.0, domain.len() as u32]);
            for word in domain.words() {
                key.extend([word.at, word.bits as u32, (word.bits >> 32) as u32]);
                if word.bits == u64::MAX {
                    key.push(word.span);
                }
            }
        }
    }
}
