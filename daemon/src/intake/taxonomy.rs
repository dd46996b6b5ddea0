//! A SKOS file in Turtle. Its narrowest concepts are the values of an attribute, and the others are groups.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use oxrdf::{Literal, Term, Triple};
use revisor_rules::quote::quoted;
use revisor_rules::spelling::fold;
use revisor_rules::{Declaration, Fault};

use super::text::decode;

const SKOS: &str = "http://www.w3.org/2004/02/skos/core#";
const TYPE: &str = "http://www.w3.org/1999/02/22-rdf-syntax-ns#type";
/// The tag of a label that names no language.
const UNDETERMINED: &str = "und";

#[derive(Default)]
struct Concept {
    is_concept: bool,
    notation: Option<String>,
    narrower: IndexSet<String>,
    preferred: Vec<Literal>,
    others: Vec<Literal>,
}

/// By IRI, in the order in which the file first describes them.
type Concepts = IndexMap<String, Concept>;

pub fn is_taxonomy(name: &str) -> bool {
    name.to_ascii_lowercase().ends_with(".ttl")
}

/// What the declaration says itself stays.
pub fn read_taxonomy(bytes: &[u8], declaration: &mut Declaration) -> Result<(), Fault> {
    let concepts = concepts(&decode(bytes, None)?)?;
    let names = names(&concepts)?;
    let is_value = |(_, concept): &(&String, &Concept)| concept.narrower.is_empty();
    let values = concepts.iter().filter(is_value).map(|(iri, _)| names[iri.as_str()].clone());
    let values: IndexSet<String> =
        declaration.values.take().into_iter().flatten().chain(values).collect();

    // An alias must have one meaning, which SKOS does not ask of a label.
    let mut meanings: HashMap<String, IndexSet<&str>> = HashMap::new();
    let declared =
        declaration.aliases.values().flatten().chain(declaration.groups.keys()).chain(&values);
    for name in declared.chain(names.values()) {
        meanings.entry(fold(name)).or_default().insert("");
    }
    for (iri, concept) in &concepts {
        for label in concept.others.iter().chain(&concept.preferred) {
            meanings.entry(fold(label.value().trim())).or_default().insert(iri);
        }
    }

    for (iri, concept) in &concepts {
        let name = &names[iri.as_str()];
        for label in &concept.preferred {
            let of_language = declaration
                .labels
                .entry(label.language().unwrap_or(UNDETERMINED).to_owned())
                .or_default();
            of_language.entry(name.clone()).or_insert_with(|| label.value().to_owned());
        }
        if concept.narrower.is_empty() {
            let clear = concept
                .others
                .iter()
                .map(|label| label.value().trim())
                .filter(|label| !label.is_empty() && meanings[&fold(label)].len() == 1);
            for alias in IndexSet::<_>::from_iter(clear) {
                declaration.aliases.entry(name.clone()).or_default().push(alias.to_owned());
            }
        } else {
            let members =
                || concept.narrower.iter().map(|member| names[member.as_str()].clone()).collect();
            declaration.groups.entry(name.clone()).or_insert_with(members);
        }
    }
    declaration.values = Some(values.into_iter().collect());
    Ok(())
}

fn concepts(text: &str) -> Result<Concepts, Fault> {
    // Only the end of an IRI becomes a name, so any base will do for a relative one.
    let parser = oxttl::TurtleParser::new().with_base_iri("file:///").expect("it is an IRI");
    let mut concepts = Concepts::new();
    for triple in parser.for_slice(text) {
        let Triple { subject, predicate, object } = triple.map_err(|error| {
            let start = error.location().start;
            Fault {
                character: Some(start.column as u32 + 1),
                ..Fault::new(error.message()).row(start.line + 1)
            }
        })?;
        let subject = subject.to_string();
        let concept = concepts.entry(subject.clone()).or_default();
        match (predicate.as_str().strip_prefix(SKOS), object) {
            (None, Term::NamedNode(class)) if predicate.as_str() == TYPE => {
                concept.is_concept |= class.as_str().strip_prefix(SKOS) == Some("Concept");
            }
            (Some("notation"), Term::Literal(text)) => {
                concept.notation =
                    concept.notation.take().or_else(|| Some(text.value().to_owned()));
            }
            (Some("prefLabel"), Term::Literal(label)) => concept.preferred.push(label),
            (Some("altLabel" | "hiddenLabel"), Term::Literal(label)) => concept.others.push(label),
            (Some(relation @ ("broader" | "narrower" | "member")), Term::Literal(text)) => {
                return Err(Fault::new(format!(
                    "`skos:{relation}` of {subject} is the text {}, and no concept",
                    quoted(text.value())
                )));
            }
            (Some("broader"), other) => link(&mut concepts, other.to_string(), subject),
            (Some("narrower" | "member"), other) => link(&mut concepts, subject, other.to_string()),
            _ => {}
        }
    }
    concepts.retain(|_, concept| concept.is_concept);
    if concepts.is_empty() {
        return Err(Fault::new("it has no `skos:Concept`")
            .hint(format!("the prefix `skos:` must be <{SKOS}>")));
    }
    Ok(concepts)
}

fn link(concepts: &mut Concepts, broader: String, narrower: String) {
    concepts.entry(narrower.clone()).or_default().is_concept = true;
    let broader = concepts.entry(broader).or_default();
    broader.is_concept = true;
    broader.narrower.insert(narrower);
}

/// A concept's name is its notation or, without one, the end of its IRI.
fn names(concepts: &Concepts) -> Result<HashMap<&str, String>, Fault> {
    let mut owners: HashMap<String, &str> = HashMap::new();
    for (iri, concept) in concepts {
        let end = iri
            .strip_suffix('>')
            .and_then(|iri| iri.trim_end_matches('/').rsplit(['/', '#', ':']).next());
        let end = end
            .map(|end| percent_encoding::percent_decode_str(end).decode_utf8_lossy().into_owned());
        let unnamed = || Fault::new("a concept has neither an IRI nor a `skos:notation`");
        let name = concept.notation.clone().or(end).ok_or_else(unnamed)?;
        if let Some(other) = owners.insert(name.clone(), iri) {
            let fault = Fault::new(format!(
                "{} and {} would both be named {}",
                quoted(other),
                quoted(iri),
                quoted(&name)
            ));
            return Err(fault.hint("give each a `skos:notation` of its own"));
        }
    }
    Ok(owners.into_iter().map(|(name, iri)| (iri, name)).collect())
}
