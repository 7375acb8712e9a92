//! Making volumes, storage credentials, external locations and connections. After that they are objects like any other.

use std::sync::Arc;

use icefront_core::access::{Access, Holder, areas};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Ident, Location, Object, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::principals::Caller;
use icefront_core::resources::{Authority, Definition, Resource, ResourceKind, references};
use icefront_core::snapshot::RecordWrite;

use super::Governance;
use super::objects::check_comment;
use super::tree::node;
use crate::admin::{
    ConnectionList, CredentialList, LocationList, NewConnection, NewCredential, NewLocation,
    NewVolume, Node, Placed,
};
use crate::authorize::{Call, Plan};

/// The plan that adds a resource, and answers with it.
fn adding(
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
    access.refuse_sibling(object.parent(), &resource.name, resource.id)?;
    let answer = Placed {
        node: node(access, object),
        on: access.path(object).into(),
    };
    let mut changes = access.record_of(owner)?;
    changes.push(RecordWrite::Resource(resource));
    Ok((changes, answer))
}

/// By its name alone, or as the object `credential/NAME`.
fn credential<'a>(access: &Access<'a>, name: &str) -> Result<(&'a Arc<Resource>, &'a Authority)> {
    let name = ResourceKind::Credential.name(name.strip_prefix("credential/").unwrap_or(name))?;
    if let Object::Resource(resource) = access.object(&[name.to_string()])?
        && let Definition::Credential(authority) = &resource.definition
    {
        return Ok((resource, authority));
    }
    Err(ErrorKind::NotFound.with(format!("Object does not exist: {name}")))
}

impl Governance {
    pub async fn create_volume(&self, call: &Call, request: NewVolume) -> Result<Placed> {
        let ident = Ident::from_path(&request.on)?;
        call.intends([Verb::Create.alone().to(&ident)]);
        self.authorizer
            .change(call, |access| {
                let schema = access.schema(&ident.namespace)?;
                let id = ObjectId::generate();
                let name = ident.name.parse()?;
                // A name that is visibly taken is 409 before it is 403, and a hidden one after.
                let is_free = access.refuse_sibling(schema.id, &name, id);
                if matches!(
                    access.holder(schema, &ident.name, None),
                    Some(Holder::Visible(_))
                ) {
                    is_free.clone()?;
                }
                let writing = access.writing_in(schema, &ident.name)?;
                writing.require(schema, Privilege::Create)?;
                is_free?;
                let default = schema.folder_for(id);
                let location = request.location.as_ref().or(default.as_ref());
                let location = Location::chosen(location.ok_or_else(|| {
                    Error::bad_request(
                        "Give the volume a `location`, since its schema has no `location` property",
                    )
                })?)?;
                areas::check_chosen(&writing, Some(schema), schema.into(), &location)?;
                self.storage.check_area(access, &location)?;
                writing.remains_in(&location)?;
                access.guards().check_volume(&location)?;
                let covered = access.covering(&location);
                let volume = Resource::new(schema, &ident.name, Definition::Volume { location })?;
                let (changes, answer) = adding(
                    access,
                    Resource { id, ..volume },
                    writing.opener(),
                    request.comment.as_ref(),
                )?;
                Ok(([covered, changes].concat(), answer))
            })
            .await
    }

    pub async fn create_credential(&self, call: &Call, request: NewCredential) -> Result<Placed> {
        let define =
            |access: &Access<'_>| self.authority(access, &request).map(Definition::Credential);
        self.create_in_workspace(call, &request.name, request.comment.as_ref(), define)
            .await
    }

    /// Points a credential at another role or secret, for all that use it.
    pub async fn update_credential(&self, call: &Call, request: NewCredential) -> Result<()> {
        check_comment(request.comment.as_ref())?;
        call.intends([Verb::Update.alone().to(&request.name)]);
        self.authorizer
            .change(call, |access| {
                access.require(access.workspace, Privilege::Manage)?;
                let old = credential(access, &request.name)?.0;
                let authority = self.authority(access, &request)?;
                if access
                    .users_of(old)
                    .any(|user| user == ResourceKind::Location)
                {
                    self.storage.check_authority(access, &authority)?;
                }
                let definition = Definition::Credential(authority);
                let comment = request.comment.clone().or(old.comment.clone());
                Ok((
                    vec![
                        Resource {
                            comment,
                            definition,
                            ..Resource::clone(old)
                        }
                        .into(),
                    ],
                    (),
                ))
            })
            .await
    }

    fn authority(&self, access: &Access<'_>, request: &NewCredential) -> Result<Authority> {
        let authority = references::authority(request.role.as_deref(), request.secret.as_deref())?;
        if authority.config_secret().is_some() {
            self.storage.check_authority(access, &authority)?;
        }
        Ok(authority)
    }

    pub async fn create_location(&self, call: &Call, request: NewLocation) -> Result<Placed> {
        let define = |access: &Access<'_>| {
            references::refuse_password(&request.location)?;
            let location = Location::chosen(&request.location)?;
            let (credential, authority) = credential(access, &request.credential)?;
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
        self.create_in_workspace(call, &request.name, request.comment.as_ref(), define)
            .await
    }

    pub async fn create_connection(&self, call: &Call, request: NewConnection) -> Result<Placed> {
        let define = |access: &Access<'_>| {
            references::check_source(&request.system, &request.address)?;
            let credential = request
                .credential
                .as_ref()
                .map(|name| credential(access, name))
                .transpose()?;
            Ok(Definition::Connection {
                system: request.system.clone(),
                address: request.address.clone(),
                credential: credential.map(|(credential, _)| credential.id),
            })
        };
        self.create_in_workspace(call, &request.name, request.comment.as_ref(), define)
            .await
    }

    async fn create_in_workspace(
        &self,
        call: &Call,
        name: &str,
        comment: Option<&String>,
        define: impl Fn(&Access<'_>) -> Result<Definition>,
    ) -> Result<Placed> {
        call.intends([Verb::Create.alone().to(name)]);
        self.authorizer
            .change(call, |access| {
                access.require(access.workspace, Privilege::Manage)?;
                adding(
                    access,
                    Resource::new(access.workspace, name, define(access)?)?,
                    &access.caller,
                    comment,
                )
            })
            .await
    }

    pub async fn credentials(&self, call: &Call) -> Result<CredentialList> {
        Ok(CredentialList {
            credentials: self.resources(call, ResourceKind::Credential).await?,
        })
    }

    pub async fn locations(&self, call: &Call) -> Result<LocationList> {
        Ok(LocationList {
            locations: self.resources(call, ResourceKind::Location).await?,
        })
    }

    pub async fn connections(&self, call: &Call) -> Result<ConnectionList> {
        Ok(ConnectionList {
            connections: self.resources(call, ResourceKind::Connection).await?,
        })
    }

    /// Those of one kind that the caller may see.
    async fn resources(&self, call: &Call, kind: ResourceKind) -> Result<Vec<Node>> {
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
}
