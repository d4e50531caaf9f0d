//! Previewing a rebuild, and starting the one that was previewed.

use std::collections::HashMap;

use askama::Template;
use axum::{
    Form,
    extract::{Path, Query, State},
    response::{IntoResponse, Redirect, Response},
};
use serde::{Deserialize, Serialize};

use super::{
    page::{Page, render},
    session::random_id,
    words::{self, Named},
};
use crate::{
    engine::{Actor, Board, JobId},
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
#[derive(Default, Clone, Serialize, Deserialize)]
#[serde(default)]
pub struct Fields {
    from: String,
    to: String,
    policy: String,
    carry_over: String,
    reopen: bool,
    move_players: bool,
    preview_id: String,
    /// Only a preview has one, and its form starts the rebuild once.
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

    /// A preview has an address of its own, so that Back from its job posts nothing again.
    fn go_to_preview(&self) -> Response {
        Redirect::to(&format!("rebuild?{}", serde_html_form::to_string(self).expect("the fields are text")))
            .into_response()
    }
}

fn latest(preview: &Preview) -> &[PeriodPreview] {
    &preview.periods[preview.periods.len().saturating_sub(SHOWN_PERIODS)..]
}

struct Previewed {
    /// With labels for `current` and `previous`, which may mean other periods by the time that it is started.
    fields: Fields,
    periods: usize,
    preview: Preview,
    unseen_kinds: Vec<String>,
    /// Of the listed users, by id.
    names: HashMap<String, String>,
}

impl Previewed {
    async fn of(app: &App, board: &Board, fields: &Fields) -> Result<Self> {
        let range = Task::Rebuild(fields.order()?).periods(&board.settings, app.engine.clock.now())?;
        let (first, last) = (&range[0], &range[range.len() - 1]);
        let fields = Fields { from: first.label.clone(), to: last.label.clone(), ..fields.clone() };
        let order = fields.order()?;
        let kinds = order.policy.iter().flat_map(Policy::kinds).cloned().collect();
        let preview = app.engine.preview_rebuild(&board.name, &order, Preview::USUAL_LIMIT).await?;
        let movers = latest(&preview).iter().flat_map(|period| period.top_changes.iter().chain(&period.other_changes));
        let listed = movers.map(|mover| &*mover.user_id).chain(preview.misplaced.iter().map(|user| &*user.user_id));
        let listed = Vec::from_iter(listed);
        Ok(Self {
            names: app.engine.names(&listed).await?,
            preview,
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

    fn named<'a>(&self, user_id: &'a str) -> Named<'a> {
        Named::new(user_id, self.names.get(user_id).map(String::as_str))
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
    /// The job that this preview has started already.
    started: Option<JobId>,
}

impl<'a> RebuildPage<'a> {
    fn new(board: &'a Board, fields: &'a Fields) -> Self {
        Self { board, fields, refusal: None, previewed: None, started: None }
    }

    fn board_policy(&self) -> String {
        serde_json::json!(self.board.settings.policy).to_string()
    }

    /// On the form, so that what was typed is not lost.
    fn refusing(self, error: Error) -> Response {
        (status_of(&error).0, render(&Self { refusal: Some(error), ..self })).into_response()
    }
}

async fn job_of(app: &App, fields: &Fields) -> Result<Option<JobId>> {
    check_id(&fields.nonce).map_err(|cause| Error::parameter("nonce", cause))?;
    app.engine.job_of_nonce(&fields.nonce).await
}

pub async fn form(State(app): State<App>, Path(board): Path<String>, Query(fields): Query<Fields>) -> Page {
    let board = app.engine.cached_board(&board).await?;
    let page = RebuildPage::new(&board, &fields);
    if fields.nonce.is_empty() {
        return Ok(render(&page));
    } else if let started @ Some(_) = job_of(&app, &fields).await? {
        return Ok(render(&RebuildPage { started, ..page }));
    }
    Ok(match Previewed::of(&app, &board, &fields).await {
        Ok(fresh) if !fields.preview_id.is_empty() && fresh.preview.preview_id != fields.preview_id => {
            let cause = "Nothing was started: the results no longer come out as previewed. Read the new preview.";
            RebuildPage { previewed: Some(fresh), ..page }.refusing(Error::Conflict(cause.to_owned()))
        }
        Ok(previewed) => render(&RebuildPage { previewed: Some(previewed), ..page }),
        Err(error) => page.refusing(error),
    })
}

pub async fn submit(State(app): State<App>, Path(board): Path<String>, Form(fields): Form<Fields>) -> Page {
    let board = app.engine.cached_board(&board).await?;
    if fields.nonce.is_empty() {
        return Ok(Fields { nonce: random_id(), ..fields }.go_to_preview());
    }
    let start = async {
        if job_of(&app, &fields).await?.is_none()
            && fields.reopen
            && Previewed::of(&app, &board, &fields).await?.preview.preview_id != fields.preview_id
        {
            return Ok(fields.go_to_preview());
        }
        let task = Task::Rebuild(fields.order()?);
        let id = app.engine.order_job_once(Actor::Console, &board.name, &task, &fields.nonce).await?;
        Ok(Redirect::to(&format!("/console/jobs/{id}")).into_response())
    };
    Ok(start.await.unwrap_or_else(|error| RebuildPage::new(&board, &fields).refusing(error)))
}
