//! The binary, as people run it. It reads the system's clock, so events here are dated in the past.

mod exports;
mod import;
mod lists;
mod operations;
mod other_systems;
mod pages;
mod reading;
mod serving;
mod workbooks;

use crate::support::*;

fn flags(text: &str) -> Vec<&str> {
    text.split_whitespace().collect()
}

/// Imports this text from standard input.
async fn import(world: &World, flags: &[&str], text: impl Into<Vec<u8>>) -> Output {
    world.cli_reading(&[&["import", "-"], flags].concat(), text).await
}
