//! Induces a table's program from its flat rules.
//!
//! 1. Take the table apart into relations whose join it is: look-ups, and parts that are independent.
//! 2. Induce each relation's rules afresh, and replace what can be by clauses with tests.
//! 3. Drop the values that other clauses cover anyway.

mod data;
mod determinant;
mod factor;
mod literals;
mod near;
mod parts;
mod polish;
mod relational;

use self::data::Data;
use self::factor::Piece;
use self::polish::Freedom;
use super::{Effort, Examples, Task, Watch, induce};
use crate::model::program::{Conditions, Program, ProgramClause, Relation, Role};
use crate::sets::total_volume;
use crate::{Kb, Rows, Rule, Table, ValueId, ValueSet, filter};

/// A table is taken apart only if it has at most so many rows, cells and columns.
const MOST_ROWS: u64 = 1 << 22;
const MOST_CELLS: u64 = 1 << 27;
const MOST_COLUMNS: usize = 256;
/// No program is smaller than flat rules of this size.
const LEAST_SIZE: usize = 8;

/// All that the steps share.
struct Learner<'k> {
    kb: &'k Kb,
    table: &'k Table,
    scope: Rule,
    /// For each column, its scope in the canonical order. The search knows a value by its place there.
    values: Vec<Vec<ValueId>>,
    conditions: Conditions<'k>,
    effort: Effort,
    watch: &'k Watch,
}

/// A relation of a factored table.
pub(crate) struct Factor {
    pub role: Role,
    pub columns: Vec<usize>,
    pub rules: Vec<Rule>,
}

impl Factor {
    /// The program that joins some factors.
    pub fn program(table: &Table, factors: &[Self]) -> Program {
        let scope: Rule = table.listed().iter().cloned().collect();
        let joining =
            ProgramClause { calls: (1..=factors.len()).collect(), ..scope.clone().into() };
        let own = Relation {
            role: Role::Part,
            columns: (0..scope.len()).collect(),
            clauses: vec![joining],
        };
        let relation = |Self { role, columns, rules }: &Self| Relation {
            role: *role,
            columns: columns.clone(),
            clauses: rules.iter().cloned().map(Into::into).collect(),
        };
        let relations = [own].into_iter().chain(factors.iter().map(relation)).collect();
        Program { scope, relations, attempts: 0.0, rows: table.row_count().clone() }
    }
}

impl<'k> Learner<'k> {
    fn new(kb: &'k Kb, table: &'k Table, effort: Effort, watch: &'k Watch) -> Self {
        let scope: Rule = table.listed().iter().cloned().collect();
        let volume = total_volume(table.rules());
        let width = scope.len();
        let is_listable =
            volume <= MOST_ROWS && volume * width as u64 <= MOST_CELLS && width <= MOST_COLUMNS;
        let sorted = |(id, set): (_, &ValueSet)| kb.attribute(id).canonically_sorted(set);
        let values = table.listed_by_attribute().filter(|_| is_listable).map(sorted).collect();
        Self {
            kb,
            table,
            conditions: Conditions::new(kb, table, &scope),
            scope,
            values,
            effort,
            watch,
        }
    }

    /// `None` if its rows are too many to list.
    fn whole(&self) -> Option<Piece> {
        let rules = self.table.rules().cloned().collect();
        let data = (!self.values.is_empty()).then(|| Data::of(self.table, &self.values))?;
        Some(Piece { role: Role::Part, data, rules, is_induced: true })
    }

    fn rules_for(
        &self,
        columns: &[usize],
        rows: &Rows,
        start: &[Rule],
        effort: Effort,
    ) -> Vec<Rule> {
        let attributes = Vec::from_iter(columns.iter().map(|column| self.table.columns()[*column]));
        let task = Task {
            kb: self.kb,
            columns: &attributes,
            examples: Examples::Rows(rows),
            values: &rows.listed(),
            start,
        };
        let Ok(induced) = task
            .solve::<std::convert::Infallible>(|instance| Ok(induce(instance, effort, self.watch)));
        filter::conjunctive(induced.rules)
    }

    /// Of flat rules over some columns.
    fn size(&self, columns: &[usize], rules: &[Rule]) -> usize {
        let sets = rules.iter().flat_map(|rule| columns.iter().copied().zip(rule.iter()));
        rules.len() + self.conditions.shared(sets).1
    }

