//! Rules, by their own ids and by their objects'.

use std::sync::Arc;

use super::IndexSnapshot;
use crate::model::{Kind, Object, ObjectId, Rule};

impl IndexSnapshot {
    pub fn rule(&self, id: ObjectId) -> Option<&Arc<Rule>> {
        self.rules.get(&id)
    }

    pub fn rules(&self, workspace: ObjectId) -> impl Iterator<Item = &Arc<Rule>> {
        self.rules.values().filter(move |rule| rule.workspace == workspace)
    }

    pub fn rules_on(&self, object: ObjectId) -> &[Arc<Rule>] {
        self.rules_by_object.get(&object).map_or(&[], |rules| rules)
    }

    /// Those on a table or container and above it, the highest first. No rule reaches any other object.
    pub fn rules_reaching<'a>(&'a self, object: Object<'_>) -> impl Iterator<Item = &'a Arc<Rule>> + use<'a> {
        let is_reached = !self.rules.is_empty()
            && match object {
                Object::Container(_) => true,
                Object::Dataset(dataset) => dataset.kind == Kind::Table,
                Object::Resource(_) => false,
            };
        is_reached.then(|| object.ancestry()).into_iter().flatten().flat_map(|id| self.rules_on(id))
    }

    pub(super) fn add_rule(&mut self, rule: Arc<Rule>) {
        let mut beside = [self.rules_on(rule.on), std::slice::from_ref(&rule)].concat();
        // So that every replica names the same rule when several refuse.
        beside.sort_by_key(|rule| rule.name.key());
        self.rules_by_object.insert(rule.on, beside.into());
        self.rules.insert(rule.id, rule);
    }

    pub(super) fn remove_rule(&mut self, id: ObjectId) {
        let Some(old) = self.rules.remove(&id) else { return };
        let left: Arc<[_]> = self.rules_on(old.on).iter().filter(|rule| rule.id != id).cloned().collect();
        if left.is_empty() {
            self.rules_by_object.remove(&old.on);
        } else {
            self.rules_by_object.insert(old.on, left);
        }
    }
}
