//! From a request to its period, its group and that group's scores.

use std::sync::Arc;

use chrono::{DateTime, Utc};
use tokio::sync::watch;

use super::{
    RankingRequest, RankingResult, Rankings, Subject,
    cache::{
        period::{CachedPeriod, Topic},
        small_groups::SMALL,
    },
    location::Location,
    request::Scores,
};
use crate::{
    engine::{Role, periods::neighbour_at},
    error::{Error, Result},
    rules::{
        closing::PeriodStatus,
        league::League,
        period::Period,
        table::{Rows, Table},
    },
    store::{Board, BoardPeriod, Change, scores},
};

/// Where to put subscriptions. Each is made before its read, so that no change can fall in between.
type Watcher<'a> = Option<&'a mut Vec<watch::Receiver<()>>>;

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
                let location = Box::pin(self.locate_among(period, ranges, &request.subject)).await?;
                let loaded = nobody(request, &location, period);
                (period, location, loaded)
            }
        };
        (bounds.starts_at, bounds.ends_at) = (period.bounds.starts_at, period.bounds.ends_at);
        // An open period's own row says whether it is final, so that the flag and the scores go together.
        let is_final = if cached.is_some() { period.results.is_some() } else { board.is_final(&bounds.label) };
        let league = period.division.as_ref().and_then(|division| division.status(location.level));
        let unranked = match request.subject.caller().filter(|caller| !scores.list(caller)) {
            Some(_) if location.unranked.is_some() => location.unranked.clone(),
            Some(caller) => Some(Box::pin(self.unranked.get(caller)).await?),
            None => None,
        };
        let mut opt_outs = unranked.iter().flat_map(|user| &user.opt_outs).flatten();
        let opted_out = opt_outs.any(|(board_id, opt_out)| *board_id == board.id && opt_out.covers(&bounds));
        let (has_segments, ranks_segments) = (period.segment_by().is_some(), period.ranks_segments());
        let period = PeriodStatus::new(bounds, &board.schedule, is_final);
        Ok(RankingResult {
            request,
            board,
            period,
            location,
            has_segments,
            ranks_segments,
            league,
            scores,
            unranked,
            opted_out,
            up_to_date,
        })
    }

    pub(super) async fn current_leagues(&self, board: &str) -> Result<Vec<League>> {
        self.catalog.follow_timeline();
        let board = self.catalog.board(board).await?;
        let leagues = match self.find_period(&board, "current", self.clock.now()).await?.1 {
            Some(cached) => cached.period.division.as_ref().and_then(|division| division.leagues.clone()),
            None => board.settings.leagues.clone(),
        };
        Ok(leagues.unwrap_or_default())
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
        cached: &Arc<CachedPeriod>,
        request: &RankingRequest,
        mut watcher: Watcher<'_>,
    ) -> Result<(Location, Loaded)> {
        let (period, subject) = (&cached.period, &request.subject);
        if let Some(range) = period.whole_range() {
            let location = Location::in_plain(subject, period, range)?;
            return self.load(cached, request, &location, watcher).await.map(|loaded| (location, loaded));
        }
        if let Subject::User(user_id) = subject
            && let Some(group_id) = self.catalog.hints.get(period.id, user_id)
            && let Some(location) = cached.known_range(group_id).map(|range| Location::of_group(group_id, range))
            && let loaded = self.load(cached, request, &location, watcher.as_deref_mut()).await?
            && loaded.0.contain(user_id)
        {
            return Ok((location, loaded));
        }

        if let Some((watcher, Subject::User(user_id))) = watcher.as_deref_mut().zip(Some(subject)) {
            watcher.push(cached.watch(Topic::User(user_id.as_str().into())));
        }
        let mut location = Box::pin(self.locate(cached, subject)).await?;
        if let Some(watcher) = watcher.as_deref_mut()
            && location.group.is_none()
            && period.ranks_segments()
            && matches!(subject, Subject::User(_))
        {
            watcher.push(cached.awaited_segments.watch(location.segment));
            location = Box::pin(self.locate(cached, subject)).await?;
        }
        let loaded = self.load(cached, request, &location, watcher).await?;
        if let (Subject::User(user_id), &Some((group_id, ref range))) = (subject, &location.group) {
            cached.remember(range.clone());
            self.catalog.hints.set(period.id, user_id, group_id);
            // Their rivals will ask too.
            if let Scores::Whole(table) = &loaded.0
                && table.user_ids().len() <= SMALL
            {
                table.user_ids().for_each(|rival| self.catalog.hints.set(period.id, rival, group_id));
            }
        }
        Ok((location, loaded))
    }

    async fn load(
        &self,
        cached: &CachedPeriod,
        request: &RankingRequest,
        location: &Location,
        watcher: Watcher<'_>,
    ) -> Result<Loaded> {
        let period = &cached.period;
        match (&request.subject, &location.group) {
            (Subject::Friends { caller, friends }, _) => {
                let user_ids: Vec<&str> = friends.iter().chain([caller]).map(String::as_str).collect();
                let (db, revision) = (&self.groups.db, Some(period.revision));
                let rows = db.run(async |conn| scores::of_users(conn, period.id, revision, &user_ids).await).await?;
                Ok((Scores::Whole(Arc::new(Table::new(rows, period.order, None))), true))
            }
            (_, None) => Ok(nobody(request, location, period)),
            (subject, &Some((group_id, _))) => {
                if let Some(watcher) = watcher {
                    watcher.push(cached.watch(Topic::Group(group_id)));
                }
                self.groups.get(cached, group_id, period.quota(location.level), subject.caller(), request.paging).await
            }
        }
    }
}

fn nobody(request: &RankingRequest, location: &Location, period: &BoardPeriod) -> Loaded {
    let quota = period.quota(location.level).filter(|_| !matches!(request.subject, Subject::Friends { .. }));
    (Scores::Whole(Arc::new(Table::new(Rows::default(), period.order, quota))), true)
}
