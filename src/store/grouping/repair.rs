//! Finding damage to the seats of a divided period, and mending it. One survey serves both, so what
//! `verify` promises is what a rebuild does.

use std::collections::{BTreeMap, HashSet};

use sqlx::{FromRow, PgConnection};

use super::{
    leagues::{self, Misplaced},
    mending,
    seats::{self, Mover},
};
use crate::{
    error::Result,
    rules::{division::Division, league::Reason},
    store::{Board, BoardPeriod, Difference, Sql, sql_file},
};

#[derive(FromRow)]
struct Range {
    first_group: i32,
    total_groups: i32,
    level: i32,
    segment: Option<String>,
    has_member_of_segment: bool,
    seats: i64,
    members: i64,
}

#[derive(FromRow)]
struct OddSeat {
    user_id: String,
    first_group: Option<i32>,
    total_groups: i32,
    level: Option<i32>,
    is_earned: bool,
    due: i32,
    due_reason: Reason,
    segment: Option<String>,
    present_segment: Option<String>,
    /// Whether the seat must be in that one.
    is_bound: bool,
    /// By hand or by a merge, so that a league which is lost need not be the one that is due.
    was_ever_placed: bool,
}

/// What is wrong, and what would put it right.
#[derive(Default)]
pub struct Survey {
    pub differences: Vec<Difference>,
    /// First group, number of groups, and seats given out.
    ranges: Vec<(i32, i32, i64)>,
    /// User, first group, whether the league is one that they earned, and the reason if they have lost theirs.
    seats: Vec<(String, i32, bool, Option<Reason>)>,
    /// Those whose old seat cannot be told.
    moves: Vec<Mover>,
    reasons: Vec<(String, Reason)>,
}

/// The users who are `missing` have lost their rows. `trusts_past` is false if the periods that its leagues follow from may be damaged too.
pub async fn survey(
    conn: &mut PgConnection,
    board: &Board,
    period: &BoardPeriod,
    missing: &[String],
    trusts_past: bool,
) -> Result<Survey> {
    let Some(division) = &period.division else { return Ok(Survey::default()) };
    let knows_leagues = trusts_past && division.leagues.is_some() && !division.is_provisional;
    let misplaced = if knows_leagues { leagues::misplaced(conn, board, period).await? } else { Vec::new() };
    // A reopening may have left a seat as it was, and a dropped period may have been reopened.
    let is_wrong = |user: &&Misplaced| !user.predates_reopening && (user.has_source || board.kept_from.is_empty());
    let (wrong, excused): (Vec<_>, Vec<_>) = misplaced.iter().partition(is_wrong);
    let excused: HashSet<&String> =
        excused.into_iter().filter(|user| user.must_move()).map(|user| &user.user_id).collect();

    let is_unmended = mending::is_any_pending(conn, &[period.id]).await?;
    let query = sql_file!("grouping/odd_seats")
        .board(board)
        .period(period)
        .bind("is_unmended", is_unmended)
        .bind("missing", missing);
    let query =
        query.bind("user_ids", Vec::from_iter(wrong.iter().filter(|user| user.must_move()).map(|user| &user.user_id)));
    let odd: Vec<OddSeat> = query.planned_each_time().rows(conn).await?;
    let ranges: Vec<Range> = sql_file!("grouping/count_seats").period(period).planned_each_time().rows(conn).await?;
    let mut ranges = BTreeMap::from_iter(ranges.into_iter().map(|range| (range.first_group, range)));

    let is_fixed = board.is_frozen(period) && !is_unmended;
    let (mut survey, mut homeless) = (Survey::default(), Vec::new());
    wrong.into_iter().for_each(|user| survey.correct_reason(period, user));
    for seat in odd {
        let range = seat.first_group.and_then(|first_group| ranges.get_mut(&first_group));
        let level = match seat.is_earned && knows_leagues && !excused.contains(&seat.user_id) {
            true => seat.due,
            false => range.as_ref().map(|range| range.level).or(seat.level).unwrap_or(seat.due),
        };
        let segment = seat.right_segment(range.as_deref());
        match range {
            Some(range) if range.level == level && Some(&range.segment) == segment.as_ref() => {
                survey.keep(period, seat, range)
            }
            range => {
                range.into_iter().for_each(|range| range.members -= 1);
                homeless.push((seat, level, segment));
            }
        }
    }
    survey.count(period, division, &mut ranges);
    homeless.sort_by_key(|(seat, ..)| seat.level.is_none() && seat.was_ever_placed);
    homeless.into_iter().for_each(|homeless| survey.house(period, homeless, &mut ranges, is_fixed));
    for range in ranges.values().filter(|range| range.members > range.seats) {
        survey.thin(conn, period, range, is_fixed).await?;
    }
    Ok(survey)
}

