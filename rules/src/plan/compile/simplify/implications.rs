//! Which states of yes/no attributes imply which, by the clauses of two terms. The opposite of a state is `state ^ 1`.

use std::ops::Range;

use crate::sets::Lists;

const UNSEEN: u32 = u32::MAX;
/// The reduction may look at so many edges for each that there is, and then keeps the rest.
const LOOKS_PER_EDGE: usize = 32;

pub struct Implications {
    successors: Lists<u32>,
    /// By state, the lowest that is equal to it.
    firsts: Vec<u32>,
    /// By such a first state, all that are equal to it.
    classes: Lists<u32>,
    /// The first states. Each comes after all that it implies.
    order: Vec<u32>,
    /// Whether some state is equal to its opposite. The compiler will find that there is no solution.
    is_contradictory: bool,
}

pub struct Reduction {
    /// The targets of each first state, by falling place.
    kept: Vec<u32>,
    kept_of: Vec<Range<usize>>,
    /// By first state, its place in the order.
    places: Vec<u32>,
}

impl Reduction {
    fn has(&self, from: u32, to: u32) -> bool {
        let targets = &self.kept[self.kept_of[from as usize].clone()];
        targets
            .binary_search_by(|target| self.places[to as usize].cmp(&self.places[*target as usize]))
            .is_ok()
    }
}

impl Implications {
    /// The two states of each pair exclude each other.
    pub fn new(states: usize, pairs: &[[u32; 2]]) -> Self {
        let successors =
            Lists::of(states, pairs.iter().flat_map(|[a, b]| [(*a, b ^ 1), (*b, a ^ 1)]));
        let (mut firsts, order) = strong_components(&successors);
        let is_contradictory = firsts.chunks_exact(2).any(|both| both[0] == both[1]);
        if is_contradictory {
            firsts = (0..states as u32).collect();
        }
        let classes = Lists::of(states, firsts.iter().copied().zip(0..));
        Self { successors, firsts, classes, order, is_contradictory }
    }

    pub fn first(&self, state: u32) -> u32 {
        self.firsts[state as usize]
    }

    /// It is empty unless the state is the first of its class.
    pub fn equals(&self, first: u32) -> &[u32] {
        &self.classes[first]
    }

    /// Whether a pair is needed beside the classes and the other pairs of a [reduction](Self::reduction).
    pub fn is_among(&self, reduction: &Reduction, [a, b]: [u32; 2]) -> bool {
        self.is_contradictory || reduction.has(self.first(a), self.first(b ^ 1))
    }

    /// The edges between classes that no longer path makes needless.
    pub fn reduction(&self) -> Reduction {
        let mut places = vec![0; self.firsts.len()];
        (0..).zip(&self.order).for_each(|(place, first)| places[*first as usize] = place);
        let mut kept: Vec<u32> = Vec::new();
        let mut kept_of = vec![0..0; self.firsts.len()];
        let mut reached_from = vec![UNSEEN; self.firsts.len()];
        let mut looks = 0;
        let mut targets = Vec::new();
        let mut waiting = Vec::new();

        for first in self.order.iter().copied() {
            // A target that another implies comes after that one.
            targets.clear();
            targets.extend(
                self.classes[first]
                    .iter()
                    .flat_map(|state| &self.successors[*state])
                    .map(|state| self.first(*state)),
            );
            targets.retain(|target| *target != first);
            targets.sort_unstable_by_key(|target| std::cmp::Reverse(places[*target as usize]));
            looks += LOOKS_PER_EDGE * targets.len();
            let lowest: u32 = targets.last().map_or(0, |target| places[*target as usize]);
            let start = kept.len();
            for target in targets.iter().copied() {
                if reached_from[target as usize] == first {
                    continue;
                }
                kept.push(target);

                reached_from[target as usize] = first;
                waiting.push(target);
                while let Some(state) = waiting.pop() {
                    let next = &kept[kept_of[state as usize].clone()];
                    for next in
                        next.iter().take(looks).take_while(|next| places[**next as usize] >= lowest)
                    {
                        looks -= 1;
                        if std::mem::replace(&mut reached_from[*next as usize], first) != first {
                            waiting.push(*next);
                        }
                    }
                }
            }
            kept_of[first as usize] = start..kept.len();
        }
        Reduction { kept, kept_of, places }
    }
}

/// Tarjan's algorithm, with a stack of its own. It returns the lowest vertex of each vertex's component, and those
/// vertices in the order in which their components were finished.
fn strong_components(successors: &Lists<u32>) -> (Vec<u32>, Vec<u32>) {
    let mut firsts = vec![UNSEEN; successors.len()];
    let mut order = Vec::new();
    // By vertex: the lowest place in `open` that it is known to reach.
    let mut reaches = vec![UNSEEN; successors.len()];
    let mut open: Vec<u32> = Vec::new();
    // Each vertex of the path, with its place in `open` and how many of its edges are done.
    let mut path: Vec<(u32, u32, usize)> = Vec::new();
    for root in 0..successors.len() as u32 {
        let mut arriving = Some(root).filter(|root| reaches[*root as usize] == UNSEEN);
        loop {
            if let Some(vertex) = arriving.take() {
                reaches[vertex as usize] = open.len() as u32;
                path.push((vertex, open.len() as u32, 0));
                open.push(vertex);
            }
            let Some((vertex, place, done)) = path.last_mut() else { break };
            match successors[*vertex].get(*done).map(|next| *next as usize) {
                Some(next) if reaches[next] == UNSEEN => arriving = Some(next as u32),
                Some(next) => {
                    if firsts[next] == UNSEEN {
                        reaches[*vertex as usize] = reaches[*vertex as usize].min(reaches[next]);
                    }
                    *done += 1;
                }
                None => {
                    if reaches[*vertex as usize] == *place {
                        let first =
                            *open[*place as usize..].iter().min().expect("it has the vertex");
                        open.drain(*place as usize..)
                            .for_each(|member| firsts[member as usize] = first);
                        order.push(first);
                    }
                    path.pop();
                }
            }
        }
    }
    (firsts, order)
}
