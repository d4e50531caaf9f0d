//! Pages of a ranking, as readers see them.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    Number,
    league::{Outcome, Reason, Zones},
    order::{Order, Score},
};

impl Score {
    pub(super) fn entry(&self, rank: Option<usize>, zones: Option<&Zones>) -> Entry<'_> {
        let outcome = zones
            .map(|zones| rank.map_or(Outcome::without_rank(self.is_demoted), |rank| zones.outcome(rank, self.points)));
        let (user_id, points, profile) = (&self.user_id, Number(self.points), self.profile.as_deref());
        Entry { outcome, rank, user_id, points, profile, opted_out: false }
    }
}

#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub struct Entry<'a> {
    /// Null only in `me`: no score yet, hidden, or opted out.
    #[schema(required)]
    pub rank: Option<usize>,
    pub user_id: &'a str,
    pub points: Number,
    /// In a league: what becomes of the user, as things stand.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub profile: Option<&'a RawValue>,
    /// Only in `me`, and only if true: the user has left the board for this period.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    #[schema(required = false)]
    pub opted_out: bool,
}

/// Which part of a ranking is wanted.
#[derive(Debug, Clone, Copy)]
pub struct Paging {
    pub limit: usize,
    pub offset: usize,
    /// Centres the page on the caller, if they are ranked.
    pub around: bool,
}

impl Paging {
    pub const DEFAULT: Self = Self { limit: 100, offset: 0, around: false };
    /// For a caller who needs all of a group in hand.
    pub const WHOLE: Self = Self { limit: u32::MAX as usize, ..Self::DEFAULT };
    pub const MAX_LIMIT: usize = 1_000;

    pub(super) fn start(self, caller_position: Option<usize>, players: usize) -> usize {
        match caller_position {
            Some(position) if self.around => {
                position.saturating_sub(self.limit / 2).min(players.saturating_sub(self.limit))
            }
            _ => self.offset.min(players),
        }
    }
}

pub struct Page<'a> {
    pub players: usize,
    pub zones: Option<Zones>,
    pub me: Option<Entry<'a>>,
    /// The caller's, if they are in the group.
    pub reason: Option<Reason>,
    pub entries: Entries<'a>,
}

/// A run of ordered scores, whose first has this position (from 0) and this rank.
#[derive(Debug, Clone, Copy, Default)]
pub struct Entries<'a> {
    pub(super) scores: &'a [Score],
    pub(super) order: Order,
    pub(super) first_position: usize,
    pub(super) first_rank: usize,
    /// Their ranks, where gaps keep those from following from the positions.
    pub(super) ranks: &'a [u32],
    pub(super) zones: Option<&'a Zones>,
    /// Their JSON, where it was written ahead.
    pub(super) rendered: Option<&'a RawValue>,
}

impl<'a> Entries<'a> {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Entry<'a>> + use<'a> {
        let Self { scores, order, first_position, first_rank: mut rank, ranks, zones, .. } = *self;
        scores.iter().enumerate().map(move |(index, score)| {
            if let Some(known) = ranks.get(index) {
                rank = *known as usize;
            } else if index > 0 && order.compare(&scores[index - 1], score).is_ne() {
                rank = first_position + index + 1;
            }
            score.entry(Some(rank), zones)
        })
    }
}

impl Serialize for Entries<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.rendered {
            Some(json) => json.serialize(serializer),
            None => serializer.collect_seq(self.iter()),
        }
    }
}

/// One page of a group without a league that was ordered elsewhere.
#[derive(Debug)]
pub struct Excerpt {
    pub order: Order,
    pub players: usize,
    pub first_position: usize,
    pub first_rank: usize,
    pub scores: Vec<Score>,
    /// The caller's score, and their rank unless they are hidden.
    pub me: Option<(Score, Option<usize>)>,
}

impl Excerpt {
    pub fn page(&self) -> Page<'_> {
        let Self { order, players, first_position, first_rank, ref scores, ref me } = *self;
        Page {
            players,
            zones: None,
            me: me.as_ref().map(|(score, rank)| score.entry(*rank, None)),
            reason: None,
            entries: Entries { scores, order, first_position, first_rank, ..Entries::default() },
        }
    }
}
