//! Binds a tag to a column's field id, so that it follows the column through renames and rebuilds.

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::{Object, ObjectId, ObjectKind, fold};
use icefront_core::error::{Error, Result};
use icefront_core::protocol::columns::Field;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::tags::{Tag, TaggedColumn};

use super::types::NamedTag;
use super::{PlacedTags, TagService};
use crate::authorize::System;
use crate::features::columns::{TableColumns, no_such_column};

impl TagService {
    /// Binds the tags that came to a table from its predecessor in a rebuild, once its columns are
    /// known.
    pub(super) async fn bind_inherited_tags(&self, system: &System) -> Result<()> {
        let snapshot = system.snapshot();
        let tables = snapshot
            .unbound_tags()
            .flat_map(|tag| tables_of(tag))
            .collect();
        let columns = self.columns.columns_of(tables).await?;
        // An awaited one stays until its column is there, so that a mask by it fails closed.
        let is_ready = |tag: &Tag| {
            !columns.of(tag.on).is_empty() && (!tag.is_awaited() || rebind(tag, &columns).is_some())
        };
        if !snapshot.unbound_tags().any(|tag| is_ready(tag)) {
            return Ok(());
        }

        let plan = |now: &IndexSnapshot| {
            let ready: Vec<_> = now.unbound_tags().filter(|tag| is_ready(tag)).collect();
            let mut changes: Vec<_> = ready
                .iter()
                .map(|tag| RecordWrite::removing_tag(tag))
                .collect();
            for tag in ready {
                let mut next = if now.masks_by(tag) {
                    rebind_masking(tag, &columns)
                } else {
                    Vec::from_iter(rebind(tag, &columns))
                };
                // A tag that was set on the new column meanwhile wins.
                next.retain(|bound| now.tag([bound.on, bound.id()]).is_none());
                changes.extend(next.into_iter().map(RecordWrite::from));
            }
            Ok((changes, ()))
        };
        system.change("rebuild", plan).await
    }

    /// For tags that masks go by, gives one on each column that is masked by them, or awaited.
    pub(crate) async fn on_masked_columns(&self, tags: PlacedTags) -> Result<PlacedTags> {
        let columns = self
            .columns
            .columns_of(tables_with_columns(&tags).collect())
            .await?;
        let mut all = Vec::new();
        for (on, tag) in tags {
            let masking = rebind_masking(&tag, &columns).into_iter();
            // A table that has dropped the column itself does not await it.
            let kept = masking.filter(|next| tag.is_unbound() || !next.is_awaited());
            all.extend(kept.map(|next| (on.clone(), Arc::new(next))));
        }
        Ok(all)
    }
}

/// Finds the column that a request names, or says why the object cannot have a tag there.
pub(super) fn bind(
    access: &Access<'_>,
    object: Object<'_>,
    name: &str,
    fields: &[Field],
) -> Result<TaggedColumn> {
    let why = match object.kind() {
        ObjectKind::Table if fields.is_empty() => "it has no columns yet",
        ObjectKind::Table => {
            let field =
                Field::named(fields, name).ok_or_else(|| no_such_column(name, "", fields))?;
            return Ok(tagged_column(object.id(), field));
        }
        ObjectKind::View => {
            "a view's columns get other ids when it is replaced. Tag the view, or its tables' columns"
        }
        _ => "only a table has columns",
    };
    Err(Error::bad_request(format!(
        "The {} cannot have a tag on a column: {why}",
        access.describe(object)
    )))
}

/// Moves an inherited tag to the column with the same name, since a rebuilt table has field ids of
/// its own. Returns `None` if there is no such column.
pub(crate) fn rebind(tag: &Tag, columns: &TableColumns) -> Option<Tag> {
    on_column_named(tag, last_name(tag, columns)?, columns)
}

