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
pub fn levels(placements: &[&RawValue], board: &str, leagues: &[League]) -> Result<BTreeMap<String, i16>, Vec<Fault>> {
    let names = Vec::from_iter(leagues.iter().map(|league| &league.name));
    let known = if names.is_empty() { "no leagues".to_owned() } else { format!("only {names:?}") };
    let levels = per_user::read(placements, |Placement { user_id, league }| {
        let unknown =
            || Fault::new("league", format!("{:?} is unknown: the board {board} has {known}", excerpt(&league)));
        Ok((user_id, leagues.iter().position(|known| known.name == league).ok_or_else(unknown)? as i16))
    });
    levels.map(BTreeMap::from_iter)
}
