//! What belongs to no one board: webhook deliveries and the audit log.

use askama::Template;
use axum::{
    Extension, Form,
    extract::State,
    response::{IntoResponse, Redirect},
};
use serde::Deserialize;

use super::{
    page::{Page, render},
    role::Role,
    words,
};
use crate::{
    engine::{AuditEntry, Delivery},
    interfaces::http::App,
};

const LISTED: u32 = 200;

#[derive(Template)]
#[template(path = "webhooks.html")]
struct WebhooksPage {
    deliveries: Vec<Delivery>,
    role: Role,
}

pub async fn webhooks(State(app): State<App>, Extension(role): Extension<Role>) -> Page {
    Ok(render(&WebhooksPage { deliveries: app.engine.webhook_deliveries(LISTED).await?, role }))
}

#[derive(Deserialize)]
pub struct Message {
    id: String,
}

pub async fn resend(State(app): State<App>, Form(Message { id }): Form<Message>) -> Page {
    app.engine.resend_webhook(&id).await?;
    Ok(Redirect::to("/console/webhooks").into_response())
}

#[derive(Template)]
#[template(path = "audit.html")]
struct AuditPage {
    entries: Vec<AuditEntry>,
}

pub async fn audit(State(app): State<App>) -> Page {
    Ok(render(&AuditPage { entries: app.engine.audit_log(LISTED).await? }))
}
