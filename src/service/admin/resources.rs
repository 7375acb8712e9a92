//! Making volumes, storage credentials, external locations and connections. After that they are objects like any other.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::objects::{check_comment, refuse_sibling};
use super::tree::node;
use crate::model::{
    Authority, Caller, Change, Definition, Error, ErrorKind, Ident, Location, Object, ObjectId, Privilege,
    Resource, ResourceKind, Result,
};
use crate::policy::{Access, areas, references};
use crate::service::decide::{Plan, enrolment};
use crate::service::{Call, Gateway};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewVolume {
    pub on: Vec<String>,
    /// The default is a new folder in the schema's location.
    pub location: Option<String>,
    pub comment: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewCredential {
    pub name: String,
    pub role: Option<String>,
    pub secret: Option<String>,
    pub comment: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewLocation {
    pub name: String,
    pub location: String,
    pub credential: String,
    pub comment: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NewConnection {
    pub name: String,
    pub system: String,
    pub address: String,
    pub credential: Option<String>,
    pub comment: Option<String>,
}

/// The plan that adds a resource, and answers with it.
fn adding(
    access: &Access<'_>,
    resource: Resource,
    owner: &Caller,
    comment: Option<&String>,
) -> Result<Plan<Value>> {
    check_comment(comment)?;
    let resource = Arc::new(Resource { owner: owner.id, comment: comment.cloned(), ..resource });
    let object = Object::from(&resource);
    refuse_sibling(access, object.parent(), &resource.name, resource.id)?;
    let mut answer = node(access, object);
    answer["on"] = access.path(object).into();
    let mut changes = enrolment(access.snapshot, owner)?;
    changes.push(Change::Resource(resource));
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

fn users<'a>(access: &Access<'a>, credential: ObjectId) -> impl Iterator<Item = &'a Arc<Resource>> {
    access.snapshot.children(access.workspace, None).filter_map(move |child| match child {
        Object::Resource(user) if user.credential() == Some(credential) => Some(user),
        _ => None,
    })
}

/// A credential stays while anything names it, and an external location while a volume takes its keys from it.
pub(super) fn refuse_in_use(access: &Access<'_>, resource: &Arc<Resource>) -> Result<()> {
    let is_volume = |object: Object<'_>| object.is(ResourceKind::Volume);
    let user = match &resource.definition {
        Definition::Credential(_) if users(access, resource.id).next().is_some() => {
            "an external location or a connection"
        }
        Definition::Location { location, .. } if access.snapshot.overlapping(location).any(is_volume) => {
            "a volume"
        }
        _ => return Ok(()),
    };
    Err(ErrorKind::Conflict.with(format!("{} is in use by {user}. Drop that first", resource.name)))
}

impl Gateway {
    pub async fn create_volume(&self, call: &Call, request: &NewVolume) -> Result<Value> {
        let ident = Ident::from_path(&request.on)?;
        self.change(call, |access| {
            let schema = access.schema(&ident.namespace)?;
            let (id, name) = (ObjectId::generate(), ident.name.parse()?);
            if access.snapshot.child(schema, &ident.name).is_some_and(|holder| access.sees(holder)) {
                refuse_sibling(access, schema.id, &name, id)?;
            }
            let acting = access.acting_in(schema, &ident.name)?;
            acting.require(schema, Privilege::Create)?;
            refuse_sibling(access, schema.id, &name, id)?;
            let default = schema.folder_for(id);
            let location = request.location.as_ref().or(default.as_ref());
            let location = Location::chosen(location.ok_or_else(|| {
                Error::bad_request(
                    "Give the volume a `location`, since its schema has no `location` property",
                )
            })?)?;
            areas::check_chosen(&acting, Some(schema), schema.into(), &location)?;
            areas::check_volume(access.snapshot, &location)?;
            let volume = Resource::new(schema, &ident.name, Definition::Volume { location })?;
            adding(access, Resource { id, ..volume }, acting.opener(), request.comment.as_ref())
        })
        .await
    }

    pub async fn create_credential(&self, call: &Call, request: &NewCredential) -> Result<Value> {
        let define = |access: &Access<'_>| self.authority(access, request).map(Definition::Credential);
        self.create_in_workspace(call, &request.name, request.comment.as_ref(), define).await
    }

    /// Points a credential at another role or secret, for all that use it.
    pub async fn update_credential(&self, call: &Call, request: &NewCredential) -> Result<()> {
        check_comment(request.comment.as_ref())?;
        self.change(call, |access| {
            access.require(access.workspace, Privilege::Manage)?;
            let (old, authority) = (credential(access, &request.name)?.0, self.authority(access, request)?);
            if users(access, old.id).any(|user| user.kind() == ResourceKind::Location) {
                self.check_for_storage(access, &authority)?;
            }
            let (definition, comment) =
                (Definition::Credential(authority), request.comment.clone().or(old.comment.clone()));
            Ok((vec![Resource { comment, definition, ..Resource::clone(old) }.into()], ()))
        })
        .await
    }

    fn authority(&self, access: &Access<'_>, request: &NewCredential) -> Result<Authority> {
        let authority = references::authority(request.role.as_deref(), request.secret.as_deref())?;
        if request.secret.as_ref().is_some_and(|reference| reference.starts_with("config:")) {
            self.check_for_storage(access, &authority)?;
        }
        Ok(authority)
    }

    /// A role can be named before the gateway is set up to assume it. A secret must be one that it has.
    fn check_for_storage(&self, access: &Access<'_>, authority: &Authority) -> Result<()> {
        match authority {
            Authority::Role(_) => Ok(()),
            Authority::Secret(_) => self.sts_for(access.workspace, authority).map(drop),
        }
    }

    pub async fn create_location(&self, call: &Call, request: &NewLocation) -> Result<Value> {
        let define = |access: &Access<'_>| {
            references::refuse_password(&request.location)?;
            let location = Location::chosen(&request.location)?;
            let (credential, authority) = credential(access, &request.credential)?;
            self.check_for_storage(access, authority)?;
            areas::check_external(access.snapshot, access.workspace.id, &location)?;
            Ok(Definition::Location { location, credential: credential.id })
        };
        self.create_in_workspace(call, &request.name, request.comment.as_ref(), define).await
    }

    pub async fn create_connection(&self, call: &Call, request: &NewConnection) -> Result<Value> {
        let define = |access: &Access<'_>| {
            references::check_source(&request.system, &request.address)?;
            let credential = request.credential.as_ref().map(|name| credential(access, name)).transpose()?;
            Ok(Definition::Connection {
                system: request.system.clone(),
                address: request.address.clone(),
                credential: credential.map(|(credential, _)| credential.id),
            })
        };
        self.create_in_workspace(call, &request.name, request.comment.as_ref(), define).await
    }

    async fn create_in_workspace(
        &self,
        call: &Call,
        name: &str,
        comment: Option<&String>,
        define: impl Fn(&Access<'_>) -> Result<Definition>,
    ) -> Result<Value> {
        self.change(call, |access| {
            access.require(access.workspace, Privilege::Manage)?;
            adding(access, Resource::new(access.workspace, name, define(access)?)?, &access.caller, comment)
        })
        .await
    }

    /// The credentials, the external locations or the connections that the caller may see.
    pub async fn resources(&self, call: &Call, kind: ResourceKind) -> Result<Vec<Value>> {
        self.decide(call, |access| {
            access.shown(access.workspace);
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