/// Like [`rebind`], for a tag that a mask goes by. That also covers the column with the name under
/// which the tag was set. With neither column the tag waits, since the values may have another name.
fn rebind_masking(tag: &Tag, columns: &TableColumns) -> Vec<Tag> {
    let namesake = tag
        .column
        .as_ref()
        .and_then(|column| on_column_named(tag, &column.name, columns));
    let mut tags: Vec<_> = rebind(tag, columns).into_iter().chain(namesake).collect();
    tags.dedup();
    if tags.is_empty() {
        let column = last_name(tag, columns).map(TaggedColumn::awaited);
        tags.push(Tag {
            column,
            ..tag.clone()
        });
    }
    tags
}

/// The name that a tag's column had last, in the table whose field id it holds.
fn last_name<'a>(tag: &'a Tag, columns: &'a TableColumns) -> Option<&'a str> {
    let old = tag.column.as_ref()?;
    let field = columns
        .of(old.table)
        .iter()
        .find(|field| field.id == old.id);
    Some(field.map_or(&old.name, |field| &field.path))
}

fn on_column_named(tag: &Tag, name: &str, columns: &TableColumns) -> Option<Tag> {
    let field = Field::named(columns.of(tag.on), name)?;
    Some(Tag {
        column: Some(tagged_column(tag.on, field)),
        ..tag.clone()
    })
}

/// Returns the column that a policy's tag meant when it was set, if that has since been renamed or
/// dropped.
///
/// A column that has taken the name is meant instead if the first one is dropped, or if `is_listed`
/// says that the policy has the first one's new name too.
pub(crate) fn former_column(
    access: &Access<'_>,
    request: &NamedTag,
    columns: &TableColumns,
    is_listed: impl Fn(&str) -> bool,
) -> Option<TaggedColumn> {
    let name = request.column.as_ref()?;
    let object = access.visible_by_id(access.id_at(&request.on)?)?;
    let fields = columns.of(object.id());

    // The columns that were tagged with this key under this name.
    let candidates: Vec<_> = access
        .tags_on(object)
        .filter(|tag| fold(tag.key.as_str()) == fold(&request.key))
        .filter_map(|tag| tag.column.as_ref())
        .filter(|column| fold(&column.name) == fold(name))
        .collect();
    let named_now = Field::named(fields, name);
    if named_now.is_some_and(|field| candidates.iter().any(|column| column.id == field.id)) {
        return None;
    }

    let field_of = |column: &TaggedColumn| fields.iter().find(|field| field.id == column.id);
    let renamed = candidates
        .iter()
        .find(|column| field_of(column).is_some_and(|field| !is_listed(&field.path)));
    let dropped = candidates
        .iter()
        .find(|column| named_now.is_none() && field_of(column).is_none());
    renamed.or(dropped).copied().cloned()
}

/// Returns the column that a request names, if a tag with its key still awaits that column.
pub(crate) fn awaited_column(
    access: &Access<'_>,
    request: &NamedTag,
    columns: &TableColumns,
) -> Option<TaggedColumn> {
    let name = request.column.as_ref()?;
    let object = access.visible_by_id(access.id_at(&request.on)?)?;
    let is_missing = Field::named(columns.of(object.id()), name).is_none();
    access
        .awaiting_tags_on(object)
        .filter(|tag| is_missing && fold(tag.key.as_str()) == fold(&request.key))
        .filter_map(|tag| tag.column.clone())
        .find(|column| fold(&column.name) == fold(name))
}

/// Returns the tables whose columns are needed to name the columns of these tags.
pub(crate) fn tables_with_columns(tags: &PlacedTags) -> impl Iterator<Item = ObjectId> {
    tags.iter().flat_map(|(_, tag)| tables_of(tag))
}

/// For a tag on a column, returns its table and the table whose field id it holds.
fn tables_of(tag: &Tag) -> impl Iterator<Item = ObjectId> {
    tag.column.iter().flat_map(|column| [tag.on, column.table])
}

fn tagged_column(table: ObjectId, field: &Field) -> TaggedColumn {
    TaggedColumn {
        table,
        id: field.id,
        name: field.path.clone(),
    }
}
