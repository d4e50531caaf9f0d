//! The copy of each period's rules, by which a change that Weekboard did not make is seen and undone.

use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{BoardPeriod, Difference, PeriodId, Sql, sql_file},
};

/// Follows every change to these periods' rules, in its transaction.
pub async fn record(tx: &mut PgConnection, period_ids: &[PeriodId]) -> Result<()> {
    let upsert = "INSERT INTO weekboard.recorded_rules (period_id, rules) \
                  SELECT * FROM weekboard._period_rules WHERE period_id = ANY (:period_ids) \
                  ON CONFLICT (period_id) DO UPDATE SET rules = excluded.rules";
    Sql::new(upsert).bind("period_ids", period_ids).run(tx).await
}

pub async fn differences(conn: &mut PgConnection, period: &BoardPeriod) -> Result<Vec<Difference>> {
    sql_file!("boards/changed_rules").period(period).rows(conn).await
}

/// The caller holds the period, and then revises it.
pub async fn restore(tx: &mut PgConnection, period: &BoardPeriod) -> Result<()> {
    sql_file!("boards/clear_rules").period(period).run(tx).await?;
    sql_file!("boards/restore_rules").period(period).run(tx).await
}
