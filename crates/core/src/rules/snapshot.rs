//! Rules as records: their part of the snapshot, and their words in the audit.

use std::sync::Arc;

use super::outcome::RuleMode;
use super::rule::Rule;
use crate::audit::{AuditedObjectChange, Verb};
use crate::catalog::{Kind, Object, ObjectId};
use crate::snapshot::{IndexSnapshot, Record, RecordWrite, SnapshotDiff};

impl IndexSnapshot {
    pub fn rule(&self, id: ObjectId) -> Option<&Arc<Rule>> {
        self.rules.get(&id)
    }

    pub fn rules(&self, workspace: ObjectId) -> impl Iterator<Item = &Arc<Rule>> {
        self.rules
            .values()
            .filter(move |rule| rule.workspace == workspace)
    }

    /// Lists every workspace's rules.
    pub fn all_rules(&self) -> impl Iterator<Item = &Arc<Rule>> {
        self.rules.values()
    }

    /// Returns the rules on exactly this object, in the order of their names.
    pub fn rules_on(&self, object: ObjectId) -> &[Arc<Rule>] {
        self.rules_by_object.get(&object).map_or(&[], |rules| rules)
    }

    /// Lists the rules on a table or container and above it, the highest first. No rule reaches any
    /// other kind of object.
    pub fn rules_reaching<'a>(
        &'a self,
        object: Object<'_>,
    ) -> impl Iterator<Item = &'a Arc<Rule>> + use<'a> {
        let can_have_rules = match object {
            Object::Container(_) => true,
            // What a branch has created is judged when that is published.
            Object::Dataset(dataset) => dataset.kind == Kind::Table && dataset.branch.is_none(),
            Object::Resource(_) => false,
        };
        let ancestry = (can_have_rules && !self.rules.is_empty()).then(|| object.ancestry());
        ancestry
            .into_iter()
            .flatten()
            .flat_map(|id| self.rules_on(id))
    }
}

impl Record for Rule {
    type Shared = Arc<Self>;
    type Key = ObjectId;

    fn record_key(&self) -> Self::Key {
        self.id
    }

    fn store_in(snapshot: &mut IndexSnapshot, rule: Arc<Self>) {
        Self::remove_from(snapshot, rule.id);

        let mut on_object = snapshot.rules_on(rule.on).to_vec();
        on_object.push(rule.clone());
        // They are sorted so that every replica names the same rule when several refuse.
        on_object.sort_by_key(|rule| rule.name.key());
        snapshot.rules_by_object.insert(rule.on, on_object.into());
        snapshot.rules.insert(rule.id, rule);
    }

    fn remove_from(snapshot: &mut IndexSnapshot, id: Self::Key) {
        let Some(old) = snapshot.rules.remove(&id) else {
            return;
        };

        let mut on_object = snapshot.rules_on(old.on).to_vec();
        on_object.retain(|rule| rule.id != id);
        if on_object.is_empty() {
            snapshot.rules_by_object.remove(&old.on);
        } else {
            snapshot.rules_by_object.insert(old.on, on_object.into());
        }
    }

    fn cascade(snapshot: &IndexSnapshot, removed: Object<'_>) -> Vec<RecordWrite> {
        let rules = snapshot.rules_on(removed.id()).iter();
        rules.map(|rule| RecordWrite::RemoveRule(rule.id)).collect()
    }

    fn audit_store(diff: &SnapshotDiff<'_>, new: &Arc<Self>) -> Vec<AuditedObjectChange> {
        let old = diff.before.rule(new.id);
        if old == Some(new) || diff.after.object(new.on).is_none() {
            return Vec::new();
        }

        let set = Verb::SetRule
            .alone()
            .rule(&new.name)
            .to(describe(diff, new));
        let mut changes = diff.after.audit_under(new.on, [set]);
        // A rule that moves to another object is removed from the one that it was on.
        if old.is_some_and(|old| old.on != new.on) {
            changes.extend(Self::audit_removal(diff, &new.id));
        }
        changes
    }

    fn audit_removal(diff: &SnapshotDiff<'_>, id: &Self::Key) -> Vec<AuditedObjectChange> {
        let Some(old) = diff.before.rule(*id) else {
            return Vec::new();
        };
        let removed = Verb::RemoveRule
            .alone()
            .rule(&old.name)
            .was(describe(diff, old));
        diff.before.audit_under(old.on, [removed])
    }
}

/// Describes a rule, as in `protected-ref main, except publisher`.
fn describe(diff: &SnapshotDiff<'_>, rule: &Rule) -> String {
    let mut parts = vec![rule.spec.to_string()];
    if rule.mode != RuleMode::Refuse {
        parts.push(rule.mode.to_string());
    }
    for id in &rule.except {
        parts.push(format!("except {}", diff.principal_name(*id)));
    }
    parts.join(", ")
}
