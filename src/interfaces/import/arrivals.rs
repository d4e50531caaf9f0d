//! How many users an import brings to each period.

use std::collections::{BTreeMap, HashMap};

use super::repeats::{self, Repeats};
use crate::{
    engine::{Board, BoardId, Opening},
    rules::{event::Event, filter::Filter, period::Period},
};

type Current = (Period, usize);

/// Counts the distinct users of each period whose number of groups depends on them.
pub struct Arrivals<'a> {
    /// Each with the period of the last event that it counted, and that period's place in `periods`.
    boards: Vec<(&'a Board, Filter, Option<Current>)>,
    periods: Vec<(BoardId, Opening)>,
    places: HashMap<(BoardId, String), usize>,
    users: Repeats,
}

impl<'a> Arrivals<'a> {
    pub fn new(boards: &'a [Board]) -> anyhow::Result<Self> {
        let sized = boards.iter().filter(|board| board.settings.target_size().is_some());
        let boards = sized.map(|board| (board, board.settings.filter(), None)).collect();
        Ok(Self { boards, periods: Vec::new(), places: HashMap::new(), users: Repeats::new()? })
    }

    pub fn add(&mut self, event: &Event) -> anyhow::Result<()> {
        for (board, filter, last) in &mut self.boards {
            if !board.settings.runs_at(event.occurred_at) || !filter.takes(event) {
                continue;
            }
            last.take_if(|(period, _)| !period.contains(event.occurred_at));
            let (period, place) = last.get_or_insert_with(|| {
                let period = board.settings.calendar().at(event.occurred_at);
                let place = *self.places.entry((board.id, period.label.clone())).or_insert_with(|| {
                    self.periods.push((board.id, period.clone().into()));
                    self.periods.len() - 1
                });
                (period, place)
            });
            if board.keeps(&period.label) {
                self.users.add(repeats::key(&[&board.name, &period.label, &event.user_id]), *place as u64)?;
            }
        }
        Ok(())
    }

    pub fn count(mut self) -> anyhow::Result<BTreeMap<BoardId, Vec<Opening>>> {
        self.users.count(|place, before| {
            self.periods[place as usize].1.arriving += u64::from(before == 0);
            Ok(())
        })?;
        let mut by_board: BTreeMap<BoardId, Vec<Opening>> = BTreeMap::new();
        for (board_id, opening) in self.periods.into_iter().filter(|(_, opening)| opening.arriving > 0) {
            by_board.entry(board_id).or_default().push(opening);
        }
        Ok(by_board)
    }
}
