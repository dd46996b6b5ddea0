//! The graph as a plain list, for printing.

use foldhash::HashMap;

use super::Plan;
use super::graph::{Branch, Node, Part};
use crate::{AttributeId, ValueSet};

/// Its leaves, and the places of its nodes.
pub(crate) type OutlineBranch<'p> = (Vec<(AttributeId, &'p ValueSet)>, Vec<usize>);

impl Plan {
    /// The branches of each node, the root's first, but for the admitted variants. `None` if the nodes are over `most`.
    pub(crate) fn outline(&self, most: usize) -> Option<Vec<Vec<OutlineBranch<'_>>>> {
        let mut waiting: Vec<Vec<&Branch>> = vec![self.roots.iter().map(|root| &**root).collect()];
        let mut places = HashMap::default();
        let mut nodes = Vec::new();
        while let Some(branches) = waiting.get_mut(nodes.len()).map(std::mem::take) {
            let mut own = Vec::new();
            for Branch { leaves, parts } in branches {
                let mut nodes = Vec::new();
                for Part(node) in parts {
                    let Node { id, branches, .. } = &**node;
                    nodes.push(*places.entry(*id).or_insert_with(|| {
                        waiting.push(branches.iter().collect());
                        waiting.len() - 1
                    }));
                }
                own.push((
                    leaves.iter().map(|leaf| (leaf.attribute, &leaf.values)).collect(),
                    nodes,
                ));
            }
            nodes.push(own);
            (waiting.len() <= most).then_some(())?;
        }
        Some(nodes)
    }
}
