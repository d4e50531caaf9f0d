//! Previewing a rebuild, and starting the one that was previewed.

use askama::Template;
use axum::{
    Form,
    extract::{Path, Query, State},
    http::StatusCode,
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;

use super::{
    page::{Page, render},
    session::random_id,
    words,
};
use crate::{
    engine::{Actor, Board},
    error::{Error, Result},
    interfaces::http::{App, status_of},
    rules::{
        Fault, Number,
        job::{Rebuild, Task},
        policy::Policy,
        preview::{PeriodPreview, Preview, heading},
        text::check_id,
    },
};

/// A longer range has to be confirmed, and only so many of its periods are shown.
const SHOWN_PERIODS: usize = 10;

/// The form's fields as they were typed.
#[derive(Default, Clone, Deserialize)]
#[serde(default)]
pub struct Fields {
    from: String,
    to: String,
    policy: String,
    carry_over: String,
    reopen: bool,
    move_players: bool,
    preview_id: String,
    /// Only the form under a preview has one, and it starts the rebuild once.
    nonce: String,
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
            move_players: self.move_players,
            preview_id: Some(self.preview_id.clone()).filter(|id| !id.is_empty()),
            ..Rebuild::default()
        })
    }
}

struct Previewed {
    /// With labels for `current` and `previous`, which may mean other periods by the time that it is started.
    fields: Fields,
    periods: usize,
    preview: Preview,
    unseen_kinds: Vec<String>,
}

impl Previewed {
    async fn of(app: &App, board: &Board, fields: &Fields) -> Result<Self> {
        let range = Task::Rebuild(fields.order()?).periods(&board.settings, app.engine.clock.now())?;
        let (first, last) = (&range[0], &range[range.len() - 1]);
        let fields = Fields { from: first.label.clone(), to: last.label.clone(), nonce: random_id(), ..fields.clone() };
        let order = fields.order()?;
        let kinds = order.policy.iter().flat_map(Policy::kinds).cloned().collect();
        Ok(Self {
            preview: app.engine.preview_rebuild(&board.name, &order, Preview::USUAL_LIMIT).await?,
            unseen_kinds: app.engine.unseen_kinds(kinds, first, last).await?,
            periods: range.len(),
            fields,
        })
    }

    /// How many scores would change, rise and fall, over all periods.
    fn totals(&self) -> [i64; 3] {
        self.preview.periods.iter().fold([0; 3], |[scores, rises, falls], one| {
            [scores + one.rescored, rises + one.rising, falls + one.falling]
        })
    }

    fn latest(&self) -> &[PeriodPreview] {
        &self.preview.periods[self.preview.periods.len().saturating_sub(SHOWN_PERIODS)..]
    }

    fn misplaced_heading(&self) -> String {
        heading("In the wrong league", self.preview.misplaced.len(), self.preview.misplaced_total)
    }

    fn needs_confirming(&self) -> bool {
        self.periods > SHOWN_PERIODS || !self.unseen_kinds.is_empty() || self.fields.reopen
    }
}

#[derive(Template)]
#[template(path = "rebuild.html")]
struct RebuildPage<'a> {
    board: &'a Board,
    fields: &'a Fields,
    refusal: Option<Error>,
    previewed: Option<Previewed>,
}

impl RebuildPage<'_> {
    fn board_policy(&self) -> String {
        serde_json::json!(self.board.settings.policy).to_string()
    }
}

pub async fn form(State(app): State<App>, Path(board): Path<String>, Query(fields): Query<Fields>) -> Page {
    let board = app.engine.cached_board(&board).await?;
    Ok(render(&RebuildPage { board: &board, fields: &fields, refusal: None, previewed: None }))
}

pub async fn submit(State(app): State<App>, Path(board): Path<String>, Form(fields): Form<Fields>) -> Page {
    let board = app.engine.cached_board(&board).await?;
    let page = |refusal, previewed| render(&RebuildPage { board: &board, fields: &fields, refusal, previewed });
    let act = async {
        if fields.nonce.is_empty() {
            return Ok(page(None, Some(Previewed::of(&app, &board, &fields).await?)));
        }
        check_id(&fields.nonce).map_err(|cause| Error::parameter("nonce", cause))?;
        if fields.reopen && app.engine.job_of_nonce(&fields.nonce).await?.is_none() {
            let fresh = Previewed::of(&app, &board, &fields).await?;
            if fresh.preview.preview_id != fields.preview_id {
                let cause = "Nothing was started: the results no longer come out as previewed. Read the new preview.";
                return Ok(
                    (StatusCode::CONFLICT, page(Some(Error::Conflict(cause.to_owned())), Some(fresh))).into_response()
                );
            }
        }
        let task = Task::Rebuild(fields.order()?);
        let id = app.engine.order_job_once(Actor::Console, &board.name, &task, &fields.nonce).await?;
        Ok(Redirect::to(&format!("/console/jobs/{id}")).into_response())
    };
    // A refusal is shown on the form, so that what was typed is not lost.
    Ok(act.await.unwrap_or_else(|error| (status_of(&error).0, page(Some(error), None)).into_response()))
}