impl Survey {
    fn correct_reason(&mut self, period: &BoardPeriod, user: &Misplaced) {
        if !user.must_move() {
            let reasons = [user.stored_reason, Some(user.due_reason)].map(|reason| reason.map(Reason::name));
            self.differences.push(Difference::new(period.label(), Some(&user.user_id), "reason", reasons));
        }
        if user.stored_reason.is_some() {
            self.reasons.push((user.user_id.clone(), user.due_reason));
        }
    }

    /// The row is in the right range, and describes it wrongly.
    fn keep(&mut self, period: &BoardPeriod, seat: OddSeat, range: &Range) {
        self.differences.push(seat.difference(period, range.level, Some(range)));
        self.seats.push((seat.user_id, range.first_group, false, None));
    }

    /// Puts the ranges' own numbers right. Every wave of a league and segment but its last has given out all its seats.
    fn count(&mut self, period: &BoardPeriod, division: &Division, ranges: &mut BTreeMap<i32, Range>) {
        let mut seen = HashSet::new();
        for range in ranges.values_mut().rev() {
            let is_last = seen.insert((range.level, range.segment.clone()));
            let wave = division.groups_per_wave.map(|groups| i64::from(groups.get()));
            let full = wave.zip(division.group_size).map_or(i64::MAX, |(groups, size)| groups * i64::from(size.get()));
            let seats = if is_last || wave.is_none() { range.seats.max(range.members).min(full) } else { full };
            let total_groups =
                wave.map_or(if division.ranks_segments() { 1 } else { range.total_groups }, |groups| groups as i32);
            let numbers =
                [("seats", [range.seats, seats]), ("groups", [range.total_groups.into(), total_groups.into()])];
            for (what, numbers) in numbers.into_iter().filter(|(_, [stored, expected])| stored != expected) {
                let what = format!("{what} of the range from group {}", range.first_group);
                self.differences.push(Difference::new(
                    period.label(),
                    None,
                    &what,
                    numbers.map(|n| Some(n.to_string())),
                ));
            }
            if (range.seats, range.total_groups) != (seats, total_groups) {
                self.ranges.push((range.first_group, total_groups, seats));
                (range.seats, range.total_groups) = (seats, total_groups);
            }
        }
    }

    /// A user's leaving left a seat empty. If no other could be theirs, they get it back.
    fn house(
        &mut self,
        period: &BoardPeriod,
        (seat, level, segment): (OddSeat, i32, Option<Option<String>>),
        ranges: &mut BTreeMap<i32, Range>,
        is_fixed: bool,
    ) {
        let is_anywhere = seat.level.is_none() && seat.was_ever_placed;
        // If only the period before speaks for this league, that may be the damaged one.
        let is_hearsay = is_fixed && seat.level.is_some_and(|own| own != level);
        let could_be_theirs = |range: &&mut Range| {
            range.members < range.seats
                && (is_anywhere || range.level == level)
                && segment.as_ref().is_none_or(|segment| *segment == range.segment)
        };
        let mut vacant = Vec::from_iter(ranges.values_mut().filter(could_be_theirs).filter(|_| !is_hearsay));
        if let [range] = &mut vacant[..] {
            range.members += 1;
            self.differences.push(seat.difference(period, range.level, Some(range)));
            let (is_lost, is_due) = (seat.level.is_none(), range.level == seat.due);
            let reason = is_lost.then_some(if is_due { seat.due_reason } else { Reason::Placed });
            self.seats.push((seat.user_id, range.first_group, is_lost && is_due, reason));
        } else {
            self.differences.push(Difference { is_lost: is_fixed, ..seat.difference(period, level, None) });
            let reason = seat.level.is_none().then_some(seat.due_reason);
            let segment = segment.unwrap_or(seat.present_segment);
            self.moves.push(Mover { user_id: seat.user_id, level, segment, reason });
        }
    }