    /// The best clauses for a piece that is not taken apart any further.
    fn clauses(&self, piece: &Piece, freedom: Freedom) -> Vec<ProgramClause> {
        let columns = &piece.data.columns;
        let rows = piece.data.rows(&self.values);
        let rules = match piece.is_induced {
            true => piece.rules.clone(),
            false => self.rules_for(columns, &rows, &piece.rules, self.effort),
        };
        let with_tests = self.with_tests(&piece.data, &rows, &rules);
        let flat = rules.into_iter().map(ProgramClause::from).collect();
        let candidates = [flat]
            .into_iter()
            .chain(with_tests)
            .flat_map(|clauses| self.polished(columns, &rows, clauses, freedom));
        candidates
            .min_by_key(|clauses| self.conditions.size_of(columns, clauses))
            .expect("the flat rules are one")
    }

    /// Adds a relation for each piece that restricts anything, and returns the clause that calls them.
    fn join(
        &self,
        columns: &[usize],
        pieces: Vec<Piece>,
        relations: &mut Vec<Relation>,
    ) -> ProgramClause {
        let mut clause = ProgramClause::from(self.scope.select(columns));
        for piece in pieces.into_iter().filter(|piece| !piece.data.is_full(&self.values)) {
            clause.calls.push(relations.len());
            self.add(piece, relations);
        }
        clause
    }

    fn add(&self, piece: Piece, relations: &mut Vec<Relation>) {
        let place = relations.len();
        let columns = piece.data.columns.clone();
        relations.push(Relation {
            role: piece.role,
            columns: columns.clone(),
            clauses: Vec::new(),
        });
        let own = self.clauses(&piece, if place == 0 { Freedom::SameCost } else { Freedom::Any });
        let size = self.conditions.size_of(&columns, &own);
        relations[place].clauses = match self.near_look_up(&piece, size) {
            Some((pieces, exceptions)) => {
                let regular = self.join(&columns, pieces, relations);
                [regular].into_iter().chain(exceptions).collect()
            }
            None => own,
        };
    }

    fn program(&self, relations: Vec<Relation>) -> Program {
        Program {
            scope: self.scope.clone(),
            relations,
            attempts: 0.0,
            rows: self.table.row_count().clone(),
        }
    }

    /// The table's flat rules, which only have their sets spelled better.
    fn respelled(&self) -> Program {
        let clauses = self.table.rules().cloned().map(ProgramClause::from).collect();
        let own = Relation { role: Role::Part, columns: (0..self.scope.len()).collect(), clauses };
        Program { attempts: self.flat_attempts(), ..self.program(vec![own]) }
    }

    fn flat_attempts(&self) -> f64 {
        self.table.tally(&self.scope.size()).cost()
    }

    fn measured(&self, program: Program) -> Program {
        let is_plain = program.relations.len() == 1 && program.tests().next().is_none();
        let attempts =
            if is_plain { self.flat_attempts() } else { program.measure(self.kb, self.table) };
        Program { attempts, ..program }
    }

    /// The join of its pieces, in a few orders of the calls. There is none if it does not come apart.
    fn joins(&self, whole: Piece) -> Vec<Program> {
        let columns = whole.data.columns.clone();
        let pieces = self.factor(whole);
        if pieces.len() < 2 {
            return Vec::new();
        }
        let mut relations =
            vec![Relation { role: Role::Part, columns: columns.clone(), clauses: Vec::new() }];
        relations[0].clauses = vec![self.join(&columns, pieces, &mut relations)];
        if relations[0].clauses[0].calls.len() == 1 {
            self.inline(&mut relations);
        }
        call_orders(self.program(relations))
    }

    /// Where all other columns are free, the one relation that is called can be the table's own.
    fn inline(&self, relations: &mut Vec<Relation>) {
        let whole = relations.remove(0).columns;
        let narrow = std::mem::replace(&mut relations[0].columns, whole);
        relations[0].role = Role::Part;
        for clause in &mut relations[0].clauses {
            let set = |(column, all): (usize, &ValueSet)| {
                narrow
                    .iter()
                    .position(|own| *own == column)
                    .map_or(all, |place| &clause.rule[place])
                    .clone()
            };
            clause.rule = self.scope.iter().enumerate().map(set).collect();
        }
        let clauses = relations.iter_mut().flat_map(|relation| &mut relation.clauses);
        clauses.flat_map(|clause| &mut clause.calls).for_each(|callee| *callee -= 1);
    }

