//! The settings that say how any process may use PostgreSQL.

use chrono::TimeDelta;
use clap::Args;

use crate::{
    clock::Clock,
    engine::{Database, Terms},
};

#[derive(Args)]
pub struct Limits {
    /// The most connections to open to PostgreSQL, at least 10 [default: as many as the work needs]
    #[arg(long, env = "WEEKBOARD_DATABASE_CONNECTIONS", value_name = "N", value_parser = enough, global = true)]
    database_connections: Option<u32>,
    /// Write nothing while this clock differs from the database's by more seconds than this; 0 for no limit
    #[arg(long, env = "WEEKBOARD_MAX_CLOCK_SKEW", value_name = "SECONDS", default_value_t = 300, global = true)]
    max_clock_skew: u32,
}

impl Limits {
    pub fn on_the_systems_clock(&self) -> Terms {
        let max_skew = Some(TimeDelta::seconds(self.max_clock_skew.into())).filter(|limit| !limit.is_zero());
        Terms { max_skew, ..self.trusting(Clock::system()) }
    }

    pub fn trusting(&self, clock: Clock) -> Terms {
        Terms { connections: self.database_connections, clock, max_skew: None }
    }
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
