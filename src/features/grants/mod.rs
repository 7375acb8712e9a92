//! Giving, taking away, listing and explaining grants.

pub mod cli;
pub mod types;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::Verb;
use icefront_core::error::{Error, Result};
use icefront_core::grants::{Explanation, Grant, NamedGrant, Privilege, roles};
use icefront_core::principals::Caller;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};
use icefront_core::time::Millis;
use icefront_index::Index;

use self::types::{ExplainQuery, GrantList, Holders, HoldersQuery};
use crate::authorize::{Authorizer, Call, System};
use crate::components::Components;
use crate::features::columns::ColumnReader;
use crate::features::objects::types::ObjectQuery;
use crate::features::principals::lookup::PrincipalLookup;
use crate::features::service::Service;
use crate::features::shares;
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
        handler: |service, request, query| service.grants(request.call, query),
    }

    /// Give a grant. Needs `MANAGE` on the object, and on the workspace if it gives
    /// `TABLE_REGISTER`. It ends no later than that `MANAGE`. If it ends, the answer's header
    /// `x-icefront-expires-at` says when.
    Grant {
        route: Post "/grants" as "grant",
        takes: Json<NamedGrant>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.give(request.call, body),
    }

    /// Take a grant away. Needs `MANAGE` on the object.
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
    /// Gives a grant, and says in a header when it ends, if it does.
    async fn give(&self, call: &Call, request: NamedGrant) -> Result<Reply<()>> {
        let mut answer = response::no_content();
        if let Some(end) = self.grant(call, request).await?
            && let Ok(end) = end.to_string().try_into()
        {
            answer.headers_mut().insert("x-icefront-expires-at", end);
        }
        Ok(Reply::Custom(answer))
    }

    /// Giving a grant twice is no mistake. It then has the second one's end, or none. Returns the end that was given.
    pub async fn grant(&self, call: &Call, request: NamedGrant) -> Result<Option<Millis>> {
        let end = request.expires_at.map(|time| time.0);
        call.intends([Verb::Grant
            .of(&request.principal)
            .privilege(&request.privilege)
            .until(end)]);
        let plan = |access: &Access<'_>| {
            let checked = self.check_giving(access, &request)?;
            if let Some(end) = end.filter(|end| end.has_passed()) {
                return Err(Error::bad_request(format!(
                    "The grant would end at {end}, which has passed"
                )));
            }
            let given_end = checked.grant.expires_at;
            let changes = [checked.principal, vec![RecordWrite::Grant(checked.grant)]].concat();
            access
                .refuse_lockout(&changes)
                .map(|()| (changes, given_end))
        };
        self.authorizer.change(call, plan).await
    }

    /// Taking away a grant that is not there is no mistake. It goes from the dropped datasets that had the name too, or an
    /// undrop or an undo would bring it back.
    pub async fn revoke(&self, call: &Call, request: NamedGrant) -> Result<()> {
        call.intends([Verb::Revoke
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
            let on_dropped = grantee.into_iter().flat_map(|grantee| {
                dropped
                    .iter()
                    .map(move |id| Grant::new(*id, grantee, privilege))
            });
            let mut changes: Vec<_> = on_dropped.map(RecordWrite::RemoveGrant).collect();
            if changes.is_empty() || access.object(&request.on).is_ok() {
                let checked = self.check_grant(access, &request, false)?;
                changes.extend(checked.principal);
                changes.push(RecordWrite::RemoveGrant(checked.grant));
            }
            access.refuse_lockout(&changes).map(|()| (changes, ()))
        };
        self.authorizer.change(call, plan).await
    }

    pub(crate) fn check_giving(
        &self,
        access: &Access<'_>,
        request: &NamedGrant,
    ) -> Result<CheckedGrant> {
        self.check_grant(access, request, true)
    }

    fn check_grant(
        &self,
        access: &Access<'_>,
        request: &NamedGrant,
        gives: bool,
    ) -> Result<CheckedGrant> {
        let privilege = roles::canonical(&request.privilege)?;
        let object = access.object(&request.on)?;
        access.require(object, Privilege::Manage)?;
        // It lets its holder point a table at any place in storage, which no owner of one schema may allow.
        if gives && roles::expand(privilege).has(Privilege::Register) {
            access.require(access.workspace, Privilege::Manage)?;
        }
        let (principal, record) = self.principals.find(access, &request.principal)?;
        let named = NamedGrant::new(&*principal.name, privilege, access.path(object).into());
        let asked = Grant::new(object.id(), principal.id, privilege)
            .until(request.expires_at.map(|time| time.0));
        let grant = if gives {
            access.bound_grant(&asked)
        } else {
            asked
        };
        let expires_at = grant.expires_at.map(Into::into);
        let named = NamedGrant {
            expires_at,
            warning: access.doubt_about(&grant, &principal),
            ..named
        };
        Ok(CheckedGrant {
            grant,
            named,
            principal: record,
        })
    }

    /// The grants and owners that reach an object: those above it, and its own.
    pub async fn grants(&self, call: &Call, query: ObjectQuery) -> Result<GrantList> {
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            let mut grants = access.grants_reaching(object)?;
            for (grant, named) in &mut grants {
                named.warning = access
                    .principal(grant.principal)
                    .and_then(|grantee| access.doubt_about(grant, grantee));
            }
            Ok((grants, access.owners_reaching(object)?))
        };
        let (grants, owners) = self.authorizer.read(call, list).await?;
        let givers = self
            .index
            .givers(&grants.iter().map(|(grant, _)| grant).collect::<Vec<_>>())
            .await?;
        let given = |((_, named), giver): ((Grant, NamedGrant), Option<(String, Millis)>)| {
            let (granted_by, granted_at) = giver.map(|(by, at)| (by, at.into())).unzip();
            NamedGrant {
                granted_by,
                granted_at,
                ..named
            }
        };
        Ok(GrantList {
            grants: grants.into_iter().zip(givers).map(given).collect(),
            owners,
        })
    }

    /// All who hold a privilege on an object, and why.
    pub async fn holders(&self, call: &Call, query: HoldersQuery) -> Result<Holders> {
        let privilege = query.privilege.unwrap_or(Privilege::ReadData);
        self.index.refresh().await?;
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            let mut all = access.holders(object, privilege)?;
            let shares = access
                .shares_reaching(object)
                .filter(|_| Privilege::ReadData.with_implied().has(privilege));
            Ok(Holders {
                holders: all.by_ref().take(query.limit.0 as usize).collect(),
                more: all.next().is_some(),
                executors: access.idle_executors(object, privilege)?,
                shares: shares.map(|share| shares::details(access, share)).collect(),
            })
        };
        self.authorizer.read(call, list).await
    }

    /// Anyone may ask about itself. To ask about another takes `MANAGE` on the object.
    pub async fn explain(&self, call: &Call, query: ExplainQuery) -> Result<Explanation> {
        let ask = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            let named = query
                .principal
                .as_deref()
                .filter(|name| **name != *access.caller.name);
            if named.is_none() && query.group.is_empty() {
                access.audit_read(object);
            } else {
                access.require(access.granted_on(object), Privilege::Manage)?;
            }
            let subject = match named {
                Some(name) => {
                    let (principal, _) = self.principals.find(access, name)?;
                    self.principals.check_can_sign_in(access, &principal)?;
                    Caller::from(&*principal)
                }
                None => access.caller.clone(),
            };
            let subject = self.principals.assuming(access, subject, &query.group)?;
            Ok((
                subject,
                access.rules_for(object, query.privilege).cloned().collect(),
            ))
        };
        let ((subject, rules), pinned) = self.authorizer.read_and_pin(call, ask).await?;
        let rules = self.columns.current_rules(rules).await?;
        pinned.look(|access| {
            Ok(access.explain(&subject, access.object(&query.on)?, query.privilege, &rules))
        })?
    }
}

/// A grant that the caller may give or take away.
pub(crate) struct CheckedGrant {
    pub grant: Grant,
    /// As the Index spells its names.
    pub named: NamedGrant,
    /// The record that its principal needs first, if it has none yet.
    pub principal: Vec<RecordWrite>,
}

/// Removes the grants and memberships that have ended. They have ceased to count already: this frees their records, and
/// tells the audit.
pub(crate) async fn remove_ended(system: &System) -> Result<()> {
    const AT_ONCE: usize = 1000;
    let ended = |now: &IndexSnapshot| {
        let grants = now.ended_grants().cloned().map(RecordWrite::RemoveGrant);
        let groups = now
            .groups_with_ended_members()
            .map(|group| group.with_members(group.present_members()).into());
        grants.chain(groups).take(AT_ONCE).collect::<Vec<_>>()
    };
    if ended(&system.snapshot()).is_empty() {
        return Ok(());
    }
    system.change("expiry", |now| Ok((ended(now), ()))).await
}
