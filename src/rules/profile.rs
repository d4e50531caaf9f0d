//! What rivals are shown of a user, and lists that set it, or their attributes, for many.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    Fault,
    attributes::{self, Attributes},
    json::small_object,
    per_user,
};

/// It has a profile, attributes or both.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct UserProfile<'a> {
    #[serde(borrow)]
    #[schema(value_type = String)]
    user_id: &'a RawValue,
    #[serde(borrow)]
    #[schema(value_type = Option<Object>, nullable = false)]
    profile: Option<&'a RawValue>,
    #[serde(borrow)]
    #[schema(value_type = Option<Object>, nullable = false)]
    attributes: Option<&'a RawValue>,
}

/// What replaces a user's own. Each is left as it is where it is `None`.
#[derive(Default)]
pub struct Details {
    pub profile: Option<String>,
    pub attributes: Option<Attributes>,
}

/// Returns it as it is stored.
pub fn check(json: &str) -> Result<String, Fault> {
    small_object(json).map_err(|cause| Fault::new("profile", cause))
}

/// Of two profiles, or two sets of attributes, for one user, the later holds.
pub fn by_user(items: &[&RawValue]) -> Result<BTreeMap<String, Details>, Vec<Fault>> {
    let given = per_user::read(items, |UserProfile { user_id, profile, attributes }| {
        if profile.is_none() && attributes.is_none() {
            return Err(Fault::new("profile", "is required, unless the item has attributes"));
        }
        let profile = profile.map(|json| check(json.get())).transpose()?;
        Ok((user_id, Details { profile, attributes: attributes.map(attributes::check).transpose()? }))
    })?;
    let mut users = BTreeMap::<String, Details>::new();
    for (user_id, Details { profile, attributes }) in given {
        let user = users.entry(user_id).or_default();
        (user.profile, user.attributes) = (profile.or(user.profile.take()), attributes.or(user.attributes.take()));
    }
    Ok(users)
}
