//! Finding a user by their id or their name.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;

use super::{
    page::{Page, Pager, View, render},
    words::{self, Named},
};
use crate::{
    engine::{Namesakes, Person},
    interfaces::http::App,
};

#[derive(Deserialize)]
pub struct Who {
    pub id: String,
}

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage<'a> {
    board: &'a str,
    period: &'a str,
    text: &'a str,
    /// Whose id the text is.
    person: Option<Person>,
    namesakes: Namesakes,
    pager: Pager,
}

pub async fn search(
    State(app): State<App>,
    Path(board): Path<String>,
    Query(who): Query<Who>,
    Query(view): Query<View>,
) -> Page {
    let (board, person) = (app.engine.cached_board(&board).await?, app.engine.look_up(&who.id).await?);
    let mut namesakes = app.engine.namesakes(&who.id, view.rows()).await?;
    let is_alone = |person: &Person| {
        namesakes.total == namesakes.page.iter().filter(|(user_id, _)| *user_id == person.user.user_id).count()
    };
    if person.as_ref().is_some_and(is_alone) {
        return Ok(Redirect::to(&format!("user?{}", view.query(&[("id", &who.id)]))).into_response());
    }
    let pager = view.pager(&mut namesakes.page, &[("id", &who.id)]);
    Ok(render(&SearchPage { board: &board.name, period: &view.period, text: &who.id, person, namesakes, pager }))
}
