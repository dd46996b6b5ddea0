//! Compiles a network top-down: propagate, split into independent parts, decide, share.

mod by_rule;
mod chooser;
mod key;
mod memory;
mod merged;
mod order;
mod packer;
mod regions;
mod simplify;
mod split;

use foldhash::fast::RandomState;
use indexmap::IndexMap;

pub use self::chooser::Ranks;
use self::chooser::{Chooser, Class, Division};
use crate::plan::graph::{Branch, Leaf, Part, with_stack};

use self::memory::Solved;
pub use self::memory::{Memory, MemoryMark};
use self::packer::Packer;
use self::simplify::{Simplified, simplify};
use self::split::{Component, Split, Splitter};
use crate::plan::network::{Network, NetworkMark};
use crate::{AttributeId, Budget, Rule, TooIntricate, filter, interrupt};

/// Looking at this many conditions costs about one node.
pub const STEPS_PER_NODE: u64 = 64;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the tables and constraints are too entangled for a plan of {0} nodes")]
pub struct OverBudget(pub u64);

/// What a compilation is for.
#[derive(Default)]
pub struct Goal<'g> {
    /// One solution is enough.
    pub wants_one: bool,
    /// By attribute, whether it only needs to have some value. It is empty if none is hidden. The solutions leave
    /// those out, and two that differ only there are one.
    pub is_hidden: &'g [bool],
    /// An order that has served for much the same constraints.
    pub ranks: Option<&'g Ranks>,
}

pub struct Compiler<'a> {
    pub network: Network<'a>,
    variables: Vec<AttributeId>,
    packer: Packer,
    /// Whether the first propagation has failed.
    is_void: bool,
    memory: &'a mut Memory,
    splitter: Splitter,
    chooser: Chooser,
    /// The decisions on the way to the present component.
    depth: usize,
    /// Whether it has given up on its order, and not on its budget.
    is_stuck: bool,
    /// The components that those now being solved have used so far.
    uses: Vec<u32>,
    /// Of the network's steps, those that are recorded with a solved component.
    recorded: u64,
    /// The steps that the parts taken from the memory once took.
    reused: u64,
    budget: u64,
    goal: Goal<'a>,
}

impl<'a> Compiler<'a> {
    /// A network that is to give a proof keeps its constraints as they are.
    pub fn new(
        mut network: Network<'a>,
        attributes: &[AttributeId],
        memory: &'a mut Memory,
        budget: u64,
        goal: Goal<'a>,
    ) -> Self {
        let attribute_count = network.variable_count();
        let is_void = attributes.iter().any(|attribute| network.domain(*attribute).is_empty())
            || !network.propagate();
        let Simplified { mut network, merged, variables } =
            if is_void || goal.wants_one || network.quotas.len() == 0 {
                Simplified { network, merged: Vec::new(), variables: attributes.to_vec() }
            } else {
                simplify(network, attributes, |id| goal.is_hidden.get(id.index()) != Some(&true))
            };
        let is_void = is_void || !network.propagate();
        let chooser = Chooser::new(&network, &variables, &merged, goal.ranks);
        let packer = Packer::new(attribute_count, merged);
        Self {
            splitter: Splitter::new(&network, |variable, maker| packer.identity(variable, maker)),
            chooser,
            network,

            variables,
            packer,
            is_void,
            memory,

            depth: 0,
            is_stuck: false,
            uses: Vec::new(),
            recorded: 0,
            reused: 0,
            budget,
            goal,
        }
    }

    /// The order that it has found or was given.
    pub fn ranks(&self) -> Option<Ranks> {
        self.chooser.ranks(self.packer.merged())
    }

    fn is_visible(&self, variable: &AttributeId) -> bool {
        self.goal.is_hidden.get(variable.index()) != Some(&true)
    }

    /// Whether a component has both hidden attributes and others.
    fn is_mixed(&self, component: &Component) -> bool {
        let some =
            |visible| self.splitter.variables(component).any(|id| self.is_visible(&id) == visible);
        !self.goal.is_hidden.is_empty() && some(true) && some(false)
    }

