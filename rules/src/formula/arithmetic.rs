//! Comparisons of sums and products, solved exactly by halving ranges.
//!
//! Each term has bounds over any box of values. Where those settle the comparison, the whole box is settled; elsewhere it
//! is halved. So only the edge of a solution is ever looked at.

use std::ops::RangeInclusive;

use crate::text::number::Decimal;
use crate::{Attribute, AttributeId, Budget, Kb, TooIntricate, ValueId, ValueSet};

/// Looking at one box takes about as long as so many looks at a set.
const STEPS_PER_BOX: usize = 4;

#[derive(Clone, Debug)]
pub enum Term {
    Constant(Decimal),
    Attribute(AttributeId),
    Minus(Box<Term>),
    Sum(Vec<Term>),
    Product(Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sign {
    Negative,
    Zero,
    Positive,
}

/// It holds where the term has this sign.
#[derive(Clone, Debug)]
pub struct Comparison {
    /// Each once. The last, which has most values, is solved for, and the others are listed.
    pub attributes: Vec<AttributeId>,
    term: Whole,
    sign: Sign,
}

/// A term in whole numbers, whose attributes are places in the comparison's list.
#[derive(Clone, Debug)]
enum Whole {
    Constant(i128),
    Attribute(usize),
    /// Each with a factor that brings it to the same number of decimals.
    Sum(Vec<(i128, Whole)>),
    Product(Vec<Whole>),
}

/// The least and the greatest value.
type Bounds = [i128; 2];

/// The values of an attribute in rising order, as whole numbers.
enum Axis {
    Grid { first: u32, count: u32, min: i128, step: i128 },
    Listed(Vec<(i128, ValueId)>),
}

impl Axis {
    fn decimals(attribute: &Attribute) -> u32 {
        match attribute.grid() {
            Some(grid) => grid.min.decimals().max(grid.step.decimals()),
            None => attribute
                .domain()
                .iter()
                .filter_map(|value| attribute.amount(value))
                .map(Decimal::decimals)
                .max()
                .unwrap_or(0),
        }
    }

    fn of(attribute: &Attribute) -> Self {
        let decimals = Self::decimals(attribute);
        let point = |value: &ValueId| Some((attribute.amount(*value)?.shifted(decimals), *value));
        match attribute.grid() {
            Some(grid) => Self::Grid {
                first: *grid.numbers().start(),
                count: attribute.domain().len() as u32,
                min: grid.min.shifted(decimals),
                step: grid.step.shifted(decimals),
            },
            None => Self::Listed(attribute.ordered().iter().filter_map(point).collect()),
        }
    }

    /// `None` if it has no values.
    fn places(&self) -> Option<RangeInclusive<u32>> {
        let count = match self {
            Self::Grid { count, .. } => *count,
            Self::Listed(points) => points.len() as u32,
        };
        Some(0..=count.checked_sub(1)?)
    }

    fn bounds(&self, places: &RangeInclusive<u32>) -> Bounds {
        [places.start(), places.end()].map(|place| match self {
            Self::Grid { min, step, .. } => min + step * i128::from(*place),
            Self::Listed(points) => points[*place as usize].0,
        })
    }

    fn values(&self, places: &[RangeInclusive<u32>]) -> ValueSet {
        match self {
            Self::Grid { first, .. } => {
                places.iter().map(|own| first + own.start()..=first + own.end()).collect()
            }
            Self::Listed(points) => {
                places.iter().cloned().flatten().map(|place| points[place as usize].1).collect()
            }
        }
    }
}

impl Term {
    fn gather(&self, attributes: &mut Vec<AttributeId>) {
        match self {
            Self::Constant(_) => {}
            Self::Attribute(id) => attributes.extend((!attributes.contains(id)).then_some(id)),
            Self::Minus(inner) => inner.gather(attributes),
            Self::Sum(parts) | Self::Product(parts) => {
                parts.iter().for_each(|part| part.gather(attributes))
            }
        }
    }

    /// With the number of digits by which its point has moved.
    fn whole(&self, kb: &Kb, attributes: &[AttributeId]) -> Option<(Whole, u32)> {
        let all = |parts: &[Self]| {
            parts.iter().map(|part| part.whole(kb, attributes)).collect::<Option<Vec<_>>>()
        };
        Some(match self {
            Self::Constant(amount) => {
                (Whole::Constant(amount.shifted(amount.decimals())), amount.decimals())
            }
            Self::Attribute(id) => {
                let decimals = Axis::decimals(kb.attribute(*id));
                (Whole::Attribute(attributes.iter().position(|own| own == id)?), decimals)
            }
            Self::Minus(inner) => inner
                .whole(kb, attributes)
                .map(|(inner, decimals)| (Whole::Sum(vec![(-1, inner)]), decimals))?,
            Self::Product(parts) => {
                let (factors, decimals): (Vec<_>, Vec<u32>) = all(parts)?.into_iter().unzip();
                (Whole::Product(factors), decimals.iter().sum())
            }
            Self::Sum(parts) => {
                let terms = all(parts)?;
                let most = terms.iter().map(|(_, decimals)| *decimals).max()?;
                let scaled = terms
                    .into_iter()
                    .map(|(term, decimals)| Some((10i128.checked_pow(most - decimals)?, term)));
                (Whole::Sum(scaled.collect::<Option<_>>()?), most)
            }
        })
    }
}

impl Whole {
    /// `None` if they do not fit in 128 bits.
    fn bounds(&self, of_attributes: &[Bounds]) -> Option<Bounds> {
        let times = |[a, b]: Bounds, [c, d]: Bounds| {
            let corners =
                [a.checked_mul(c)?, a.checked_mul(d)?, b.checked_mul(c)?, b.checked_mul(d)?];
            Some([*corners.iter().min()?, *corners.iter().max()?])
        };
        match self {
            Self::Constant(number) => Some([*number; 2]),
            Self::Attribute(place) => Some(of_attributes[*place]),
            Self::Product(factors) => factors
                .iter()
                .try_fold([1, 1], |all, factor| times(all, factor.bounds(of_attributes)?)),
            Self::Sum(terms) => terms.iter().try_fold([0i128, 0], |[low, high], (factor, term)| {
                let [least, most] = times([*factor; 2], term.bounds(of_attributes)?)?;
                Some([low.checked_add(least)?, high.checked_add(most)?])
            }),
        }
    }

    fn size(&self) -> usize {
        match self {
            Self::Constant(_) | Self::Attribute(_) => 1,
            Self::Product(factors) => factors.iter().map(Self::size).sum(),
            Self::Sum(terms) => terms.iter().map(|(_, term)| term.size()).sum(),
        }
    }
}

impl Comparison {
    /// `None` if the term can get too large to work out.
    pub fn new(kb: &Kb, term: &Term, sign: Sign) -> Option<Self> {
        let mut attributes = Vec::new();
        term.gather(&mut attributes);
        // Every formula over the same attributes solves for the same one, so that their rules line up.
        attributes.sort_by_key(|id| (kb.attribute(*id).domain().len(), kb.attribute(*id).name()));
        let (term, _) = term.whole(kb, &attributes)?;
        let whole = |id: &AttributeId| {
            let axis = Axis::of(kb.attribute(*id));
            axis.places().map_or([0, 0], |places| axis.bounds(&places))
        };
        term.bounds(&Vec::from_iter(attributes.iter().map(whole)))?;
        Some(Self { attributes, term, sign })
    }

    /// At most so many rules say where it holds, and as many where it does not.
    pub fn size(&self, kb: &Kb) -> f64 {
        self.attributes
            .iter()
            .rev()
            .skip(1)
            .map(|id| kb.attribute(*id).domain().len() as f64)
            .product()
    }

    /// Disjoint boxes over its attributes, for just where it holds or, if that is not `wanted`, where it does not.
    pub fn solve(
        &self,
        kb: &Kb,
        wanted: bool,
        budget: &mut Budget,
    ) -> Result<Vec<Vec<ValueSet>>, TooIntricate> {
        let axes: Vec<Axis> =
            self.attributes.iter().map(|id| Axis::of(kb.attribute(*id))).collect();
        let Some(places) = axes.iter().map(Axis::places).collect::<Option<Vec<_>>>() else {
            return Ok(Vec::new());
        };
        let bounds = axes.iter().zip(&places).map(|(axis, places)| axis.bounds(places)).collect();
        let steps = STEPS_PER_BOX + self.term.size();
        Solver { comparison: self, wanted, axes: &axes, places: &places, bounds, steps, budget }
            .boxes(0)
    }
}

struct Solver<'a> {
    comparison: &'a Comparison,
    wanted: bool,
    axes: &'a [Axis],
    /// All places of each axis.
    places: &'a [RangeInclusive<u32>],
    /// Of each attribute, in the present box.
    bounds: Vec<Bounds>,
    steps: usize,
    budget: &'a mut Budget,
}

/// Some places of one axis, and the boxes over the later ones that go with each of them.
type Stretches = Vec<(Vec<RangeInclusive<u32>>, Vec<Vec<ValueSet>>)>;

impl Solver<'_> {
    /// The boxes over the attributes from this one on. Those before it have one value each.
    fn boxes(&mut self, axis: usize) -> Result<Vec<Vec<ValueSet>>, TooIntricate> {
        let mut stretches = Stretches::new();
        self.halve(axis, self.places[axis].clone(), &mut stretches)?;
        self.bounds[axis] = self.axes[axis].bounds(&self.places[axis]);
        let mut boxes = Vec::new();
        for (places, rests) in stretches {
            let values = self.axes[axis].values(&places);
            self.budget.spend(16 * rests.len() * self.axes.len())?;
            boxes.extend(
                rests.into_iter().map(|rest| [values.clone()].into_iter().chain(rest).collect()),
            );
        }
        Ok(boxes)
    }

