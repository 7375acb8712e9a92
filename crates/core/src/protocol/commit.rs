//! Commit bodies: what each change asks for, and where its stamp goes.

use uuid::Uuid;

use super::json::{Body, Object};
use super::splice::Splice;
use super::updates::{Step, Updates};
use super::{create, rest, view};
use crate::catalog::{Container, Ident, Kind, Properties, Totals};
use crate::error::{Error, Result};
use crate::grants::{Privilege, Privileges};
use crate::ledger::{AddedSnapshot, MAIN};

const NAME_MAPPING: &str = "schema.name-mapping.default";

const DATA_UPDATES: &[&str] = &[
    "add-snapshot",
    "set-snapshot-ref",
    "remove-snapshots",
    "remove-snapshot-ref",
    "set-statistics",
    "remove-statistics",
    "set-partition-statistics",
    "remove-partition-statistics",
];
const TABLE_UPDATES: &[&str] = &[
    "set-current-schema",
    "add-spec",
    "set-default-spec",
    "add-sort-order",
    "set-default-sort-order",
    "remove-partition-specs",
    "remove-schemas",
    "add-encryption-key",
    "remove-encryption-key",
];
const VIEW_UPDATES: &[&str] = &["add-view-version", "set-current-view-version"];
const SHARED_UPDATES: &[&str] = &[
    "assign-uuid",
    "upgrade-format-version",
    "add-schema",
    "set-location",
    "set-properties",
    "remove-properties",
];
const TABLE_REQUIREMENTS: &[&str] = &[
    "assert-create",
    "assert-table-uuid",
    "assert-ref-snapshot-id",
    "assert-last-assigned-field-id",
    "assert-current-schema-id",
    "assert-last-assigned-partition-id",
    "assert-default-spec-id",
    "assert-default-sort-order-id",
];

/// What a commit's route says about its body.
#[derive(Clone, Debug)]
pub enum Shape {
    One(Kind, Ident),
    Transaction,
}

pub struct NewSnapshot<'a> {
    pub object: Object<'a>,
    pub added: AddedSnapshot,
    pub summary: Object<'a>,
    /// `append`, `overwrite` and so on.
    pub operation: String,
}

/// The part of a commit that concerns one dataset.
pub struct TableCommit<'a> {
    object: Object<'a>,
    pub kind: Kind,
    pub ident: Ident,
    pub needs: Privileges,
    pub updates: Updates<'a>,
    /// Whether it changes columns, the comment or a view's text, or moves `main` to an older snapshot.
    pub reshapes: bool,
    /// Those of the snapshot that it adds to `main`.
    pub totals: Option<Totals>,
    /// Its first updates, in words for the ledger.
    pub described: Vec<String>,
    pub assigned_uuid: Option<Uuid>,
    pub locations: Vec<String>,
    /// The manifest lists and statistics files that it adds.
    pub files: Vec<String>,
    pub properties_set: Properties,
    pub properties_removed: Vec<String>,
    pub snapshots: Vec<NewSnapshot<'a>>,
    pub sort_orders_added: Vec<&'a str>,
    view_versions: Vec<view::Version<'a>>,
    /// Updates that set the location to the catalog's own choice, as when Trino replaces a view. It stays where it is.
    moves_to_default: Vec<&'a str>,
}

pub fn read<'a>(body: &'a Body, shape: &Shape, max_tables: usize) -> Result<Vec<TableCommit<'a>>> {
    let object = body.object()?;
    let Shape::One(kind, named) = shape else {
        return read_transaction(&object, max_tables);
    };
    if let Some(identifier) = object.object("identifier")? {
        let in_body = rest::ident(&identifier)?;
        if !in_body.means_the_same_as(named) {
            return Err(Error::bad_request(format!(
                "The body names {in_body}, but the path names {named}"
            )));
        }
    }
    Ok(vec![TableCommit::read(object, *kind, named.clone())?])
}

const MAX_DESCRIBED: usize = 20;

