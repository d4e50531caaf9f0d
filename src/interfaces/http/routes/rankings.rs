use axum::{
    Extension,
    extract::State,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::Deserialize;
use utoipa::IntoParams;
use xxhash_rust::xxh3::xxh3_128;

use crate::{
    engine::{Ranking, RankingRequest, Subject},
    error::{Error, Result},
    interfaces::{
        auth::{Caller, MAX_FRIENDS},
        http::{
            App,
            access::no_credential,
            extract::{Path, Query},
            gzip, outgoing,
        },
    },
    rules::{
        ranking::Paging,
        text::{check_id, check_kind},
    },
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RankingQuery {
    /// The user to read as. Required with a key.
    #[param(min_length = 1, max_length = 128)]
    pub user_id: Option<String>,
    /// `current` (the default), `previous` or a label.
    #[param(min_length = 1)]
    pub period: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    pub limit: Option<u32>,
    #[param(format = "uint64")]
    pub offset: Option<u64>,
    /// Centres the page on the caller.
    pub around: Option<bool>,
    /// Ranks the caller among these users, across groups. Needs the server key.
    #[serde(default)]
    #[param(max_items = 200, required = false)]
    pub among: Vec<String>,
    /// Ranks the caller among the users in their player token's `friends` claim, across groups.
    pub friends: Option<bool>,
}

impl RankingQuery {
    pub fn request(self, board: String, caller: &Caller) -> Result<RankingRequest> {
        let user_id = caller.acting_as(self.user_id)?;
        let subject = if self.friends == Some(true) {
            if !self.among.is_empty() {
                return Err(Error::parameter("friends", "cannot be combined with among"));
            }
            Subject::Friends { caller: user_id, friends: caller.friends()? }
        } else if self.among.is_empty() {
            Subject::User(user_id)
        } else {
            caller.require_key("among")?;
            if self.among.len() > MAX_FRIENDS {
                return Err(Error::parameter("among", format!("may name at most {MAX_FRIENDS} users")));
            }
            self.among.iter().try_for_each(|id| check_id(id)).map_err(|cause| Error::parameter("among", cause))?;
            Subject::Friends { caller: user_id, friends: self.among }
        };
        request(board, self.period, subject, self.limit, self.offset, self.around.unwrap_or(false))
    }
}

/// My group's ranking
///
/// A user without a score gets their group too. Send the `ETag` back as `If-None-Match` to poll cheaply.
#[utoipa::path(
    get, path = "/v1/boards/{board}/ranking", tag = "rankings",
    params(("board" = String, Path, example = "weekly"), RankingQuery),
    responses((status = 200, description = "The ranking.", body = Ranking), (status = 304, description = "Unchanged.")),
)]
pub async fn get_ranking(
    caller: Caller,
    State(app): State<App>,
    Path(board): Path<String>,
    Query(query): Query<RankingQuery>,
    headers: HeaderMap,
) -> Result<Response> {
    respond(&app, &query.request(board, &caller)?, &headers).await
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct GroupQuery {
    /// `current` (the default), `previous` or a label.
    #[param(min_length = 1)]
    period: Option<String>,
    #[param(minimum = 1, maximum = 1000, default = 100)]
    limit: Option<u32>,
    #[param(format = "uint64")]
    offset: Option<u64>,
}

/// Any group's ranking
///
/// Needs the server key, unless the board is public. An ungrouped board's one group is 0.
#[utoipa::path(
    get, path = "/v1/boards/{board}/groups/{id}", tag = "rankings",
    params(("board" = String, Path, example = "weekly"), ("id" = u32, Path, example = 0), GroupQuery),
    responses((status = 200, description = "The ranking.", body = Ranking), (status = 304, description = "Unchanged.")),
)]
pub async fn get_group(
    caller: Option<Caller>,
    State(app): State<App>,
    Path((board, id)): Path<(String, String)>,
    query: Result<Query<GroupQuery>>,
    headers: HeaderMap,
) -> Result<Response> {
    check_access(&app, caller, &board).await?;
    let Query(query) = query?;
    let id = id.parse().map_err(|_| Error::parameter("id", "must be a group's number, from 0"))?;
    respond(&app, &request(board, query.period, Subject::Group(id), query.limit, query.offset, false)?, &headers).await
}

