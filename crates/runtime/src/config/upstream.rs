//! The `[upstream]` settings.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use http::{HeaderName, HeaderValue, Uri};

use super::secret::Secret;
use super::section::section;

/// The headers that icefront sets itself, and that `upstream.headers` therefore cannot have.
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

section! {
    /// How to reach the catalog behind the gateway, and how to log in to it.
    Upstream {
        uri: String,
        flavor: Option<Flavor>,
        token: Option<Secret>,
        client_id: Option<String>,
        client_secret: Option<Secret>,
        token_uri: Option<String>,
        scope: String = "catalog".into(),
        audience: String,
        client_authentication: ClientAuthentication = ClientAuthentication::Form,
        sigv4: SigV4,
        headers: BTreeMap<String, Secret>,
        proxy: Option<Secret>,
        no_proxy: String,
        reader: Login,
        ca_file: Option<PathBuf>,
        signer_uri: Option<String>,
        management_uri: Option<String>,
        warehouse_template: toml::Table,
        #[serde(with = "humantime_serde")]
        connect_timeout: Duration = Duration::from_secs(3),
        #[serde(with = "humantime_serde")]
        timeout: Duration = Duration::from_secs(35),
    }
}

icefront_core::text_enum! {
    /// A catalog that needs special treatment. The upstream crate's `flavor` module has it.
    Flavor { Standard = "standard", Lakekeeper = "lakekeeper", Nessie = "nessie" }
}

icefront_core::text_enum! {
    /// Where a token request carries the client's id and secret.
    ClientAuthentication { Form = "form", Basic = "basic" }
}

section! {
    /// The AWS service and region for which requests are signed, in place of a token.
    SigV4 {
        service: String,
        region: String
    }
}

section! {
    /// An identity at the upstream: a token, or client credentials that get one.
    Login {
        token: Option<Secret>,
        client_id: Option<String>,
        client_secret: Option<Secret>,
    }
}

impl Upstream {
    /// The gateway's main identity. Its read-only one is `reader`.
    pub fn login(&self) -> Login {
        Login {
            token: self.token.clone(),
            client_id: self.client_id.clone(),
            client_secret: self.client_secret.clone(),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        let login = self.login();
        login.check("upstream")?;
        self.reader.check("upstream.reader")?;

        let is_signed = !self.sigv4.service.is_empty();
        let has_region = !self.sigv4.region.is_empty();
        ensure!(
            is_signed == has_region,
            "`upstream.sigv4.service` and `upstream.sigv4.region` go together"
        );
        let has_token = login.is_set() || self.reader.is_set();
        ensure!(
            !(is_signed && has_token),
            "`upstream` takes `sigv4`, or else a `token` or a `client_id`, not both"
        );

        for (name, value) in &self.headers {
            ensure!(
                HeaderName::try_from(name).is_ok() && HeaderValue::try_from(value.expose()).is_ok(),
                "{name:?} in `upstream.headers` has a character, in its name or value, that no header can"
            );
            let is_own = match name.to_ascii_lowercase().as_str() {
                "authorization" => is_signed || has_token,
                other => OWN_HEADERS.contains(&other),
            };
            ensure!(
                !is_own,
                "`upstream.headers` cannot have {name:?}, which icefront sets itself"
            );
        }

        if let Some(proxy) = &self.proxy {
            let uri = proxy.expose().parse::<Uri>();
            ensure!(
                uri.is_ok_and(|uri| uri.scheme_str() == Some("http")),
                "`upstream.proxy` must be like http://host:3128 or http://user:password@host:3128"
            );
        }
        Ok(())
    }
}

impl Login {
    pub(super) fn is_set(&self) -> bool {
        self.token.is_some() || self.client_id.is_some()
    }

    fn check(&self, section: &str) -> Result<()> {
        ensure!(
            self.client_id.is_some() == self.client_secret.is_some(),
            "`{section}.client_id` and `{section}.client_secret` go together"
        );
        if let Some(token) = &self.token {
            ensure!(
                self.client_id.is_none(),
                "`{section}` takes a `token` or a `client_id`, not both"
            );
            ensure!(
                token.expose().bytes().all(|byte| byte.is_ascii_graphic()),
                "`{section}.token` holds a space or a character that no header can"
            );
        }
        Ok(())
    }
}
