//! What a tally keeps for daily caps: after each kind's measures, `{day: [count, sum, first time]}`.
//!
//! Nothing is cut on the way in, so a void frees room, and the order of events does not matter. Days are numbered
//! from 0 within their period, and the time is there only where ties go to the earliest.

use sea_query::{Expr, Func, extension::postgres::PgExpr};

use super::tally::{self, Measure, TIME};

const FIRST_AT: usize = 2;

/// How many days the events that are added at once may lie on.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Days {
    /// That of a column named `day`, as in nearly every batch. It saves taking the tallies apart.
    One,
    Any,
}

impl Days {
    /// One kind's days, as an aggregate over rows of `day`, `amount` and `occurred_at`.
    pub(super) fn aggregate_sql(self, is_timed: bool) -> String {
        let time = if is_timed { format!(", min({TIME})") } else { String::new() };
        let measures = format!("jsonb_build_array(count(*), sum(amount){time})");
        let one = format!("jsonb_build_object(min(day), {measures})");
        match self {
            Self::One => one,
            Self::Any => format!(
                "CASE WHEN min(day) = max(day) THEN {one} ELSE (\
                 SELECT jsonb_object_agg(day, measures) FROM (\
                 SELECT day, {measures} AS measures \
                 FROM unnest(array_agg(day), array_agg(amount), array_agg(occurred_at)) AS e (day, amount, occurred_at) \
                 GROUP BY day) days) END"
            ),
        }
    }

    /// The same, from the arrays `had` and `more`.
    pub(super) fn merge_sql(self, is_timed: bool) -> String {
        // The measures of one day are those of its kind.
        let (more, first_at) = if self == Self::One { ("more", tally::FIRST_AT as usize) } else { ("value", FIRST_AT) };
        let had = |at: usize| format!("(had -> -1 -> day -> {at})::numeric");
        let sum = |at: usize| format!("coalesce({}, 0) + ({more} -> {at})::numeric", had(at));
        let time = if is_timed {
            format!(", least({}, ({more} -> {first_at})::numeric)", had(FIRST_AT))
        } else {
            String::new()
        };
        let measures =
            format!("jsonb_build_array({}, {}{time})", sum(Measure::Count as usize), sum(Measure::Sum as usize));
        match self {
            Self::One => format!("(had -> -1) || jsonb_build_object(day, {measures})"),
            Self::Any => {
                format!(
                    "(had -> -1) || (SELECT jsonb_object_agg(day, {measures}) FROM jsonb_each(more -> -1) AS e (day))"
                )
            }
        }
    }

    /// The count or the sum of one kind in a column named `tally`, of which each day gives at most `cap`.
    pub(super) fn capped(self, measure: Measure, kind: &str, cap: u64) -> Expr {
        match self {
            Self::One => Func::least([measure.of_kind(kind), cap.into()]).into(),
            Self::Any => {
                over_days(&format!("coalesce(sum(least((value -> {})::numeric, {cap})), 0)", measure as usize), kind)
            }
        }
    }
}

/// The time of the first event on the last day that has one of the kind.
pub(super) fn reached_at(kind: &str) -> Expr {
    over_days(&format!("max((value -> {FIRST_AT})::numeric)"), kind)
}

fn over_days(aggregate: &str, kind: &str) -> Expr {
    let measures = Expr::col("tally").get_json_field(kind);
    Expr::cust_with_expr(format!("(SELECT {aggregate} FROM jsonb_each($1 -> -1))"), measures)
}
