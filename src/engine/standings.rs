//! All groups of a period.

use std::num::NonZeroU32;

use futures_util::Stream;

use super::Engine;
use crate::{
    error::Result,
    store::standings::{self, Selection, Standing},
};

impl Engine {
    /// How many exports have a connection to themselves.
    pub const EXPORTS_AT_ONCE: usize = 3;

    /// Rows in order of group, rank and user id, from one snapshot.
    pub async fn standings(
        &self,
        board: String,
        period: &str,
        max_rank: Option<NonZeroU32>,
    ) -> Result<impl Stream<Item = Result<Standing>> + Send + use<>> {
        let label = self.cached_board(&board).await?.period(period, self.clock.now())?.label;
        Ok(standings::stream(
            self.pools.bulk.clone(),
            Selection { board, label, max_rank: max_rank.map(NonZeroU32::get) },
        ))
    }
}
