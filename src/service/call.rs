use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::{HeaderMap, HeaderValue, Uri};

use crate::model::{Digest, Identity, Millis, OperationId};
use crate::policy::Scope;
use crate::telemetry::Trace;
use crate::upstream::Delegation;

/// An authenticated request, apart from what its route and body say.
pub struct Call {
    pub identity: Identity,
    pub scope: Scope,
    /// The route's name, as access events and metrics have it.
    pub action: &'static str,
    pub writes: bool,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub trace: Arc<Trace>,
    pub arrived: Millis,
    /// The operation id in the request's header.
    pub label: Option<OperationId>,
    /// Set for a write that came with an `Idempotency-Key`.
    pub receipt: Option<Digest>,
    /// Whether the predicate has been asked. A route that succeeds without it is a bug, and is not answered.
    pub judged: AtomicBool,
}

impl Call {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn delegation(&self) -> Delegation {
        Delegation::asked_in(&self.headers)
    }

    /// The host by which the client reached the gateway.
    pub fn host(&self) -> &str {
        self.uri
            .authority()
            .map(http::uri::Authority::as_str)
            .or_else(|| self.header("host"))
            .unwrap_or("localhost")
    }

    /// The same for the same caller, route, body and key.
    pub fn fingerprint(&self, body: &[u8], key: Option<&HeaderValue>) -> Digest {
        let caller: &[u8] = match &self.identity {
            Identity::Service { principal, .. } => principal.0.as_bytes(),
            Identity::User(user) => user.name.as_bytes(),
        };
        let target = self.uri.path_and_query().map_or("", http::uri::PathAndQuery::as_str);
        Digest::of(&[
            caller,
            self.action.as_bytes(),
            target.as_bytes(),
            body,
            key.map_or(b"", HeaderValue::as_bytes),
        ])
    }

    pub fn was_judged(&self) -> bool {
        self.judged.load(Ordering::Relaxed)
    }
}
