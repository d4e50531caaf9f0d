//! Setting the league of users' next places by hand.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{Fault, league::League, per_user, text::excerpt};

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields, expecting = "an object with a `user_id` and a `league`")]
pub struct Placement<'a> {
    #[serde(borrow)]
    #[schema(value_type = String)]
    user_id: &'a RawValue,
    /// A league's name.
    league: String,
}

/// Each user's level. Of two placements of one user, the later holds.
pub fn levels(placements: &[&RawValue], leagues: &[League]) -> Result<BTreeMap<String, i16>, Vec<Fault>> {
    let levels = per_user::read(placements, |Placement { user_id, league }| {
        let unknown = || Fault::new("league", format!("{:?} is not one of the board's leagues", excerpt(&league)));
        Ok((user_id, leagues.iter().position(|known| known.name == league).ok_or_else(unknown)? as i16))
    });
    levels.map(BTreeMap::from_iter)
}
