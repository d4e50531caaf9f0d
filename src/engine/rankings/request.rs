//! What a reader asks for, and the result.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::cache::profiles::Profile;
use crate::{
    rules::{
        Number,
        closing::PeriodStatus,
        division::GroupRange,
        league::{LeagueStatus, Outcome, Quota},
        ranking::{Entries, Entry, Excerpt, Paging},
        table::Table,
    },
    store::Board,
};

#[derive(Debug, Clone)]
pub struct RankingRequest {
    pub board: String,
    /// `current`, `previous` or a label.
    pub period: String,
    pub subject: Subject,
    pub paging: Paging,
}

#[derive(Debug, Clone)]
pub enum Subject {
    /// This user's group.
    User(String),
    /// These users, across groups.
    Friends {
        caller: String,
        friends: Vec<String>,
    },
    Group(u32),
}

impl Subject {
    pub fn caller(&self) -> Option<&str> {
        match self {
            Self::User(caller) | Self::Friends { caller, .. } => Some(caller),
            Self::Group(_) => None,
        }
    }
}

pub enum Scores {
    Whole(Arc<Table>),
    Excerpt(Excerpt, Option<Quota>),
}

impl Scores {
    pub fn contain(&self, user_id: &str) -> bool {
        match self {
            Self::Whole(table) => table.contains(user_id),
            Self::Excerpt(excerpt, _) => excerpt.me.is_some(),
        }
    }
}

pub struct RankingResult<'q> {
    pub(super) request: &'q RankingRequest,
    pub(super) board: Arc<Board>,
    pub(super) period: PeriodStatus,
    pub(super) group: Option<(u32, GroupRange)>,
    pub(super) league: Option<LeagueStatus>,
    pub(super) scores: Scores,
    /// The caller's, if they have no score.
    pub(super) profile: Profile,
    /// False if a large group was served from before its latest change.
    pub(super) up_to_date: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Ranking<'a> {
    pub board: &'a str,
    pub period: &'a PeriodStatus,
    /// Null on a board with waves, until the caller has scored.
    #[schema(required)]
    pub group: Option<Group>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub league: Option<LeagueStatus>,
    /// The caller, whichever page was asked for; null when a group was asked for by id.
    #[schema(required)]
    pub me: Option<Entry<'a>>,
    #[schema(value_type = Vec<Entry>)]
    pub entries: Entries<'a>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Group {
    /// `first_group + group_of(user_id, label, total_groups)`.
    pub id: u32,
    pub first_group: u32,
    /// Of its wave or league, or of all of a plain period.
    pub total_groups: u32,
    /// How many users are ranked, on all pages together. In a final period it includes the gaps.
    pub players: usize,
}

impl RankingResult<'_> {
    pub fn ranking(&self) -> Ranking<'_> {
        let caller = self.request.subject.caller();
        let page = match &self.scores {
            Scores::Whole(table) => table.page(caller, self.request.paging),
            Scores::Excerpt(excerpt, quota) => excerpt.page(*quota),
        };
        let outcome = page.zones.map(|_| Outcome::Stays);
        let profile = self.profile.as_deref();
        let unscored = caller.map(|user_id| Entry { rank: None, user_id, points: Number(0.0), outcome, profile });
        Ranking {
            board: &self.board.name,
            period: &self.period,
            group: self.group.map(|(id, range)| Group {
                id,
                first_group: range.first_group,
                total_groups: range.total_groups.get(),
                players: page.players,
            }),
            league: self.league.clone().map(|league| league.with(page.zones.unwrap_or_default())),
            me: page.me.or(unscored),
            entries: page.entries,
        }
    }

    pub fn to_json(&self) -> Vec<u8> {
        let ranking = self.ranking();
        let mut json = Vec::with_capacity(320 + 64 * ranking.entries.iter().len());
        serde_json::to_writer(&mut json, &ranking).expect("a ranking is valid JSON");
        json
    }
}
