//! Keys that cannot be mistaken for each other.

use std::{fmt, num::ParseIntError, str::FromStr};

use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident($number:ty)) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, sqlx::Type)]
        #[sqlx(transparent)]
        pub struct $name($number);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = ParseIntError;

            fn from_str(text: &str) -> Result<Self, ParseIntError> {
                text.parse().map(Self)
            }
        }
    };
}

id!(BoardId(i32));
id!(PeriodId(i32));
id!(JobId(i64));
id!(
    /// Rises with every change that a writer must know of. Each event keeps the one that it was stored under.
    RulesVersion(i32)
);

impl BoardId {
    /// For work that is no one board's.
    pub const NONE: Self = Self(-1);
}

impl PeriodId {
    /// For a period that has not opened: no score has it.
    pub const UNOPENED: Self = Self(0);
}

impl RulesVersion {
    pub const AFTER_ALL: Self = Self(i32::MAX);
    pub const BEFORE_ALL: Self = Self(0);
}
