use std::fmt;

use serde::{Deserialize, Serialize, Serializer};
use utoipa::ToSchema;

/// A double, written without a fraction when it is whole.
#[derive(Debug, Clone, Copy, Default, PartialEq, PartialOrd, Deserialize, ToSchema)]
#[serde(transparent)]
pub struct Number(pub f64);

const LARGEST_EXACT: f64 = (1u64 << 53) as f64;

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as i64;
        if whole as f64 == self.0 && self.0.abs() <= LARGEST_EXACT {
            serializer.serialize_i64(whole)
        } else {
            serializer.serialize_f64(self.0)
        }
    }
}

/// The shortest decimal that reads back the same, never with an exponent: `0.1` reaches
/// PostgreSQL as exactly one tenth.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Adding zero turns -0 into 0.
        (self.0 + 0.0).fmt(f)
    }
}
