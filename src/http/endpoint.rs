//! How a feature declares its admin routes. Each is declared once, with its handler, and the
//! router, the command line and the OpenAPI document all go by that.

use futures_util::future::BoxFuture;
use http::StatusCode;
use icefront_core::error::Result;
use serde::Serialize;
use utoipa::ToSchema;
use utoipa::openapi::Content;
use utoipa::openapi::path::Operation;

use super::input::{Input, Schemas};
use super::request::RouteInput;
use super::response::{self, Response};
use super::spec::RouteSpec;

/// Declares a service's routes below `/api/v1/workspaces/{workspace}`.
///
/// ```text
/// endpoints! {
///     service: TagService,
///
///     /// The route's summary in the OpenAPI document.
///     ListTags {
///         route: Get "/tags" as "list_tags",
///         takes: Query<TagsQuery>,
///         gives: OK TagList,
///         handler: |service, request, query| service.list(request.call, query),
///     }
/// }
/// ```
///
/// `"list_tags"` is the route's name in metrics and in the audit. An optional `kind` after `route`
/// is a [`RouteKind`]. Commands call the route by the type `endpoint::ListTags`.
macro_rules! endpoints {
    (
        service: $service:ident,
        $(
            $(#[doc = $doc:literal])+
            $endpoint:ident {
                route: $verb:ident $path:literal as $name:literal,
                $(kind: $kind:ident,)?
                takes: $input:ty,
                gives: $status:ident $($output:ty)?,
                handler: |$this:ident, $request:ident, $value:pat_param| $handler:expr,
            }
        )+
    ) => {
        /// This feature's routes, as types for a client to call.
        pub mod endpoint {
            $($(#[doc = $doc])+ pub struct $endpoint;)+
        }

        const _: () = {
            use crate::http::endpoint::{AdminRoute, Endpoint, Handler, RouteKind, Routes};
            use crate::http::input::{Input, Schemas};
            use crate::http::spec::{RouteSpec, HttpVerb};

            $(impl Endpoint for endpoint::$endpoint {
                type Takes = $input;
                type Output = endpoints!(@output $($output)?);

                const ROUTE: &'static AdminRoute = &AdminRoute {
                    spec: RouteSpec {
                        verb: HttpVerb::$verb,
                        template: concat!("/api/v1/workspaces/{workspace}", $path),
                        name: $name,
                    },
                    kind: endpoints!(@kind $($kind)?),
                    summary: concat!($($doc),+),
                    status: http::StatusCode::$status,
                    has_output: !stringify!($($output)?).is_empty(),
                    describe_input: <$input>::describe,
                    describe_output: Schemas::content::<Self::Output>,
                };
            })+

            impl Routes for $service {
                const ROUTES: &'static [(&'static AdminRoute, Handler<Self>)] = &[$((
                    endpoint::$endpoint::ROUTE,
                    |$this, $request| Box::pin(async move {
                        let $value = <$input>::read($request)?;
                        let output = $handler.await?;
                        Ok(endpoint::$endpoint::respond(output.into()))
                    }),
                )),+];
            }
        };
    };
    (@output) => { () };
    (@output $output:ty) => { $output };
    (@kind) => { RouteKind::Plain };
    (@kind $kind:ident) => { RouteKind::$kind };
}

pub(crate) use endpoints;

/// What the server must know of a route, beside its method.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RouteKind {
    Plain,
    /// Its answer has secrets, keys or a table's rows. No cache may store it, and the audit does
    /// not count it as browsing.
    Secret,
    /// It may wait for something to answer with, so it is not counted among requests in flight.
    LongPoll,
}

/// All that is declared of an admin route, but for its handler.
pub struct AdminRoute {
    pub spec: RouteSpec,
    pub kind: RouteKind,
    pub summary: &'static str,
    /// The status of a success. If it is 204, an output that is not null is still sent, with 200.
    /// If it is 202, the handler may answer 200 itself.
    pub status: StatusCode,
    pub has_output: bool,
    pub describe_input: fn(&mut Operation, &mut Schemas),
    pub describe_output: fn(&mut Schemas) -> Content,
}

/// An admin route as a type, so that a client is held to what it takes and gives.
pub trait Endpoint {
    type Takes: Input;
    type Output: Serialize + ToSchema;

    const ROUTE: &'static AdminRoute;

    /// Turns what the handler returned into the answer.
    fn respond(reply: Reply<Self::Output>) -> Response {
        let answer = match (reply, Self::ROUTE.status) {
            (Reply::Custom(answer), _) => answer,
            (Reply::Output(output), StatusCode::NO_CONTENT) => {
                if serde_json::json!(output).is_null() {
                    response::no_content()
                } else {
                    response::ok(&output)
                }
            }
            (Reply::Output(output), status) => response::json(status, &output),
        };
        match Self::ROUTE.kind {
            RouteKind::Secret => response::with_no_store(answer),
            RouteKind::Plain | RouteKind::LongPoll => answer,
        }
    }
}

/// What a handler returns. Most return their output, which becomes one of these.
pub enum Reply<T> {
    Output(T),
    /// The same output, but with headers of its own, or streamed.
    Custom(Response),
}

impl<T> From<T> for Reply<T> {
    fn from(output: T) -> Self {
        Self::Output(output)
    }
}

/// Serves one route with the service `S`.
pub type Handler<S> = for<'a> fn(&'a S, &'a RouteInput<'a>) -> BoxFuture<'a, Result<Response>>;

/// A service's routes. [`endpoints!`] implements it.
pub trait Routes: 'static {
    const ROUTES: &'static [(&'static AdminRoute, Handler<Self>)];
}
