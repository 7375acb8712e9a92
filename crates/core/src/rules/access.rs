//! What a caller may know of rules. Whoever sees an object sees the rules that cover it.

use std::collections::HashSet;
use std::sync::Arc;

use super::enforce::binds;
use super::named::{NamedRule, RuleDetails};
use super::rule::Rule;
use crate::access::{Access, Permit};
use crate::catalog::{Kind, Location, Name, Object, ObjectId};
use crate::error::Result;
use crate::grants::Privilege;
use crate::principals::Caller;

/// Returns the bucket of a table's location, or the folder above a local one.
fn store_of(location: &Location) -> &str {
    match location.local_path() {
        Some(path) => path.rsplit_once('/').map_or(path, |(folder, _)| folder),
        None => location
            .without_scheme()
            .split('/')
            .next()
            .unwrap_or_default(),
    }
}

impl<'a> Access<'a> {
    /// Finds the rule with this name, whether or not the caller may see it. Its object comes with
    /// it only if the caller may know of that.
    pub fn rule_named(&self, name: &Name) -> Option<(&'a Arc<Rule>, Option<Object<'a>>)> {
        let rule = self.snapshot.rule(Rule::id_of(self.workspace.id, name))?;
        Some((rule, self.object_of(rule)))
    }

    /// Returns the id of the object at a path, whether or not the caller may see it. It writes
    /// nothing to the audit.
    pub fn id_at(&self, names: &[String]) -> Option<ObjectId> {
        self.resolve(names.iter().map(String::as_str))
            .map(Object::id)
    }

    /// Returns a rule's object, if the caller may know of it. A dropped table is known only to its
    /// managers.
    fn object_of(&self, rule: &Rule) -> Option<Object<'a>> {
        self.snapshot
            .object(rule.on)
            .filter(|object| self.sees(*object) || self.manages(rule.on))
    }

    /// Whether a dataset is one of these objects, or inside one.
    pub fn is_within(&self, dataset: ObjectId, objects: &[ObjectId]) -> bool {
        self.snapshot
            .object(dataset)
            .is_some_and(|dataset| dataset.ancestry().any(|id| objects.contains(&id)))
    }

    /// Picks one table from each store that holds tables of an object, so that the gateway can test
    /// whether it can read files there. It picks none unless the caller manages the object.
    pub fn one_table_per_store(&self, on: ObjectId) -> Vec<(String, Permit)> {
        let Some(object) = self.snapshot.object(on).filter(|_| self.manages(on)) else {
            return Vec::new();
        };
        let mut stores = HashSet::new();
        let mut tables = Vec::new();
        for below in self.snapshot.walk(object) {
            if let Object::Dataset(table) = below
                && table.kind == Kind::Table
                && table.lifecycle.is_live()
                && let Some(store) = table.locations.first().map(store_of)
                && stores.insert(store)
            {
                let permit = self.permit_with(table, Privilege::ReadData.with_implied());
                tables.push((store.to_owned(), permit));
            }
        }
        tables
    }

    /// Returns the rules that cover an object. A share's recipient sees none of the provider's.
    pub fn rules_reaching(&self, object: Object<'_>) -> impl Iterator<Item = &'a Arc<Rule>> {
        self.snapshot
            .rules_reaching(object)
            .filter(|rule| rule.workspace == self.workspace.id && !self.hides_rule(rule))
    }

    /// Whether a rule says what a column holds, and the caller may be kept from knowing that.
    fn hides_rule(&self, rule: &Rule) -> bool {
        rule.spec.column().is_some() && self.is_restricted_within(rule.on) && !self.manages(rule.on)
    }

    /// Returns the rules on the visible objects inside this one, sorted by name.
    pub fn rules_below(&self, above: Object<'_>) -> Vec<&'a Arc<Rule>> {
        let is_below = |object: Object<'_>| {
            object.id() != above.id() && object.ancestry().any(|id| id == above.id())
        };
        let rules = self.snapshot.rules(self.workspace.id);
        let mut rules: Vec<_> = rules
            .filter(|rule| self.object_of(rule).is_some_and(is_below) && !self.hides_rule(rule))
            .collect();
        rules.sort_by_key(|rule| rule.name.key());
        rules
    }

    /// Returns the workspace's rules, sorted by name, to a manager of it.
    ///
    /// Rules on dropped tables are left out. They come back with an undrop, and are never pruned.
    pub fn all_rules(&self) -> Result<Vec<&'a Arc<Rule>>> {
        self.require(self.workspace, Privilege::Manage)?;
        let mut rules: Vec<_> = self
            .snapshot
            .rules(self.workspace.id)
            .filter(|rule| self.visible_by_id(rule.on).is_some())
            .collect();
        rules.sort_by_key(|rule| rule.name.key());
        Ok(rules)
    }

    pub fn is_bound_by(&self, rule: &Rule) -> bool {
        binds(self.snapshot, rule, &self.caller)
    }

    /// Shows a rule with all its exceptions. It is only for a caller who manages the rule's object.
    pub fn named_rule(&self, rule: &Rule) -> NamedRule {
        let except = self.principal_names(&rule.except);
        let on = self
            .snapshot
            .object(rule.on)
            .map(|object| self.path(object))
            .unwrap_or_default();
        NamedRule::new(
            (&rule.spec).into(),
            rule.name.to_string(),
            on.into(),
            except,
            Some(rule.mode),
            None,
        )
    }

    /// Shows a rule to the caller, and says whether it binds `writer`.
    pub fn rule_details(&self, rule: &Rule, writer: &Caller) -> RuleDetails {
        let NamedRule {
            name, on, except, ..
        } = self.named_rule(rule);
        let except = self.manages(rule.on).then_some(except);
        let binds = binds(self.snapshot, rule, writer);
        RuleDetails::new((&rule.spec).into(), name, on, rule.mode, except, binds)
    }
}
