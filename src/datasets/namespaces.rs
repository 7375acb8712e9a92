//! The requests that the Index answers alone: config, namespaces, listings and existence checks.

use std::sync::Arc;

use icefront_core::access::{Access, NameHolder, Scope};
use icefront_core::catalog::{Container, Ident, Kind, Level, Name, Object, Properties, Relation};
use icefront_core::error::{Blame, Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::mounts::At;
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::rest::{CreateNamespace, UpdateProperties};
use icefront_core::resources::ResourceKind;
use icefront_core::restrictions::Arrival;
use icefront_core::shares::Share;
use icefront_runtime::config::Config;
use icefront_upstream::{Feature, Upstream, Warehouse};
use serde::{Deserialize, Serialize};

use super::properties::check_properties;
use crate::authorize::{Authorizer, Call, ChangeOutcome};

/// Which page of a listing is asked for.
pub struct Paging {
    /// The key of the last name on the page before.
    pub after: Option<String>,
    pub size: usize,
}

/// One page of a listing.
pub struct Page {
    /// The listed namespace, as its creator spelt it.
    pub namespace: Vec<String>,
    pub names: Vec<Name>,
    /// Whether another page follows.
    pub more: bool,
}

/// The answer to an update of a namespace's properties.
#[derive(Serialize, Deserialize)]
pub struct PropertiesUpdated {
    updated: Vec<String>,
    removed: Vec<String>,
    /// The keys that were to be removed, and that it did not have.
    missing: Vec<String>,
}

/// The service for catalogs and schemas, which engines see as namespaces.
pub struct Namespaces {
    config: Arc<Config>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
}

impl Namespaces {
    pub(crate) fn new(
        config: Arc<Config>,
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
    ) -> Self {
        Self {
            config,
            authorizer,
            upstream,
        }
    }

    /// Refuses a request for a part of the protocol that the caller's warehouse is known not to
    /// serve. Any other failure is left to the route, which may have to answer it differently.
    pub(crate) async fn refuse_unsupported(&self, call: &Call, feature: Feature) -> Result<()> {
        let warehouse_name = |access: &Access<'_>| Ok(access.workspace.warehouse.clone());
        let Ok(name) = self.authorizer.read(call, warehouse_name).await else {
            return Ok(());
        };

        match self.upstream.warehouse(&name).await {
            Ok(warehouse) if !warehouse.has(feature) => {
                let message = format!("The upstream catalog does not serve {}", call.action);
                Err(ErrorKind::Unsupported.with(message))
            }
            _ => Ok(()),
        }
    }

    /// Returns the URL prefix of the caller's mount, and the warehouse behind it.
    pub(crate) async fn mount(&self, call: &Call, name: &str) -> Result<(String, Arc<Warehouse>)> {
        let find = |access: &Access<'_>| {
            access.audit_read(access.root);
            let at = access.mount_in(name)?;
            if let Some(At::Time(at)) = at {
                self.authorizer.check_time(at)?;
            }
            let prefix = Scope::prefix(access.root) + &At::suffix(at);
            Ok((prefix, access.workspace.warehouse.clone()))
        };
        let (prefix, warehouse_name) = self.authorizer.read(call, find).await?;
        let warehouse = self.upstream.warehouse(&warehouse_name).await?;
        Ok((prefix, warehouse))
    }

    /// Lists the namespaces in `parent`, or with a `kind`, its tables or its views.
    pub(crate) async fn list(
        &self,
        call: &Call,
        parent: &[String],
        kind: Option<Kind>,
        paging: &Paging,
    ) -> Result<Page> {
        let list = |access: &Access<'_>| match access.information_schema(parent) {
            Some(namespace) => Ok(list_information_schema(namespace, kind, paging)),
            None => list_children(access, parent, kind, paging),
        };
        self.authorizer.read(call, list).await
    }

    /// Returns a namespace's names and properties. A caller who may neither browse it nor create in
    /// it is shown none of its stored properties.
    pub(crate) async fn load(
        &self,
        call: &Call,
        names: &[String],
        is_java: bool,
    ) -> Result<(Vec<String>, Properties)> {
        let load = |access: &Access<'_>| {
            if let Some(names) = access.information_schema(names) {
                return Ok((names, Properties::new()));
            }
            let container = find_namespace(access, names)?;
            access.audit_read(container);

            let held = access.held(container);
            let mut properties = if held.has(Privilege::Browse) || held.has(Privilege::Create) {
                container.properties.clone()
            } else {
                Properties::new()
            };
            if is_java
                && container.level == Level::Schema
                && self.upstream.supports_staged_creates()
            {
                properties
                    .entry(Container::LOCATION.into())
                    .or_insert_with(|| Container::DEFAULT_LOCATION.into());
            }
            Ok((access.mount_path(container.into()), properties))
        };
        self.authorizer.read(call, load).await
    }

    /// Succeeds if the table or view exists, and the caller may know that.
    pub(crate) async fn check_exists(&self, call: &Call, kind: Kind, ident: &Ident) -> Result<()> {
        let check = |access: &Access<'_>| {
            let is_information_view = kind == Kind::View
                && Relation::named_by(ident).is_some()
                && access.information_schema(&ident.namespace).is_some();
            if !is_information_view {
                let dataset = access.dataset(ident, kind)?;
                access.audit_read(dataset);
            }
            Ok(())
        };
        self.authorizer.read(call, check).await
    }

    pub(crate) async fn create(&self, call: &Call, request: &CreateNamespace) -> Result<()> {
        let Some((name, parent)) = request.namespace.split_last() else {
            return Err(Error::bad_request("A namespace needs a name"));
        };

        let plan = |access: &Access<'_>| {
            let parent = access.container(parent)?;
            let created = parent.new_child(name, access.caller.id, request.properties.clone())?;

            // A caller who can see the holder of the name needs no privilege to be told of it.
            let holder = access.name_holder(parent, name, None);
            if let Some(NameHolder::Visible(holder)) = holder {
                access.audit_read(holder);
            } else {
                access.require(parent, Privilege::CreateNamespace)?;
            }
            if holder.is_some() {
                let message = format!("Namespace already exists: {}", request.namespace.join("."));
                return Err(ErrorKind::AlreadyExists.with(message));
            }
            check_properties(access, &self.config.storage, parent, None, &created)?;

            let mut writes = access.writes_to_create_principal(&access.caller)?;
            writes.extend(access.write_to_note_schema(&created));
            writes.extend(access.writes_to_store_container(created, Arrival::Requested));
            Ok((writes, ()))
        };
        self.authorizer
            .change_once(call, plan, |()| String::new())
            .await?;
        Ok(())
    }

    /// Sets and removes properties of a namespace.
    pub(crate) async fn update_properties(
        &self,
        call: &Call,
        names: &[String],
        request: &UpdateProperties,
    ) -> Result<PropertiesUpdated> {
        for key in &request.removals {
            if request.updates.contains_key(key) {
                let message = format!("The property {key:?} is both updated and removed");
                return Err(ErrorKind::Unprocessable.with(message));
            }
        }

        let plan = |access: &Access<'_>| {
            let container = find_namespace(access, names)?;
            access.require(container, Privilege::Manage)?;
            access.refuse_changing_shared(container)?;

            let mut next = Container::clone(container);
            for key in &request.removals {
                next.properties.remove(key);
            }
            next.properties.extend(request.updates.clone());
            let storage = &self.config.storage;
            check_properties(access, storage, container, Some(container), &next)?;

            let (removed, missing) = request
                .removals
                .iter()
                .cloned()
                .partition(|key| container.properties.contains_key(key));
            let answer = PropertiesUpdated {
                updated: request.updates.keys().cloned().collect(),
                removed,
                missing,
            };
            Ok((vec![next.into()], answer))
        };

        match self.authorizer.change_once(call, plan, to_json).await? {
            ChangeOutcome::Done(answer) => Ok(answer),
            ChangeOutcome::Replayed(json) => serde_json::from_str(&json).map_err(|error| {
                ErrorKind::Internal
                    .with(error.to_string())
                    .caused_by(Blame::Index, error)
            }),
        }
    }

    /// Drops a namespace, which must be empty.
    pub(crate) async fn drop_namespace(&self, call: &Call, names: &[String]) -> Result<()> {
        let plan = |access: &Access<'_>| {
            let container = find_namespace(access, names)?;
            access.require(container, Privilege::Manage)?;
            access.refuse_changing_shared(container)?;
            if !access.is_empty(container) {
                let has_volumes = access
                    .children(container, None)
                    .any(|child| child.is(ResourceKind::Volume));
                let hint = if has_volumes {
                    ": it has volumes, which engines do not list".to_owned()
                } else if access
                    .children(container, None)
                    .any(|child| matches!(child, Object::Dataset(one) if one.is_unlisted()))
                {
                    ": a policy has declared datasets there, which engines do not list".to_owned()
                } else if let Some(branch) = access.branch_using(container) {
                    format!(" on the branch {}", branch.name)
                } else {
                    String::new()
                };
                let message = format!("Namespace {} is not empty{hint}", names.join("."));
                return Err(ErrorKind::NotEmpty.with(message));
            }

            let mut writes = access.writes_to_remove(container);
            // A share whose schema is dropped can be accepted again.
            if let Some(share) = access.share_at(container) {
                let unaccepted = Share {
                    schema: None,
                    ..Share::clone(share)
                };
                writes.push(unaccepted.into());
            }
            Ok((writes, ()))
        };
        self.authorizer
            .change_once(call, plan, |()| String::new())
            .await?;
        Ok(())
    }
}

