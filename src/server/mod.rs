//! The HTTP server: binds the listeners, serves them, and shuts down gracefully.

mod access_log;
pub mod api;
mod compress;
mod connections;
mod header_case;
mod layers;
mod outgoing;
mod peer;
mod server_timing;
mod tls;
mod workers;

use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use anyhow::{Context, Result};
use icefront_runtime::config;
use tokio::net::TcpListener;

use self::connections::Connections;
use self::layers::{Routes, Stack};
use self::tls::Tls;
use crate::app::App;
use crate::server::api::Api;

/// The bound listeners: one for clients, and optionally one for probes and metrics.
pub struct Server {
    public: TcpListener,
    operator: Option<TcpListener>,
    tls: Option<Tls>,
}

impl Server {
    pub async fn bind(settings: &config::Server) -> Result<Self> {
        let operator = match settings.operator_listen {
            Some(address) => Some(bind(address).await?),
            None => None,
        };
        Ok(Self {
            public: bind(settings.listen).await?,
            operator,
            tls: Tls::load(settings)?,
        })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.public.local_addr()?)
    }

    /// Serves until `stop`. Then readiness goes off, requests in flight finish, and events are
    /// stored.
    pub async fn run(self, app: Arc<App>, stop: impl Future<Output = ()>) -> Result<()> {
        let config = app.config();
        app.components.index.join().await?;
        let api = Arc::new(Api::new(app.components.clone(), app.features.clone())?);
        let etag_case = header_case::etag_extensions().await?;
        // A stack is leaked: it lasts as long as the threads that use it, so requests need not
        // count references to it.
        let stack =
            |routes| &*Box::leak(Box::new(Stack::new(api.clone(), routes, etag_case.clone())));
        let operator_address = self
            .operator
            .as_ref()
            .map(TcpListener::local_addr)
            .transpose()?
            .map(|address| address.to_string());
        tracing::info!(address = %self.address()?, operator_address, tls = self.tls.is_some(), "listening");
        app.start_background_work();

        let memory = &app.components.answer_memory;
        // The operators' listener has connections of its own, so that clients cannot crowd out a
        // probe.
        let clients = Connections::new(&config.limits, memory, workers::start()?);
        let operators = Connections::new(
            &config.limits,
            memory,
            vec![tokio::runtime::Handle::current()],
        );
        let routes = if self.operator.is_some() {
            Routes::Clients
        } else {
            Routes::All
        };
        let serve_operators = async {
            match &self.operator {
                Some(listener) => {
                    operators
                        .accept(listener, stack(Routes::Operators), None)
                        .await;
                }
                None => std::future::pending().await,
            }
        };
        let until_stopped = async {
            stop.await;
            tracing::info!("stopping");
            api.accepting.store(false, Ordering::Relaxed);
            tokio::time::sleep(config.server.shutdown_delay).await;
        };
        tokio::select! {
            () = clients.accept(&self.public, stack(routes), self.tls.as_ref().map(Tls::acceptor)) => {}
            () = serve_operators => {}
            () = Tls::reload_forever(self.tls.as_ref()) => {}
            () = until_stopped => {}
        }

        // Close the listeners first, and then let the requests in flight finish.
        drop(self);
        app.features.changes.feed.close();
        let grace_period = config.commits.wait + config.index.timeout + Duration::from_secs(1);
        tokio::join!(
            clients.close(grace_period),
            operators.close(Duration::from_secs(1))
        );
        app.stop().await;
        Ok(())
    }
}

/// Runs jobs until `stop`. If there is an operators' listener, it has the probes and the metrics.
pub async fn run_worker(app: Arc<App>, stop: impl Future<Output = ()>) -> Result<()> {
    let config = app.config();
    let listener = match config.server.operator_listen {
        Some(address) => Some(bind(address).await?),
        None => None,
    };
    let api = Arc::new(Api::new(app.components.clone(), app.features.clone())?);
    let stack = Stack::new(
        api,
        Routes::Operators,
        header_case::etag_extensions().await?,
    );
    let threads = vec![tokio::runtime::Handle::current()];
    let operators = Connections::new(&config.limits, &app.components.answer_memory, threads);

    tracing::info!("working");
    if let Some(listener) = &listener {
        tracing::info!(operator_address = %listener.local_addr()?, "listening");
    }
    app.start_worker();
    match &listener {
        Some(listener) => tokio::select! {
            () = operators.accept(listener, Box::leak(Box::new(stack)), None) => {}
            () = stop => {}
        },
        None => stop.await,
    }

    tracing::info!("stopping");
    app.stop().await;
    Ok(())
}

async fn bind(address: SocketAddr) -> Result<TcpListener> {
    let listener = TcpListener::bind(address).await;
    listener.with_context(|| format!("cannot listen on {address}"))
}

/// Resolves on Ctrl-C or SIGTERM. The handlers are in place when this returns.
pub fn stop_signal() -> Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
