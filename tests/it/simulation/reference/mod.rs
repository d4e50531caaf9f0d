//! A naive reference for one board, written from the docs. It shares only the hash with the product.
//! A period that is not final is computed from the ledger whenever it is asked for, and a final one is a copy.

mod answers;
mod background;
pub mod calendar;
mod changes;
pub mod feed;
mod leagues;
pub mod ledger;
mod opt_outs;
mod pruning;
mod ranking;
mod scoring;
mod seats;

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use bigdecimal::BigDecimal;
use serde_json::Value;

pub use self::answers::Question;
use self::{
    calendar::Calendar,
    leagues::{LastSeat, Placement},
    ledger::{Event, Key, Ledger},
    opt_outs::OptOut,
    ranking::Score,
    seats::{Range, Seat},
};

/// Before every period.
const NEVER: i64 = i64::MIN / 2;
/// In place of a version, for a message that has none.
const REVIEW: u32 = u32::MAX;

type Points = BTreeMap<String, BigDecimal>;

#[derive(Clone, PartialEq)]
pub struct Reference {
    pub name: String,
    pub settings: Value,
    pub ledger: Ledger,
    pub periods: BTreeMap<i64, Period>,
    /// The periods before this one are final,
    pub first_open: i64,
    /// and those before this one have been dropped.
    pub first_kept: i64,
    /// The periods before this one are sealed.
    pub first_unsealed: i64,
    /// The events of this step that came too late.
    pub missed: BTreeSet<Key>,
    /// The rarer things that have happened, so that a test can tell that its seeds reach them.
    pub happened: BTreeSet<&'static str>,
    /// Periods that open now count the events that were received from then on.
    counts_from: i64,
    closes_since: Option<i64>,
    /// When `close_after` or `late_after` last changed.
    graces_since: i64,
    /// The periods before this one have gone into review, if they had the time.
    first_timely: i64,
    /// Seconds by which periods closed late.
    delays: BTreeMap<i64, i64>,
    /// Whether the period before the first open one has closed, and its early players have yet to be moved.
    is_unsettled: bool,
    placements: BTreeMap<String, Placement>,
    /// The leagues that follow from dropped periods.
    retained: BTreeMap<String, LastSeat>,
    opt_outs: Vec<OptOut>,
    /// The users whose attributes have changed, and who have yet to be moved.
    described: VecDeque<String>,
    /// The period that the clock was last seen in.
    current: i64,
    announced: BTreeSet<i64>,
    /// Labels and versions, or [`REVIEW`].
    webhooks: Vec<(String, u32)>,
}

#[derive(Clone, PartialEq)]
pub struct Period {
    /// The board's settings as it opened, but for what jobs have changed.
    pub rules: Value,
    counts_from: i64,
    ranges: Vec<Range>,
    seats: BTreeMap<String, Seat>,
    /// Those who came to it while they had opted out.
    seatless: BTreeSet<String>,
    /// The events that it counted and that have been deleted; once it is sealed, all that it counted.
    deleted: Vec<Event>,
    /// What it hands on, if it is sealed and not final, and a merge has changed that.
    handed_on: Option<Points>,
    /// Its carry, once the period before has been dropped.
    kept_carry: Points,
    /// The next period was over before the board had carry-over.
    predates_carry: bool,
    /// What a reopening that is under way takes in.
    reopening: Option<Ledger>,
    results: Option<Results>,
}

#[derive(Clone, PartialEq)]
struct Results {
    version: u32,
    scores: Vec<Score>,
    /// The points that carry is taken from, which a merge gives to the account.
    handed_on: Points,
}

/// What the docs leave to the product: that a period has opened, and the groups that it estimated.
pub struct Opened {
    pub label: String,
    /// The first group and the number of groups of each hashed league, or of all of a plain period.
    pub ranges: Vec<(u32, u32)>,
}

impl Period {
    pub fn is_divided(&self) -> bool {
        is_divided(&self.rules)
    }
}

pub fn is_divided(rules: &Value) -> bool {
    !rules["groups_per_wave"].is_null() || !rules["leagues"].is_null() || !rules["segment_by"].is_null()
}

/// Whether each segment is one ranking.
pub fn ranks_segments(rules: &Value) -> bool {
    !rules["segment_by"].is_null() && rules["group_size"].is_null()
}

pub fn carries(rules: &Value) -> bool {
    rules["carry_over"].as_f64() > Some(0.0)
}

impl Reference {
    pub fn new(name: &str, settings: Value, mut ledger: Ledger, now: i64) -> Self {
        ledger.events.values_mut().for_each(|stored| stored.is_late = false);
        let (calendar, grace) = (Calendar(&settings), settings["close_after"].as_i64());
        let first_kept = settings["keep_periods"].as_i64().map(|kept| calendar.ago(kept - 1, now));
        Self {
            name: name.to_owned(),
            first_kept: first_kept.map_or(NEVER, |first| first.min(calendar.at(now - grace.unwrap_or(0)))),
            first_open: NEVER,
            first_unsealed: NEVER,
            counts_from: now,
            closes_since: grace.map(|_| now),
            graces_since: now,
            first_timely: NEVER,
            delays: BTreeMap::new(),
            is_unsettled: false,
            periods: BTreeMap::new(),
            missed: BTreeSet::new(),
            happened: BTreeSet::new(),
            placements: BTreeMap::new(),
            retained: BTreeMap::new(),
            opt_outs: Vec::new(),
            described: VecDeque::new(),
            current: calendar.at(now),
            announced: BTreeSet::new(),
            webhooks: Vec::new(),
            settings,
            ledger,
        }
    }

    pub fn calendar(&self) -> Calendar<'_> {
        Calendar(&self.settings)
    }

    /// The rules that a period has, or would open with.
    pub fn rules(&self, period: i64) -> &Value {
        self.periods.get(&period).map_or(&self.settings, |period| &period.rules)
    }

    fn open(&mut self, period: i64) -> &mut Period {
        let closed_empty = Results { version: 1, scores: Vec::new(), handed_on: Points::new() };
        self.periods.entry(period).or_insert_with(|| Period {
            rules: self.settings.clone(),
            counts_from: self.counts_from,
            ranges: Range::at_opening(&self.settings),
            seats: BTreeMap::new(),
            seatless: BTreeSet::new(),
            deleted: Vec::new(),
            handed_on: None,
            kept_carry: Points::new(),
            predates_carry: false,
            reopening: None,
            results: (period < self.first_open).then_some(closed_empty),
        })
    }

    /// Takes over the product's estimates. Afterwards it believes nothing but a split.
    pub fn learn(&mut self, opened: &[Opened], now: i64) {
        let current = self.calendar().at(now);
        self.current = current;
        for Opened { label, ranges } in opened {
            let numbered = (current - 400..=current + 1).rev().find(|period| self.calendar().label(*period) == *label);
            let number = if label == "all" { 0 } else { numbered.unwrap() };
            let is_new = !self.periods.contains_key(&number);
            let period = self.open(number);
            let is_estimated = period.rules["total_groups"].is_null() && !period.rules["group_size"].is_null();
            if !is_estimated || !period.rules["groups_per_wave"].is_null() {
                continue;
            }
            let may_split = number == current && period.results.is_none() && period.rules["auto_split"] == true;
            for (range, (first_group, total_groups)) in period.ranges.iter_mut().zip(ranges) {
                if is_new || may_split && *total_groups > range.total_groups && total_groups % range.total_groups == 0 {
                    (range.first_group, range.total_groups) = (*first_group, *total_groups);
                }
            }
        }
    }
}
