//! Why the predicate answers as it does.

use super::Access;
use super::predicate::{
    Source, {self},
};
use crate::model::{Caller, Object, Privilege, RuleKind, RuleMode};
use crate::wire::admin::{Explanation, NamedGrant, Reason, ReasonKind, RuleDetails};

impl<'a> Access<'a> {
    /// The object whose grants count for this one. For a shared table, that is the schema which it was received in.
    pub fn granted_on(&self, object: Object<'a>) -> Object<'a> {
        self.received_in(object).map_or(object, Object::from)
    }

    /// Whether `subject` holds a privilege on an object, and by what.
    pub fn explain(&self, subject: &Caller, object: Object<'a>, privilege: Privilege) -> Explanation {
        let snapshot = self.snapshot;
        let reason = |by, principal, what, on| Reason {
            by,
            principal: self.principal_name(principal).unwrap_or_default().to_owned(),
            what,
            on: snapshot.object(on).map(|on| snapshot.path(on)).unwrap_or_default().into(),
        };
        let (mut because, most) = (Vec::new(), predicate::ceiling(snapshot, subject, object));
        predicate::sources(snapshot, subject, object, |source| {
            because.extend((source.gives() & most).has(privilege).then(|| match source {
                Source::Grant { on, to, name } => reason(ReasonKind::Grant, to, Some(name.to_owned()), on),
                Source::Ownership { of, by } => reason(ReasonKind::Ownership, by, None, of),
                Source::Operation(operation) => {
                    reason(ReasonKind::Operation, subject.id, Some(operation.id.to_string()), object.id())
                }
            }));
        });
        let record = snapshot.principal(subject.id);
        let disabled = record.is_some_and(|one| one.disabled);
        let missing = (because.is_empty() && most.has(privilege)).then(|| {
            NamedGrant::new(&*subject.name, privilege.as_str(), snapshot.path(self.granted_on(object)).into())
        });
        let writes = !matches!(
            privilege,
            Privilege::Browse | Privilege::ReadData | Privilege::CreateNamespace | Privilege::Manage
        );
        let rules: Vec<_> = self
            .rules_reaching(object)
            .filter(|_| writes)
            .map(|rule| self.rule_details(rule, subject))
            .collect();
        let freezes =
            |rule: &RuleDetails| rule.binds && (rule.kind, rule.mode) == (RuleKind::Frozen, RuleMode::Refuse);
        Explanation {
            allowed: !disabled && !because.is_empty() && !rules.iter().any(freezes),
            rules,
            disabled,
            needs_operation: record.is_some_and(|one| one.require_operation),
            because,
            missing,
        }
    }
}
