//! Setting, removing and listing tags.

pub mod cli;
pub mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Name, Object, ObjectId, ObjectKind, ObjectPath, fold};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::columns::Field;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::tags::{Tag, TaggedColumn};
use icefront_index::Index;

use self::types::{NamedTag, TagChange, TagList, TagsQuery};
use crate::authorize::{Authorizer, Call, System};
use crate::components::Components;
use crate::features::columns::{ColumnReader, Columns, no_such_column};
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Query};

const MAX_VALUE: usize = 1000;

endpoints! {
    service: TagService,

    /// List the tags on an object and its columns. Needs `BROWSE`.
    ListTags {
        route: Get "/tags" as "list_tags",
        takes: Query<TagsQuery>,
        gives: OK TagList,
        handler: |service, request, query| service.tags(request.call, query),
    }

    /// Set a tag on an object, or on a table's column. Needs `MANAGE` on the object.
    SetTag {
        route: Put "/tags" as "set_tag",
        takes: Json<TagChange>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.set_tag(request.call, body),
    }

    /// Remove a tag. Needs `MANAGE` on the object.
    RemoveTag {
        route: Delete "/tags" as "remove_tag",
        takes: Json<TagChange>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.remove_tag(request.call, body),
    }
}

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
    /// Replaces the one with its key in that place.
    pub async fn set_tag(&self, call: &Call, request: TagChange) -> Result<()> {
        call.intends([Verb::SetTag.alone().to(&request.key)]);
        self.change_tag(call, &request, |_, tag| Ok(tag.into()))
            .await
    }

    /// Removing a tag that is not there is no mistake.
    pub async fn remove_tag(&self, call: &Call, request: TagChange) -> Result<()> {
        call.intends([Verb::RemoveTag.alone().was(&request.key)]);
        let remove =
            |access: &Access<'_>, tag: Tag| {
                let old = access
                    .tags_on(access.object(&request.on)?)
                    .find(|old| old.id() == tag.id());
                match old.filter(|old| {
                    request
                        .value
                        .as_ref()
                        .is_some_and(|value| *value != old.value)
                }) {
                    Some(old) => Err(ErrorKind::Conflict
                        .with(format!("The tag is {old} now. Nothing was changed"))),
                    None => Ok(RecordWrite::removing_tag(&tag)),
                }
            };
        self.change_tag(call, &request, remove).await
    }

    async fn change_tag(
        &self,
        call: &Call,
        request: &TagChange,
        change: impl Fn(&Access<'_>, Tag) -> Result<RecordWrite>,
    ) -> Result<()> {
        let columns = self
            .columns
            .columns_at(
                call,
                request.column.as_ref().map(|_| &request.on).as_slice(),
            )
            .await?;
        let plan = |access: &Access<'_>| {
            let tag = check_tag(access, &request.into(), &columns)?;
            if request
                .field_id
                .is_some_and(|id| tag.column.as_ref().is_none_or(|column| column.id != id))
            {
                return Err(ErrorKind::Conflict
                    .with("Another column has taken this name since you looked at it. Nothing was changed"));
            }
            Ok((vec![change(access, tag)?], ()))
        };
        self.authorizer.change(call, plan).await
    }

    pub async fn tags(
        &self,
        call: &Call,
        TagsQuery { on, below, key }: TagsQuery,
    ) -> Result<TagList> {
        self.index.refresh().await?;
        let list = |access: &Access<'_>| {
            let asked = access.object(&on)?;
            access.audit_read(asked);
            Ok(placed(access, |object, tag| {
                (if below {
                    object.ancestry().any(|id| id == asked.id())
                } else {
                    object.id() == asked.id()
                }) && key
                    .as_ref()
                    .is_none_or(|key| fold(key) == fold(tag.key.as_str()))
            }))
        };
        Ok(TagList {
            tags: self
                .name_tags(self.authorizer.read(call, list).await?)
                .await?,
        })
    }

    /// Sorted. An inherited tag shows where it is about to be.
    pub(crate) async fn name_tags(&self, mut tags: PlacedTags) -> Result<Vec<NamedTag>> {
        let columns = self
            .columns
            .columns_of(tables_with_columns(&tags).collect())
            .await?;
        // One that was set since comes later, and so takes an inherited one's place.
        tags.sort_by_key(|(_, tag)| !tag.is_unbound());
        let mut by_place = BTreeMap::new();
        for (on, tag) in tags {
            let tag = if tag.is_unbound() {
                bound(&tag, &columns).map(Arc::new)
            } else {
                Some(tag)
            };
            by_place.extend(
                tag.and_then(|tag| {
                    Some(([tag.on, tag.id()], named(on, &tag, columns.of(tag.on))?))
                }),
            );
        }
        Ok(Vec::from_iter(
            by_place.into_values().collect::<BTreeSet<_>>(),
        ))
    }

    pub(crate) async fn bind_inherited_tags(&self, system: &System) -> Result<()> {
        let snapshot = system.snapshot();
        let columns = self
            .columns
            .columns_of(
                snapshot
                    .unbound_tags()
                    .flat_map(|tag| tables_of(tag))
                    .collect(),
            )
            .await?;
        let is_ready = |tag: &&Arc<Tag>| !columns.of(tag.on).is_empty();
        if !snapshot.unbound_tags().any(|tag| is_ready(&tag)) {
            return Ok(());
        }
        let plan = |now: &IndexSnapshot| {
            let ready = || now.unbound_tags().filter(is_ready);
            let new = ready()
                .filter_map(|tag| bound(tag, &columns))
                .filter(|tag| now.tag([tag.on, tag.id()]).is_none());
            Ok((
                ready()
                    .map(|tag| RecordWrite::removing_tag(tag))
                    .chain(new.map(RecordWrite::from))
                    .collect(),
                (),
            ))
        };
        system.change("rebuild", plan).await
    }
}

