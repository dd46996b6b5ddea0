//! An order of the variables from a tree decomposition: those that separate the others come first.
//!
//! Variables are eliminated one by one, each tying its neighbours together, and are decided the other way round.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use smallvec::SmallVec;

use crate::interrupt;
use crate::plan::network::Network;
use crate::sets::Lists;
use crate::sets::ones;

/// A longer quota is a vertex of its own. It passes on only a sum, so tying all its variables would overstate it.
const LONGEST_QUOTA: usize = 16;
const WIDEST_TABLE: usize = 250;
/// Counting fill takes a square of bits, so vertices go by their degree until no more than so many are left.
const MOST_BY_FILL: usize = 8192;
/// With more neighbours than this, a vertex is judged by their number.
const DENSE: u32 = 64;
/// Once every vertex has more, no order will help, and the rest go by their degree as it stands.
const HOPELESS: u32 = 160;

type Neighbours = SmallVec<[u32; 6]>;

/// Its vertices are the variables, and then the constraints that are too long to tie theirs in pairs.
struct Graph {
    /// Rising. Those of a vertex that is gone are the ones that it had then, and the others may list such vertices.
    neighbours: Vec<Neighbours>,
    degrees: Vec<u32>,
    is_gone: Vec<bool>,
    eliminated: Vec<u32>,
}

/// The rank of each variable.
pub fn decomposed_order(network: &Network) -> Vec<u32> {
    let mut graph = Graph::of(network);
    for most in [2, 3, 4, 6, 8, 12, 16, 24, 32] {
        graph.eliminate_by_degree(most);
        if graph.degrees.len() - graph.eliminated.len() <= MOST_BY_FILL {
            graph.eliminate_by_fill();
            break;
        }
    }
    graph.eliminate_rest();
    graph.ranks(network.variable_count())
}

impl Graph {
    fn of(network: &Network) -> Self {
        let quotas = &network.quotas;
        let mut neighbours = vec![Neighbours::new(); network.variable_count()];
        for literal in (0..quotas.literal_count() as u32).filter(|literal| quotas.is_open(*literal))
        {
            let others = quotas.pairs(literal).iter().filter(|(other, _)| quotas.is_open(*other));
            neighbours[quotas.variable(literal).index()]
                .extend(others.map(|(other, _)| quotas.variable(*other).0));
        }
        let mut tie = |scope: Neighbours, longest: usize| {
            if scope.len() <= longest {
                scope
                    .iter()
                    .for_each(|variable| neighbours[*variable as usize].extend_from_slice(&scope));
            } else {
                let vertex = neighbours.len() as u32;
                scope.iter().for_each(|variable| neighbours[*variable as usize].push(vertex));
                neighbours.push(scope);
            }
        };

        for quota in (0..quotas.len() as u32).filter(|quota| quotas.is_live(*quota)) {
            tie(quotas.open_variables(quota).map(|id| id.0).collect(), LONGEST_QUOTA);
        }
        for table in 0..network.table_count() as u32 {
            tie(network.scope(table).map(|id| id.0).collect(), WIDEST_TABLE);
        }
        for (vertex, list) in (0..).zip(&mut neighbours) {
            list.sort_unstable();
            list.dedup();
            list.retain(|other| *other != vertex);
        }
        let degrees = neighbours.iter().map(|list| list.len() as u32).collect();
        Self { is_gone: vec![false; neighbours.len()], neighbours, degrees, eliminated: Vec::new() }
    }

    fn eliminate_by_degree(&mut self, most: u32) {
        let mut heap: BinaryHeap<_> = (0..)
            .zip(&self.degrees)
            .filter(|(_, degree)| **degree <= most)
            .map(|(vertex, degree)| Reverse((*degree, vertex)))
            .collect();
        while let Some(Reverse((degree, vertex))) = heap.pop() {
            if self.is_gone[vertex as usize] || self.degrees[vertex as usize] != degree {
                continue;
            }
            let mut own = std::mem::take(&mut self.neighbours[vertex as usize]);
            own.retain(|other| !self.is_gone[*other as usize]);
            for one in own.iter().map(|one| *one as usize) {
                self.degrees[one] -= 1;
                for other in own.iter().filter(|other| **other as usize != one) {
                    if let Err(place) = self.neighbours[one].binary_search(other) {
                        self.neighbours[one].insert(place, *other);
                        self.degrees[one] += 1;
                    }
                }
                heap.extend(
                    (self.degrees[one] <= most).then_some(Reverse((self.degrees[one], one as u32))),
                );
            }
            self.remove(vertex, own);
        }
    }

    fn remove(&mut self, vertex: u32, neighbours: Neighbours) {
        self.neighbours[vertex as usize] = neighbours;
        self.is_gone[vertex as usize] = true;
        self.eliminated.push(vertex);
    }

