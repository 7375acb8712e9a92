//! Policy files: TOML, with `[[group]]`, `[[grant]]`, `[[rule]]` and `[[tag]]` tables.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use icefront_core::catalog::ObjectPath;
use icefront_core::grants::Ownerships;
use icefront_core::rules::{Check, NamedRule, RuleFields, RuleKind, RuleMode};
use icefront_core::time::Time;
use icefront_runtime::config::text_file;
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::types::{NamedGroup, PolicyExport, PolicyGrant};
use crate::features::tags::types::NamedTag;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    grant: Option<Vec<Spanned<GrantEntry>>>,
    rule: Option<Vec<Spanned<RuleEntry>>>,
    group: Option<Vec<Spanned<GroupEntry>>>,
    tag: Option<Vec<Spanned<TagEntry>>>,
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
struct RuleEntry {
    name: String,
    on: Spanned<OneOrMore>,
    kind: RuleKind,
    r#ref: Option<String>,
    check: Option<Check>,
    column: Option<String>,
    min: Option<toml::Value>,
    max: Option<toml::Value>,
    share: Option<toml::Value>,
    except: Option<OneOrMore>,
    mode: Option<RuleMode>,
}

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

/// What some files list. A kind is `None` if no file speaks of it, so that pruning leaves it alone.
#[derive(Default)]
pub struct Listed {
    pub grants: Option<Vec<PolicyGrant>>,
    pub rules: Option<Vec<NamedRule>>,
    pub groups: Option<Vec<NamedGroup>>,
    pub tags: Option<Vec<NamedTag>>,
}

impl Listed {
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let text = text_file::read(path)?;
        let mut tables = text_file::parse_toml(path, &text)?;
        keep_numbers_as_typed(tables.get_mut());
        let tables = toml::de::Deserializer::from(tables);
        let file =
            File::deserialize(tables).map_err(|error| text_file::locate(path, &text, &error))?;
        let source = |offset| {
            format!(
                "{}, line {}",
                path.display(),
                text_file::line_at(&text, offset)
            )
        };
        let object = |on: &Spanned<OneOrMore>| match on.get_ref() {
            OneOrMore::One(dotted) => dotted
                .parse()
                .map_err(|why| anyhow!("{}: {why}", source(on.span().start))),
            OneOrMore::More(names) => Ok(ObjectPath(names.clone())),
        };
        if file.grant.is_some() {
            self.grants.get_or_insert_default();
        }
        if file.rule.is_some() {
            self.rules.get_or_insert_default();
        }
        for entry in file.grant.into_iter().flatten() {
            let GrantEntry {
                principal,
                privilege,
                on,
                expires_at,
            } = entry.get_ref();
            let end = |at: &Spanned<toml::Value>| {
                moment(at.get_ref()).map_err(|why| anyhow!("{}: {why}", source(at.span().start)))
            };
            let expires_at = expires_at.as_ref().map(end).transpose()?;
            let source = source(entry.span().start);
            let on = object(on)?;
            if principal.all().is_empty() || privilege.all().is_empty() {
                bail!("{source}: this grant has an empty list, and so gives nothing");
            }
            for principal in principal.all() {
                self.grants
                    .get_or_insert_default()
                    .extend(privilege.all().iter().map(|privilege| PolicyGrant {
                        principal: principal.clone(),
                        privilege: privilege.clone(),
                        on: on.clone(),
                        expires_at,
                        source: Some(source.clone()),
                        ..PolicyGrant::default()
                    }));
            }
        }
        for entry in file.rule.into_iter().flatten() {
            let source = Some(source(entry.span().start));
            let RuleEntry {
                name,
                on,
                kind,
                r#ref,
                check,
                column,
                min,
                max,
                share,
                except,
                mode,
            } = entry.into_inner();
            let [min, max, share] = [min, max, share].map(|value| value.as_ref().map(in_json));
            let terms = RuleFields {
                kind,
                r#ref,
                check,
                column,
                min,
                max,
                share,
            };
            let except = except.map(|names| names.all().to_vec()).unwrap_or_default();
            self.rules.get_or_insert_default().push(NamedRule::new(
                terms,
                name,
                object(&on)?,
                except,
                mode,
                source,
            ));
        }
        if let Some(entries) = file.group {
            self.groups
                .get_or_insert_default()
                .extend(entries.into_iter().map(|entry| {
                    let source = Some(source(entry.span().start));
                    let GroupEntry {
                        name,
                        members,
                        disabled,
                    } = entry.into_inner();
                    NamedGroup {
                        name,
                        members: members.all().to_vec(),
                        disabled,
                        source,
                    }
                }));
        }
        let Some(entries) = file.tag else {
            return Ok(());
        };
        let tags = self.tags.get_or_insert_default();
        for entry in entries {
            let source = source(entry.span().start);
            let TagEntry {
                on,
                column,
                key,
                value,
            } = entry.into_inner();
            let tag = NamedTag {
                on: object(&on)?,
                column: None,
                key,
                value,
                source: Some(source.clone()),
            };
            match column.as_ref().map(OneOrMore::all) {
                None => tags.push(tag),
                Some([]) => {
                    bail!("{source}: this tag has an empty list of columns, and so is on nothing")
                }
                Some(names) => tags.extend(names.iter().map(|name| NamedTag {
                    column: Some(name.clone()),
                    ..tag.clone()
                })),
            }
        }
        Ok(())
    }
}

