//! A small Iceberg REST catalog over local files: the upstream of `icefront dev`.

mod catalog;
mod disk;
mod entry;
mod error;
mod metadata;
mod names;
mod reply;
mod routes;
pub mod sample;
mod state;
mod store;
mod table;
#[cfg(test)]
mod tests;
mod view;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use http::header::AUTHORIZATION;
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{JoinHandle, JoinSet, spawn_blocking};

use self::error::{Error, Result};
use self::reply::Reply;
use self::store::Store;

const MAX_BODY_BYTES: usize = 64 << 20;
/// How long to wait after a failed accept, as when the process is out of file descriptors.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// A running catalog. Dropping it stops the server and frees the directory.
pub struct Embedded {
    pub address: SocketAddr,
    /// The bearer token that every request needs. It stays the same across restarts.
    pub token: String,
    store: Arc<Store>,
    server: JoinHandle<()>,
}

impl Drop for Embedded {
    fn drop(&mut self) {
        self.server.abort();
        self.store.close();
    }
}

/// Serves the catalog kept in `dir`, which is made if it is missing.
pub async fn start(dir: &Path, listen: SocketAddr) -> io::Result<Embedded> {
    let dir = dir.to_owned();
    let store = Arc::new(spawn_blocking(move || Store::open(&dir)).await??);
    let listener = TcpListener::bind(listen).await?;
    Ok(Embedded {
        address: listener.local_addr()?,
        token: store.token.clone(),
        server: tokio::spawn(accept_connections(listener, store.clone())),
        store,
    })
}

async fn accept_connections(listener: TcpListener, store: Arc<Store>) {
    // Owned here so that aborting this task also closes every connection.
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((stream, _)) => {
                connections.spawn(serve_connection(stream, store.clone()));
            }
            Err(error) => {
                tracing::warn!(%error, "the embedded catalog cannot accept a connection");
                tokio::time::sleep(ACCEPT_PAUSE).await;
            }
        }
        // Forget the connections that have ended.
        while connections.try_join_next().is_some() {}
    }
}

async fn serve_connection(stream: TcpStream, store: Arc<Store>) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let service = service_fn(|request| {
        let answering = answer(store.clone(), request);
        async {
            let response = answering.await.unwrap_or_else(|error| reply::error(&error));
            Ok::<_, Infallible>(response)
        }
    });
    let connection = http1::Builder::new().serve_connection(TokioIo::new(stream), service);
    connection.await.map_err(io::Error::other)
}

async fn answer(store: Arc<Store>, request: Request<Incoming>) -> Result<Reply> {
    let (head, body) = request.into_parts();
    if !has_token(&head.headers, &store.token) {
        return Err(Error::Unauthorized);
    }
    let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
    let request = Request::from_parts(head, body.map_err(Error::invalid)?.to_bytes());

    // A blocking task runs to its end even if the client hangs up, so no change is left half done.
    let task = spawn_blocking(move || routes::handle(&store, &request));
    task.await.map_err(io::Error::from)?
}

fn has_token(headers: &HeaderMap, token: &str) -> bool {
    headers
        .get(AUTHORIZATION)
        .and_then(|value| value.as_bytes().strip_prefix(b"Bearer "))
        .is_some_and(|given| verify_slices_are_equal(given, token.as_bytes()).is_ok())
}
