//! Making volumes, storage credentials, external locations and connections. After that they are
//! objects like any other.

pub mod cli;
pub mod types;

use std::sync::Arc;

use icefront_core::access::{Access, NameHolder, areas};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Ident, Location, Object, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::principals::Caller;
use icefront_core::resources::{Authority, Definition, Resource, ResourceKind, references};
use icefront_core::snapshot::RecordWrite;

use self::types::{
    ConnectionList, CredentialList, LocationList, NewConnection, NewCredential, NewLocation,
    NewVolume,
};
use crate::authorize::{Authorizer, Call, Plan};
use crate::components::Components;
use crate::features::objects::check_comment;
use crate::features::objects::tree::node;
use crate::features::objects::types::{Node, Placed};
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};
use crate::storage::Storage;
use crate::storage::types::{VolumeKeys, VolumeKeysQuery};

endpoints! {
    service: ResourceService,

    /// Create a volume. Needs `TABLE_CREATE` on its schema, and `TABLE_REGISTER` for a location
    /// outside the schema's.
    CreateVolume {
        route: Post "/volumes" as "create_volume",
        takes: Json<NewVolume>,
        gives: CREATED Placed,
        handler: |service, request, body| service.create_volume(request.call, body),
    }

    /// Get short-lived keys for a volume alone. Needs `TABLE_READ_DATA`, or to write,
    /// `TABLE_WRITE_DATA`.
    VolumeKeys {
        route: Get "/volumes/keys" as "get_volume_keys",
        kind: Secret,
        takes: Query<VolumeKeysQuery>,
        gives: OK VolumeKeys,
        handler: |service, request, query| service.storage.volume_keys(request.call, query),
    }

    /// List the storage credentials that the caller may see. Needs no privilege.
    ListCredentials {
        route: Get "/credentials" as "list_credentials",
        takes: Nothing,
        gives: OK CredentialList,
        handler: |service, request, ()| service.list_credentials(request.call),
    }

    /// Create the object `credential/NAME`. Needs `MANAGE` on the workspace.
    CreateCredential {
        route: Post "/credentials" as "create_credential",
        takes: Json<NewCredential>,
        gives: CREATED Placed,
        handler: |service, request, body| service.create_credential(request.call, body),
    }

    /// Point a credential at another role or secret. Needs `MANAGE` on the workspace.
    UpdateCredential {
        route: Patch "/credentials" as "update_credential",
        takes: Json<NewCredential>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.update_credential(request.call, body),
    }

    /// List the external locations that the caller may see. Needs no privilege.
    ListLocations {
        route: Get "/locations" as "list_locations",
        takes: Nothing,
        gives: OK LocationList,
        handler: |service, request, ()| service.list_locations(request.call),
    }

    /// Create the object `location/NAME`. Needs `MANAGE` on the workspace.
    CreateLocation {
        route: Post "/locations" as "create_location",
        takes: Json<NewLocation>,
        gives: CREATED Placed,
        handler: |service, request, body| service.create_location(request.call, body),
    }

    /// List the connections that the caller may see. Needs no privilege.
    ListConnections {
        route: Get "/connections" as "list_connections",
        takes: Nothing,
        gives: OK ConnectionList,
        handler: |service, request, ()| service.list_connections(request.call),
    }

    /// Create the object `connection/NAME`. Needs `MANAGE` on the workspace.
    CreateConnection {
        route: Post "/connections" as "create_connection",
        takes: Json<NewConnection>,
        gives: CREATED Placed,
        handler: |service, request, body| service.create_connection(request.call, body),
    }
}

/// Creates and lists resources. `objects` renames and drops them.
pub struct ResourceService {
    authorizer: Arc<Authorizer>,
    storage: Arc<Storage>,
}

impl Service for ResourceService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            authorizer: components.authorizer.clone(),
            storage: components.storage.clone(),
        })
    }
}

impl ResourceService {
    async fn create_volume(&self, call: &Call, request: NewVolume) -> Result<Placed> {
        let ident = Ident::from_path(&request.on)?;
        call.audit_intent([Verb::Create.alone().to(&ident)]);
        self.authorizer
            .change(call, |access| self.plan_volume(access, &request))
            .await
    }

