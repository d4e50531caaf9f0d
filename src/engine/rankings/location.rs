//! Finding the group that a request means.

use std::sync::Arc;

use sqlx::PgConnection;

use super::{Rankings, Subject, cache::period::CachedPeriod};
use crate::{
    engine::loader::Request,
    error::{Error, Result},
    rules::{division::GroupRange, league::Reason},
    store::{
        BoardPeriod,
        grouping::{
            divisions::{self, Seat},
            leagues,
        },
        users::Unranked,
    },
};

/// Where a user is, or a group.
#[derive(Default)]
pub struct Location {
    /// `None` for one who has no seat, in waves and in a segment without scores.
    pub group: Option<(u32, GroupRange)>,
    pub level: usize,
    /// These are for a caller whom the group does not have.
    pub segment: Option<Arc<str>>,
    pub reason: Option<Reason>,
    pub points: f64,
    /// If it was read along with the seat.
    pub unranked: Option<Arc<Unranked>>,
}

impl Location {
    pub fn of_group(group_id: u32, range: GroupRange) -> Self {
        Self { level: range.level, group: Some((group_id, range)), ..Self::default() }
    }

    fn of_seat(user_id: &str, period: &BoardPeriod, seat: Seat) -> Self {
        let Seat { range, level, segment, reason, points, unranked } = seat;
        let group = range.map(|range| (range.group_of(user_id, period.label()), range));
        Self { group, level, segment, reason, points, unranked: Some(Arc::new(unranked)) }
    }

    /// In a period that is one range.
    pub fn in_plain(subject: &Subject, period: &BoardPeriod, range: GroupRange) -> Result<Self> {
        match subject {
            Subject::Group(id) => Self::among(*id, period, &[range]),
            Subject::Segment(_) => Err(no_segments(period)),
            Subject::User(caller) | Subject::Friends { caller, .. } => {
                Ok(Self::of_group(range.group_of(caller, period.label()), range))
            }
        }
    }

    fn among(id: u32, period: &BoardPeriod, ranges: &[GroupRange]) -> Result<Self> {
        let label = period.label();
        let range = ranges.iter().find(|range| range.contains(id)).ok_or_else(|| match period.division {
            None => Error::NotFound(format!("{label} has groups 0 to {}, not {id}", period.total_groups.get() - 1)),
            Some(_) => Error::NotFound(format!("{label} has no group {id}")),
        })?;
        Ok(Self::of_group(id, range.clone()))
    }
}

fn no_segments(period: &BoardPeriod) -> Error {
    let cause = if period.segment_by().is_some() { "its segments have many groups each" } else { "it has no segments" };
    Error::NotFound(format!("{} has no one ranking for a segment: {cause}", period.label()))
}

impl Rankings {
    /// Asks PostgreSQL, in a divided period that has opened.
    pub(super) async fn locate(&self, cached: &Arc<CachedPeriod>, subject: &Subject) -> Result<Location> {
        let (db, period) = (&self.groups.db, &cached.period);
        match subject {
            Subject::Group(id) if let Some(range) = cached.known_range(*id) => Ok(Location::of_group(*id, range)),
            Subject::Group(id) => {
                let range = db.run(async |conn| divisions::range_of_group(conn, period, *id).await).await?;
                Location::among(*id, period, range.inspect(|range| cached.remember(range.clone())).as_slice())
            }
            Subject::Segment(_) if !period.ranks_segments() => Err(no_segments(period)),
            Subject::Segment(segment) => {
                let mut range = cached.known_segment(segment);
                if range.is_none() {
                    range = db.run(async |conn| divisions::range_of_segment(conn, period, segment).await).await?;
                    range.iter().for_each(|range| cached.remember_segment(range.clone()));
                }
                Ok(range.map(|range| Location::of_group(range.first_group, range)).unwrap_or_default())
            }
            Subject::User(caller) | Subject::Friends { caller, .. } => {
                let seat = self.seats.load(SeatRequest { cached: cached.clone(), user_id: caller.clone() }).await?;
                Ok(Location::of_seat(caller, period, seat))
            }
        }
    }

    /// In a period that has not opened.
    pub(super) async fn locate_among(
        &self,
        period: &BoardPeriod,
        ranges: &[GroupRange],
        subject: &Subject,
    ) -> Result<Location> {
        let user_id = match subject {
            Subject::Group(id) => return Location::among(*id, period, ranges),
            Subject::Segment(_) if period.ranks_segments() => return Ok(Location::default()),
            Subject::Segment(_) => return Err(no_segments(period)),
            Subject::User(caller) | Subject::Friends { caller, .. } => caller,
        };
        let (mut level, mut reason) = (0, None);
        if period.top_level().is_some() {
            let due = self.groups.db.run(async |conn| leagues::due(conn, period, user_id).await).await?;
            (level, reason) = (due.0, Some(due.1));
        }
        let range = ranges.iter().find(|range| range.level == level).cloned();
        let group = range.map(|range| (range.group_of(user_id, period.label()), range));
        Ok(Location { group, level, reason, ..Location::default() })
    }
}

pub struct SeatRequest {
    cached: Arc<CachedPeriod>,
    user_id: String,
}

impl Request for SeatRequest {
    type Answer = Seat;

    const STATEMENTS_AT_ONCE: usize = 2;

    fn batch_size(&self) -> usize {
        100
    }

    fn may_join(&self, first: &Self) -> bool {
        Arc::ptr_eq(&self.cached, &first.cached)
    }

    async fn load(conn: &mut PgConnection, batch: &[Self]) -> Result<Vec<Seat>> {
        let user_ids = Vec::from_iter(batch.iter().map(|request| request.user_id.as_str()));
        divisions::seats_of(conn, &batch[0].cached.period, &user_ids).await
    }
}
