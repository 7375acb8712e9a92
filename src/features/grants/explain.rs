//! Says why a principal holds a privilege, and lists all who hold one.

use icefront_core::access::Access;
use icefront_core::error::Result;
use icefront_core::grants::{Explanation, Privilege};

use super::GrantService;
use super::types::{ExplainQuery, Holders, HoldersQuery};
use crate::authorize::Call;
use crate::features::shares;

impl GrantService {
    /// Says whether a principal holds a privilege, and why. Anyone may ask about itself. To ask
    /// about another needs `MANAGE` on the object.
    pub(super) async fn explain(&self, call: &Call, query: ExplainQuery) -> Result<Explanation> {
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
                Some(name) => self.principals.subject(access, name, &query.group)?,
                None => self
                    .principals
                    .assuming(access, access.caller.clone(), &query.group)?,
            };
            let rules = access.rules_for(object, query.privilege).cloned().collect();
            let restrictions = access.restrictions_reaching(object).cloned().collect();
            Ok((subject, rules, restrictions))
        };
        let ((subject, rules, restrictions), pinned) =
            self.authorizer.read_and_pin(call, ask).await?;

        let rules = self.columns.current_rules(rules).await?;
        let restrictions = self.columns.current_restrictions(restrictions).await?;
        pinned.with_access(|access| {
            Ok(access.explain(
                &subject,
                access.object(&query.on)?,
                query.privilege,
                &rules,
                &restrictions,
            ))
        })?
    }

    /// Lists all who hold a privilege on an object, and why.
    pub(super) async fn holders(&self, call: &Call, query: HoldersQuery) -> Result<Holders> {
        let privilege = query.privilege.unwrap_or(Privilege::ReadData);
        self.index.refresh().await?;
        let list = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            let mut all = access.holders(object, privilege)?;
            // A share gives no more than reading.
            let is_shared = Privilege::ReadData.with_implied().has(privilege);
            let shares = access.shares_reaching(object).filter(|_| is_shared);
            Ok(Holders {
                holders: all.by_ref().take(query.limit.0 as usize).collect(),
                more: all.next().is_some(),
                executors: access.idle_executors(object, privilege)?,
                shares: shares.map(|share| shares::details(access, share)).collect(),
            })
        };
        self.authorizer.read(call, list).await
    }
}