/// One segment's ranking
///
/// For a board with `segment_by` and a null `group_size`. Needs the server key, unless the board is public.
#[utoipa::path(
    get, path = "/v1/boards/{board}/segments/{segment}", tag = "rankings",
    params(("board" = String, Path, example = "weekly"), ("segment" = String, Path, example = "4b"), GroupQuery),
    responses((status = 200, description = "The ranking.", body = Ranking), (status = 304, description = "Unchanged.")),
)]
pub async fn get_segment(
    caller: Option<Caller>,
    State(app): State<App>,
    Path((board, segment)): Path<(String, String)>,
    query: Result<Query<GroupQuery>>,
    headers: HeaderMap,
) -> Result<Response> {
    check_access(&app, caller, &board).await?;
    let Query(GroupQuery { period, limit, offset }) = query?;
    check_kind(&segment).map_err(|cause| Error::parameter("segment", cause))?;
    respond(&app, &request(board, period, Subject::Segment(segment), limit, offset, false)?, &headers).await
}

/// A missing board is refused like a private one, so that strangers cannot list them.
async fn check_access(app: &App, caller: Option<Caller>, board: &str) -> Result<()> {
    let is_public = match app.engine.cached_board(board).await {
        Err(Error::NotFound(_)) => false,
        found => found?.settings.public,
    };
    if is_public {
        Ok(())
    } else {
        caller.ok_or_else(no_credential)?.require_key("a group of a board that is not public")
    }
}

pub fn checked_limit(limit: Option<u32>) -> Result<usize> {
    let limit = limit.map_or(Paging::DEFAULT.limit, |limit| limit as usize);
    let valid = (1..=Paging::MAX_LIMIT).contains(&limit);
    valid.then_some(limit).ok_or_else(|| Error::parameter("limit", format!("must be 1 to {}", Paging::MAX_LIMIT)))
}

fn request(
    board: String,
    period: Option<String>,
    subject: Subject,
    limit: Option<u32>,
    offset: Option<u64>,
    around: bool,
) -> Result<RankingRequest> {
    let offset = offset.unwrap_or(0).min(u32::MAX.into()) as usize;
    if around && offset > 0 {
        return Err(Error::parameter("offset", "cannot be combined with around"));
    }
    let paging = Paging { limit: checked_limit(limit)?, offset, around };
    Ok(RankingRequest { board, period: period.unwrap_or_else(|| "current".to_owned()), subject, paging })
}

async fn respond(app: &App, request: &RankingRequest, headers: &HeaderMap) -> Result<Response> {
    let json = app.engine.ranking(request).await?.to_json();
    let mut room = None;
    if json.len() > outgoing::SMALL_BYTES {
        let full = Error::Overloaded("too many large rankings are waiting to be read");
        room = Some(app.capacity.outgoing.try_reserve(json.len()).ok_or(full)?);
    }
    // A hash of the body, so that every instance gives the same tag.
    let etag = format!("\"{:x}\"", xxh3_128(&json));
    let held = headers.get_all(header::IF_NONE_MATCH).iter().filter_map(|tags| tags.to_str().ok());
    // Proxies that compress mark a tag as weak.
    let unchanged =
        held.flat_map(|tags| tags.split(',')).any(|tag| [&etag, "*"].contains(&tag.trim().trim_start_matches("W/")));

    let mut response = match unchanged {
        true => (StatusCode::NOT_MODIFIED, Extension(gzip::UnsentBytes(json.len() as u64))).into_response(),
        false => {
            ([(header::CONTENT_TYPE, HeaderValue::from_static("application/json"))], outgoing::guarded(json, room))
                .into_response()
        }
    };
    response.headers_mut().insert(header::ETAG, etag.try_into().expect("hex digits are a valid header"));
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("private, no-cache"));
    Ok(response)
}