    /// Who came last to an overfull wave cannot be told, so those with the fewest points leave it.
    async fn thin(
        &mut self,
        conn: &mut PgConnection,
        period: &BoardPeriod,
        range: &Range,
        is_fixed: bool,
    ) -> Result<()> {
        let what = format!("users in the groups from {}", range.first_group);
        let numbers = [range.members.to_string(), format!("at most {}", range.seats)].map(Some);
        self.differences
            .push(Difference { is_lost: is_fixed, ..Difference::new(period.label(), None, &what, numbers) });
        let query = "SELECT user_id FROM weekboard.scores WHERE period_id = :period_id AND {{whole_period}} \
                       AND first_group = :first_group AND user_id <> ALL (:user_ids) ORDER BY points, user_id LIMIT :limit";
        let placed = self.seats.iter().map(|seat| &seat.0).chain(self.moves.iter().map(|mover| &mover.user_id));
        let query = Sql::new(query).period(period).bind("first_group", range.first_group);
        let query = query.bind("user_ids", Vec::from_iter(placed)).bind("limit", range.members - range.seats);
        let mover = |user_id| Mover { user_id, level: range.level, segment: range.segment.clone(), reason: None };
        self.moves.extend(query.column(conn).await?.into_iter().map(mover));
        Ok(())
    }

    /// The caller has held the period since before the survey, and then revises it.
    pub async fn apply(self, tx: &mut PgConnection, board: &Board, period: &BoardPeriod) -> Result<()> {
        let (first_groups, group_counts, seats): (Vec<_>, Vec<_>, Vec<_>) = self.ranges.into_iter().collect();
        let update = "UPDATE weekboard.group_ranges g SET total_groups = n.total_groups, seats = n.seats \
                      FROM unnest(:first_groups, :group_counts, :seats) AS n (first_group, total_groups, seats) \
                      WHERE period_id = :period_id AND g.first_group = n.first_group";
        let update = Sql::new(update).period(period).bind("first_groups", first_groups);
        update.bind("group_counts", group_counts).bind("seats", seats).run(tx).await?;

        let user_ids = self.seats.iter().map(|seat| &seat.0).chain(self.moves.iter().map(|mover| &mover.user_id));
        let insert = "INSERT INTO weekboard.scores (user_id, period_id, label, total_groups, tally, own_points) \
                      SELECT unnest(:user_ids), :period_id, :label, 1, '{}', 0 ON CONFLICT DO NOTHING";
        Sql::new(insert).period(period).bind("user_ids", Vec::from_iter(user_ids)).run(tx).await?;

        let (user_ids, first_groups, are_earned, reasons): (Vec<_>, Vec<_>, Vec<_>, Vec<_>) =
            self.seats.into_iter().collect();
        let update = sql_file!("grouping/reseat_users").board(board).period(period).bind("user_ids", user_ids);
        update
            .bind("first_groups", first_groups)
            .bind("are_earned", are_earned)
            .bind("reasons", reasons)
            .run(tx)
            .await?;
        seats::move_users(tx, period, self.moves).await?;
        leagues::set_reasons(tx, period, self.reasons).await
    }
}

impl OddSeat {
    /// `None` if it cannot be told. A row that its range contradicts has come from another range, unless this one has
    /// a seat for it and a member who agrees.
    fn right_segment(&self, range: Option<&Range>) -> Option<Option<String>> {
        match range {
            _ if self.is_bound => Some(self.present_segment.clone()),
            Some(range) if range.members <= range.seats && range.has_member_of_segment => Some(range.segment.clone()),
            _ => self.first_group.map(|_| self.segment.clone()),
        }
    }

    fn difference(&self, period: &BoardPeriod, level: i32, range: Option<&Range>) -> Difference {
        let groups = |first_group: i32, total_groups: i32| format!("one of {total_groups} from {first_group}");
        let stored = self.first_group.map(|first_group| groups(first_group, self.total_groups));
        let expected = range.map_or("a new seat".to_owned(), |range| groups(range.first_group, range.total_groups));
        let (what, values) = match period.top_level().map(|_| level) {
            level if level != self.level => {
                ("league", [self.level, level].map(|level| Some(period.league_name(level?))))
            }
            _ if stored.as_ref() != Some(&expected) => ("group", [stored, Some(expected)]),
            // Attributes are private, and this may be logged.
            _ if range.is_some_and(|range| range.segment != self.segment) => {
                ("segment", [Some("another".to_owned()), Some("that of the group".to_owned())])
            }
            _ => ("board of the seat", [Some("another".to_owned()), Some("this one".to_owned())]),
        };
        Difference::new(period.label(), Some(&self.user_id), what, values)
    }
}
