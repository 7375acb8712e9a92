//! Writes an exported policy as a TOML file that `file` reads back.

use std::collections::BTreeMap;

use icefront_core::grants::{NamedGrant, Ownerships};
use icefront_core::restrictions::NamedRestriction;
use icefront_core::rules::{NamedRule, RuleMode};
use serde::Serialize;
use serde_json::Value;

use super::types::{
    NamedComment, NamedDataset, NamedGroup, NamedMaintenance, NamedNamespace, NamedPrincipal,
    NamedResource, PolicyExport,
};
use crate::features::tags::types::NamedTag;

/// Returns the text of a policy file. Owners are only comments in it, since no policy changes them.
pub(super) fn write(policy: &PolicyExport) -> String {
    let mut sections: Vec<_> = policy.namespaces.iter().map(namespace_table).collect();
    sections.extend(policy.resources.iter().map(resource_table));
    sections.extend(policy.datasets.iter().map(dataset_table));
    sections.extend(policy.principals.iter().map(principal_table));
    sections.extend(policy.groups.iter().map(group_table));
    sections.extend(grant_tables(&policy.grants));
    sections.extend(policy.rules.iter().map(rule_table));
    sections.extend(policy.restrictions.iter().map(restriction_table));
    sections.extend(policy.tags.iter().map(tag_table));
    sections.extend(policy.comments.iter().map(comment_table));
    sections.extend(policy.maintenance.iter().map(maintenance_table));

    let owners: Vec<_> = policy
        .owners
        .iter()
        .map(|owner| format!("# {}", describe_owner(owner)))
        .collect();
    if !owners.is_empty() {
        sections.push(owners.join("\n"));
    }
    sections.join("\n\n")
}

/// Says what a principal owns, such as `ann owns main.sales and 2 more`.
pub(super) fn describe_owner(owner: &Ownerships) -> String {
    let Ownerships {
        principal,
        count,
        first,
    } = owner;
    if *count > 1 {
        format!("{principal} owns {first} and {} more", count - 1)
    } else {
        format!("{principal} owns {first}")
    }
}

fn namespace_table(namespace: &NamedNamespace) -> String {
    let mut table = TomlTable::new("namespace");
    table.text("name", &namespace.name);
    table.optional_text("comment", namespace.comment.as_ref());
    if !namespace.properties.is_empty() {
        table.value("properties", namespace.properties.clone());
    }
    table.finish()
}

fn resource_table(resource: &NamedResource) -> String {
    let mut table = TomlTable::new("resource");
    table.text("name", &resource.name);
    table.optional_text("location", resource.location.as_ref());
    table.optional_text("role", resource.role.as_ref());
    table.optional_text("secret", resource.secret.as_ref());
    table.optional_text("system", resource.system.as_ref());
    table.optional_text("address", resource.address.as_ref());
    table.optional_text("credential", resource.credential.as_ref());
    table.finish()
}

fn dataset_table(dataset: &NamedDataset) -> String {
    let mut table = TomlTable::new("dataset");
    table.text("name", &dataset.name);
    table.optional_text("kind", dataset.kind.as_ref());
    table.finish()
}

fn principal_table(principal: &NamedPrincipal) -> String {
    let mut table = TomlTable::new("principal");
    table.text("name", &principal.name);
    if principal.require_operation {
        table.value("require_operation", true);
    }
    if let Some(disabled) = principal.disabled {
        table.value("disabled", disabled);
    }
    table.finish()
}

fn comment_table(comment: &NamedComment) -> String {
    let mut table = TomlTable::new("comment");
    table.text("on", &comment.on);
    table.text("text", &comment.text);
    table.finish()
}

fn maintenance_table(setting: &NamedMaintenance) -> String {
    let mut table = TomlTable::new("maintenance");
    table.text("on", &setting.on);
    table.optional_text("keep", setting.keep.as_ref());
    if let Some(count) = setting.min_snapshots {
        table.value("min_snapshots", count);
    }
    table.optional_text("orphans", setting.orphans.as_ref());
    table.finish()
}

