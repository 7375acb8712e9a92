//! Who is asking: the gateway's own tokens, other issuers' tokens, and client secrets.

mod flows;
mod issuer;
mod login;
pub mod messages;
pub mod secrets;
mod sign_in;
mod throttle;

use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::hmac;
use icefront_core::catalog::{Digest, PrincipalId, SecretId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::principals::{Identity, User};
use icefront_core::time::Millis;
use icefront_runtime::concurrency::{Cache, cache};
use icefront_runtime::config;
use icefront_upstream::http::Http;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};
use tokio::sync::{Mutex, mpsc};

pub use self::flows::Flows;
use self::issuer::Issuer;
pub use self::login::{Authenticator, Proof};

const OWN_ISSUER: &str = "icefront";
const MAX_QUEUED_USERS: usize = 10_000;
const CACHE_BYTES: u64 = 16 << 20;
/// How long a token goes unverified again, and so how long it can outlive the key that an issuer withdrew.
const REVERIFY_AFTER: Duration = Duration::from_mins(1);

pub struct Tokens {
    encoding: EncodingKey,
    decoding: DecodingKey,
    validation: Validation,
    sealing: hmac::Key,
    lifetime: Duration,
    issuers: Vec<Issuer>,
    /// Only signatures are cached. Whether the principal and its secret still hold is asked on every request.
    verified: Cache<Box<str>, Verified>,
    /// A queue of the users' tokens that have been verified, for [`Self::newly_verified`].
    users_in: mpsc::Sender<Arc<User>>,
    users_out: Mutex<mpsc::Receiver<Arc<User>>>,
}

#[derive(Clone)]
struct Verified {
    identity: Identity,
    until: Millis,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    iss: String,
    sub: PrincipalId,
    sid: SecretId,
    iat: i64,
    exp: i64,
}

#[derive(Deserialize)]
struct Unverified {
    iss: String,
}

fn refused(why: impl std::fmt::Display) -> Error {
    ErrorKind::Unauthenticated.with(format!("The token is not valid: {why}"))
}

fn explain(error: &jsonwebtoken::errors::Error) -> Error {
    use jsonwebtoken::errors::ErrorKind as Fault;
    match error.kind() {
        Fault::ExpiredSignature => refused("it has expired"),
        Fault::ImmatureSignature => refused("its time has not come"),
        Fault::InvalidAudience => refused("it is for another audience"),
        Fault::InvalidAlgorithm => refused("its algorithm is not allowed"),
        Fault::InvalidSignature => refused("its signature is wrong"),
        Fault::MissingRequiredClaim(claim) => refused(format_args!("it has no `{claim}`")),
        _ => refused("it is malformed"),
    }
}

impl Tokens {
    /// Each issuer's name, and how many keys it publishes now.
    pub async fn count_issuers_keys(&self) -> Vec<(&str, anyhow::Result<usize>)> {
        let counts = self
            .issuers
            .iter()
            .map(async |issuer| (&*issuer.settings.name, issuer.count_keys().await));
        futures_util::future::join_all(counts).await
    }

    pub fn new(settings: &config::Auth, signing_key: &str, http: &Http) -> anyhow::Result<Self> {
        let key_for = |purpose: &str| Digest::of(&[purpose.as_bytes(), signing_key.as_bytes()]).0;
        let mut validation = Validation::new(Algorithm::HS256);
        validation.leeway = 0;
        let (users_in, users_out) = mpsc::channel(MAX_QUEUED_USERS);
        Ok(Self {
            users_in,
            users_out: Mutex::new(users_out),
            encoding: EncodingKey::from_secret(&key_for("tokens"))?,
            decoding: DecodingKey::from_secret(&key_for("tokens"))?,
            validation,
            sealing: hmac::Key::new(hmac::HMAC_SHA256, &key_for("seals")),
            lifetime: settings.token_lifetime,
            issuers: settings
                .issuers
                .iter()
                .map(|one| Issuer::new(one, http))
                .collect::<anyhow::Result<_>>()?,
            verified: cache(CACHE_BYTES, |token, _| 2 * token.len() + 200),
        })
    }

