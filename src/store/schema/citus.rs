//! The ledger on Citus. Every other statement is the same with and without it.

use anyhow::ensure;
use sqlx::PgConnection;

use crate::{
    error::Result,
    store::{Sql, Transaction},
};

/// Writes wait while the events are copied to the workers.
pub async fn distribute_ledger(conn: &mut PgConnection) -> anyhow::Result<()> {
    let rights =
        "SELECT has_function_privilege(to_regprocedure('pg_catalog.recover_prepared_transactions()'), 'EXECUTE')";
    let may_recover: Option<bool> = Sql::new(rights).value(conn).await?;
    ensure!(
        may_recover.is_some(),
        "this database lacks the extension citus; a superuser must create it and add the workers"
    );
    ensure!(
        may_recover == Some(true),
        "a superuser must first grant this role EXECUTE on the function recover_prepared_transactions"
    );
    let mut tx = Transaction::begin(conn).await?;
    let distribute = "SELECT create_distributed_table('weekboard.events', 'user_id', colocate_with => 'none') \
                      WHERE NOT EXISTS (SELECT FROM pg_dist_partition \
                                        WHERE logicalrelid = 'weekboard.events'::regclass AND partmethod = 'h')";
    sqlx::raw_sql(distribute).execute(&mut *tx).await?;
    // Citus leaves the coordinator's copy behind, where no erasure would reach it.
    sqlx::raw_sql("SELECT truncate_local_data_after_distributing_table('weekboard.events')").execute(&mut *tx).await?;
    Ok(tx.commit().await.map(drop)?)
}

/// Makes the ledger show every batch that has ended. It must come before the transaction's first use of the ledger.
pub(in crate::store) async fn finish_commits(tx: &mut PgConnection) -> Result<()> {
    Sql::new("SELECT weekboard._finish_commits()").run(tx).await
}
