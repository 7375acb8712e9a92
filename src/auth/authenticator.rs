//! Checks tokens and client secrets against the Index's principals.

use std::net::IpAddr;
use std::sync::Arc;

use icefront_core::access::{identify, member_of};
use icefront_core::catalog::{PrincipalId, SecretId};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::principals::Identity;
use icefront_core::snapshot::IndexSnapshot;
use icefront_index::Snapshots;
use icefront_runtime::config;

use super::secrets;
use super::throttle::Throttle;
use super::tokens::Tokens;

/// The credentials with which a client asks for a token.
pub enum ClientCredentials {
    Secret {
        client_id: String,
        secret: String,
    },
    /// A token that has not yet expired. Iceberg's Java client refreshes its token in this way.
    Token(String),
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
    pub async fn issue_token(&self, proof: &ClientCredentials, from: IpAddr) -> Result<String> {
        self.snapshots.trusted()?;
        let throttled = self.failed_logins.is_exhausted(from);
        let on_miss = if throttled {
            OnMiss::Fail
        } else {
            OnMiss::Refresh
        };

        match self.check_credentials(proof, on_miss).await {
            Ok((principal, secret)) => self.tokens.issue(principal, secret),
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

    /// The principal and the secret that credentials prove.
    async fn check_credentials(
        &self,
        proof: &ClientCredentials,
        on_miss: OnMiss,
    ) -> Result<(PrincipalId, SecretId)> {
        match proof {
            ClientCredentials::Secret { client_id, secret } => {
                let check = |snapshot: &IndexSnapshot| {
                    find_secret(snapshot, client_id, secret).ok_or_else(|| {
                        ErrorKind::Unauthenticated.with("The client id or secret is wrong")
                    })
                };
                self.check_snapshot(on_miss, check).await
            }
            ClientCredentials::Token(token) => {
                let Identity::Service {
                    principal, secret, ..
                } = self.authenticate(token).await?
                else {
                    return Err(ErrorKind::Unauthenticated
                        .with("A user's token is renewed by its own issuer"));
                };
                Ok((principal, secret))
            }
        }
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
