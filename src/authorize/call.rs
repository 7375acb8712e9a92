//! [`Call`], an authenticated request as authorization and the audit see it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use http::header::{HOST, USER_AGENT};
use http::{HeaderMap, HeaderValue, Uri};
use icefront_core::access::Scope;
use icefront_core::audit::{AccessEvent, AuditChange, AuditedObjectChange, Effect};
use icefront_core::catalog::{Digest, Object, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::jobs::Job;
use icefront_core::mounts::At;
use icefront_core::operations::OperationId;
use icefront_core::principals::{Identity, User};
use icefront_core::time::Millis;
use icefront_runtime::config;
use icefront_runtime::telemetry::Trace;
use icefront_upstream::Delegation;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::pending_audit::{EventContext, PendingAudit};

/// A digest of a request's caller, route and body. Only a [`Call`] makes one, so it finds only that
/// caller's own records.
#[derive(Clone, Copy)]
pub struct Fingerprint(pub(super) Digest);

impl Fingerprint {
    pub fn digest(self) -> Digest {
        self.0
    }
}

/// An authenticated request, apart from what its route and body say.
pub struct Call {
    pub(super) identity: Identity,
    pub(super) scope: Scope,
    /// The time or the branch that its prefix names.
    pub at: Option<At>,
    /// The route's name, as access events and metrics have it.
    pub action: &'static str,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub trace: Arc<Trace>,
    pub arrived: Millis,
    /// The operation id in the request's header.
    pub label: Option<OperationId>,
    /// What the audit is to say of this call. Only a call that may change something has one.
    pending_audit: Option<Box<Mutex<PendingAudit>>>,
    /// The fingerprint of a write that came with an `Idempotency-Key`.
    receipt: Option<Fingerprint>,
    /// See [`Self::require_decision`].
    authorized: AtomicBool,
}

impl Call {
    /// The header in which a client gives the id of the object that it means to change, in case the
    /// name has gone to another.
    pub const OBJECT_HEADER: &str = "x-icefront-object-id";

    /// The header in which an answer says until when a replica that has not confirmed its change
    /// may answer reads as before.
    pub const STALE_UNTIL_HEADER: &str = "x-icefront-stale-until";

    pub fn new(
        identity: Identity,
        scope: Scope,
        action: &'static str,
        head: http::request::Parts,
        label: Option<OperationId>,
        trace: Arc<Trace>,
    ) -> Self {
        Self {
            identity,
            scope,
            at: None,
            action,
            uri: head.uri,
            headers: head.headers,
            trace,
            arrived: Millis::now(),
            label,
            pending_audit: None,
            receipt: None,
            authorized: AtomicBool::new(false),
        }
    }

    /// Stands for icefront's own work on a job or a branch in the commit pipeline. It is in no
    /// workspace, and so can be allowed nothing.
    pub fn own(action: &'static str, id: ObjectId) -> Self {
        let nobody = User {
            name: Job::WORKER.into(),
            groups: Vec::new(),
            workspaces: Some(Vec::new()),
            lifetime: Millis(0)..Millis(0),
        };
        let (mut head, ()) = http::Request::new(()).into_parts();
        let engine = HeaderValue::from_static(concat!("icefront ", env!("CARGO_PKG_VERSION")));
        head.headers.insert(USER_AGENT, engine);
        let id = HeaderValue::try_from(id.0.to_string()).expect("a UUID is plain text");
        let trace = Trace::new(id, None, std::time::Instant::now());
        let identity = Identity::User(Arc::new(nobody));
        Self::new(identity, Scope::Own, action, head, None, trace)
    }

    #[must_use]
    pub fn mounted(self, at: Option<At>) -> Self {
        Self { at, ..self }
    }

    pub(super) fn is_write(&self) -> bool {
        self.pending_audit.is_some()
    }

    /// Marks the call as one that may change something.
    #[must_use]
    pub fn into_write(self, body: &[u8]) -> Self {
        let receipt = self
            .headers
            .get("idempotency-key")
            .map(|key| self.digest(body, key.as_bytes()));
        Self {
            pending_audit: Some(Box::default()),
            receipt,
            ..self
        }
    }

    pub(super) fn pending_audit(&self) -> Option<MutexGuard<'_, PendingAudit>> {
        self.pending_audit.as_deref().map(Mutex::lock)
    }

    /// Tells the audit what the request asks for, so that it is recorded even if it is refused.
    pub fn audit_intent(&self, changes: impl IntoIterator<Item = AuditChange>) {
        if let Some(mut pending) = self.pending_audit() {
            pending.intent = changes.into_iter().collect();
        }
    }

    /// Tells the audit that what was stored so far stays done, whatever becomes of the request.
    pub fn audit_step_done(&self) {
        if let Some(mut pending) = self.pending_audit() {
            pending.forget_stored();
        }
    }

    /// Tells the audit of a change that is not stored through a plan.
    pub fn audit_change(&self, object: Object<'_>, change: AuditChange) {
        if let Some(mut pending) = self.pending_audit() {
            pending.planned.push(AuditedObjectChange {
                workspace: object.workspace(),
                subject: object.into(),
                change,
            });
        }
    }

    /// Takes the access events of the change that is about to be made. They must be stored in the
    /// same transaction.
    pub fn events_to_store(&self, effect: Effect) -> Vec<AccessEvent> {
        match self.pending_audit() {
            Some(mut pending) => pending.take_for_storing(&self.event_context(), effect),
            None => Vec::new(),
        }
    }

    pub(super) fn note_stale_until(&self, until: Option<Millis>) {
        if let Some(mut pending) = self.pending_audit() {
            pending.stale_until = pending.stale_until.max(until);
        }
    }

    /// The time for [`Self::STALE_UNTIL_HEADER`], if the answer is to have one.
    pub fn stale_until(&self) -> Option<Millis> {
        self.pending_audit()?.stale_until
    }

    pub(super) fn event_context(&self) -> EventContext<'_> {
        EventContext {
            at: self.arrived,
            action: self.action,
            request_id: self.trace.id(),
        }
    }

    /// When the client must have its answer. After that, nothing is sent upstream for it.
    pub fn deadline(&self, settings: &config::Commits) -> Instant {
        let time_left = (self.arrived + settings.wait).since(Millis::now());
        Instant::now() + time_left
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The id in [`Self::OBJECT_HEADER`], if the request has one.
    pub(super) fn expected_object(&self) -> Result<Option<ObjectId>> {
        let Some(value) = self.headers.get(Self::OBJECT_HEADER) else {
            return Ok(None);
        };
        match String::from_utf8_lossy(value.as_bytes()).parse() {
            Ok(id) => Ok(Some(id)),
            Err(_) => Err(Error::bad_request(format!(
                "`{}` must be a UUID",
                Self::OBJECT_HEADER
            ))),
        }
    }

    /// The kind of storage access that the client asks for.
    pub fn delegation(&self) -> Delegation {
        Delegation::from_headers(&self.headers)
    }

    /// The host by which the client reached the gateway.
    pub fn host(&self) -> &str {
        self.uri
            .authority()
            .map(http::uri::Authority::as_str)
            .or_else(|| self.headers.get(HOST)?.to_str().ok())
            .unwrap_or("localhost")
    }

    /// The fingerprint by which a resend of this body is recognised.
    pub fn fingerprint(&self, body: &[u8]) -> Fingerprint {
        self.digest(body, b"")
    }

    /// The fingerprint by which a write that came with an `Idempotency-Key` is recognised.
    pub fn receipt(&self) -> Option<Fingerprint> {
        self.receipt
    }

    fn digest(&self, body: &[u8], key: &[u8]) -> Fingerprint {
        let caller = self.identity.key();
        let target = self
            .uri
            .path_and_query()
            .map_or("", http::uri::PathAndQuery::as_str);
        Fingerprint(Digest::of(&[
            caller,
            self.action.as_bytes(),
            target.as_bytes(),
            body,
            key,
        ]))
    }

    pub(super) fn mark_authorized(&self) {
        self.authorized.store(true, Ordering::Relaxed);
    }

    /// Fails unless the predicate has been asked. A route that goes on without it has a bug, so it
    /// stores nothing and shows nothing.
    pub fn require_decision(&self) -> Result<()> {
        if self.authorized.load(Ordering::Relaxed) {
            return Ok(());
        }
        tracing::error!(
            route = self.action,
            "a route succeeded without asking the predicate"
        );
        Err(ErrorKind::Internal.with("icefront made no decision on this route"))
    }
}
