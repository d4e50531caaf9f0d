//! The parts of the OpenAPI document that no single route owns, and its viewer.

mod operations;
mod schemas;
mod webhooks;

use serde_json::json;
use utoipa::{OpenApi, openapi};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::problem::Problem;

#[derive(OpenApi)]
#[openapi(
    info(title = "Weekboard", description = "Leaderboards in small random groups. Ignore fields and enum values that you do not know."),
    components(schemas(Problem)),
    security(("bearer" = [])),
)]
pub struct Base;

/// Serves the document, and a viewer that needs no network.
pub fn viewer(derived: openapi::OpenApi) -> SwaggerUi {
    let mut document = json!(derived);
    document["components"]["securitySchemes"]["bearer"] =
        json!({"type": "http", "scheme": "bearer", "description": "A player token, the server key or the admin key."});
    operations::complete(&mut document["paths"]);
    webhooks::describe(&mut document);
    schemas::simplify(&mut document);
    SwaggerUi::new("/docs")
        .external_url_unchecked("/openapi.json", document)
        .config(Config::default().validator_url("none"))
}
