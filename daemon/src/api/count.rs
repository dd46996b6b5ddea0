//! Counts of any size.

use std::fmt;

use num_bigint::BigUint;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use utoipa::ToSchema;

/// A number of rows or variants. It is a decimal string, because it can pass 2^64.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, ToSchema)]
#[schema(value_type = String)]
pub struct Count(pub BigUint);

impl Count {
    pub fn is_zero(&self) -> bool {
        self.0.bits() == 0
    }
}

impl<T: Into<BigUint>> From<T> for Count {
    fn from(number: T) -> Self {
        Self(number.into())
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Count {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(serde::de::Error::custom)
    }
}

/// With a comma between the thousands, for people.
impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&revisor_rules::quote::grouped_digits(&self.0))
    }
}
