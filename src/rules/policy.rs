//! The formula from a tally to points, compiled to one SQL expression.
//!
//! To add a type of policy, add a variant to [`Formula`] and its arm to [`Policy::compile`].

use std::num::NonZeroU64;

use sea_query::{Expr, ExprTrait, Func, PostgresQueryBuilder, Query};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{
    Fault, Number,
    daily_cap::{self, Days},
    json::decode,
    tally::{self, Layout, Measure},
    text::check_kind,
};

const MAX_TERMS: usize = 32;
const MAX_WEIGHT: f64 = 1e6;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `type`")]
pub struct Policy {
    #[serde(rename = "type")]
    pub formula: Formula,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub terms: Option<Vec<Term>>,
    /// For `conversion`: the kind whose count the terms are divided by.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// For `conversion`: the count of `base` at which half the points are given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub k: Option<Number>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Formula {
    #[default]
    Linear,
    Saturation,
    Conversion,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `kind`")]
pub struct Term {
    pub kind: String,
    #[serde(default)]
    pub of: Measure,
    #[serde(default = "unit_weight")]
    pub weight: Number,
    /// For `saturation`: the value at which half the weight is given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub k: Option<Number>,
    /// For `sum` and `count`: the most that one day adds to the value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<u64>, minimum = 1)]
    pub daily_cap: Option<NonZeroU64>,
}

impl Term {
    /// Its measure of a jsonb column named `tally`, before any weight.
    pub fn value_sql(&self) -> String {
        text_of(Func::round_with_precision(self.value(Days::Any), 6).into())
    }

    fn value(&self, days: Days) -> Expr {
        match self.daily_cap {
            Some(cap) => days.capped(self.of, &self.kind, cap.get()),
            None => self.of.of_kind(&self.kind),
        }
    }

    fn reached_at(&self) -> Expr {
        if self.daily_cap.is_some() { daily_cap::reached_at(&self.kind) } else { self.of.reached_at(&self.kind) }
    }
}

fn unit_weight() -> Number {
    Number(1.0)
}

impl Policy {
    /// Reads a policy that somebody typed.
    pub fn from_json(text: &str) -> Result<Self, Fault> {
        let value =
            serde_json::from_str(text).map_err(|error| Fault::new("policy", format!("is not valid JSON: {error}")))?;
        decode(value).map_err(|fault| fault.within("policy"))
    }

    pub fn name(&self) -> String {
        format!("{:?}", self.formula).to_lowercase()
    }

    /// The kinds that it names.
    pub fn kinds(&self) -> impl Iterator<Item = &String> {
        self.terms().iter().map(|term| &term.kind).chain(&self.base)
    }

    /// The points of a jsonb column named `tally`, as an exact `numeric`.
    pub fn to_sql(&self) -> Result<String, Fault> {
        self.sql_for(Days::Any)
    }

    /// The same for a tally whose events lie on so many days.
    pub fn sql_for(&self, days: Days) -> Result<String, Fault> {
        // Quotients keep 40 decimals. Rounding to 25 first settles their last digits, so a
        // sum that is exactly halfway between two millionths is rounded as such.
        let settled = Func::round_with_precision(self.compile(days)?, 25);
        Ok(text_of(Func::round_with_precision(settled, 6).into()))
    }

    /// When those points were reached, as a `bigint`: the latest moment at which a term took its value. Null if
    /// no term has an event.
    pub fn reached_at_sql(&self) -> String {
        let terms = self.terms().iter().map(Term::reached_at);
        let times = terms.chain(self.base.iter().map(|base| Measure::Count.reached_at(base)));
        text_of(if self.terms.is_none() { tally::total_reached_at() } else { Func::greatest(times).cast_as("bigint") })
    }

    /// Whether its points are just the sum of all amounts, so that a batch can add to them without reading the tally.
    pub fn is_total(&self) -> bool {
        self.formula == Formula::Linear && self.terms.is_none()
    }

    /// Whether events of this kind can change its points.
    pub fn reads(&self, kind: &str) -> bool {
        self.terms.is_none() || self.kinds().any(|named| named == kind)
    }

