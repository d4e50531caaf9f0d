//! Lists that say one thing for each of many users.

use serde::Deserialize;
use serde_json::value::RawValue;

use super::{Fault, event::Field, json::decode_text, mapping::as_text, text::check_id};

/// Reads each item as a user's id and a value, or names every one that is wrong.
pub fn read<'a, Item: Deserialize<'a>, T>(
    items: &[&'a RawValue],
    split: impl Fn(Item) -> Result<(&'a RawValue, T), Fault>,
) -> Result<Vec<(String, T)>, Vec<Fault>> {
    let read_one = |json: &'a RawValue| {
        let (id, value) = split(decode_text(json)?)?;
        Ok::<_, Fault>((user_id(id).map_err(|cause| Field::UserId.fault(cause))?, value))
    };
    let (mut values, mut faults) = (Vec::new(), Vec::new());
    for (index, json) in items.iter().enumerate() {
        match read_one(json) {
            Ok(value) => values.push(value),
            Err(fault) => faults.push(fault.within(&format!("[{index}]"))),
        }
    }
    if faults.is_empty() { Ok(values) } else { Err(faults) }
}

/// Text or an integer, as in an event.
pub fn user_id(json: &RawValue) -> Result<String, String> {
    let id = as_text(Field::UserId, json)?.unwrap_or_default();
    check_id(&id).map(|()| id.into_owned())
}
