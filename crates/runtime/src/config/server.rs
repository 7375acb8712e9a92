//! The `[server]`, `[limits]` and `[log]` settings: how the process serves, and how much.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use bytesize::ByteSize;

use super::address::is_loopback;
use super::section::section;

section! {
    /// Where and how the gateway listens.
    Server {
        listen: SocketAddr = ([127, 0, 0, 1], 8181).into(),
        operator_listen: Option<SocketAddr>,
        public_url: Option<String>,
        tls_certificate: Option<PathBuf>,
        tls_key: Option<PathBuf>,
        #[serde(with = "humantime_serde")]
        shutdown_delay: Duration,
        read_only: bool,
    }
}

impl Server {
    /// The gateway's URL for a client that reached it as `host`.
    ///
    /// Clients send tokens there, and a request that arrives without TLS may have come through a
    /// proxy that has it. So only a loopback host is taken to use plain HTTP.
    pub fn base_url(&self, host: &str) -> String {
        match (&self.public_url, &self.tls_certificate) {
            (Some(url), _) => url.trim_end_matches('/').to_owned(),
            (None, None) if is_loopback(host) => format!("http://{host}"),
            (None, _) => format!("https://{host}"),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.tls_certificate.is_some() == self.tls_key.is_some(),
            "`server.tls_certificate` and `server.tls_key` go together"
        );
        Ok(())
    }
}

section! {
    /// Bounds on what clients and the upstream can make the gateway hold or wait for.
    Limits {
        request_body: ByteSize = ByteSize::mib(32),
        upstream_body: ByteSize = ByteSize::mib(256),
        headers: ByteSize = ByteSize::kib(64),
        nesting: usize = 128,
        transaction_tables: usize = 1000,
        connections: usize = 4096,
        requests_in_flight: usize = 1024,
        feed_readers: usize = 10_000,
        bytes_in_flight: ByteSize = ByteSize::mib(256),
        failed_logins_per_minute: u32 = 30,
        refusals_per_second: u32 = 500,
        #[serde(with = "humantime_serde")]
        header_timeout: Duration = Duration::from_secs(10),
        #[serde(with = "humantime_serde")]
        body_timeout: Duration = Duration::from_secs(30),
        #[serde(with = "humantime_serde")]
        idle_timeout: Duration = Duration::from_mins(2),
    }
}

impl Limits {
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            self.headers >= ByteSize::kib(8),
            "`limits.headers` must be at least 8 KiB"
        );
        ensure!(
            self.bytes_in_flight >= self.request_body,
            "`limits.bytes_in_flight` must be at least `limits.request_body`"
        );
        Ok(())
    }
}

section! {
    /// What is logged, and in which format.
    Log {
        level: String = "info".into(),
        format: LogFormat = LogFormat::Text,
        #[serde(with = "humantime_serde")]
        slow_request: Duration = Duration::from_secs(1),
    }
}

icefront_core::text_enum! {
    LogFormat { Text = "text", Json = "json" }
}
