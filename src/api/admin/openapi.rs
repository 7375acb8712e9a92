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

use super::endpoint::{self, Endpoint};
use crate::admin::{AdminInput, Schemas};
use crate::api::response::{ErrorResponse, JSON};
use crate::api::route::Verb;

const ABOUT: &str = "Objects are arrays of names, times are in RFC 3339, and snapshot ids are strings. \
    What the caller may not see does not exist for it. A request that changes an object, or its grants, rules, tags or \
    shares, may have that object's id in the header `X-Icefront-Object-Id`. So may a change to a group. It then gets 409 if the name has gone to another.";
const ERRORS: &str = "A refusal or a failure. After a 503 nothing was done; after `CommitStateUnknownException` the \
    change may have been made.";

pub static DOCUMENT: LazyLock<String> = LazyLock::new(|| {
    let mut document = Document::default();
    endpoint::describe_all(&mut document);
    let bearer = HttpBuilder::new()
        .scheme(HttpAuthScheme::Bearer)
        .description(Some(
            "A token from `/v1/oauth/tokens`, or from a configured issuer.",
        ));
    let components = ComponentsBuilder::new()
        .schemas_from_iter(document.schemas.0)
        .security_scheme("bearer", SecurityScheme::Http(bearer.build()));
    let whole = OpenApiBuilder::new()
        .info(
            InfoBuilder::new()
                .title("icefront admin API")
                .version("1")
                .description(Some(ABOUT)),
        )
        .security(Some([SecurityRequirement::new("bearer", [""; 0])]))
        .paths(document.paths)
        .components(Some(components.build()));
    to_json(&whole.build())
});

#[derive(Default)]
pub struct Document {
    paths: Paths,
    schemas: Schemas,
}

impl Document {
    pub fn add<E: Endpoint>(&mut self, summary: &str) {
        let spec = E::ROUTE.spec();
        let mut success =
            ResponseBuilder::new().description(E::STATUS.canonical_reason().unwrap_or_default());
        if E::STATUS != StatusCode::NO_CONTENT {
            success = success.content(JSON, self.schemas.content::<E::Output>());
        }
        let failure = ResponseBuilder::new()
            .description(ERRORS)
            .content(JSON, self.schemas.content::<ErrorResponse>());
        let in_path = spec.placeholders().map(|name| {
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
            .summary(Some(summary.trim()))
            .parameters(Some(in_path))
            .response(E::STATUS.as_str(), success)
            .response("default", failure)
            .build();
        if E::STATUS == StatusCode::NO_CONTENT && E::HAS_OUTPUT {
            let said = ResponseBuilder::new().description("Done, and there is something to know.");
            let said = said.content(JSON, self.schemas.content::<E::Output>());
            operation
                .responses
                .responses
                .insert(StatusCode::OK.as_str().to_owned(), said.build().into());
        }
        E::Input::describe(&mut operation, &mut self.schemas);
        let method = match spec.verb {
            Verb::Get => HttpMethod::Get,
            Verb::Head => HttpMethod::Head,
            Verb::Post => HttpMethod::Post,
            Verb::Put => HttpMethod::Put,
            Verb::Patch => HttpMethod::Patch,
            Verb::Delete => HttpMethod::Delete,
        };
        self.paths
            .add_path_operation(spec.template, vec![method], operation);
    }
}
