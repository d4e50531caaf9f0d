//! What rivals are shown of a user.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Fault, json::small_object, per_user};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserProfile<'a> {
    #[serde(borrow)]
    #[schema(value_type = String)]
    user_id: &'a RawValue,
    #[serde(borrow)]
    #[schema(value_type = Object)]
    profile: &'a RawValue,
}

/// Returns it as it is stored.
pub fn check(json: &str) -> Result<String, Fault> {
    small_object(json).map_err(|cause| Fault::new("profile", cause))
}

pub fn by_user(items: &[&RawValue]) -> Result<BTreeMap<String, String>, Vec<Fault>> {
    per_user::read(items, |UserProfile { user_id, profile }| Ok((user_id, check(profile.get())?)))
}
