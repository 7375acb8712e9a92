//! The trace that follows a request through its work: its ids, who asks for what, and where its
//! time goes.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use http::HeaderValue;
use icefront_core::audit::{AccessOutcome, Decision, Subject};
use icefront_core::catalog::ObjectId;
use icefront_core::operations::OperationId;
use icefront_core::principals::Identity;
use parking_lot::Mutex;

use super::stopwatch::{PARTS, Reading, Stopwatch};

type SharedStopwatch = Arc<Mutex<Stopwatch>>;

tokio::task_local! {
    static CURRENT: Arc<Trace>;
    /// Takes the place of the request's stopwatch while the request does [`SharedWork`].
    static SHARED_WORK: SharedStopwatch;
}

/// Whom a request can be waiting for.
///
/// A moment at which it waits for several counts for the first of them in this list. So a wait for
/// the store may be put around a call of the HTTP client, which counts its own as the upstream's.
#[derive(Clone, Copy)]
pub enum Wait {
    /// The object store or the disk that has a table's files, or STS.
    Store,
    /// An issuer of tokens.
    Issuer,
    /// The upstream catalog, or other commits that are there.
    Upstream,
    Index,
    /// Other replicas' leases.
    Replicas,
    Client,
}

/// The stopwatch's part for icefront's own work. It comes after every [`Wait`].
const OWN: usize = Wait::Client as usize + 1;
const _: () = assert!(OWN + 1 == PARTS);

/// What a request is about.
#[derive(Clone)]
pub struct Topic {
    pub workspace: ObjectId,
    pub subject: Subject,
    pub operation: Option<OperationId>,
}

/// A request's ids, what is known of it so far, and where its time has gone.
pub struct Trace {
    pub request_id: HeaderValue,
    pub traceparent: Option<HeaderValue>,
    caller: OnceLock<Identity>,
    topic: Mutex<Option<Topic>>,
    stopwatch: SharedStopwatch,
}

impl Trace {
    /// Starts the trace of a request that arrived at `started`.
    pub fn new(
        request_id: HeaderValue,
        traceparent: Option<HeaderValue>,
        started: Instant,
    ) -> Arc<Self> {
        let mut stopwatch = Stopwatch::new(started);
        stopwatch.open(OWN, started);
        Arc::new(Self {
            request_id,
            traceparent,
            caller: OnceLock::new(),
            topic: Mutex::default(),
            stopwatch: Arc::new(Mutex::new(stopwatch)),
        })
    }

    /// Makes this the trace of all that `work` does.
    pub fn over<F: Future>(self: Arc<Self>, work: F) -> impl Future<Output = F::Output> {
        CURRENT.scope(self, work)
    }

    pub fn current() -> Option<Arc<Self>> {
        CURRENT.try_with(Arc::clone).ok()
    }

    pub fn with_current<T>(read: impl FnOnce(&Self) -> T) -> Option<T> {
        CURRENT.try_with(|trace| read(trace)).ok()
    }

    /// For log lines; empty in background work.
    pub fn current_id() -> String {
        Self::with_current(|trace| trace.id().to_owned()).unwrap_or_default()
    }

    pub fn id(&self) -> &str {
        self.request_id.to_str().unwrap_or_default()
    }

    pub fn note_caller(&self, identity: &Identity) {
        self.caller.get_or_init(|| identity.clone());
    }

    /// Who is asking. `None` unless the request has a genuine token.
    pub fn caller(&self) -> Option<&Identity> {
        self.caller.get()
    }

    /// Takes the request's topic from its first decision, or from a later one that refuses it.
    /// `label` is the operation id in its header.
    pub fn note_decisions(&self, decisions: &[Decision], label: Option<&OperationId>) {
        let mut topic = self.topic.lock();
        for decision in decisions {
            if topic.is_none() || decision.outcome != AccessOutcome::Allowed {
                *topic = Some(Topic {
                    workspace: decision.workspace,
                    subject: decision.subject.clone(),
                    operation: decision.operation.as_ref().or(label).cloned(),
                });
            }
        }
    }

