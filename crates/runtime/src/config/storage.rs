//! The `[storage]` settings: where tables may lie, and how callers get keys to them.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use icefront_core::access::areas::{AreaSettings, StorageArea};
use icefront_core::catalog::Location;

use super::secret::Secret;
use super::section::{days, section};
use super::upstream::Login;
use super::validate::{check_optional_url, is_plain_name};

section! {
    /// The gateway's identities at object stores, and the areas that workspaces may use.
    Storage {
        readers: Option<Readers>,
        sts: Sts,
        r2: R2,
        secrets: Vec<StorageSecret>,
        areas: Vec<StorageArea>,
    }
}

icefront_core::text_enum! {
    /// What a caller without `TABLE_WRITE_DATA` gets in place of the gateway's own storage access.
    Readers {
        Sts = "sts",
        R2 = "r2",
        ReaderIdentity = "reader-identity",
        SignOnly = "sign-only",
        ShareWriteCredentials = "share-write-credentials",
    }
}

section! {
    /// A named identity at an object store, which the listed workspaces may use.
    StorageSecret {
        name: String,
        workspaces: Vec<String>,
        sts: Sts,
        r2: R2,
    }
}

section! {
    /// An AWS role from which temporary keys are made.
    Sts {
        role_arn: String,
        external_id: Option<Secret>,
        kms_key: Option<String>,
        region: Option<String>,
        endpoint: Option<String>,
        access_key_id: Option<String>,
        secret_access_key: Option<Secret>,
        web_identity_token_file: Option<PathBuf>,
        #[serde(with = "humantime_serde")]
        lifetime: Duration = Duration::from_hours(1),
    }
}

section! {
    /// A Cloudflare R2 key from which temporary keys are made.
    R2 {
        account_id: String,
        access_key_id: String,
        secret_access_key: Option<Secret>,
        endpoint: Option<String>,
        #[serde(with = "humantime_serde")]
        lifetime: Duration = Duration::from_hours(1),
    }
}

impl Storage {
    /// Whether icefront has an identity of its own at any store.
    pub fn makes_keys(&self) -> bool {
        self.sts.is_set() || self.r2.is_set() || !self.secrets.is_empty()
    }

    /// What the checks of locations need to know of these settings.
    pub fn area_settings(&self) -> AreaSettings<'_> {
        AreaSettings {
            areas: &self.areas,
            makes_keys: self.makes_keys(),
        }
    }

    /// Checks these settings. `reader` is the identity in `upstream.reader`.
    pub(super) fn check(&self, reader: &Login) -> Result<()> {
        self.check_readers(reader)?;

        for area in &self.areas {
            ensure!(
                !area.workspaces.is_empty(),
                "each of `storage.areas` needs `workspaces`"
            );
            for prefix in &area.prefixes {
                Location::parse(prefix).context("a prefix in `storage.areas`")?;
            }
        }

        for (position, secret) in self.secrets.iter().enumerate() {
            let name = &secret.name;
            let is_duplicate = self.secrets[..position].iter().any(|one| one.name == *name);
            ensure!(
                is_plain_name(name) && !is_duplicate,
                "each of `storage.secrets` needs a `name` of its own, of up to 32 of a-z, 0-9, _ and -, not {name:?}"
            );
            secret.check()?;
        }
        Ok(())
    }

    /// Checks that `readers` is chosen, and has the settings that it needs.
    fn check_readers(&self, reader: &Login) -> Result<()> {
        if self.r2.is_set() || self.readers == Some(Readers::R2) {
            self.r2.check("storage.r2")?;
        }
        match self.readers {
            None => bail!(
                "`storage.readers` is not set. It says what storage access read-only callers get: \
                 sts, r2, reader-identity, sign-only or share-write-credentials (see docs/operating/security.md)"
            ),
            Some(Readers::Sts) => self.sts.check("storage.sts")?,
            Some(Readers::ReaderIdentity) => ensure!(
                reader.is_set(),
                "`storage.readers = \"reader-identity\"` needs a `token` or a `client_id` in `upstream.reader`"
            ),
            Some(Readers::R2 | Readers::SignOnly | Readers::ShareWriteCredentials) => {}
        }
        Ok(())
    }
}

impl StorageSecret {
    fn check(&self) -> Result<()> {
        let name = &self.name;
        ensure!(
            !self.workspaces.is_empty(),
            "storage secret {name:?} needs `workspaces`"
        );
        ensure!(
            !(self.sts.is_set() && self.r2.is_set()),
            "storage secret {name:?} takes `sts` or `r2`, not both"
        );
        let result = if self.r2.is_set() {
            self.r2.check("storage.secrets.r2")
        } else {
            self.sts.check("storage.secrets.sts")
        };
        result.with_context(|| format!("storage secret {name:?}"))
    }
}

impl Sts {
    /// Whether STS is configured. With a role and no identity, the identity comes from the SDK's
    /// default chain.
    pub fn is_set(&self) -> bool {
        let has_identity = self.access_key_id.is_some() || self.web_identity_token_file.is_some();
        (has_identity || !self.role_arn.is_empty()) && self.is_identity_consistent()
    }

    /// Whether it has a whole pair of keys, or a token file, or neither.
    fn is_identity_consistent(&self) -> bool {
        match (&self.access_key_id, &self.secret_access_key) {
            (Some(_), Some(_)) => self.web_identity_token_file.is_none(),
            (None, None) => true,
            _ => false,
        }
    }

    fn check(&self, section: &str) -> Result<()> {
        ensure!(
            !self.role_arn.is_empty(),
            "keys from STS need `{section}.role_arn`"
        );
        ensure!(
            self.is_identity_consistent(),
            "`{section}` takes `access_key_id` with `secret_access_key`, or `web_identity_token_file`, or neither for AWS's default credentials"
        );
        check_optional_url(&format!("{section}.endpoint"), self.endpoint.as_deref())
    }
}

impl R2 {
    pub fn is_set(&self) -> bool {
        !self.account_id.is_empty()
            || !self.access_key_id.is_empty()
            || self.secret_access_key.is_some()
    }

    fn check(&self, section: &str) -> Result<()> {
        let secret_access_key = self.secret_access_key.as_ref().map_or("", Secret::expose);
        for (key, value) in [
            ("account_id", self.account_id.as_str()),
            ("access_key_id", self.access_key_id.as_str()),
            ("secret_access_key", secret_access_key),
        ] {
            ensure!(!value.is_empty(), "keys for R2 need `{section}.{key}`");
        }

        let is_id_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        ensure!(
            self.account_id.bytes().all(is_id_byte),
            "`{section}.account_id` must be the account's id alone, and not an address"
        );
        ensure!(
            self.lifetime.as_secs() > 0 && self.lifetime <= days(7),
            "`{section}.lifetime` must be from a second to 7 days"
        );
        check_optional_url(&format!("{section}.endpoint"), self.endpoint.as_deref())
    }
}
