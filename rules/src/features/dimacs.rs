//! DIMACS: numbered variables, which comments may name, and clauses that each end with 0.

use foldhash::HashMap;

use super::FeatureModel;
use crate::formula::written_attribute;
use crate::quote::quoted;
use crate::sets::{Cliques, Lists};
use crate::spelling::tidy;
use crate::{Fault, Limits};

#[derive(Default)]
struct Cnf<'t> {
    /// How many variables and clauses the line `p cnf` promises.
    sizes: Option<[usize; 2]>,
    /// Each with its variable and its line.
    names: Vec<(usize, &'t str, u64)>,
    /// Each clause ends with 0.
    literals: Vec<i32>,
}

fn fault(line: u64, cause: impl Into<String>) -> Fault {
    Fault { character: Some(1), ..Fault::new(cause).row(line) }
}

pub fn read(text: &str, limits: &Limits, model: &mut FeatureModel) -> Result<(), Fault> {
    let mut cnf = Cnf::default();
    for (number, line) in (1..).zip(text.lines().flat_map(|line| line.split('\r'))) {
        let line = line.trim_ascii();
        match line.as_bytes().first() {
            None => {}
            Some(b'c' | b'C') => cnf
                .names
                .extend(naming(&line[1..]).map(|(variable, name)| (variable, name, number))),
            Some(b'p' | b'P') => {
                cnf.read_sizes(line, limits).map_err(|cause| fault(number, cause))?
            }
            // An old collection ends its files so.
            Some(b'%') => break,
            Some(_) => cnf.read_literals(line).map_err(|cause| fault(number, cause))?,
        }
    }
    let [variables, promised] =
        cnf.sizes.ok_or_else(|| Fault::new("it has no line `p cnf VARIABLES CLAUSES`"))?;
    let clauses: Vec<&[i32]> = cnf.literals.split_inclusive(|literal| *literal == 0).collect();
    if cnf.literals.last().is_some_and(|last| *last != 0) {
        return Err(Fault::new("its last clause does not end with 0").hint("is the file cut off?"));
    }
    if clauses.len() != promised {
        let cause =
            format!("its line `p cnf` promises {promised} clauses, and it has {}", clauses.len());
        return Err(Fault::new(cause).hint("is the file cut off? If not, correct that line"));
    }
    if variables == 0 || clauses.is_empty() {
        return Err(Fault::new("it has no variable, or no clause"));
    }
    model.features = names(variables, &cnf.names)?;
    constrain(&Vec::from_iter(clauses.iter().map(|clause| &clause[..clause.len() - 1])), model);
    Ok(())
}

/// A comment such as `c 12 Sunroof`. Some tools mark a variable of their own making with `$`.
fn naming(comment: &str) -> Option<(usize, &str)> {
    let (number, name) =
        comment.strip_prefix([' ', '\t'])?.trim_ascii_start().split_once([' ', '\t'])?;
    Some((number.strip_suffix('$').unwrap_or(number).parse().ok()?, name))
}

impl Cnf<'_> {
    fn read_sizes(&mut self, line: &str, limits: &Limits) -> Result<(), String> {
        let words: Vec<&str> = line.split_ascii_whitespace().collect();
        let sizes = match words[..] {
            [_, format, variables, clauses] if format.eq_ignore_ascii_case("cnf") => {
                variables.parse().ok().zip(clauses.parse().ok())
            }
            _ => None,
        };
        let (variables, clauses) = sizes.ok_or_else(|| {
            format!("expected `p cnf VARIABLES CLAUSES`, and found {}", quoted(line))
        })?;
        if variables > limits.attributes {
            return Err(format!(
                "it would make {variables} attributes, and the limit is {}",
                limits.attributes
            ));
        }
        match self.sizes.replace([variables, clauses]) {
            Some(_) => Err("this is a second line `p cnf`".into()),
            None => Ok(()),
        }
    }

    fn read_literals(&mut self, line: &str) -> Result<(), String> {
        let [variables, _] =
            self.sizes.ok_or("expected a comment, or the line `p cnf VARIABLES CLAUSES`")?;
        for word in line.split_ascii_whitespace() {
            let literal: i32 = word.parse().map_err(|_| {
                format!("expected the number of a variable, and found {}", quoted(word))
            })?;
            if literal.unsigned_abs() as usize > variables {
                return Err(format!(
                    "there is no variable {}, since `p cnf` promises {variables}",
                    literal.unsigned_abs()
                ));
            }
            self.literals.push(literal);
        }
        Ok(())
    }
}

