//! The `[commits]`, `[operations]` and `[reconciler]` settings: how writes are made and settled.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::section::{days, section};
use super::validate::is_lowercase_alphanumeric_or;

section! {
    /// How commits are stamped and checked, and how long each may take.
    Commits {
        prefix: String = "carbon".into(),
        #[serde(with = "humantime_serde")]
        wait: Duration = Duration::from_secs(25),
        orphan_sort_orders: Strictness = Strictness::Refuse,
    }
}

icefront_core::text_enum! {
    /// Whether a failed check refuses the request, or only warns.
    Strictness { Refuse = "refuse", Warn = "warn" }
}

impl Commits {
    /// The prefix becomes part of a header name, so it may have only their characters.
    pub(super) fn check(&self) -> Result<()> {
        ensure!(
            !self.prefix.is_empty() && is_lowercase_alphanumeric_or(&self.prefix, b"-_."),
            "`commits.prefix` must be made of a-z, 0-9, -, _ and ."
        );
        Ok(())
    }
}

section! {
    /// The leases of operations.
    Operations {
        #[serde(with = "humantime_serde")]
        default_lease: Duration = Duration::from_mins(15),
        #[serde(with = "humantime_serde")]
        max_lease: Duration = days(1),
        #[serde(with = "humantime_serde")]
        quarantine: Duration = Duration::from_hours(1),
    }
}

section! {
    /// The background task that finishes what requests left unsettled.
    Reconciler {
        #[serde(with = "humantime_serde")]
        interval: Duration = Duration::from_secs(5),
    }
}
