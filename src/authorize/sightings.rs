//! Notes which of the issuers' users have come, and in which groups, so that managers can find
//! those who get in through a group alone.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use icefront_core::catalog::Digest;
use icefront_core::principals::User;
use icefront_core::protocol::json::to_json;
use icefront_core::time::Millis;
use icefront_index::Index;

/// How often a token that stays in use is noted again.
const INTERVAL: Duration = Duration::from_hours(1);
const MAX_REMEMBERED: usize = 100_000;

/// The tokens that this replica has lately noted.
#[derive(Default)]
pub(super) struct Sightings {
    noted: HashSet<[u8; 32]>,
    since: Millis,
}

impl Sightings {
    /// A user whom the Index does not take now is noted when the token is next verified.
    pub async fn store(&mut self, index: &Index, users: &[Arc<User>]) {
        if (self.since + INTERVAL).has_passed() || self.noted.len() > MAX_REMEMBERED {
            self.noted.clear();
            self.since = Millis::now();
        }
        let mut fresh: Vec<&User> = users
            .iter()
            .map(Arc::as_ref)
            .filter(|user| !self.noted.contains(&key(user)))
            .collect();
        fresh.sort_by_key(|user| user.lifetime.start);
        let newest: BTreeMap<_, _> = fresh.into_iter().map(|user| (&user.name, user)).collect();

        let newest: Vec<_> = newest.into_values().collect();
        if !newest.is_empty() && index.store_seen_users(&newest).await.is_ok() {
            self.noted.extend(newest.into_iter().map(key));
        }
    }
}

fn key(user: &User) -> [u8; 32] {
    let said = to_json(&(
        &user.name,
        &user.groups,
        &user.workspaces,
        user.lifetime.start,
    ));
    Digest::of(&[said.as_bytes()]).0
}
