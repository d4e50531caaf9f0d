//! What a rebuild would do.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Number;

#[derive(Serialize, ToSchema)]
pub struct Preview {
    /// A rebuild that names it stops at a final period that no longer comes out as previewed. It lasts a week.
    pub preview_id: String,
    /// What else the result depends on, such as events that have been deleted.
    #[schema(required)]
    pub note: Option<String>,
    /// Those in which somebody's points, rank or outcome would change.
    pub periods: Vec<PeriodPreview>,
    /// Whether the changed points would be carried into periods after the range.
    pub carry_runs_on: bool,
    /// How many users of the running period a reopening would leave in the wrong league, unless it moves them.
    pub misplaced_total: usize,
    /// The first of those.
    pub misplaced: Vec<WrongLeague>,
}

#[derive(Serialize, ToSchema, sqlx::FromRow)]
pub struct PeriodPreview {
    pub period: String,
    pub players: i64,
    /// How many would have other points.
    pub rescored: i64,
    pub rising: i64,
    pub falling: i64,
    /// How many would have another place in a top three, or another outcome.
    pub top_changes_total: i64,
    /// The first of those, by group and rank.
    #[sqlx(json)]
    pub top_changes: Vec<Mover>,
    /// How many others would have another rank.
    pub other_changes_total: i64,
    /// Those of them who would move furthest.
    #[sqlx(json)]
    pub other_changes: Vec<Mover>,
}

/// What is old is null for a newcomer, and what is new for one who would leave the ranking.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Mover {
    pub user_id: String,
    pub group_id: i32,
    /// Ranks gained.
    pub gain: i64,
    pub old_rank: Option<i64>,
    pub new_rank: Option<i64>,
    pub old_points: Option<Number>,
    pub new_points: Option<Number>,
    pub old_outcome: Option<String>,
    pub new_outcome: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct WrongLeague {
    pub user_id: String,
    pub league: String,
    /// The league that they should be in.
    pub due: String,
}

impl Preview {
    /// How many users each list has, unless more are asked for.
    pub const USUAL_LIMIT: u16 = 10;
}

impl PeriodPreview {
    pub fn changes_anything(&self) -> bool {
        self.rescored + self.top_changes_total + self.other_changes_total > 0
    }

    /// The lists that are not empty, each under a heading that says whether it is cut.
    pub fn lists(&self) -> Vec<(String, &[Mover])> {
        let lists = [
            ("Top threes and outcomes", &self.top_changes, self.top_changes_total),
            ("Other moves", &self.other_changes, self.other_changes_total),
        ];
        let shown = lists.into_iter().filter(|(_, movers, _)| !movers.is_empty());
        shown.map(|(title, movers, total)| (heading(title, movers.len(), total as usize), &movers[..])).collect()
    }
}

pub fn heading(title: &str, listed: usize, total: usize) -> String {
    if listed < total { format!("{title}, cut to {listed} of {total}") } else { title.to_owned() }
}

impl Mover {
    pub fn ranks(&self) -> String {
        before_and_after(self.old_rank, self.new_rank)
    }

    pub fn points(&self) -> String {
        before_and_after(self.old_points, self.new_points)
    }

    /// `None` without leagues.
    pub fn outcomes(&self) -> Option<String> {
        let (old, new) = (self.old_outcome.as_ref(), self.new_outcome.as_ref());
        if old == new { old.cloned() } else { Some(before_and_after(old, new)) }
    }
}

fn before_and_after<T: ToString>(old: Option<T>, new: Option<T>) -> String {
    [old, new].map(|value| value.map_or("none".to_owned(), |value| value.to_string())).join(" → ")
}
