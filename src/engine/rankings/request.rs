//! What a reader asks for, and the result.

use std::sync::Arc;

use serde::Serialize;
use utoipa::ToSchema;

use crate::{
    rules::{
        Number,
        closing::PeriodStatus,
        ranking::{Entries, Entry, Excerpt, Paging, Table},
    },
    store::boards::Board,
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
    Excerpt(Excerpt),
}

pub struct RankingResult<'q> {
    pub(super) request: &'q RankingRequest,
    pub(super) board: Arc<Board>,
    pub(super) period: PeriodStatus,
    pub(super) group_id: u32,
    pub(super) total_groups: u32,
    pub(super) scores: Scores,
    /// False if a large group was served from before its latest change.
    pub(super) up_to_date: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Ranking<'a> {
    pub board: &'a str,
    pub period: &'a PeriodStatus,
    pub group: Group,
    /// The caller, whichever page was asked for; null when a group was asked for by id.
    #[schema(required)]
    pub me: Option<Entry<'a>>,
    #[schema(value_type = Vec<Entry>)]
    pub entries: Entries<'a>,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Group {
    pub id: u32,
    pub total_groups: u32,
    /// How many users are ranked, on all pages together. In a final period it includes the gaps.
    pub players: usize,
}

impl RankingResult<'_> {
    pub fn ranking(&self) -> Ranking<'_> {
        let caller = self.request.subject.caller();
        let page = match &self.scores {
            Scores::Whole(table) => table.page(caller, self.request.paging),
            Scores::Excerpt(excerpt) => excerpt.page(),
        };
        let unscored = caller.map(|user_id| Entry { rank: None, user_id, points: Number(0.0), profile: None });
        Ranking {
            board: &self.board.name,
            period: &self.period,
            group: Group { id: self.group_id, total_groups: self.total_groups, players: page.players },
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
