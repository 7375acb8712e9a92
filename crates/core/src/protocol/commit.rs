//! Reads the body of a commit: what it asks for in each dataset, and which privileges that needs.

use uuid::Uuid;

use super::json::{Body, Object};
use super::splice::Splice;
use super::updates::{Step, Updates};
use super::{create, rest, view};
use crate::catalog::{Container, Ident, Kind, Properties, Totals};
use crate::error::{Error, Result};
use crate::grants::{Privilege, Privileges};
use crate::ledger::{AddedSnapshot, DescribedUpdate, MAIN};

/// The property that maps the columns of data files to fields. Setting it counts as writing data.
const NAME_MAPPING: &str = "schema.name-mapping.default";
/// The most updates of one commit that the ledger describes.
const MAX_DESCRIBED: usize = 20;

/// The updates of a table that need the privilege to write data.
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
/// The other updates that only a table has.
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
/// The updates that both tables and views have.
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
pub enum CommitTarget {
    /// The commit is to the one dataset that the path names.
    One(Kind, Ident),
    /// The body names each of its tables.
    Transaction,
}

/// A snapshot that a commit adds.
pub struct NewSnapshot<'a> {
    pub object: Object<'a>,
    pub added: AddedSnapshot,
    pub summary: Object<'a>,
    /// The summary's `operation`, such as `append` or `overwrite`.
    pub operation: String,
}

/// The part of a commit that concerns one dataset.
pub struct TableCommit<'a> {
    object: Object<'a>,
    pub kind: Kind,
    pub ident: Ident,
    /// The privileges that its updates need.
    pub needs: Privileges,
    pub updates: Updates<'a>,
    /// Whether it changes columns, the comment or a view's text, or moves `main` to an older
    /// snapshot.
    pub changes_details: bool,
    /// The totals of the snapshot that it adds to `main`.
    pub totals: Option<Totals>,
    /// Its first updates, in words for the ledger.
    pub described: Vec<String>,
    pub assigned_uuid: Option<Uuid>,
    /// The locations that it sets, as the dataset's own or in properties.
    pub locations: Vec<String>,
    /// The manifest lists and statistics files that it adds.
    pub files: Vec<String>,
    pub properties_set: Properties,
    pub properties_removed: Vec<String>,
    pub snapshots: Vec<NewSnapshot<'a>>,
    /// The JSON text of each sort order that it adds.
    pub sort_orders_added: Vec<&'a str>,
    view_versions: Vec<view::ViewVersion<'a>>,
    /// The updates that set the location to the catalog's own choice, as when Trino replaces a
    /// view. They are forwarded as updates that do nothing.
    moves_to_default: Vec<&'a str>,
}

/// Reads a commit's body into one part for each dataset.
pub fn read<'a>(
    body: &'a Body,
    shape: &CommitTarget,
    max_tables: usize,
) -> Result<Vec<TableCommit<'a>>> {
    let object = body.object()?;
    let CommitTarget::One(kind, named) = shape else {
        return read_transaction(&object, max_tables);
    };
    if let Some(identifier) = object.object("identifier")? {
        let in_body = rest::ident(&identifier)?;
        if !in_body.eq_folded(named) {
            return Err(Error::bad_request(format!(
                "The body names {in_body}, but the path names {named}"
            )));
        }
    }
    Ok(vec![TableCommit::read(object, *kind, named.clone())?])
}

/// Describes an update for the ledger. Adding a snapshot to `main`, which is what most commits do,
/// is not described.
fn describe(update: &Object<'_>, action: &str, added: &[NewSnapshot<'_>]) -> Option<String> {
    let text = |key| update.get::<String>(key).ok().flatten().unwrap_or_default();
    Some(match action {
        "add-snapshot" => return None,
        "set-snapshot-ref" => {
            let name = &text("ref-name");
            let to = update.get::<i64>("snapshot-id").ok()??;
            if name == MAIN && added.iter().any(|snapshot| snapshot.added.id == to) {
                return None;
            }
            let ref_type = &text("type");
            DescribedUpdate::SetRef { ref_type, name, to }.to_string()
        }
        "remove-snapshot-ref" => DescribedUpdate::RemoveRef(&text("ref-name")).to_string(),
        "remove-snapshots" => {
            let count = update.elements("snapshot-ids").unwrap_or_default().len();
            DescribedUpdate::ExpireSnapshots(count).to_string()
        }
        _ => DescribedUpdate::Action(action).to_string(),
    })
}