    /// Waits for users' tokens that were verified since the last call. A token that stays in use comes once a minute.
    pub async fn newly_verified(&self) -> Vec<Arc<User>> {
        let mut users = Vec::new();
        self.users_out
            .lock()
            .await
            .recv_many(&mut users, MAX_QUEUED_USERS)
            .await;
        users
    }

    pub fn issue(&self, principal: PrincipalId, secret: SecretId) -> Result<String> {
        let now = Millis::now();
        // Rounded up, so that a token lasts at least as long as `expires_in` says.
        let iat = now.0 / 1000;
        let exp = (now + self.lifetime).0 / 1000 + 1;
        let claims = Claims {
            iss: OWN_ISSUER.to_owned(),
            sub: principal,
            sid: secret,
            iat,
            exp,
        };
        jsonwebtoken::encode(&Header::default(), &claims, &self.encoding)
            .map_err(|error| ErrorKind::Internal.with(format!("Cannot sign a token: {error}")))
    }

    pub async fn verify(&self, token: &str) -> Result<Identity> {
        if let Some(known) = self
            .verified
            .get(token)
            .filter(|known| !known.until.has_passed())
        {
            return Ok(known.identity);
        }
        let (identity, expires) = Box::pin(self.verify_afresh(token, Duration::ZERO)).await?;
        let until = Millis(expires.saturating_mul(1000)).min(Millis::now() + REVERIFY_AFTER);
        if until.has_passed() {
            return Err(refused("it has expired"));
        }
        if let Identity::User(user) = &identity {
            // One that finds no room is offered again when its token is next verified.
            let _ = self.users_in.try_send(user.clone());
        }
        self.verified.insert(
            token.into(),
            Verified {
                identity: identity.clone(),
                until,
            },
        );
        Ok(identity)
    }

    /// Whose a token is or was, if it is genuine and expired no longer than `grace` ago. That lets no one in.
    pub async fn bearer_of(&self, token: &str, grace: Duration) -> Option<Identity> {
        self.verify_afresh(token, grace)
            .await
            .ok()
            .map(|(identity, _)| identity)
    }

    /// The unverified `iss` only picks among the configured issuers. No address is ever taken from a token.
    async fn verify_afresh(&self, token: &str, grace: Duration) -> Result<(Identity, i64)> {
        let claimed: Unverified =
            jsonwebtoken::dangerous::insecure_decode_claims(token).map_err(|e| explain(&e))?;
        if claimed.iss == OWN_ISSUER {
            let mut validation = self.validation.clone();
            validation.leeway = grace.as_secs();
            let own = jsonwebtoken::decode::<Claims>(token, &self.decoding, &validation);
            let claims = own.map_err(|error| explain(&error))?.claims;
            let expires_at = Millis::from_seconds(claims.exp);
            return Ok((
                Identity::Service {
                    principal: claims.sub,
                    secret: claims.sid,
                    expires_at,
                },
                claims.exp,
            ));
        }
        let issuer = self
            .issuers
            .iter()
            .find(|issuer| issuer.settings.issuer == claimed.iss);
        let issuer = issuer.ok_or_else(|| refused("its issuer is unknown"))?;
        let (user, expires) = issuer.verify_with_grace(token, grace).await?;
        Ok((Identity::User(Arc::new(user)), expires))
    }

    /// Binds one of the upstream's opaque ids to a context, so that a client cannot use it in another.
    pub fn seal(&self, context: &[u8], text: &str) -> String {
        let tag = hmac::sign(&self.sealing, &Digest::of(&[context, text.as_bytes()]).0);
        format!("{}-{}", hex::encode(text), hex::encode(tag))
    }

    pub fn unseal(&self, context: &[u8], sealed: &str) -> Option<String> {
        let (text, tag) = sealed.split_once('-')?;
        let text = hex::decode(text).ok()?;
        hmac::verify(
            &self.sealing,
            &Digest::of(&[context, &text]).0,
            &hex::decode(tag).ok()?,
        )
        .ok()?;
        String::from_utf8(text).ok()
    }
}
