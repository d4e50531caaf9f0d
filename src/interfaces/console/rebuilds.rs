//! Previewing a rebuild, starting it and watching it.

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
    engine::{Actor, Board, Job, JobId, Preview},
    error::{Error, Result},
    interfaces::http::{App, status_of},
    rules::{
        Fault, Number,
        job::{Rebuild, Task},
        policy::Policy,
    },
};

/// The form's fields as they were typed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    from: String,
    to: String,
    policy: String,
    carry_over: String,
    reopen: bool,
    start: bool,
}

impl Fields {
    fn order(&self) -> Result<Rebuild, Fault> {
        let [policy, carry_over] =
            [&self.policy, &self.carry_over].map(|text| Some(text.trim()).filter(|text| !text.is_empty()));
        let carry_over = carry_over
            .map(str::parse)
            .transpose()
            .map_err(|_| Fault::new("carry_over", "must be a number like 0.1"))?;
        Ok(Rebuild {
            from: self.from.trim().to_owned(),
            to: self.to.trim().to_owned(),
            policy: policy.map(Policy::from_json).transpose()?,
            carry_over: carry_over.map(Number),
            reopen: self.reopen,
            ..Rebuild::default()
        })
    }
}

#[derive(Template)]
#[template(path = "rebuild.html")]
struct RebuildPage<'a> {
    board: &'a Board,
    fields: &'a Fields,
    refusal: Option<Error>,
    previews: Option<Vec<Preview>>,
}

impl RebuildPage<'_> {
    fn board_policy(&self) -> String {
        serde_json::json!(self.board.settings.policy).to_string()
    }
}

pub async fn form(
    _: Operator,
    State(app): State<App>,
    Path(board): Path<String>,
    Query(fields): Query<Fields>,
) -> Page {
    let board = app.engine.cached_board(&board).await?;
    Ok(render(&RebuildPage { board: &board, fields: &fields, refusal: None, previews: None }))
}

pub async fn submit(
    _: Operator,
    State(app): State<App>,
    Path(board): Path<String>,
    Form(fields): Form<Fields>,
) -> Page {
    let board = app.engine.cached_board(&board).await?;
    let page = |refusal, previews| render(&RebuildPage { board: &board, fields: &fields, refusal, previews });
    let act = async {
        let order = fields.order()?;
        if fields.start {
            let id = app.engine.order_job(Actor::Console, &board.name, &Task::Rebuild(order)).await?;
            return Ok(Redirect::to(&format!("/console/jobs/{id}")).into_response());
        }
        Ok(page(None, Some(app.engine.preview_rebuild(&board.name, &order).await?)))
    };
    // A refusal is shown on the form, so that what was typed is not lost.
    Ok(act.await.unwrap_or_else(|error| (status_of(&error).0, page(Some(error), None)).into_response()))
}

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    job: Job,
}

pub async fn job(_: Operator, State(app): State<App>, Path(id): Path<JobId>) -> Page {
    Ok(render(&JobPage { job: app.engine.job(id).await? }))
}