/// A variable that no comment names goes by its number.
fn names(variables: usize, given: &[(usize, &str, u64)]) -> Result<Vec<String>, Fault> {
    let mut names: Vec<Option<(String, u64)>> = vec![None; variables];
    for (variable, name, line) in
        given.iter().filter(|(variable, ..)| (1..=variables).contains(variable))
    {
        let name = tidy(name);
        if let Some((other, _)) = names[variable - 1]
            .replace((name.to_string(), *line))
            .filter(|(other, _)| *other != name)
        {
            return Err(fault(
                *line,
                format!("variable {variable} is named {} already", quoted(&other)),
            ));
        }
    }
    let names: Vec<(String, u64)> = (1..)
        .zip(names)
        .map(|(variable, name): (usize, _)| name.unwrap_or_else(|| (variable.to_string(), 0)))
        .collect();
    let mut owners = HashMap::default();
    for (variable, (name, line)) in (1..).zip(&names) {
        if let Some((other, other_line)) = owners.insert(name, (variable, *line)) {
            return Err(fault(
                other_line.max(*line),
                format!("the variables {other} and {variable} are both named {}", quoted(name)),
            ));
        }
    }
    Ok(names.into_iter().map(|(name, _)| name).collect())
}

/// A group of n alternatives comes as n²/2 clauses, and becomes one constraint again.
fn constrain(clauses: &[&[i32]], model: &mut FeatureModel) {
    let variable = |literal: &i32| literal.unsigned_abs() - 1;
    let exclusion = |clause: &[i32]| match clause {
        [a @ ..0, b @ ..0] if a != b => Some([a, b].map(variable)),
        _ => None,
    };
    let edges =
        clauses.iter().filter_map(|clause| exclusion(clause)).flat_map(|[a, b]| [(a, b), (b, a)]);
    let neighbours = Lists::of(model.features.len(), edges);
    let chosen = |clause: &&[i32]| {
        Vec::from_iter(clause.iter().filter(|literal| **literal > 0).map(variable))
    };
    let mut cliques = Cliques::new(&neighbours);
    cliques.complete(clauses.iter().filter(|clause| clause.len() > 2).map(chosen).collect());

    let written: Vec<String> = model.features.iter().map(|name| written_attribute(name)).collect();
    let mut groups = vec![None; written.len()];
    for (group, members) in
        cliques.found.iter().enumerate().filter(|(_, members)| members.len() > 2)
    {
        members.iter().for_each(|member| groups[*member as usize] = Some(group));
        let names: Vec<&str> =
            members.iter().map(|member| written[*member as usize].as_str()).collect();
        let formula = format!("count({}) <= 1", names.join(", "));
        model.constrain(&formula, &formula, None);
    }
    let is_in_group =
        |[a, b]: [u32; 2]| groups[a as usize].is_some() && groups[a as usize] == groups[b as usize];
    for clause in clauses.iter().filter(|clause| !exclusion(clause).is_some_and(is_in_group)) {
        let mut formula = String::new();
        for literal in clause.iter() {
            formula += if formula.is_empty() { "" } else { " or " };
            formula += if *literal < 0 { "not " } else { "" };
            formula += &written[variable(literal) as usize];
        }
        if clause.is_empty() {
            model.constrain("the empty clause", &format!("{0} and not {0}", written[0]), None);
        } else {
            model.constrain(&formula, &formula, None);
        }
    }
}
