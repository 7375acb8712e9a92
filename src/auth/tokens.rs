//! Issues the gateway's own tokens, and verifies those and other issuers' tokens.

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use icefront_core::catalog::{Digest, PrincipalId, SecretId};
use icefront_core::error::{Blame, ErrorKind, Result};
use icefront_core::principals::{Identity, User};
use icefront_core::time::Millis;
use icefront_runtime::concurrency::{Cache, cache};
use icefront_runtime::config;
use icefront_upstream::http::Http;
use jsonwebtoken::dangerous::insecure_decode_claims;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::Deserialize;
use tokio::sync::{Mutex, mpsc};

use super::invalid_token::{invalid_jwt, invalid_token};
use super::issuer::Issuer;
use super::own_claims::{OWN_ISSUER, OwnClaims, Subject};

const MAX_QUEUED_USERS: usize = 10_000;
const CACHE_BYTES: u64 = 16 << 20;
/// How long a verified token is cached, and so how long it can outlive a key that was withdrawn.
const REVERIFY_AFTER: Duration = Duration::from_mins(1);

/// The gateway's signing keys, and the outside issuers that it trusts.
pub struct Tokens {
    encoding_key: EncodingKey,
    decoding_key: DecodingKey,
    sealing_key: hmac::Key,
    lifetime: Duration,
    acting_lifetime: Duration,
    pub(super) issuers: Vec<Issuer>,
    /// Tokens whose signature was verified. Whether the principal and its secret still exist is not
    /// cached, and is checked on every request.
    verified: Cache<Box<str>, Verified>,
    /// The two ends of the queue for [`Self::newly_verified_users`].
    user_sender: mpsc::Sender<Arc<User>>,
    user_receiver: Mutex<mpsc::Receiver<Arc<User>>>,
}

/// Whose a token is, and until when that holds.
#[derive(Clone)]
struct Verified {
    identity: Identity,
    until: Millis,
}

pub struct IssuedToken {
    pub token: String,
    pub expires_in: Duration,
}

#[derive(Deserialize)]
struct UnverifiedClaims {
    iss: String,
}

impl Tokens {
    pub fn new(settings: &config::Auth, signing_key: &str, http: &Http) -> anyhow::Result<Self> {
        let key_for = |purpose: &str| Digest::of(&[purpose.as_bytes(), signing_key.as_bytes()]).0;
        let issuers = settings
            .issuers
            .iter()
            .map(|issuer| Issuer::new(issuer, http))
            .collect::<anyhow::Result<_>>()?;
        let (user_sender, user_receiver) = mpsc::channel(MAX_QUEUED_USERS);
        Ok(Self {
            encoding_key: EncodingKey::from_secret(&key_for("tokens"))?,
            decoding_key: DecodingKey::from_secret(&key_for("tokens"))?,
            sealing_key: hmac::Key::new(hmac::HMAC_SHA256, &key_for("seals")),
            lifetime: settings.token_lifetime,
            acting_lifetime: settings.acting_lifetime,
            issuers,
            // An entry holds the token, an identity of at most that size, and a little more.
            verified: cache(CACHE_BYTES, |token, _| 2 * token.len() + 200),
            user_sender,
            user_receiver: Mutex::new(user_receiver),
        })
    }

    /// Issues a token to a principal that has proved this secret.
    pub fn issue(&self, principal: PrincipalId, secret: SecretId) -> Result<IssuedToken> {
        self.sign(
            &OwnClaims::new(principal, secret, self.lifetime, None),
            self.lifetime,
        )
    }

    /// Issues a token with which an executor acts for another. It has its whole life from the start,
    /// since Java's signer and its refresher of keys go on using the token that a session began with.
    pub(super) fn issue_acting(
        &self,
        executor: PrincipalId,
        secret: SecretId,
        subject: Subject,
    ) -> Result<IssuedToken> {
        let lifetime = self.acting_lifetime;
        self.sign(
            &OwnClaims::new(executor, secret, lifetime, Some(subject)),
            lifetime,
        )
    }

