//! Giving, taking away, listing and explaining grants.

pub mod cli;
mod explain;
pub mod types;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::error::{Error, Result};
use icefront_core::grants::{Explanation, Grant, NamedGrant, Privilege, roles};
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_index::Index;

use self::types::{ExplainQuery, GrantList, Holders, HoldersQuery};
use crate::authorize::{Authorizer, Call, System};
use crate::components::Components;
use crate::features::columns::ColumnReader;
use crate::features::objects::types::ObjectQuery;
use crate::features::principals::lookup::PrincipalLookup;
use crate::features::service::Service;
use crate::http::endpoint::{Reply, endpoints};
use crate::http::input::{Json, Query};
use crate::http::response;

endpoints! {
    service: GrantService,

    /// List the grants on an object and above it. Needs `MANAGE` on the object.
    ListGrants {
        route: Get "/grants" as "list_grants",
        takes: Query<ObjectQuery>,
        gives: OK GrantList,
        handler: |service, request, query| service.list(request.call, query),
    }

    /// Give a grant. Needs `MANAGE` on the object, and on the workspace if it gives
    /// `TABLE_REGISTER`. It ends no later than that `MANAGE`. If it ends, the answer's header
    /// `x-icefront-expires-at` says when.
    Grant {
        route: Post "/grants" as "grant",
        takes: Json<NamedGrant>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.grant(request.call, body),
    }

    /// Take a grant away. Needs `MANAGE` on the object. If a replica has not confirmed it, the
    /// answer's header `x-icefront-stale-until` says until when that one may still allow reads.
    Revoke {
        route: Delete "/grants" as "revoke",
        takes: Json<NamedGrant>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.revoke(request.call, body),
    }

    /// Say whether a principal holds a privilege, and why. To ask about another, or with groups,
    /// needs `MANAGE` on the object.
    Explain {
        route: Get "/explain" as "explain",
        takes: Query<ExplainQuery>,
        gives: OK Explanation,
        handler: |service, request, query| service.explain(request.call, query),
    }

    /// List all who hold a privilege on an object, and why. Needs `MANAGE` on the object.
    ListHolders {
        route: Get "/holders" as "list_holders",
        takes: Query<HoldersQuery>,
        gives: OK Holders,
        handler: |service, request, query| service.holders(request.call, query),
    }
}

/// Keeps grants, and answers who may do what.
pub struct GrantService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    principals: PrincipalLookup,
    columns: ColumnReader,
}

impl Service for GrantService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            principals: PrincipalLookup::new(components),
            columns: ColumnReader::new(components),
        })
    }

    async fn reconcile(&self, system: &System) -> Result<()> {
        remove_ended(system).await
    }
}

impl GrantService {
    /// Lists the grants and owners that reach an object: those above it, and its own.
    async fn list(&self, call: &Call, query: ObjectQuery) -> Result<GrantList> {
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            let mut grants = access.grants_reaching(object)?;
            for (grant, named) in &mut grants {
                named.warning = access
                    .principal(grant.principal)
                    .and_then(|grantee| access.grant_warning(grant, grantee));
            }
            Ok((grants, access.owners_reaching(object)?))
        };
        let (grants, owners) = self.authorizer.read(call, list).await?;

