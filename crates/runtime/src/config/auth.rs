//! The `[auth]` settings: the gateway's own tokens, and the issuers of users' tokens.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Deserializer};

use super::secret::Secret;
use super::section::section;
use super::validate::{check_url, is_plain_name};

const MIN_SECRET_BYTES: usize = 32;

section! {
    /// Which tokens the gateway gives out and accepts.
    Auth {
        #[serde(with = "humantime_serde")]
        token_lifetime: Duration = Duration::from_hours(1),
        #[serde(with = "humantime_serde")]
        acting_lifetime: Duration = Duration::from_hours(12),
        signing_key: Option<Secret>,
        issuers: Vec<Issuer>,
    }
}

section! {
    /// An identity provider whose users' tokens are accepted.
    Issuer {
        name: String,
        issuer: String,
        #[serde(deserialize_with = "one_or_more")]
        audience: Vec<String>,
        #[serde(deserialize_with = "one_or_more")]
        authorized_parties: Vec<String>,
        algorithms: Vec<Algorithm>,
        workspaces: Vec<String>,
        jwks_uri: Option<String>,
        jwks_token: Option<Secret>,
        secret: Option<Secret>,
        subject_claim: String = "sub".into(),
        #[serde(deserialize_with = "one_or_more")]
        groups_claim: Vec<String> = vec!["groups".into()],
        workspace_claim: Option<String>,
        sign_in: Option<SignIn>,
    }
}

section! {
    /// The OAuth application through which people sign in at an issuer.
    SignIn {
        client_id: String,
        client_secret: Option<Secret>,
        device_client_id: Option<String>,
        loopback_port: u16 = 8400,
        scope: String = "openid profile email".into(),
        parameters: BTreeMap<String, String>,
        token: TokenKind = TokenKind::Id,
    }
}

icefront_core::text_enum! {
    /// Which of the tokens from a sign-in is the one to send to icefront.
    TokenKind { Id = "id", Access = "access" }
}

icefront_core::text_enum! {
    /// An algorithm with which an issuer's tokens may be signed.
    Algorithm {
        Hs256 = "HS256", Hs384 = "HS384", Hs512 = "HS512", Rs256 = "RS256", Rs384 = "RS384", Rs512 = "RS512",
        Ps256 = "PS256", Ps384 = "PS384", Ps512 = "PS512", Es256 = "ES256", Es384 = "ES384", EdDsa = "EdDSA",
    }
}

impl Auth {
    pub fn has_issuer(&self, name: &str) -> bool {
        self.issuers.iter().any(|issuer| issuer.name == name)
    }

    pub(super) fn check_signing_key(&self) -> Result<()> {
        if let Some(key) = &self.signing_key {
            ensure!(
                key.expose().len() >= MIN_SECRET_BYTES,
                "`auth.signing_key` must have at least {MIN_SECRET_BYTES} characters"
            );
        }
        Ok(())
    }

    pub(super) fn check_issuers(&self) -> Result<()> {
        for (position, issuer) in self.issuers.iter().enumerate() {
            issuer.check()?;
            let is_duplicate = self.issuers[..position]
                .iter()
                .any(|earlier| earlier.name == issuer.name || earlier.issuer == issuer.issuer);
            ensure!(
                !is_duplicate,
                "issuer {:?} has the `name` or `issuer` of an earlier one",
                issuer.name
            );
        }
        Ok(())
    }
}

impl Issuer {
    fn check(&self) -> Result<()> {
        let name = &self.name;
        ensure!(
            is_plain_name(name),
            "each of `auth.issuers` needs a `name` of up to 32 of a-z, 0-9, _ and -, not {name:?}"
        );
        for (key, is_empty) in [
            ("issuer", self.issuer.is_empty()),
            ("algorithms", self.algorithms.is_empty()),
            ("workspaces", self.workspaces.is_empty()),
        ] {
            ensure!(!is_empty, "issuer {name:?} needs `{key}`");
        }

        let recipients: Vec<_> = self
            .audience
            .iter()
            .chain(&self.authorized_parties)
            .collect();
        ensure!(
            recipients.iter().any(|one| !one.is_empty()),
            "issuer {name:?} needs `audience`, or `authorized_parties` if its tokens have no `aud`"
        );
        ensure!(
            recipients.iter().all(|one| !one.is_empty()),
            "issuer {name:?} has an empty text in `audience` or `authorized_parties`"
        );

        let has_secret = self.secret.is_some();
        ensure!(
            self.algorithms
                .iter()
                .all(|one| one.uses_shared_secret() == has_secret),
            "issuer {name:?}: HS algorithms go with a `secret`, and all others with published keys"
        );
        if let Some(sign_in) = &self.sign_in {
            self.check_sign_in(sign_in)?;
        }
        self.check_key_source()
    }

    /// Checks that tokens can be verified in exactly one way: by a secret, or by published keys.
    fn check_key_source(&self) -> Result<()> {
        let name = &self.name;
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

    /// Checks that the issuer's settings accept the tokens that its own sign-in gives.
    fn check_sign_in(&self, sign_in: &SignIn) -> Result<()> {
        let name = &self.name;
        ensure!(
            !sign_in.client_id.is_empty(),
            "issuer {name:?} needs `sign_in.client_id`"
        );

        // Only an ID token has the client's id as its audience.
        let mut allow_lists = Vec::new();
        if sign_in.token == TokenKind::Id {
            allow_lists.push(("audience", &self.audience));
        }
        allow_lists.push(("authorized_parties", &self.authorized_parties));

        for client in sign_in.device_client_id.iter().chain([&sign_in.client_id]) {
            for (key, listed) in &allow_lists {
                ensure!(
                    listed.is_empty() || listed.contains(client),
                    "issuer {name:?} would refuse the tokens of its own `sign_in`: add {client:?} to `{key}`"
                );
            }
        }
        check_url("auth.issuers.issuer", &self.issuer)
    }
}

impl SignIn {
    /// The client id with which the command line signs in. It must be of an application that has
    /// no secret.
    pub fn device_client(&self) -> Option<&str> {
        match (&self.device_client_id, &self.client_secret) {
            (Some(id), _) => Some(id),
            (None, None) => Some(&self.client_id),
            (None, Some(_)) => None,
        }
    }
}

impl Algorithm {
    fn uses_shared_secret(self) -> bool {
        matches!(self, Self::Hs256 | Self::Hs384 | Self::Hs512)
    }
}

/// Deserializes a string, or a list of strings.
fn one_or_more<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a string, or a list of strings")]
    enum OneOrMore {
        One(String),
        More(Vec<String>),
    }

    Ok(match OneOrMore::deserialize(deserializer)? {
        OneOrMore::One(one) => vec![one],
        OneOrMore::More(more) => more,
    })
}
