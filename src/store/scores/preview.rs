//! Runs a rebuild's own statements, period by period, into temporary tables. It takes no lock that others need.

use chrono::{DateTime, Utc};
use sqlx::{FromRow, PgConnection, types::Json};

use super::{
    carry,
    rebuild::{Previous, as_ordered, needs_rebuild, previous},
};
use crate::{
    error::Result,
    rules::{
        job::Rebuild,
        period::Period,
        preview::{PeriodPreview, WrongLeague},
    },
    store::{
        Board, BoardPeriod, PeriodId, Results, RulesVersion, Sql,
        grouping::{
            divisions,
            leagues::{self, Misplaced},
            sizing::{self, Counts},
        },
        periods, sql_file, sql_text,
    },
};

const DUE_LEAGUES: &str = sql_text!("scores/previewed_due_leagues");

#[derive(FromRow)]
pub struct Previewed {
    #[sqlx(flatten)]
    pub changes: PeriodPreview,
    pub digest: String,
    sampled: i64,
}

/// The periods must come in order, in one transaction that the caller rolls back.
pub struct Previewer<'a> {
    board: &'a Board,
    order: &'a Rebuild,
    now: DateTime<Utc>,
    limit: u16,
    /// The label and id of the last period that was previewed, and whether it was reopened.
    last: Option<(String, PeriodId, bool)>,
    players: Counts,
}

impl<'a> Previewer<'a> {
    /// `order` has labels for both of its ends.
    pub async fn begin(
        tx: &mut PgConnection,
        board: &'a Board,
        order: &'a Rebuild,
        now: DateTime<Utc>,
        limit: u16,
    ) -> Result<Self> {
        sqlx::raw_sql(sql_text!("scores/begin_preview")).execute(tx).await?;
        Ok(Self { board, order, now, limit, last: None, players: Counts::new() })
    }

    /// `None` if the rebuild would pass it over. With `is_final`, it is final by the time that the rebuild comes to it.
    pub async fn period(
        &mut self,
        tx: &mut PgConnection,
        bounds: &Period,
        is_final: bool,
    ) -> Result<Option<Previewed>> {
        let Self { board, order, now, .. } = *self;
        if !needs_rebuild(tx, board, bounds, order, now).await? && (is_final || !self.carry_opens(tx, bounds).await?) {
            return Ok(None);
        }
        let (mut period, expected_players) = match periods::find(tx, board.id, &bounds.label).await? {
            Some(period) => (period, None),
            None => {
                let players = sizing::players_after(tx, board, bounds, &self.players).await?;
                (BoardPeriod::unopened(board, bounds.clone(), &players), Some(players))
            }
        };
        if is_final {
            period.results.get_or_insert(Results { closed_version: RulesVersion::BEFORE_ALL, version: 1 });
        }
        let was_late = board.is_late(&bounds.label, now);
        let period = as_ordered(board, period, order, was_late, order.reopen.then_some(RulesVersion::AFTER_ALL));
        let seats_by_league = self.seat_newcomers(tx, &period, expected_players).await?;

        let (division, sample) = (period.division.as_ref(), sizing::sizing_sample(&period));
        let previewed: Previewed = sql_file!("scores/preview_period")
            .rebuilt_scores("{{actual_scores}} UNION ALL SELECT * FROM pg_temp.previewed_seats")
            .expected_scores(board, &period, &self.previous(tx, &period).await?, None)?
            .include("digest", sql_text!("scores/digest"))
            .include("ranks", "SELECT * FROM future")
            .bind("stays_final", is_final && !order.reopen)
            .bind("leagues", division.and_then(|division| division.leagues.as_ref()).map(Json))
            .bind("group_size", division.and_then(|division| division.group_size).map(|size| size.get() as i32))
            .bind("has_next", bounds.label < order.to)
            .bind("sample", sample as i32)
            .bind("limit", i64::from(self.limit))
            .one(tx)
            .await?;
        let estimate = || vec![previewed.sampled as u64 * u64::from(period.total_groups.get()) / u64::from(sample)];
        self.players.insert(bounds.label.clone(), seats_by_league.unwrap_or_else(estimate));
        self.last = Some((bounds.label.clone(), period.id, is_final && order.reopen));
        Ok(Some(previewed))
    }

