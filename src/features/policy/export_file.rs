//! Writes an exported policy as a TOML file that `file` reads back.

use std::collections::BTreeMap;

use icefront_core::grants::{NamedGrant, Ownerships};
use icefront_core::rules::{NamedRule, RuleMode};
use serde_json::Value;

use super::types::{NamedGroup, PolicyExport};
use crate::features::tags::types::NamedTag;

/// Returns the text of a policy file. Owners are only comments in it, since no policy changes them.
pub(super) fn write(policy: &PolicyExport) -> String {
    let mut sections: Vec<_> = policy.groups.iter().map(group_table).collect();
    sections.extend(grant_tables(&policy.grants));
    sections.extend(policy.rules.iter().map(rule_table));
    sections.extend(policy.tags.iter().map(tag_table));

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
        if let Some(end) = expires_at {
            table.text("expires_at", &end);
        }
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

fn tag_table(tag: &NamedTag) -> String {
    let mut table = TomlTable::new("tag");
    table.text("on", &tag.on);
    if let Some(column) = &tag.column {
        table.text("column", column);
    }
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

    fn finish(self) -> String {
        self.0.join("\n")
    }
}
