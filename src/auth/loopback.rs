//! The command line's sign-in through a browser on the same machine, which the issuer sends back to
//! a port on loopback (RFC 8252).

use std::convert::Infallible;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use http::{Request, Response, StatusCode};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use serde::Deserialize;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;

use super::flows::OAuthClient;
use super::messages::{BeginSignIn, CodeGrant, SignedIn};

const PATH: &str = "/callback";
const PATIENCE: Duration = Duration::from_mins(10);

/// What an issuer puts in the address that it sends the browser back to.
#[derive(Deserialize)]
struct Callback {
    state: String,
    code: Option<String>,
    iss: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl OAuthClient {
    /// Goes through the authorization code flow. `show` gets the address to open, and this then
    /// waits for the person.
    pub async fn browser_flow(&self, show: impl FnOnce(&str)) -> Result<SignedIn> {
        let port = self.application.loopback_port;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))
            .await
            .with_context(|| format!("cannot wait for the browser on port {port}, which the gateway's `sign_in.loopback_port` names"))?;
        let redirect_uri = format!("http://localhost:{}{PATH}", listener.local_addr()?.port());
        let begun = self.begin(BeginSignIn {
            redirect_uri: redirect_uri.clone(),
            ask_again: false,
        })?;
        show(&begun.url);

        let callback = tokio::time::timeout(PATIENCE, wait_for_callback(&listener, &begun.state))
            .await
            .context("the browser did not come back within 10 minutes")??;
        let Some(code) = callback.code else {
            let reason = callback.error_description.or(callback.error);
            bail!("The issuer refused: {}", reason.unwrap_or_default());
        };
        let grant = CodeGrant {
            code,
            verifier: begun.verifier,
            redirect_uri,
            iss: callback.iss,
        };
        Ok(self.exchange(grant).await?)
    }
}

/// Serves connections side by side, since a browser opens some that it never uses.
async fn wait_for_callback(listener: &TcpListener, state: &str) -> Result<Callback> {
    let mut connections = JoinSet::new();
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                connections.spawn(serve(accepted?.0, state.to_owned()));
            }
            Some(served) = connections.join_next() => {
                if let Some(callback) = served? {
                    return Ok(callback);
                }
            }
        }
    }
}

/// Answers one request, and returns what it brought if it belongs to this sign-in.
async fn serve(stream: TcpStream, state: String) -> Option<Callback> {
    let received = Mutex::new(None);
    let answer = |request: Request<Incoming>| {
        let query = request
            .uri()
            .query()
            .filter(|_| request.uri().path() == PATH);
        let callback = serde_html_form::from_str::<Callback>(query.unwrap_or_default()).ok();
        let callback = callback.filter(|callback| callback.state == state);
        let (status, text) = match callback {
            Some(_) => (
                StatusCode::OK,
                "You can close this page, and go back to the command line.",
            ),
            None => (
                StatusCode::NOT_FOUND,
                "This is not the sign-in that icefront is waiting for.",
            ),
        };
        *received.lock() = callback;
        let mut response = Response::new(Full::new(Bytes::from(text)));
        *response.status_mut() = status;
        std::future::ready(Ok::<_, Infallible>(response))
    };
    // A browser that goes away early has brought its code all the same.
    let _ = http1::Builder::new()
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), service_fn(answer))
        .await;
    received.into_inner()
}
