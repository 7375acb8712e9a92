//! Creating tables and committing to them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use bytes::Bytes;
use iceberg::spec::{
    FormatVersion, MAIN_BRANCH, Schema, SnapshotReference, SortOrder, TableMetadata,
    TableMetadataBuilder, TableProperties, UnboundPartitionSpec,
};
use iceberg::{TableRequirement, TableUpdate};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::error::{Error, Result};
use super::files;
use super::store::{Draft, Entry, Kind, Name, Namespace, Properties, Store, cached};

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Create {
    name: String,
    location: Option<String>,
    schema: Schema,
    partition_spec: Option<UnboundPartitionSpec>,
    write_order: Option<SortOrder>,
    properties: Option<Properties>,
    #[serde(rename = "stage-create")]
    stage: Option<bool>,
}

pub enum Created {
    Staged(Bytes),
    Stored(Arc<Entry>),
}

#[derive(Deserialize)]
pub struct Commit {
    pub identifier: Option<iceberg::TableIdent>,
    #[serde(default)]
    requirements: Vec<TableRequirement>,
    #[serde(default)]
    updates: Vec<TableUpdate>,
}

pub fn create(store: &Store, namespace: &Namespace, request: Create) -> Result<Created> {
    let name = namespace.child(&request.name);
    store.state().check_free(Kind::Table, &name)?;
    let mut properties = request.properties.unwrap_or_default();
    let version = match properties.get("format-version") {
        None => FormatVersion::V2,
        Some(version) => serde_json::from_str(version)
            .map_err(|_| Error::Invalid(format!("Unsupported format version: {version}")))?,
    };
    remove_reserved(&mut properties);
    let uuid = Uuid::new_v4();
    let default_location = || store.default_location(&name, uuid);
    let builder = TableMetadataBuilder::new(
        request.schema,
        request.partition_spec.unwrap_or_default(),
        request.write_order.unwrap_or_default(),
        request.location.unwrap_or_else(default_location),
        version,
        properties,
    )?;
    let table = builder.assign_uuid(uuid).build()?.metadata;
    make_directories(&table)?;
    if request.stage == Some(true) {
        return Ok(Created::Staged(render(&table)?));
    }
    store.change(|draft| {
        draft.state.check_free(Kind::Table, &name)?;
        put(draft, &name, table).map(Created::Stored)
    })
}

pub fn commit(store: &Store, draft: &mut Draft, name: &Name, commit: Commit) -> Result<Arc<Entry>> {
    let current = draft.state.get(Kind::Table, name);
    if current.is_err() && commit.requirements.contains(&TableRequirement::NotExist) {
        return finish_staged(store, draft, name, commit);
    }
    let current = current?;
    let base = metadata(&current)?;
    for requirement in &commit.requirements {
        if requirement.check(Some(base)).is_err() {
            return Err(unmet(requirement));
        }
    }
    let location = current.metadata_location.clone();
    let mut builder = base.clone().into_builder(Some(location));
    for update in commit.updates {
        check_update(base, &update)?;
        builder = update.apply(builder)?;
    }
    let built = builder.build()?;
    if built.changes.is_empty() {
        return Ok(current);
    }
    let properties = built.metadata.properties();
    let delete_old = properties.get("write.metadata.delete-after-commit.enabled");
    if delete_old.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
        let expired = built.expired_metadata_logs.into_iter();
        draft.expired.extend(expired.map(|log| log.metadata_file));
    }
    put(draft, name, built.metadata)
}

