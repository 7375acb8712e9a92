//! Quotas: how much callers can add to the records that every replica keeps in memory.
//!
//! Only growth is refused, so what is over a quota already stays. To add a quota, add a line to
//! the `quotas!` list, and write the [`Counter`] that it names.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::catalog::{Lifecycle, Object, ObjectId, PrincipalId};
use crate::error::{Error, Result};
use crate::snapshot::{IndexSnapshot, RecordWrite};

/// Declares each quota's setting, default and counter in one line, so that no setting can exist
/// without being checked.
macro_rules! quotas {
    ($($setting:ident = $default:literal, counted by $counter:ident;)+) => {
        /// The `[quotas]` table of the config file.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Quotas {
            $(pub $setting: usize,)+
        }

        impl Default for Quotas {
            fn default() -> Self {
                Self { $($setting: $default,)+ }
            }
        }

        /// Refuses writes that would take any count over its quota.
        pub fn check(
            quotas: &Quotas,
            snapshot: &IndexSnapshot,
            writes: &[RecordWrite],
        ) -> Result<()> {
            $($counter.check(stringify!($setting), quotas.$setting, snapshot, writes)?;)+
            Ok(())
        }
    };
}

quotas! {
    namespaces = 100_000, counted by NAMESPACES;
    stages = 10_000, counted by STAGES;
    grants = 100_000, counted by GRANTS;
    principals = 100_000, counted by PRINCIPALS;
    shares = 10_000, counted by SHARES;
    rules = 100, counted by RULES;
    webhooks = 100, counted by WEBHOOKS;
    tags = 1000, counted by TAGS;
}

/// How one kind of record is counted. Each `Key`, such as a workspace's id, has its own count.
struct Counter<Key> {
    /// What is counted, in the words of the error.
    what: &'static str,
    /// The count that a write changes, and by how much.
    growth: fn(&IndexSnapshot, &RecordWrite) -> Option<(Key, isize)>,
    /// The count before the writes.
    count: fn(&IndexSnapshot, Key) -> usize,
}

impl<Key: Ord> Counter<Key> {
    fn check(
        &self,
        setting: &str,
        limit: usize,
        snapshot: &IndexSnapshot,
        writes: &[RecordWrite],
    ) -> Result<()> {
        let mut net_growth = BTreeMap::<Key, isize>::new();
        for write in writes {
            if let Some((key, growth)) = (self.growth)(snapshot, write) {
                *net_growth.entry(key).or_default() += growth;
            }
        }

        for (key, growth) in net_growth {
            if growth > 0 && (self.count)(snapshot, key) + growth.unsigned_abs() > limit {
                return Err(Error::forbidden(format!(
                    "There can be at most {limit} {} (icefront's quotas.{setting})",
                    self.what
                )));
            }
        }
        Ok(())
    }
}

const NAMESPACES: Counter<ObjectId> = Counter {
    what: "catalogs and schemas in a workspace",
    growth: |snapshot, write| match write {
        RecordWrite::Container(new) if snapshot.container(new.id).is_none() => {
            Some((new.workspace, 1))
        }
        _ => None,
    },
    count: |snapshot, workspace| {
        let Some(workspace) = snapshot.container(workspace) else {
            return 0;
        };
        snapshot
            .children(workspace, None)
            .filter(|child| matches!(child, Object::Container(_)))
            .map(|catalog| 1 + snapshot.child_count(catalog.id()))
            .sum()
    },
};

const STAGES: Counter<PrincipalId> = Counter {
    what: "staged creates by one principal",
    growth: |snapshot, write| {
        let RecordWrite::Dataset(new) = write else {
            return None;
        };
        let old_state = snapshot.dataset(new.id).map(|old| &old.lifecycle);
        match (old_state, &new.lifecycle) {
            (None | Some(Lifecycle::Declared(_)), Lifecycle::Staged(stage)) => Some((stage.by, 1)),
            _ => None,
        }
    },
    count: |snapshot, creator| {
        snapshot
            .stages()
            .filter(|stage| stage.lifecycle.creator() == Some(creator))
            .count()
    },
};

