//! Accepts connections, and closes those that are idle or that read large responses too slowly.

use std::collections::HashMap;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto;
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config;
use icefront_runtime::config::Limits;
use icefront_runtime::telemetry::METRICS;
use parking_lot::Mutex;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Handle;
use tokio::task::AbortHandle;
use tokio::time::Instant;
use tokio_rustls::TlsAcceptor;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::layers::Stack;
use super::peer::Peer;
use crate::server::api::Request;

/// One sweep watches every connection, so that no request pays for a timer of its own.
const SWEEP_INTERVAL: Duration = Duration::from_millis(250);
/// While memory for responses is short, a client has this long to read each [`PROGRESS_BYTES`] of a
/// large one.
const SLOW_READ_TIMEOUT: Duration = Duration::from_secs(2);
const PROGRESS_BYTES: u64 = 4 << 20;
/// Replaces [`SLOW_READ_TIMEOUT`] while clients together are reading fast, since one of them may
/// then only be waiting for its share of a full network.
const CONGESTED_READ_TIMEOUT: Duration = Duration::from_secs(10);

/// The open connections of one listener.
pub struct Connections {
    limits: Limits,
    answer_memory: Arc<Budget>,
    workers: Vec<Handle>,
    http: Arc<auto::Builder<TokioExecutor>>,
    open: Arc<Mutex<HashMap<usize, OpenConnection>>>,
    tasks: TaskTracker,
    closing: CancellationToken,
}

/// What the sweep knows of one connection.
struct OpenConnection {
    activity: Arc<Activity>,
    task: AbortHandle,
    /// How many requests it had begun at the last sweep.
    requests_seen: u64,
    /// How many bytes of large responses it had been sent at the last sweep.
    bytes_seen: u64,
    /// When a sweep last found it active.
    last_active: Instant,
    /// When it last had no large response waiting, or had read another [`PROGRESS_BYTES`].
    last_progress: Instant,
}

/// What a connection's task shares with the sweep.
struct Activity {
    peer: Arc<Peer>,
    requests: AtomicU64,
}

impl OpenConnection {
    /// Records the connection's activity, and returns how long it has been since a request began
    /// or was worked on, or a part of a response was read. `None` while a request is worked on.
    fn idle_time(&mut self, now: Instant) -> Option<Duration> {
        let peer = &self.activity.peer;
        let requests = self.activity.requests.load(Ordering::Relaxed);
        let is_working = peer.active_requests.load(Ordering::Relaxed) > 0;
        let bytes_sent = peer.bytes_sent.load(Ordering::Relaxed);

        let made_progress = bytes_sent / PROGRESS_BYTES > self.bytes_seen / PROGRESS_BYTES;
        if peer.unsent_responses.load(Ordering::Relaxed) == 0 || made_progress {
            self.last_progress = now;
        }
        if is_working || requests != self.requests_seen || bytes_sent != self.bytes_seen {
            self.last_active = now;
        }
        self.requests_seen = requests;
        self.bytes_seen = bytes_sent;

        (!is_working).then(|| now - self.last_active)
    }

    fn bytes_since_last_sweep(&self) -> u64 {
        self.activity.peer.bytes_sent.load(Ordering::Relaxed) - self.bytes_seen
    }
}

/// Removes a connection from the open ones, however its task ends.
struct Registration {
    id: usize,
    open: Arc<Mutex<HashMap<usize, OpenConnection>>>,
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.open.lock().remove(&self.id);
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

    /// Accepts connections and sweeps them. It never returns.
    pub async fn accept(
        &self,
        listener: &TcpListener,
        stack: &'static Stack,
        tls: Option<TlsAcceptor>,
    ) {
        let mut sweeps = tokio::time::interval(SWEEP_INTERVAL);
        let mut id = 0_usize;
        let mut last_congestion = Instant::now();
        loop {
            let accepted = tokio::select! {
                accepted = listener.accept() => accepted,
                _ = sweeps.tick() => {
                    self.sweep(&mut last_congestion);
                    continue;
                }
            };
            match accepted {
                Ok((stream, from)) if self.has_room() || self.evict_idlest() => {
                    let peer = Arc::new(Peer::new(from.ip()));
                    id = id.wrapping_add(1);
                    self.spawn(id, stream, peer, stack, tls.clone());
                }
                Ok(_) => {
                    tracing::warn!("refused a connection: all of limits.connections are at work");
                }
                // Most likely the process is out of file descriptors.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    self.evict_idlest();
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
            }
        }
    }

