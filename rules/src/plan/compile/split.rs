//! Finds the independent parts that a decision leaves of a component, and their keys.
//!
//! It searches outward from what the decision has touched, from all those places at once, and stops as soon as one
//! search is left: that one has the rest. So a small step costs little, however large the component is.

use std::num::Wrapping;
use std::ops::Range;

use super::key::{Key, KeyMaker, NO_KEY};
use crate::AttributeId;
use crate::plan::network::{Network, NetworkMark};

/// The tag of a variable that nothing restricts.
const FREE: u32 = 0;

/// Variables that constraints tie to each other, and to nothing else.
#[derive(Clone)]
pub struct Component {
    pub key: Key,
    pub size: usize,
    tag: u32,
    /// Its variables are those in this part of the arena that have its tag.
    listed: Range<usize>,
    is_sorted: bool,
}

pub struct Split {
    pub free: Vec<AttributeId>,
    /// The smallest first.
    pub components: Vec<Component>,
}

#[derive(Clone, Copy)]
pub struct SplitterMark {
    keys: usize,
    tags: usize,
    arena: usize,
}

#[derive(Clone, Copy)]
struct Search {
    /// The one that it has run into, or itself.
    leader: u32,
    /// Its variables that have yet to be looked at.
    waiting: u32,
    size: u32,
    key: Key,
}

/// Its items are the variables, then the quotas, then the tables.
pub struct Splitter {
    first_quota: u32,
    first_table: u32,
    /// By item: what it adds to the key of its component. A constraint that is not live adds nothing.
    keys: Vec<Key>,
    /// By item: a hash of what never changes of it. A variable's includes its pairs.
    contents: Vec<Key>,
    /// By variable.
    tags: Vec<u32>,
    last_tag: u32,
    old_keys: Vec<(u32, Key)>,
    old_tags: Vec<(AttributeId, u32)>,
    arena: Vec<AttributeId>,
    /// By item: the last round in which it was seen, and by which search.
    seen: Vec<(u32, u32)>,
    round: u32,
    seeds: Vec<AttributeId>,
    searches: Vec<Search>,
    /// How many of them lead, and are not done.
    running: usize,
    queue: Vec<AttributeId>,
    maker: KeyMaker,
}

impl Splitter {
    /// `identity` tells each variable from all others, in any version.
    pub fn new(
        network: &Network,
        mut identity: impl FnMut(AttributeId, &mut KeyMaker) -> Key,
    ) -> Self {
        let quotas = &network.quotas;
        let variables = network.variable_count();
        let items = variables + quotas.len() + network.table_count();
        let mut maker = KeyMaker::default();
        let mut contents = vec![NO_KEY; items];
        let mut literals = Vec::with_capacity(quotas.literal_count());
        for variable in (0..variables as u32).map(AttributeId) {
            let own = identity(variable, &mut maker);
            contents[variable.index()] = own;
            literals.extend(
                quotas.literals(variable).map(|literal| maker.key((own, quotas.values(literal)))),
            );
        }
        for literal in 0..literals.len() as u32 {
            let others: Key =
                quotas.pairs(literal).iter().map(|(other, _)| literals[*other as usize]).sum();
            contents[quotas.variable(literal).index()] += literals[literal as usize] * others;
        }
        for quota in (0..quotas.len() as u32).filter(|quota| quotas.is_live(*quota)) {
            let weighed = |(literal, weight): &(u32, u32)| {
                literals[*literal as usize] * Wrapping(u128::from(*weight))
            };
            let terms: Key = quotas.terms(quota).iter().map(weighed).sum();
            contents[variables + quota as usize] = maker.key((terms, quotas.most(quota)));
        }
        Self {
            first_quota: variables as u32,
            first_table: (variables + quotas.len()) as u32,
            keys: vec![NO_KEY; items],
            contents,
            tags: vec![FREE; variables],
            last_tag: FREE,
            old_keys: Vec::new(),
            old_tags: Vec::new(),
            arena: Vec::new(),
            seen: vec![(0, 0); items],
            round: 0,
            seeds: Vec::new(),
            searches: Vec::new(),
            running: 0,
            queue: Vec::new(),
            maker,
        }
    }

    pub fn mark(&self) -> SplitterMark {
        SplitterMark {
            keys: self.old_keys.len(),
            tags: self.old_tags.len(),
            arena: self.arena.len(),
        }
    }

    pub fn undo(&mut self, mark: SplitterMark) {
        for (item, key) in self.old_keys.drain(mark.keys..).rev() {
            self.keys[item as usize] = key;
        }
        for (variable, tag) in self.old_tags.drain(mark.tags..).rev() {
            self.tags[variable.index()] = tag;
        }
        self.arena.truncate(mark.arena);
    }

    /// Puts the variables of a component in the order of their ranks, and skips those in front that have left it.
    pub fn sort(&mut self, component: &mut Component, ranks: &[u32]) {
        if !component.is_sorted {
            self.arena[component.listed.clone()]
                .sort_unstable_by_key(|variable| ranks[variable.index()]);
            component.is_sorted = true;
        }
        while self.tags[self.arena[component.listed.start].index()] != component.tag {
            component.listed.start += 1;
        }
    }