/// An update in a few words. There are none for adding a snapshot to `main`, which is what most commits do.
fn describe(update: &Object<'_>, action: &str, added: &[NewSnapshot<'_>]) -> Option<String> {
    let text = |key| update.get::<String>(key).ok().flatten().unwrap_or_default();
    Some(match action {
        "add-snapshot" => return None,
        "set-snapshot-ref" => {
            let name = text("ref-name");
            let id = update.get::<i64>("snapshot-id").ok()??;
            if name == MAIN && added.iter().any(|snapshot| snapshot.added.id == id) {
                return None;
            }
            format!("set {} {name} to {id}", text("type"))
        }
        "remove-snapshot-ref" => format!("remove ref {}", text("ref-name")),
        "remove-snapshots" => match update.elements("snapshot-ids").unwrap_or_default().len() {
            1 => "expire 1 snapshot".to_owned(),
            count => format!("expire {count} snapshots"),
        },
        _ => action.replace('-', " "),
    })
}

fn read_transaction<'a>(object: &Object<'a>, max_tables: usize) -> Result<Vec<TableCommit<'a>>> {
    let changes = object.elements("table-changes")?;
    if !(1..=max_tables).contains(&changes.len()) {
        return Err(Error::bad_request(format!(
            "A transaction has 1 to {max_tables} `table-changes` (icefront's limits.transaction_tables), not {}",
            changes.len()
        )));
    }
    let read_one = |raw| {
        let change = Object::parse(raw, "table-changes")?;
        let ident = rest::ident(&change.require_object("identifier")?)?;
        TableCommit::read(change, Kind::Table, ident)
    };
    changes.into_iter().map(read_one).collect()
}

impl<'a> TableCommit<'a> {
    fn read(object: Object<'a>, kind: Kind, ident: Ident) -> Result<Self> {
        object
            .raw("updates")
            .ok_or_else(|| object.missing("updates"))?;
        let requirements = object.elements("requirements")?;
        let updates = object.elements("updates")?;
        let mut change = Self {
            object,
            kind,
            ident,
            needs: Privileges::NONE,
            updates: Updates::default(),
            reshapes: false,
            totals: None,
            described: Vec::new(),
            assigned_uuid: None,
            locations: Vec::new(),
            files: Vec::new(),
            properties_set: Properties::new(),
            properties_removed: Vec::new(),
            snapshots: Vec::new(),
            sort_orders_added: Vec::new(),
            view_versions: Vec::new(),
            moves_to_default: Vec::new(),
        };
        for raw in requirements {
            change.read_requirement(&Object::parse(raw, "a requirement")?)?;
        }
        for raw in updates {
            change.read_update(&Object::parse(raw, "an update")?)?;
        }
        Ok(change)
    }

    fn read_requirement(&mut self, requirement: &Object<'_>) -> Result<()> {
        let name: String = requirement.require("type")?;
        let known = match self.kind {
            Kind::Table => TABLE_REQUIREMENTS,
            Kind::View => &["assert-view-uuid"],
        };
        if !known.contains(&name.as_str()) {
            return Err(Error::bad_request(format!(
                "Unknown {} requirement {name:?}",
                self.kind
            )));
        }
        self.updates.read_requirement(requirement, &name)
    }

