//! Setting, removing and listing tags.

pub mod binding;
pub mod cli;
pub mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Name, Object, ObjectPath, fold};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::columns::Field;
use icefront_core::snapshot::RecordWrite;
use icefront_core::tags::Tag;
use icefront_index::Index;

use self::types::{NamedTag, TagChange, TagList, TagsQuery};
use crate::authorize::{Authorizer, Call, System};
use crate::components::Components;
use crate::features::columns::{ColumnReader, TableColumns};
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Query};

const MAX_VALUE_BYTES: usize = 1000;

endpoints! {
    service: TagService,

    /// List the tags on an object and its columns. Needs `BROWSE`.
    ListTags {
        route: Get "/tags" as "list_tags",
        takes: Query<TagsQuery>,
        gives: OK TagList,
        handler: |service, request, query| service.list(request.call, query),
    }

    /// Set a tag on an object, or on a table's column. Needs `MANAGE` on the object.
    SetTag {
        route: Put "/tags" as "set_tag",
        takes: Json<TagChange>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.set(request.call, body),
    }

    /// Remove a tag. Needs `MANAGE` on the object.
    RemoveTag {
        route: Delete "/tags" as "remove_tag",
        takes: Json<TagChange>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.remove(request.call, body),
    }
}

/// Keeps the tags on objects and on tables' columns.
pub struct TagService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    columns: ColumnReader,
}

impl Service for TagService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            columns: ColumnReader::new(components),
        })
    }

    async fn reconcile(&self, system: &System) -> Result<()> {
        self.bind_inherited_tags(system).await
    }
}

impl TagService {
    async fn list(&self, call: &Call, query: TagsQuery) -> Result<TagList> {
        self.index.refresh().await?;
        let list = |access: &Access<'_>| {
            let asked = access.object(&query.on)?;
            access.audit_read(asked);
            let key = query.key.as_deref().map(fold);
            Ok(visible_tags(access, |object, tag| {
                let is_in_scope = if query.below {
                    object.ancestry().any(|id| id == asked.id())
                } else {
                    object.id() == asked.id()
                };
                is_in_scope
                    && key
                        .as_ref()
                        .is_none_or(|key| *key == fold(tag.key.as_str()))
            }))
        };
        let placed = self.authorizer.read(call, list).await?;
        let tags = self.name_tags(placed).await?;
        Ok(TagList { tags })
    }

    /// Sets a tag. It replaces the one with the same key in that place.
    async fn set(&self, call: &Call, request: TagChange) -> Result<()> {
        call.audit_intent([Verb::SetTag.alone().to(&request.key)]);
        self.change(call, &request, |_, tag| Ok(tag.into())).await
    }

    /// Removes a tag. Removing one that is not there is no mistake.
    async fn remove(&self, call: &Call, request: TagChange) -> Result<()> {
        call.audit_intent([Verb::RemoveTag.alone().was(&request.key)]);
        let remove = |access: &Access<'_>, tag: Tag| {
            let object = access.object(&request.on)?;
            let stored = access.tags_on(object).find(|old| old.id() == tag.id());
            if let Some(old) = stored
                && let Some(expected) = &request.value
                && *expected != old.value
            {
                return Err(
                    ErrorKind::Conflict.with(format!("The tag is {old} now. Nothing was changed"))
                );
            }
            Ok(RecordWrite::removing_tag(&tag))
        };
        self.change(call, &request, remove).await
    }

    /// Checks the tag that a request names, and stores what `change` makes of it.
    async fn change(
        &self,
        call: &Call,
        request: &TagChange,
        change: impl Fn(&Access<'_>, Tag) -> Result<RecordWrite>,
    ) -> Result<()> {
        let columns = self
            .columns
            .columns_if_named(call, &request.on, request.column.as_deref())
            .await?;
        let plan = |access: &Access<'_>| {
            let mut named: NamedTag = request.into();
            let awaited = binding::awaited_column(access, &named, &columns);
            named.column.take_if(|_| awaited.is_some());
            let mut tag = check_tag(access, &named, &columns)?;
            tag.column = tag.column.or(awaited);
            let field_id = tag.column.as_ref().map(|column| column.id);
            if request.field_id.is_some() && request.field_id != field_id {
                return Err(ErrorKind::Conflict.with(
"Another column has taken this name since you looked at it. Nothing was changed"));
            }
            Ok((vec![change(access, tag)?], ()))
        };
        self.authorizer.change(call, plan).await
    }

    /// Names the tags' columns, and sorts the tags. An inherited tag shows where it is about to be
    /// bound.
    pub(crate) async fn name_tags(&self, mut tags: PlacedTags) -> Result<Vec<NamedTag>> {
        let tables = binding::tables_with_columns(&tags).collect();
        let columns = self.columns.columns_of(tables).await?;

        // A tag that was set since the rebuild comes later, and so replaces an inherited one.
        tags.sort_by_key(|(_, tag)| !tag.is_unbound());
        let mut by_place = BTreeMap::new();
        for (on, tag) in tags {
            let is_waiting = tag.is_awaited() && binding::rebind(&tag, &columns).is_none();
            let tag = if tag.is_unbound() && !is_waiting {
                binding::rebind(&tag, &columns).map(Arc::new)
            } else {
                Some(tag)
            };
            if let Some(tag) = tag
                && let Some(named) = name_tag(on, &tag, columns.of(tag.on))
            {
                by_place.insert([tag.on, tag.id()], named);
            }
        }
        let sorted: BTreeSet<_> = by_place.into_values().collect();
        Ok(Vec::from_iter(sorted))
    }
}

