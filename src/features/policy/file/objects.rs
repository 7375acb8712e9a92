//! The tables of a policy file that say what there is, and not who may do what.

use anyhow::{Result, bail};
use icefront_core::catalog::{Kind, Properties};
use icefront_core::maintenance::Orphans;
use serde::Deserialize;
use toml::Spanned;

use super::{OneOrMore, Source};
use crate::features::policy::types::{
    NamedComment, NamedDataset, NamedMaintenance, NamedNamespace, NamedPrincipal, NamedResource,
};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct NamespaceEntry {
    name: Spanned<OneOrMore>,
    comment: Option<String>,
    #[serde(default)]
    properties: toml::Table,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct DatasetEntry {
    name: Spanned<OneOrMore>,
    kind: Option<Kind>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ResourceEntry {
    name: Spanned<OneOrMore>,
    location: Option<String>,
    role: Option<String>,
    secret: Option<String>,
    system: Option<String>,
    address: Option<String>,
    credential: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PrincipalEntry {
    name: String,
    #[serde(default)]
    require_operation: bool,
    disabled: Option<bool>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CommentEntry {
    on: Spanned<OneOrMore>,
    text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct MaintenanceEntry {
    on: Spanned<OneOrMore>,
    keep: Option<String>,
    min_snapshots: Option<u32>,
    orphans: Option<Orphans>,
}

impl Source<'_> {
    pub(super) fn namespace(&self, entry: Spanned<NamespaceEntry>) -> Result<NamedNamespace> {
        let line = self.line_of(&entry);
        let entry = entry.into_inner();
        let mut properties = Properties::new();
        flatten(&mut properties, "", entry.properties)
            .map_err(|why| anyhow::anyhow!("{line}: {why}"))?;
        Ok(NamedNamespace {
            name: self.object(&entry.name)?,
            comment: entry.comment,
            properties,
            source: Some(line),
        })
    }

    pub(super) fn dataset(&self, entry: &Spanned<DatasetEntry>) -> Result<NamedDataset> {
        let DatasetEntry { name, kind } = entry.get_ref();
        Ok(NamedDataset {
            name: self.object(name)?,
            kind: *kind,
            source: Some(self.line_of(entry)),
        })
    }

    pub(super) fn resource(&self, entry: Spanned<ResourceEntry>) -> Result<NamedResource> {
        let source = Some(self.line_of(&entry));
        let ResourceEntry {
            name,
            location,
            role,
            secret,
            system,
            address,
            credential,
        } = entry.into_inner();
        Ok(NamedResource {
            name: self.object(&name)?,
            location,
            role,
            secret,
            system,
            address,
            credential,
            source,
        })
    }

    pub(super) fn principal(&self, entry: Spanned<PrincipalEntry>) -> NamedPrincipal {
        let source = Some(self.line_of(&entry));
        let PrincipalEntry {
            name,
            require_operation,
            disabled,
        } = entry.into_inner();
        NamedPrincipal {
            name,
            require_operation,
            disabled,
            source,
        }
    }

    pub(super) fn comment(&self, entry: Spanned<CommentEntry>) -> Result<NamedComment> {
        let source = Some(self.line_of(&entry));
        let CommentEntry { on, text } = entry.into_inner();
        Ok(NamedComment {
            on: self.object(&on)?,
            text,
            source,
        })
    }

    pub(super) fn maintenance(&self, entry: Spanned<MaintenanceEntry>) -> Result<NamedMaintenance> {
        let source = Some(self.line_of(&entry));
        let MaintenanceEntry {
            on,
            keep,
            min_snapshots,
            orphans,
        } = entry.into_inner();
        Ok(NamedMaintenance {
            on: self.object(&on)?,
            keep,
            min_snapshots,
            orphans,
            source,
        })
    }
}

/// To TOML, `icefront.rebuilds` without quotes is a table in a table. Here it is one key.
fn flatten(properties: &mut Properties, prefix: &str, table: toml::Table) -> Result<()> {
    for (key, value) in table {
        let key = format!("{prefix}{key}");
        let text = match value {
            toml::Value::Table(inner) => {
                flatten(properties, &format!("{key}."), inner)?;
                continue;
            }
            toml::Value::String(text) => text,
            toml::Value::Boolean(_) | toml::Value::Integer(_) => value.to_string(),
            _ => bail!("the property {key} must be a string in quotes"),
        };
        if properties.insert(key.clone(), text).is_some() {
            bail!("the property {key} is given twice");
        }
    }
    Ok(())
}
