//! Verifies the tokens of one outside issuer.

use std::time::Duration;

use icefront_core::error::Result;
use icefront_core::principals::User;
use icefront_runtime::config;
use icefront_upstream::http::Http;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::Value;

use super::claims;
use super::discovery::Discovery;
use super::invalid_token::{invalid_jwt, invalid_token};

/// An identity provider whose users' tokens are accepted.
pub(super) struct Issuer {
    pub settings: config::Issuer,
    pub discovery: Discovery,
    algorithms: Vec<Algorithm>,
    /// The key of an issuer that shares a secret with the gateway, and publishes no keys.
    shared_secret: Option<DecodingKey>,
}

impl Issuer {
    pub fn new(settings: &config::Issuer, http: &Http) -> anyhow::Result<Self> {
        let algorithms = settings
            .algorithms
            .iter()
            .map(|algorithm| algorithm.as_str().parse())
            .collect::<Result<_, _>>()?;
        let shared_secret = match &settings.secret {
            Some(secret) => Some(DecodingKey::from_secret(secret.expose().as_bytes())?),
            None => None,
        };
        Ok(Self {
            settings: settings.clone(),
            discovery: Discovery::new(settings, http),
            algorithms,
            shared_secret,
        })
    }

    /// Verifies a token that may have expired up to `grace` ago, and returns its user.
    pub async fn verify(&self, token: &str, grace: Duration) -> Result<User> {
        let header = jsonwebtoken::decode_header(token).map_err(|error| invalid_jwt(&error))?;
        if !self.algorithms.contains(&header.alg) {
            return Err(invalid_token("its algorithm is not allowed"));
        }
        let key = match &self.shared_secret {
            Some(secret) => secret.clone(),
            None => self.discovery.key(header.kid.as_deref()).await?,
        };

        let validation = self.validation(header.alg, grace);
        let decoded = jsonwebtoken::decode::<Value>(token, &key, &validation)
            .map_err(|error| invalid_jwt(&error))?;
        claims::user(&self.settings, &decoded.claims)
    }

    fn validation(&self, algorithm: Algorithm, grace: Duration) -> Validation {
        let mut validation = Validation::new(algorithm);
        validation.set_issuer(&[&self.settings.issuer]);
        validation.set_audience(&self.settings.audience);
        if self.settings.audience.is_empty() {
            validation.validate_aud = false;
            validation.set_required_spec_claims(&["iss", "exp"]);
        } else {
            validation.validate_aud = true;
            validation.set_required_spec_claims(&["iss", "aud", "exp"]);
        }
        validation.validate_nbf = true;
        validation.leeway += grace.as_secs();
        validation
    }

    /// How many keys the issuer publishes now, for `doctor`. A shared secret counts as one.
    pub async fn count_keys(&self) -> anyhow::Result<usize> {
        if self.shared_secret.is_some() {
            Ok(1)
        } else {
            self.discovery.count_keys().await
        }
    }
}
