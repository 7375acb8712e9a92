//! What the gateway's own tokens say.

use std::sync::Arc;
use std::time::Duration;

use icefront_core::catalog::{PrincipalId, SecretId};
use icefront_core::principals::{Acting, Identity, User};
use icefront_core::time::Millis;
use serde::{Deserialize, Serialize};

/// The `iss` of the gateway's own tokens.
pub(super) const OWN_ISSUER: &str = "icefront";

#[derive(Serialize, Deserialize)]
pub(super) struct OwnClaims {
    iss: String,
    /// The service that holds the token.
    pub sub: PrincipalId,
    /// The client secret for which the token was issued.
    sid: SecretId,
    iat: i64,
    exp: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub acts_for: Option<Subject>,
}

/// For whom a token acts, as that one's own token had it.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Subject {
    Service {
        principal: PrincipalId,
        secret: SecretId,
    },
    User {
        name: Arc<str>,
        groups: Vec<String>,
        workspaces: Option<Vec<String>>,
    },
}

impl Subject {
    /// `None` for an identity that is acting itself.
    pub fn of(identity: &Identity) -> Option<Self> {
        match identity {
            &Identity::Service {
                principal, secret, ..
            } => Some(Self::Service { principal, secret }),
            Identity::User(user) => Some(Self::User {
                name: user.name.clone(),
                groups: user.groups.clone(),
                workspaces: user.workspaces.clone(),
            }),
            Identity::Acting(_) => None,
        }
    }
}

impl OwnClaims {
    pub fn new(
        principal: PrincipalId,
        secret: SecretId,
        lifetime: Duration,
        acts_for: Option<Subject>,
    ) -> Self {
        let now = Millis::now();
        Self {
            iss: OWN_ISSUER.to_owned(),
            sub: principal,
            sid: secret,
            iat: now.0 / 1000,
            // Rounded up, so that a token lasts at least as long as `expires_in` says.
            exp: (now + lifetime).0 / 1000 + 1,
            acts_for,
        }
    }

    pub fn into_identity(self) -> Identity {
        let expires_at = Millis::from_seconds(self.exp);
        let subject = match self.acts_for {
            None => {
                return Identity::Service {
                    principal: self.sub,
                    secret: self.sid,
                    expires_at,
                };
            }
            Some(Subject::Service { principal, secret }) => Identity::Service {
                principal,
                secret,
                expires_at,
            },
            Some(Subject::User {
                name,
                groups,
                workspaces,
            }) => {
                let lifetime = Millis::from_seconds(self.iat)..expires_at;
                Identity::User(Arc::new(User {
                    name,
                    groups,
                    workspaces,
                    lifetime,
                }))
            }
        };
        Identity::Acting(Arc::new(Acting::new(
            self.sub, self.sid, subject, expires_at,
        )))
    }
}
