//! Reads policy files: TOML, with a table such as `[[grant]]` for each entry.

mod objects;

use std::iter::once;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use icefront_core::catalog::ObjectPath;
use icefront_core::restrictions::{NamedMask, NamedRestriction, NamedRows};
use icefront_core::rules::{NamedRule, RuleFields, RuleKind, RuleMode};
use icefront_core::time::Time;
use icefront_runtime::config::text_file;
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use self::objects::{
    CommentEntry, DatasetEntry, MaintenanceEntry, NamespaceEntry, PrincipalEntry, ResourceEntry,
};
use super::types::{NamedGroup, Policy, PolicyGrant};
use crate::features::tags::types::NamedTag;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    grant: Option<Vec<Spanned<GrantEntry>>>,
    rule: Option<Vec<Spanned<RuleEntry>>>,
    restriction: Option<Vec<Spanned<RestrictionEntry>>>,
    group: Option<Vec<Spanned<GroupEntry>>>,
    tag: Option<Vec<Spanned<TagEntry>>>,
    namespace: Option<Vec<Spanned<NamespaceEntry>>>,
    dataset: Option<Vec<Spanned<DatasetEntry>>>,
    resource: Option<Vec<Spanned<ResourceEntry>>>,
    principal: Option<Vec<Spanned<PrincipalEntry>>>,
    comment: Option<Vec<Spanned<CommentEntry>>>,
    maintenance: Option<Vec<Spanned<MaintenanceEntry>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GroupEntry {
    name: String,
    members: OneOrMore,
    disabled: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct TagEntry {
    on: Spanned<OneOrMore>,
    column: Option<OneOrMore>,
    key: String,
    #[serde(default)]
    value: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct GrantEntry {
    principal: OneOrMore,
    privilege: OneOrMore,
    on: Spanned<OneOrMore>,
    expires_at: Option<Spanned<toml::Value>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RestrictionEntry {
    name: String,
    on: Spanned<OneOrMore>,
    except: Option<OneOrMore>,
    rows: Option<Vec<RowsEntry>>,
    #[serde(default)]
    masks: Vec<NamedMask>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RowsEntry {
    to: OneOrMore,
    r#where: String,
}

/// Declares a `[[rule]]` table, with each field that some kind of rule takes.
macro_rules! declare_rule_entry {
    (
        typed { $($(#[doc = $typed_doc:literal])+ #[arg $typed_arg:tt] $typed:ident: $type:ty,)+ }
        scalars { $($(#[doc = $scalar_doc:literal])+ #[arg $scalar_arg:tt] $scalar:ident,)+ }
    ) => {
        #[derive(Deserialize)]
        #[serde(deny_unknown_fields)]
        struct RuleEntry {
            name: String,
            on: Spanned<OneOrMore>,
            kind: RuleKind,
            $($typed: Option<$type>,)+
            $($scalar: Option<toml::Value>,)+
            except: Option<OneOrMore>,
            mode: Option<RuleMode>,
        }

        impl RuleEntry {
            fn fields(&self) -> RuleFields {
                RuleFields {
                    kind: self.kind,
                    $($typed: self.$typed.clone(),)+
                    $($scalar: self.$scalar.as_ref().map(to_json_value),)+
                }
            }
        }
    };
}

icefront_core::rule_fields!(declare_rule_entry! {});

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string in quotes, or a list of them")]
enum OneOrMore {
    One(String),
    More(Vec<String>),
}

impl OneOrMore {
    fn all(&self) -> &[String] {
        match self {
            Self::One(one) => std::slice::from_ref(one),
            Self::More(more) => more,
        }
    }
}

/// Reads one file, and adds what it lists to a policy. A kind stays `None` if no file speaks of it,
/// so that pruning leaves it alone.
pub fn add_to(policy: &mut Policy, path: &Path) -> Result<()> {
    let text = text_file::read(path)?;
    let mut tables = text_file::parse_toml(path, &text)?;
    keep_numbers_as_typed(tables.get_mut());
    let tables = toml::de::Deserializer::from(tables);
    let file = File::deserialize(tables)
        .map_err(|error| text_file::locate_toml_error(path, &text, &error))?;

    let source = Source { path, text: &text };
    add(&mut policy.grants, file.grant, |entry| {
        source.grants(&entry)
    })?;
    add(&mut policy.rules, file.rule, |entry| {
        source.rule(entry).map(once)
    })?;
    add(&mut policy.restrictions, file.restriction, |entry| {
        source.restriction(entry).map(once)
    })?;
    add(&mut policy.groups, file.group, |entry| {
        Ok(once(source.group(entry)))
    })?;
    add(&mut policy.tags, file.tag, |entry| source.tags(entry))?;
    add(&mut policy.namespaces, file.namespace, |entry| {
        source.namespace(entry).map(once)
    })?;
    add(&mut policy.datasets, file.dataset, |entry| {
        source.dataset(&entry).map(once)
    })?;
    add(&mut policy.resources, file.resource, |entry| {
        source.resource(entry).map(once)
    })?;
    add(&mut policy.principals, file.principal, |entry| {
        Ok(once(source.principal(entry)))
    })?;
    add(&mut policy.comments, file.comment, |entry| {
        source.comment(entry).map(once)
    })?;
    add(&mut policy.maintenance, file.maintenance, |entry| {
        source.maintenance(entry).map(once)
    })
}

/// Adds the items that a file's tables of one kind stand for.
fn add<Entry, Items: IntoIterator>(
    listed: &mut Option<Vec<Items::Item>>,
    entries: Option<Vec<Entry>>,
    read: impl Fn(Entry) -> Result<Items>,
) -> Result<()> {
    if let Some(entries) = entries {
        let listed = listed.get_or_insert_default();
        for entry in entries {
            listed.extend(read(entry)?);
        }
    }
    Ok(())
}

/// A file that is being read. It turns the file's tables into the API's items, each with its line.
struct Source<'f> {
    path: &'f Path,
    text: &'f str,
}

impl Source<'_> {
    /// Returns a grant for each of the table's principals and privileges.
    fn grants(&self, entry: &Spanned<GrantEntry>) -> Result<Vec<PolicyGrant>> {
        let line = self.line_of(entry);
        let entry = entry.get_ref();
        let expires_at = entry
            .expires_at
            .as_ref()
            .map(|end| self.time(end))
            .transpose()?;
        let on = self.object(&entry.on)?;
        if entry.principal.all().is_empty() || entry.privilege.all().is_empty() {
            bail!("{line}: this grant has an empty list, and so gives nothing");
        }

        let mut grants = Vec::new();
        for principal in entry.principal.all() {
            for privilege in entry.privilege.all() {
                grants.push(PolicyGrant {
                    principal: principal.clone(),
                    privilege: privilege.clone(),
                    on: on.clone(),
                    expires_at,
                    source: Some(line.clone()),
                    ..PolicyGrant::default()
                });
            }
        }
        Ok(grants)
    }

    fn rule(&self, entry: Spanned<RuleEntry>) -> Result<NamedRule> {
        let line = self.line_of(&entry);
        let entry = entry.into_inner();
        let fields = entry.fields();
        let on = self.object(&entry.on)?;
        let except = entry
            .except
            .map(|names| names.all().to_vec())
            .unwrap_or_default();
        Ok(NamedRule::new(
            fields,
            entry.name,
            on,
            except,
            entry.mode,
            Some(line),
        ))
    }

    fn restriction(&self, entry: Spanned<RestrictionEntry>) -> Result<NamedRestriction> {
        let line = self.line_of(&entry);
        let entry = entry.into_inner();
        let named = |rows: RowsEntry| NamedRows {
            to: rows.to.all().to_vec(),
            r#where: rows.r#where,
        };
        Ok(NamedRestriction {
            name: entry.name,
            on: self.object(&entry.on)?,
            except: entry
                .except
                .map(|names| names.all().to_vec())
                .unwrap_or_default(),
            rows: entry.rows.map(|rows| rows.into_iter().map(named).collect()),
            masks: entry.masks,
            source: Some(line),
        })
    }

    fn group(&self, entry: Spanned<GroupEntry>) -> NamedGroup {
        let line = self.line_of(&entry);
        let entry = entry.into_inner();
        NamedGroup {
            name: entry.name,
            members: entry.members.all().to_vec(),
            disabled: entry.disabled,
            source: Some(line),
        }
    }

    /// Returns a tag for each of the table's columns, or one on its object if it names none.
    fn tags(&self, entry: Spanned<TagEntry>) -> Result<Vec<NamedTag>> {
        let line = self.line_of(&entry);
        let entry = entry.into_inner();
        let tag = NamedTag {
            on: self.object(&entry.on)?,
            column: None,
            key: entry.key,
            value: entry.value,
            source: Some(line.clone()),
        };
        let Some(columns) = entry.column else {
            return Ok(vec![tag]);
        };
        if columns.all().is_empty() {
            bail!("{line}: this tag has an empty list of columns, and so is on nothing");
        }
        let on_column = |name: &String| NamedTag {
            column: Some(name.clone()),
            ..tag.clone()
        };
        Ok(columns.all().iter().map(on_column).collect())
    }

    /// Reads an object's path: a dotted string, or a list of names.
    fn object(&self, on: &Spanned<OneOrMore>) -> Result<ObjectPath> {
        match on.get_ref() {
            OneOrMore::One(dotted) => dotted
                .parse()
                .map_err(|why| anyhow!("{}: {why}", self.line_of(on))),
            OneOrMore::More(names) => Ok(ObjectPath(names.clone())),
        }
    }

    /// Reads a time, whether it is in quotes or is one of TOML's own.
    fn time(&self, value: &Spanned<toml::Value>) -> Result<Time> {
        let text = match value.get_ref() {
            toml::Value::String(text) => text.clone(),
            toml::Value::Datetime(at) => at.to_string(),
            other => other.to_string(),
        };
        text.parse()
            .map_err(|why| anyhow!("{}: {why}", self.line_of(value)))
    }

    /// Says where something is, such as `grants.toml, line 7`.
    fn line_of<T>(&self, item: &Spanned<T>) -> String {
        let line = text_file::line_at(self.text, item.span().start);
        format!("{}, line {line}", self.path.display())
    }
}

/// Turns the numbers in rules' ranges into text. TOML's own have 64 bits, and a decimal column's
/// have up to 38 digits.
fn keep_numbers_as_typed(file: &mut DeTable<'_>) {
    let Some(DeValue::Array(rules)) = file.get_mut("rule").map(Spanned::get_mut) else {
        return;
    };
    for rule in rules.iter_mut() {
        let DeValue::Table(fields) = rule.get_mut() else {
            continue;
        };
        for (_, value) in fields
            .iter_mut()
            .filter(|(key, _)| matches!(&**key.get_ref(), "min" | "max"))
        {
            let typed = match value.get_ref() {
                DeValue::Float(number) => number.as_str(),
                DeValue::Integer(number) if number.radix() == 10 => number.as_str(),
                _ => continue,
            };
            *value.get_mut() = DeValue::String(typed.trim_start_matches('+').to_owned().into());
        }
    }
}

/// Converts a rule's field. TOML's own dates and times become text.
fn to_json_value(value: &toml::Value) -> Value {
    if let toml::Value::Datetime(at) = value {
        at.to_string().into()
    } else {
        json!(value)
    }
}
