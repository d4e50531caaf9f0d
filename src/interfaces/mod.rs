//! Formats and protocols. Each turns its input into a call to the engine, and the result into its output.

mod auth;
mod cli;
mod console;
mod database_url;
mod export;
mod http;
mod import;
#[cfg(feature = "kafka")]
mod kafka;
mod libpq_url;
mod limits;
mod server;
mod settings;

pub use self::{cli::run, server::Server};
