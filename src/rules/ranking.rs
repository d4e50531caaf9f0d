//! Ordering a group's scores, and cutting pages from them.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Number;

#[derive(Debug, Clone)]
pub struct Score {
    pub user_id: Box<str>,
    pub points: f64,
    pub profile: Option<Box<RawValue>>,
}

impl Score {
    fn entry(&self, rank: Option<usize>) -> Entry<'_> {
        Entry { rank, user_id: &self.user_id, points: Number(self.points), profile: self.profile.as_deref() }
    }
}

#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub struct Entry<'a> {
    /// Equal points share a rank. Null only in `me`: no score yet, or hidden.
    #[schema(required)]
    pub rank: Option<usize>,
    pub user_id: &'a str,
    pub points: Number,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub profile: Option<&'a RawValue>,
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
    pub const MAX_LIMIT: usize = 1_000;

    fn start(self, caller_position: Option<usize>, players: usize) -> usize {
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
    pub me: Option<Entry<'a>>,
    pub entries: Entries<'a>,
}

/// A run of ordered scores, whose first has this position (from 0) and this rank.
#[derive(Debug, Clone, Copy, Default)]
pub struct Entries<'a> {
    scores: &'a [Score],
    first_position: usize,
    first_rank: usize,
    /// Their ranks, where gaps keep those from following from the positions.
    ranks: &'a [u32],
    /// Their JSON, where it was written ahead.
    rendered: Option<&'a RawValue>,
}

impl<'a> Entries<'a> {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Entry<'a>> + use<'a> {
        let Self { scores, first_position, first_rank: mut rank, ranks, .. } = *self;
        scores.iter().enumerate().map(move |(index, score)| {
            if let Some(known) = ranks.get(index) {
                rank = *known as usize;
            } else if index > 0 && score.points != scores[index - 1].points {
                rank = first_position + index + 1;
            }
            score.entry(Some(rank))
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

/// One page of a group that was ordered elsewhere.
#[derive(Debug)]
pub struct Excerpt {
    pub players: usize,
    pub first_position: usize,
    pub first_rank: usize,
    pub scores: Vec<Score>,
    /// The caller's score, and their rank unless they are hidden.
    pub me: Option<(Score, Option<usize>)>,
}

impl Excerpt {
    pub fn page(&self) -> Page<'_> {
        let Self { players, first_position, first_rank, ref scores, ref me } = *self;
        Page {
            players,
            me: me.as_ref().map(|(score, rank)| score.entry(*rank)),
            entries: Entries { scores, first_position, first_rank, ranks: &[], rendered: None },
        }
    }
}

/// A whole group in order. Any user's place is found in O(log n).
#[derive(Debug, Default)]
pub struct Table {
    ranked: Vec<Score>,
    /// Side by side with `ranked`.
    ranks: Vec<u32>,
    /// Those who are ranked, and the gaps between them.
    players: usize,
    /// Positions in `ranked`, ordered by user id.
    by_user: Vec<u32>,
    /// Ordered by user id. Only they themselves see these scores.
    hidden: Vec<Score>,
    /// The JSON of all entries, if they fit the default page: nearly every reader asks for just that.
    rendered: Option<Box<RawValue>>,
}

impl Table {
    /// `gaps` are the points of places that count for the ranks and are shown to nobody.
    pub fn new(mut ranked: Vec<Score>, mut hidden: Vec<Score>, mut gaps: Vec<f64>) -> Self {
        ranked.sort_unstable_by(|a, b| b.points.total_cmp(&a.points).then_with(|| a.user_id.cmp(&b.user_id)));
        ranked.shrink_to_fit();
        gaps.sort_unstable_by(|a, b| b.total_cmp(a));
        let (mut ranks, players) = (Vec::with_capacity(ranked.len()), ranked.len() + gaps.len());
        for tied in ranked.chunk_by(|a, b| a.points == b.points) {
            let ahead = ranks.len() + gaps.partition_point(|points| *points > tied[0].points);
            ranks.extend(std::iter::repeat_n(ahead as u32 + 1, tied.len()));
        }
        hidden.sort_unstable_by(|a, b| a.user_id.cmp(&b.user_id));
        let mut by_user: Vec<u32> = (0..ranked.len() as u32).collect();
        by_user.sort_unstable_by_key(|&position| &ranked[position as usize].user_id);
        let all = Entries { scores: &ranked, ranks: &ranks, ..Entries::default() };
        let rendered = (ranked.len() <= Paging::DEFAULT.limit)
            .then(|| serde_json::value::to_raw_value(&all).expect("entries are valid JSON"));
        Self { ranked, ranks, players, by_user, hidden, rendered }
    }

    pub fn page(&self, caller: Option<&str>, paging: Paging) -> Page<'_> {
        let listed = self.ranked.len();
        let position = caller.and_then(|user_id| self.position_of(user_id));
        let me = match position {
            Some(position) => Some(self.ranked[position].entry(Some(self.ranks[position] as usize))),
            None => caller.and_then(|user_id| self.hidden_score(user_id)).map(|score| score.entry(None)),
        };
        let start = paging.start(position, listed);
        let range = start..listed.min(start + paging.limit);
        let entries = Entries {
            rendered: self.rendered.as_deref().filter(|_| range.len() == listed),
            scores: &self.ranked[range.clone()],
            ranks: &self.ranks[range],
            ..Entries::default()
        };
        Page { players: self.players, me, entries }
    }

    /// Roughly the heap that it takes, allocator rounding included.
    pub fn bytes(&self) -> usize {
        let text = |score: &Score| score.user_id.len() + score.profile.as_ref().map_or(0, |json| json.get().len());
        let scores = self.ranked.iter().chain(&self.hidden);
        scores.map(|score| size_of::<Score>() + 2 * size_of::<u32>() + 8 + text(score)).sum::<usize>()
            + self.rendered.as_ref().map_or(0, |json| json.get().len())
    }

    fn position_of(&self, user_id: &str) -> Option<usize> {
        let found = self.by_user.binary_search_by_key(&user_id, |&position| &self.ranked[position as usize].user_id);
        found.ok().map(|index| self.by_user[index] as usize)
    }

    fn hidden_score(&self, user_id: &str) -> Option<&Score> {
        self.hidden.binary_search_by_key(&user_id, |score| &score.user_id).ok().map(|index| &self.hidden[index])
    }
}
