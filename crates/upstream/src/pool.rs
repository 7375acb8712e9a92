//! Keep-alive connections, each driven by the request that is using it.
//!
//! hyper-util's pool gives every connection a task of its own, so that a request crosses two channels and often
//! two threads on its way out and back.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Waker};
use std::time::Duration;

use bytes::Bytes;
use http::Uri;
use http_body_util::Full;
use hyper::client::conn::http1::{self, SendRequest};
use icefront_runtime::concurrency::PerThread;
use tokio::time::Instant;
use tower::BoxError;

use crate::connect::{Connector, Forwarding, Stream};

/// Shorter than most servers keep an idle connection, so that a commit is seldom sent into a closing one.
const MAX_IDLE: Duration = Duration::from_secs(15);
/// A connection keeps its buffer while it waits for room, and while it is idle.
const READ_BUFFER: usize = 128 << 10;

type Driver = http1::Connection<Stream, Full<Bytes>>;

pub struct Connection {
    pub sender: SendRequest<Full<Bytes>>,
    /// `None` once it has closed.
    driver: Option<Driver>,
    pub host: http::HeaderValue,
    pub forwarding: Option<Forwarding>,
    used_at: Instant,
}

impl Connection {
    fn poll_driver(&mut self, context: &mut Context<'_>) {
        // Its errors reach the request, through the sender or the body.
        if self
            .driver
            .as_mut()
            .is_some_and(|driver| Pin::new(driver).poll(context).is_ready())
        {
            self.driver = None;
        }
    }

    /// Runs the connection until `work` is done. `work` must wait for nothing but this connection: only then
    /// can it do without a waker, which would have the task wake itself.
    pub async fn drive<T>(&mut self, work: impl Future<Output = T>) -> T {
        let mut work = pin!(tokio::task::unconstrained(work));
        poll_fn(|context| {
            self.poll_driver(context);
            work.as_mut().poll(&mut Context::from_waker(Waker::noop()))
        })
        .await
    }

    /// Notices if the other side has closed it meanwhile.
    fn is_usable(&mut self) -> bool {
        self.poll_driver(&mut Context::from_waker(Waker::noop()));
        self.driver.is_some() && self.sender.is_ready()
    }
}

/// The idle connections to one origin, the most recently used last.
type Idle = (Box<str>, VecDeque<Box<Connection>>);

pub struct Pool {
    connector: Connector,
    /// A thread's idle connections are watched by its own runtime.
    idle: PerThread<Vec<Idle>>,
}

impl Pool {
    pub fn new(connector: Connector) -> Self {
        Self {
            connector,
            idle: PerThread::default(),
        }
    }

    /// `origin` is `scheme://host[:port]`.
    pub fn take(&self, origin: &str, now: Instant) -> Option<Box<Connection>> {
        let next = || {
            let mut idle = self.idle.own();
            idle.iter_mut()
                .find(|(known, _)| **known == *origin)?
                .1
                .pop_back()
        };

        std::iter::from_fn(next)
            .filter(|connection| now - connection.used_at < MAX_IDLE)
            .find_map(|mut connection| connection.is_usable().then_some(connection))
    }

    pub async fn connect(&self, origin: &str) -> Result<Box<Connection>, BoxError> {
        let uri: Uri = origin.parse()?;
        let host = uri
            .authority()
            .ok_or("the address has no host")?
            .as_str()
            .try_into()?;
        let (stream, forwarding) = self.connector.connect(uri).await?;
        let (sender, driver) = http1::Builder::new()
            .max_buf_size(READ_BUFFER)
            .handshake(stream)
            .await?;
        Ok(Box::new(Connection {
            sender,
            driver: Some(driver),
            host,
            forwarding,
            used_at: Instant::now(),
        }))
    }

    pub fn give_back(&self, origin: &str, mut connection: Box<Connection>, used_at: Instant) {
        connection.used_at = used_at;
        let mut idle = self.idle.own();
        let Some((_, connections)) = idle.iter_mut().find(|(known, _)| **known == *origin) else {
            return idle.push((origin.into(), [connection].into()));
        };
        connections.pop_front_if(|oldest| used_at - oldest.used_at >= MAX_IDLE);
        connections.push_back(connection);
    }
}
