//! Random histories of a daily league board, compared with a naive reference.

mod actions;
mod api;
mod checks;
mod game;
mod reference;
mod seating;
