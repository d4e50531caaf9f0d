//! The HTTP API. `scripts/test` runs these twice: without Redis, and with it.

mod access;
mod boards;
mod carry_over;
mod copies;
mod daily_caps;
mod drafts;
mod events;
mod freshness;
mod friends;
mod grouping;
mod jobs;
mod limits;
mod logins;
mod periods;
mod policies;
mod rankings;
mod services;
mod streams;
mod users;
