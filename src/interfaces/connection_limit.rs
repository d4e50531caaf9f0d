//! The setting that limits a process's connections to PostgreSQL.

use clap::Args;

use crate::engine::Database;

#[derive(Args)]
pub struct ConnectionLimit {
    /// The most connections to open to PostgreSQL, at least 10 [default: as many as the work needs]
    #[arg(long, env = "WEEKBOARD_DATABASE_CONNECTIONS", value_name = "N", value_parser = enough, global = true)]
    pub database_connections: Option<u32>,
}

fn enough(text: &str) -> Result<u32, String> {
    let least = Database::LEAST_CONNECTIONS;
    text.trim().parse().ok().filter(|connections| *connections >= least).ok_or_else(|| {
        format!(
            "WEEKBOARD_DATABASE_CONNECTIONS must be a whole number of at least {least}, \
             so that events, rankings, exports and jobs each have a connection"
        )
    })
}
