//! Scryer Prolog in this process. Only the check's child and `revisor query` come here.

use anyhow::{bail, ensure};
use revisor_rules::export::atom;
use scryer_prolog::{LeafAnswer, Machine, MachineBuilder, StreamConfig, Term};

/// Each answer is a variable's name and its value as Prolog writes it. The goal arrives as an atom,
/// because Scryer panics on a query that it cannot parse.
const DRIVER: &str = r#"
:- use_module(library(charsio)).
:- use_module(library(between)).

revisor_answer(Source, Texts) :-
    atom_chars(Source, Chars),
    read_term_from_chars(Chars, Goal, [variable_names(Bindings)]),
    call(Goal),
    maplist(revisor_binding, Bindings, Texts).

revisor_binding(Name = Value, Name - Text) :- revisor_text(Value, Text).

revisor_text(Term, Text) :-
    write_term_to_chars(Term, [quoted(true)], Chars),
    atom_chars(Text, Chars).

revisor_is_loaded.
"#;

pub type Bindings = Vec<(String, String)>;

/// Loads a program, and calls `on_answer` for each answer to `goal` until it returns false.
pub fn solve(
    program: &str,
    goal: &str,
    mut on_answer: impl FnMut(Bindings) -> bool + Send,
) -> anyhow::Result<()> {
    let run = || {
        let mut machine = MachineBuilder::default().with_streams(StreamConfig::stdio()).build();
        machine.consult_module_string("user", format!("{program}\n{DRIVER}"));
        // A syntax error is not reported, and only shows in what is missing after it.
        let is_loaded = machine.run_query("catch(revisor_is_loaded, _, fail).").next();
        ensure!(
            matches!(is_loaded, Some(Ok(LeafAnswer::True | LeafAnswer::LeafAnswer { .. }))),
            "Scryer could not load the program"
        );
        answers(&mut machine, goal, &mut on_answer)
    };
    let stack = stack_size(program.len());
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(stack).spawn_scoped(scope, run)?;
        thread.join().unwrap_or_else(|_| bail!("Scryer crashed"))
    })
}

/// For a program of so many bytes. Scryer recurses over the length of a list.
pub fn stack_size(program: usize) -> usize {
    ((32 << 20) + 128 * program).min(1 << 30)
}

fn answers(
    machine: &mut Machine,
    goal: &str,
    on_answer: &mut impl FnMut(Bindings) -> bool,
) -> anyhow::Result<()> {
    let source = atom(&format!("{}\n.", goal.trim_end().trim_end_matches('.')));
    let query = format!("catch(revisor_answer({source}, Texts), Ball, revisor_text(Ball, Error)).");
    for answer in machine.run_query(query) {
        let bindings = match answer {
            Ok(LeafAnswer::LeafAnswer { bindings, .. }) => bindings,
            Ok(LeafAnswer::False) => break,
            other => bail!("Scryer answered {other:?}"),
        };
        let texts = match (bindings.get("Error"), bindings.get("Texts")) {
            (Some(Term::Atom(error)), _) => bail!("the goal raised {error}"),
            (_, Some(Term::List(texts))) => texts.as_slice(),
            _ => &[],
        };
        if !on_answer(texts.iter().filter_map(binding).collect()) {
            break;
        }
    }
    Ok(())
}

fn binding(term: &Term) -> Option<(String, String)> {
    match term {
        Term::Compound(_, pair) => match &pair[..] {
            [Term::Atom(name), _] if name.starts_with('_') => None,
            [Term::Atom(name), Term::Atom(text)] => Some((name.clone(), text.clone())),
            // The atom `[]` comes back as an empty list.
            [Term::Atom(name), _] => Some((name.clone(), "[]".to_owned())),
            _ => None,
        },
        _ => None,
    }
}
