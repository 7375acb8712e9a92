//! Compares a policy's grants with the workspace's, those on dropped datasets included.

use std::collections::BTreeMap;

use icefront_core::access::Access;
use icefront_core::catalog::folded;
use icefront_core::error::{ErrorKind, Result};
use icefront_core::grants::{Grant, NamedGrant, roles};
use icefront_core::snapshot::RecordWrite;
use icefront_core::time::Millis;

use super::PolicyService;
use super::position::Position;
use super::types::{Differences, PolicyGrant};
use crate::authorize::Plan;
use crate::features::grants::{CheckedGrant, GrantAction};

/// Stands for the end of a grant that has none, where ends are compared.
const NO_END: Millis = Millis(i64::MAX);

impl PolicyService {
    /// Returns the writes that make the grants those listed, and what they change. The keys of
    /// `current` have no ends.
    pub(super) fn changes_to_grants(
        &self,
        access: &Access<'_>,
        listed: &[PolicyGrant],
        current: &BTreeMap<Grant, NamedGrant>,
        prune: bool,
    ) -> Result<Plan<Differences<NamedGrant>>> {
        let mut dropped = DroppedGrants::of(access)?;
        let wanted = self.wanted_grants(access, listed, &mut dropped)?;

        let mut changes = Vec::new();
        let mut difference = Differences::default();
        for (key, old) in current {
            let is_removed = match wanted.get(key) {
                Some(listed) if listed.grant.has_ended() => true,
                Some(_) => continue,
                None => prune,
            };
            if is_removed {
                changes.push(RecordWrite::RemoveGrant(key.clone()));
            }
            difference.note_unlisted(old.clone(), is_removed);
        }

        for (key, checked) in wanted {
            let old = current.get(&key);
            let is_different = old.is_none_or(|old| old.expires_at != checked.named.expires_at);
            if is_different && !checked.grant.has_ended() {
                changes.extend(checked.principal_records);
                changes.push(checked.grant.into());
                difference.note_set(checked.named, old.is_some());
            }
        }

        dropped.add_changes(&mut changes, &mut difference, prune);
        Ok((changes, difference.sorted()))
    }

    /// Checks the listed grants, and returns each by itself without its end. Those on dropped
    /// datasets are noted in `dropped`.
    fn wanted_grants(
        &self,
        access: &Access<'_>,
        listed: &[PolicyGrant],
        dropped: &mut DroppedGrants,
    ) -> Result<BTreeMap<Grant, CheckedGrant>> {
        let end = |checked: &CheckedGrant| checked.grant.expires_at.unwrap_or(NO_END);
        let mut wanted = BTreeMap::<Grant, CheckedGrant>::new();
        for (index, entry) in listed.iter().enumerate() {
            let request = NamedGrant {
                expires_at: entry.expires_at,
                ..NamedGrant::new(&entry.principal, &entry.privilege, entry.on.clone())
            };
            let is_on_dropped = dropped.note_listed(access, &request);
            let has_ended = entry.expires_at.is_some_and(|end| end.0.has_passed());
            let checked = match self.grants.check_grant(access, &request, GrantAction::Give) {
                Ok(checked) => checked,
                Err(why) if why.kind == ErrorKind::NotFound && (has_ended || is_on_dropped) => {
                    continue;
                }
                Err(why) => {
                    return Err(Position::new(entry.source.as_deref(), "grant", index).error(why));
                }
            };

            // Of two mentions, the one that lasts longer counts.
            let key = checked.grant.with_expiry(None);
            if wanted
                .get(&key)
                .is_none_or(|earlier| end(earlier) < end(&checked))
            {
                wanted.insert(key, checked);
            }
        }
        Ok(wanted)
    }
}

/// The grants on dropped datasets. A policy speaks of them by the names that those had, so that
/// neither an undrop nor a rebuild brings back what it took away.
struct DroppedGrants {
    stored: Vec<(Grant, NamedGrant)>,
    /// For the key of each of them, the latest end with which the policy lists it, if it does.
    listed: BTreeMap<GrantKey, Option<Millis>>,
}

/// A grant's object by its folded names, its principal and its privilege.
type GrantKey = (Vec<String>, String, String);

impl DroppedGrants {
    fn of(access: &Access<'_>) -> Result<Self> {
        let stored = access.grants_on_dropped()?;
        let listed = stored
            .iter()
            .map(|(_, named)| (Self::key(named), None))
            .collect();
        Ok(Self { stored, listed })
    }

    fn key(grant: &NamedGrant) -> GrantKey {
        (
            folded(&grant.on),
            grant.principal.clone(),
            grant.privilege.clone(),
        )
    }

    /// Notes that the policy lists a grant. Returns whether it is one of these.
    fn note_listed(&mut self, access: &Access<'_>, grant: &NamedGrant) -> bool {
        let (Some(principal), Ok(privilege)) = (
            access.principal_named(&grant.principal),
            roles::canonical(&grant.privilege),
        ) else {
            return false;
        };
        let key = Self::key(&NamedGrant::new(
            &*principal.name,
            privilege,
            grant.on.clone(),
        ));
        let Some(latest) = self.listed.get_mut(&key) else {
            return false;
        };
        let end = grant.expires_at.map_or(NO_END, |end| end.0);
        *latest = (*latest).max(Some(end));
        true
    }

    /// Adds the writes for these grants, which a policy only ever removes or shortens.
    fn add_changes(
        self,
        changes: &mut Vec<RecordWrite>,
        difference: &mut Differences<NamedGrant>,
        prune: bool,
    ) {
        for (grant, named) in self.stored {
            let listed_end = self.listed.get(&Self::key(&named)).copied().flatten();
            if listed_end.map_or(prune, Millis::has_passed) {
                changes.push(RecordWrite::RemoveGrant(grant));
                difference.removed.push(named);
            } else if let Some(end) = listed_end
                && end < grant.expires_at.unwrap_or(NO_END)
            {
                changes.push(grant.with_expiry(Some(end)).into());
                difference.changed.push(NamedGrant {
                    expires_at: Some(end.into()),
                    ..named
                });
            }
        }
    }
}
