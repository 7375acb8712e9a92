//! Shares: one workspace's manager offers, and another's accepts the offer as a read-only schema.

pub mod cli;
pub mod types;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::catalog::{Kind, Level, Name, Object, ObjectId, ObjectPath, Properties};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::restrictions::Arrival;
use icefront_core::shares::{EndedShare, Share};
use icefront_index::Index;

use self::types::{
    Acceptance, EndedShareDetails, Ending, Offer, ShareDetails, ShareList, ShareStatus,
};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing, Query};

endpoints! {
    service: ShareService,

    /// List shares: all for a manager of the workspace, and for others, those received that they
    /// may browse.
    ListShares {
        route: Get "/shares" as "list_shares",
        takes: Nothing,
        gives: OK ShareList,
        handler: |service, request, ()| service.list(request.call),
    }

    /// Offer a table or schema, read-only, to another workspace. Needs `MANAGE` on the workspace.
    OfferShare {
        route: Post "/shares" as "offer_share",
        takes: Json<Offer>,
        gives: CREATED ShareDetails,
        handler: |service, request, body| service.offer(request.call, body),
    }

    /// Accept an offer as a new schema. Needs `MANAGE` on the workspace.
    AcceptShare {
        route: Post "/shares/{id}/accept" as "accept_share",
        takes: Json<Acceptance>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.accept(request.call, request.id()?, body),
    }

    /// Withdraw or decline a share, which removes the recipient's schema. Needs `MANAGE` on the
    /// workspace.
    EndShare {
        route: Delete "/shares/{id}" as "end_share",
        takes: Query<Ending>,
        gives: NO_CONTENT,
        handler: |service, request, query| service.end(request.call, request.id()?, query),
    }
}

/// Keeps the shares that a workspace offers and receives.
pub struct ShareService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
}

impl Service for ShareService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
        })
    }
}

impl ShareService {
    async fn list(&self, call: &Call) -> Result<ShareList> {
        let managed =
            |access: &Access<'_>| Ok(Some(access.workspace.id).filter(|id| access.manages(*id)));
        let ended_shares = match self.authorizer.read(call, managed).await? {
            Some(workspace) => self.index.ended_shares(workspace).await?,
            None => Vec::new(),
        };
        let list = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            let (offered, received) = access
                .shares()
                .map(|share| details(access, share))
                .partition(|share| share.to.is_some());
            Ok(ShareList {
                offered,
                received,
                ended: ended_shares
                    .iter()
                    .map(|one| ended_details(access, one))
                    .collect(),
            })
        };
        self.authorizer.read(call, list).await
    }

    /// Offers a share. The answer is the same whether or not a workspace has the name, so that none
    /// can be found by trying.
    async fn offer(&self, call: &Call, offer: Offer) -> Result<ShareDetails> {
        let recipient = Level::Workspace.parse_name(&offer.to)?;
        call.audit_intent([Verb::Offer.alone().to(&recipient)]);
        let plan = |access: &Access<'_>| {
            access.require(access.workspace, Privilege::Manage)?;
            let object = access.object(&offer.on)?;
            access.require(object, Privilege::Browse)?;
            check_shareable(access, object)?;
            if recipient.key() == access.workspace.name.key() {
                return Err(Error::bad_request(
                    "A share is for another workspace. Within this one, grant",
                ));
            }
            let is_offered = access.shares().any(|old| {
                old.object == object.id() && old.recipient_name.key() == recipient.key()
            });
            if is_offered {
                let what = access.describe(object);
                return Err(ErrorKind::AlreadyExists
                    .with(format!("The {what} is already offered to {recipient}")));
            }

            let name = match &offer.name {
                Some(name) => Name::new(name)?,
                None => object.name().clone(),
            };
            let share = access.offer(object, name, &recipient);
            let answer = details(access, &share);
            Ok((vec![share.into()], answer))
        };
        self.authorizer.change(call, plan).await
    }

    async fn accept(&self, call: &Call, id: ObjectId, acceptance: Acceptance) -> Result<()> {
        let [catalog, name] = &acceptance.schema;
        let plan = |access: &Access<'_>| {
            let share = access.managed_share(id)?;
            if share.provider == access.workspace.id || share.schema.is_some() {
                return Err(ErrorKind::Conflict
                    .with("A share is accepted once, by the workspace that it is offered to"));
            }
            let catalog = access.container(std::slice::from_ref(catalog))?;
            let schema = catalog.new_child(name, access.caller.id, Properties::new())?;
            access.refuse_duplicate_name(catalog.id, &schema.name, schema.id)?;
            let accepted = Share {
                schema: Some(schema.id),
                ..Share::clone(share)
            };
            let mut changes = access.writes_to_create_principal(&access.caller)?;
            changes.extend(access.writes_to_store_container(schema, Arrival::Requested));
            changes.push(accepted.into());
            Ok((changes, ()))
        };
        self.authorizer.change(call, plan).await
    }

    /// Ends a share: the provider withdraws it, or the recipient declines it.
    async fn end(&self, call: &Call, id: ObjectId, ending: Ending) -> Result<()> {
        let plan = |access: &Access<'_>| {
            let share = access.managed_share(id)?;
            if ending.only_if_offered && share.schema.is_some() {
                return Err(ErrorKind::Conflict.with(format!(
                    "{} has been accepted meanwhile, and may be in use. Nothing was changed",
                    share.name
                )));
            }
            Ok((access.writes_to_end_share(share), ()))
        };
        self.authorizer.change(call, plan).await
    }
}

/// Returns a share as the caller's side of it sees it.
pub(crate) fn details(access: &Access<'_>, share: &Share) -> ShareDetails {
    let is_provider = share.provider == access.workspace.id;
    let own_object = if is_provider {
        Some(share.object)
    } else {
        share.schema
    };
    ShareDetails {
        id: share.id,
        name: share.name.to_string(),
        status: if share.schema.is_some() {
            ShareStatus::Accepted
        } else {
            ShareStatus::Offered
        },
        created_at: share.created_at.into(),
        to: is_provider.then(|| share.recipient_name.to_string()),
        from: (!is_provider).then(|| share.provider_name.to_string()),
        on: own_object.and_then(|id| access.path_of(id)).map(ObjectPath),
        lacks_table: access.lacks_table(share),
    }
}

fn ended_details(access: &Access<'_>, ended: &EndedShare) -> EndedShareDetails {
    let EndedShare {
        share,
        how,
        at,
        names,
    } = ended;
    let on = (share.provider == access.workspace.id).then(|| names.clone().into());
    let share = ShareDetails {
        on,
        lacks_table: false,
        ..details(access, share)
    };
    EndedShareDetails {
        share,
        how: *how,
        ended_at: (*at).into(),
    }
}

fn check_shareable(access: &Access<'_>, object: Object<'_>) -> Result<()> {
    let why = match object {
        Object::Container(schema) if access.share_at(schema).is_some() => {
            "what was received cannot be shared on"
        }
        Object::Dataset(_) if access.receiving_schema(object).is_some() => {
            "what was received cannot be shared on"
        }
        Object::Dataset(view) if view.kind == Kind::View => {
            "its text names tables as this workspace does. Share those tables"
        }
        Object::Dataset(_) => return Ok(()),
        Object::Container(schema) if schema.level == Level::Schema => return Ok(()),
        _ => "only a table or a schema can be",
    };
    Err(Error::bad_request(format!(
        "The {} cannot be shared: {why}",
        access.describe(object)
    )))
}
