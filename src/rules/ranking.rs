//! Ordering a group's scores, and cutting pages from them.

use serde::{Serialize, Serializer};
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::{
    Number,
    league::{Outcome, Quota, Zones},
};

#[derive(Debug, Clone)]
pub struct Score {
    pub user_id: Box<str>,
    pub points: f64,
    pub profile: Option<Box<RawValue>>,
}

impl Score {
    fn entry(&self, rank: Option<usize>, zones: Option<Zones>) -> Entry<'_> {
        let outcome = zones.map(|zones| zones.outcome(rank, self.points));
        Entry { outcome, rank, user_id: &self.user_id, points: Number(self.points), profile: self.profile.as_deref() }
    }
}

#[derive(Debug, Clone, Copy, Serialize, ToSchema)]
pub struct Entry<'a> {
    /// Equal points share a rank. Null only in `me`: no score yet, or hidden.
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
    pub zones: Option<Zones>,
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
    zones: Option<Zones>,
    /// Their JSON, where it was written ahead.
    rendered: Option<&'a RawValue>,
}

impl<'a> Entries<'a> {
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Entry<'a>> + use<'a> {
        let Self { scores, first_position, first_rank: mut rank, ranks, zones, .. } = *self;
        scores.iter().enumerate().map(move |(index, score)| {
            if let Some(known) = ranks.get(index) {
                rank = *known as usize;
            } else if index > 0 && score.points != scores[index - 1].points {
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
    pub fn page(&self, quota: Option<Quota>) -> Page<'_> {
        let zones = quota.map(|quota| quota.zones(self.players));
        let Self { players, first_position, first_rank, ref scores, ref me } = *self;
        Page {
            players,
            zones,
            me: me.as_ref().map(|(score, rank)| score.entry(*rank, zones)),
            entries: Entries { scores, first_position, first_rank, ranks: &[], zones, rendered: None },
        }
    }
}

/// A group's scores as read, unordered.
#[derive(Default)]
pub struct Rows {
    pub visible: Vec<Score>,
    /// Those who are not ranked.
    pub hidden: Vec<Score>,
    /// In a final period, those who were hidden after it closed. Each leaves a gap.
    pub withheld: Vec<Score>,
    /// The same for those who were erased, of whom only the points are left.
    pub vacated: Vec<f64>,
}

impl Rows {
    pub fn count(&self) -> usize {
        self.visible.len() + self.hidden.len() + self.withheld.len() + self.vacated.len()
    }

    /// Every score, with whether it is hidden.
    pub fn iter(&self) -> impl Iterator<Item = (&Score, bool)> {
        let hidden = self.hidden.iter().chain(&self.withheld);
        self.visible.iter().map(|score| (score, false)).chain(hidden.map(|score| (score, true)))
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
    /// Ordered by user id. Only they themselves see these scores. One who holds a gap has its rank, which
    /// decides their outcome and is not shown.
    hidden: Vec<(Score, Option<usize>)>,
    zones: Option<Zones>,
    /// The JSON of all entries, if they fit the default page: nearly every reader asks for just that.
    rendered: Option<Box<RawValue>>,
}

impl Table {
    pub fn new(rows: Rows, quota: Option<Quota>) -> Self {
        let Rows { visible: mut ranked, hidden, withheld, vacated: mut gaps } = rows;
        gaps.extend(withheld.iter().map(|score| score.points));
        ranked.sort_unstable_by(|a, b| b.points.total_cmp(&a.points).then_with(|| a.user_id.cmp(&b.user_id)));
        ranked.shrink_to_fit();
        gaps.sort_unstable_by(|a, b| b.total_cmp(a));
        let (mut ranks, players) = (Vec::with_capacity(ranked.len()), ranked.len() + gaps.len());
        for tied in ranked.chunk_by(|a, b| a.points == b.points) {
            let ahead = ranks.len() + gaps.partition_point(|points| *points > tied[0].points);
            ranks.extend(std::iter::repeat_n(ahead as u32 + 1, tied.len()));
        }
        let rank_of = |points: f64| {
            ranked.partition_point(|other| other.points > points) + gaps.partition_point(|other| *other > points) + 1
        };
        let withheld =
            withheld.into_iter().map(|score| (rank_of(score.points), score)).map(|(rank, score)| (score, Some(rank)));
        let mut hidden: Vec<_> = hidden.into_iter().map(|score| (score, None)).chain(withheld).collect();
        hidden.sort_unstable_by(|a, b| a.0.user_id.cmp(&b.0.user_id));
        let zones = quota.map(|quota| quota.zones(players));
        let mut by_user: Vec<u32> = (0..ranked.len() as u32).collect();
        by_user.sort_unstable_by_key(|&position| &ranked[position as usize].user_id);
        let all = Entries { scores: &ranked, ranks: &ranks, zones, ..Entries::default() };
        let rendered = (ranked.len() <= Paging::DEFAULT.limit)
            .then(|| serde_json::value::to_raw_value(&all).expect("entries are valid JSON"));
        Self { ranked, ranks, players, by_user, hidden, zones, rendered }
    }

    pub fn page(&self, caller: Option<&str>, paging: Paging) -> Page<'_> {
        let listed = self.ranked.len();
        let position = caller.and_then(|user_id| self.position_of(user_id));
        let me = match position {
            Some(position) => Some(self.ranked[position].entry(Some(self.ranks[position] as usize), self.zones)),
            None => caller
                .and_then(|user_id| self.hidden_score(user_id))
                .map(|(score, rank)| Entry { rank: None, ..score.entry(*rank, self.zones) }),
        };
        let start = paging.start(position, listed);
        let range = start..listed.min(start + paging.limit);
        let entries = Entries {
            rendered: self.rendered.as_deref().filter(|_| range.len() == listed),
            scores: &self.ranked[range.clone()],
            ranks: &self.ranks[range],
            zones: self.zones,
            ..Entries::default()
        };
        Page { players: self.players, zones: self.zones, me, entries }
    }

    pub fn contains(&self, user_id: &str) -> bool {
        self.position_of(user_id).is_some() || self.hidden_score(user_id).is_some()
    }

    pub fn user_ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.ranked.iter().map(|score| &*score.user_id)
    }

    /// Roughly the heap that it takes, allocator rounding included.
    pub fn bytes(&self) -> usize {
        let text = |score: &Score| score.user_id.len() + score.profile.as_ref().map_or(0, |json| json.get().len());
        let scores = self.ranked.iter().chain(self.hidden.iter().map(|(score, _)| score));
        scores.map(|score| size_of::<Score>() + 2 * size_of::<u32>() + 8 + text(score)).sum::<usize>()
            + self.rendered.as_ref().map_or(0, |json| json.get().len())
    }

    fn position_of(&self, user_id: &str) -> Option<usize> {
        let found = self.by_user.binary_search_by_key(&user_id, |&position| &self.ranked[position as usize].user_id);
        found.ok().map(|index| self.by_user[index] as usize)
    }

    fn hidden_score(&self, user_id: &str) -> Option<&(Score, Option<usize>)> {
        self.hidden.binary_search_by_key(&user_id, |(score, _)| &score.user_id).ok().map(|index| &self.hidden[index])
    }
}