/// Some tags, each with the names of its object.
pub(crate) type PlacedTags = Vec<(ObjectPath, Arc<Tag>)>;

/// `None` if it is on a column that is not among `fields`. A dropped column keeps its tags, in case its schema comes back.
pub(crate) fn named(on: ObjectPath, tag: &Tag, fields: &[Field]) -> Option<NamedTag> {
    let column = match &tag.column {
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

/// Those on an object and on these fields of it, sorted.
pub(crate) fn named_on(access: &Access<'_>, object: Object<'_>, fields: &[Field]) -> Vec<NamedTag> {
    let tags = access
        .tags_on(object)
        .filter_map(|tag| named(access.path(object).into(), tag, fields));
    Vec::from_iter(tags.collect::<BTreeSet<_>>())
}

/// All that the caller may see in the workspace, of those that pass a test.
pub(crate) fn placed(access: &Access<'_>, test: impl Fn(Object<'_>, &Tag) -> bool) -> PlacedTags {
    let tags = access
        .tags_where(|_| true)
        .filter(|(object, tag)| test(*object, tag));
    tags.map(|(object, tag)| (access.path(object).into(), tag.clone()))
        .collect()
}

pub(crate) fn tables_with_columns(tags: &PlacedTags) -> impl Iterator<Item = ObjectId> {
    tags.iter().flat_map(|(_, tag)| tables_of(tag))
}

/// Those whose columns it takes to name a tag's.
fn tables_of(tag: &Tag) -> impl Iterator<Item = ObjectId> {
    tag.column.iter().flat_map(|column| [tag.on, column.table])
}

/// A rebuilt table has field ids of its own. A tag that it has inherited goes to the column with the same name.
fn bound(tag: &Tag, columns: &Columns) -> Option<Tag> {
    let old = tag.column.as_ref()?;
    let name = match columns.of(old.table) {
        [] => &old.name,
        fields => &fields.iter().find(|field| field.id == old.id)?.path,
    };
    let field = Field::named(columns.of(tag.on), name)?;
    Some(Tag {
        column: Some(TaggedColumn {
            table: tag.on,
            id: field.id,
            name: field.path.clone(),
        }),
        ..tag.clone()
    })
}

fn column_of(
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
            return Ok(TaggedColumn {
                table: object.id(),
                id: field.id,
                name: field.path.clone(),
            });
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

/// The column that a policy's tag meant when it was set, if that has since been renamed or dropped. A column that has
/// taken the name is meant instead if the first one is dropped, or if `is_listed` says that the policy has its new name too.
pub(crate) fn former_column(
    access: &Access<'_>,
    request: &NamedTag,
    columns: &Columns,
    is_listed: impl Fn(&str) -> bool,
) -> Option<TaggedColumn> {
    let name = request.column.as_ref()?;
    let object = access.visible(access.id_at(&request.on)?)?;
    let fields = columns.of(object.id());
    let namesake = Field::named(fields, name);
    let with_key = access
        .tags_on(object)
        .filter(|tag| fold(tag.key.as_str()) == fold(&request.key));
    let tagged: Vec<_> = with_key.filter_map(|tag| tag.column.as_ref()).collect();
    if namesake.is_some_and(|field| {
        tagged
            .iter()
            .any(|column| column.id == field.id && fold(&column.name) == fold(name))
    }) {
        return None;
    }
    let field_of = |column: &TaggedColumn| fields.iter().find(|field| field.id == column.id);
    let once_named = || {
        tagged
            .iter()
            .copied()
            .filter(|column| fold(&column.name) == fold(name))
    };
    let renamed =
        once_named().find(|column| field_of(column).is_some_and(|field| !is_listed(&field.path)));
    renamed
        .or_else(|| once_named().find(|column| namesake.is_none() && field_of(column).is_none()))
        .cloned()
}

/// A tag that the caller may set or remove.
pub(crate) fn check_tag(access: &Access<'_>, request: &NamedTag, columns: &Columns) -> Result<Tag> {
    let key = Name::new(&request.key)
        .map_err(|why| Error::bad_request(format!("Cannot read the tag's key. {why}")))?;
    if request.key.contains('=') {
        return Err(Error::bad_request(format!(
            "A tag's key has no `=`, and {:?} has",
            request.key
        )));
    }
    if request.value.len() > MAX_VALUE || request.value.contains(char::is_control) {
        return Err(Error::bad_request(format!(
            "A tag's value has at most {MAX_VALUE} bytes, and no control character"
        )));
    }
    let object = access.object(&request.on)?;
    access.require(object, Privilege::Manage)?;
    let column = request
        .column
        .as_ref()
        .map(|name| column_of(access, object, name, columns.of(object.id())));
    Ok(Tag {
        workspace: access.workspace.id,
        on: object.id(),
        column: column.transpose()?,
        key,
        value: request.value.clone(),
    })
}