/// Worded as clients know it from Apache's server, since they and their tests match on the text.
fn unmet(requirement: &TableRequirement) -> Error {
    use TableRequirement as R;
    Error::requirement(match requirement {
        R::NotExist => "table already exists",
        R::UuidMatch { .. } => "UUID does not match",
        R::LastAssignedFieldIdMatch { .. } => "last assigned field id changed",
        R::CurrentSchemaIdMatch { .. } => "current schema changed",
        R::LastAssignedPartitionIdMatch { .. } => "last assigned partition id changed",
        R::DefaultSpecIdMatch { .. } => "default partition spec changed",
        R::DefaultSortOrderIdMatch { .. } => "default sort order changed",
        R::RefSnapshotIdMatch { r#ref, .. } => {
            return Error::requirement(format_args!("branch or tag {ref} has changed"));
        }
    })
}

/// A writer that lost a race to another branch meets its requirements, but holds numbers that have
/// been taken. It must be told to retry, which the builder's own error would not do.
fn check_update(base: &TableMetadata, update: &TableUpdate) -> Result<()> {
    let TableUpdate::AddSnapshot { snapshot } = update else {
        return Ok(());
    };
    let stale_sequence = base.format_version() != FormatVersion::V1
        && snapshot.parent_snapshot_id().is_some()
        && snapshot.sequence_number() <= base.last_sequence_number();
    let first_row = snapshot.first_row_id();
    let stale_rows = first_row.is_some_and(|first| first < base.next_row_id());
    let id = snapshot.snapshot_id();
    if (stale_sequence || stale_rows) && base.snapshot_by_id(id).is_none() {
        return Err(Error::CommitFailed(format!(
            "Cannot add snapshot {id}: another commit took its sequence number or row ids"
        )));
    }
    Ok(())
}

fn finish_staged(
    store: &Store,
    draft: &mut Draft,
    name: &Name,
    commit: Commit,
) -> Result<Arc<Entry>> {
    let is_create = |requirement: &TableRequirement| *requirement == TableRequirement::NotExist;
    if !commit.requirements.iter().all(is_create) {
        return Err(Error::invalid("assert-create must be the only requirement"));
    }
    draft.state.check_free(Kind::Table, name)?;
    let mut builder = seed(store, name, &commit.updates)?.into_builder(None);
    for mut update in commit.updates {
        if let TableUpdate::SetProperties { updates } = &mut update {
            remove_reserved(updates);
        }
        builder = update.apply(builder)?;
    }
    let table = builder.build()?.metadata;
    make_directories(&table)?;
    put(draft, name, table)
}

/// The empty table that a staged create's updates are applied to, made from the first of each kind.
///
/// `TableMetadataBuilder::new` would renumber the fields, and the data files that the client has
/// already written use the client's numbers.
fn seed(store: &Store, name: &Name, updates: &[TableUpdate]) -> Result<TableMetadata> {
    let mut uuid = Uuid::new_v4();
    let mut version = FormatVersion::V2;
    let mut schema = None;
    let mut spec = UnboundPartitionSpec::default();
    let mut order = SortOrder::default();
    for update in updates.iter().rev() {
        match update {
            TableUpdate::AssignUuid { uuid: first } => uuid = *first,
            TableUpdate::UpgradeFormatVersion { format_version } => version = *format_version,
            TableUpdate::AddSchema { schema: first } => schema = Some(first),
            TableUpdate::AddSpec { spec: first } => spec = first.clone(),
            TableUpdate::AddSortOrder { sort_order } => order = sort_order.clone(),
            _ => {}
        }
    }
    let schema = schema.ok_or_else(|| Error::invalid("A new table needs an add-schema update"))?;
    let schema = schema.clone().into_builder().with_schema_id(0).build()?;
    let spec = spec.with_spec_id(0).bind(schema.clone())?;
    order.order_id = i64::from(!order.is_unsorted());
    Ok(serde_json::from_value(json!({
        "format-version": version,
        "table-uuid": uuid,
        "location": store.default_location(name, uuid),
        "last-sequence-number": 0,
        "last-updated-ms": 0,
        "next-row-id": 0,
        "last-column-id": schema.highest_field_id(),
        "current-schema-id": 0,
        "schemas": [schema],
        // Partition field ids start at 1000.
        "last-partition-id": spec.highest_field_id().unwrap_or(999),
        "default-spec-id": 0,
        "partition-specs": [spec],
        "default-sort-order-id": order.order_id,
        "sort-orders": [order],
    }))?)
}

