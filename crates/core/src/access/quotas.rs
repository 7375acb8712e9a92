//! Quotas: how much callers can add to the records that every replica keeps in memory.
//!
//! `memory` bounds all of a workspace's records together. The other quotas count records, mostly so
//! that one principal or object cannot take all of that.
//!
//! Only growth is refused, so what is over a quota already stays. To add a quota, add a line to
//! the `quotas!` list, and write the [`Counter`] that it names.

use std::collections::BTreeMap;

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use super::guards::Guards;
use crate::catalog::{Dataset, Lifecycle, Object, ObjectId, PrincipalId};
use crate::error::{Error, Result};
use crate::operations::{Operation, OperationStatus};
use crate::snapshot::{IndexSnapshot, Payer, RecordWrite};

/// Declares each quota's setting, default and counter in one line, so that no setting can exist
/// without being checked.
macro_rules! quotas {
    ($($setting:ident = $default:literal, counted by $counter:ident;)+) => {
        /// The `[quotas]` table of the config file.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Quotas {
            pub memory: ByteSize,
            /// The most restricted copies of one table, for one workspace's readers.
            pub copies: usize,
            $(pub $setting: usize,)+
        }

        impl Default for Quotas {
            fn default() -> Self {
                Self { memory: ByteSize::gib(1), copies: 32, $($setting: $default,)+ }
            }
        }

        /// Refuses writes that would take any count over its quota.
        pub fn check(
            quotas: &Quotas,
            snapshot: &IndexSnapshot,
            writes: &[RecordWrite],
        ) -> Result<()> {
            $($counter.check(stringify!($setting), quotas.$setting, snapshot, writes)?;)+
            check_memory(quotas.memory, snapshot, writes)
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
    restrictions = 100, counted by RESTRICTIONS;
    branches = 100, counted by BRANCHES;
    webhooks = 100, counted by WEBHOOKS;
    tags = 1000, counted by TAGS;
    operations = 10_000, counted by OPERATIONS;
    operation_objects = 50_000, counted by OPERATION_OBJECTS;
}

/// Refuses writes that would take a workspace's records over `limit`.
fn check_memory(limit: ByteSize, snapshot: &IndexSnapshot, writes: &[RecordWrite]) -> Result<()> {
    let mut new_principals = BTreeMap::new();
    for write in writes {
        if let RecordWrite::Principal(new) = write {
            new_principals.insert(new.id, new.workspace);
        }
    }
    let workspace_of = |payer| match payer {
        Payer::Workspace(workspace) => Some(workspace),
        Payer::Principal(id) => match snapshot.principal(id) {
            Some(principal) => Some(principal.workspace),
            None => new_principals.get(&id).copied(),
        },
    };

    let mut net_growth = BTreeMap::<ObjectId, isize>::new();
    for write in writes {
        if only_takes_away(write, writes) {
            continue;
        }
        let freed = snapshot.replaced_by(write).and_then(|old| old.footprint());
        for (footprint, sign) in [(freed, -1), (write.footprint(), 1)] {
            if let Some(footprint) = footprint
                && let Some(workspace) = workspace_of(footprint.payer)
            {
                *net_growth.entry(workspace).or_default() += sign * footprint.bytes.cast_signed();
            }
        }
    }

    for (workspace, growth) in net_growth {
        let bytes = snapshot.memory_of(workspace) + growth.unsigned_abs();
        if growth > 0 && bytes as u64 > limit.as_u64() {
            return Err(Error::forbidden(format!(
                "A workspace's records can take at most {limit} of memory (icefront's \
                 quotas.memory). Remove some, such as dropped tables or open operations"
            )));
        }
    }
    Ok(())
}

/// Whether a write stores a record that is only there because `writes` take something away. Those
/// are let past `quotas.memory`, so that a full workspace can still drop, revoke and disable.
fn only_takes_away(write: &RecordWrite, writes: &[RecordWrite]) -> bool {
    match write {
        RecordWrite::Dataset(new) => new.lifecycle.as_remains().is_some(),
        RecordWrite::ReleasedName(released) => writes.iter().any(|other| {
            matches!(other, RecordWrite::Dataset(new)
                if new.id == released.dataset && !new.lifecycle.holds_name())
        }),
        // An issuer's user or group gets its record when it is first named.
        RecordWrite::Principal(new) if new.issuer().is_some() => {
            new.disabled || matches!(writes.last(), Some(RecordWrite::RemoveGrant(_)))
        }
        _ => false,
    }
}

impl Guards<'_> {
    /// Refuses a dataset's new record, if it would take its workspace over `quotas.memory`.
    pub fn refuse_over_quota(self, quotas: &Quotas, new: &Dataset) -> Result<()> {
        check_memory(quotas.memory, self.snapshot, &[new.clone().into()])
    }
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
    count: |snapshot, object| {
        let grants = snapshot.stored_grants_on(object);
        grants.filter(|grant| !grant.has_ended()).count()
    },
};

