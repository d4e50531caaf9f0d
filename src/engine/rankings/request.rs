//! What a reader asks for, and the result.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use super::location::Location;
use crate::{
    rules::{
        Number,
        closing::PeriodStatus,
        league::{LeagueStatus, Outcome},
        ranking::{Entries, Entry, Excerpt, Paging},
        table::Table,
    },
    store::{Board, users::Unranked},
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
    /// Where each segment is one ranking.
    Segment(String),
}

impl Subject {
    pub fn caller(&self) -> Option<&str> {
        match self {
            Self::User(caller) | Self::Friends { caller, .. } => Some(caller),
            Self::Group(_) | Self::Segment(_) => None,
        }
    }
}

pub enum Scores {
    Whole(Arc<Table>),
    Excerpt(Excerpt),
}

impl Scores {
    pub fn contain(&self, user_id: &str) -> bool {
        match self {
            Self::Whole(table) => table.contains(user_id),
            Self::Excerpt(excerpt) => excerpt.me.is_some(),
        }
    }

    /// Whether the user has a rank that is shown.
    pub fn list(&self, user_id: &str) -> bool {
        match self {
            Self::Whole(table) => table.lists(user_id),
            Self::Excerpt(excerpt) => excerpt.me.as_ref().is_some_and(|(_, rank)| rank.is_some()),
        }
    }
}

pub struct RankingResult<'q> {
    pub(super) request: &'q RankingRequest,
    pub(super) board: Arc<Board>,
    pub(super) period: PeriodStatus,
    pub(super) location: Location,
    pub(super) has_segments: bool,
    pub(super) ranks_segments: bool,
    pub(super) league: Option<LeagueStatus>,
    pub(super) scores: Scores,
    /// The caller, if the scores do not list them.
    pub(super) unranked: Option<Arc<Unranked>>,
    pub(super) opted_out: bool,
    /// False if a large group was served from before its latest change.
    pub(super) up_to_date: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Ranking<'a> {
    pub board: &'a str,
    pub period: &'a PeriodStatus,
    /// Null in waves until the caller has a seat, and for a segment without scores.
    #[schema(required)]
    pub group: Option<Group<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub league: Option<LeagueStatus>,
    /// The caller, whichever page was asked for; null when a group was asked for by id.
    #[schema(required)]
    pub me: Option<Entry<'a>>,
    #[schema(value_type = Vec<Entry>)]
    pub entries: Entries<'a>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Group<'a> {
    /// `first_group + group_of(user_id, label, total_groups)`.
    pub id: u32,
    pub first_group: u32,
    /// Of its wave, league or segment, or of all of a plain period.
    pub total_groups: u32,
    /// How many users are ranked, on all pages together. In a final period it includes the gaps.
    pub players: usize,
    /// Only in a period with segments, and there null for the users who lack the attribute.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub segment: Option<Option<&'a str>>,
}

impl RankingResult<'_> {
    pub fn ranking(&self) -> Ranking<'_> {
        let caller = self.request.subject.caller();
        let page = match &self.scores {
            Scores::Whole(table) => table.page(caller, self.request.paging),
            Scores::Excerpt(excerpt) => excerpt.page(),
        };
        let (outcome, points) = (page.zones.map(|_| Outcome::Stays), Number(self.location.points));
        let profile = self.unranked.as_ref().and_then(|user| user.profile.as_deref());
        let outsider = caller.map(|user_id| Entry { rank: None, user_id, points, outcome, profile, opted_out: false });
        // Whether its scores have all gone or it never had any, a segment reads the same.
        let is_segment = self.ranks_segments && matches!(self.request.subject, Subject::User(_) | Subject::Segment(_));
        let group = self.location.group.as_ref().filter(|_| !is_segment || page.players > 0 || page.me.is_some());
        let reason = page.reason.or(self.location.reason);
        Ranking {
            board: &self.board.name,
            period: &self.period,
            group: group.map(|(id, range)| Group {
                id: *id,
                first_group: range.first_group,
                total_groups: range.total_groups.get(),
                players: page.players,
                segment: self.has_segments.then_some(range.segment.as_deref()),
            }),
            league: self.league.clone().map(|league| league.with(page.zones.unwrap_or_default(), reason)),
            me: page.me.or(outsider).map(|me| Entry { opted_out: self.opted_out, ..me }),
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
