//! Webhook messages, and how their delivery has gone.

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
    engine::{Actor, Delivery},
    interfaces::http::App,
};

const LISTED: u32 = 200;

#[derive(Template)]
#[template(path = "webhooks.html")]
struct WebhooksPage {
    deliveries: Vec<Delivery>,
    has_url: bool,
    role: Role,
}

fn title(delivery: &Delivery) -> String {
    let what = match delivery.results_version {
        Some(version) => format!("version {version}"),
        None if delivery.kind == "period.ending" => "reminder".to_owned(),
        None => "in review".to_owned(),
    };
    format!("{} {}, {what}", delivery.board, delivery.period)
}

pub async fn list(State(app): State<App>, Extension(role): Extension<Role>) -> Page {
    let deliveries = app.engine.webhook_deliveries(LISTED).await?;
    Ok(render(&WebhooksPage { deliveries, has_url: app.has_webhook_url, role }))
}

#[derive(Deserialize)]
pub struct Message {
    id: String,
}

pub async fn resend(State(app): State<App>, Form(Message { id }): Form<Message>) -> Page {
    app.engine.resend_webhook(Actor::Console, &id).await?;
    Ok(Redirect::to("/console/webhooks").into_response())
}