    pub fn variables(&self, component: &Component) -> impl Iterator<Item = AttributeId> + Clone {
        let listed = self.arena[component.listed.clone()].iter().copied();
        listed.filter(|variable| self.tags[variable.index()] == component.tag).take(component.size)
    }

    /// The parts of a whole network, which has been propagated.
    pub fn split_all(&mut self, network: &mut Network, variables: &[AttributeId]) -> Split {
        (0..network.quotas.len() as u32).for_each(|quota| _ = self.rekey_quota(network, quota));
        (0..network.table_count() as u32).for_each(|table| _ = self.rekey_table(network, table));
        let (restricted, free) =
            variables.iter().partition(|variable| network.is_restricted(**variable));
        self.seeds = restricted;
        for place in 0..self.seeds.len() {
            self.rekey_variable(network, self.seeds[place]);
        }
        network.steps += variables.len() as u64;
        Split { free, components: self.search(network, 0) }
    }

    /// The parts of a component, in which the network has been narrowed and propagated since a mark.
    pub fn split(&mut self, network: &mut Network, whole: &Component, since: NetworkMark) -> Split {
        // 1. Bring the key up to date, and gather the variables next to a change.
        let mut rest = whole.clone();
        let narrowed = self.gather_seeds(network, since, &mut rest.key);

        // 2. Some of those are free now.
        let mut free = Vec::new();
        let mut seeds = std::mem::take(&mut self.seeds);
        let mut place = 0;
        seeds.retain(|variable| {
            let is_restricted = network.is_restricted(*variable);
            if !is_restricted {
                rest.key -= self.keys[variable.index()];
                self.set_tag(*variable, FREE);
                free.push(*variable);
            } else if place < narrowed {
                rest.key += self.rekey_variable(network, *variable);
            }
            place += 1;
            is_restricted
        });
        self.seeds = seeds;
        network.steps += place as u64;

        // 3. The component was connected, so each of its parts has one of the others.
        let mut components = self.search(network, 1);
        rest.size -= free.len();
        for component in &components {
            rest.key -= component.key;
            rest.size -= component.size;
        }
        if rest.size > 0 {
            components.insert(components.partition_point(|other| other.size <= rest.size), rest);
        }
        Split { free, components }
    }

    /// The narrowed variables come first, and it returns their number.
    fn gather_seeds(&mut self, network: &Network, since: NetworkMark, key: &mut Key) -> usize {
        let quotas = &network.quotas;
        self.round += 1;
        self.seeds.clear();
        network.narrowed_since(since).for_each(|variable| self.seed(variable));
        let narrowed = self.seeds.len();
        for literal in network.closed_since(since).iter().copied() {
            for (other, _) in
                quotas.pairs(literal).iter().filter(|(other, _)| quotas.is_open(*other))
            {
                self.seed(quotas.variable(*other));
            }
            for quota in quotas.occurrences(literal) {
                let item = self.first_quota + quota;
                if self.keys[item as usize] != NO_KEY && self.is_first_visit(item) {
                    *key += self.rekey_quota(network, quota);
                    // While it lives, it ties all its variables to any one of them.
                    let wanted = if quotas.is_live(quota) { 1 } else { usize::MAX };
                    quotas
                        .open_variables(quota)
                        .take(wanted)
                        .for_each(|variable| self.seed(variable));
                }
            }
        }
        for (table, scope) in network.revised_since(since) {
            if self.is_first_visit(self.first_table + table) {
                *key += self.rekey_table(network, table);
                scope.for_each(|variable| self.seed(variable));
            }
        }
        narrowed
    }

    #[inline]
    fn is_first_visit(&mut self, item: u32) -> bool {
        std::mem::replace(&mut self.seen[item as usize].0, self.round) != self.round
    }

    #[inline]
    fn seed(&mut self, variable: AttributeId) {
        if self.is_first_visit(variable.0) {
            self.seeds.push(variable);
        }
    }

    /// Searches from all seeds until only so many searches are running, and returns what the others have found.
    fn search(&mut self, network: &mut Network, left: usize) -> Vec<Component> {
        if self.seeds.len() <= left {
            return Vec::new();
        }
        self.round += 1;
        self.searches.clear();
        self.queue.clear();
        self.running = self.seeds.len();
        for search in 0..self.seeds.len() as u32 {
            self.searches.push(Search { leader: search, waiting: 0, size: 0, key: NO_KEY });
            self.reach_variable(search, self.seeds[search as usize]);
        }
        let mut done = Vec::new();
        let mut next = 0;
        while self.running > left {
            let variable = self.queue[next];
            next += 1;
            let search = self.leader(self.seen[variable.index()].1);
            network.steps += self.look_around(network, search, variable);
            self.searches[search as usize].waiting -= 1;
            if self.searches[search as usize].waiting == 0 {
                self.running -= 1;
                done.push(search);
            }
        }
        self.components_of(done)
    }

