//! Setting the league of users' next places by hand.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    Fault,
    event::Field,
    event_json::as_text,
    league::League,
    text::{check_id, excerpt},
};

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
    let (mut levels, mut faults) = (BTreeMap::new(), Vec::new());
    for (index, json) in placements.iter().enumerate() {
        match level(json, leagues) {
            Ok((user_id, level)) => drop(levels.insert(user_id, level)),
            Err(fault) => faults.push(fault.within(&format!("[{index}]"))),
        }
    }
    if faults.is_empty() { Ok(levels) } else { Err(faults) }
}

fn level(json: &RawValue, leagues: &[League]) -> Result<(String, i16), Fault> {
    let placement: Placement<'_> =
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json.get()))?;
    let user_id = as_text(Field::UserId, placement.user_id).map(Option::unwrap_or_default);
    let user_id = user_id.and_then(|id| check_id(&id).map(|()| id)).map_err(|cause| Field::UserId.fault(cause))?;
    let level = leagues.iter().position(|league| league.name == placement.league).ok_or_else(|| {
        Fault::new("league", format!("{:?} is not one of the board's leagues", excerpt(&placement.league)))
    })?;
    Ok((user_id.into_owned(), level as i16))
}
