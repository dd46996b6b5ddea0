//! The daemon's modules import only from the layers below them.

use std::fs;
use std::path::Path;

use crate::repository;

/// From the lowest up. A module belongs to the longest of these that its path starts with.
const LAYERS: [&str; 27] = [
    "host",
    "model",
    "api",
    "config",
    "telemetry",
    "store",
    "access",
    "intake",
    "prolog",
    "reviser::policies",
    "reviser::services",
    "reviser::stored",
    "reviser::snapshot",
    "reviser::history",
    "reviser::proposal",
    "reviser::read",
    "reviser::write",
    "reviser::schedule",
    "reviser::kb",
    "reviser::kbs",
    "reviser",
    "inbox",
    "console",
    "http",
    "serve",
    "cli::args",
    "cli",
];

/// The first does not import the second, though that is below it.
const APART: [(&str, &str); 4] =
    [("store", "api"), ("store", "config"), ("intake", "store"), ("http", "inbox")];

fn layer_of(path: &[&str]) -> usize {
    let holds = |layer: &&str| path.starts_with(&Vec::from_iter(layer.split("::")));
    let places = (0..LAYERS.len()).filter(|place| holds(&LAYERS[*place]));
    places
        .max_by_key(|place| LAYERS[*place].len())
        .unwrap_or_else(|| panic!("{path:?} is in no layer"))
}

/// The paths in a module's source that begin with `crate` or `super`, from the root of the crate.
fn imports<'a>(module: &[&'a str], source: &'a str) -> Vec<Vec<&'a str>> {
    let is_in_path = |c: char| c.is_alphanumeric() || "_:".contains(c);
    let starts = source.match_indices("crate::").chain(source.match_indices("super::"));
    let mut paths = Vec::new();
    for (start, _) in starts.filter(|(start, _)| !source[..*start].ends_with(is_in_path)) {
        let (written, rest) =
            source[start..].split_at(source[start..].find(|c| !is_in_path(c)).unwrap());
        let mut path = module.to_vec();
        for segment in written.split("::").filter(|segment| !segment.is_empty()) {
            match segment {
                "crate" => path.clear(),
                "super" => path.truncate(path.len() - 1),
                name => path.push(name),
            }
        }
        let Some(group) = rest.strip_prefix('{').filter(|_| written.ends_with("::")) else {
            paths.push(path);
            continue;
        };
        let members = group[..group.find('}').unwrap()].split(',').map(str::trim);
        for member in members.filter(|member| !member.is_empty()) {
            paths.push(path.iter().copied().chain(member.split("::")).collect());
        }
    }
    paths
}

fn violations(module: &[&str], source: &str) -> Vec<String> {
    let own = layer_of(module);
    let is_refused = |import: &Vec<&str>| {
        let other = layer_of(import);
        other > own || APART.contains(&(LAYERS[own], LAYERS[other]))
    };
    let refused = imports(module, source).into_iter().filter(is_refused);
    refused.map(|import| format!("{} imports {}", module.join("::"), import.join("::"))).collect()
}

fn violations_in(folder: &Path, module: &[&str]) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        let inner = if name == "mod" { module.to_vec() } else { [module, &[name]].concat() };
        if path.is_dir() {
            found.extend(violations_in(&path, &inner));
        } else if path.extension().is_some_and(|ending| ending == "rs")
            && inner != ["lib"]
            && inner != ["main"]
        {
            let source = fs::read_to_string(&path).unwrap();
            // In a module of tests, `super` is the file itself.
            let code = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
            found.extend(violations(&inner, code));
        }
    }
    found
}

#[test]
fn no_module_imports_from_a_layer_above_it() {
    assert_eq!(violations_in(&repository("daemon/src"), &[]), [""; 0]);
}

#[test]
fn an_import_against_the_layers_is_found_however_it_is_written() {
    let source = "use crate::{api, inbox}; use super::super::write::Writer; use super::Publisher; fn f() { crate::http::router(); }";
    assert_eq!(
        violations(&["reviser", "read", "status"], source),
        [
            "reviser::read::status imports inbox",
            "reviser::read::status imports http::router",
            "reviser::read::status imports reviser::write::Writer",
        ]
    );
    assert_eq!(violations(&["store"], "use crate::api::Count;"), ["store imports api::Count"]);
}