fn remove_reserved(properties: &mut Properties) {
    properties.retain(|key, _| !TableProperties::RESERVED_PROPERTIES.contains(&key.as_str()));
}

/// Some engines write into these without making them.
fn make_directories(table: &TableMetadata) -> Result<()> {
    let root = files::local_path(table.location())?;
    files::create_dir(&root.join("data"))?;
    Ok(files::create_dir(&root.join("metadata"))?)
}

fn put(draft: &mut Draft, name: &Name, table: TableMetadata) -> Result<Arc<Entry>> {
    let location = table.location();
    let properties = table.properties();
    let entry = draft.put(Kind::Table, name, location, properties, render(&table)?)?;
    entry.table.get_or_init(|| table);
    Ok(entry)
}

pub fn metadata(entry: &Entry) -> Result<&TableMetadata> {
    #[derive(Deserialize)]
    struct Refs {
        refs: Option<HashMap<String, SnapshotReference>>,
    }
    cached(&entry.table, || {
        let table: TableMetadata = serde_json::from_slice(entry.json()?)?;
        if table.format_version() != FormatVersion::V1 {
            return Ok(table);
        }
        // The crate reads no branches or tags from a v1 file.
        let Refs { refs } = serde_json::from_slice(entry.json()?)?;
        let mut refs = refs.unwrap_or_default();
        refs.remove(MAIN_BRANCH);
        if refs.is_empty() {
            return Ok(table);
        }
        let mut builder = table.into_builder(None);
        for (name, reference) in refs {
            builder = builder.set_ref(&name, reference)?;
        }
        Ok(builder.build()?.metadata)
    })
}

fn render(table: &TableMetadata) -> Result<Bytes> {
    let mut json = serde_json::to_value(table)?;
    if table.format_version() == FormatVersion::V1 {
        // The crate writes branches and tags only from v2 on, and has no other way to list them.
        let builder = table.clone().into_builder(None);
        let upgraded = builder.upgrade_format_version(FormatVersion::V2)?.build()?;
        json["refs"] = serde_json::to_value(upgraded.metadata)?["refs"].take();
    }
    sort(&mut json, "snapshots", ["sequence-number", "timestamp-ms"]);
    sort(&mut json, "schemas", ["schema-id"]);
    sort(&mut json, "partition-specs", ["spec-id"]);
    sort(&mut json, "sort-orders", ["order-id"]);
    Ok(serde_json::to_vec(&json)?.into())
}

/// The crate writes its lists in hash order, and engines show them in the order that they read.
pub fn sort<const N: usize>(json: &mut Value, list: &str, keys: [&str; N]) {
    match &mut json[list] {
        Value::Array(items) => items.sort_by_cached_key(|item| keys.map(|key| item[key].as_i64())),
        absent => *absent = json!([]),
    }
}

/// The metadata with only the snapshots that a branch or tag points at.
pub fn refs_json(entry: &Entry) -> Result<&Bytes> {
    cached(&entry.refs_json, || {
        let mut json: Value = serde_json::from_slice(entry.json()?)?;
        let refs = json["refs"].as_object().into_iter().flatten();
        let kept: HashSet<i64> = refs
            .filter_map(|(_, reference)| reference["snapshot-id"].as_i64())
            .chain(json["current-snapshot-id"].as_i64())
            .collect();
        if let Some(Value::Array(snapshots)) = json.get_mut("snapshots") {
            snapshots.retain(|snapshot| {
                let id = snapshot["snapshot-id"].as_i64();
                id.is_some_and(|id| kept.contains(&id))
            });
        }
        Ok(serde_json::to_vec(&json)?.into())
    })
}
