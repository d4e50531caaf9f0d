//! A tally is what a score row keeps of a user's events: `{kind: [count, sum, …]}` in jsonb.
//! Its layout, and the SQL that builds, merges and reads it, are defined here alone, but for what
//! [daily caps](super::daily_cap) add.

use sea_query::{Expr, ExprTrait, Func, extension::postgres::PgExpr};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::daily_cap::Days;

/// Each discriminant is the measure's index in a tally's array.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Measure {
    Count = 0,
    #[default]
    Sum = 1,
    Max = 2,
    Log = 3,
    Last = 4,
    Min = 5,
}

/// How many fields a period's tallies have. Most policies need only two, which keeps rows small.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layout {
    Sums = 2,
    Full = 5,
    WithMin = 6,
    /// For ties that go to the earliest.
    Timed = 12,
}

/// How two values of one field become one.
enum Merge {
    Add,
    Greatest,
    GreatestText,
    Least,
}

// The fields of a timed tally. Times are microseconds since 1970, and 0 where there is no such event.
pub(super) const FIRST_AT: i32 = 6;
const LAST_AT: i32 = 7;
const LAST_NONZERO_AT: i32 = 8;
const LAST_POSITIVE_AT: i32 = 9;
const MAX_AND_TIME: i32 = 10;
const MIN_AND_TIME: i32 = 11;

pub(super) const TIME: &str = "(extract(epoch FROM occurred_at) * 1000000)::bigint";
/// Larger than any time, so that one number orders events by amount and then by time.
const SHIFT: &str = "100000000000000000::numeric";

/// Each field's aggregate over events, where `@` stands for [`TIME`] and `#` for [`SHIFT`].
const FIELDS: [(&str, Merge); Layout::Timed as usize] = [
    ("count(*)", Merge::Add),
    ("sum(amount)", Merge::Add),
    ("max(amount)", Merge::Greatest),
    ("coalesce(sum(round(1 + ln(amount::numeric(35, 20)), 9)) FILTER (WHERE amount >= 1), 0)", Merge::Add),
    // Text that sorts by time, then id, and ends in the amount. A tab sorts before any character of an id.
    (
        r#"max((to_char(occurred_at AT TIME ZONE 'UTC', 'YYYYMMDDHH24MISSUS') || event_id || chr(9) || amount) COLLATE "C")"#,
        Merge::GreatestText,
    ),
    ("min(amount)", Merge::Least),
    ("min(@)", Merge::Least),
    ("max(@)", Merge::Greatest),
    ("coalesce(max(@) FILTER (WHERE amount <> 0), 0)", Merge::Greatest),
    ("coalesce(max(@) FILTER (WHERE amount >= 1), 0)", Merge::Greatest),
    ("max(amount * # - @)", Merge::Greatest),
    ("min(amount * # + @)", Merge::Least),
];

impl Measure {
    pub fn layout(self) -> Layout {
        match self {
            Self::Count | Self::Sum => Layout::Sums,
            Self::Max | Self::Log | Self::Last => Layout::Full,
            Self::Min => Layout::WithMin,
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

    /// When it took that value, or null without events of the kind.
    pub fn reached_at(self, kind: &str) -> Expr {
        let field = |field: i32| Expr::col("tally").get_json_field(kind).cast_json_field(field).cast_as("numeric");
        let or_first =
            |last: i32| Func::coalesce([Func::cust("nullif").args([field(last), 0.into()]).into(), field(FIRST_AT)]);
        let shifted = || field(self as i32).mul(Expr::cust(SHIFT));
        match self {
            Self::Count | Self::Last => field(LAST_AT),
            Self::Sum => or_first(LAST_NONZERO_AT).into(),
            Self::Log => or_first(LAST_POSITIVE_AT).into(),
            Self::Max => shifted().sub(field(MAX_AND_TIME)),
            Self::Min => field(MIN_AND_TIME).sub(shifted()),
        }
    }
}

/// The sum of all amounts in a column named `tally`.
pub fn total() -> Expr {
    Expr::cust(format!("(SELECT coalesce(sum((value -> {})::numeric), 0) FROM jsonb_each(tally))", Measure::Sum as i32))
}

/// When [`total`] took its value.
pub fn total_reached_at() -> Expr {
    Expr::cust(format!(
        "(SELECT coalesce(nullif(max((value -> {LAST_NONZERO_AT})::bigint), 0), min((value -> {FIRST_AT})::bigint)) \
          FROM jsonb_each(tally))"
    ))
}

impl Layout {
    /// One kind's array, as an aggregate over rows of `event_id`, `amount` and `occurred_at`.
    pub fn aggregate_sql(self, days: Option<Days>) -> String {
        let fields =
            FIELDS[..self as usize].iter().map(|(aggregate, _)| aggregate.replace('@', TIME).replace('#', SHIFT));
        array(fields.chain(days.map(|days| days.aggregate_sql(self == Self::Timed))))
    }

    /// One kind's array, from the arrays `had` and `more`.
    pub fn merge_sql(self, days: Option<Days>) -> String {
        let fields = FIELDS[..self as usize].iter().enumerate().map(|(at, (_, merge))| match merge {
            Merge::Add => format!("(had -> {at})::numeric + (more -> {at})::numeric"),
            Merge::Greatest => format!("greatest((had -> {at})::numeric, (more -> {at})::numeric)"),
            Merge::Least => format!("least((had -> {at})::numeric, (more -> {at})::numeric)"),
            Merge::GreatestText => format!(r#"greatest(had ->> {at}, (more ->> {at}) COLLATE "C")"#),
        });
        array(fields.chain(days.map(|days| days.merge_sql(self == Self::Timed))))
    }
}

fn array(fields: impl Iterator<Item = String>) -> String {
    format!("jsonb_build_array({})", fields.collect::<Vec<_>>().join(", "))
}
