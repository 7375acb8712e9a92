//! What the Index answers alone: config, namespaces, listings and existence.

use std::sync::Arc;

use icefront_core::access::{Access, Holder, Scope, areas, guards};
use icefront_core::catalog::{
    Container, Ident, Kind, Level, Location, Object, Properties, Relation,
};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::rest::{CreateNamespace, UpdateProperties};
use icefront_core::resources::ResourceKind;
use icefront_core::shares::Share;
use icefront_runtime::config::{self, Config};
use icefront_upstream::{Feature, Upstream, Warehouse};
use serde::{Deserialize, Serialize};

use crate::authorize::{Authorizer, Call, Once};

/// Every replica keeps every container's properties in memory.
const MAX_PROPERTY_BYTES: usize = 64 << 10;

pub struct Paging {
    /// The key of the last name of the page before.
    pub after: Option<String>,
    pub size: usize,
}

pub struct Page {
    /// The listed namespace, as its creator spelt it.
    pub namespace: Vec<String>,
    pub names: Vec<icefront_core::catalog::Name>,
    pub more: bool,
}

#[derive(Serialize, Deserialize)]
pub struct PropertiesUpdated {
    updated: Vec<String>,
    removed: Vec<String>,
    missing: Vec<String>,
}

/// A catalog or schema. No route takes the mount itself for a namespace.
fn namespace<'a>(access: &Access<'a>, names: &[String]) -> Result<&'a Arc<Container>> {
    if names.is_empty() {
        return Err(ErrorKind::NoSuchNamespace.with("Namespace does not exist: "));
    }
    access.container(names)
}

pub struct Namespaces {
    config: Arc<Config>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
}

impl Namespaces {
    pub fn new(config: Arc<Config>, authorizer: Arc<Authorizer>, upstream: Arc<Upstream>) -> Self {
        Self {
            config,
            authorizer,
            upstream,
        }
    }