    /// All solutions, or `None` if there is none.
    pub fn compile(&mut self) -> Result<Option<Branch>, OverBudget> {
        if self.is_void {
            return Ok(None);
        }
        let start = self.network.mark();
        let mut root = self.root();
        if std::mem::take(&mut self.is_stuck) {
            self.network.undo(start);
            self.chooser.decompose(&self.network);
            root = self.root();
        }
        self.memory.weight += self.network.steps / STEPS_PER_NODE;
        Ok(root?.map(|root| self.packer.spelled(root, self.memory)))
    }

    fn root(&mut self) -> Result<Option<Branch>, OverBudget> {
        let mark = self.splitter.mark();
        let split = self.splitter.split_all(&mut self.network, &self.variables);
        let root = self.branch(split, None, !self.goal.is_hidden.is_empty());
        self.splitter.undo(mark);
        root
    }

    /// A solution that none of `rules` allows, if there is one. It halves a domain along a rule
    /// until no rule is left, and the constraints prune on the way.
    pub fn find_outside(
        &mut self,
        columns: &[AttributeId],
        rules: &[&Rule],
    ) -> Result<Option<Branch>, OverBudget> {
        self.spend(STEPS_PER_NODE + (rules.len() * columns.len()) as u64)?;
        if self.is_void || !self.network.propagate() {
            return Ok(None);
        }
        let domains: Rule = columns.iter().map(|id| self.network.domain(*id).clone()).collect();
        let rules: Vec<&Rule> = rules.iter().copied().filter(|rule| rule.meets(&domains)).collect();
        let Some(rule) = rules.first() else { return self.compile() };
        if rules.iter().any(|rule| domains.is_within(rule)) {
            self.network.rely_on(columns.iter().copied());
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
            if let Some(solution) = self.find_outside(columns, &rules)? {
                return Ok(Some(solution));
            }
            self.network.undo(mark);
        }
        self.network.rely_on([columns[column]]);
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

    /// The branch for what the network's changes since a mark leave of a component. It takes those changes back.
    fn follow(
        &mut self,
        whole: &Component,
        since: NetworkMark,
        decided: Option<AttributeId>,
    ) -> Result<Option<Branch>, OverBudget> {
        let mut branch = None;
        if self.network.propagate() {
            let is_mixed = self.is_mixed(whole);
            let mark = self.splitter.mark();
            let split = self.splitter.split(&mut self.network, whole, since);
            branch = self.branch(split, decided, is_mixed)?;
            self.splitter.undo(mark);
        }
        self.network.undo(since);
        Ok(branch)
    }

    /// A leaf for each free variable, and a part for each component. `is_mixed` leaves out the hidden ones.
    fn branch(
        &mut self,
        Split { mut free, components }: Split,
        decided: Option<AttributeId>,
        is_mixed: bool,
    ) -> Result<Option<Branch>, OverBudget> {
        // A small part that has no solution spares the large ones.
        let mut parts = Vec::with_capacity(components.len());
        for component in components {
            let is_wanted =
                !is_mixed || self.splitter.variables(&component).any(|id| self.is_visible(&id));
            let Some(part) = self.solve(component)? else { return Ok(None) };
            parts.extend(is_wanted.then_some(part));
        }
        parts.sort_unstable_by_key(|part| part.0.id);
        free.retain(|variable| !is_mixed || self.is_visible(variable));
        // The leaf of the decided attribute goes first, so that a query leaves the branch at once.
        free.sort_unstable_by_key(|variable| (Some(*variable) != decided, *variable));
        self.network.steps += 8 * free.len() as u64;
        let leaves = free
            .into_iter()
            .map(|variable| Leaf::new(variable, self.network.domain(variable).clone()));
        Ok(Some(Branch { leaves: leaves.collect(), parts: parts.into() }))
    }

    fn solve(&mut self, mut component: Component) -> Result<Option<Part>, OverBudget> {
        // 1. The same live constraints over the same domains have the same solutions.
        if let Some((place, solved)) = self.memory.find(component.key) {
            let part = solved.part.clone();
            self.uses.push(place);
            self.reused += self.memory.charge(place);
            if part.is_none() && self.goal.wants_one {
                self.network
                    .rely_on_constraints_of(&Vec::from_iter(self.splitter.variables(&component)));
            }
            return self.spend(0).map(|()| part);
        }
        let first_use = self.uses.len();
        let unrecorded = self.network.steps - self.recorded;

        // 2. Divide its solutions into branches.
        self.is_stuck = self.chooser.is_stuck(component.size, self.depth);
        if self.is_stuck {
            return Err(OverBudget(self.budget));
        }
        self.depth += 1;
        let branches = with_stack(|| self.divide(&mut component));
        self.depth -= 1;

        // 3. Share the node with any equal one, and remember it with what it cost.
        let order = self.chooser.decomposed_order();
        let branches: Box<[Branch]> = branches?
            .into_iter()
            .map(|branch| self.packer.packed(branch, order, self.memory))
            .collect();
        let part = (!branches.is_empty()).then(|| self.memory.node(branches));
        let steps = self.network.steps - self.recorded - unrecorded;
        self.recorded += steps;
        let uses = self.uses.drain(first_use..).collect();
        let place = self.memory.insert(component.key, Solved { part: part.clone(), steps, uses });
        self.uses.push(place);
        Ok(part)
    }

    fn divide(&mut self, component: &mut Component) -> Result<Box<[Branch]>, OverBudget> {
        self.splitter.sort(component, self.chooser.order());
        let variables = self.splitter.variables(component);
        let division = if self.is_mixed(component) {
            // Branches that differ in a hidden attribute alone would count one solution twice.
            let visible = variables
                .filter(|variable| self.goal.is_hidden.get(variable.index()) != Some(&true));
            self.chooser.among(&mut self.network, visible)
        } else {
            self.chooser.next(&mut self.network, variables, component.size, self.goal.wants_one)
        };
        match division {
            Division::Decide(variable, classes) => self.decide(component, variable, classes),
            Division::ByRule(table) => self.by_rule(table),
            Division::Regions(attributes) => self.by_region(component, &attributes),
        }
    }

    /// A branch for each class of a variable's values. What is left may fall apart.
    fn decide(
        &mut self,
        component: &Component,
        variable: AttributeId,
        classes: Vec<Class>,
    ) -> Result<Box<[Branch]>, OverBudget> {
        let mut branches = Vec::with_capacity(classes.len());
        for Class { values, rules } in classes {
            self.spend(STEPS_PER_NODE)?;
            let mark = self.network.mark();
            for rules in rules.chunk_by(|a, b| a.0 == b.0) {
                self.network.keep(rules[0].0, rules.iter().map(|(_, rule)| *rule));
            }
            self.network.narrow(variable, values);
            branches.extend(self.follow(component, mark, Some(variable))?);
            if self.goal.wants_one && !branches.is_empty() {
                break;
            }
        }
        if branches.is_empty() {
            self.network.rely_on([variable]);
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
        let wanted = if self.goal.wants_one { 1 } else { usize::MAX };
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
        let tables = attributes.iter().flat_map(|id| self.network.restricting(*id));
        let mut constraints: Vec<u32> = tables.map(|(table, _)| table).collect();
        constraints.sort_unstable();
        constraints.dedup();
        let regions = self.within_budget(|network, _, budget| {
            regions::regions(network, attributes, &constraints, budget)
        })?;

        // Regions under which the rest comes out the same are one.
        let mut boxes_by_rest: IndexMap<Branch, Vec<Rule>, RandomState> = IndexMap::default();
        for region in regions {
            self.spend(STEPS_PER_NODE)?;
            let mark = self.network.mark();
            for constraint in &constraints {
                let rules = region.rules.iter().filter(|(own, _)| own == constraint);
                self.network.settle(*constraint, rules.map(|(_, rule)| *rule), attributes);
            }
            if let Some(mut rest) = self.follow(component, mark, None)? {
                rest.leaves = rest
                    .leaves
                    .into_iter()
                    .filter(|leaf| !attributes.contains(&leaf.attribute))
                    .collect();
                boxes_by_rest.entry(rest).or_default().extend(region.boxes);
            }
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
}