const PRINCIPALS: Counter<ObjectId> = Counter {
    what: "principals in a workspace",
    growth: |snapshot, write| match write {
        RecordWrite::Principal(new) if snapshot.principal(new.id).is_none() => {
            Some((new.workspace, 1))
        }
        _ => None,
    },
    count: IndexSnapshot::principal_count,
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

const RESTRICTIONS: Counter<ObjectId> = Counter {
    what: "restrictions on one object",
    growth: |snapshot, write| match write {
        RecordWrite::Restriction(new)
            if snapshot
                .restriction(new.id)
                .is_none_or(|old| old.on != new.on) =>
        {
            Some((new.on, 1))
        }
        RecordWrite::RemoveRestriction(id) => snapshot.restriction(*id).map(|old| (old.on, -1)),
        _ => None,
    },
    count: |snapshot, object| snapshot.restrictions_on(object).count(),
};

const BRANCHES: Counter<ObjectId> = Counter {
    what: "branches in a workspace",
    growth: |snapshot, write| match write {
        RecordWrite::Branch(new) if snapshot.branch(new.id).is_none() => Some((new.workspace, 1)),
        _ => None,
    },
    count: |snapshot, workspace| {
        snapshot
            .branches()
            .filter(|branch| branch.workspace == workspace && branch.is_live())
            .count()
    },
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

const OPERATIONS: Counter<PrincipalId> = Counter {
    what: "open operations of one opener",
    growth: |snapshot, write| newly_opened(snapshot, write).map(|new| (new.opener.id, 1)),
    count: |snapshot, opener| opened_by(snapshot, opener).count(),
};

const OPERATION_OBJECTS: Counter<PrincipalId> = Counter {
    what: "targets and inputs in all of one opener's open operations",
    growth: |snapshot, write| {
        newly_opened(snapshot, write).map(|new| (new.opener.id, objects_in(new).cast_signed()))
    },
    count: |snapshot, opener| opened_by(snapshot, opener).map(objects_in).sum(),
};

/// Returns the operation that a write opens.
fn newly_opened<'w>(snapshot: &IndexSnapshot, write: &'w RecordWrite) -> Option<&'w Operation> {
    let RecordWrite::Operation(new) = write else {
        return None;
    };
    let is_new = new.status == OperationStatus::Open && snapshot.operation(new.key).is_none();
    is_new.then_some(&**new)
}

fn opened_by(snapshot: &IndexSnapshot, opener: PrincipalId) -> impl Iterator<Item = &Operation> {
    let operations = snapshot.operations().map(|operation| &**operation);
    operations.filter(move |operation| operation.opener.id == opener)
}

fn objects_in(operation: &Operation) -> usize {
    operation.targets.len() + operation.inputs.len()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::grants::Grant;
    use crate::principals::Principal;

    #[test]
    fn a_grant_counts_for_its_principals_workspace_in_whichever_order_they_come() {
        let workspace = ObjectId::generate();
        let principal = Principal::new(workspace, "ann").unwrap();
        let grant = Grant::new(workspace, principal.id, "viewer");
        let stores: [RecordWrite; 2] = [principal.clone().into(), grant.clone().into()];
        let removals = [
            RecordWrite::RemovePrincipal(principal.id),
            RecordWrite::RemoveGrant(grant),
        ];
        let both: usize = stores.iter().map(RecordWrite::size_in_memory).sum();

        for order in [[0, 1], [1, 0]] {
            let mut snapshot = IndexSnapshot::default();
            for position in order.into_iter().chain(order) {
                snapshot.apply(stores[position].clone());
            }
            assert_eq!(snapshot.memory_of(workspace), both);
            for position in order {
                snapshot.apply(removals[position].clone());
            }
            assert!(snapshot == IndexSnapshot::default());
        }
    }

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