    /// The smallest program that is good. The table is tried in one piece only if no join will do, or if tests may beat it.
    fn search(
        &self,
        is_good: impl Fn(&Program) -> bool + Sync,
        size: impl Fn(&Program) -> usize,
    ) -> Option<Program> {
        let whole = self.whole()?;
        let is_wanted = |program: &Program| !self.watch.is_cancelled() && is_good(program);
        let join = || {
            let joins =
                self.joins(whole.clone()).into_iter().take_while(|_| !self.watch.is_cancelled());
            joins.map(|program| self.measured(program)).find(is_wanted)
        };
        let keep_whole = || {
            let mut relations = Vec::new();
            self.add(whole.clone(), &mut relations);
            Some(self.measured(self.program(relations))).filter(is_wanted)
        };
        if !self.may_test(&whole.data.columns) {
            return join().or_else(keep_whole);
        }
        let (joined, in_one) = rayon::join(join, keep_whole);
        joined.into_iter().chain(in_one).min_by_key(size)
    }
}

/// The program as it is, and then with each of its shortest relations called first, which rules out much at little cost.
fn call_orders(program: Program) -> Vec<Program> {
    let calls = &program.relations[0].clauses[0].calls;
    let Some((first, others)) = calls.split_first() else { return vec![program] };
    let is_tied = |callee: &usize| {
        let own = &program.relations[*callee].columns;
        own[..own.len() - 1].iter().all(|column| program.relations[*first].columns.contains(column))
            && own.len() > 1
    };
    let mut shortest = Vec::from_iter(others.iter().copied().filter(is_tied));
    shortest.sort_by_key(|callee| program.relations[*callee].clauses.len());
    let with_first = |callee: &usize| {
        let mut moved = program.clone();
        moved.relations[0].clauses[0].calls.sort_by_key(|own| own != callee);
        moved
    };
    [program.clone()].into_iter().chain(shortest.iter().take(3).map(with_first)).collect()
}

/// A program for a freshly induced table, if one is smaller than its rules and costs no more. With it comes whether
/// it has other clauses than those, and so needs a proof.
pub(crate) fn program(
    kb: &Kb,
    table: &Table,
    effort: Effort,
    watch: &Watch,
) -> Option<(Program, bool)> {
    let flat_size = kb.flat_size(table);
    if flat_size <= LEAST_SIZE {
        return None;
    }
    let learner = Learner::new(kb, table, effort, watch);
    let flat_cost = kb.flat_tally(table).cost();
    let size = |program: &Program| program.size(kb, &learner.conditions);
    let is_cheap = |program: &Program| {
        let mut compact = table.clone();
        compact.set_compact(program.clone(), Vec::new());
        kb.tally(&compact).cost() <= flat_cost * (1.0 + 1e-12)
    };
    let respelled = learner.respelled();
    let respelled_size = size(&respelled);
    let respelled = (respelled_size < flat_size && is_cheap(&respelled)).then_some(respelled);
    let most = if respelled.is_some() { respelled_size } else { flat_size };
    let searched = learner.search(|program| size(program) < most && is_cheap(program), size);
    searched.map(|program| (program, true)).or(respelled.map(|program| (program, false)))
}

/// Relations of flat rules whose join is a table that has no exceptions. Look-ups with the same key are one.
pub(crate) fn factors(
    kb: &Kb,
    table: &Table,
    effort: Effort,
    watch: &Watch,
) -> Option<Vec<Factor>> {
    let learner = Learner::new(kb, table, effort, watch);
    let whole = learner.whole()?;
    let mut keys = Vec::<(Role, Vec<usize>, usize)>::new();
    for Piece { role, data, .. } in learner.factor(whole.clone()) {
        let key = &data.columns[..data.columns.len() - 1];
        let has_key = |(own, columns, length): &&mut (Role, Vec<usize>, usize)| {
            role == Role::Function && *own == role && columns[..*length] == *key
        };
        match keys.iter_mut().find(has_key) {
            Some((_, columns, _)) => columns.extend(data.columns.last()),
            None => keys.push((role, data.columns.clone(), key.len())),
        }
    }
    let factor = |(role, columns, key): (Role, Vec<usize>, usize)| {
        let rows = whole.data.project(&columns).rows(&learner.values);
        let rules = learner.rules_for(&columns, &rows, &[], effort);
        Factor { role: if columns.len() > key + 1 { Role::Part } else { role }, columns, rules }
    };
    Some(keys.into_iter().map(factor).collect())
}
