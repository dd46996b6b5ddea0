//! Numbers of variants, in the narrowest type that will do.

use num_bigint::BigUint;

pub trait Count: Clone + From<u32> + From<u64> + Into<BigUint> {
    /// It must fit.
    fn of(wide: &Wide) -> Self;
    fn plus(self, other: Self) -> Self;
    fn times(self, other: &Self) -> Self;

    #[inline]
    fn times_wide(self, other: &Wide) -> Self {
        self.times(&Self::of(other))
    }
}

/// Any number, as a product. Most factors are small, and those are gathered before they touch the large one.
#[derive(Clone, Debug)]
pub struct Wide {
    small: u64,
    large: Option<Box<BigUint>>,
}

/// These are for a plan whose total fits, since no count on the way can pass the total.
impl Count for u64 {
    #[inline]
    fn of(wide: &Wide) -> Self {
        wide.small
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn times(self, other: &Self) -> Self {
        self * other
    }
}

impl Count for u128 {
    #[inline]
    fn of(wide: &Wide) -> Self {
        let large =
            wide.large.as_deref().map_or(1, |large| Self::try_from(large).expect("it fits"));
        large * Self::from(wide.small)
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }

    fn times(self, other: &Self) -> Self {
        self * other
    }
}

impl Count for Wide {
    fn of(wide: &Wide) -> Self {
        wide.clone()
    }

    #[inline]
    fn plus(self, other: Self) -> Self {
        match self
            .small
            .checked_add(other.small)
            .filter(|_| self.large.is_none() && other.large.is_none())
        {
            Some(small) => small.into(),
            None => {
                Self { small: 1, large: Some(Box::new(BigUint::from(self) + BigUint::from(other))) }
            }
        }
    }

    #[inline]
    fn times(mut self, other: &Self) -> Self {
        self.small = self.small.checked_mul(other.small).unwrap_or_else(|| {
            self.enlarge(&self.small.into());
            other.small
        });
        if let Some(large) = &other.large {
            self.enlarge(large);
        }
        self
    }

    #[inline]
    fn times_wide(self, other: &Wide) -> Self {
        self.times(other)
    }
}

impl Wide {
    fn enlarge(&mut self, factor: &BigUint) {
        match &mut self.large {
            Some(large) => **large *= factor,
            None => self.large = Some(factor.clone().into()),
        }
    }

    /// Or the largest number that fits.
    pub fn saturated(&self) -> u64 {
        if self.large.is_some() { u64::MAX } else { self.small }
    }
}

impl From<u64> for Wide {
    #[inline]
    fn from(small: u64) -> Self {
        Self { small, large: None }
    }
}

impl From<u32> for Wide {
    #[inline]
    fn from(small: u32) -> Self {
        u64::from(small).into()
    }
}

impl From<Wide> for BigUint {
    fn from(Wide { small, large }: Wide) -> Self {
        match large {
            Some(large) if small == 1 => *large,
            Some(large) => *large * small,
            None => small.into(),
        }
    }
}
