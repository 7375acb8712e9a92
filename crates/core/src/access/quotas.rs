//! How much a caller can add to what every replica keeps in memory. What is over a quota already stays.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::catalog::{Lifecycle, Object, ObjectId, PrincipalId};
use crate::error::{Error, Result};
use crate::snapshot::{IndexSnapshot, RecordWrite};

/// The `[quotas]` table of the config file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Quotas {
    pub namespaces: usize,
    pub stages: usize,
    pub grants: usize,
    pub principals: usize,
    pub shares: usize,
    pub rules: usize,
    pub webhooks: usize,
    pub tags: usize,
}

impl Default for Quotas {
    fn default() -> Self {
        Self {
            namespaces: 100_000,
            stages: 10_000,
            grants: 100_000,
            principals: 100_000,
            shares: 10_000,
            rules: 100,
            webhooks: 100,
            tags: 1000,
        }
    }
}

/// Something that is counted, with what it is counted for.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Counted {
    Namespaces(ObjectId),
    Stages(PrincipalId),
    Grants(ObjectId),
    Principals(ObjectId),
    Shares(ObjectId),
    Rules(ObjectId),
    Webhooks(PrincipalId),
    Tags(ObjectId),
}

/// What a change adds one of.
fn added(snapshot: &IndexSnapshot, change: &RecordWrite) -> Option<Counted> {
    Some(match change {
        RecordWrite::Container(one) if snapshot.container(one.id).is_none() => {
            Counted::Namespaces(one.workspace)
        }
        RecordWrite::Dataset(one) => match (
            &one.lifecycle,
            snapshot.dataset(one.id).map(|old| &old.lifecycle),
        ) {
            (Lifecycle::Staged(stage), None | Some(Lifecycle::Declared(_))) => {
                Counted::Stages(stage.by)
            }
            _ => return None,
        },
        RecordWrite::Grant(one) if snapshot.stored_grant(one).is_none() => {
            Counted::Grants(one.object)
        }
        RecordWrite::Principal(one) if snapshot.principal(one.id).is_none() => {
            Counted::Principals(one.workspace)
        }
        RecordWrite::Share(one) if snapshot.share(one.id).is_none() => {
            Counted::Shares(one.provider)
        }
        RecordWrite::Rule(one) if snapshot.rule(one.id).is_none_or(|old| old.on != one.on) => {
            Counted::Rules(one.on)
        }
        RecordWrite::Webhook(one) if snapshot.webhook(one.id).is_none() => {
            Counted::Webhooks(one.owner.id)
        }
        RecordWrite::Tag(one) if snapshot.tag([one.on, one.id()]).is_none() => {
            Counted::Tags(one.on)
        }
        _ => return None,
    })
}

fn count(snapshot: &IndexSnapshot, counted: &Counted) -> usize {
    match *counted {
        Counted::Namespaces(workspace) => {
            let catalogs = snapshot
                .container(workspace)
                .into_iter()
                .flat_map(|root| snapshot.children(root, None));
            let catalogs = catalogs.filter(|child| matches!(child, Object::Container(_)));
            catalogs
                .map(|catalog| 1 + snapshot.child_count(catalog.id()))
                .sum()
        }
        Counted::Stages(by) => snapshot
            .stages()
            .filter(|one| one.lifecycle.creator() == Some(by))
            .count(),
        Counted::Grants(object) => snapshot.grants_on(object).count(),
        Counted::Principals(workspace) => snapshot.principals(workspace).count(),
        Counted::Rules(object) => snapshot.rules_on(object).len(),
        Counted::Tags(object) => snapshot.tags_on(object).count(),
        Counted::Webhooks(owner) => snapshot
            .webhooks()
            .filter(|one| one.owner.id == owner)
            .count(),
        Counted::Shares(provider) => snapshot
            .shares(provider)
            .filter(|one| one.provider == provider)
            .count(),
    }
}

pub fn check(quotas: &Quotas, snapshot: &IndexSnapshot, changes: &[RecordWrite]) -> Result<()> {
    let mut growth = BTreeMap::<Counted, isize>::new();
    for change in changes {
        match change {
            RecordWrite::RemoveGrant(one) if snapshot.stored_grant(one).is_some() => {
                *growth.entry(Counted::Grants(one.object)).or_default() -= 1;
            }
            RecordWrite::RemoveTag([object, _]) => {
                *growth.entry(Counted::Tags(*object)).or_default() -= 1
            }
            RecordWrite::RemoveRule(id) => {
                snapshot
                    .rule(*id)
                    .into_iter()
                    .for_each(|old| *growth.entry(Counted::Rules(old.on)).or_default() -= 1);
            }
            _ => added(snapshot, change)
                .into_iter()
                .for_each(|one| *growth.entry(one).or_default() += 1),
        }
    }
    for (counted, more) in growth.into_iter().filter(|(_, more)| *more > 0) {
        let (most, what, setting) = match counted {
            Counted::Namespaces(_) => (
                quotas.namespaces,
                "catalogs and schemas in a workspace",
                "namespaces",
            ),
            Counted::Stages(_) => (quotas.stages, "staged creates by one principal", "stages"),
            Counted::Grants(_) => (quotas.grants, "grants on one object", "grants"),
            Counted::Principals(_) => {
                (quotas.principals, "principals in a workspace", "principals")
            }
            Counted::Rules(_) => (quotas.rules, "rules on one object", "rules"),
            Counted::Webhooks(_) => (quotas.webhooks, "webhooks of one principal", "webhooks"),
            Counted::Tags(_) => (quotas.tags, "tags on one object and its columns", "tags"),
            Counted::Shares(_) => (quotas.shares, "shares offered by a workspace", "shares"),
        };
        if count(snapshot, &counted) + more.unsigned_abs() > most {
            return Err(Error::forbidden(format!(
                "There can be at most {most} {what} (icefront's quotas.{setting})"
            )));
        }
    }
    Ok(())
}
