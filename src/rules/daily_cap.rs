//! What a tally keeps for daily caps: after each kind's measures, `{day: [count, sum, first time]}`.
//!
//! Nothing is cut on the way in, so a void frees room, and the order of events does not matter. Days are numbered
//! from 0 within their period, and the time is there only where ties go to the earliest.

use sea_query::{Expr, extension::postgres::PgExpr};

use super::tally::{Measure, TIME};

const FIRST_AT: usize = 2;

/// One kind's days, as an aggregate over rows of `day`, `amount` and `occurred_at`.
pub(super) fn aggregate_sql(is_timed: bool) -> String {
    let time = if is_timed { format!(", min({TIME})") } else { String::new() };
    let measures = format!("jsonb_build_array(count(*), sum(amount){time})");
    // A batch seldom has a user's events of two days, and then needs no second grouping.
    format!(
        "CASE WHEN min(day) = max(day) THEN jsonb_build_object(min(day), {measures}) ELSE (\
         SELECT jsonb_object_agg(day, measures) FROM (\
         SELECT day, {measures} AS measures \
         FROM unnest(array_agg(day), array_agg(amount), array_agg(occurred_at)) AS e (day, amount, occurred_at) \
         GROUP BY day) days) END"
    )
}

/// The same, from the arrays `had` and `more`.
pub(super) fn merge_sql(is_timed: bool) -> String {
    let both = |at: usize| (format!("(had -> -1 -> key -> {at})::numeric"), format!("(value -> {at})::numeric"));
    let sum = |measure: Measure| {
        let (had, more) = both(measure as usize);
        format!("coalesce({had}, 0) + {more}")
    };
    let (had, more) = both(FIRST_AT);
    let time = if is_timed { format!(", least({had}, {more})") } else { String::new() };
    format!(
        "(had -> -1) || (SELECT jsonb_object_agg(key, jsonb_build_array({}, {}{time})) FROM jsonb_each(more -> -1))",
        sum(Measure::Count),
        sum(Measure::Sum)
    )
}

/// The count or the sum of one kind in a column named `tally`, of which each day gives at most `cap`.
pub(super) fn capped(measure: Measure, kind: &str, cap: u64) -> Expr {
    over_days(&format!("coalesce(sum(least((value -> {})::numeric, {cap})), 0)", measure as usize), kind)
}

/// The time of the first event on the last day that has one of the kind.
pub(super) fn reached_at(kind: &str) -> Expr {
    over_days(&format!("max((value -> {FIRST_AT})::numeric)"), kind)
}

fn over_days(aggregate: &str, kind: &str) -> Expr {
    let measures = Expr::col("tally").get_json_field(kind);
    Expr::cust_with_expr(format!("(SELECT {aggregate} FROM jsonb_each($1 -> -1))"), measures)
}
