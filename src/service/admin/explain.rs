//! Why the predicate answers as it does.

use serde::Serialize;

use super::GrantRequest;
use crate::model::{Caller, Object, ObjectId, PrincipalId, Privilege, Result};
use crate::policy::predicate::{self, Source};
use crate::service::{Call, Gateway};

pub struct Question {
    /// The caller, if none is named.
    pub principal: Option<String>,
    /// The groups to assume. Only a user's token says which it is in.
    pub groups: Vec<String>,
    pub privilege: Privilege,
    pub on: Vec<String>,
}

#[derive(Serialize)]
pub struct Explanation {
    allowed: bool,
    disabled: bool,
    /// Whether it can change the object only under an open operation.
    needs_operation: bool,
    because: Vec<Reason>,
    /// The narrowest grant that would allow it, if any would.
    missing: Option<GrantRequest>,
}

#[derive(Serialize)]
struct Reason {
    by: &'static str,
    principal: String,
    /// The privilege or role of a grant, or the id of an operation.
    what: Option<String>,
    on: Vec<String>,
}

impl Gateway {
    /// Anyone may ask about itself. To ask about another takes `MANAGE` on the object.
    pub async fn explain(&self, call: &Call, question: &Question) -> Result<Explanation> {
        self.decide(call, |access| {
            let (snapshot, object) = (access.snapshot, access.object(&question.on)?);
            let granted_on = access.received_in(object).map_or(object, Object::from);
            let named = question.principal.as_deref().filter(|name| **name != *access.caller.name);
            if named.is_none() && question.groups.is_empty() {
                access.shown(object);
            } else {
                access.require(granted_on, Privilege::Manage)?;
            }
            let mut caller = match named {
                Some(name) => Caller::from(&*self.principal(access, name)?.0),
                None => access.caller.clone(),
            };
            for group in &question.groups {
                caller.groups.extend(
                    Some(self.principal(access, group)?.0)
                        .filter(|group| !group.disabled)
                        .map(|group| group.id),
                );
            }
            let reason = |by, principal: PrincipalId, what, on: ObjectId| Reason {
                by,
                principal: snapshot.principal(principal).map(|one| one.name.to_string()).unwrap_or_default(),
                what,
                on: snapshot.object(on).map(|on| snapshot.path(on)).unwrap_or_default(),
            };
            let (mut because, most) = (Vec::new(), predicate::ceiling(snapshot, &caller, object));
            predicate::sources(snapshot, &caller, object, |source| {
                because.extend((source.gives() & most).has(question.privilege).then(|| match source {
                    Source::Grant { on, to, name } => reason("grant", to, Some(name.to_owned()), on),
                    Source::Ownership { of, by } => reason("ownership", by, None, of),
                    Source::Operation(operation) => {
                        reason("operation", caller.id, Some(operation.id.to_string()), object.id())
                    }
                }));
            });
            let record = snapshot.principal(caller.id);
            let disabled = record.is_some_and(|one| one.disabled);
            let missing = (because.is_empty() && most.has(question.privilege)).then(|| GrantRequest {
                principal: caller.name.to_string(),
                privilege: question.privilege.to_string(),
                on: snapshot.path(granted_on),
            });
            let needs_operation = record.is_some_and(|one| one.require_operation);
            Ok(Explanation {
                allowed: !disabled && !because.is_empty(),
                disabled,
                needs_operation,
                because,
                missing,
            })
        })
        .await
    }
}
