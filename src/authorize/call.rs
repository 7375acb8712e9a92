use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use http::header::HOST;
use http::{HeaderMap, Uri};
use icefront_core::access::Scope;
use icefront_core::audit::{AccessEvent, AuditChange, AuditedObjectChange, Effect};
use icefront_core::catalog::{Digest, Object, ObjectId};
use icefront_core::error::{Error, Result};
use icefront_core::operations::OperationId;
use icefront_core::principals::Identity;
use icefront_core::time::Millis;
use icefront_runtime::config;
use icefront_runtime::telemetry::Trace;
use icefront_upstream::Delegation;
use tokio::time::Instant;

use super::trail::{Occasion, PendingAudit};

/// The same for the same caller, route and body. Only a [`Call`] makes one, so it finds only that caller's own records.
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
    /// The route's name, as access events and metrics have it.
    pub action: &'static str,
    pub uri: Uri,
    pub headers: HeaderMap,
    pub trace: Arc<Trace>,
    pub arrived: Millis,
    /// The operation id in the request's header.
    pub label: Option<OperationId>,
    /// Only a call that may change something has one.
    trail: Option<Box<Mutex<PendingAudit>>>,
    receipt: Option<Fingerprint>,
    judged: AtomicBool,
}

impl Call {
    /// The header that has the id of the object which a change is meant for. Its name may have gone to another.
    pub const OBJECT_HEADER: &str = "x-icefront-object-id";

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
            action,
            uri: head.uri,
            headers: head.headers,
            trace,
            arrived: Millis::now(),
            label,
            trail: None,
            receipt: None,
            judged: AtomicBool::new(false),
        }
    }

    /// The same call, as one that may change something.
    #[must_use]
    pub fn writing(self, body: &[u8]) -> Self {
        let receipt = self
            .headers
            .get("idempotency-key")
            .map(|key| self.digest(body, key.as_bytes()));
        Self {
            trail: Some(Box::default()),
            receipt,
            ..self
        }
    }

    pub(super) fn trail(&self) -> Option<MutexGuard<'_, PendingAudit>> {
        Some(
            self.trail
                .as_ref()?
                .lock()
                .unwrap_or_else(PoisonError::into_inner),
        )
    }

    /// Says what the request asks for, so that the audit has it even if it is refused.
    pub fn intends(&self, alterations: impl IntoIterator<Item = AuditChange>) {
        if let Some(mut trail) = self.trail() {
            trail.intent = alterations.into_iter().collect();
        }
    }

    /// Tells the audit of a change that is not stored through a plan.
    pub fn alters(&self, object: Object<'_>, alteration: AuditChange) {
        if let Some(mut trail) = self.trail() {
            trail.planned.push(AuditedObjectChange {
                workspace: object.workspace(),
                subject: object.into(),
                alteration,
            });
        }
    }

    /// The events of what it is about to change, which the caller of this must store in the same transaction.
    pub fn events_to_store(&self, effect: Effect) -> Vec<AccessEvent> {
        self.trail()
            .map(|mut trail| trail.take_for_storing(&self.occasion(), effect))
            .unwrap_or_default()
    }

    pub(super) fn occasion(&self) -> Occasion<'_> {
        Occasion {
            at: self.arrived,
            action: self.action,
            request_id: self.trace.id(),
        }
    }

    /// When the caller must have its answer, and after which nothing is sent for it.
    pub fn deadline(&self, settings: &config::Commits) -> Instant {
        Instant::now() + (self.arrived + settings.wait).since(Millis::now())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub(super) fn expected_object(&self) -> Result<Option<ObjectId>> {
        let given = self
            .headers
            .get(Self::OBJECT_HEADER)
            .map(|id| String::from_utf8_lossy(id.as_bytes()).parse());
        given
            .transpose()
            .map_err(|_| Error::bad_request(format!("`{}` must be a UUID", Self::OBJECT_HEADER)))
    }

    pub fn delegation(&self) -> Delegation {
        Delegation::asked_in(&self.headers)
    }

    /// The host by which the client reached the gateway.
    pub fn host(&self) -> &str {
        self.uri
            .authority()
            .map(http::uri::Authority::as_str)
            .or_else(|| self.headers.get(HOST)?.to_str().ok())
            .unwrap_or("localhost")
    }

    /// By which a resend of this body is known.
    pub fn fingerprint(&self, body: &[u8]) -> Fingerprint {
        self.digest(body, b"")
    }

    /// By which a write that came with an `Idempotency-Key` is known.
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

    pub(super) fn mark_judged(&self) {
        self.judged.store(true, Ordering::Relaxed);
    }

    /// Whether the predicate has been asked. A route that succeeds without it is a bug, and is not answered.
    pub fn was_judged(&self) -> bool {
        self.judged.load(Ordering::Relaxed)
    }
}