    pub(crate) fn plan_volume(
        &self,
        access: &Access<'_>,
        request: &NewVolume,
    ) -> Result<Plan<Placed>> {
        let ident = Ident::from_path(&request.on)?;
        let schema = access.schema(&ident.namespace)?;
        let id = ObjectId::generate();
        let name = ident.name.parse()?;

        // A name that is visibly taken is 409 before it is 403, and a hidden one after.
        let name_is_free = access.refuse_duplicate_name(schema.id, &name, id);
        if let Some(NameHolder::Visible(_)) = access.name_holder(schema, &ident.name, None) {
            name_is_free.clone()?;
        }
        let writing = access.writing_in(schema, &ident.name)?;
        writing.require(schema, Privilege::Create)?;
        name_is_free?;

        let default = schema.folder_for(id);
        let Some(location) = request.location.as_ref().or(default.as_ref()) else {
            return Err(Error::bad_request(
                "Give the volume a `location`, since its schema has no `location` property",
            ));
        };
        let location = Location::parse_chosen(location)?;
        areas::check_chosen(&writing, Some(schema), schema.into(), &location)?;
        self.storage.check_area(access, &location)?;
        writing.reusable_remains_in(&location)?;
        access.guards().check_volume(&location)?;

        let mut changes = access.writes_to_trim_remains(&location);
        let mut volume = Resource::new(schema, &ident.name, Definition::Volume { location })?;
        volume.id = id;
        let (writes, answer) =
            plan_create(access, volume, writing.opener(), request.comment.as_ref())?;
        changes.extend(writes);
        Ok((changes, answer))
    }

    async fn create_credential(&self, call: &Call, request: NewCredential) -> Result<Placed> {
        call.audit_intent([Verb::Create.alone().to(&request.name)]);
        self.authorizer
            .change(call, |access| self.plan_credential(access, &request))
            .await
    }

    pub(crate) fn plan_credential(
        &self,
        access: &Access<'_>,
        request: &NewCredential,
    ) -> Result<Plan<Placed>> {
        let define = || self.authority(access, request).map(Definition::Credential);
        plan_in_workspace(access, &request.name, request.comment.as_ref(), define)
    }