/// Turns the numbers in rules' ranges into text. TOML's own have 64 bits, and a decimal column's have up to 38 digits.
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

fn moment(value: &toml::Value) -> Result<Time, String> {
    value
        .as_str()
        .map_or_else(
            || {
                value
                    .as_datetime()
                    .map_or_else(|| value.to_string(), ToString::to_string)
            },
            str::to_owned,
        )
        .parse()
}

/// TOML has dates and times of its own.
fn in_json(value: &toml::Value) -> Value {
    if let toml::Value::Datetime(at) = value {
        at.to_string().into()
    } else {
        json!(value)
    }
}

/// A whole number that TOML cannot hold is written as text. The only fraction is a share, which a float holds.
fn in_toml(value: &Value) -> Option<toml::Value> {
    match value {
        Value::Number(number) if number.is_f64() => number.as_f64().map(Into::into),
        Value::Number(number) => Some(
            number
                .as_i64()
                .map_or_else(|| number.to_string().into(), Into::into),
        ),
        _ => value.as_str().map(Into::into),
    }
}

pub fn owns(
    Ownerships {
        principal,
        count,
        first,
    }: &Ownerships,
) -> String {
    let others = if *count > 1 {
        format!(" and {} more", count - 1)
    } else {
        String::new()
    };
    format!("{principal} owns {first}{others}")
}

fn table(
    name: &str,
    fields: impl IntoIterator<Item = (&'static str, Option<toml::Value>)>,
) -> String {
    let lines = fields
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key} = {}", value?)));
    [format!("[[{name}]]")]
        .into_iter()
        .chain(lines)
        .collect::<Vec<_>>()
        .join("\n")
}

pub fn write(
    PolicyExport {
        grants,
        rules,
        groups,
        tags,
        owners,
    }: &PolicyExport,
) -> String {
    let mut grouped = BTreeMap::<_, Vec<String>>::new();
    for grant in grants.iter().cloned() {
        grouped
            .entry((grant.on, grant.privilege, grant.expires_at))
            .or_default()
            .push(grant.principal);
    }
    let text = |value: &dyn ToString| Some(toml::Value::from(value.to_string()));
    let grants = grouped
        .into_iter()
        .map(|((on, privilege, end), principals)| {
            table(
                "grant",
                [
                    ("on", text(&on)),
                    ("privilege", text(&privilege)),
                    ("principal", Some(principals.into())),
                    ("expires_at", end.and_then(|end| text(&end))),
                ],
            )
        });
    let rules = rules.iter().map(|rule| {
        let fields = [
            ("name", text(&rule.name)),
            ("on", text(&rule.on)),
            ("kind", text(&rule.kind)),
            ("ref", rule.r#ref.as_ref().and_then(|name| text(name))),
            ("check", rule.check.and_then(|check| text(&check))),
            ("column", rule.column.as_ref().and_then(|name| text(name))),
            ("min", rule.min.as_ref().and_then(in_toml)),
            ("max", rule.max.as_ref().and_then(in_toml)),
            ("share", rule.share.as_ref().and_then(in_toml)),
            (
                "except",
                (!rule.except.is_empty()).then(|| rule.except.clone().into()),
            ),
            (
                "mode",
                rule.mode
                    .filter(|mode| *mode != RuleMode::Refuse)
                    .and_then(|mode| text(&mode)),
            ),
        ];
        table("rule", fields)
    });
    let groups = groups.iter().map(|group| {
        table(
            "group",
            [
                ("name", text(&group.name)),
                ("members", Some(group.members.clone().into())),
                ("disabled", group.disabled.map(Into::into)),
            ],
        )
    });
    let tags = tags.iter().map(
        |NamedTag {
             on,
             column,
             key,
             value,
             ..
         }| {
            let column = column.as_ref().and_then(|name| text(name));
            let value = text(value).filter(|_| !value.is_empty());
            table(
                "tag",
                [
                    ("on", text(on)),
                    ("column", column),
                    ("key", text(key)),
                    ("value", value),
                ],
            )
        },
    );
    let notes: Vec<_> = owners
        .iter()
        .map(|owner| format!("# {}", owns(owner)))
        .collect();
    let notes = Some(notes.join("\n")).filter(|notes| !notes.is_empty());
    groups
        .chain(grants)
        .chain(rules)
        .chain(tags)
        .chain(notes)
        .collect::<Vec<_>>()
        .join("\n\n")
}
