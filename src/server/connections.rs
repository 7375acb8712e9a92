//! Accepting connections, and closing those that only take up room.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config;
use icefront_runtime::config::Limits;
use icefront_runtime::telemetry::METRICS;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::Instant;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::layers::Stack;
use crate::server::api::{Peer, Request};

/// One sweep watches every connection, so that no request pays for a timer of its own.
const SWEEP: Duration = Duration::from_millis(250);
/// While memory for answers is short, a client has this long to take each [`STRIDE`] of a large one.
const PATIENCE: Duration = Duration::from_secs(2);
const STRIDE: u64 = 4 << 20;
/// And this long if others are taking theirs, since it may then be only waiting for its share of a full network.
const PATIENCE_IN_A_CROWD: Duration = Duration::from_secs(10);

pub struct Connections {
    limits: Limits,
    answer_memory: Arc<Budget>,
    workers: Vec<Handle>,
    http: Arc<auto::Builder<TokioExecutor>>,
    open: Arc<Mutex<HashMap<usize, Open>>>,
    tasks: TaskTracker,
    closing: CancellationToken,
}

struct Open {
    activity: Arc<Activity>,
    task: AbortHandle,
    /// How many requests the last sweep saw, and when it last saw a sign of life.
    seen: (u64, Instant),
    /// How many bytes of large answers it had taken at the last sweep.
    taken: u64,
    /// When it last had none waiting, or had taken another [`STRIDE`].
    kept_up: Instant,
}

struct Activity {
    peer: Arc<Peer>,
    requests: AtomicU64,
}

impl Open {
    /// How long it has been since a request began or was worked on, or a part of an answer was taken.
    fn quiet_for(&mut self, now: Instant) -> Option<Duration> {
        let requests = self.activity.requests.load(Ordering::Relaxed);
        let working = self.activity.peer.working.load(Ordering::Relaxed) > 0;
        let Peer { taken, unsent, .. } = &*self.activity.peer;
        let before = std::mem::replace(&mut self.taken, taken.load(Ordering::Relaxed));
        if unsent.load(Ordering::Relaxed) == 0 || self.taken / STRIDE > before / STRIDE {
            self.kept_up = now;
        }
        if working || requests != self.seen.0 || self.taken != before {
            self.seen = (requests, now);
        }
        (!working).then(|| now - self.seen.1)
    }
}

/// Takes a connection off the books however its task ends.
struct Entry(usize, Arc<Mutex<HashMap<usize, Open>>>);

impl Drop for Entry {
    fn drop(&mut self) {
        self.1
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .remove(&self.0);
        METRICS.connections.dec();
    }
}

impl Connections {
    pub fn new(limits: &Limits, answer_memory: &Arc<Budget>, workers: Vec<Handle>) -> Self {
        let headers = config::bytes(limits.headers).saturating_mul(2);
        let mut http = auto::Builder::new(TokioExecutor::new());
        // These only bound memory. The limit itself is checked where the refusal can name it.
        http.http1().max_buf_size(headers).header_read_timeout(None);
        http.http2()
            .max_header_list_size(headers.try_into().unwrap_or(u32::MAX))
            .max_concurrent_streams(128);
        let tasks = TaskTracker::new();
        let closing = CancellationToken::new();
        Self {
            limits: limits.clone(),
            answer_memory: answer_memory.clone(),
            workers,
            http: Arc::new(http),
            open: Arc::default(),
            tasks,
            closing,
        }
    }

