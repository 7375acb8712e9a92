//! Shares: one workspace's manager offers, and another's accepts the offer as a read-only schema.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};

use super::objects::refuse_sibling;
use crate::model::{
    Error, ErrorKind, Kind, Level, Millis, Name, Object, ObjectId, Privilege, Properties, Result, Share,
};
use crate::policy::Access;
use crate::service::decide::enrolment;
use crate::service::{Call, Gateway};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Offer {
    pub on: Vec<String>,
    pub to: String,
    /// What the recipient sees before it accepts. The default is the object's own name.
    pub name: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acceptance {
    /// A catalog, and the name of a new schema in it.
    #[serde(rename = "as")]
    pub schema: [String; 2],
}

/// Each side sees its own names, and of the other only the workspace's.
fn view(access: &Access<'_>, share: &Share) -> Value {
    let status = if share.schema.is_some() { "accepted" } else { "offered" };
    let mut view = json!({"id": share.id, "name": share.name, "status": status, "created_at": share.created_at.to_string()});
    let path = |id: ObjectId| access.snapshot.object(id).map(|object| access.path(object));
    if share.provider == access.workspace.id {
        (view["to"], view["on"]) = (json!(share.recipient_name), json!(path(share.object)));
    } else {
        (view["from"], view["on"]) = (json!(share.provider_name), json!(share.schema.and_then(path)));
    }
    view
}

/// A share that the caller's workspace is a side of, for a manager of that workspace.
fn managed<'a>(access: &Access<'a>, id: ObjectId) -> Result<&'a Arc<Share>> {
    access.require(access.workspace, Privilege::Manage)?;
    let share = access
        .snapshot
        .share(id)
        .filter(|share| [share.provider, share.recipient].contains(&access.workspace.id));
    share.ok_or_else(|| ErrorKind::NotFound.with(format!("No share has the id {}", id.0)))
}

fn check_shareable(access: &Access<'_>, object: Object<'_>) -> Result<()> {
    let why = match object {
        _ if access.received_in(object).is_some() || access.snapshot.share_at(object.id()).is_some() => {
            "what was received cannot be shared on"
        }
        Object::Dataset(view) if view.kind == Kind::View => {
            "its text names tables as this workspace does. Share those tables"
        }
        Object::Dataset(_) => return Ok(()),
        Object::Container(schema) if schema.level == Level::Schema => return Ok(()),
        _ => "only a table or a schema can be",
    };
    Err(Error::bad_request(format!("The {} cannot be shared: {why}", access.describe(object))))
}

impl Gateway {
    /// The answer is the same whether or not a workspace has the name, so that none can be found by trying.
    pub async fn offer_share(&self, call: &Call, offer: &Offer) -> Result<Value> {
        let recipient_name = Level::Workspace.name(&offer.to)?;
        self.change(call, |access| {
            let (snapshot, provider) = (access.snapshot, access.workspace);
            access.require(provider, Privilege::Manage)?;
            let object = access.object(&offer.on)?;
            access.require(object, Privilege::Browse)?;
            check_shareable(access, object)?;
            if recipient_name.key() == provider.name.key() {
                return Err(Error::bad_request("A share is for another workspace. Within this one, grant"));
            }
            if snapshot
                .shares(provider.id)
                .any(|old| old.object == object.id() && old.recipient_name.key() == recipient_name.key())
            {
                let what = access.describe(object);
                return Err(ErrorKind::AlreadyExists
                    .with(format!("The {what} is already offered to {recipient_name}")));
            }
            let share = Share {
                id: ObjectId::generate(),
                name: offer.name.as_deref().map_or_else(|| Ok(object.name().clone()), Name::new)?,
                provider: provider.id,
                object: object.id(),
                recipient: snapshot.workspace(&offer.to).map_or(ObjectId::NONE, |recipient| recipient.id),
                provider_name: provider.name.clone(),
                recipient_name: recipient_name.clone(),
                schema: None,
                created_at: Millis::now(),
            };
            let answer = view(access, &share);
            Ok((vec![share.into()], answer))
        })
        .await
    }

    pub async fn accept_share(&self, call: &Call, id: ObjectId, acceptance: &Acceptance) -> Result<()> {
        let [catalog, name] = &acceptance.schema;
        self.change(call, |access| {
            let share = managed(access, id)?;
            if share.provider == access.workspace.id || share.schema.is_some() {
                return Err(ErrorKind::Conflict
                    .with("A share is accepted once, by the workspace that it is offered to"));
            }
            let catalog = access.container(std::slice::from_ref(catalog))?;
            let schema = catalog.child(name, access.caller.id, Properties::new())?;
            refuse_sibling(access, catalog.id, &schema.name, schema.id)?;
            let accepted = Share { schema: Some(schema.id), ..Share::clone(share) };
            let mut changes = enrolment(access.snapshot, &access.caller)?;
            changes.extend([schema.into(), accepted.into()]);
            Ok((changes, ()))
        })
        .await
    }

    /// The provider withdraws it, or the recipient declines it.
    pub async fn end_share(&self, call: &Call, id: ObjectId) -> Result<()> {
        self.change(call, |access| Ok((access.snapshot.ending(managed(access, id)?), ()))).await
    }

    /// A manager sees all. Anyone else sees those received whose schemas it may browse.
    pub async fn shares(&self, call: &Call) -> Result<Value> {
        self.decide(call, |access| {
            access.shown(access.workspace);
            let manages = access.held(access.workspace).has(Privilege::Manage);
            let browses = |id| {
                access.snapshot.object(id).is_some_and(|schema| access.held(schema).has(Privilege::Browse))
            };
            let (offered, received): (Vec<_>, _) = access
                .snapshot
                .shares(access.workspace.id)
                .filter(|share| manages || share.schema.is_some_and(browses))
                .partition(|share| share.provider == access.workspace.id);
            let views = |shares: Vec<&Arc<Share>>| {
                shares.into_iter().map(|share| view(access, share)).collect::<Value>()
            };
            Ok(json!({"offered": views(offered), "received": views(received)}))
        })
        .await
    }
}