    /// Always takes the vertex whose neighbours lack the fewest ties.
    fn eliminate_by_fill(&mut self) {
        let left = self.left();
        let mut places = vec![0; self.neighbours.len()];
        (0..).zip(&left).for_each(|(place, vertex)| places[*vertex as usize] = place);
        let words = left.len().div_ceil(64);
        let mut rows = vec![0u64; words * left.len()];
        for (place, vertex) in left.iter().enumerate() {
            for other in self.neighbours[*vertex as usize]
                .iter()
                .filter(|other| !self.is_gone[**other as usize])
            {
                let other: usize = places[*other as usize];
                rows[place * words + other / 64] |= 1 << (other % 64);
            }
        }
        let score = |rows: &[u64], place: usize| -> (u32, u32) {
            let own = &rows[place * words..][..words];
            let degree: u32 = own.iter().map(|word| word.count_ones()).sum();
            if degree > DENSE {
                return (degree * degree, degree);
            }
            let used: SmallVec<[(usize, u64); 32]> =
                own.iter().copied().enumerate().filter(|(_, word)| *word != 0).collect();
            let lacking = |other: usize| {
                used.iter()
                    .map(|(at, word)| (word & !rows[other * words + at]).count_ones())
                    .sum::<u32>()
                    - 1
            };
            (ones(own).map(lacking).sum::<u32>(), degree)
        };
        let mut scores: Vec<_> = (0..left.len()).map(|place| score(&rows, place)).collect();
        let mut heap: BinaryHeap<_> = scores.iter().copied().zip(0..).map(Reverse).collect();
        while let Some(Reverse((known, place))) = heap.pop() {
            let place: usize = place;
            if self.is_gone[left[place] as usize] || scores[place] != known {
                continue;
            }
            if known.1 > HOPELESS {
                break;
            }
            interrupt::point();
            let own = rows[place * words..][..words].to_vec();
            for other in ones(&own) {
                let row = &mut rows[other * words..][..words];
                row.iter_mut().zip(&own).for_each(|(word, more)| *word |= more);
                row[other / 64] &= !(1 << (other % 64));
                row[place / 64] &= !(1 << (place % 64));
            }
            for other in ones(&own) {
                scores[other] = score(&rows, other);
                heap.push(Reverse((scores[other], other)));
            }
            self.remove(left[place], ones(&own).map(|other| left[other]).collect());
        }
    }

    fn left(&self) -> Vec<u32> {
        (0..self.neighbours.len() as u32).filter(|vertex| !self.is_gone[*vertex as usize]).collect()
    }

    /// As a chain.
    fn eliminate_rest(&mut self) {
        let mut left = self.left();
        left.sort_by_key(|vertex| self.degrees[*vertex as usize]);
        for (place, vertex) in left.iter().enumerate() {
            self.remove(*vertex, left.get(place + 1).copied().into_iter().collect());
        }
    }

    /// Each vertex hangs from the neighbour that went next, and has a bag of itself and its neighbours. The bags are
    /// taken from the middle of each tree outward, so that the way to any constraint is short.
    fn ranks(&self, variables: usize) -> Vec<u32> {
        let count = self.eliminated.len();
        let mut times = vec![0; count];
        (0..).zip(&self.eliminated).for_each(|(time, vertex)| times[*vertex as usize] = time);
        let parent = |vertex: usize| {
            self.neighbours[vertex].iter().copied().min_by_key(|other| times[*other as usize])
        };
        let parents: Vec<Option<u32>> = (0..count).map(parent).collect();
        let edges = self
            .eliminated
            .iter()
            .rev()
            .filter_map(|vertex| Some((parents[*vertex as usize]?, *vertex)));
        let children = Lists::of(count, edges);
        let mut sizes = vec![1; count];
        for vertex in self.eliminated.iter().map(|vertex| *vertex as usize) {
            parents[vertex].iter().for_each(|parent| sizes[*parent as usize] += sizes[vertex]);
        }
        let middle = |root: usize| {
            let heavy = |vertex: &u32| {
                children[*vertex]
                    .iter()
                    .copied()
                    .find(|child| 2 * sizes[*child as usize] > sizes[root])
            };
            std::iter::successors(Some(root as u32), heavy).last()
        };
        let mut waiting: Vec<u32> =
            (0..count).filter(|vertex| parents[*vertex].is_none()).filter_map(middle).collect();
        let mut is_visited = vec![false; count];
        let mut ranks = vec![u32::MAX; count];
        let mut next_rank = 0;
        while let Some(vertex) = waiting.pop() {
            is_visited[vertex as usize] = true;
            let bag = self.neighbours[vertex as usize].iter().copied().chain([vertex]);
            let mut new: Neighbours = bag.filter(|own| ranks[*own as usize] == u32::MAX).collect();
            new.sort_unstable_by_key(|own| Reverse(times[*own as usize]));
            for own in new {
                ranks[own as usize] = next_rank;
                next_rank += 1;
            }
            waiting.extend(
                parents[vertex as usize]
                    .iter()
                    .chain(&children[vertex])
                    .filter(|next| !is_visited[**next as usize]),
            );
        }
        ranks.truncate(variables);
        ranks
    }
}
