//! A tally is what a score row keeps of a user's events: `{kind: [count, sum, …]}` in jsonb.
//! Its layout, and the SQL that builds, merges and reads it, are defined here alone.

use sea_query::{Expr, ExprTrait, Func, extension::postgres::PgExpr};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Each discriminant is the measure's place in a tally's array.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Count = 0,
    #[default]
    Sum = 1,
    Max = 2,
    Log = 3,
    Last = 4,
}

/// How many places a period's tallies have. Most policies need only two, which keeps rows small.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layout {
    Sums = 2,
    Full = 5,
}

/// How two values of one place become one.
enum Merge {
    Add,
    Greatest,
    GreatestText,
}

/// Each place's aggregate over events, in the order of [`Measure`].
const PLACES: [(&str, Merge); Layout::Full as usize] = [
    ("count(*)", Merge::Add),
    ("sum(amount)", Merge::Add),
    ("max(amount)", Merge::Greatest),
    ("coalesce(sum(round(1 + ln(amount::numeric(35, 20)), 9)) FILTER (WHERE amount >= 1), 0)", Merge::Add),
    // Text that sorts by time, then id, and ends in the amount. A tab sorts before any character of an id.
    (
        r#"max((to_char(occurred_at AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS') || event_id || chr(9) || amount) COLLATE "C")"#,
        Merge::GreatestText,
    ),
];

impl Measure {
    pub fn layout(self) -> Layout {
        match self {
            Self::Count | Self::Sum => Layout::Sums,
            Self::Max | Self::Log | Self::Last => Layout::Full,
        }
    }

    /// Its value for one kind in a column named `tally`, or 0.
    pub fn of_kind(self, kind: &str) -> Expr {
        let stored = Expr::col("tally").get_json_field(kind).cast_json_field(self as i32);
        let value = match self {
            Self::Last => Func::cust("split_part").args([stored, Expr::cust("chr(9)"), 2.into()]).into(),
            _ => stored,
        };
        Func::coalesce([value.cast_as("numeric"), 0.into()]).into()
    }
}

/// The sum of all amounts in a column named `tally`.
pub fn total() -> Expr {
    Expr::cust(format!("(SELECT coalesce(sum((value -> {})::numeric), 0) FROM jsonb_each(tally))", Measure::Sum as i32))
}

impl Layout {
    /// One kind's array, as an aggregate over rows of `event_id`, `amount` and `occurred_at`.
    pub fn aggregate_sql(self) -> String {
        array(PLACES[..self as usize].iter().map(|(aggregate, _)| (*aggregate).to_owned()))
    }

    /// One kind's array, from the arrays `had` and `more`.
    pub fn merge_sql(self) -> String {
        array(PLACES[..self as usize].iter().enumerate().map(|(at, (_, merge))| match merge {
            Merge::Add => format!("(had -> {at})::numeric + (more -> {at})::numeric"),
            Merge::Greatest => format!("greatest((had -> {at})::numeric, (more -> {at})::numeric)"),
            Merge::GreatestText => format!(r#"greatest(had ->> {at}, (more ->> {at}) COLLATE "C")"#),
        }))
    }
}

fn array(places: impl Iterator<Item = String>) -> String {
    format!("jsonb_build_array({})", places.collect::<Vec<_>>().join(", "))
}
