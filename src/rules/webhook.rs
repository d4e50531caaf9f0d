//! The messages that are posted to an app's backend.

use chrono::{DateTime, Utc};
use serde::Serialize;
use utoipa::ToSchema;

use super::closing::PeriodStatus;

/// What a message says.
pub trait Payload: Serialize + ToSchema {
    const TYPE: &'static str;
}

/// A period has become final, for the first time or again.
#[derive(Serialize, ToSchema)]
pub struct PeriodClosed {
    pub board: String,
    pub period: PeriodStatus,
    /// 1, and one more after each reopening.
    pub results_version: i32,
    /// Differs if a failover took the close back, and it happened again under the same `results_version`.
    pub closed_at: DateTime<Utc>,
}

impl Payload for PeriodClosed {
    const TYPE: &'static str = "period.closed";
}

/// A period takes no more events, and closes at its `closes_at`.
#[derive(Serialize, ToSchema)]
pub struct PeriodInReview {
    pub board: String,
    pub period: PeriodStatus,
}

impl Payload for PeriodInReview {
    const TYPE: &'static str = "period.in_review";
}

/// A period is about to end. It is never delivered after the end.
#[derive(Serialize, ToSchema)]
pub struct PeriodEnding {
    pub board: String,
    pub period: PeriodStatus,
    /// Which of the board's `remind_before` this is. After an outage, less time than that is left.
    pub seconds_before: i32,
}

impl Payload for PeriodEnding {
    const TYPE: &'static str = "period.ending";
}
