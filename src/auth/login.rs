//! Tokens, in and out.

use std::net::IpAddr;
use std::sync::Arc;

use icefront_core::access::{identify, member_of};
use icefront_core::catalog::{PrincipalId, SecretId};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::principals::Identity;
use icefront_core::snapshot::IndexSnapshot;
use icefront_index::Snapshots;
use icefront_runtime::config;

use super::throttle::Throttle;
use super::{Tokens, secrets};

/// What a client gives for a token.
pub enum Proof {
    Secret {
        client_id: String,
        secret: String,
    },
    /// A token that has not yet expired. This is how Java refreshes.
    Token(String),
}

pub struct Authenticator {
    pub tokens: Arc<Tokens>,
    snapshots: Snapshots,
    logins: Throttle,
}

impl Authenticator {
    pub fn new(tokens: Arc<Tokens>, snapshots: Snapshots, limits: &config::Limits) -> Self {
        Self {
            tokens,
            snapshots,
            logins: Throttle::new(limits.failed_logins_per_minute),
        }
    }

    /// The names of the workspaces that it may enter.
    pub fn workspaces_of(&self, identity: &Identity) -> Result<Vec<String>> {
        let snapshot = self.snapshots.trusted()?;
        let own = snapshot
            .workspaces()
            .filter(|one| !matches!(member_of(&snapshot, identity, one), Ok(None)));
        Ok(own.map(|workspace| workspace.name.to_string()).collect())
    }

    pub async fn authenticate(&self, token: &str) -> Result<Identity> {
        let identity = self.tokens.verify(token).await?;
        self.recognise(|snapshot| identify(snapshot, &identity).map(drop), true)
            .await?;
        Ok(identity)
    }

    /// The limit never stops a right secret: behind a load balancer, anyone could use it to lock others out.
    pub async fn issue_token(&self, proof: &Proof, from: IpAddr) -> Result<String> {
        self.snapshots.trusted()?;
        let throttled = self.logins.is_spent(from);
        match self.prove(proof, !throttled).await {
            Ok((principal, secret)) => self.tokens.issue(principal, secret),
            Err(error) if error.kind != ErrorKind::Unauthenticated => Err(error),
            Err(_) if throttled => Err(ErrorKind::Overloaded.with(
                "Too many failed logins from this address (icefront's limits.failed_logins_per_minute)",
            )),
            Err(error) => {
                tracing::info!(%from, "a login failed");
                self.logins.count_failure(from);
                Err(error)
            }
        }
    }

    async fn prove(&self, proof: &Proof, may_ask_index: bool) -> Result<(PrincipalId, SecretId)> {
        match proof {
            Proof::Secret { client_id, secret } => {
                let check = |snapshot: &IndexSnapshot| {
                    let principal = client_id.parse().ok().and_then(|id| snapshot.principal(id));
                    let found =
                        principal.and_then(|one| Some((one.id, secrets::matching(one, secret)?)));
                    found.ok_or_else(|| {
                        ErrorKind::Unauthenticated.with("The client id or secret is wrong")
                    })
                };
                self.recognise(check, may_ask_index).await
            }
            Proof::Token(token) => {
                match self.authenticate(token).await? {
                    Identity::Service {
                        principal, secret, ..
                    } => Ok((principal, secret)),
                    Identity::User(_) => Err(ErrorKind::Unauthenticated
                        .with("A user's token is renewed by its own issuer")),
                }
            }
        }
    }

    /// A principal that another replica has just made is not yet in the snapshot.
    async fn recognise<T>(
        &self,
        check: impl Fn(&IndexSnapshot) -> Result<T>,
        may_ask_index: bool,
    ) -> Result<T> {
        let found = check(&self.snapshots.latest());
        if found.is_ok() || !may_ask_index {
            return found;
        }
        if self.snapshots.index().is_reachable() {
            let _ = Box::pin(self.snapshots.index().refresh()).await;
        }
        check(&*self.snapshots.trusted()?)
    }
}