    fn read_update(&mut self, update: &Object<'a>) -> Result<()> {
        let action: String = update.require("action")?;
        let is = |list: &[&str]| list.contains(&action.as_str());
        let privilege = match self.kind {
            Kind::Table if is(DATA_UPDATES) => Privilege::WriteData,
            Kind::Table if is(TABLE_UPDATES) || is(SHARED_UPDATES) => Privilege::WriteProperties,
            Kind::View if is(VIEW_UPDATES) || is(SHARED_UPDATES) => Privilege::WriteProperties,
            kind => {
                return Err(Error::bad_request(format!(
                    "Unknown {kind} update {action:?}"
                )));
            }
        };
        self.updates.read_update(update, &action)?;
        if !self.updates.creates && self.described.len() < MAX_DESCRIBED {
            self.described
                .extend(describe(update, &action, &self.snapshots));
        }
        self.reshapes |= matches!(
            action.as_str(),
            "set-current-schema" | "set-current-view-version"
        );
        match action.as_str() {
            "set-snapshot-ref" | "remove-snapshot-ref"
                if update.require::<String>("ref-name")? == MAIN =>
            {
                let id: Option<i64> = update.get("snapshot-id")?;
                let added = self
                    .snapshots
                    .last()
                    .filter(|snapshot| Some(snapshot.added.id) == id);
                self.totals = added
                    .map(|snapshot| Totals::from_summary(|key| snapshot.summary.get(key).ok()?));
                self.reshapes |= added.is_none();
            }
            "set-properties" | "remove-properties" => return self.read_properties(update, &action),
            "assign-uuid" => self.assigned_uuid = Some(update.require("uuid")?),
            "set-location" => match update.require::<String>("location")? {
                location if Container::is_default_location(&location) => {
                    self.moves_to_default.push(update.text);
                }
                location => self.locations.push(location),
            },
            "add-snapshot" => {
                let snapshot = NewSnapshot::read(update.require_object("snapshot")?)?;
                self.files.push(snapshot.added.manifest_list.clone());
                let AddedSnapshot { id, parent, .. } = snapshot.added;
                self.updates.steps.push(Step::AddSnapshot {
                    id,
                    parent,
                    operation: snapshot.operation.clone(),
                });
                self.snapshots.push(snapshot);
            }
            "set-statistics" | "set-partition-statistics" => {
                let key = if action == "set-statistics" {
                    "statistics"
                } else {
                    "partition-statistics"
                };
                self.files
                    .push(update.require_object(key)?.require("statistics-path")?);
            }
            "add-sort-order" => self
                .sort_orders_added
                .push(update.require_object("sort-order")?.text),
            "add-view-version" => {
                self.view_versions
                    .push(view::Version::read(update.require_object("view-version")?)?);
            }
            _ => {}
        }
        self.needs |= privilege.into();
        Ok(())
    }

    /// Java also reads these under their former keys, `updated` and `removed`.
    fn read_properties(&mut self, update: &Object<'_>, action: &str) -> Result<()> {
        let mut keys = Vec::new();
        if action == "set-properties" {
            for properties in [update.properties("updates")?, update.properties("updated")?] {
                self.locations.extend(create::path_properties(&properties));
                keys.extend(properties.keys().cloned());
                self.properties_set.extend(properties);
            }
        } else {
            keys = [update.strings("removals")?, update.strings("removed")?].concat();
            self.properties_removed.extend(keys.iter().cloned());
        }
        for key in keys {
            self.reshapes |= key == "comment";
            let is_data = self.kind == Kind::Table && key == NAME_MAPPING;
            self.needs |= if is_data {
                Privilege::WriteData
            } else {
                Privilege::WriteProperties
            }
            .into();
        }
        Ok(())
    }

    pub fn requirements(&self) -> Result<Vec<Object<'a>>> {
        self.object.objects("requirements")
    }

    pub fn update_count(&self) -> usize {
        self.object.elements("updates").map_or(0, |all| all.len())
    }

    /// An upstream that keeps no stages would otherwise make a table with another UUID and location, or with none.
    pub fn assign_uuid_if_none(&self, splice: &mut Splice<'a>, table: Uuid) {
        if let (None, Some(updates)) = (self.assigned_uuid, self.object.raw("updates")) {
            splice.prepend(
                updates,
                &format!(r#"{{"action":"assign-uuid","uuid":"{table}"}}"#),
            );
        }
    }

    /// Puts in the upstream's identifier, where the client gave its own.
    pub fn address(&self, splice: &mut Splice<'a>, identifier: String) {
        if self.object.raw("identifier").is_some() {
            splice.set(&self.object, "identifier", identifier);
        }
        for version in &self.view_versions {
            version.carry_namespace(splice);
        }
        for update in &self.moves_to_default {
            splice.replace(update, r#"{"action":"set-properties","updates":{}}"#);
        }
    }
}

impl<'a> NewSnapshot<'a> {
    fn read(snapshot: Object<'a>) -> Result<Self> {
        let summary = snapshot.require_object("summary")?;
        let added = AddedSnapshot {
            id: snapshot.require("snapshot-id")?,
            parent: snapshot.get("parent-snapshot-id")?,
            sequence_number: snapshot.get("sequence-number")?.unwrap_or(0),
            manifest_list: snapshot.require("manifest-list")?,
        };
        Ok(Self {
            added,
            operation: summary.require("operation")?,
            summary,
            object: snapshot,
        })
    }
}
