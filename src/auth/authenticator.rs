//! Checks tokens and client secrets against the Index's principals.

use std::net::IpAddr;
use std::sync::Arc;

use icefront_core::access::{identify, member_of};
use icefront_core::catalog::{PrincipalId, SecretId};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::principals::{Acting, Identity};
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_index::Snapshots;
use icefront_runtime::config;

use super::invalid_token::invalid_token;
use super::own_claims::{OwnClaims, Subject};
use super::secrets;
use super::throttle::Throttle;
use super::tokens::{IssuedToken, Tokens};

/// The credentials with which a client asks for a token.
pub enum ClientCredentials {
    Secret {
        client_id: String,
        secret: String,
    },
    /// A token that has not yet expired. Iceberg's Java client refreshes its token in this way.
    Token(String),
}

pub struct TokenRequest {
    pub client: ClientCredentials,
    /// The token of whoever the client is to act for (RFC 8693).
    pub subject_token: Option<String>,
}

/// Finds out who a request is from, and gives tokens to services.
pub struct Authenticator {
    pub tokens: Arc<Tokens>,
    snapshots: Snapshots,
    failed_logins: Throttle,
}

/// What to do when the snapshot does not confirm a principal. One that another replica has just
/// created is not yet in it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum OnMiss {
    /// Refresh the snapshot from the Index, and check again.
    Refresh,
    Fail,
}

impl Authenticator {
    pub fn new(tokens: Arc<Tokens>, snapshots: Snapshots, limits: &config::Limits) -> Self {
        Self {
            tokens,
            snapshots,
            failed_logins: Throttle::new(limits.failed_logins_per_minute),
        }
    }

    /// The names of the workspaces that an identity may enter.
    pub fn workspaces_of(&self, identity: &Identity) -> Result<Vec<String>> {
        let snapshot = self.snapshots.trusted()?;
        let allowed = snapshot
            .workspaces()
            .filter(|one| !matches!(member_of(&snapshot, identity, one), Ok(None)));
        Ok(allowed
            .map(|workspace| workspace.name.to_string())
            .collect())
    }

    /// Verifies a token, and that its principal and secret still exist.
    pub async fn authenticate(&self, token: &str) -> Result<Identity> {
        let identity = self.tokens.verify(token).await?;
        self.check_snapshot(OnMiss::Refresh, |snapshot| {
            identify(snapshot, &identity).map(drop)
        })
        .await?;
        Ok(identity)
    }

    /// Issues a token for valid credentials.
    ///
    /// The limit on failed logins never stops a right secret. Behind a load balancer all clients
    /// share an address, and anyone could lock the others out.
    pub async fn issue_token(&self, request: &TokenRequest, from: IpAddr) -> Result<IssuedToken> {
        self.snapshots.trusted()?;
        let throttled = self.failed_logins.is_exhausted(from);
        let on_miss = if throttled {
            OnMiss::Fail
        } else {
            OnMiss::Refresh
        };

        match self.token_for(request, on_miss).await { Ok(issued) => Ok(issued),
            Err(error) if error.kind != ErrorKind::Unauthenticated => Err(error),
            Err(_) if throttled => Err(ErrorKind::Overloaded.with(
                "Too many failed logins from this address (icefront's limits.failed_logins_per_minute)",
            )),
            Err(error) => {
                tracing::info!(%from, "a login failed");
                self.failed_logins.count_failure(from);
                Err(error)
            }
        }
    }

