//! Creates tables, and commits to them.

use std::sync::Arc;

use bytes::Bytes;
use iceberg::spec::{
    FormatVersion, Schema, SortOrder, TableMetadata, TableMetadataBuilder, TableProperties,
    UnboundPartitionSpec,
};
use iceberg::{TableIdent, TableRequirement, TableUpdate};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use crate::disk;
use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::metadata::{encode_table, parse_table};
use crate::names::{Kind, Name, Namespace, Properties};
use crate::state::Draft;
use crate::store::Store;

/// The body of a request to create a table.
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
    is_staged: Option<bool>,
}

pub enum Created {
    /// The metadata of a staged create, of which the catalog keeps nothing.
    Staged(Bytes),
    Stored(Arc<Entry>),
}

/// The body of a commit, or one table's part of a transaction.
#[derive(Deserialize)]
pub struct Commit {
    /// Names the table in a transaction.
    pub identifier: Option<TableIdent>,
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

    if request.is_staged == Some(true) {
        return Ok(Created::Staged(encode_table(&table)?));
    }
    store.change(|draft| {
        draft.state.check_free(Kind::Table, &name)?;
        put(draft, &name, table).map(Created::Stored)
    })
}

/// Applies a commit to `draft`. With the requirement `assert-create`, it creates the table.
pub fn commit(store: &Store, draft: &mut Draft, name: &Name, commit: Commit) -> Result<Arc<Entry>> {
    let current = draft.state.get(Kind::Table, name);
    if current.is_err() && commit.requirements.contains(&TableRequirement::NotExist) {
        return commit_staged_create(store, draft, name, commit);
    }

    let current = current?;
    let base = parse_table(&current)?;
    for requirement in &commit.requirements {
        if requirement.check(Some(base)).is_err() {
            return Err(requirement_error(requirement));
        }
    }

    let location = current.metadata_location.clone();
    let mut builder = base.clone().into_builder(Some(location));
    for update in commit.updates {
        check_snapshot_numbers(base, &update)?;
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

/// The error for a requirement that does not hold. It is worded as by Apache's server, since
/// clients and their tests match on the text.
fn requirement_error(requirement: &TableRequirement) -> Error {
    use TableRequirement as R;
    Error::requirement_failed(match requirement {
        R::NotExist => "table already exists",
        R::UuidMatch { .. } => "UUID does not match",
        R::LastAssignedFieldIdMatch { .. } => "last assigned field id changed",
        R::CurrentSchemaIdMatch { .. } => "current schema changed",
        R::LastAssignedPartitionIdMatch { .. } => "last assigned partition id changed",
        R::DefaultSpecIdMatch { .. } => "default partition spec changed",
        R::DefaultSortOrderIdMatch { .. } => "default sort order changed",
        R::RefSnapshotIdMatch { r#ref, .. } => {
            return Error::requirement_failed(format_args!("branch or tag {ref} has changed"));
        }
    })
}

/// Refuses a new snapshot whose sequence number or row ids another commit has taken.
///
/// That happens to a writer that lost a race to another branch, and so meets its requirements. It
/// must be told to retry, which the builder's own error would not do.
fn check_snapshot_numbers(base: &TableMetadata, update: &TableUpdate) -> Result<()> {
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

/// Creates a table from the commit that ends a staged create.
fn commit_staged_create(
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

    let mut builder = empty_table(store, name, &commit.updates)?.into_builder(None);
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

/// The empty table that a staged create's updates are applied to. It is made from the first update
/// of each kind.
///
/// `TableMetadataBuilder::new` would renumber the fields, and the data files that the client has
/// already written use the client's numbers.
fn empty_table(store: &Store, name: &Name, updates: &[TableUpdate]) -> Result<TableMetadata> {
    let mut uuid = Uuid::new_v4();
    let mut version = FormatVersion::V2;
    let mut schema = None;
    let mut spec = UnboundPartitionSpec::default();
    let mut order = SortOrder::default();
    // In reverse, so that the first of each kind is the one that stays.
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
    // The id 0 is reserved for the unsorted order.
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

/// Makes a table's `data` and `metadata`, which some engines write into without making them.
fn make_directories(table: &TableMetadata) -> Result<()> {
    let root = disk::local_path(table.location())?;
    disk::create_dir(&root.join("data"))?;
    Ok(disk::create_dir(&root.join("metadata"))?)
}

/// Points `name` at a new metadata file for `table`.
fn put(draft: &mut Draft, name: &Name, table: TableMetadata) -> Result<Arc<Entry>> {
    let location = table.location();
    let properties = table.properties();
    let entry = draft.put(
        Kind::Table,
        name,
        location,
        properties,
        encode_table(&table)?,
    )?;
    // This saves the next commit from parsing the file.
    entry.table.get_or_init(|| table);
    Ok(entry)
}
