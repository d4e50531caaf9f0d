//! One user: their group, the events behind their points, and hiding them.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;
use sqlx::PgConnection;

use super::{
    form::Form,
    page::{Page, render, thousands},
    session::Operator,
};
use crate::{
    error::Error,
    http::App,
    read::{Question, Ranking, Subject},
    rules::{
        ranking::{Entry, Paging},
        text::check_id,
    },
    store::{
        insights::{self, UserEvent},
        periods, users,
    },
};

const LISTED_RIVALS: usize = 60;
const LISTED_EVENTS: i64 = 25;

#[derive(Deserialize)]
pub struct Who {
    id: String,
    #[serde(default = "current")]
    period: String,
}

fn current() -> String {
    "current".to_owned()
}

impl Who {
    fn check(&self) -> Result<(), Error> {
        check_id(&self.id).map_err(|cause| Error::parameter("user id", cause))
    }
}

#[derive(Template)]
#[template(path = "user.html")]
struct UserPage<'a> {
    user_id: &'a str,
    ranking: Ranking<'a>,
    hidden: bool,
    events: Vec<UserEvent>,
}

impl UserPage<'_> {
    fn name(&self, entry: &Entry<'_>) -> Option<String> {
        let profile: serde_json::Value = serde_json::from_str(entry.profile?.get()).ok()?;
        Some(profile.get("name")?.as_str()?.to_owned())
    }

    /// The entry's points as a share of the best on the page.
    fn share(&self, entry: &Entry<'_>) -> f64 {
        let best = self.ranking.entries.iter().next().map_or(0.0, |best| best.points.0);
        if best > 0.0 { (entry.points.0 / best).max(0.0) } else { 0.0 }
    }
}

pub async fn user(_: Operator, State(app): State<App>, Path(board): Path<String>, Query(who): Query<Who>) -> Page {
    who.check()?;
    let paging = Paging { limit: LISTED_RIVALS, offset: 0, around: true };
    let question = Question { board, period: who.period, subject: Subject::User(who.id.clone()), paging };
    let (board, answer) = (app.rankings.board(&question.board).await?, app.rankings.answer(&question).await?);
    let ranking = answer.ranking();
    let load = async |conn: &mut PgConnection| {
        let period = periods::find_or_imagine(conn, &board, ranking.period).await?;
        Ok((
            users::is_hidden(conn, &who.id).await?,
            insights::events_of(conn, &board, &period, &who.id, LISTED_EVENTS).await?,
        ))
    };
    let (hidden, events) = app.rankings.db().run(load).await?;
    Ok(render(&UserPage { user_id: &who.id, ranking, hidden, events }))
}

#[derive(Deserialize)]
pub struct Visibility {
    hidden: bool,
}

pub async fn set_hidden(
    _: Operator,
    State(app): State<App>,
    uri: axum::http::Uri,
    Query(who): Query<Who>,
    Form(form): Form<Visibility>,
) -> Page {
    who.check()?;
    app.rankings
        .committed(&app.capacity.admin_db.run(async |conn| users::set_hidden(conn, &who.id, form.hidden).await).await?);
    Ok(Redirect::to(&format!("user?{}", uri.query().unwrap_or_default())).into_response())
}
