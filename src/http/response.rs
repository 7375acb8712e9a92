//! Builds HTTP responses. This is the one place where an error gets its status.

use bytes::Bytes;
use futures_util::stream::BoxStream;
use http::header::{CACHE_CONTROL, CONTENT_TYPE, RETRY_AFTER, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::protocol::json::to_json;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub type Response = http::Response<Body>;

/// A response's body. It has two buffers, so that cached metadata and the caller's own part go out
/// in one write without a copy.
#[derive(Default)]
pub struct Body {
    pub head: Bytes,
    pub tail: Bytes,
    /// The rest of a streamed body, made as the client reads.
    pub pages: Option<Pages>,
}

pub type Pages = BoxStream<'static, Result<Bytes>>;

pub const JSON: &str = "application/json";

/// A refusal or a failure, in the shape of the Iceberg protocol's.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ErrorResponse {
    pub error: ErrorDetails,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ErrorDetails {
    /// The HTTP status.
    pub code: u16,
    pub message: String,
    /// Such as `ForbiddenException`.
    pub r#type: String,
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

pub fn no_content() -> Response {
    empty(StatusCode::NO_CONTENT)
}

pub fn with_body(
    status: StatusCode,
    content_type: &'static str,
    body: impl Into<Bytes>,
) -> Response {
    let mut response = empty(status);
    response.body_mut().head = body.into();
    response
        .headers_mut()
        .insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    response
}

/// A 200 whose body is JSON already.
pub fn raw_json(body: impl Into<Bytes>) -> Response {
    with_body(StatusCode::OK, JSON, body)
}

pub fn json(status: StatusCode, value: &impl Serialize) -> Response {
    with_body(status, JSON, to_json(value))
}

pub fn ok(value: &impl Serialize) -> Response {
    json(StatusCode::OK, value)
}

/// Forbids caching of a response that holds a secret.
pub fn with_no_store(mut response: Response) -> Response {
    response
        .headers_mut()
        .insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    response
}

/// Returns an error's status and Iceberg exception type. Java picks its exception by both, and the
/// exception decides whether it deletes a commit's files.
pub fn classify(kind: &ErrorKind) -> (StatusCode, &str) {
    let (status, type_name) = match kind {
        ErrorKind::BadRequest => (400, "BadRequestException"),
        ErrorKind::Unauthenticated => (401, "NotAuthorizedException"),
        ErrorKind::Forbidden => (403, "ForbiddenException"),
        ErrorKind::NoSuchWarehouse => (404, "NoSuchWarehouseException"),
        ErrorKind::NoSuchNamespace => (404, "NoSuchNamespaceException"),
        ErrorKind::NoSuchTable => (404, "NoSuchTableException"),
        ErrorKind::NoSuchView => (404, "NoSuchViewException"),
        ErrorKind::NotFound => (404, "NotFoundException"),
        ErrorKind::MethodNotAllowed => (405, "MethodNotAllowedException"),
        ErrorKind::Unsupported => (406, "UnsupportedOperationException"),
        ErrorKind::RequestTimeout => (408, "RequestTimeoutException"),
        ErrorKind::AlreadyExists => (409, "AlreadyExistsException"),
        ErrorKind::NotEmpty => (409, "NamespaceNotEmptyException"),
        ErrorKind::Conflict => (409, "ConflictException"),
        ErrorKind::Gone => (410, "GoneException"),
        ErrorKind::TooLarge => (413, "RequestTooLargeException"),
        ErrorKind::Unprocessable => (422, "UnprocessableEntityException"),
        ErrorKind::Overloaded => (429, "TooManyRequestsException"),
        ErrorKind::HeadersTooLarge => (431, "RequestTooLargeException"),
        ErrorKind::StateUnknown => (500, "CommitStateUnknownException"),
        ErrorKind::Internal => (500, "InternalServerError"),
        ErrorKind::Unavailable | ErrorKind::OutOfSpace | ErrorKind::NotReady => {
            (503, "ServiceUnavailableException")
        }
        ErrorKind::Relayed { status, type_name } => (*status, &**type_name),
    };
    (
        StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY),
        type_name,
    )
}

/// Renders an error in the Iceberg protocol's shape.
pub fn error(error: &Error) -> Response {
    let (status, type_name) = classify(&error.kind);
    let details = ErrorDetails {
        code: status.as_u16(),
        message: error.message.clone(),
        r#type: type_name.to_owned(),
    };
    failure(status, &ErrorResponse { error: details }, error)
}

/// Answers with an error that `body` describes.
pub fn failure(status: StatusCode, body: &impl Serialize, error: &Error) -> Response {
    let mut response = with_status_headers(json(status, body), error);
    // The request's log line reads the cause from here.
    response.extensions_mut().insert(error.clone());
    response
}

/// Adds the header that goes with a 401 or a 429. No 503 of a commit gets `Retry-After`, which would invite
/// Java to send a commit again.
fn with_status_headers(mut response: Response, error: &Error) -> Response {
    let (name, value) = match response.status() {
        StatusCode::UNAUTHORIZED => (WWW_AUTHENTICATE, "Bearer"),
        StatusCode::TOO_MANY_REQUESTS => (RETRY_AFTER, "1"),
        _ if error.kind == ErrorKind::NotReady => (RETRY_AFTER, "1"),
        _ => return response,
    };
    response
        .headers_mut()
        .insert(name, HeaderValue::from_static(value));
    response
}
