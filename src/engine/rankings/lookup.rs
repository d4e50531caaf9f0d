//! From a request to its period, its group and that group's scores.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use tokio::sync::watch;

use super::{
    RankingRequest, RankingResult, Rankings, Subject,
    cache::{
        groups::SMALL,
        period::{CachedPeriod, Topic},
    },
    request::Scores,
};
use crate::{
    engine::{Role, periods::neighbour_at},
    error::{Error, Result},
    rules::{
        closing::PeriodStatus,
        division::GroupRange,
        league::Quota,
        period::Period,
        table::{Rows, Table},
    },
    store::{
        Board, BoardPeriod, Change,
        grouping::{divisions, leagues},
        scores,
    },
};

/// Where to put subscriptions. Each is made before its read, so that no change can fall in between.
type Watcher<'a> = Option<&'a mut Vec<watch::Receiver<()>>>;

/// Where a user is, or a group.
#[derive(Clone, Copy)]
struct Location {
    /// `None` in waves, for one who has not scored.
    group: Option<(u32, GroupRange)>,
    level: usize,
}

impl Location {
    fn of_group(group_id: u32, range: GroupRange) -> Self {
        Self { group: Some((group_id, range)), level: range.level }
    }

    fn of_user(user_id: &str, period: &BoardPeriod, range: GroupRange) -> Self {
        Self::of_group(range.group_of(user_id, period.label()), range)
    }

    fn quota(self, period: &BoardPeriod) -> Option<Quota> {
        period.quota(self.level)
    }
}

/// Scores, and whether they include every change that has been applied.
type Loaded = (Scores, bool);