/// Returns the privilege that an update needs, and refuses an update that is unknown.
fn privilege_for(kind: Kind, action: &str) -> Result<Privilege> {
    let is_in = |list: &[&str]| list.contains(&action);
    match kind {
        Kind::Table if is_in(DATA_UPDATES) => Ok(Privilege::WriteData),
        Kind::Table if is_in(TABLE_UPDATES) || is_in(SHARED_UPDATES) => {
            Ok(Privilege::WriteProperties)
        }
        Kind::View if is_in(VIEW_UPDATES) || is_in(SHARED_UPDATES) => {
            Ok(Privilege::WriteProperties)
        }
        _ => Err(Error::bad_request(format!(
            "Unknown {kind} update {action:?}"
        ))),
    }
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
        object.require_raw("updates")?;
        let requirements = object.elements("requirements")?;
        let updates = object.elements("updates")?;
        let mut change = Self {
            object,
            kind,
            ident,
            needs: Privileges::NONE,
            updates: Updates::default(),
            changes_details: false,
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
        let privilege = privilege_for(self.kind, &action)?;

        self.updates.read_update(update, &action)?;
        if !self.updates.creates && self.described.len() < MAX_DESCRIBED {
            self.described
                .extend(describe(update, &action, &self.snapshots));
        }

        match action.as_str() {
            // What these need depends on each property.
            "set-properties" => return self.read_set_properties(update),
            "remove-properties" => return self.read_remove_properties(update),

            "set-current-schema" | "set-current-view-version" => self.changes_details = true,
            "set-snapshot-ref" | "remove-snapshot-ref" => self.read_ref_update(update)?,
            "add-snapshot" => self.read_snapshot(update)?,
            "assign-uuid" => self.assigned_uuid = Some(update.require("uuid")?),
            "set-location" => self.read_location(update)?,
            "set-statistics" => self.read_statistics(update, "statistics")?,
            "set-partition-statistics" => self.read_statistics(update, "partition-statistics")?,
            "add-sort-order" => {
                let sort_order = update.require_object("sort-order")?;
                self.sort_orders_added.push(sort_order.text);
            }
            "add-view-version" => {
                let version = update.require_object("view-version")?;
                self.view_versions.push(view::ViewVersion::read(version)?);
            }
            _ => {}
        }
        self.needs |= privilege.into();
        Ok(())
    }

    /// Notes what an update of `main` means for the table's totals.
    fn read_ref_update(&mut self, update: &Object<'_>) -> Result<()> {
        if update.require::<String>("ref-name")? != MAIN {
            return Ok(());
        }
        let id: Option<i64> = update.get("snapshot-id")?;
        let added = self
            .snapshots
            .last()
            .filter(|snapshot| Some(snapshot.added.id) == id);
        self.totals =
            added.map(|snapshot| Totals::from_summary(|key| snapshot.summary.get(key).ok()?));
        self.changes_details |= added.is_none();
        Ok(())
    }

    fn read_snapshot(&mut self, update: &Object<'a>) -> Result<()> {
        let snapshot = NewSnapshot::read(update.require_object("snapshot")?)?;
        self.files.push(snapshot.added.manifest_list.clone());
        self.updates.steps.push(Step::AddSnapshot {
            id: snapshot.added.id,
            parent: snapshot.added.parent,
            operation: snapshot.operation.clone(),
        });
        self.snapshots.push(snapshot);
        Ok(())
    }

    fn read_location(&mut self, update: &Object<'a>) -> Result<()> {
        let location: String = update.require("location")?;
        if Container::is_default_location(&location) {
            self.moves_to_default.push(update.text);
        } else {
            self.locations.push(location);
        }
        Ok(())
    }

    fn read_statistics(&mut self, update: &Object<'_>, key: &'static str) -> Result<()> {
        let statistics = update.require_object(key)?;
        self.files.push(statistics.require("statistics-path")?);
        Ok(())
    }

    /// Reads the properties under `updates`, and under its former name, which Java still accepts.
    fn read_set_properties(&mut self, update: &Object<'_>) -> Result<()> {
        for properties in [update.properties("updates")?, update.properties("updated")?] {
            for key in properties.keys() {
                self.note_changed_property(key);
            }
            self.locations.extend(create::path_properties(&properties));
            self.properties_set.extend(properties);
        }
        Ok(())
    }

    /// Reads the keys under `removals`, and under its former name, which Java still accepts.
    fn read_remove_properties(&mut self, update: &Object<'_>) -> Result<()> {
        for keys in [update.strings("removals")?, update.strings("removed")?] {
            for key in &keys {
                self.note_changed_property(key);
            }
            self.properties_removed.extend(keys);
        }
        Ok(())
    }

    fn note_changed_property(&mut self, key: &str) {
        let changes_data = self.kind == Kind::Table && key == NAME_MAPPING;
        let privilege = if changes_data {
            Privilege::WriteData
        } else {
            Privilege::WriteProperties
        };
        self.needs |= privilege.into();
        self.changes_details |= key == "comment";
    }

    pub fn requirements(&self) -> Result<Vec<Object<'a>>> {
        self.object.objects("requirements")
    }

    pub(super) fn update_objects(&self) -> Result<Vec<Object<'a>>> {
        self.object.objects("updates")
    }

    pub fn update_count(&self) -> usize {
        self.object.elements("updates").map_or(0, |all| all.len())
    }

    /// Adds an `assign-uuid` update, unless the commit has one.
    ///
    /// An upstream that keeps no staged tables would otherwise make one with another UUID and
    /// location, or with none.
    pub fn assign_uuid_if_none(&self, splice: &mut Splice<'a>, table: Uuid) {
        if let (None, Some(updates)) = (self.assigned_uuid, self.object.raw("updates")) {
            splice.prepend(
                updates,
                &format!(r#"{{"action":"assign-uuid","uuid":"{table}"}}"#),
            );
        }
    }

    /// Edits the commit for the upstream. It puts the upstream's identifier in place of the
    /// client's, preserves views' namespaces, and cancels moves to the default location.
    pub fn rewrite_for_upstream(&self, splice: &mut Splice<'a>, identifier: String) {
        if self.object.raw("identifier").is_some() {
            splice.set(&self.object, "identifier", identifier);
        }
        for version in &self.view_versions {
            version.copy_namespace_to_summary(splice);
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
