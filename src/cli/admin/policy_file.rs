//! Policy files: TOML, with `[[group]]`, `[[grant]]`, `[[rule]]` and `[[tag]]` tables.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use serde::Deserialize;
use serde_json::{Value, json};
use toml::Spanned;

use crate::config::text_file;
use crate::model::{Check, RuleKind, RuleMode};
use crate::wire::admin::{
    NamedGroup, NamedRule, NamedTag, ObjectPath, Ownerships, PolicyExport, PolicyGrant, Terms, Time,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    grant: Vec<Spanned<GrantEntry>>,
    #[serde(default)]
    rule: Vec<Spanned<RuleEntry>>,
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

/// What some files list.
#[derive(Default)]
pub struct Listed {
    pub grants: Vec<PolicyGrant>,
    pub rules: Vec<NamedRule>,
    /// `None` if no file speaks of them, so that pruning by files of grants leaves them alone.
    pub groups: Option<Vec<NamedGroup>>,
    pub tags: Option<Vec<NamedTag>>,
}

impl Listed {
    pub fn add(&mut self, path: &Path) -> Result<()> {
        let text = text_file::read(path)?;
        let tables = toml::de::Deserializer::from(text_file::parse_toml(path, &text)?);
        let file = File::deserialize(tables).map_err(|error| text_file::locate(path, &text, &error))?;
        let source = |offset| format!("{}, line {}", path.display(), text_file::line_at(&text, offset));
        let object = |on: &Spanned<OneOrMore>| match on.get_ref() {
            OneOrMore::One(dotted) => {
                dotted.parse().map_err(|why| anyhow!("{}: {why}", source(on.span().start)))
            }
            OneOrMore::More(names) => Ok(ObjectPath(names.clone())),
        };
        for entry in file.grant {
            let GrantEntry { principal, privilege, on, expires_at } = entry.get_ref();
            let end = |at: &Spanned<toml::Value>| {
                moment(at.get_ref()).map_err(|why| anyhow!("{}: {why}", source(at.span().start)))
            };
            let expires_at = expires_at.as_ref().map(end).transpose()?;
            let (source, on) = (source(entry.span().start), object(on)?);
            if principal.all().is_empty() || privilege.all().is_empty() {
                bail!("{source}: this grant has an empty list, and so gives nothing");
            }
            for principal in principal.all() {
                self.grants.extend(privilege.all().iter().map(|privilege| PolicyGrant {
                    principal: principal.clone(),
                    privilege: privilege.clone(),
                    on: on.clone(),
                    expires_at,
                    source: Some(source.clone()),
                    ..PolicyGrant::default()
                }));
            }
        }
        for entry in file.rule {
            let source = Some(source(entry.span().start));
            let RuleEntry { name, on, kind, r#ref, check, column, min, max, share, except, mode } =
                entry.into_inner();
            let [min, max, share] = [min, max, share].map(|value| value.as_ref().map(in_json));
            let terms = Terms { kind, r#ref, check, column, min, max, share };
            let except = except.map(|names| names.all().to_vec()).unwrap_or_default();
            self.rules.push(NamedRule::new(terms, name, object(&on)?, except, mode, source));
        }
        if let Some(entries) = file.group {
            self.groups.get_or_insert_default().extend(entries.into_iter().map(|entry| {
                let (source, GroupEntry { name, members, disabled }) =
                    (Some(source(entry.span().start)), entry.into_inner());
                NamedGroup { name, members: members.all().to_vec(), disabled, source }
            }));
        }
        let Some(entries) = file.tag else { return Ok(()) };
        let tags = self.tags.get_or_insert_default();
        for entry in entries {
            let (source, TagEntry { on, column, key, value }) =
                (source(entry.span().start), entry.into_inner());
            let tag = NamedTag { on: object(&on)?, column: None, key, value, source: Some(source.clone()) };
            match column.as_ref().map(OneOrMore::all) {
                None => tags.push(tag),
                Some([]) => bail!("{source}: this tag has an empty list of columns, and so is on nothing"),
                Some(names) => tags
                    .extend(names.iter().map(|name| NamedTag { column: Some(name.clone()), ..tag.clone() })),
            }
        }
        Ok(())
    }
}

fn moment(value: &toml::Value) -> Result<Time, String> {
    value
        .as_str()
        .map_or_else(
            || value.as_datetime().map_or_else(|| value.to_string(), ToString::to_string),
            str::to_owned,
        )
        .parse()
}

/// TOML has dates and times of its own.
fn in_json(value: &toml::Value) -> Value {
    if let toml::Value::Datetime(at) = value { at.to_string().into() } else { json!(value) }
}

fn in_toml(value: &Value) -> Option<toml::Value> {
    let number = value.as_i64().map(toml::Value::from).or(value.as_f64().map(toml::Value::from));
    number.or(value.as_str().map(toml::Value::from))
}

pub fn owns(Ownerships { principal, count, first }: &Ownerships) -> String {
    let others = if *count > 1 { format!(" and {} more", count - 1) } else { String::new() };
    format!("{principal} owns {first}{others}")
}

fn table(name: &str, fields: impl IntoIterator<Item = (&'static str, Option<toml::Value>)>) -> String {
    let lines = fields.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}", value?)));
    [format!("[[{name}]]")].into_iter().chain(lines).collect::<Vec<_>>().join("\n")
}

pub fn write(PolicyExport { grants, rules, groups, tags, owners }: &PolicyExport) -> String {
    let mut grouped = BTreeMap::<_, Vec<String>>::new();
    for grant in grants.iter().cloned() {
        grouped.entry((grant.on, grant.privilege, grant.expires_at)).or_default().push(grant.principal);
    }
    let text = |value: &dyn ToString| Some(toml::Value::from(value.to_string()));
    let grants = grouped.into_iter().map(|((on, privilege, end), principals)| {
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
            ("except", (!rule.except.is_empty()).then(|| rule.except.clone().into())),
            ("mode", rule.mode.filter(|mode| *mode != RuleMode::Refuse).and_then(|mode| text(&mode))),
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
    let tags = tags.iter().map(|NamedTag { on, column, key, value, .. }| {
        let (column, value) =
            (column.as_ref().and_then(|name| text(name)), text(value).filter(|_| !value.is_empty()));
        table("tag", [("on", text(on)), ("column", column), ("key", text(key)), ("value", value)])
    });
    let notes: Vec<_> = owners.iter().map(|owner| format!("# {}", owns(owner))).collect();
    let notes = Some(notes.join("\n")).filter(|notes| !notes.is_empty());
    groups.chain(grants).chain(rules).chain(tags).chain(notes).collect::<Vec<_>>().join("\n\n")
}