const GRANTS: Counter<ObjectId> = Counter {
    what: "grants on one object",
    growth: |snapshot, write| match write {
        RecordWrite::Grant(new) if snapshot.stored_grant(new).is_none() => Some((new.object, 1)),
        RecordWrite::RemoveGrant(old) if snapshot.stored_grant(old).is_some() => {
            Some((old.object, -1))
        }
        _ => None,
    },
    count: |snapshot, object| snapshot.grants_on(object).count(),
};

const PRINCIPALS: Counter<ObjectId> = Counter {
    what: "principals in a workspace",
    growth: |snapshot, write| match write {
        RecordWrite::Principal(new) if snapshot.principal(new.id).is_none() => {
            Some((new.workspace, 1))
        }
        _ => None,
    },
    count: |snapshot, workspace| snapshot.principals(workspace).count(),
};

const SHARES: Counter<ObjectId> = Counter {
    what: "shares offered by a workspace",
    growth: |snapshot, write| match write {
        RecordWrite::Share(new) if snapshot.share(new.id).is_none() => Some((new.provider, 1)),
        _ => None,
    },
    count: |snapshot, provider| {
        snapshot
            .shares(provider)
            .filter(|share| share.provider == provider)
            .count()
    },
};

const RULES: Counter<ObjectId> = Counter {
    what: "rules on one object",
    growth: |snapshot, write| match write {
        RecordWrite::Rule(new) if snapshot.rule(new.id).is_none_or(|old| old.on != new.on) => {
            Some((new.on, 1))
        }
        RecordWrite::RemoveRule(id) => snapshot.rule(*id).map(|old| (old.on, -1)),
        _ => None,
    },
    count: |snapshot, object| snapshot.rules_on(object).len(),
};

const WEBHOOKS: Counter<PrincipalId> = Counter {
    what: "webhooks of one principal",
    growth: |snapshot, write| match write {
        RecordWrite::Webhook(new) if snapshot.webhook(new.id).is_none() => Some((new.owner.id, 1)),
        _ => None,
    },
    count: |snapshot, owner| {
        snapshot
            .webhooks()
            .filter(|webhook| webhook.owner.id == owner)
            .count()
    },
};

const TAGS: Counter<ObjectId> = Counter {
    what: "tags on one object and its columns",
    growth: |snapshot, write| match write {
        RecordWrite::Tag(new) if snapshot.tag([new.on, new.id()]).is_none() => Some((new.on, 1)),
        RecordWrite::RemoveTag(ids) => snapshot.tag(*ids).map(|old| (old.on, -1)),
        _ => None,
    },
    count: |snapshot, object| snapshot.tags_on(object).count(),
};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grants::Grant;

    #[test]
    fn only_net_growth_past_a_quota_is_refused() {
        let object = ObjectId::generate();
        let principal = PrincipalId::generate();
        let grant = |role| Grant::new(object, principal, role);
        let give = |role| RecordWrite::Grant(grant(role));
        let revoke = |role| RecordWrite::RemoveGrant(grant(role));
        let elsewhere = Grant::new(ObjectId::generate(), principal, "viewer");
        let mut snapshot = IndexSnapshot::default();
        snapshot.apply(give("viewer"));

        let cases = [
            ("up to the quota", 2, vec![give("editor")], true),
            (
                "past the quota",
                2,
                vec![give("editor"), give("admin")],
                false,
            ),
            ("given again", 1, vec![give("viewer")], true),
            ("on another object", 1, vec![elsewhere.into()], true),
            ("swapped", 0, vec![revoke("viewer"), give("editor")], true),
            (
                "nothing freed",
                1,
                vec![revoke("admin"), give("editor")],
                false,
            ),
        ];
        for (name, grants, writes, is_allowed) in cases {
            let quotas = Quotas {
                grants,
                ..Quotas::default()
            };
            let refusal = check(&quotas, &snapshot, &writes)
                .err()
                .map(|error| error.message);
            let message = format!(
                "There can be at most {grants} grants on one object (icefront's quotas.grants)"
            );
            assert_eq!(refusal, (!is_allowed).then_some(message), "{name}");
        }
    }
}