    /// Refuses a request for a part of the protocol that the caller's warehouse is known not to serve. Any other
    /// failure is left to the route, which may have to answer it differently.
    pub async fn refuse_unserved(&self, call: &Call, feature: Feature) -> Result<()> {
        if let Ok(name) = self
            .authorizer
            .read(call, |access| Ok(access.workspace.warehouse.clone()))
            .await
            && self
                .upstream
                .warehouse(&name)
                .await
                .is_ok_and(|warehouse| !warehouse.has(feature))
        {
            return Err(ErrorKind::Unsupported.with(format!(
                "The upstream catalog does not serve {}",
                call.action
            )));
        }
        Ok(())
    }
    /// The prefix for the caller's mount, and what the upstream serves behind it.
    pub async fn mount(&self, call: &Call) -> Result<(String, Arc<Warehouse>)> {
        let find = |access: &Access<'_>| {
            access.audit_read(access.root);
            Ok((
                Scope::prefix(access.root),
                access.workspace.warehouse.clone(),
            ))
        };
        let (prefix, warehouse) = self.authorizer.read(call, find).await?;
        Ok((prefix, self.upstream.warehouse(&warehouse).await?))
    }

    /// The namespaces in `parent`, or with a `kind`, the tables or views.
    pub async fn list(
        &self,
        call: &Call,
        parent: &[String],
        kind: Option<Kind>,
        paging: &Paging,
    ) -> Result<Page> {
        self.authorizer
            .read(call, |access| {
                if let Some(namespace) = access.information_schema(parent) {
                    let relations = Relation::ALL
                        .iter()
                        .filter(|_| kind == Some(Kind::View) && paging.after.is_none());
                    let names = relations
                        .filter_map(|relation| relation.as_str().parse().ok())
                        .collect();
                    return Ok(Page {
                        namespace,
                        names,
                        more: false,
                    });
                }
                let parent = if kind.is_some() {
                    namespace(access, parent)?
                } else {
                    access.container(parent)?
                };
                access.audit_read(parent);
                let wanted = |child: &Object<'_>| match child {
                    Object::Container(_) => kind.is_none(),
                    Object::Dataset(dataset) => kind == Some(dataset.kind),
                    Object::Resource(_) => false,
                };
                let mut children = access
                    .children(parent, paging.after.as_deref())
                    .filter(wanted);
                let names = children
                    .by_ref()
                    .take(paging.size)
                    .map(|child| child.name().clone())
                    .collect();
                Ok(Page {
                    namespace: access.names(parent.into()),
                    names,
                    more: children.next().is_some(),
                })
            })
            .await
    }

    /// A namespace's names and properties. To a caller who is only passing through it, it has none.
    pub async fn load(
        &self,
        call: &Call,
        names: &[String],
        is_java: bool,
    ) -> Result<(Vec<String>, Properties)> {
        self.authorizer
            .read(call, |access| {
                if let Some(names) = access.information_schema(names) {
                    return Ok((names, Properties::new()));
                }
                let container = namespace(access, names)?;
                access.audit_read(container);
                let held = access.held(container);
                let shown = held.has(Privilege::Browse) || held.has(Privilege::Create);
                let mut properties = if shown {
                    container.properties.clone()
                } else {
                    Properties::new()
                };
                if is_java && container.level == Level::Schema && self.upstream.stages_creates() {
                    properties
                        .entry(Container::LOCATION.into())
                        .or_insert_with(|| Container::DEFAULT_LOCATION.into());
                }
                Ok((access.names(container.into()), properties))
            })
            .await
    }

    pub async fn check_exists(&self, call: &Call, kind: Kind, ident: &Ident) -> Result<()> {
        self.authorizer
            .read(call, |access| {
                match Relation::named_by(ident).filter(|_| kind == Kind::View) {
                    Some(_) if access.information_schema(&ident.namespace).is_some() => Ok(()),
                    _ => access
                        .dataset(ident, kind)
                        .map(|dataset| access.audit_read(dataset)),
                }
            })
            .await
    }

    pub async fn create(&self, call: &Call, request: &CreateNamespace) -> Result<()> {
        let (name, parent) = request
            .namespace
            .split_last()
            .ok_or_else(|| Error::bad_request("A namespace needs a name"))?;
        let plan = |access: &Access<'_>| {
            let parent = access.container(parent)?;
            let created = parent.child(name, access.caller.id, request.properties.clone())?;
            let holder = access.holder(parent, name, None);
            match holder {
                Some(Holder::Visible(holder)) => access.audit_read(holder),
                _ => drop(access.require(parent, Privilege::CreateNamespace)?),
            }
            if holder.is_some() {
                let names = request.namespace.join(".");
                return Err(
                    ErrorKind::AlreadyExists.with(format!("Namespace already exists: {names}"))
                );
            }
            check_properties(access, &self.config.storage, parent, None, &created)?;
            let mut changes = access.record_of(&access.caller)?;
            changes.push(created.into());
            Ok((changes, ()))
        };
        self.authorizer
            .change_once(call, plan, |()| String::new())
            .await
            .map(drop)
    }

    pub async fn update(
        &self,
        call: &Call,
        names: &[String],
        request: &UpdateProperties,
    ) -> Result<PropertiesUpdated> {
        if let Some(key) = request
            .removals
            .iter()
            .find(|key| request.updates.contains_key(*key))
        {
            return Err(ErrorKind::Unprocessable
                .with(format!("The property {key:?} is both updated and removed")));
        }
        let plan = |access: &Access<'_>| {
            let container = namespace(access, names)?;
            access.require(container, Privilege::Manage)?;
            let mut properties = container.properties.clone();
            let (removed, missing) = request
                .removals
                .iter()
                .cloned()
                .partition(|key| container.properties.contains_key(key));
            for key in &request.removals {
                properties.remove(key);
            }
            properties.extend(request.updates.clone());
            let next = Container {
                properties,
                ..Container::clone(container)
            };
            check_properties(
                access,
                &self.config.storage,
                container,
                Some(container),
                &next,
            )?;
            let outcome = PropertiesUpdated {
                updated: request.updates.keys().cloned().collect(),
                removed,
                missing,
            };
            Ok((vec![next.into()], outcome))
        };
        match self.authorizer.change_once(call, plan, to_json).await? {
            Once::Done(outcome) => Ok(outcome),
            Once::Replayed(json) => serde_json::from_str(&json)
                .map_err(|error| ErrorKind::Internal.with(error.to_string())),
        }
    }

    pub async fn drop_namespace(&self, call: &Call, names: &[String]) -> Result<()> {
        let plan = |access: &Access<'_>| {
            let container = namespace(access, names)?;
            access.require(container, Privilege::Manage)?;
            if !access.is_empty(container) {
                let has_volumes = access
                    .children(container, None)
                    .any(|child| child.is(ResourceKind::Volume));
                let hint = if has_volumes {
                    ": it has volumes, which engines do not list"
                } else {
                    ""
                };
                return Err(ErrorKind::NotEmpty
                    .with(format!("Namespace {} is not empty{hint}", names.join("."))));
            }
            let mut changes = access.removal(container);
            // A share whose schema is dropped can be accepted again.
            let share = access.share_at(container);
            changes.extend(share.map(|share| {
                Share {
                    schema: None,
                    ..Share::clone(share)
                }
                .into()
            }));
            Ok((changes, ()))
        };
        self.authorizer
            .change_once(call, plan, |()| String::new())
            .await
            .map(drop)
    }
}

/// A schema's `location` lets its creators put tables there, so setting it takes what choosing one takes.
pub fn check_properties(
    access: &Access<'_>,
    storage: &config::Storage,
    on: &Arc<Container>,
    old: Option<&Container>,
    next: &Container,
) -> Result<()> {
    let new = &next.properties;
    let changed = |key| {
        new.get(key)
            .filter(|value| old.is_none_or(|old| old.properties.get(key) != Some(value)))
    };
    if changed(Container::REBUILDS).is_some() && !next.keeps_rebuilds() {
        return Err(Error::bad_request(format!(
            "The property {} is for a schema, and its only value is keep",
            Container::REBUILDS
        )));
    }
    if changed(Container::REBASE_APPENDS).is_some() {
        if next.level != Level::Schema {
            return Err(Error::bad_request(format!(
                "The property {} is for a schema or a table",
                Container::REBASE_APPENDS
            )));
        }
        guards::check_switches(new)?;
    }
    if new
        .iter()
        .map(|(key, value)| key.len() + value.len())
        .sum::<usize>()
        > MAX_PROPERTY_BYTES
    {
        return Err(Error::bad_request(format!(
            "A namespace's properties have at most {MAX_PROPERTY_BYTES} bytes in all"
        )));
    }
    if let Some(location) = changed(Container::LOCATION) {
        if Container::is_default_location(location) {
            return Err(Error::bad_request(format!(
                "{location} only stands for the catalog's own choice. For that, give the schema no location"
            )));
        }
        let location = Location::chosen(location)?;
        access.require(
            areas::chosen_on(access, &location, on.into()),
            Privilege::Register,
        )?;
        access
            .guards()
            .refuse_outside_external(access.workspace.id, &location)?;
        access
            .storage_areas(storage.area_settings())
            .check_chosen([&location])?;
    }
    Ok(())
}