/// Finds a catalog or a schema. No route takes the mount itself for a namespace.
fn find_namespace<'a>(access: &Access<'a>, names: &[String]) -> Result<&'a Arc<Container>> {
    if names.is_empty() {
        return Err(ErrorKind::NoSuchNamespace.with("Namespace does not exist: "));
    }
    access.container(names)
}

/// Lists `information_schema`. It holds only views, and they are all on the first page.
fn list_information_schema(namespace: Vec<String>, kind: Option<Kind>, paging: &Paging) -> Page {
    let names = if kind == Some(Kind::View) && paging.after.is_none() {
        Relation::ALL
            .iter()
            .filter_map(|relation| relation.as_str().parse().ok())
            .collect()
    } else {
        Vec::new()
    };
    Page {
        namespace,
        names,
        more: false,
    }
}

fn list_children(
    access: &Access<'_>,
    parent: &[String],
    kind: Option<Kind>,
    paging: &Paging,
) -> Result<Page> {
    let parent = match kind {
        Some(_) => find_namespace(access, parent)?,
        None => access.container(parent)?,
    };
    access.audit_read(parent);

    let is_wanted = |child: &Object<'_>| match child {
        Object::Container(_) => kind.is_none(),
        Object::Dataset(dataset) => kind == Some(dataset.kind) && !dataset.is_unlisted(),
        Object::Resource(_) => false,
    };
    let mut children = access
        .children(parent, paging.after.as_deref())
        .filter(is_wanted);
    let names = children
        .by_ref()
        .take(paging.size)
        .map(|child| access.name_of(child).clone())
        .collect();

    Ok(Page {
        namespace: access.mount_path(parent.into()),
        names,
        more: children.next().is_some(),
    })
}
