//! Users' results in past periods.

use std::{collections::HashMap, sync::Arc};

use serde_json::value::RawValue;
use sqlx::{FromRow, PgConnection};

use crate::{
    error::Result,
    rules::{division::Division, league::Reason, period::Period},
    store::{Board, PeriodId, sql_file},
};

#[derive(FromRow)]
pub struct PastResult {
    #[sqlx(flatten)]
    pub period: Period,
    pub is_final: bool,
    pub total_groups: i32,
    pub first_group: i32,
    pub group_id: i32,
    pub level: Option<i16>,
    #[sqlx(skip)]
    pub division: Option<Arc<Division>>,
    pub segment: Option<String>,
    pub reason: Option<Reason>,
    pub players: i64,
    /// Those of all the players, in a league.
    pub all_points: Vec<f64>,
    /// `None` for one who was never ranked there.
    pub rank: Option<i64>,
    pub is_hidden: bool,
    pub is_out: bool,
    /// Whether they opted out from the demotion zone.
    pub left_demoted: bool,
    pub points: f64,
    #[sqlx(json(nullable))]
    pub profile: Option<Box<RawValue>>,
}

pub struct Page {
    pub results: Vec<PastResult>,
    pub has_more: bool,
}

/// For each user in turn, their results in periods labelled before `before`, newest first.
pub async fn pages(
    conn: &mut PgConnection,
    board: &Board,
    user_ids: &[&str],
    before: &str,
    limit: usize,
) -> Result<Vec<Page>> {
    #[derive(FromRow)]
    struct Row {
        turn: i64,
        is_shown: bool,
        period_id: PeriodId,
        /// In one row of each divided period.
        #[sqlx(json(nullable))]
        division: Option<Arc<Division>>,
        #[sqlx(flatten)]
        result: PastResult,
    }
    let query = sql_file!("scores/history").board(board).bind("user_ids", user_ids).bind("before_label", before);
    let rows: Vec<Row> = query.bind("limit", limit as i64).rows(conn).await?;
    let divisions: HashMap<_, _> = rows.iter().filter_map(|row| Some((row.period_id, row.division.clone()?))).collect();
    let mut pages = Vec::from_iter(user_ids.iter().map(|_| Page { results: Vec::new(), has_more: false }));
    for Row { turn, is_shown, period_id, result, .. } in rows {
        let page = &mut pages[turn as usize - 1];
        if is_shown {
            page.results.push(PastResult { division: divisions.get(&period_id).cloned(), ..result });
        } else {
            page.has_more = true;
        }
    }
    Ok(pages)
}
