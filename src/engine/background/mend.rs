//! Mends the periods that an earlier release wrote, newest first.

use super::{Progress, Round, Task};
use crate::{engine::Engine, error::Result, store::grouping::mending};

impl Engine {
    pub(super) async fn mend_periods(&self, round: &mut Round) -> Result<()> {
        for (id, ..) in self.look(mending::pending).await? {
            let step =
                self.with_board(id, async |tx, board| mending::mend(tx, &board).await.map(|()| Progress::Worked));
            self.step(round, Task::Mend, id, step).await;
        }
        Ok(())
    }
}