    pub fn topic(&self) -> Option<Topic> {
        self.topic.lock().clone()
    }

    /// Where the request's time has gone until now.
    pub fn timing(&self) -> Timing {
        Timing(self.stopwatch.lock().read(Instant::now()))
    }
}

/// A request's time, in parts that add up to the whole.
pub struct Timing(Reading);

impl Timing {
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.0.iter().sum())
    }

    /// The time in which it waited for no one.
    pub fn own(&self) -> Duration {
        Duration::from_nanos(self.0[OWN])
    }

    pub fn waited(&self, wait: Wait) -> Duration {
        Duration::from_nanos(self.0[wait as usize])
    }
}

/// The stopwatch on which the running task's waits count. Background work has none.
fn current_stopwatch() -> Option<SharedStopwatch> {
    let of_request = || Trace::with_current(|trace| trace.stopwatch.clone());
    SHARED_WORK.try_with(Arc::clone).ok().or_else(of_request)
}

impl Wait {
    /// Counts the time until the result is dropped as a wait of the current request.
    pub fn begin(self) -> impl Drop {
        OpenPart::new(current_stopwatch(), self as usize)
    }

    /// Pauses, and counts the pause as this wait.
    pub async fn sleep(self, pause: Duration) {
        let _waiting = self.begin();
        tokio::time::sleep(pause).await;
    }
}

/// Keeps a part of a stopwatch open until it is dropped.
struct OpenPart {
    stopwatch: Option<SharedStopwatch>,
    part: usize,
}

impl OpenPart {
    fn new(stopwatch: Option<SharedStopwatch>, part: usize) -> Self {
        if let Some(stopwatch) = &stopwatch {
            stopwatch.lock().open(part, Instant::now());
        }
        Self { stopwatch, part }
    }
}

impl Drop for OpenPart {
    fn drop(&mut self) {
        if let Some(stopwatch) = &self.stopwatch {
            stopwatch.lock().close(self.part, Instant::now());
        }
    }
}

/// Times work that one request does for several, so that each can say whom it really waited for.
///
/// Every request that waits for the work follows it, including the one that runs it.
#[derive(Clone)]
pub struct SharedWork(SharedStopwatch);

impl Default for SharedWork {
    fn default() -> Self {
        Self(Arc::new(Mutex::new(Stopwatch::new(Instant::now()))))
    }
}

impl SharedWork {
    /// Runs a piece of the work. Its time counts here, and reaches requests only as they follow.
    pub async fn run<F: Future>(&self, work: impl FnOnce() -> F) -> F::Output {
        let _working = OpenPart::new(Some(self.0.clone()), OWN);
        SHARED_WORK.scope(self.0.clone(), work()).await
    }

    /// Divides the current request's time, until the result is dropped, as the work's is divided.
    /// Time in which none of the work runs counts as the wait `otherwise`, or else as icefront's.
    pub fn follow(&self, otherwise: Option<Wait>) -> impl Drop + use<> {
        let now = Instant::now();
        let part = otherwise.map_or(OWN, |wait| wait as usize);
        let follower = current_stopwatch();
        let part_before = follower.as_ref().map_or(0, |follower| {
            let mut follower = follower.lock();
            follower.open(part, now);
            follower.read(now)[part]
        });
        Following {
            follower,
            part,
            part_before,
            work: self.0.clone(),
            work_before: self.0.lock().read(now),
        }
    }
}

/// Keeps a part of the follower's stopwatch open, and in the end divides what that part has gained.
struct Following {
    follower: Option<SharedStopwatch>,
    part: usize,
    part_before: u64,
    work: SharedStopwatch,
    work_before: Reading,
}

impl Drop for Following {
    fn drop(&mut self) {
        let Some(follower) = &self.follower else {
            return;
        };
        let now = Instant::now();
        let mut gained = self.work.lock().read(now);
        for (part, before) in gained.iter_mut().zip(self.work_before) {
            *part = part.saturating_sub(before);
        }

        let mut follower = follower.lock();
        follower.close(self.part, now);
        follower.reassign(self.part, self.part_before, gained);
    }
}
