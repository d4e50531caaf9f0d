//! A whole group in order.

pub mod passing;

use std::sync::OnceLock;

use serde_json::value::RawValue;

use super::{
    league::{Quota, Zones},
    order::{Order, Score},
    ranking::{Entries, Entry, Page, Paging},
};

/// An entry's JSON, apart from its id, profile and outcome.
const RENDERED_BYTES: usize = 40;
const OUTCOME_BYTES: usize = 20;

/// A group's scores as read, unordered.
#[derive(Default)]
pub struct Rows {
    pub visible: Vec<Score>,
    /// Those who are not ranked.
    pub hidden: Vec<Score>,
    /// In a final period, those who were hidden after it closed. Each leaves a gap.
    pub hidden_after_close: Vec<Score>,
    /// The same for those who were erased, under ids that only serve to sort them.
    pub vacated: Vec<Score>,
}

impl Rows {
    pub fn count(&self) -> usize {
        self.visible.len() + self.hidden.len() + self.hidden_after_close.len() + self.vacated.len()
    }

    /// Every user's score, with whether it is hidden.
    pub fn iter(&self) -> impl Iterator<Item = (&Score, bool)> {
        let hidden = self.hidden.iter().chain(&self.hidden_after_close);
        self.visible.iter().map(|score| (score, false)).chain(hidden.map(|score| (score, true)))
    }
}

/// A user's points after a batch. Updates may come in any order.
pub struct Update<'a> {
    pub user_id: &'a str,
    pub points: f64,
    pub reached_at: i64,
    pub batch_number: i64,
}

/// Any user's place is found in O(log n).
#[derive(Debug, Clone, Default)]
pub struct Table {
    order: Order,
    ranked: Vec<Score>,
    /// Side by side with `ranked`.
    ranks: Vec<u32>,
    /// In order. They hold places and are shown to nobody.
    gaps: Vec<Score>,
    /// Positions in `ranked`, ordered by user id.
    by_user: Vec<u32>,
    /// Ordered by user id. Only they themselves see these scores. One who holds a gap has its rank, which
    /// decides their outcome and is not shown.
    hidden: Vec<(Score, Option<usize>)>,
    /// Boxed, so that a group without a league stays small.
    league: Option<Box<(Quota, Zones)>>,
    /// The JSON of all entries, if they fit the default page: nearly every reader asks for just that.
    rendered: OnceLock<Box<RawValue>>,
}

impl Table {
    pub fn new(rows: Rows, order: Order, quota: Option<Quota>) -> Self {
        let Rows { visible: mut ranked, hidden, hidden_after_close, vacated: mut gaps } = rows;
        ranked.shrink_to_fit();
        gaps.extend(hidden_after_close.iter().map(|score| Score { profile: None, ..score.clone() }));
        order.sort(&mut gaps);
        let league = quota.map(|quota| Box::new((quota, Zones::default())));
        let mut table = Self { order, ranked, gaps, league, ..Self::default() };
        table.rank();

        let hidden_after_close = hidden_after_close.into_iter().map(|score| {
            let rank = table.ahead(&table.ranked, &score) + table.ahead(&table.gaps, &score) + 1;
            (score, Some(rank))
        });
        table.hidden = hidden.into_iter().map(|score| (score, None)).chain(hidden_after_close).collect();
        table.hidden.sort_unstable_by(|a, b| a.0.user_id.cmp(&b.0.user_id));
        table
    }

    /// Adds the rows of newcomers, and gives users other points. Does nothing, and returns false, unless all of
    /// them are then ranked here.
    pub fn update(&mut self, mut newcomers: Vec<Score>, updates: &[Update<'_>]) -> bool {
        newcomers.retain(|newcomer| !self.contains(&newcomer.user_id));
        let position = |Update { user_id, .. }: &Update<'_>| {
            let among_newcomers = || newcomers.iter().position(|newcomer| *newcomer.user_id == **user_id);
            self.position_of(user_id).or_else(|| Some(self.ranked.len() + among_newcomers()?))
        };
        let Some(positions) = updates.iter().map(position).collect::<Option<Vec<_>>>() else { return false };
        self.ranked.reserve_exact(newcomers.len());
        self.ranked.extend(newcomers);
        for (position, &Update { points, reached_at, batch_number, .. }) in positions.into_iter().zip(updates) {
            let score = &mut self.ranked[position];
            if batch_number > score.batch_number {
                (score.points, score.reached_at, score.batch_number) = (points, reached_at, batch_number);
            }
        }
        self.rank();
        true
    }

