//! One user: their group, the events behind their points, and hiding them.

use askama::Template;
use axum::{
    extract::{Path, Query, State},
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;

use super::{
    form::Form,
    page::{Page, render, thousands},
    session::Operator,
};
use crate::{
    engine::{Actor, Ranking, RankingRequest, Subject, UserReport},
    error::Error,
    interfaces::http::App,
    rules::{
        ranking::{Entry, Paging},
        text::check_id,
    },
};

const LISTED_RIVALS: usize = 60;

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
    report: UserReport,
}

impl UserPage<'_> {
    fn name(&self, entry: &Entry<'_>) -> Option<String> {
        let profile: serde_json::Value = serde_json::from_str(entry.profile?.get()).ok()?;
        Some(profile.get("name")?.as_str()?.to_owned())
    }

    /// The entry's points as a share of the most on the page.
    fn share(&self, entry: &Entry<'_>) -> f64 {
        let most = self.ranking.entries.iter().map(|entry| entry.points.0).fold(0.0, f64::max);
        if most > 0.0 { (entry.points.0 / most).max(0.0) } else { 0.0 }
    }
}

pub async fn user(_: Operator, State(app): State<App>, Path(board): Path<String>, Query(who): Query<Who>) -> Page {
    who.check()?;
    let paging = Paging { limit: LISTED_RIVALS, offset: 0, around: true };
    let request = RankingRequest { board, period: who.period, subject: Subject::User(who.id.clone()), paging };
    let result = app.engine.ranking(&request).await?;
    let ranking = result.ranking();
    let report = app.engine.user_report(&request.board, &ranking.period.label, &who.id).await?;
    Ok(render(&UserPage { user_id: &who.id, ranking, report }))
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
    app.engine.set_hidden(Actor::Console, &who.id, form.hidden).await?;
    Ok(Redirect::to(&format!("user?{}", uri.query().unwrap_or_default())).into_response())
}