    /// Returns the steps that it took.
    #[inline]
    fn look_around(&mut self, network: &Network, search: u32, variable: AttributeId) -> u64 {
        let quotas = &network.quotas;
        let mut steps = 1;
        for literal in quotas.open_literals(variable) {
            steps += quotas.pairs(literal).len();
            for (other, _) in
                quotas.pairs(literal).iter().filter(|(other, _)| quotas.is_open(*other))
            {
                self.reach_variable(search, quotas.variable(*other));
            }
            for quota in quotas.occurrences(literal).filter(|quota| quotas.is_live(*quota)) {
                steps += 1;
                if self.reach(search, self.first_quota + quota) {
                    quotas
                        .open_variables(quota)
                        .for_each(|other| self.reach_variable(search, other));
                }
            }
        }
        for (table, _) in network.restricting(variable) {
            steps += 1;
            if self.reach(search, self.first_table + table) {
                network.scope(table).for_each(|other| self.reach_variable(search, other));
            }
        }
        steps as u64
    }

    #[inline]
    fn reach_variable(&mut self, search: u32, variable: AttributeId) {
        if self.reach(search, variable.0) {
            let search = &mut self.searches[search as usize];
            search.waiting += 1;
            search.size += 1;
            self.queue.push(variable);
        }
    }

    /// Whether the item is new. If another search has been there, this one takes it over, and so stays a leader.
    #[inline(always)]
    fn reach(&mut self, search: u32, item: u32) -> bool {
        let (round, earlier) = self.seen[item as usize];
        if round != self.round {
            self.seen[item as usize] = (self.round, search);
            self.searches[search as usize].key += self.keys[item as usize];
            return true;
        }
        if earlier != search {
            self.take_over(search, earlier);
            self.seen[item as usize].1 = search;
        }
        false
    }

    fn take_over(&mut self, search: u32, earlier: u32) {
        let other = self.leader(earlier);
        if other != search {
            let Search { waiting, size, key, .. } = self.searches[other as usize];
            self.searches[other as usize].leader = search;
            let own = &mut self.searches[search as usize];
            own.waiting += waiting;
            own.size += size;
            own.key += key;
            self.running -= 1;
        }
    }

    #[inline]
    fn leader(&mut self, mut search: u32) -> u32 {
        loop {
            let leader = self.searches[search as usize].leader;
            if leader == search {
                return search;
            }
            self.searches[search as usize].leader = self.searches[leader as usize].leader;
            search = leader;
        }
    }

    /// Lists and tags the variables of the searches that are done.
    fn components_of(&mut self, mut done: Vec<u32>) -> Vec<Component> {
        if done.is_empty() {
            return Vec::new();
        }
        done.sort_by_key(|search| self.searches[*search as usize].size);
        let mut components = Vec::with_capacity(done.len() + 1);
        for search in done {
            let Search { size, key, .. } = self.searches[search as usize];
            let start = self.arena.len();
            self.arena.resize(start + size as usize, AttributeId(0));
            self.last_tag += 1;
            // From here on, the size of a search that is done stands for the place of its component.
            self.searches[search as usize].size = components.len() as u32;
            components.push(Component {
                key,
                size: size as usize,
                tag: self.last_tag,
                listed: start..start,
                is_sorted: false,
            });
        }
        for place in 0..self.queue.len() {
            let variable = self.queue[place];
            let search = self.leader(self.seen[variable.index()].1);
            if let Search { waiting: 0, size: place, .. } = self.searches[search as usize] {
                let component = &mut components[place as usize];
                self.arena[component.listed.end] = variable;
                component.listed.end += 1;
                self.set_tag(variable, component.tag);
            }
        }
        components
    }

    #[inline]
    fn set_tag(&mut self, variable: AttributeId, tag: u32) {
        let old = std::mem::replace(&mut self.tags[variable.index()], tag);
        self.old_tags.push((variable, old));
    }

    /// Returns by how much the key has grown, as the other two do.
    fn rekey_variable(&mut self, network: &Network, variable: AttributeId) -> Key {
        let key = self.maker.key((self.contents[variable.index()], network.domain(variable)));
        self.set_key(variable.0, key)
    }

    /// The domains tell which of its terms are open, so its slack is all that is missing.
    fn rekey_quota(&mut self, network: &Network, quota: u32) -> Key {
        let item = self.first_quota + quota;
        let factor = if network.quotas.is_live(quota) {
            2 * u128::from(network.quotas.slack(quota)) + 1
        } else {
            0
        };
        self.set_key(item, self.contents[item as usize] * Wrapping(factor))
    }

    fn rekey_table(&mut self, network: &Network, table: u32) -> Key {
        let is_live = !network.columns(table).is_empty();
        let key = if is_live {
            self.maker.key((network.forbids(table), network.live(table)))
        } else {
            NO_KEY
        };
        self.set_key(self.first_table + table, key)
    }

    #[inline]
    fn set_key(&mut self, item: u32, key: Key) -> Key {
        let old = std::mem::replace(&mut self.keys[item as usize], key);
        if old != key {
            self.old_keys.push((item, old));
        }
        key - old
    }
}