    fn rank(&mut self) {
        self.order.sort(&mut self.ranked);
        let mut ranks = Vec::with_capacity(self.ranked.len());
        for tied in self.ranked.chunk_by(|a, b| self.order.compare(a, b).is_eq()) {
            let ahead = ranks.len() + self.ahead(&self.gaps, &tied[0]);
            ranks.extend(std::iter::repeat_n(ahead as u32 + 1, tied.len()));
        }
        self.ranks = ranks;
        self.by_user = (0..self.ranked.len() as u32).collect();
        self.by_user.sort_unstable_by_key(|&position| &self.ranked[position as usize].user_id);
        self.rendered.take();
        if let Some((quota, zones)) = self.league.as_deref_mut() {
            *zones = quota.zones(self.ranked.iter().chain(&self.gaps).map(|score| score.points).collect());
        }
    }

    pub fn page(&self, caller: Option<&str>, paging: Paging) -> Page<'_> {
        let (listed, zones) = (self.ranked.len(), self.league.as_ref().map(|league| &league.1));
        let position = caller.and_then(|user_id| self.position_of(user_id));
        let own = match position {
            Some(position) => Some((&self.ranked[position], Some(self.ranks[position] as usize))),
            None => caller.and_then(|user_id| self.hidden_score(user_id)).map(|(score, rank)| (score, *rank)),
        };
        let me = own.map(|(score, rank)| Entry { rank: position.and(rank), ..score.entry(rank, zones) });
        let reason = own.and_then(|(score, _)| score.reason);
        let start = paging.start(position, listed);
        let range = start..listed.min(start + paging.limit);
        let is_usual = range.len() == listed && listed <= Paging::DEFAULT.limit;
        let (scores, ranks) = (&self.ranked[range.clone()], &self.ranks[range]);
        let mut entries = Entries { scores, ranks, zones, ..Entries::default() };
        if is_usual {
            let render = || serde_json::value::to_raw_value(&entries).expect("entries are valid JSON");
            entries.rendered = Some(self.rendered.get_or_init(render));
        }
        Page { players: listed + self.gaps.len(), zones: zones.copied(), me, reason, entries }
    }

    /// All of them, best first.
    pub fn entries(&self) -> Entries<'_> {
        let zones = self.league.as_ref().map(|league| &league.1);
        Entries { scores: &self.ranked, ranks: &self.ranks, zones, ..Entries::default() }
    }

    pub fn lists(&self, user_id: &str) -> bool {
        self.position_of(user_id).is_some()
    }

    pub fn contains(&self, user_id: &str) -> bool {
        self.lists(user_id) || self.hidden_score(user_id).is_some()
    }

    /// How many rows it has, ranked or not.
    pub fn rows(&self) -> usize {
        self.ranked.len() + self.hidden.len()
    }

    pub fn user_ids(&self) -> impl ExactSizeIterator<Item = &str> {
        self.ranked.iter().map(|score| &*score.user_id)
    }

    /// Roughly the heap that it takes once rendered, allocator rounding included.
    pub fn bytes(&self) -> usize {
        let text = |score: &Score| score.user_id.len() + score.profile.as_ref().map_or(0, |json| json.get().len());
        let scores = self.ranked.iter().chain(&self.gaps).chain(self.hidden.iter().map(|(score, _)| score));
        let entry_bytes = RENDERED_BYTES + self.league.as_ref().map_or(0, |_| OUTCOME_BYTES);
        let rendered = self.ranked.iter().filter(|_| self.ranked.len() <= Paging::DEFAULT.limit);
        scores.map(|score| size_of::<Score>() + 2 * size_of::<u32>() + 4 + text(score)).sum::<usize>()
            + rendered.map(|score| entry_bytes + text(score)).sum::<usize>()
    }

    /// How many of some sorted scores rank higher than `score`.
    fn ahead(&self, sorted: &[Score], score: &Score) -> usize {
        sorted.partition_point(|other| self.order.compare(other, score).is_lt())
    }

    fn position_of(&self, user_id: &str) -> Option<usize> {
        let found = self.by_user.binary_search_by_key(&user_id, |&position| &self.ranked[position as usize].user_id);
        found.ok().map(|index| self.by_user[index] as usize)
    }

    fn hidden_score(&self, user_id: &str) -> Option<&(Score, Option<usize>)> {
        self.hidden.binary_search_by_key(&user_id, |(score, _)| &score.user_id).ok().map(|index| &self.hidden[index])
    }
}
