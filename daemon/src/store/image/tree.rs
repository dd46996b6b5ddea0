//! sled's B-link tree, in which each node also points to its right neighbour.

use std::collections::BTreeMap;
use std::ops::Range;

use super::cursor::Cursor;
use super::pages::Pages;
use crate::store::StoreError;

/// The page that names the root of each tree.
const META: u64 = 0;
const DEFAULT_TREE: &[u8] = b"__sled__default";

/// The kinds of link that change what a node holds.
const SET: u8 = 0;
const DELETE: u8 = 1;
const MERGE_CHILD: u8 = 2;

type Entries = BTreeMap<Vec<u8>, Vec<u8>>;

struct TreeNode {
    /// The keys from this one on lie to its right. It is empty in the last node of a level.
    end: Vec<u8>,
    next: u64,
    /// By their first key. A leaf has none.
    children: BTreeMap<Vec<u8>, u64>,
    entries: Entries,
}

/// The entries with these keys.
pub fn scan(pages: &Pages, keys: &Range<Vec<u8>>) -> Result<Entries, StoreError> {
    let mut found = Entries::new();
    let Some(mut page) = root(pages)? else { return Ok(found) };
    // No walk visits a page twice.
    for _ in 0..pages.count() {
        let node = pages.read(page, TreeNode::decode)?;
        let ends_by = |key: &Vec<u8>| !node.end.is_empty() && node.end <= *key;
        let child = node.children.iter().rfind(|(first, _)| **first <= keys.start);
        if let Some((_, child)) = child.filter(|_| !ends_by(&keys.start)) {
            page = *child;
            continue;
        }
        let goes_on = ends_by(&keys.end);
        found.extend(node.entries.into_iter().filter(|(key, _)| keys.contains(key)));
        if !goes_on {
            return Ok(found);
        }
        page = node.next;
    }
    Err(StoreError::Damaged("sled's pages form a loop".into()))
}

/// `None` if sled was stopped before it had made its tree.
fn root(pages: &Pages) -> Result<Option<u64>, StoreError> {
    if pages.count() == 0 {
        return Ok(None);
    }
    pages.read(META, |base, _| {
        let mut cursor = Cursor(base);
        while !cursor.is_at_end() {
            let name = cursor.string()?;
            let root = cursor.varint()?;
            if name == DEFAULT_TREE {
                return Some(Some(root));
            }
        }
        Some(None)
    })
}

impl TreeNode {
    fn decode(base: &[u8], links: &[Vec<u8>]) -> Option<Self> {
        let mut cursor = Cursor(base);
        let next = cursor.varint()?;
        let mut merged_children = vec![cursor.varint()?];
        let _is_merging = cursor.byte()?;
        let prefix_length = usize::from(cursor.byte()?);
        let prefix = cursor.string()?.get(..prefix_length)?;
        let end = cursor.string()?.to_vec();
        let is_leaf = cursor.byte()? == 0;
        let key = |cursor: &mut Cursor| Some([prefix, cursor.string()?].concat());
        let count = cursor.varint()?;
        let keys: Vec<Vec<u8>> = (0..count).map(|_| key(&mut cursor)).collect::<Option<_>>()?;
        let mut node = Self { end, next, children: BTreeMap::new(), entries: Entries::new() };
        for key in keys {
            if is_leaf {
                node.entries.insert(key, cursor.string()?.to_vec());
            } else {
                node.children.insert(key, cursor.varint()?);
            }
        }
        for link in links {
            let mut cursor = Cursor(link);
            match cursor.byte()? {
                SET => {
                    let key = key(&mut cursor)?;
                    node.entries.insert(key, cursor.string()?.to_vec());
                }
                DELETE => {
                    node.entries.remove(&key(&mut cursor)?);
                }
                MERGE_CHILD => merged_children.push(cursor.varint()?),
                _ => {}
            }
        }
        // However far a merge got, the left neighbour has the child's keys or leads to them.
        node.children.retain(|_, child| !merged_children.contains(child));
        Some(node)
    }
}
