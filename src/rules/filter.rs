//! Which events a period counts: by their kind, and by their metadata.

use std::collections::{BTreeMap, BTreeSet};

use sea_query::{Cond, Expr, ExprTrait, extension::postgres::PgExpr};
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};
use utoipa::ToSchema;

use super::{
    Fault,
    event::Event,
    policy::text_of,
    text::{check_id, check_kind, excerpt},
};

const MAX_KINDS: usize = 100;
const MAX_KEYS: usize = 16;
const MAX_VALUES: usize = 500;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    pub kinds: Option<Vec<String>>,
    #[serde(rename = "where")]
    pub conditions: Option<Conditions>,
}

/// The top-level values that an event's `metadata` must have. A list stands for any of its values.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[schema(example = json!({"course": "es", "country": ["kr", "jp"]}))]
pub struct Conditions(BTreeMap<String, Value>);

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|filter| filter.kinds.as_ref().map(BTreeSet::from_iter));
        own == others && self.conditions == other.conditions
    }
}

impl Filter {
    pub fn check(&self) -> Result<(), Fault> {
        if self.kinds.as_ref().is_some_and(|kinds| kinds.is_empty() || kinds.len() > MAX_KINDS) {
            return Err(Fault::new("kinds", format!("must hold 1 to {MAX_KINDS} kinds, or be null for all")));
        }
        for (index, kind) in self.kinds.iter().flatten().enumerate() {
            check_kind(kind).map_err(|cause| Fault::new(format!("kinds[{index}]"), cause))?;
        }
        self.conditions.as_ref().map_or(Ok(()), Conditions::check).map_err(|fault| fault.within("where"))
    }

    pub fn takes_kind(&self, kind: &str) -> bool {
        self.kinds.as_ref().is_none_or(|kinds| kinds.iter().any(|taken| taken == kind))
    }

    pub fn takes(&self, event: &Event) -> bool {
        self.takes_kind(&event.kind)
            && self.conditions.as_ref().is_none_or(|conditions| conditions.hold_for(event.metadata.as_deref()))
    }

    /// The conditions, on a jsonb column named `metadata`.
    pub fn conditions_sql(&self) -> String {
        let holds = |(key, values): (&str, &[Value])| {
            let values = values.iter().map(|value| Expr::val(value.to_string()).cast_as("jsonb"));
            Expr::col("metadata").get_json_field(key).is_in(values)
        };
        let conditions = self.conditions.iter().flat_map(Conditions::iter);
        text_of(conditions.map(holds).fold(Cond::all(), Cond::add).into())
    }
}

impl Conditions {
    fn iter(&self) -> impl Iterator<Item = (&str, &[Value])> {
        self.0
            .iter()
            .map(|(key, value)| (key.as_str(), value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)))
    }

    fn check(&self) -> Result<(), Fault> {
        if self.0.is_empty() || self.0.len() > MAX_KEYS {
            return Err(Fault::new("", format!("must name 1 to {MAX_KEYS} keys of the metadata, or be null")));
        }
        for (key, values) in self.iter() {
            let refuse = |cause: String| Err(Fault::new(excerpt(key), cause));
            if let Err(cause) = check_id(key) {
                return refuse(format!("its name {cause}"));
            } else if values.is_empty() || values.len() > MAX_VALUES {
                return refuse(format!("must list 1 to {MAX_VALUES} values"));
            } else if values.iter().any(|value| value.is_array() || value.is_object()) {
                return refuse("must be text, a number, true, false or null, or a list of those".to_owned());
            } else if values.iter().filter_map(Value::as_str).any(|text| text.contains('\0')) {
                return refuse("must not hold \\u0000, which PostgreSQL cannot store".to_owned());
            }
        }
        Ok(())
    }

    fn hold_for(&self, metadata: Option<&str>) -> bool {
        let members: BTreeMap<String, &RawValue> =
            metadata.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        self.iter().all(|(key, wanted)| members.get(key).is_some_and(|given| is_among(given.get(), wanted)))
    }
}

/// As jsonb compares, so that live scoring and rebuilds agree: numbers by their exact value.
fn is_among(json: &str, wanted: &[Value]) -> bool {
    match serde_json::from_str(json) {
        Ok(Value::Number(_)) => {
            wanted.iter().filter_map(Value::as_number).any(|number| exact(&number.to_string()) == exact(json))
        }
        given => given.is_ok_and(|given| wanted.contains(&given)),
    }
}

/// A JSON number's sign, significant digits and magnitude; `None` for zero.
fn exact(number: &str) -> Option<(bool, String, i64)> {
    let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, "0"));
    let unsigned = mantissa.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let digits = [whole, fraction].concat();
    let significant = Some(digits.trim_start_matches('0')).filter(|digits| !digits.is_empty())?;
    let magnitude = exponent.parse::<i64>().ok()? + significant.len() as i64 - fraction.len() as i64;
    Some((mantissa.starts_with('-'), significant.trim_end_matches('0').to_owned(), magnitude))
}
