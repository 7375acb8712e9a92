//! Rules, by their own ids and by their objects'.

use std::sync::Arc;

use super::rule::Rule;
use crate::catalog::{Kind, Object, ObjectId};
use crate::rebuilds::ReleasedName;
use crate::snapshot::IndexSnapshot;

impl IndexSnapshot {
    pub fn rule(&self, id: ObjectId) -> Option<&Arc<Rule>> {
        self.rules.get(&id)
    }

    pub fn rules(&self, workspace: ObjectId) -> impl Iterator<Item = &Arc<Rule>> {
        self.rules
            .values()
            .filter(move |rule| rule.workspace == workspace)
    }

    /// Every workspace's.
    pub fn all_rules(&self) -> impl Iterator<Item = &Arc<Rule>> {
        self.rules.values()
    }

    pub fn rules_on(&self, object: ObjectId) -> &[Arc<Rule>] {
        self.rules_by_object.get(&object).map_or(&[], |rules| rules)
    }

    /// Those on a table or container and above it, the highest first. No rule reaches any other object.
    pub fn rules_reaching<'a>(
        &'a self,
        object: Object<'_>,
    ) -> impl Iterator<Item = &'a Arc<Rule>> + use<'a> {
        let is_reached = !self.rules.is_empty()
            && match object {
                Object::Container(_) => true,
                Object::Dataset(dataset) => dataset.kind == Kind::Table,
                Object::Resource(_) => false,
            };
        is_reached
            .then(|| object.ancestry())
            .into_iter()
            .flatten()
            .flat_map(|id| self.rules_on(id))
    }

    /// The vacancies that can be forgotten. Rules guard a renamed table's old name for as long as they reach that table.
    pub fn spent_vacancies(&self) -> impl Iterator<Item = &Arc<ReleasedName>> {
        let is_guarded = |vacancy: &ReleasedName| {
            let table = self
                .dataset(vacancy.dataset)
                .filter(|table| table.lifecycle.is_live());
            self.container(vacancy.slot.schema).is_some()
                && table.is_some_and(|table| self.rules_reaching(table.into()).next().is_some())
        };
        self.vacancies()
            .filter(move |vacancy| vacancy.has_lapsed() && !is_guarded(vacancy))
    }

    pub(crate) fn add_rule(&mut self, rule: Arc<Rule>) {
        let mut beside = [self.rules_on(rule.on), std::slice::from_ref(&rule)].concat();
        // So that every replica names the same rule when several refuse.
        beside.sort_by_key(|rule| rule.name.key());
        self.rules_by_object.insert(rule.on, beside.into());
        self.rules.insert(rule.id, rule);
    }

    pub(crate) fn remove_rule(&mut self, id: ObjectId) {
        let Some(old) = self.rules.remove(&id) else {
            return;
        };
        let left: Arc<[_]> = self
            .rules_on(old.on)
            .iter()
            .filter(|rule| rule.id != id)
            .cloned()
            .collect();
        if left.is_empty() {
            self.rules_by_object.remove(&old.on);
        } else {
            self.rules_by_object.insert(old.on, left);
        }
    }
}
