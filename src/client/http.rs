//! The HTTP client of commands.

use std::path::PathBuf;

use anyhow::Result;
use icefront_runtime::concurrency::Budget;
use icefront_runtime::config;
use icefront_upstream::http::Http;

/// A client that trusts `ca_file` beside the system's authorities, and takes answers of any size.
pub fn http_client(ca_file: Option<PathBuf>) -> Result<Http> {
    Http::new(
        &config::Upstream {
            ca_file,
            ..config::Upstream::default()
        },
        usize::MAX,
        Budget::new(usize::MAX),
    )
}
