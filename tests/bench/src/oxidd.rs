//! The product as one BDD in OxiDD. Each attribute takes a few bits, in the order of the questions.

use std::collections::HashMap;
use std::hash::BuildHasherDefault;
use std::ops::Range;

use oxidd::bdd::{BDDFunction as Bdd, BDDManagerRef};
use oxidd::util::{AllocResult, FxHasher, SatCountCache};
use oxidd::{BooleanFunction, BooleanFunctionQuant, Manager, ManagerRef};
use revisor_rules::{AttributeId, Choices, Kb, ValueId};

/// An attribute, its variables, and each value with its cube.
type Encoding = (AttributeId, Range<u32>, Vec<(ValueId, Bdd)>);

pub struct Peer {
    manager: BDDManagerRef,
    /// By place among the questions.
    attributes: Vec<Encoding>,
    variables: u32,
    product: Bdd,
}

impl Peer {
    /// From the rows. It gets one thread for each core.
    pub fn compile(kb: &Kb) -> AllocResult<Self> {
        let manager =
            oxidd::bdd::new_manager(1 << 26, 1 << 21, rayon::current_num_threads() as u32);
        let product = manager.with_manager_shared(|manager| Bdd::t(manager));
        let mut peer = Self { manager, attributes: Vec::new(), variables: 0, product };
        for id in kb.questions() {
            let values = kb.attribute(*id).ordered();
            let bits = peer.manager.with_manager_exclusive(|manager| {
                manager.add_vars(values.len().next_power_of_two().ilog2())
            });
            let cube = |(code, value): (usize, &ValueId)| {
                Ok((*value, peer.cube(bits.clone(), |bit| code >> (bits.end - 1 - bit) & 1 == 1)?))
            };
            let cubes = values.iter().enumerate().map(cube).collect::<AllocResult<_>>()?;
            peer.variables = bits.end;
            peer.attributes.push((*id, bits, cubes));
        }
        for (.., cubes) in &peer.attributes {
            peer.product = peer.product.and(
                &cubes
                    .iter()
                    .try_fold(peer.product.xor(&peer.product)?, |any, (_, cube)| any.or(cube))?,
            )?;
        }
        for table in kb.tables() {
            let column = |(place, (id, ..)): (usize, &(AttributeId, _, _))| {
                Some((table.columns().iter().position(|c| c == id)?, place))
            };
            let columns: Vec<(usize, usize)> =
                peer.attributes.iter().enumerate().filter_map(column).collect();
            peer.product = peer.product.and(&peer.of_rows(table.rows().collect(), &columns)?)?;
        }
        Ok(peer)
    }

    fn cube(&self, bits: Range<u32>, is_set: impl Fn(u32) -> bool) -> AllocResult<Bdd> {
        self.manager.with_manager_shared(|manager| {
            let literal =
                |bit| if is_set(bit) { Bdd::var(manager, bit) } else { Bdd::not_var(manager, bit) };
            bits.rev().try_fold(Bdd::t(manager), |cube, bit| literal(bit)?.and(&cube))
        })
    }

    /// As a trie in the order of the variables, which spares it the cost of adding row by row.
    fn of_rows(&self, rows: Vec<&[ValueId]>, columns: &[(usize, usize)]) -> AllocResult<Bdd> {
        let Some(((column, place), rest)) = columns.split_first() else {
            return Ok(self.manager.with_manager_shared(|m| Bdd::t(m)));
        };
        let mut by_value: HashMap<ValueId, Vec<&[ValueId]>, BuildHasherDefault<FxHasher>> =
            HashMap::default();
        rows.into_iter().for_each(|row| by_value.entry(row[*column]).or_default().push(row));
        let mut present = self.attributes[*place]
            .2
            .iter()
            .filter_map(|(value, cube)| Some((by_value.remove(value)?, cube)));
        present.try_fold(self.manager.with_manager_shared(|m| Bdd::f(m)), |any, (rows, cube)| {
            any.or(&cube.and(&self.of_rows(rows, rest)?)?)
        })
    }

    /// The count, and for each question its valid values.
    pub fn options(&self, choices: &Choices) -> AllocResult<(f64, Vec<Vec<ValueId>>)> {
        let chosen = self.attributes.iter().rev().filter_map(|(id, _, cubes)| {
            cubes.iter().find(|(value, _)| Some(*value) == choices.get(*id))
        });
        let cube = chosen
            .into_iter()
            .try_fold(self.cube(0..0, |_| true)?, |all, (_, cube)| cube.and(&all))?;
        let fitting = self.product.and(&cube)?;
        let count = fitting.sat_count(
            self.variables,
            &mut SatCountCache::<oxidd::util::num::F64, BuildHasherDefault<FxHasher>>::default(),
        );
        let mut values = Vec::new();
        self.project(&fitting, 0..self.attributes.len(), &mut values)?;
        Ok((count.0, values))
    }

    /// Quantifies half of the attributes away at a time, which beats trying each value in turn.
    fn project(
        &self,
        function: &Bdd,
        places: Range<usize>,
        values: &mut Vec<Vec<ValueId>>,
    ) -> AllocResult<()> {
        if places.len() == 1 {
            let valid = |(value, cube): &(ValueId, Bdd)| {
                function.and(cube).map(|both| both.satisfiable().then_some(*value)).transpose()
            };
            values.push(
                self.attributes[places.start]
                    .2
                    .iter()
                    .filter_map(valid)
                    .collect::<AllocResult<_>>()?,
            );
            return Ok(());
        }
        let middle = places.start.midpoint(places.end);
        for (kept, dropped) in
            [(places.start..middle, middle..places.end), (middle..places.end, places.start..middle)]
        {
            let bits =
                self.attributes[dropped.start].1.start..self.attributes[dropped.end - 1].1.end;
            self.project(&function.exists(&self.cube(bits, |_| true)?)?, kept, values)?;
        }
        Ok(())
    }
}