    fn open(&self) -> MutexGuard<'_, HashMap<usize, Open>> {
        self.open.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Never returns.
    pub async fn accept(
        &self,
        listener: &TcpListener,
        stack: &'static Stack,
        tls: Option<TlsAcceptor>,
    ) {
        let mut sweeps = tokio::time::interval(SWEEP);
        let mut id = 0_usize;
        let mut last_crowd = Instant::now();
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                _ = sweeps.tick() => {
                    self.close_silent(&mut last_crowd);
                    continue;
                }
            };
            match accepted {
                Ok((stream, from))
                    if self.open().len() < self.limits.connections || self.make_room() =>
                {
                    let peer = Arc::new(Peer::at(from.ip()));
                    id = id.wrapping_add(1);
                    self.spawn(id, stream, peer, stack, tls.clone());
                }
                Ok(_) => {
                    tracing::warn!("refused a connection: all of limits.connections are at work")
                }
                // Most likely the process is out of file descriptors.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    self.make_room();
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
            }
        }
    }

    fn spawn(
        &self,
        id: usize,
        stream: TcpStream,
        peer: Arc<Peer>,
        stack: &'static Stack,
        tls: Option<TlsAcceptor>,
    ) {
        let _ = stream.set_nodelay(true);
        let Ok(stream) = stream.into_std() else {
            return;
        };
        let activity = Arc::new(Activity {
            peer,
            requests: AtomicU64::new(0),
        });
        let served = Served {
            http: self.http.clone(),
            stack,
            activity: activity.clone(),
            closing: self.closing.child_token(),
        };
        METRICS.connections.inc();
        let entry = Entry(id, self.open.clone());
        // Locked first, so that a task which ends at once finds its entry to remove.
        let mut open = self.open();
        let serving = async move {
            let _entry = entry;
            let Ok(stream) = TcpStream::from_std(stream) else {
                return;
            };
            match tls {
                None => served.over(stream).await,
                Some(tls) => {
                    if let Some(Ok(stream)) =
                        served.closing.run_until_cancelled(tls.accept(stream)).await
                    {
                        Box::pin(served.over(stream)).await;
                    }
                }
            }
        };
        let task = self
            .tasks
            .spawn_on(serving, &self.workers[id % self.workers.len()]);
        let now = Instant::now();
        open.insert(
            id,
            Open {
                activity,
                task: task.abort_handle(),
                seen: (0, now),
                taken: 0,
                kept_up: now,
            },
        );
    }

    /// `last_crowd` is when a sweep last found that clients together had taken a [`STRIDE`].
    fn close_silent(&self, last_crowd: &mut Instant) {
        let now = Instant::now();
        let is_short = self.answer_memory.is_short();
        let newly_taken =
            |open: &Open| open.activity.peer.taken.load(Ordering::Relaxed) - open.taken;
        if self.open().values().map(newly_taken).sum::<u64>() >= STRIDE {
            *last_crowd = now;
        }
        let patience = if now - *last_crowd > PATIENCE {
            PATIENCE
        } else {
            PATIENCE_IN_A_CROWD
        };
        let is_silent = |open: &mut Open| {
            let quiet = open.quiet_for(now);
            if is_short && now - open.kept_up > patience {
                METRICS.slow_clients_closed.inc();
                return true;
            }
            let allowed = if open.seen.0 == 0 {
                self.limits.header_timeout
            } else {
                self.limits.idle_timeout
            };
            quiet.is_some_and(|quiet| quiet > allowed)
        };
        let silent: Vec<_> = self.open().extract_if(|_, open| is_silent(open)).collect();
        for (_, open) in silent {
            open.task.abort();
        }
    }

    /// Closes the connection that has been quiet for longest, so that slow and idle clients cannot shut others out.
    fn make_room(&self) -> bool {
        let now = Instant::now();
        let mut open = self.open();
        let quietest = open
            .iter_mut()
            .filter_map(|(id, one)| Some((one.quiet_for(now)?, *id)))
            .max();
        let evicted = quietest.and_then(|(_, id)| open.remove(&id));
        drop(open);
        evicted.inspect(|one| one.task.abort()).is_some()
    }

    /// Lets each connection finish the request that it is on.
    pub async fn close(&self, patience: Duration) {
        self.closing.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(patience, self.tasks.wait()).await;
    }
}

struct Served {
    http: Arc<auto::Builder<TokioExecutor>>,
    stack: &'static Stack,
    activity: Arc<Activity>,
    closing: CancellationToken,
}

impl Served {
    async fn over(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
        let Self {
            http,
            stack,
            activity,
            closing,
        } = self;
        let service = service_fn(move |request: Request| {
            activity.requests.fetch_add(1, Ordering::Relaxed);
            stack.handle(request, activity.peer.clone())
        });
        let mut connection = pin!(http.serve_connection(TokioIo::new(stream), service));
        // A client that goes away in mid-request is its own affair, so errors are not logged.
        if closing
            .run_until_cancelled(connection.as_mut())
            .await
            .is_none()
        {
            connection.as_mut().graceful_shutdown();
            let _ = connection.await;
        }
    }
}