    /// The id of the period before, and whether it was reopened, if it has been previewed.
    fn before(&self, bounds: &Period) -> Option<(PeriodId, bool)> {
        let (before, (label, id, is_reopened)) =
            self.board.settings.calendar().before(bounds).zip(self.last.as_ref())?;
        (before.label == *label).then_some((*id, *is_reopened))
    }

    /// Whether carry would open an idle period on its way to the present, once the rebuild has passed it over.
    async fn carry_opens(&self, tx: &mut PgConnection, bounds: &Period) -> Result<bool> {
        let takes_carry = self.board.settings.carry_over.0 > 0.0 && bounds.starts_at <= Some(self.now);
        match self.before(bounds).filter(|_| takes_carry) {
            Some((id, _)) => Ok(!carry::is_ruled_out(tx, id).await?),
            None => Ok(false),
        }
    }

    async fn previous(&self, tx: &mut PgConnection, period: &BoardPeriod) -> Result<Previous> {
        Ok(match (previous(tx, self.board, period).await?, self.before(&period.bounds)) {
            (stored @ Previous::Gone, _) | (stored, None) => stored,
            (_, Some((id, is_reopened))) => Previous::Previewed { transfers_of: (!is_reopened).then_some(id) },
        })
    }

    /// Returns the seats that each league would have given out, unless it is a plain period. One that has yet to open
    /// comes with the players that it would be sized for.
    async fn seat_newcomers(
        &self,
        tx: &mut PgConnection,
        period: &BoardPeriod,
        expected_players: Option<Vec<u64>>,
    ) -> Result<Option<Vec<u64>>> {
        let (board, Some(division)) = (self.board, &period.division) else { return Ok(None) };
        let mut seats = sizing::players_by_league(tx, period).await?;
        // In a statement of its own, since Citus cannot plan the ledger together with the leagues that are due.
        let newcomers = Sql::new("{{newcomers}}").filter(board, &period.filter).period(period);
        let user_ids: Vec<String> = newcomers.planned_each_time().column(tx).await?;
        if !user_ids.is_empty() {
            let scratch_id = sql_file!("scores/scratch_period").period(period).value(tx).await?;
            let ranges = expected_players.map(|players| board.settings.first_ranges(&players)).unwrap_or_default();
            divisions::insert(tx, scratch_id, division, &ranges).await?;
            let seat = sql_file!("scores/preview_seats").include("due_leagues", DUE_LEAGUES);
            let seat = seat.board(board).period(period).bind("user_ids", user_ids).bind("target_id", scratch_id);
            for (level, newcomers) in seat.planned_each_time().rows::<(i32, i64)>(tx).await? {
                seats[level as usize] += newcomers as u64;
            }
        }
        Ok(Some(seats))
    }

    /// Who would be in the wrong league in the running period. It must not have been previewed yet.
    pub async fn misplaced(&self, tx: &mut PgConnection) -> Result<Vec<WrongLeague>> {
        let Some(period) = leagues::running(tx, self.board, self.now).await? else { return Ok(Vec::new()) };
        let named = |Misplaced { user_id, stored, due, .. }| WrongLeague {
            user_id,
            league: period.league_name(stored),
            due: period.league_name(due),
        };
        Ok(leagues::misplaced_by(tx, self.board, &period, DUE_LEAGUES)
            .await?
            .into_iter()
            .filter(Misplaced::must_move)
            .map(named)
            .collect())
    }
}

/// That of a period's standings as they are, which a preview's must match.
pub async fn digest(conn: &mut PgConnection, period_id: PeriodId) -> Result<String> {
    let query = Sql::new(sql_text!("scores/digest"))
        .include("ranks", "SELECT * FROM weekboard._ranks WHERE period_id = :period_id");
    query.bind("period_id", period_id).planned_each_time().value(conn).await
}