impl Rankings {
    pub(super) async fn get_and_watch<'r>(
        &self,
        request: &'r RankingRequest,
        mut watcher: Watcher<'_>,
    ) -> Result<RankingResult<'r>> {
        loop {
            let timeline = self.catalog.follow_timeline();
            match self.try_get(request, watcher.as_deref_mut()).await {
                Err(Error::Revised) => {}
                // The read itself has met another database, where the ids that it used may mean something else.
                Ok(_) if self.catalog.follow_timeline() != timeline => {}
                result => return result,
            }
        }
    }

    async fn try_get<'r>(&self, request: &'r RankingRequest, watcher: Watcher<'_>) -> Result<RankingResult<'r>> {
        let board = self.catalog.board(&request.board).await?;
        let (mut bounds, cached) = self.find_period(&board, &request.period, self.clock.now()).await?;
        let unopened;
        let (period, location, (scores, up_to_date)) = match &cached {
            Some(cached) => {
                let found = self.read(cached, request, watcher).await;
                if let Err(Error::Revised) = found {
                    // The change log has yet to say so.
                    self.catalog.apply(&Change::Periods(vec![cached.period.id]));
                }
                let (location, loaded) = found?;
                (&cached.period, location, loaded)
            }
            None => {
                unopened = self.catalog.periods.unopened(&board, &bounds).await?;
                let (period, ranges) = &unopened;
                let location = Box::pin(self.locate_among(&board, period, ranges, &request.subject)).await?;
                (period, location, nobody(request, location, period))
            }
        };
        (bounds.starts_at, bounds.ends_at) = (period.bounds.starts_at, period.bounds.ends_at);
        // An open period's own row says whether it is final, so that the flag and the scores go together.
        let is_final = if cached.is_some() { period.results.is_some() } else { board.is_final(&bounds.label) };
        let league = period.division.as_ref().and_then(|division| division.status(location.level));
        let period = PeriodStatus::new(bounds, &board.schedule, is_final);
        let profile = match request.subject.caller().filter(|caller| !scores.contain(caller)) {
            Some(unscored) => Box::pin(self.profiles.get(unscored)).await?,
            None => None,
        };
        Ok(RankingResult { profile, request, board, period, group: location.group, league, scores, up_to_date })
    }

    async fn find_period(
        &self,
        board: &Board,
        name: &str,
        now: DateTime<Utc>,
    ) -> Result<(Period, Option<Arc<CachedPeriod>>)> {
        let bounds = board.period(name, now)?;
        // The current period opens by being read.
        let opens = bounds.contains(now) && self.role != Role::Reader && self.clock.check().is_ok();
        let cached = self.catalog.periods.get(board, &bounds, opens).await?;
        let current = cached.as_ref().filter(|_| name == "current");
        match current.and_then(|cached| neighbour_at(board, &cached.period.bounds, now)) {
            Some(neighbour) => Ok((neighbour.clone(), self.catalog.periods.get(board, &neighbour, opens).await?)),
            None => Ok((bounds, cached)),
        }
    }

    async fn read(
        &self,
        cached: &CachedPeriod,
        request: &RankingRequest,
        mut watcher: Watcher<'_>,
    ) -> Result<(Location, Loaded)> {
        let (period, subject) = (&cached.period, &request.subject);
        if let Some(range) = period.whole_range() {
            let location = match subject {
                Subject::Group(id) => group_among(*id, period, &[range])?,
                Subject::User(caller) | Subject::Friends { caller, .. } => Location::of_user(caller, period, range),
            };
            return Ok((location, self.load(cached, request, location, watcher).await?));
        }
        if let Subject::User(user_id) = subject
            && let Some(group_id) = self.hints.get(period.id, user_id)
            && let Some(location) = cached.known_range(group_id).map(|range| Location::of_group(group_id, range))
            && let loaded = self.load(cached, request, location, watcher.as_deref_mut()).await?
            && loaded.0.contain(user_id)
        {
            return Ok((location, loaded));
        }

        if let Some((watcher, Subject::User(user_id))) = watcher.as_deref_mut().zip(Some(subject)) {
            watcher.push(cached.watch(Topic::User(user_id.as_str().into())));
        }
        let location = Box::pin(self.locate(cached, subject)).await?;
        let loaded = self.load(cached, request, location, watcher).await?;
        if let (Subject::User(user_id), Some((group_id, range))) = (subject, location.group) {
            cached.remember(range);
            self.hints.set(period.id, user_id, group_id);
            // Their rivals will ask too.
            if let Scores::Whole(table) = &loaded.0
                && table.user_ids().len() <= SMALL
            {
                table.user_ids().for_each(|rival| self.hints.set(period.id, rival, group_id));
            }
        }
        Ok((location, loaded))
    }

    /// Asks PostgreSQL, in an open period with waves or leagues.
    async fn locate(&self, cached: &CachedPeriod, subject: &Subject) -> Result<Location> {
        let (db, period) = (&self.groups.db, &cached.period);
        match subject {
            Subject::Group(id) if let Some(range) = cached.known_range(*id) => Ok(Location::of_group(*id, range)),
            Subject::Group(id) => {
                let range = db.run(async |conn| divisions::range_of_group(conn, period, *id).await).await?;
                group_among(*id, period, range.inspect(|range| cached.remember(*range)).as_slice())
            }
            Subject::User(caller) | Subject::Friends { caller, .. } => {
                let (range, level) = db.run(async |conn| divisions::seat_of(conn, period, caller).await).await?;
                Ok(range.map_or(Location { group: None, level }, |range| Location::of_user(caller, period, range)))
            }
        }
    }

    /// In a period that has not opened.
    async fn locate_among(
        &self,
        board: &Board,
        period: &BoardPeriod,
        ranges: &[GroupRange],
        subject: &Subject,
    ) -> Result<Location> {
        let user_id = match subject {
            Subject::Group(id) => return group_among(*id, period, ranges),
            Subject::User(caller) | Subject::Friends { caller, .. } => caller,
        };
        let mut level = period.top_level().unwrap_or(0) as usize;
        if level > 0 {
            let earned =
                self.groups.db.run(async |conn| leagues::next_level(conn, board, period.label(), user_id).await);
            level = level.min(earned.await?);
        }
        let range = ranges.iter().find(|range| range.level == level);
        Ok(range.map_or(Location { group: None, level }, |range| Location::of_user(user_id, period, *range)))
    }

    async fn load(
        &self,
        cached: &CachedPeriod,
        request: &RankingRequest,
        location: Location,
        watcher: Watcher<'_>,
    ) -> Result<Loaded> {
        let period = &cached.period;
        match (&request.subject, location.group) {
            (Subject::Friends { caller, friends }, _) => {
                let user_ids: Vec<&str> = friends.iter().chain([caller]).map(String::as_str).collect();
                let (db, revision) = (&self.groups.db, Some(period.revision));
                let rows = db.run(async |conn| scores::of_users(conn, period.id, revision, &user_ids).await).await?;
                Ok((Scores::Whole(Arc::new(Table::new(rows, period.order, None))), true))
            }
            (_, None) => Ok(nobody(request, location, period)),
            (subject, Some((group_id, _))) => {
                if let Some(watcher) = watcher {
                    watcher.push(cached.watch(Topic::Group(group_id)));
                }
                self.groups.get(cached, group_id, location.quota(period), subject.caller(), request.paging).await
            }
        }
    }
}

fn group_among(id: u32, period: &BoardPeriod, ranges: &[GroupRange]) -> Result<Location> {
    let label = period.label();
    let range = ranges.iter().find(|range| range.contains(id)).ok_or_else(|| match period.division {
        None => Error::NotFound(format!("{label} has groups 0 to {}, not {id}", period.total_groups.get() - 1)),
        Some(_) => Error::NotFound(format!("{label} has no group {id}")),
    })?;
    Ok(Location::of_group(id, *range))
}

fn nobody(request: &RankingRequest, location: Location, period: &BoardPeriod) -> Loaded {
    let quota = location.quota(period).filter(|_| !matches!(request.subject, Subject::Friends { .. }));
    (Scores::Whole(Arc::new(Table::new(Rows::default(), period.order, quota))), true)
}