    fn compile(&self, days: Days) -> Result<Expr, Fault> {
        if self.formula != Formula::Conversion {
            unused("base", &self.base)?;
            unused("k", &self.k)?;
        }
        match self.formula {
            Formula::Linear if self.is_total() => Ok(tally::total()),
            Formula::Linear => self.weighted_sum(days, |term, x| unused("k", &term.k).map(|()| x)),
            Formula::Saturation => self
                .weighted_sum(days, |term, x| Ok(saturate(Func::greatest([x, 0.into()]).into(), half_point(term.k)?))),
            Formula::Conversion => {
                let base = self.base.as_deref().ok_or_else(|| Fault::new("base", "is required"))?;
                check_kind(base).map_err(|cause| Fault::new("base", cause))?;
                let visits = Measure::Count.of_kind(base);
                let rates = self.weighted_sum(days, |term, x| {
                    unused("k", &term.k)?;
                    Ok(Func::least([1.into(), divide(x, visits.clone())]).into())
                })?;
                let confidence = saturate(visits.clone(), half_point(self.k)?);
                Ok(Expr::case(visits.eq(0), 0).finally(confidence.mul(rates)).into())
            }
        }
    }

    /// Σ weight · shape(x).
    fn weighted_sum(&self, days: Days, shape: impl Fn(&Term, Expr) -> Result<Expr, Fault>) -> Result<Expr, Fault> {
        let terms = self.terms();
        if terms.is_empty() || terms.len() > MAX_TERMS {
            return Err(Fault::new("terms", format!("must hold 1 to {MAX_TERMS} terms")));
        }
        let weighted = |term: &Term| {
            check_kind(&term.kind).map_err(|cause| Fault::new("kind", cause))?;
            if !(-MAX_WEIGHT..=MAX_WEIGHT).contains(&term.weight.0) {
                return Err(Fault::new("weight", "must be within ±1,000,000"));
            } else if term.daily_cap.is_some() && !matches!(term.of, Measure::Sum | Measure::Count) {
                return Err(Fault::new("daily_cap", "is only for a term of sum or count"));
            }
            Ok(decimal(term.weight).mul(shape(term, term.value(days))?))
        };
        terms.iter().enumerate().try_fold(Expr::from(0), |sum, (index, term)| {
            Ok(sum.add(weighted(term).map_err(|fault| fault.within(&format!("terms[{index}]")))?))
        })
    }

    pub fn terms(&self) -> &[Term] {
        self.terms.as_deref().unwrap_or_default()
    }

    /// Whether its tallies keep each day apart.
    pub fn has_daily_cap(&self) -> bool {
        self.terms().iter().any(|term| term.daily_cap.is_some())
    }

    /// The smallest tally that holds what the terms read.
    pub fn layout(&self) -> Layout {
        self.terms().iter().map(|term| term.of.layout()).max().unwrap_or(Layout::Sums)
    }
}

pub(super) fn text_of(expression: Expr) -> String {
    Query::select().expr(expression).to_string(PostgresQueryBuilder).trim_start_matches("SELECT ").to_owned()
}

fn saturate(x: Expr, k: Expr) -> Expr {
    divide(x.clone(), x.add(k))
}

fn divide(dividend: Expr, divisor: Expr) -> Expr {
    // A `numeric` quotient has at least as many decimals as its dividend.
    Expr::from(Func::round_with_precision(dividend, 40)).div(divisor)
}

fn decimal(number: Number) -> Expr {
    Expr::val(number.to_string()).cast_as("numeric")
}

fn half_point(k: Option<Number>) -> Result<Expr, Fault> {
    match k {
        Some(k) if k.0 > 0.0 && k.0.is_finite() => Ok(decimal(k)),
        Some(_) => Err(Fault::new("k", "must be a number above 0")),
        None => Err(Fault::new("k", "is required")),
    }
}

fn unused<T>(field: &str, value: &Option<T>) -> Result<(), Fault> {
    match value {
        Some(_) => Err(Fault::new(field, "has no meaning in this type of policy")),
        None => Ok(()),
    }
}