fn group_table(group: &NamedGroup) -> String {
    let mut table = TomlTable::new("group");
    table.text("name", &group.name);
    table.value("members", group.members.clone());
    if let Some(disabled) = group.disabled {
        table.value("disabled", disabled);
    }
    table.finish()
}

/// Grants that differ only in their principal share a table.
fn grant_tables(grants: &[NamedGrant]) -> Vec<String> {
    let mut grouped = BTreeMap::<_, Vec<String>>::new();
    for grant in grants {
        let key = (&grant.on, &grant.privilege, grant.expires_at);
        grouped
            .entry(key)
            .or_default()
            .push(grant.principal.clone());
    }

    let mut tables = Vec::new();
    for ((on, privilege, expires_at), principals) in grouped {
        let mut table = TomlTable::new("grant");
        table.text("on", on);
        table.text("privilege", privilege);
        table.value("principal", principals);
        table.optional_text("expires_at", expires_at.as_ref());
        tables.push(table.finish());
    }
    tables
}

fn rule_table(rule: &NamedRule) -> String {
    let mut table = TomlTable::new("rule");
    table.text("name", &rule.name);
    table.text("on", &rule.on);
    table.text("kind", &rule.kind);
    for (name, value) in rule.rule_fields().values() {
        if let Some(value) = value.as_ref().and_then(to_toml) {
            table.value(name, value);
        }
    }
    if !rule.except.is_empty() {
        table.value("except", rule.except.clone());
    }
    if let Some(mode) = rule.mode.filter(|mode| *mode != RuleMode::Refuse) {
        table.text("mode", &mode);
    }
    table.finish()
}

fn restriction_table(restriction: &NamedRestriction) -> String {
    let mut table = TomlTable::new("restriction");
    table.text("name", &restriction.name);
    table.text("on", &restriction.on);
    if !restriction.except.is_empty() {
        table.value("except", restriction.except.clone());
    }
    if let Some(rows) = &restriction.rows {
        table.inline_tables("rows", rows);
    }
    if !restriction.masks.is_empty() {
        table.inline_tables("masks", &restriction.masks);
    }
    table.finish()
}

fn tag_table(tag: &NamedTag) -> String {
    let mut table = TomlTable::new("tag");
    table.text("on", &tag.on);
    table.optional_text("column", tag.column.as_ref());
    table.text("key", &tag.key);
    if !tag.value.is_empty() {
        table.text("value", &tag.value);
    }
    table.finish()
}

/// Converts a rule's field. A whole number that TOML cannot hold is written as text. The only
/// fraction is a share, which a float holds.
fn to_toml(value: &Value) -> Option<toml::Value> {
    match value {
        Value::Number(number) if number.is_f64() => number.as_f64().map(Into::into),
        Value::Number(number) => Some(match number.as_i64() {
            Some(whole) => whole.into(),
            None => number.to_string().into(),
        }),
        _ => value.as_str().map(Into::into),
    }
}

/// The lines of one `[[name]]` table, in the order in which they were added.
struct TomlTable(Vec<String>);

impl TomlTable {
    fn new(name: &str) -> Self {
        Self(vec![format!("[[{name}]]")])
    }

    fn value(&mut self, key: &str, value: impl Into<toml::Value>) {
        self.0.push(format!("{key} = {}", value.into()));
    }

    fn text(&mut self, key: &str, value: &impl ToString) {
        self.value(key, value.to_string());
    }

    fn optional_text(&mut self, key: &str, value: Option<&impl ToString>) {
        if let Some(value) = value {
            self.text(key, value);
        }
    }

    /// Adds a list with a line for each item.
    fn inline_tables(&mut self, key: &str, items: &[impl Serialize]) {
        self.0.push(format!("{key} = ["));
        let values = items.iter().flat_map(toml::Value::try_from);
        self.0.extend(values.map(|value| format!("  {value},")));
        self.0.push("]".to_owned());
    }

    fn finish(self) -> String {
        self.0.join("\n")
    }
}