    /// Points a credential at another role or secret, for all that use it.
    async fn update_credential(&self, call: &Call, request: NewCredential) -> Result<()> {
        check_comment(request.comment.as_ref())?;
        call.audit_intent([Verb::Update.alone().to(&request.name)]);
        let plan = |access: &Access<'_>| {
            access.require(access.workspace, Privilege::Manage)?;
            let (old, _) = find_credential(access, &request.name)?;
            let authority = self.authority(access, &request)?;
            let has_locations = access
                .users_of(old)
                .any(|user| user == ResourceKind::Location);
            if has_locations {
                self.storage.check_authority(access, &authority)?;
            }
            let updated = Resource {
                comment: request.comment.clone().or(old.comment.clone()),
                definition: Definition::Credential(authority),
                ..Resource::clone(old)
            };
            Ok((vec![updated.into()], ()))
        };
        self.authorizer.change(call, plan).await
    }

    async fn create_location(&self, call: &Call, request: NewLocation) -> Result<Placed> {
        call.audit_intent([Verb::Create.alone().to(&request.name)]);
        self.authorizer
            .change(call, |access| self.plan_location(access, &request))
            .await
    }

    pub(crate) fn plan_location(
        &self,
        access: &Access<'_>,
        request: &NewLocation,
    ) -> Result<Plan<Placed>> {
        let define = || {
            references::refuse_password(&request.location)?;
            let location = Location::parse_chosen(&request.location)?;
            let (credential, authority) = find_credential(access, &request.credential)?;
            self.storage.check_authority(access, authority)?;
            self.storage.check_area(access, &location)?;
            access
                .guards()
                .check_external(access.workspace.id, &location)?;
            Ok(Definition::Location {
                location,
                credential: credential.id,
            })
        };
        plan_in_workspace(access, &request.name, request.comment.as_ref(), define)
    }

    async fn create_connection(&self, call: &Call, request: NewConnection) -> Result<Placed> {
        call.audit_intent([Verb::Create.alone().to(&request.name)]);
        self.authorizer
            .change(call, |access| Self::plan_connection(access, &request))
            .await
    }

    pub(crate) fn plan_connection(
        access: &Access<'_>,
        request: &NewConnection,
    ) -> Result<Plan<Placed>> {
        let define = || {
            references::check_source(&request.system, &request.address)?;
            let credential = request
                .credential
                .as_ref()
                .map(|name| find_credential(access, name))
                .transpose()?;
            Ok(Definition::Connection {
                system: request.system.clone(),
                address: request.address.clone(),
                credential: credential.map(|(credential, _)| credential.id),
            })
        };
        plan_in_workspace(access, &request.name, request.comment.as_ref(), define)
    }

    async fn list_credentials(&self, call: &Call) -> Result<CredentialList> {
        Ok(CredentialList {
            credentials: self.list(call, ResourceKind::Credential).await?,
        })
    }

    async fn list_locations(&self, call: &Call) -> Result<LocationList> {
        Ok(LocationList {
            locations: self.list(call, ResourceKind::Location).await?,
        })
    }

    async fn list_connections(&self, call: &Call) -> Result<ConnectionList> {
        Ok(ConnectionList {
            connections: self.list(call, ResourceKind::Connection).await?,
        })
    }

    /// Lists the resources of one kind that the caller may see.
    async fn list(&self, call: &Call, kind: ResourceKind) -> Result<Vec<Node>> {
        self.authorizer
            .read(call, |access| {
                access.audit_read(access.workspace);
                let is_wanted = |child: &Object<'_>| child.is(kind);
                Ok(access
                    .children(access.workspace, None)
                    .filter(is_wanted)
                    .map(|one| node(access, one))
                    .collect())
            })
            .await
    }

    /// Reads the role or the secret that a credential is to point at.
    fn authority(&self, access: &Access<'_>, request: &NewCredential) -> Result<Authority> {
        let authority = references::authority(request.role.as_deref(), request.secret.as_deref())?;
        if authority.config_secret().is_some() {
            self.storage.check_authority(access, &authority)?;
        }
        Ok(authority)
    }
}

/// Plans a resource directly in the workspace, with the definition that `define` builds.
fn plan_in_workspace(
    access: &Access<'_>,
    name: &str,
    comment: Option<&String>,
    define: impl FnOnce() -> Result<Definition>,
) -> Result<Plan<Placed>> {
    access.require(access.workspace, Privilege::Manage)?;
    let resource = Resource::new(access.workspace, name, define()?)?;
    plan_create(access, resource, &access.caller, comment)
}

/// Returns the writes that add a resource, and the answer that describes it.
fn plan_create(
    access: &Access<'_>,
    resource: Resource,
    owner: &Caller,
    comment: Option<&String>,
) -> Result<Plan<Placed>> {
    check_comment(comment)?;
    let resource = Arc::new(Resource {
        owner: owner.id,
        comment: comment.cloned(),
        ..resource
    });
    let object = Object::from(&resource);
    access.refuse_duplicate_name(object.parent(), &resource.name, resource.id)?;
    let answer = Placed {
        node: node(access, object),
        on: access.path(object).into(),
    };
    let mut changes = access.writes_to_create_principal(owner)?;
    changes.push(RecordWrite::Resource(resource));
    Ok((changes, answer))
}

/// Finds a credential by its name alone, or as the object `credential/NAME`.
fn find_credential<'a>(
    access: &Access<'a>,
    name: &str,
) -> Result<(&'a Arc<Resource>, &'a Authority)> {
    let name = ResourceKind::Credential.name(name.strip_prefix("credential/").unwrap_or(name))?;
    if let Object::Resource(resource) = access.object(&[name.to_string()])?
        && let Definition::Credential(authority) = &resource.definition
    {
        return Ok((resource, authority));
    }
    Err(ErrorKind::NotFound.with(format!("Object does not exist: {name}")))
}
