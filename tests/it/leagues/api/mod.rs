//! `scripts/test` runs these twice, because their path holds `api::`: without Redis, and with it.

mod idleness;
mod leaving;
mod merges;
mod minimums;
mod monday;
mod opt_outs;
mod outcomes;
mod placements;
mod previews;
mod provisional;
mod replay;
mod settings;
mod sizing;
mod waves;
