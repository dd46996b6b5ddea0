//! Divides the combinations of a few attributes that arithmetic ties together.
//!
//! Deciding a width and then a height would solve the rest of the product for thousands of pairs. Yet the rest only
//! cares on which side of each curve a pair lies. So the pairs are gathered into regions, and it is solved once for each.

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use smallvec::SmallVec;

use crate::plan::network::Network;
use crate::sets::Partition;
use crate::{AttributeId, Budget, Rule, TooIntricate, ValueSet, filter};

/// Making one box and its branch takes about so many steps.
const STEPS_PER_BOX: usize = 32;

/// The combinations that leave the constraints the same to say of the other attributes.
pub struct Region {
    /// What is left of the constraints: each with a rule, of which only the other columns count. They rise.
    pub rules: Vec<(u32, u32)>,
    /// Disjoint, and over the divided attributes.
    pub boxes: Vec<Rule>,
}

/// The rules of one constraint that say the same of the other attributes.
struct Shape {
    constraint: u32,
    /// The first of them.
    rule: u32,
    /// Whether they say nothing of the others.
    is_whole: bool,
    boxes: Vec<Rule>,
}

struct Arrangement<'a> {
    domains: Rule,
    shapes: &'a [Shape],
    /// For each constraint in turn: its number, and whether it forbids.
    constraints: Vec<(u32, bool)>,
    /// The sets of the attributes so far.
    corner: Vec<ValueSet>,
    /// By the places of the shapes that hold them.
    regions: IndexMap<Vec<u32>, Vec<Rule>, RandomState>,
    budget: &'a mut Budget,
}

/// Leaves out the combinations that one constraint alone rules out.
pub fn regions(
    network: &Network,
    attributes: &[AttributeId],
    constraints: &[u32],
    budget: &mut Budget,
) -> Result<Vec<Region>, TooIntricate> {
    let domains: Rule = attributes.iter().map(|id| network.domain(*id).clone()).collect();

    // 1. Cut each shape so that a value of the first attribute lies in few of its boxes.
    let mut shapes: Vec<Shape> =
        constraints.iter().flat_map(|own| shapes_of(network, attributes, *own)).collect();
    for shape in &mut shapes {
        budget.spend(shape.boxes.len() * attributes.len())?;
        if overlap(&shape.boxes, 0) > 4.0 {
            let mut slices = Vec::new();
            slice(&domains[0], Vec::new(), &Vec::from_iter(&shape.boxes), &mut slices, budget)?;
            shape.boxes = slices;
        }
    }

    // 2. Divide by one attribute after another, and gather the boxes that lie in the same shapes.
    let constraints = constraints.iter().map(|own| (*own, network.forbids(*own))).collect();
    let boxes: Vec<(u32, &Rule)> = (0..)
        .zip(&shapes)
        .flat_map(|(place, shape)| shape.boxes.iter().map(move |own| (place, own)))
        .collect();
    let mut arrangement = Arrangement {
        domains,
        shapes: &shapes,
        constraints,
        corner: Vec::new(),
        regions: IndexMap::default(),
        budget,
    };
    arrangement.divide(&boxes)?;
    let region = |(places, boxes): (Vec<u32>, Vec<Rule>)| {
        let rules = places
            .iter()
            .map(|place| &shapes[*place as usize])
            .map(|shape| (shape.constraint, shape.rule));
        Region { rules: rules.collect(), boxes }
    };
    Ok(arrangement.regions.into_iter().map(region).collect())
}

/// In how many boxes a value of one column lies, on average, if it lies in any.
fn overlap(boxes: &[Rule], column: usize) -> f64 {
    let sets = || boxes.iter().map(|own| &own[column]);
    sets().map(|set| set.len() as f64).sum::<f64>() / ValueSet::union_of(sets()).len() as f64
}

