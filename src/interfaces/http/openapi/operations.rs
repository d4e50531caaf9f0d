//! The errors and headers that operations share.

use serde_json::{Value, json};

use crate::interfaces::http::problem::CONTENT_TYPE;

const MAY_CONFLICT: &[&str] = &[
    "put_board",
    "patch_board",
    "delete_board",
    "post_rebuild",
    "post_preview",
    "post_regroup",
    "cancel_job",
    "enable_clock",
    "put_clock",
    "merge_user",
    "resend_webhook",
    "get_standings",
    "list_standings",
];
const NAME_A_PERIOD: &[&str] = &[
    "get_ranking",
    "stream_ranking",
    "get_group",
    "get_standings",
    "list_standings",
    "post_rebuild",
    "post_preview",
    "post_regroup",
];
const HAVE_AN_ETAG: &[&str] = &["get_ranking", "get_group"];

pub fn complete(paths: &mut Value) {
    for (path, methods) in paths.as_object_mut().into_iter().flatten() {
        for operation in methods.as_object_mut().into_iter().flat_map(|methods| methods.values_mut()) {
            add_errors(path, operation);
            add_headers(operation);
        }
    }
}

fn is_among(operation: &Value, ids: &[&str]) -> bool {
    ids.iter().any(|id| operation["operationId"] == *id)
}

fn add_errors(path: &str, operation: &mut Value) {
    let (is_guarded, has_body) = (operation.get("security").is_none(), operation.get("requestBody").is_some());
    let errors = [
        ("400", true, "`malformed` or `invalid_parameter`."),
        ("401", is_guarded, "`unauthenticated`: no credential, or a bad one."),
        ("403", is_guarded, "`forbidden`: the credential may not do this."),
        ("404", path.contains('{'), "`not_found`."),
        ("408", has_body, "`slow_body`: the body took too long to arrive."),
        (
            "409",
            is_among(operation, MAY_CONFLICT),
            "`conflict`: the state of the board, period, user or job forbids it.",
        ),
        ("410", is_among(operation, NAME_A_PERIOD), "`period_dropped` by the board's `keep_periods`."),
        ("410", is_among(operation, &["get_notifications"]), "`cursor_expired`: ask again without `after`."),
        ("413", has_body, "`too_large`."),
        ("422", has_body, "`invalid_body`: `errors` names each bad field."),
        ("429", is_guarded, "`rate_limited`: one player is asking too much."),
        ("500", true, "`internal`."),
        (
            "503",
            true,
            "`overloaded`, `database_unavailable`, `keys_unavailable`, `clock_skew` or `too_new`: try again.",
        ),
    ];
    for (status, _, description) in errors.into_iter().filter(|(_, applies, _)| *applies) {
        let content = json!({CONTENT_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}});
        operation["responses"][status] = json!({"description": description, "content": content});
    }
}

fn add_headers(operation: &mut Value) {
    let has_etag = is_among(operation, HAVE_AN_ETAG);
    let orders_a_job = is_among(operation, &["post_rebuild", "post_regroup"]);
    if let Some(parameters) = operation.get_mut("parameters").and_then(Value::as_array_mut).filter(|_| has_etag) {
        let description = "The `ETag` of the ranking in hand, for a 304 if it has not changed.";
        parameters.push(
            json!({"name": "If-None-Match", "in": "header", "description": description, "schema": {"type": "string"}}),
        );
    }
    for (status, response) in operation["responses"].as_object_mut().into_iter().flatten() {
        let headers = [
            ("X-Request-Id", true, "The request's own, or a new one. The log repeats it."),
            ("ETag", has_etag && status.as_str() < "400", "The same on every instance."),
            ("Location", orders_a_job && status == "202", "The job's path."),
            ("WWW-Authenticate", status == "401", "`Bearer`."),
            ("Retry-After", status == "429" || status == "503", "Seconds to wait."),
        ];
        for (name, _, description) in headers.into_iter().filter(|(_, applies, _)| *applies) {
            response["headers"][name] = json!({"description": description, "schema": {"type": "string"}});
        }
    }
}
