//! Moves the users whose attributes have given them another segment.

use super::{Progress, Round, Task};
use crate::{
    engine::Engine,
    error::Result,
    store::grouping::segments::{self, Waiting},
};

impl Engine {
    pub(super) async fn follow_attributes(&self, round: &mut Round) -> Result<()> {
        for id in self.look(async |conn| segments::boards_with_work(conn, self.clock.now()).await).await? {
            let step = self.with_board(id, async |tx, board| {
                let waiting = Waiting::take(tx, &board).await?;
                waiting.apply(tx, &board, self.clock.now()).await.map(|()| Progress::Worked)
            });
            self.step(round, Task::Segments, id, step).await;
        }
        Ok(())
    }
}