    fn has_room(&self) -> bool {
        self.open.lock().len() < self.limits.connections
    }

    /// Serves a connection on one of the workers.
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
        let connection = ConnectionTask {
            http: self.http.clone(),
            stack,
            activity: activity.clone(),
            closing: self.closing.child_token(),
        };
        METRICS.connections.inc();
        let registration = Registration {
            id,
            open: self.open.clone(),
        };

        // Locked first, so that a task which ends at once finds its entry to remove.
        let mut open = self.open.lock();
        let serving = async move {
            let _registration = registration;
            let Ok(stream) = TcpStream::from_std(stream) else {
                return;
            };
            match tls {
                None => connection.serve(stream).await,
                Some(tls) => {
                    if let Some(Ok(stream)) = connection
                        .closing
                        .run_until_cancelled(tls.accept(stream))
                        .await
                    {
                        Box::pin(connection.serve(stream)).await;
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
            OpenConnection {
                activity,
                task: task.abort_handle(),
                requests_seen: 0,
                bytes_seen: 0,
                last_active: now,
                last_progress: now,
            },
        );
    }

    /// Closes the connections that are idle for too long, or too slow while memory is short.
    ///
    /// `last_congestion` is when a sweep last found that clients together had read
    /// [`PROGRESS_BYTES`] since the sweep before.
    fn sweep(&self, last_congestion: &mut Instant) {
        let now = Instant::now();
        let is_memory_short = self.answer_memory.is_under_pressure();
        let bytes_sent: u64 = self
            .open
            .lock()
            .values()
            .map(OpenConnection::bytes_since_last_sweep)
            .sum();
        if bytes_sent >= PROGRESS_BYTES {
            *last_congestion = now;
        }
        let read_timeout = if now - *last_congestion > SLOW_READ_TIMEOUT {
            SLOW_READ_TIMEOUT
        } else {
            CONGESTED_READ_TIMEOUT
        };

        let should_close = |connection: &mut OpenConnection| {
            let idle_time = connection.idle_time(now);
            if is_memory_short && now - connection.last_progress > read_timeout {
                METRICS.slow_clients_closed.inc();
                return true;
            }
            let timeout = if connection.requests_seen == 0 {
                self.limits.header_timeout
            } else {
                self.limits.idle_timeout
            };
            idle_time.is_some_and(|idle_time| idle_time > timeout)
        };
        // Collected first, so that no task is aborted under the lock that its end takes.
        let closed: Vec<_> = self
            .open
            .lock()
            .extract_if(|_, connection| should_close(connection))
            .collect();
        for (_, connection) in closed {
            connection.task.abort();
        }
    }

    /// Closes the connection that has been idle for longest, so that slow and idle clients cannot
    /// shut others out. Returns whether there was one.
    fn evict_idlest(&self) -> bool {
        let now = Instant::now();
        let mut open = self.open.lock();
        let idlest = open
            .iter_mut()
            .filter_map(|(id, connection)| Some((connection.idle_time(now)?, *id)))
            .max();
        let evicted = idlest.and_then(|(_, id)| open.remove(&id));
        drop(open);

        let Some(evicted) = evicted else {
            return false;
        };
        evicted.task.abort();
        true
    }

    /// Closes every connection, and waits up to `grace_period` for the requests that they are on.
    pub async fn close(&self, grace_period: Duration) {
        self.closing.cancel();
        self.tasks.close();
        let _ = tokio::time::timeout(grace_period, self.tasks.wait()).await;
    }
}

/// What the task that serves one connection needs.
struct ConnectionTask {
    http: Arc<auto::Builder<TokioExecutor>>,
    stack: &'static Stack,
    activity: Arc<Activity>,
    closing: CancellationToken,
}

impl ConnectionTask {
    async fn serve(self, stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static) {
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
        // A client that goes away in mid-request is no fault of the server, so errors are not
        // logged.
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
