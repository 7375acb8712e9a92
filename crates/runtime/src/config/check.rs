//! Checks the settings as a whole, and reports the first mistake.

use anyhow::{Result, ensure};

use super::Config;
use super::validate::{check_optional_url, check_url, is_plain_name};

impl Config {
    /// Checks what the settings' types cannot state, and what spans several settings.
    pub fn check(&self) -> Result<()> {
        self.check_required()?;
        self.check_urls()?;
        self.upstream.check()?;
        self.server.check()?;
        self.auth.check_signing_key()?;
        self.commits.check()?;
        self.webhooks.check()?;
        self.files.check()?;
        self.worker.check()?;
        self.check_nonzero()?;
        self.index.check()?;
        self.limits.check()?;
        self.storage.check(&self.upstream.reader)?;
        self.auth.check_issuers()
    }

    fn check_required(&self) -> Result<()> {
        ensure!(
            !self.env.is_empty(),
            "`env` is not set. It names the upstream namespace in which datasets are created, such as \"prod\""
        );
        ensure!(
            is_plain_name(&self.env),
            "`env` must be up to 32 of a-z, 0-9, _ and -, not {:?}",
            self.env
        );
        ensure!(
            self.index.url.is_some(),
            "`index.url` is not set. Give a postgres:// or sqlite:// URL"
        );
        ensure!(
            !self.upstream.uri.is_empty(),
            "`upstream.uri` is not set. Give the address of the catalog behind icefront"
        );
        Ok(())
    }

    fn check_urls(&self) -> Result<()> {
        check_url("upstream.uri", &self.upstream.uri)?;
        for (name, url) in [
            ("upstream.token_uri", &self.upstream.token_uri),
            ("upstream.signer_uri", &self.upstream.signer_uri),
            ("upstream.management_uri", &self.upstream.management_uri),
            ("server.public_url", &self.server.public_url),
            ("storage.sts.endpoint", &self.storage.sts.endpoint),
        ] {
            check_optional_url(name, url.as_deref())?;
        }
        Ok(())
    }

    fn check_nonzero(&self) -> Result<()> {
        for (name, is_zero) in [
            ("index.connections", self.index.connections == 0),
            ("index.poll_interval", self.index.poll_interval.is_zero()),
            ("index.heartbeat", self.index.heartbeat.is_zero()),
            ("index.timeout", self.index.timeout.is_zero()),
            ("upstream.timeout", self.upstream.timeout.is_zero()),
            (
                "upstream.connect_timeout",
                self.upstream.connect_timeout.is_zero(),
            ),
            (
                "auth.token_lifetime",
                self.auth.token_lifetime.as_secs() == 0,
            ),
            (
                "auth.acting_lifetime",
                self.auth.acting_lifetime.as_secs() == 0,
            ),
            ("commits.wait", self.commits.wait.is_zero()),
            ("reconciler.interval", self.reconciler.interval.is_zero()),
            (
                "limits.refusals_per_second",
                self.limits.refusals_per_second == 0,
            ),
            ("files.timeout", self.files.timeout.is_zero()),
            ("files.max_reads", self.files.max_reads == 0),
            ("webhooks.timeout", self.webhooks.timeout.is_zero()),
            ("retention.changes", self.retention.changes.is_zero()),
            ("limits.connections", self.limits.connections == 0),
            (
                "limits.requests_in_flight",
                self.limits.requests_in_flight == 0,
            ),
        ] {
            ensure!(!is_zero, "`{name}` must be more than zero");
        }
        Ok(())
    }
}
