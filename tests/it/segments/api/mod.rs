//! `scripts/test` runs these twice, because their path holds `api::`: without Redis, and with it.

mod attributes;
mod moves;
mod rankings;
mod settings;
