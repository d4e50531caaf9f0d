//! JSON that users hand in: settings to decode, and small objects to keep as they are.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Value, value::RawValue};

use super::Fault;

const MAX_OBJECT_BYTES: usize = 1024;

/// Decodes an object, naming the path of whatever does not fit.
pub fn decode<T: DeserializeOwned>(value: Value) -> Result<T, Fault> {
    // serde would otherwise fill a struct from an array, by position.
    if !value.is_object() {
        return Err(Fault::new("", "must be a JSON object"));
    }
    Ok(serde_path_to_error::deserialize(value)?)
}

/// The same from its text, for values whose every digit matters.
pub fn decode_text<'a, T: Deserialize<'a>>(json: &'a RawValue) -> Result<T, Fault> {
    if !json.get().starts_with('{') {
        return Err(Fault::new("", "must be a JSON object"));
    }
    Ok(serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json.get()))?)
}

/// Checks a profile or an event's metadata, and returns it on one line with every digit kept.
pub fn small_object(json: &str) -> Result<String, String> {
    let (mut compact, mut outside_strings) = (String::new(), String::new());
    let (mut in_string, mut escaped) = (false, false);
    for character in json.chars() {
        if !in_string && character.is_ascii_whitespace() {
            continue;
        }
        compact.push(character);
        if compact.len() > MAX_OBJECT_BYTES {
            return Err(format!("must be at most {MAX_OBJECT_BYTES} bytes of JSON"));
        }
        if !in_string {
            outside_strings.push(character);
        }
        in_string ^= character == '"' && !escaped;
        escaped = character == '\\' && !escaped;
    }
    let value: Value = serde_json::from_str(json).map_err(|error| format!("must be a JSON object: {error}"))?;
    if !value.is_object() {
        Err("must be a JSON object".to_owned())
    } else if compact.replace("\\\\", "").contains("\\u0000") {
        Err("must not hold \\u0000, which PostgreSQL cannot store".to_owned())
    } else if has_huge_exponent(&outside_strings) {
        Err("must not hold a number whose exponent is beyond ±324".to_owned())
    } else {
        Ok(compact)
    }
}

/// PostgreSQL expands exponents to digits, or refuses them.
fn has_huge_exponent(json_without_strings: &str) -> bool {
    json_without_strings.split(['e', 'E']).skip(1).any(|rest| {
        let digits = rest.trim_start_matches(['+', '-']).split(|c: char| !c.is_ascii_digit()).next();
        digits.is_some_and(|digits| !digits.is_empty() && !digits.parse::<u16>().is_ok_and(|size| size <= 324))
    })
}
