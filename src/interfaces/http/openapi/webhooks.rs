//! The messages that Weekboard posts, as the document's `webhooks`.

use serde_json::{Value, json};

use crate::rules::webhook::{Payload, PeriodClosed, PeriodEnding, PeriodInReview};

pub fn describe(document: &mut Value) {
    add::<PeriodClosed>(document, "A period has become final");
    add::<PeriodInReview>(document, "A period takes no more events, and has yet to close");
    add::<PeriodEnding>(document, "A period is about to end");
}

fn add<P: Payload>(document: &mut Value, summary: &str) {
    let schemas = "#/components/schemas";
    let message = format!("{}Message", P::name());
    document["components"]["schemas"][&*P::name()] = json!(P::schema());
    document["components"]["schemas"][&message] = json!({
        "type": "object",
        "required": ["type", "timestamp", "data"],
        "properties": {
            "type": {"type": "string", "enum": [P::TYPE]},
            "timestamp": {"type": "string", "format": "date-time"},
            "data": {"$ref": format!("{schemas}/{}", P::name())},
        },
    });
    let headers = [
        ("webhook-id", "The same on every attempt at one message."),
        ("webhook-timestamp", "The attempt's time, in seconds since 1970."),
        ("webhook-signature", "By Standard Webhooks 1.0, one for each secret."),
    ];
    let header = |(name, description)| json!({"name": name, "in": "header", "required": true, "description": description, "schema": {"type": "string"}});
    document["webhooks"][P::TYPE]["post"] = json!({
        "operationId": P::TYPE.replace('.', "_"),
        "summary": summary,
        "security": [],
        "parameters": headers.map(header),
        "requestBody": {"required": true, "content": {"application/json": {"schema": {"$ref": format!("{schemas}/{message}")}}}},
        "responses": {
            "2XX": {"description": "Delivered."},
            "410": {"description": "Given up at once. It can still be sent again by hand."},
            "5XX": {"description": "As any other answer: tried again for three days, and no sooner than `Retry-After` asks."},
        },
    });
}