/// Some tags, each with the names of its object.
pub(crate) type PlacedTags = Vec<(ObjectPath, Arc<Tag>)>;

/// Returns a tag as the API shows it, or `None` if it is on a column that is not among `fields`. A
/// dropped column keeps its tags, in case its schema comes back.
pub(crate) fn name_tag(on: ObjectPath, tag: &Tag, fields: &[Field]) -> Option<NamedTag> {
    let column = match &tag.column {
        Some(column) if tag.is_awaited() => Some(column.name.clone()),
        Some(column) => Some(
            fields
                .iter()
                .find(|field| field.id == column.id)?
                .path
                .clone(),
        ),
        None => None,
    };
    Some(NamedTag {
        on,
        column,
        key: tag.key.to_string(),
        value: tag.value.clone(),
        source: None,
    })
}

/// Returns the tags on an object and on these fields of it, sorted.
pub(crate) fn named_tags_on(
    access: &Access<'_>,
    object: Object<'_>,
    fields: &[Field],
) -> Vec<NamedTag> {
    let tags = access
        .tags_on(object)
        .filter_map(|tag| name_tag(access.path(object).into(), tag, fields));
    Vec::from_iter(tags.collect::<BTreeSet<_>>())
}

/// Returns the wanted tags among all that the caller may see in the workspace.
pub(crate) fn visible_tags(
    access: &Access<'_>,
    is_wanted: impl Fn(Object<'_>, &Tag) -> bool,
) -> PlacedTags {
    let tags = access
        .tags_where(|_| true)
        .filter(|(object, tag)| is_wanted(*object, tag));
    tags.map(|(object, tag)| (access.path(object).into(), tag.clone()))
        .collect()
}

/// Builds the tag that a request names, if the caller may set or remove it.
pub(crate) fn check_tag(
    access: &Access<'_>,
    request: &NamedTag,
    columns: &TableColumns,
) -> Result<Tag> {
    let key = Name::new(&request.key)
        .map_err(|why| Error::bad_request(format!("Cannot read the tag's key. {why}")))?;
    if request.key.contains('=') {
        return Err(Error::bad_request(format!(
            "A tag's key has no `=`, and {:?} has",
            request.key
        )));
    }
    if request.value.len() > MAX_VALUE_BYTES || request.value.contains(char::is_control) {
        return Err(Error::bad_request(format!(
            "A tag's value has at most {MAX_VALUE_BYTES} bytes, and no control character"
        )));
    }

    let object = access.object(&request.on)?;
    access.require(object, Privilege::Manage)?;
    let column = request
        .column
        .as_ref()
        .map(|name| binding::bind(access, object, name, columns.of(object.id())));
    Ok(Tag {
        workspace: access.workspace.id,
        on: object.id(),
        column: column.transpose()?,
        key,
        value: request.value.clone(),
    })
}
