//! The admin API's OpenAPI document, made from the list of endpoints and their types.

use std::sync::LazyLock;

use http::StatusCode;
use icefront_core::catalog::Relation;
use icefront_core::protocol::json::to_json;
use utoipa::PartialSchema;
use utoipa::openapi::path::{OperationBuilder, ParameterBuilder, ParameterIn};
use utoipa::openapi::security::{HttpAuthScheme, HttpBuilder, SecurityRequirement, SecurityScheme};
use utoipa::openapi::{
    ComponentsBuilder, HttpMethod, InfoBuilder, OpenApiBuilder, Paths, Required, ResponseBuilder,
};

use crate::features::Features;
use crate::http::endpoint::AdminRoute;
use crate::http::input::Schemas;
use crate::http::response::{ErrorResponse, JSON};
use crate::http::spec::HttpVerb;

const API_DESCRIPTION: &str = "Objects are arrays of names, times are in RFC 3339, and snapshot ids are strings. \
    What the caller may not see does not exist for it. A request that changes an object, or its grants, rules, tags or \
    shares, may have that object's id in the header `X-Icefront-Object-Id`. So may a change to a group. It then gets 409 if the name has gone to another.";
const ERROR_DESCRIPTION: &str = "A refusal or a failure. After a 503 nothing was done; after `CommitStateUnknownException` the \
    change may have been made.";

/// The document as JSON, rendered on first use.
pub static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let mut document = Document::default();
    for mounted in Features::routes() {
        document.add(mounted.route);
    }

    let bearer = HttpBuilder::new()
        .scheme(HttpAuthScheme::Bearer)
        .description(Some(
            "A token from `/v1/oauth/tokens`, or from a configured issuer.",
        ));
    let components = ComponentsBuilder::new()
        .schemas_from_iter(document.schemas.0)
        .security_scheme("bearer", SecurityScheme::Http(bearer.build()));
    let openapi = OpenApiBuilder::new()
        .info(
            InfoBuilder::new()
                .title("icefront admin API")
                .version("1")
                .description(Some(API_DESCRIPTION)),
        )
        .security(Some([SecurityRequirement::new("bearer", [""; 0])]))
        .paths(document.paths)
        .components(Some(components.build()));
    to_json(&openapi.build())
});

#[derive(Default)]
struct Document {
    paths: Paths,
    schemas: Schemas,
}

impl Document {
    fn add(&mut self, route: &AdminRoute) {
        let spec = &route.spec;
        let mut success =
            ResponseBuilder::new().description(route.status.canonical_reason().unwrap_or_default());
        if route.status != StatusCode::NO_CONTENT {
            success = success.content(JSON, (route.describe_output)(&mut self.schemas));
        }
        let failure = ResponseBuilder::new()
            .description(ERROR_DESCRIPTION)
            .content(JSON, self.schemas.content::<ErrorResponse>());

        let path_parameters = spec.placeholders().map(|name| {
            let schema = if name == "relation" {
                Relation::schema()
            } else {
                String::schema()
            };
            ParameterBuilder::new()
                .name(name)
                .parameter_in(ParameterIn::Path)
                .required(Required::True)
                .schema(Some(schema))
                .build()
        });

        let mut operation = OperationBuilder::new()
            .operation_id(Some(spec.name))
            .summary(Some(route.summary.trim()))
            .parameters(Some(path_parameters))
            .response(route.status.as_str(), success)
            .response("default", failure)
            .build();
        let also_ok = match route.status {
            StatusCode::NO_CONTENT if route.has_output => {
                Some("Done, and there is something to know.")
            }
            StatusCode::ACCEPTED => Some("Nothing was left to do later."),
            _ => None,
        };
        if let Some(description) = also_ok {
            let with_body = ResponseBuilder::new().description(description);
            let with_body = with_body.content(JSON, (route.describe_output)(&mut self.schemas));
            operation
                .responses
                .responses
                .insert(StatusCode::OK.as_str().to_owned(), with_body.build().into());
        }
        (route.describe_input)(&mut operation, &mut self.schemas);

        let method = match spec.verb {
            HttpVerb::Get => HttpMethod::Get,
            HttpVerb::Head => HttpMethod::Head,
            HttpVerb::Post => HttpMethod::Post,
            HttpVerb::Put => HttpMethod::Put,
            HttpVerb::Patch => HttpMethod::Patch,
            HttpVerb::Delete => HttpMethod::Delete,
        };
        self.paths
            .add_path_operation(spec.template, vec![method], operation);
    }
}
