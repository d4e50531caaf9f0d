//! Watching a job, and cancelling it.

use askama::Template;
use axum::{
    Extension,
    extract::{Path, State},
    response::{IntoResponse, Redirect},
};

use super::{
    page::{Page, render},
    role::Role,
    words,
};
use crate::{
    engine::{Actor, Job, JobId},
    error::{Error, Result},
    interfaces::http::App,
    rules::{
        job::{Rebuild, Task},
        text::excerpt,
        zone::Zone,
    },
};

#[derive(Template)]
#[template(path = "job.html")]
struct JobPage {
    job: Job,
    zone: Zone,
    role: Role,
}

impl JobPage {
    fn rebuild(&self) -> Option<&Rebuild> {
        if let Task::Rebuild(order) = &self.job.task { Some(order) } else { None }
    }

    fn filter(&self) -> Option<String> {
        let order = self.rebuild().filter(|order| order.names_filter())?;
        Some(serde_json::json!({"kinds": order.kinds, "where": order.conditions}).to_string())
    }
}

fn job_id(text: &str) -> Result<JobId> {
    text.parse().map_err(|_| Error::NotFound(format!("there is no job {:?}; jobs have numbers", excerpt(text))))
}

pub async fn job(State(app): State<App>, Extension(role): Extension<Role>, Path(id): Path<String>) -> Page {
    let job = app.engine.job(job_id(&id)?).await?;
    let board = app.engine.cached_board(job.board.as_deref().unwrap_or_default()).await;
    Ok(render(&JobPage { zone: board.map_or(Zone::UTC, |board| board.settings.timezone), job, role }))
}

pub async fn cancel(State(app): State<App>, Path(id): Path<String>) -> Page {
    let job = app.engine.cancel_job(Actor::Console, job_id(&id)?).await?;
    Ok(Redirect::to(&format!("/console/jobs/{}", job.id)).into_response())
}
