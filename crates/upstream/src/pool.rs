//! Keep-alive connections: one hyper-util client for each thread.
//!
//! A connection is driven by a task on the runtime that opened it, and the gateway serves on
//! several single-threaded runtimes. With one shared client, most requests would cross to another
//! thread and back.

use std::time::Duration;

use bytes::Bytes;
use http::Request;
use http::header::PROXY_AUTHORIZATION;
use http_body_util::Full;
use hyper_util::client::legacy::{Client, ResponseFuture};
use hyper_util::rt::{TokioExecutor, TokioTimer};
use icefront_runtime::concurrency::PerThread;

use crate::connect::Connector;

/// How long an idle connection is kept. Most servers keep theirs longer, so a commit is seldom
/// sent on a connection that is closing.
const MAX_IDLE: Duration = Duration::from_secs(15);
/// The most that a connection buffers. It keeps its buffer while it is idle, and while its answer
/// waits for memory.
const MAX_BUFFER: usize = 128 << 10;

pub(crate) struct Pool {
    connector: Connector,
    clients: PerThread<Option<Client<Connector, Full<Bytes>>>>,
}

impl Pool {
    pub(crate) fn new(connector: Connector) -> Self {
        Self {
            connector,
            clients: PerThread::default(),
        }
    }

    /// Sends a request, which must have its `Host` header, on one of this thread's connections.
    ///
    /// It is never sent twice. The client moves a request to another connection only if an idle
    /// one turned out to be closed before any of the request was written.
    pub(crate) fn send(&self, mut request: Request<Full<Bytes>>) -> ResponseFuture {
        if let Some(authorization) = self.connector.proxy_authorization(request.uri()) {
            request
                .headers_mut()
                .insert(PROXY_AUTHORIZATION, authorization);
        }
        let mut client = self.clients.lock_local();
        client
            .get_or_insert_with(|| self.new_client())
            .request(request)
    }

    fn new_client(&self) -> Client<Connector, Full<Bytes>> {
        Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(MAX_IDLE)
            .http1_max_buf_size(MAX_BUFFER)
            .set_host(false)
            .build(self.connector.clone())
    }
}
