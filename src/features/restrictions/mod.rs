//! Row filters and masks: setting, removing and listing them. `icefront_core::restrictions` has what
//! they mean, and `copies` serves their readers.

mod binding;
mod check;
pub mod cli;
pub mod types;
mod warnings;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Name, ObjectId, ObjectPath};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::restrictions::NewRestriction;
use icefront_core::snapshot::RecordWrite;
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::Config;

use self::types::{RestrictionEffects, RestrictionList, RestrictionsQuery};
use super::columns::ColumnReader;
use super::principals::lookup::PrincipalLookup;
use super::service::Service;
use crate::authorize::{Authorizer, Call, System};
use crate::components::Components;
use crate::features::rules::binding::DroppedColumn;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

pub(crate) use self::warnings::{column_warnings, left_behind_warnings};

/// Against how many of the tables in its reach a new restriction is checked.
const MAX_CHECKED_TABLES: usize = 2000;

endpoints! {
    service: RestrictionService,

    /// List the restrictions that reach an object which the caller may see. Their contents need `MANAGE`.
    ListRestrictions {
        route: Get "/restrictions" as "list_restrictions",
        takes: Query<RestrictionsQuery>,
        gives: OK RestrictionList,
        handler: |service, request, query| service.list(request.call, query),
    }
    /// Make a restriction, or replace the one with this name. Needs `MANAGE` on its object, and on the old one's.
    SetRestriction {
        route: Put "/restrictions/{name}" as "set_restriction",
        takes: Json<NewRestriction>,
        gives: OK RestrictionEffects,
        handler: |service, request, body| service.set(request.call, &request.name()?, body),
    }
    /// Remove a restriction. Needs `MANAGE` on its object.
    RemoveRestriction {
        route: Delete "/restrictions/{name}" as "remove_restriction",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.remove(request.call, &request.name()?),
    }
}

pub struct RestrictionService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    files: Arc<Files>,
    principals: PrincipalLookup,
    columns: ColumnReader,
}

impl Service for RestrictionService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            files: components.files.clone(),
            principals: PrincipalLookup::new(components),
            columns: ColumnReader::new(components),
        })
    }

    async fn reconcile(&self, system: &System) -> Result<()> {
        self.bind_inherited(system).await
    }
}

impl RestrictionService {
    async fn list(&self, call: &Call, query: RestrictionsQuery) -> Result<RestrictionList> {
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            access.audit_read(object);
            let mut all: Vec<_> = access.restrictions_reaching(object).collect();
            if query.below {
                all.extend(
                    access
                        .restrictions_within(object)
                        .into_iter()
                        .filter(|one| one.on != object.id()),
                );
            }
            Ok(all.into_iter().cloned().collect())
        };
        self.index.refresh().await?;
        let (all, pinned) = self.authorizer.read_and_pin(call, list).await?;
        let all = self.columns.current_restrictions(all).await?;
        pinned.with_access(|access| {
            let details = all
                .iter()
                .map(|one| access.restriction_details(one, &access.caller));
            RestrictionList {
                restrictions: details.collect(),
            }
        })
    }

    async fn set(
        &self,
        call: &Call,
        name: &str,
        request: NewRestriction,
    ) -> Result<RestrictionEffects> {
        call.audit_intent([Verb::SetRestriction.alone().rule(name)]);
        self.index.refresh().await?;
        let tables = self
            .authorizer
            .read(call, |access| Ok(tables_to_check(access, &request.on)))
            .await?;
        let columns = self.columns.columns_of(tables).await?;
        let plan = |access: &Access<'_>| {
            let (mut writes, restriction) =
                self.check_restriction(access, name, &request, &columns, DroppedColumn::Rebind)?;
            writes.push(restriction.clone().into());
            let effects = RestrictionEffects {
                stopped_writers: Vec::from_iter(access.writers_stopped_by(&restriction)),
                warnings: [
                    column_warnings(access, &restriction, &columns),
                    left_behind_warnings(access, &restriction),
                ]
                .concat(),
            };
            Ok((writes, (restriction.on, effects)))
        };
        let (on, mut effects) = self.authorizer.change(call, plan).await?;
        effects
            .warnings
            .extend(self.storage_warnings(call, &[on]).await);
        Ok(effects)
    }

    async fn remove(&self, call: &Call, name: &str) -> Result<()> {
        call.audit_intent([Verb::RemoveRestriction.alone().rule(name)]);
        let plan = |access: &Access<'_>| {
            let restriction = access.restriction_named(&Name::new(name)?);
            let Some((id, object)) =
                restriction.and_then(|one| Some((one.id, access.visible_by_id(one.managed_at())?)))
            else {
                return Err(ErrorKind::NotFound.with(format!("Restriction does not exist: {name}")));
            };
            access.require(object, Privilege::Manage)?;
            Ok((vec![RecordWrite::RemoveRestriction(id)], ()))
        };
        self.authorizer.change(call, plan).await
    }
}

/// The tables whose columns are needed to check a restriction on the object at `on`.
pub(crate) fn tables_to_check(access: &Access<'_>, on: &ObjectPath) -> Vec<ObjectId> {
    let object = access.id_at(on).and_then(|id| access.visible_by_id(id));
    let tables = object
        .into_iter()
        .flat_map(|object| access.own_tables(object));
    tables
        .take(MAX_CHECKED_TABLES)
        .map(|table| table.id)
        .collect()
}