    fn sign(&self, claims: &OwnClaims, expires_in: Duration) -> Result<IssuedToken> {
        let token = jsonwebtoken::encode(&Header::default(), claims, &self.encoding_key).map_err(
            |error| {
                ErrorKind::Internal
                    .with(format!("Cannot sign a token: {error}"))
                    .caused_by(Blame::Gateway, error)
            },
        )?;
        Ok(IssuedToken { token, expires_in })
    }

    /// Verifies a token's signature and claims, and returns whose it is.
    pub async fn verify(&self, token: &str) -> Result<Identity> {
        if let Some(cached) = self.verified.get(token)
            && !cached.until.has_passed()
        {
            return Ok(cached.identity);
        }

        let mut verified = Box::pin(self.verify_uncached(token, Duration::ZERO)).await?;
        if verified.until.has_passed() {
            return Err(invalid_token("it has expired"));
        }
        if let Identity::User(user) = &verified.identity {
            // If the queue is full, the user is offered again when the token is next verified.
            let _ = self.user_sender.try_send(user.clone());
        }

        let identity = verified.identity.clone();
        verified.until = verified.until.min(Millis::now() + REVERIFY_AFTER);
        self.verified.insert(token.into(), verified);
        Ok(identity)
    }

    /// Whose a token is or was, if it is genuine and expired at most `grace` ago. This does not
    /// authenticate a request.
    pub async fn identify_with_grace(&self, token: &str, grace: Duration) -> Option<Identity> {
        let verified = self.verify_uncached(token, grace).await.ok()?;
        Some(verified.identity)
    }

    async fn verify_uncached(&self, token: &str, grace: Duration) -> Result<Verified> {
        // The unverified `iss` only picks among the configured issuers. No address is ever taken
        // from a token.
        let claimed: UnverifiedClaims =
            insecure_decode_claims(token).map_err(|error| invalid_jwt(&error))?;
        if claimed.iss == OWN_ISSUER {
            return self.verify_own(token, grace);
        }

        let issuer = self
            .issuers
            .iter()
            .find(|issuer| issuer.settings.issuer == claimed.iss)
            .ok_or_else(|| invalid_token("its issuer is unknown"))?;
        let user = issuer.verify(token, grace).await?;
        Ok(Verified {
            until: user.lifetime.end,
            identity: Identity::User(Arc::new(user)),
        })
    }

    fn verify_own(&self, token: &str, grace: Duration) -> Result<Verified> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.leeway = grace.as_secs();
        let claims = jsonwebtoken::decode::<OwnClaims>(token, &self.decoding_key, &validation)
            .map_err(|error| invalid_jwt(&error))?
            .claims;

        let identity = claims.into_identity();
        Ok(Verified {
            until: identity.expires_at(),
            identity,
        })
    }

    /// Waits for the users whose tokens were verified since the last call. A token that stays in
    /// use is reported once a minute.
    pub async fn newly_verified_users(&self) -> Vec<Arc<User>> {
        let mut receiver = self.user_receiver.lock().await;
        let mut users = Vec::new();
        receiver.recv_many(&mut users, MAX_QUEUED_USERS).await;
        users
    }

    /// Each issuer's name, and how many keys it publishes now.
    pub async fn count_issuer_keys(&self) -> Vec<(&str, anyhow::Result<usize>)> {
        let counts = self
            .issuers
            .iter()
            .map(async |issuer| (&*issuer.settings.name, issuer.count_keys().await));
        futures_util::future::join_all(counts).await
    }

    /// Binds one of the upstream's opaque ids to a context, so that a client cannot use it in
    /// another. The id is signed, not hidden.
    pub fn seal(&self, context: &[u8], text: &str) -> String {
        let digest = Digest::of(&[context, text.as_bytes()]);
        let tag = hmac::sign(&self.sealing_key, &digest.0);
        format!("{}-{}", hex::encode(text), hex::encode(tag))
    }

    /// The id that [`Self::seal`] bound to this context, or `None` if it did not.
    pub fn unseal(&self, context: &[u8], sealed: &str) -> Option<String> {
        let (text, tag) = sealed.split_once('-')?;
        let text = hex::decode(text).ok()?;
        let tag = hex::decode(tag).ok()?;

        let digest = Digest::of(&[context, &text]);
        hmac::verify(&self.sealing_key, &digest.0, &tag).ok()?;
        String::from_utf8(text).ok()
    }
}
