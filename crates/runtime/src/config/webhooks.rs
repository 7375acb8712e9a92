//! The `[webhooks]` settings.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::address::Address;
use super::section::section;

section! {
    /// Where webhooks may deliver to, and how long they wait.
    Webhooks {
        allow: Vec<String>,
        ca_file: Option<PathBuf>,
        #[serde(with = "humantime_serde")]
        timeout: Duration = Duration::from_secs(10),
        #[serde(with = "humantime_serde")]
        max_backoff: Duration = Duration::from_mins(5),
    }
}

impl Webhooks {
    /// Whether an address is at or below one of those in `allow`.
    pub fn allows(&self, address: &Address) -> bool {
        self.allow
            .iter()
            .filter_map(|allowed| allowed.parse().ok())
            .any(|allowed| address.is_under(&allowed))
    }

    pub(super) fn check(&self) -> Result<()> {
        for (number, allowed) in (1..).zip(&self.allow) {
            let address = allowed
                .parse::<Address>()
                .map_err(anyhow::Error::msg)
                .with_context(|| format!("address {number} in `webhooks.allow`"))?;
            ensure!(
                address.is_prefix(),
                "address {number} in `webhooks.allow` has a * or a query. It allows every path below its own"
            );
        }
        Ok(())
    }
}
