use std::fmt;

use super::entry::{Cursor, Watched};
use crate::catalog::{Digest, Name, ObjectId};
use crate::principals::Caller;
use crate::time::Millis;

/// An address to which the feed is delivered, as far as its owner may read it.
#[derive(Clone, PartialEq, Eq)]
pub struct Webhook {
    pub id: ObjectId,
    pub name: Name,
    /// With the issuer's groups in the newest token of its that icefront has seen.
    pub owner: Caller,
    pub on: Watched,
    /// Its path and query may hold a receiver's token.
    pub url: String,
    /// In hex.
    pub key: String,
}

impl Webhook {
    /// A name is a webhook's identity within its workspace.
    pub fn id_of(workspace: ObjectId, name: &Name) -> ObjectId {
        ObjectId(
            Digest::of(&[
                b"webhook",
                workspace.0.as_bytes(),
                name.key().as_str().as_bytes(),
            ])
            .as_uuid(),
        )
    }

    /// The id that callers see. Unlike `id`, it is new when a webhook is removed and another takes its name.
    pub fn public_id(&self) -> ObjectId {
        ObjectId(Digest::of(&[b"webhook id", self.key.as_bytes()]).as_uuid())
    }

    /// Whether it differs from `old` in nothing but what a newer token says of its owner.
    pub fn only_renews(&self, old: &Self) -> bool {
        self.owner != old.owner
            && *old
                == Self {
                    owner: old.owner.clone(),
                    ..self.clone()
                }
    }

    /// The part of its address that is no secret.
    pub fn origin(&self) -> &str {
        self.url
            .match_indices('/')
            .nth(2)
            .map_or(&self.url, |(at, _)| &self.url[..at])
    }
}

impl fmt::Debug for Webhook {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Webhook")
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

/// How far a webhook has got. No snapshot holds it.
#[derive(Clone)]
pub struct Progress {
    /// New with each write, which takes effect only if the writer has seen the last.
    pub token: i64,
    pub stored_at: Millis,
    pub cursor: Cursor,
    pub is_sending: bool,
    /// No replica begins a delivery before this: one is being sent, or the last one failed.
    pub not_before: Millis,
    /// The time of the change that is next to be delivered, if there is one.
    pub waiting_since: Option<Millis>,
    pub delivered_at: Option<Millis>,
    /// In a row.
    pub failures: i64,
    pub last_error: Option<(Millis, String)>,
}
