//! A request to the upstream, before the gateway's identity is added to it.

use bytes::Bytes;
use http::header::CONTENT_TYPE;
use http::{HeaderName, HeaderValue, Method};

use crate::delegation::Delegation;

/// Which of the gateway's identities sends a request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum UpstreamIdentity {
    #[default]
    Gateway,
    /// The read-only identity in `upstream.reader`.
    Reader,
}

/// A request to the upstream. It holds nothing of the client's own request unless that was put
/// in on purpose.
pub(crate) struct UpstreamRequest {
    pub method: Method,
    pub url: String,
    pub headers: Vec<(HeaderName, HeaderValue)>,
    pub body: Bytes,
    pub identity: UpstreamIdentity,
    pub delegation: Delegation,
}

impl UpstreamRequest {
    fn new(method: Method, url: String) -> Self {
        Self {
            method,
            url,
            headers: Vec::new(),
            body: Bytes::new(),
            identity: UpstreamIdentity::Gateway,
            delegation: Delegation::Any,
        }
    }

    pub fn get(url: String) -> Self {
        Self::new(Method::GET, url)
    }

    pub fn delete(url: String) -> Self {
        Self::new(Method::DELETE, url)
    }

    /// A `POST` with a JSON body.
    pub fn post(url: String, body: impl Into<Bytes>) -> Self {
        let mut request = Self::new(Method::POST, url);
        request.body = body.into();
        request
            .headers
            .push((CONTENT_TYPE, HeaderValue::from_static("application/json")));
        request
    }

    pub fn with_identity(self, identity: UpstreamIdentity) -> Self {
        Self { identity, ..self }
    }

    pub fn with_delegation(self, delegation: Delegation) -> Self {
        Self { delegation, ..self }
    }
}
