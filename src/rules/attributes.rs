//! What is privately known of a user, by which boards keep users apart.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::{Fault, text::check_kind};

const MAX_ATTRIBUTES: usize = 16;

pub type Attributes = BTreeMap<String, String>;

/// No refusal quotes a value, since a caller may log it.
pub fn check(json: &RawValue) -> Result<Attributes, Fault> {
    let given: BTreeMap<String, &RawValue> = serde_json::from_str(json.get())
        .map_err(|_| Fault::new("attributes", r#"must be a JSON object, such as {"region": "kr"}"#))?;
    if given.len() > MAX_ATTRIBUTES {
        return Err(Fault::new("attributes", format!("must be at most {MAX_ATTRIBUTES}, not {}", given.len())));
    }
    let checked = |(name, json): (String, &RawValue)| {
        check_kind(&name).map_err(|cause| Fault::new("attributes", format!("a name {cause}")))?;
        let value = serde_json::from_str::<String>(json.get()).map_err(|_| "must be a string".to_owned());
        match value.and_then(|value| check_kind(&value).map(|()| value)) {
            Ok(value) => Ok((name, value)),
            Err(cause) => Err(Fault::new(name, cause).within("attributes")),
        }
    };
    given.into_iter().map(checked).collect()
}
