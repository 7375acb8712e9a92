//! The checks that span settings, or that a type cannot state.

use anyhow::{Context, Result, bail, ensure};

use super::address::Address;
use super::{
    Config, Issuer, Login, R2, Readers, SignIn, StorageSecret, Sts, TokenKind, Upstream, days,
};

const MIN_SECRET_BYTES: usize = 32;
const OWN_HEADERS: &[&str] = &[
    "host",
    "connection",
    "content-length",
    "content-type",
    "transfer-encoding",
    "accept-encoding",
    "if-none-match",
    "idempotency-key",
    "x-iceberg-access-delegation",
];

/// Whether a namespace is one plain token, such as `prod`.
pub fn is_env_token(text: &str) -> bool {
    let allowed =
        |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"_-".contains(&byte);
    (1..=32).contains(&text.len()) && text.bytes().all(allowed)
}

impl Config {
    pub fn check(&self) -> Result<()> {
        ensure!(
            !self.env.is_empty(),
            "`env` is not set. It names the upstream namespace in which datasets are created, such as \"prod\""
        );
        ensure!(
            is_env_token(&self.env),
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
        for (name, url) in [
            ("upstream.uri", Some(&self.upstream.uri)),
            ("upstream.token_uri", self.upstream.token_uri.as_ref()),
            ("upstream.signer_uri", self.upstream.signer_uri.as_ref()),
            (
                "upstream.management_uri",
                self.upstream.management_uri.as_ref(),
            ),
            ("server.public_url", self.server.public_url.as_ref()),
            ("storage.sts.endpoint", self.storage.sts.endpoint.as_ref()),
        ] {
            url.map_or(Ok(()), |url| check_url(name, url))?;
        }
        self.upstream.check()?;
        ensure!(
            self.server.tls_certificate.is_some() == self.server.tls_key.is_some(),
            "`server.tls_certificate` and `server.tls_key` go together"
        );
        ensure!(
            self.auth
                .signing_key
                .as_ref()
                .is_none_or(|key| key.expose().len() >= MIN_SECRET_BYTES),
            "`auth.signing_key` must have at least {MIN_SECRET_BYTES} characters"
        );
        let in_header =
            |byte: u8| byte.is_ascii_lowercase() || byte.is_ascii_digit() || b"-_.".contains(&byte);
        ensure!(
            !self.commits.prefix.is_empty() && self.commits.prefix.bytes().all(in_header),
            "`commits.prefix` must be made of a-z, 0-9, -, _ and ."
        );
        for (at, allowed) in (1..).zip(&self.webhooks.allow) {
            let address = allowed.parse::<Address>().map_err(anyhow::Error::msg);
            let address = address.with_context(|| format!("address {at} in `webhooks.allow`"))?;
            ensure!(
                address.is_prefix(),
                "address {at} in `webhooks.allow` has a * or a query. It allows every path below its own"
            );
        }
        for folder in &self.files.local {
            ensure!(
                folder.is_absolute(),
                "`files.local` has {}, which is not an absolute path",
                folder.display()
            );
        }
        self.check_amounts()?;
        self.check_storage()?;
        for (at, issuer) in self.auth.issuers.iter().enumerate() {
            issuer.check()?;
            let twin = self.auth.issuers[..at]
                .iter()
                .any(|other| other.name == issuer.name || other.issuer == issuer.issuer);
            ensure!(
                !twin,
                "issuer {:?} has the `name` or `issuer` of an earlier one",
                issuer.name
            );
        }
        Ok(())
    }

    fn check_amounts(&self) -> Result<()> {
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
        ensure!(
            self.index.max_staleness > self.index.poll_interval,
            "`index.max_staleness` must be longer than `index.poll_interval`"
        );
        ensure!(
            self.limits.headers.as_u64() >= 8192,
            "`limits.headers` must be at least 8 KiB"
        );
        ensure!(
            self.limits.bytes_in_flight >= self.limits.request_body,
            "`limits.bytes_in_flight` must be at least `limits.request_body`"
        );
        Ok(())
    }

    fn check_storage(&self) -> Result<()> {
        let sts = &self.storage.sts;
        let r2 = &self.storage.r2;
        let reader = &self.upstream.reader;
        if r2.is_set() || self.storage.readers == Some(Readers::R2) {
            check_r2("storage.r2", r2)?;
        }
        match self.storage.readers {
            None => bail!(
                "`storage.readers` is not set. It says what storage access read-only callers get: \
                 sts, r2, reader-identity, sign-only or share-write-credentials (see docs/operating/security.md)"
            ),
            Some(Readers::Sts) => check_sts("storage.sts", sts)?,
            Some(Readers::ReaderIdentity) => ensure!(
                reader.token.is_some() || reader.client_id.is_some(),
                "`storage.readers = \"reader-identity\"` needs a `token` or a `client_id` in `upstream.reader`"
            ),
            Some(Readers::R2 | Readers::SignOnly | Readers::ShareWriteCredentials) => {}
        }
        for area in &self.storage.areas {
            ensure!(
                !area.workspaces.is_empty(),
                "each of `storage.areas` needs `workspaces`"
            );
            for prefix in &area.prefixes {
                icefront_core::catalog::Location::parse(prefix)
                    .context("a prefix in `storage.areas`")?;
            }
        }
        for (
            at,
            StorageSecret {
                name,
                workspaces,
                sts,
                r2,
            },
        ) in self.storage.secrets.iter().enumerate()
        {
            ensure!(
                is_env_token(name)
                    && self.storage.secrets[..at]
                        .iter()
                        .all(|other| other.name != *name),
                "each of `storage.secrets` needs a `name` of its own, of up to 32 of a-z, 0-9, _ and -, not {name:?}"
            );
            ensure!(
                !workspaces.is_empty(),
                "storage secret {name:?} needs `workspaces`"
            );
            ensure!(
                !(sts.is_set() && r2.is_set()),
                "storage secret {name:?} takes `sts` or `r2`, not both"
            );
            let checked = if r2.is_set() {
                check_r2("storage.secrets.r2", r2)
            } else {
                check_sts("storage.secrets.sts", sts)
            };
            checked.with_context(|| format!("storage secret {name:?}"))?;
        }
        Ok(())
    }
}

impl Upstream {
    fn check(&self) -> Result<()> {
        check_login("upstream", &self.login())?;
        check_login("upstream.reader", &self.reader)?;
        let is_signed = !self.sigv4.service.is_empty();
        ensure!(
            is_signed != self.sigv4.region.is_empty(),
            "`upstream.sigv4.service` and `upstream.sigv4.region` go together"
        );
        let has_token = [&self.login(), &self.reader]
            .iter()
            .any(|login| login.token.is_some() || login.client_id.is_some());
        ensure!(
            !(is_signed && has_token),
            "`upstream` takes `sigv4`, or else a `token` or a `client_id`, not both"
        );
        for (name, value) in &self.headers {
            let is_header = http::HeaderName::try_from(name).is_ok()
                && http::HeaderValue::try_from(value.expose()).is_ok();
            ensure!(
                is_header,
                "{name:?} in `upstream.headers` has a character, in its name or value, that no header can"
            );
            let is_own = OWN_HEADERS.contains(&&*name.to_ascii_lowercase())
                || (name.eq_ignore_ascii_case("authorization") && (is_signed || has_token));
            ensure!(
                !is_own,
                "`upstream.headers` cannot have {name:?}, which icefront sets itself"
            );
        }
        if let Some(proxy) = &self.proxy {
            let uri = proxy.expose().parse::<http::Uri>();
            let is_web = uri.is_ok_and(|uri| uri.scheme_str() == Some("http"));
            ensure!(
                is_web,
                "`upstream.proxy` must be like http://host:3128 or http://user:password@host:3128"
            );
        }
        Ok(())
    }
}

impl Issuer {
    fn check(&self) -> Result<()> {
        let name = &self.name;
        ensure!(
            is_env_token(name),
            "each of `auth.issuers` needs a `name` of up to 32 of a-z, 0-9, _ and -, not {name:?}"
        );
        for (key, is_empty) in [
            ("issuer", self.issuer.is_empty()),
            ("algorithms", self.algorithms.is_empty()),
            ("workspaces", self.workspaces.is_empty()),
        ] {
            ensure!(!is_empty, "issuer {name:?} needs `{key}`");
        }
        let bounds: Vec<_> = self
            .audience
            .iter()
            .chain(&self.authorized_parties)
            .collect();
        ensure!(
            bounds.iter().any(|one| !one.is_empty()),
            "issuer {name:?} needs `audience`, or `authorized_parties` if its tokens have no `aud`"
        );
        ensure!(
            bounds.iter().all(|one| !one.is_empty()),
            "issuer {name:?} has an empty text in `audience` or `authorized_parties`"
        );
        ensure!(
            self.algorithms
                .iter()
                .all(|algorithm| algorithm.uses_shared_secret() == self.secret.is_some()),
            "issuer {name:?}: HS algorithms go with a `secret`, and all others with published keys"
        );
        self.sign_in
            .iter()
            .try_for_each(|sign_in| self.check_sign_in(sign_in))?;
        match (&self.secret, &self.jwks_uri) {
            (Some(_), Some(_)) => bail!("issuer {name:?} has both a `secret` and a `jwks_uri`"),
            (Some(secret), None) if secret.expose().len() < MIN_SECRET_BYTES => {
                bail!("issuer {name:?}: `secret` must have at least {MIN_SECRET_BYTES} characters")
            }
            (Some(_), None) => Ok(()),
            (None, Some(uri)) => check_url("auth.issuers.jwks_uri", uri),
            (None, None) => check_url("auth.issuers.issuer", &self.issuer),
        }
    }

