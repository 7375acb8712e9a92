//! Keep-alive connections, each driven by the request that is using it.
//!
//! hyper-util's pool gives every connection a task of its own, so a request changes tasks on its way
//! out and again on its way back. That adds about 8% to a load which the upstream confirms.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Waker};
use std::time::Duration;

use bytes::Bytes;
use http::header::{HOST, PROXY_AUTHORIZATION};
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use icefront_runtime::concurrency::PerThread;
use tokio::time::Instant;
use tower::BoxError;

use crate::connect::{Connector, ForwardProxy, Stream};

/// How long an idle connection is kept. Most servers keep theirs longer, so a commit is seldom
/// sent on a connection that is closing.
const MAX_IDLE: Duration = Duration::from_secs(15);
/// The most that a connection buffers. It keeps its buffer while it is idle, and while its answer
/// waits for memory.
const MAX_BUFFER: usize = 128 << 10;

/// An open connection to one origin.
pub(crate) struct Connection {
    sender: SendRequest<Full<Bytes>>,
    /// The future that reads and writes the socket. It is `None` once the connection has closed.
    driver: Option<http1::Connection<Stream, Full<Bytes>>>,
    host: HeaderValue,
    proxy: Option<ForwardProxy>,
    used_at: Instant,
}

impl Connection {
    /// Adds what this connection needs to a request whose URI has no origin.
    pub(crate) fn address(
        &self,
        origin: &str,
        request: &mut Request<Full<Bytes>>,
    ) -> Result<(), BoxError> {
        request.headers_mut().insert(HOST, self.host.clone());
        let Some(proxy) = &self.proxy else {
            return Ok(());
        };

        *request.uri_mut() = format!("{origin}{}", request.uri()).parse()?;
        if let Some(authorization) = &proxy.authorization {
            let headers = request.headers_mut();
            headers.insert(PROXY_AUTHORIZATION, authorization.clone());
        }
        Ok(())
    }

    /// Sends a request once, and waits for the head of its answer.
    pub(crate) async fn send(
        &mut self,
        request: Request<Full<Bytes>>,
    ) -> hyper::Result<Response<Incoming>> {
        let response = self.sender.send_request(request);
        self.drive(response).await
    }

    /// Runs the connection until `work` is done.
    ///
    /// `work` must wait for nothing but this connection. It is given no waker, since with one the
    /// task would wake itself each time that the connection makes progress.
    pub(crate) async fn drive<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(tokio::task::unconstrained(work));
        poll_fn(|context| {
            self.poll_driver(context);
            work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        })
        .await
    }

    fn poll_driver(&mut self, context: &mut Context<'_>) {
        // Its errors reach the request by way of the sender or the body.
        if let Some(driver) = &mut self.driver
            && Pin::new(driver).poll(context).is_ready()
        {
            self.driver = None;
        }
    }

    /// Whether it can take a request. The other side may have closed it while it was idle.
    fn is_usable(&mut self) -> bool {
        self.poll_driver(&mut Context::from_waker(Waker::noop()));
        self.driver.is_some() && self.sender.is_ready()
    }
}

/// The idle connections to one origin.
struct Idle {
    origin: Box<str>,
    /// The most recently used is last.
    connections: VecDeque<Box<Connection>>,
}

/// Connections by origin, which is `scheme://host[:port]`.
pub(crate) struct Pool {
    connector: Connector,
    /// Each thread has its own, since a socket is watched by the runtime that opened it.
    idle: PerThread<Vec<Idle>>,
}

impl Pool {
    pub(crate) fn new(connector: Connector) -> Self {
        Self {
            connector,
            idle: PerThread::default(),
        }
    }

    /// Takes one of this thread's idle connections, if any is usable.
    pub(crate) fn take(&self, origin: &str, now: Instant) -> Option<Box<Connection>> {
        loop {
            let mut connection = self.pop(origin)?;
            if now - connection.used_at < MAX_IDLE && connection.is_usable() {
                return Some(connection);
            }
        }
    }

    fn pop(&self, origin: &str) -> Option<Box<Connection>> {
        let mut all = self.idle.lock_local();
        let idle = all.iter_mut().find(|idle| *idle.origin == *origin)?;
        idle.connections.pop_back()
    }

    pub(crate) async fn connect(&self, origin: &str) -> Result<Box<Connection>, BoxError> {
        let uri: Uri = origin.parse()?;
        let authority = uri.authority().ok_or("the address has no host")?;
        let host = authority.as_str().try_into()?;

        let (stream, proxy) = self.connector.connect(uri).await?;
        let (sender, driver) = http1::Builder::new()
            .max_buf_size(MAX_BUFFER)
            .handshake(stream)
            .await?;
        Ok(Box::new(Connection {
            sender,
            driver: Some(driver),
            host,
            proxy,
            used_at: Instant::now(),
        }))
    }

    /// Keeps a connection whose answer has been read to its end.
    pub(crate) fn give_back(&self, origin: &str, mut connection: Box<Connection>, now: Instant) {
        connection.used_at = now;
        let mut all = self.idle.lock_local();
        match all.iter_mut().find(|idle| *idle.origin == *origin) {
            Some(Idle { connections, .. }) => {
                connections.pop_front_if(|oldest| now - oldest.used_at >= MAX_IDLE);
                connections.push_back(connection);
            }
            None => all.push(Idle {
                origin: origin.into(),
                connections: [connection].into(),
            }),
        }
    }
}
