//! What a rebuild would do, without doing it.

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};
use sqlx::{FromRow, PgConnection};

use super::rebuild::{Previous, as_ordered, needs_rebuild, previous};
use crate::{
    error::Result,
    rules::{Number, job::Rebuild, period::Period},
    store::{Board, Results, RulesVersion, grouping::sizing, sql_file},
};

/// How many of those who rise, and of those who fall, are listed for a period.
const MOVERS: i32 = 5;

#[derive(Debug, Serialize, FromRow)]
pub struct Preview {
    pub period: String,
    pub players: i64,
    pub rescored: i64,
    pub rising: i64,
    pub falling: i64,
    #[sqlx(json)]
    pub movers: Vec<Mover>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Mover {
    pub user_id: String,
    pub group_id: Option<i32>,
    pub gain: i64,
    pub old_rank: Option<i64>,
    pub new_rank: Option<i64>,
    pub old_points: Option<Number>,
    pub new_points: Option<Number>,
}

impl Mover {
    pub fn ranks(&self) -> String {
        before_and_after(self.old_rank, self.new_rank)
    }

    pub fn points(&self) -> String {
        before_and_after(self.old_points, self.new_points)
    }
}

fn before_and_after<T: ToString>(old: Option<T>, new: Option<T>) -> String {
    [old, new].map(|value| value.map_or("none".to_owned(), |value| value.to_string())).join(" → ")
}

/// One preview for each period in which somebody's points or rank would change. It takes no lock, and
/// leaves a temporary table in `tx`, which the caller rolls back.
pub async fn preview(
    tx: &mut PgConnection,
    board: &Board,
    range: &[Period],
    order: &Rebuild,
    now: DateTime<Utc>,
) -> Result<Vec<Preview>> {
    sqlx::raw_sql(r#"CREATE TEMPORARY TABLE previewed (label text, user_id text COLLATE "C", points numeric)"#)
        .execute(&mut *tx)
        .await?;

    let mut previews = Vec::new();
    let mut last_label = None;
    for bounds in range {
        // Carry may yet open an idle period on its way to the present.
        let may_carry = board.settings.carry_over.0 > 0.0 && bounds.starts_at.is_none_or(|start| start <= now);
        if !may_carry && !needs_rebuild(tx, board, bounds, order, now).await? {
            last_label = None;
            continue;
        }
        let mut period = sizing::existing_or_sized(tx, board, bounds).await?;
        if board.is_final(&bounds.label) {
            period.results.get_or_insert(Results { closed_version: RulesVersion::BEFORE_ALL, version: 1 });
        }
        let period = as_ordered(period, order, order.reopen.then_some(RulesVersion::AFTER_ALL));
        let stored_carry = if last_label.is_none() { previous(tx, board, &period).await? } else { Previous::None };
        let preview: Preview = sql_file!("scores/preview_period")
            .expected_scores(board, &period, &stored_carry, None)?
            .bind("limit", MOVERS)
            .bind("reopens", order.reopen)
            .bind("previewed_label", last_label.replace(&bounds.label))
            .one(tx)
            .await?;
        previews.extend(Some(preview).filter(|preview| preview.rescored + preview.rising + preview.falling > 0));
    }
    Ok(previews)
}