fn shapes_of(network: &Network, attributes: &[AttributeId], constraint: u32) -> Vec<Shape> {
    let scope: Vec<(AttributeId, u32)> =
        network.scope(constraint).zip(network.columns(constraint).iter().copied()).collect();
    let mut places: HashMap<SmallVec<[ValueSet; 4]>, usize> = HashMap::default();
    let mut shapes = Vec::new();
    for rule in network.live(constraint).iter().copied() {
        let narrowed = |(id, column): &(AttributeId, u32)| {
            network.condition(rule, *column).intersection(network.domain(*id))
        };
        let others = || scope.iter().filter(|(id, _)| !attributes.contains(id));
        let place = *places.entry(others().map(narrowed).collect()).or_insert_with(|| {
            let is_whole = others().all(|own| narrowed(own) == *network.domain(own.0));
            shapes.push(Shape { constraint, rule, is_whole, boxes: Vec::new() });
            shapes.len() - 1
        });
        let set = |id: &AttributeId| {
            scope
                .iter()
                .find(|(own, _)| own == id)
                .map_or_else(|| network.domain(*id).clone(), narrowed)
        };
        shapes[place].boxes.push(attributes.iter().map(set).collect());
    }
    shapes
}

/// Halves some values of the first column until each box has all of them or none. `holding` are the boxes that have all.
fn slice(
    values: &ValueSet,
    mut holding: Vec<Rule>,
    boxes: &[&Rule],
    slices: &mut Vec<Rule>,
    budget: &mut Budget,
) -> Result<(), TooIntricate> {
    budget.spend(STEPS_PER_BOX + boxes.len() + holding.len())?;
    let meeting = boxes.iter().filter(|own| own[0].meets(values));
    let (whole, partial): (Vec<&Rule>, Vec<&Rule>) =
        meeting.partition(|own| values.is_subset(&own[0]));
    if !whole.is_empty() {
        holding.extend(whole.iter().map(|own| own.with(0, ValueSet::EMPTY)));
        holding = filter::conjunctive(holding);
    }
    let Some(middle) = values.nth(values.len() / 2).filter(|_| !partial.is_empty()) else {
        slices.extend(holding.iter().map(|own| own.with(0, values.clone())));
        return Ok(());
    };
    let lower = values.intersection(&ValueSet::range(0..=middle.0 - 1));
    slice(&lower, holding.clone(), &partial, slices, budget)?;
    slice(&values.difference(&lower), holding, &partial, slices, budget)
}

impl Arrangement<'_> {
    /// `boxes` hold the corner, and each comes with the place of its shape.
    fn divide(&mut self, boxes: &[(u32, &Rule)]) -> Result<(), TooIntricate> {
        let column = self.corner.len();
        let Some(domain) = self.domains.get(column) else { return self.file(boxes) };
        let Partition { classes, steps } =
            Partition::of(domain, boxes.iter().map(|(_, own)| &own[column]));
        self.budget.spend(steps)?;
        for (values, places) in classes {
            self.corner.push(values);
            self.divide(&Vec::from_iter(places.iter().map(|place| boxes[*place as usize])))?;
            self.corner.pop();
        }
        Ok(())
    }

    fn file(&mut self, boxes: &[(u32, &Rule)]) -> Result<(), TooIntricate> {
        self.budget.spend(STEPS_PER_BOX)?;
        let mut places: Vec<u32> = Vec::with_capacity(boxes.len());
        let mut rest = boxes;
        for (constraint, forbids) in &self.constraints {
            let shape = |(place, _): &(u32, &Rule)| &self.shapes[*place as usize];
            let own;
            (own, rest) = rest.split_at(
                rest.iter().take_while(|own| shape(own).constraint == *constraint).count(),
            );
            // A rule that says nothing of the others settles its constraint.
            match (own.iter().find(|own| shape(own).is_whole), forbids) {
                (Some(_), true) => return Ok(()),
                (None, false) if own.is_empty() => return Ok(()),
                (Some((place, _)), false) => places.push(*place),
                (None, _) => places.extend(own.iter().map(|(place, _)| place)),
            }
        }
        places.dedup();
        self.regions.entry(places).or_default().push(self.corner.iter().cloned().collect());
        Ok(())
    }
}