    fn halve(
        &mut self,
        axis: usize,
        places: RangeInclusive<u32>,
        stretches: &mut Stretches,
    ) -> Result<(), TooIntricate> {
        self.budget.spend(self.steps)?;
        self.bounds[axis] = self.axes[axis].bounds(&places);
        let (first, last) = places.clone().into_inner();
        let rests = match self.verdict() {
            Some(holds) if holds != self.wanted => return Ok(()),
            Some(_) => vec![
                (axis + 1..self.axes.len())
                    .map(|later| self.axes[later].values(&self.places[later..=later]))
                    .collect(),
            ],
            None if first == last => self.boxes(axis + 1)?,
            None => {
                self.halve(axis, first..=first.midpoint(last), stretches)?;
                return self.halve(axis, first.midpoint(last) + 1..=last, stretches);
            }
        };
        // Neighbours that allow the same become one rule.
        match stretches.last_mut().filter(|(_, earlier)| *earlier == rests) {
            Some((earlier, _)) => earlier.push(places),
            None => stretches.push((vec![places], rests)),
        }
        Ok(())
    }

    /// Whether the comparison holds in all of the present box, or in none of it.
    fn verdict(&self) -> Option<bool> {
        let [low, high] =
            self.comparison.term.bounds(&self.bounds).expect("they fit for the whole domains");
        let (always, never) = match self.comparison.sign {
            Sign::Negative => (high < 0, low >= 0),
            Sign::Positive => (low > 0, high <= 0),
            Sign::Zero => (low == 0 && high == 0, low > 0 || high < 0),
        };
        (always || never).then_some(always)
    }
}
