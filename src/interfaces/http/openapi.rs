//! The parts of the OpenAPI document that no single route owns, and its viewer.

use utoipa::{
    OpenApi,
    openapi::{
        self, Content, Ref, ResponseBuilder,
        security::{Http, HttpAuthScheme, SecurityScheme},
    },
};
use utoipa_swagger_ui::{Config, SwaggerUi};

use super::problem::{self, Problem};
use crate::{engine::Standing, interfaces::export::Format};

#[derive(OpenApi)]
#[openapi(
    info(title = "Weekboard", description = "Leaderboards in small random groups. Ignore fields and enum values that you do not know."),
    components(schemas(Problem, Format, Standing)),
    security(("bearer" = [])),
)]
pub struct Base;

/// Serves the document, and a viewer that needs no network.
pub fn viewer(mut document: openapi::OpenApi) -> SwaggerUi {
    let mut bearer = Http::new(HttpAuthScheme::Bearer);
    bearer.description = Some("A player token, the server key or the admin key.".to_owned());
    document.components.get_or_insert_default().add_security_scheme("bearer", SecurityScheme::Http(bearer));

    let problem = ResponseBuilder::new()
        .description("A problem; `code` says which.")
        .content(problem::CONTENT_TYPE, Content::new(Some(Ref::from_schema_name("Problem"))))
        .build();
    for path in document.paths.paths.values_mut() {
        for operation in
            [&mut path.get, &mut path.put, &mut path.post, &mut path.patch, &mut path.delete].into_iter().flatten()
        {
            operation
                .responses
                .responses
                .extend(["4XX", "5XX"].map(|class| (class.to_owned(), problem.clone().into())));
        }
    }
    SwaggerUi::new("/docs").url("/openapi.json", document).config(Config::default().validator_url("none"))
}