        let stored: Vec<_> = grants.iter().map(|(grant, _)| grant).collect();
        let givers = self.index.givers(&stored).await?;
        let mut listed = Vec::new();
        for ((_, mut named), giver) in grants.into_iter().zip(givers) {
            (named.granted_by, named.granted_at) = giver.map(|(by, at)| (by, at.into())).unzip();
            listed.push(named);
        }
        Ok(GrantList {
            grants: listed,
            owners,
        })
    }

    /// Gives a grant, and says in a header when it ends, if it does. Giving a grant twice is no
    /// mistake: it then has the second one's end, or none.
    async fn grant(&self, call: &Call, request: NamedGrant) -> Result<Reply<()>> {
        let asked_end = request.expires_at.map(|time| time.0);
        call.audit_intent([Verb::Grant
            .of(&request.principal)
            .privilege(&request.privilege)
            .until(asked_end)]);
        let plan = |access: &Access<'_>| {
            let checked = self.check_grant(access, &request, GrantAction::Give)?;
            if let Some(end) = asked_end.filter(|end| end.has_passed()) {
                return Err(Error::bad_request(format!(
                    "The grant would end at {end}, which has passed"
                )));
            }
            let given_end = checked.grant.expires_at;
            let mut changes = checked.principal_records;
            changes.push(RecordWrite::Grant(checked.grant));
            access.refuse_lockout(&changes)?;
            Ok((changes, given_end))
        };
        let given_end = self.authorizer.change(call, plan).await?;

        let mut answer = response::no_content();
        if let Some(end) = given_end
            && let Ok(end) = end.to_string().try_into()
        {
            answer.headers_mut().insert("x-icefront-expires-at", end);
        }
        Ok(Reply::Custom(answer))
    }

    /// Takes a grant away, also from the dropped datasets that had the name, or an undrop or an
    /// undo would bring it back. Taking away a grant that is not there is no mistake.
    async fn revoke(&self, call: &Call, request: NamedGrant) -> Result<()> {
        call.audit_intent([Verb::Revoke
            .of(&request.principal)
            .privilege(&request.privilege)]);
        let privilege = roles::canonical(&request.privilege)?;
        let find =
            |access: &Access<'_>| Ok(access.principal_named(&request.principal).map(|one| one.id));
        let grantee = self.authorizer.read(call, find).await?;
        let former_names = match grantee {
            Some(grantee) => {
                self.index
                    .former_names_of_granted(grantee, privilege)
                    .await?
            }
            None => Vec::new(),
        };

        let plan = |access: &Access<'_>| {
            let dropped = access.dropped_once_named(&request.on, &former_names);
            let mut changes = Vec::new();
            if let Some(grantee) = grantee {
                for id in &dropped {
                    let grant = Grant::new(*id, grantee, privilege);
                    changes.push(RecordWrite::RemoveGrant(grant));
                }
            }
            // If only dropped datasets have the name, it is no mistake that no live object does.
            if changes.is_empty() || access.object(&request.on).is_ok() {
                let checked = self.check_grant(access, &request, GrantAction::Revoke)?;
                changes.extend(checked.principal_records);
                changes.push(RecordWrite::RemoveGrant(checked.grant));
            }
            access.refuse_lockout(&changes)?;
            Ok((changes, ()))
        };
        self.authorizer.change(call, plan).await
    }

    /// Resolves the names in a grant, and checks that the caller may give or revoke it.
    pub(crate) fn check_grant(
        &self,
        access: &Access<'_>,
        request: &NamedGrant,
        action: GrantAction,
    ) -> Result<CheckedGrant> {
        let privilege = roles::canonical(&request.privilege)?;
        let object = access.object(&request.on)?;
        access.require(object, Privilege::Manage)?;
        // `TABLE_REGISTER` lets its holder point a table at any place in storage, which no owner of
        // one schema may allow.
        if action == GrantAction::Give && roles::expand(privilege).has(Privilege::Register) {
            access.require(access.workspace, Privilege::Manage)?;
        }

        let (principal, principal_records) = self.principals.find(access, &request.principal)?;

        let asked = Grant::new(object.id(), principal.id, privilege)
            .with_expiry(request.expires_at.map(|time| time.0));
        let grant = match action {
            GrantAction::Give => access.limit_grant_expiry(&asked),
            GrantAction::Revoke => asked,
        };
        let expires_at = grant.expires_at.map(Into::into);
        let named = NamedGrant {
            expires_at,
            warning: access.grant_warning(&grant, &principal),
            ..NamedGrant::new(&*principal.name, privilege, access.path(object).into())
        };
        Ok(CheckedGrant {
            grant,
            named,
            principal_records,
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum GrantAction {
    Give,
    Revoke,
}

/// A grant that the caller may give or take away.
pub(crate) struct CheckedGrant {
    pub grant: Grant,
    /// The same grant by name, spelled as the Index has the names.
    pub named: NamedGrant,
    /// The record that its principal needs first, if it has none yet.
    pub principal_records: Vec<RecordWrite>,
}

/// Removes the grants and memberships that have ended. They have ceased to count already: this
/// frees their records, and tells the audit.
async fn remove_ended(system: &System) -> Result<()> {
    const MAX_PER_ROUND: usize = 1000;
    let ended = |now: &IndexSnapshot| {
        let grants = now.ended_grants().cloned().map(RecordWrite::RemoveGrant);
        let groups = now
            .groups_with_ended_members()
            .map(|group| group.with_members(group.present_members()).into());
        grants.chain(groups).take(MAX_PER_ROUND).collect::<Vec<_>>()
    };
    if ended(&system.snapshot()).is_empty() {
        return Ok(());
    }
    system.change("expiry", |now| Ok((ended(now), ()))).await
}
