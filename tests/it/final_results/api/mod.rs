//! `scripts/test` runs these twice, because their path holds `api::`: without Redis, and with it.

mod carry_over;
mod closing;
mod gaps;
mod reopening;
mod settings;
mod voiding;
