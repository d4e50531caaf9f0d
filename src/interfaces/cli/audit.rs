//! `weekboard audit`.

use std::num::NonZeroU32;

use chrono::SubsecRound;
use clap::Args;

use super::{database::DatabaseSettings, output::table, values::positive};
use crate::engine::{AuditEntry, AuditFilter};

#[derive(Args)]
pub struct Audit {
    /// How many entries to show
    #[arg(long, default_value = "20", value_parser = positive)]
    limit: NonZeroU32,
}

impl Audit {
    pub async fn run(self, database: &DatabaseSettings) -> anyhow::Result<()> {
        let connection = database.open_for_reading().await?;
        let entries = connection.engine().audit_log(&AuditFilter::default(), self.limit.get()).await?;
        let rows = entries.into_iter().map(|AuditEntry { at, actor, action, subject, detail, .. }| {
            [format!("{:?}", at.trunc_subsecs(0)), actor, action, subject.unwrap_or_default(), detail.to_string()]
        });
        Ok(table(&["at", "actor", "action", "subject", "detail"], &[], &rows.collect::<Vec<_>>())?)
    }
}
