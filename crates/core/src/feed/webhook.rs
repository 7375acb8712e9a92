//! A webhook, and how far it has delivered the feed.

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
    /// Its owner, with the issuer's groups from the owner's newest token that icefront has seen.
    pub owner: Caller,
    pub on: Watched,
    /// Where deliveries go. Its path and query may hold a receiver's token.
    pub url: String,
    /// The key that signs deliveries, in hex.
    pub key: String,
}

impl Webhook {
    /// Returns the id of the webhook with this name. A name is a webhook's identity within its
    /// workspace.
    pub fn id_of(workspace: ObjectId, name: &Name) -> ObjectId {
        let key = name.key();
        let digest = Digest::of(&[b"webhook", workspace.0.as_bytes(), key.as_str().as_bytes()]);
        ObjectId(digest.as_uuid())
    }

    /// Returns the id that callers see. Unlike `id`, it is new when a webhook is removed and
    /// another takes its name.
    pub fn public_id(&self) -> ObjectId {
        ObjectId(Digest::of(&[b"webhook id", self.key.as_bytes()]).as_uuid())
    }

    /// Whether it differs from `old` in nothing but what a newer token says of its owner.
    pub fn only_renews(&self, old: &Self) -> bool {
        let with_old_owner = Self {
            owner: old.owner.clone(),
            ..self.clone()
        };
        self.owner != old.owner && with_old_owner == *old
    }

    /// Returns the scheme and host of its URL, which are no secret.
    pub fn origin(&self) -> &str {
        match self.url.match_indices('/').nth(2) {
            Some((path_start, _)) => &self.url[..path_start],
            None => &self.url,
        }
    }
}

/// Shows only the id, since the URL and the key are secrets.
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
    /// A number that is new with each write. A write takes effect only if its writer saw the last.
    pub token: i64,
    pub stored_at: Millis,
    pub cursor: Cursor,
    pub is_sending: bool,
    /// No replica begins a delivery before this: one is being sent, or the last one failed.
    pub not_before: Millis,
    /// The time of the change that is next to be delivered, if there is one.
    pub waiting_since: Option<Millis>,
    pub delivered_at: Option<Millis>,
    /// How many deliveries in a row have failed.
    pub failures: i64,
    pub last_error: Option<(Millis, String)>,
}

impl Progress {
    /// The `not_before` of a webhook whose receiver has said that it is gone.
    pub const STOPPED: Millis = Millis(i64::MAX);

    pub fn is_stopped(&self) -> bool {
        self.not_before == Self::STOPPED
    }
}
