//! One user: their group, their points, their story, hiding them and voiding an event.

use askama::Template;
use axum::{
    Extension, Form,
    extract::{Path, Query, State},
    http::{HeaderMap, Uri},
    response::{IntoResponse, Redirect},
};
use chrono::{DateTime, Utc};
use serde::Deserialize;

use super::{
    audit::Entries,
    groups::Leaderboard,
    page::{Page, Pager, View, render},
    role::Role,
    search::{self, Who},
    words,
};
use crate::{
    engine::{
        AuditEntry, Board, History, Obstacle, Part, Person, RankingRequest, Subject, User, UserEvent, UserReport,
    },
    error::Error,
    interfaces::{http::App, import::TOTAL},
    rules::{
        Number,
        ranking::Paging,
        text::{check_id, check_kind},
    },
};

const LISTED_RIVALS: usize = 60;
/// The page's script sends it when it asks only for the live parts.
const REFRESH: &str = "weekboard-refresh";

#[derive(Deserialize)]
pub struct Past {
    /// Where the list of past periods starts.
    before: Option<String>,
}

#[derive(Template)]
#[template(path = "user.html")]
struct UserPage<'a> {
    board: &'a Board,
    user: &'a User,
    person: &'a Person,
    leaderboard: Leaderboard<'a>,
    report: UserReport,
    story: Option<(History<'a>, &'a [AuditEntry])>,
    pager: Pager,
    role: Role,
}

/// What it takes to change a final period.
#[derive(Template)]
#[template(path = "reopening.html")]
struct Reopening<'a> {
    board: &'a Board,
    label: &'a str,
    role: Role,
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

    /// That of their place, or else the one that they would get.
    fn segment(&self, attribute: &str) -> Option<&str> {
        let of_place = self.leaderboard.ranking.group.as_ref().and_then(|group| group.segment);
        of_place.unwrap_or_else(|| self.user.attributes.get(attribute).map(String::as_str))
    }

    /// Whether a void would leave the period as it is.
    fn is_fixed(&self) -> bool {
        self.board.is_final(self.report.period.label()) || self.board.is_sealed(self.report.period.label())
    }

    fn reopening<'a>(&'a self, label: &'a str) -> Reopening<'a> {
        Reopening { board: self.board, label, role: self.role }
    }

    fn time_of(&self, event: &UserEvent) -> String {
        self.board.settings.timezone.local(event.occurred_at).format("%-d %b %Y, %H:%M:%S").to_string()
    }

    /// Whether it was an import that voided it, for the total that has its place.
    fn is_replaced(&self, old: &UserEvent) -> bool {
        let is_total = |event: &UserEvent| event.event_id.starts_with(TOTAL);
        let replaces = |new: &UserEvent| !new.is_voided && (&new.kind, new.occurred_at) == (&old.kind, old.occurred_at);
        old.is_voided && is_total(old) && self.report.events.iter().any(|new| is_total(new) && replaces(new))
    }

    fn why_not(&self, obstacle: &Obstacle) -> String {
        let filter = &self.report.period.filter;
        match obstacle {
            Obstacle::Date => "its date is outside the board's season".to_owned(),
            Obstacle::Kind => {
                format!("its kind is not among {}", filter.kinds.as_deref().unwrap_or_default().join(", "))
            }
            Obstacle::Filter => {
                format!("its metadata does not match the filter {}", serde_json::json!(filter.conditions))
            }
            Obstacle::Early => "it was stored before the board was made, and counts after a rebuild".to_owned(),
            Obstacle::Late => "it came late, when the period took no more events".to_owned(),
            Obstacle::Merge => "it was a guest's, who was merged after the close".to_owned(),
        }
    }
}

#[derive(Template)]
#[template(path = "erased.html")]
struct ErasedPage<'a> {
    board: &'a Board,
    user: &'a User,
    erased_at: DateTime<Utc>,
}

pub async fn user(
    State(app): State<App>,
    Extension(role): Extension<Role>,
    Path(board): Path<String>,
    Query(who): Query<Who>,
    Query(view): Query<View>,
    Query(past): Query<Past>,
    headers: HeaderMap,
) -> Page {
    // Not a cached one, which may not know what has been sealed.
    let board = &app.engine.board(&board).await?;
    let Some(person @ Person { user, .. }) = &app.engine.look_up(&who.id).await? else {
        return search::search(State(app), Path(board.name.clone()), Query(who), Query(view)).await;
    };
    if let Some(erased_at) = person.erased_at.filter(|_| person.is_erased) {
        return Ok(render(&ErasedPage { board, user, erased_at }));
    }
    let (subject, paging) =
        (Subject::User(user.user_id.clone()), Paging { limit: LISTED_RIVALS, offset: 0, around: true });
    let request = RankingRequest { board: board.name.clone(), period: view.period.clone(), subject, paging };
    let result = app.engine.ranking(&request).await?;
    let ranking = result.ranking();
    let mut report = app.engine.user_report(board, &ranking.period.label, &user.user_id, view.rows()).await?;
    let pager = view.of(&ranking.period.label).pager(&mut report.events, &[("id", &user.user_id)]);
    let story = match headers.contains_key(REFRESH) {
        true => None,
        false => Some(app.engine.story(&board.name, &user.user_id, past.before.as_deref()).await?),
    };
    let story = story.as_ref().map(|story| (story.past.history(), &story.entries[..]));
    Ok(render(&UserPage {
        board,
        user,
        person,
        leaderboard: Leaderboard::new(ranking, &app),
        report,
        story,
        pager,
        role,
    }))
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
    let Some(Person { user: User { user_id, .. }, is_erased: false, .. }) = app.engine.look_up(&who.id).await? else {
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
