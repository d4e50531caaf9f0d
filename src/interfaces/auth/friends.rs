//! The `friends` claim of a player token.

use std::sync::Arc;

use serde_json::Value;

use super::tokens::id_in;
use crate::rules::text::check_id;

pub const MAX_FRIENDS: usize = 200;

/// The ids, or what is wrong with the token. A provider may use the claim's name for something else,
/// so a fault is held against only the requests that ask for friends.
pub type Friends = Result<Arc<[String]>, String>;

pub fn read(claim: Value) -> Friends {
    let items = match claim {
        Value::Null => return Err("has no friends claim; have its issuer add one, a list of user ids".to_owned()),
        Value::Array(items) if items.len() > MAX_FRIENDS => {
            return Err(format!("names {} friends, and may name at most {MAX_FRIENDS}", items.len()));
        }
        Value::Array(items) => items,
        _ => return Err("has a friends claim that is not a list of user ids".to_owned()),
    };
    let ids = items.into_iter().enumerate().map(|(index, item)| {
        let id = id_in(item).ok_or_else(|| "must be text or an integer".to_owned());
        id.and_then(|id| check_id(&id).map(|()| id))
            .map_err(|cause| format!("has a bad id at friends[{index}]: it {cause}"))
    });
    ids.collect()
}