    fn check_sign_in(&self, sign_in: &SignIn) -> Result<()> {
        let name = &self.name;
        ensure!(
            !sign_in.client_id.is_empty(),
            "issuer {name:?} needs `sign_in.client_id`"
        );
        let audience = (sign_in.token == TokenKind::Id).then_some(("audience", &self.audience));
        for client in sign_in.device_client_id.iter().chain([&sign_in.client_id]) {
            for (key, listed) in audience
                .into_iter()
                .chain([("authorized_parties", &self.authorized_parties)])
            {
                ensure!(
                    listed.is_empty() || listed.contains(client),
                    "issuer {name:?} would refuse the tokens of its own `sign_in`: add {client:?} to `{key}`"
                );
            }
        }
        check_url("auth.issuers.issuer", &self.issuer)
    }
}

fn check_url(name: &str, url: &str) -> Result<()> {
    let uri: Option<http::Uri> = url.parse().ok();
    let is_web = |uri: &http::Uri| matches!(uri.scheme_str(), Some("http" | "https"));
    let authority = uri
        .as_ref()
        .filter(|uri| is_web(uri))
        .and_then(http::Uri::authority);
    ensure!(
        authority.is_some_and(|authority| !authority.as_str().contains('@')),
        "`{name}` must be an http:// or https:// address, with no user or password in it"
    );
    Ok(())
}

fn check_sts(section: &str, sts: &Sts) -> Result<()> {
    ensure!(
        !sts.role_arn.is_empty(),
        "keys from STS need `{section}.role_arn`"
    );
    ensure!(
        sts.has_one_identity(),
        "`{section}` takes `access_key_id` with `secret_access_key`, or `web_identity_token_file`, or neither for AWS's default credentials"
    );
    sts.endpoint
        .as_ref()
        .map_or(Ok(()), |url| check_url(&format!("{section}.endpoint"), url))
}

fn check_r2(section: &str, r2: &R2) -> Result<()> {
    for (key, is_empty) in [
        ("account_id", r2.account_id.is_empty()),
        ("access_key_id", r2.access_key_id.is_empty()),
        (
            "secret_access_key",
            r2.secret_access_key
                .as_ref()
                .is_none_or(|key| key.expose().is_empty()),
        ),
    ] {
        ensure!(!is_empty, "keys for R2 need `{section}.{key}`");
    }
    let is_id = r2
        .account_id
        .bytes()
        .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    ensure!(
        is_id,
        "`{section}.account_id` must be the account's id alone, and not an address"
    );
    ensure!(
        r2.lifetime.as_secs() > 0 && r2.lifetime <= days(7),
        "`{section}.lifetime` must be from a second to 7 days"
    );
    r2.endpoint
        .as_ref()
        .map_or(Ok(()), |url| check_url(&format!("{section}.endpoint"), url))
}

fn check_login(section: &str, login: &Login) -> Result<()> {
    ensure!(
        login.client_id.is_some() == login.client_secret.is_some(),
        "`{section}.client_id` and `{section}.client_secret` go together"
    );
    ensure!(
        login.token.is_none() || login.client_id.is_none(),
        "`{section}` takes a `token` or a `client_id`, not both"
    );
    let is_header = |token: &str| token.bytes().all(|byte| byte.is_ascii_graphic());
    ensure!(
        login
            .token
            .as_ref()
            .is_none_or(|token| is_header(token.expose())),
        "`{section}.token` holds a space or a character that no header can"
    );
    Ok(())
}