    async fn token_for(&self, request: &TokenRequest, on_miss: OnMiss) -> Result<IssuedToken> {
        let (principal, secret) = match &request.client {
            ClientCredentials::Secret { client_id, secret } => {
                let wrong = || ErrorKind::Unauthenticated.with("The client id or secret is wrong");
                let check = |snapshot: &IndexSnapshot| {
                    find_secret(snapshot, client_id, secret).ok_or_else(wrong)
                };
                self.check_snapshot(on_miss, check).await?
            }
            ClientCredentials::Token(token) => match self.authenticate_for_exchange(token).await? {
                Identity::Service {
                    principal, secret, ..
                } => (principal, secret),
                Identity::Acting(acting) if request.subject_token.is_none() => {
                    return self.renew_acting(token, acting);
                }
                Identity::Acting(_) => return Err(invalid_token("it acts for someone already")),
                Identity::User(_) => {
                    return Err(ErrorKind::Unauthenticated
                        .with("A user's token is renewed by its own issuer"));
                }
            },
        };
        match &request.subject_token {
            Some(token) if !is_plain_token_of(token, principal) => {
                self.act_for(token, principal, secret).await
            }
            _ => self.tokens.issue(principal, secret),
        }
    }

    async fn authenticate_for_exchange(&self, token: &str) -> Result<Identity> {
        if token.ends_with('.') {
            return Err(invalid_token(
                "it is an unsigned name, which proves nothing. Send the user's own token",
            ));
        }
        self.authenticate(token).await
    }

    /// Issues the token with which an executor acts for the holder of `token`.
    async fn act_for(
        &self,
        token: &str,
        executor: PrincipalId,
        secret: SecretId,
    ) -> Result<IssuedToken> {
        let identity = self.authenticate_for_exchange(token).await?;
        if let Identity::Acting(acting) = &identity
            && acting.executor == executor
        {
            return self.renew_acting(token, acting.clone());
        }
        let subject =
            Subject::of(&identity).ok_or_else(|| invalid_token("it acts for someone already"))?;
        self.check_acting(Acting::new(executor, secret, identity, Millis::now()).into())?;
        self.tokens.issue_acting(executor, secret, subject)
    }

    /// A renewal gives the same token, so that none outlasts `auth.acting_lifetime`.
    fn renew_acting(&self, token: &str, acting: Arc<Acting>) -> Result<IssuedToken> {
        let expires_in = acting.expires_at.since(Millis::now());
        self.check_acting(acting)?;
        Ok(IssuedToken {
            token: token.to_owned(),
            expires_in,
        })
    }

    fn check_acting(&self, acting: Arc<Acting>) -> Result<()> {
        let snapshot = self.snapshots.trusted()?;
        let identity = Identity::Acting(acting);
        if let Some(executor) = identify(&snapshot, &identity)?
            && let Some(workspace) = snapshot.container(executor.workspace)
            && member_of(&snapshot, &identity, workspace)?.is_some()
        {
            return Ok(());
        }
        Err(invalid_token(
            "it is of another workspace, or of a principal that is marked `require_operation`",
        ))
    }

    /// Runs `check` on the latest snapshot. If it fails, `on_miss` says whether to try a newer one.
    async fn check_snapshot<T>(
        &self,
        on_miss: OnMiss,
        check: impl Fn(&IndexSnapshot) -> Result<T>,
    ) -> Result<T> {
        let result = check(&self.snapshots.latest());
        if result.is_ok() || on_miss == OnMiss::Fail {
            return result;
        }
        Box::pin(self.snapshots.index().refresh_before_refusing()).await?;
        check(&*self.snapshots.trusted()?)
    }
}

fn find_secret(
    snapshot: &IndexSnapshot,
    client_id: &str,
    secret: &str,
) -> Option<(PrincipalId, SecretId)> {
    let principal = snapshot.principal(client_id.parse().ok()?)?;
    Some((principal.id, secrets::matching(principal, secret)?))
}

/// Whether a token says that it is a principal's own. Once that has expired, Java sends it with the
/// client's secret beside it, so it need not be valid.
fn is_plain_token_of(token: &str, principal: PrincipalId) -> bool {
    let claims = jsonwebtoken::dangerous::insecure_decode_claims::<OwnClaims>(token);
    claims.is_ok_and(|claims| claims.sub == principal && claims.acts_for.is_none())
}
