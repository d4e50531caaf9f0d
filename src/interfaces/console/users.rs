//! One user: their group, what their points come from, hiding them and voiding an event.

use std::sync::Arc;

use askama::Template;
use axum::{
    Extension, Form,
    extract::{Path, Query, State},
    http::Uri,
    response::{IntoResponse, Redirect},
};
use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::{
    groups::Leaderboard,
    page::{Page, Pager, View, render},
    role::Role,
    words,
};
use crate::{
    engine::{Board, Lookup, Part, RankingRequest, Subject, User, UserReport},
    error::Error,
    interfaces::http::App,
    rules::{
        Number,
        ranking::Paging,
        text::{check_id, check_kind},
    },
};

const LISTED_RIVALS: usize = 60;

#[derive(Deserialize)]
pub struct Who {
    id: String,
}

#[derive(Template)]
#[template(path = "user.html")]
struct UserPage<'a> {
    board: &'a Board,
    user: &'a User,
    leaderboard: Leaderboard<'a>,
    report: UserReport,
    pager: Pager,
}

impl UserPage<'_> {
    fn carry(&self) -> Option<Number> {
        Some(Number(self.report.carried_points)).filter(|carry| carry.0 != 0.0)
    }

    fn working(&self, part: &Part) -> String {
        match &part.term {
            Some(term) => {
                format!("{} {}, weight {}{}", words::measure(term), part.value, term.weight, words::limits(term))
            }
            None if self.report.period.policy.is_total() => format!("sum {}", part.value),
            None => "no term for this kind".to_owned(),
        }
    }
}

#[derive(Template)]
#[template(path = "no_user.html")]
struct NoUserPage<'a> {
    board: Arc<Board>,
    period: &'a str,
    text: &'a str,
    erased_at: Option<DateTime<Utc>>,
    namesakes: Vec<(String, String)>,
}

pub async fn user(
    State(app): State<App>,
    Path(board): Path<String>,
    Query(who): Query<Who>,
    Query(view): Query<View>,
) -> Page {
    let board = app.engine.cached_board(&board).await?;
    let (erased_at, namesakes) = match app.engine.look_up(&who.id).await? {
        Lookup::Found(user) => return show(&app, &board, &user, &view).await,
        Lookup::Erased(erased_at) => (Some(erased_at), Vec::new()),
        Lookup::Namesakes(namesakes) => (None, namesakes),
    };
    Ok(render(&NoUserPage { board, period: &view.period, text: &who.id, erased_at, namesakes }))
}

async fn show(app: &App, board: &Board, user: &User, view: &View) -> Page {
    let (subject, paging) =
        (Subject::User(user.user_id.clone()), Paging { limit: LISTED_RIVALS, offset: 0, around: true });
    let request = RankingRequest { board: board.name.clone(), period: view.period.clone(), subject, paging };
    let result = app.engine.ranking(&request).await?;
    let ranking = result.ranking();
    let mut report = app.engine.user_report(board, &ranking.period.label, &user.user_id, view.rows()).await?;
    let id: String = form_urlencoded::byte_serialize(user.user_id.as_bytes()).collect();
    let pager = view.pager(&mut report.events, &format!("id={id}&"), &ranking.period.label);
    Ok(render(&UserPage { board, user, leaderboard: Leaderboard::new(ranking, app), report, pager }))
}

/// Either `hidden`, or the event to void.
#[derive(Deserialize)]
pub struct Action {
    hidden: Option<bool>,
    event_id: Option<String>,
    kind: Option<String>,
}

pub async fn act(
    State(app): State<App>,
    Extension(role): Extension<Role>,
    uri: Uri,
    Query(who): Query<Who>,
    Form(action): Form<Action>,
) -> Page {
    let Lookup::Found(User { user_id, .. }) = app.engine.look_up(&who.id).await? else {
        return Err(Error::NotFound(format!("there is no user {:?}, so nothing was done", who.id)).into());
    };
    match action {
        Action { hidden: Some(hidden), .. } => app.engine.set_hidden(role.actor(), &user_id, hidden).await?,
        Action { event_id: Some(event_id), kind: Some(kind), .. }
            if check_id(&event_id).and(check_kind(&kind)).is_ok() =>
        {
            app.engine.void_event(role.actor(), &user_id, &event_id, Some(&kind)).await?;
        }
        _ => return Err(Error::Malformed("this form does not say what to do".to_owned()).into()),
    }
    // Without the fields that the way back from signing in may have left.
    let kept = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes())
        .filter(|(name, _)| ["id", "period", "page"].contains(&&**name));
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(kept).finish();
    Ok(Redirect::to(&format!("user?{query}")).into_response())
}
