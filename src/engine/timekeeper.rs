//! The time that periods go by: this process's clock, checked against the database's, and moved on by a test clock.

use std::time::Instant;

use chrono::{DateTime, SubsecRound, TimeDelta, Utc};
use parking_lot::RwLock;
use sqlx::PgConnection;

use crate::{
    clock::Clock,
    error::{Error, Result},
    store::clock,
};

pub struct Timekeeper {
    own: Clock,
    /// `None` trusts the process's clock.
    pub(super) max_skew: Option<TimeDelta>,
    last: RwLock<Reading>,
}

struct Reading {
    database: DateTime<Utc>,
    /// The database read its clock between these two moments.
    asked_at: Instant,
    answered_at: Instant,
    offset: Option<TimeDelta>,
}

impl Timekeeper {
    /// It must be [read](Self::read) before it is used.
    pub(super) fn new(own: Clock, max_skew: Option<TimeDelta>) -> Self {
        let now = Instant::now();
        let last = Reading { database: own.now(), asked_at: now, answered_at: now, offset: None };
        Self { own, max_skew, last: RwLock::new(last) }
    }

    pub fn now(&self) -> DateTime<Utc> {
        self.own.now() + self.offset().unwrap_or_default()
    }

    /// Without the test clock, for tokens, sessions and rates.
    pub fn real(&self) -> &Clock {
        &self.own
    }

    /// How far the test clock is ahead, if the database has one.
    pub fn offset(&self) -> Option<TimeDelta> {
        self.last.read().offset
    }

    /// The earliest and the latest that the database's clock can say now. The monotonic clock carries the last reading
    /// on, so a jump of the system's clock shows at once.
    fn database_now(&self) -> [DateTime<Utc>; 2] {
        let last = self.last.read();
        [last.answered_at, last.asked_at].map(|moment| last.database + moment.elapsed())
    }

    /// How far this process is ahead of the database for certain; negative if it is behind.
    pub(super) fn skew(&self) -> TimeDelta {
        let (own, [earliest, latest]) = (self.own.now(), self.database_now());
        own - own.clamp(earliest.min(latest), latest)
    }

    /// A time that both clocks have reached, for what cannot be undone.
    pub(super) fn agreed(&self) -> DateTime<Utc> {
        let database = self.database_now()[0] + self.offset().unwrap_or_default();
        if self.max_skew.is_some() { self.now().min(database) } else { self.now() }
    }

    /// Fails while this process must write nothing.
    pub fn check(&self) -> Result<()> {
        match self.max_skew.filter(|limit| self.skew().abs() > *limit) {
            Some(limit) => Err(Error::ClockSkew {
                own: self.own.now().trunc_subsecs(0),
                database: self.database_now()[0].trunc_subsecs(0),
                limit: limit.num_seconds(),
            }),
            None => Ok(()),
        }
    }

    pub(super) async fn read(&self, conn: &mut PgConnection) -> Result<()> {
        let asked_at = Instant::now();
        clock::read(conn).await.map(|(database, offset)| self.note(asked_at, database, offset))
    }

    /// Compares the clocks once, before any migration.
    pub(super) async fn check_without_schema(self, conn: &mut PgConnection) -> Result<()> {
        let asked_at = Instant::now();
        self.note(asked_at, clock::read_time(conn).await?, None);
        self.check()
    }

    fn note(&self, asked_at: Instant, database: DateTime<Utc>, offset: Option<TimeDelta>) {
        let mut last = self.last.write();
        // An answer that was slow to come must not take the test clock back.
        if asked_at >= last.asked_at {
            *last = Reading { database, asked_at, answered_at: Instant::now(), offset };
        }
    }

    /// [`Self::agreed`], from a new reading, unless that shows the clocks too far apart.
    pub(super) async fn agree(&self, conn: &mut PgConnection) -> Result<DateTime<Utc>> {
        self.read(conn).await?;
        self.check().map(|()| self.agreed())
    }
}
