//! Why the predicate answers as it does.

use std::sync::Arc;

use super::named::NamedGrant;
use super::privilege::Privilege;
use super::reasons::{Explanation, Reason, ReasonKind};
use crate::access::Access;
use crate::access::predicate::{self, Source};
use crate::catalog::Object;
use crate::operations::executors;
use crate::principals::Caller;
use crate::rules::{Rule, RuleDetails};
use crate::time::Time;

impl<'a> Access<'a> {
    /// The object whose grants count for this one. For a shared table, that is the schema which it was received in.
    pub fn granted_on(&self, object: Object<'a>) -> Object<'a> {
        self.received_in(object).map_or(object, Object::from)
    }

    /// One of the things that give privileges on `object` to `subject`.
    pub(crate) fn reason(
        &self,
        subject: &Caller,
        object: Object<'_>,
        source: Source<'_>,
    ) -> Reason {
        let (by, principal, what, on) = match source {
            Source::Grant(grant) => (
                ReasonKind::Grant,
                grant.principal,
                Some(grant.privilege.to_string()),
                grant.object,
            ),
            Source::Ownership { of, by } => (ReasonKind::Ownership, by, None, of),
            Source::Operation(operation) => (
                ReasonKind::Operation,
                subject.id,
                Some(operation.id.to_string()),
                object.id(),
            ),
        };
        Reason {
            by,
            principal: self
                .principal_name(principal)
                .unwrap_or_default()
                .to_owned(),
            what,
            on: self
                .snapshot
                .object(on)
                .map(|on| self.snapshot.path(on))
                .unwrap_or_default()
                .into(),
            expires_at: source.end(self.snapshot, subject).map(Time),
        }
    }

    /// All that gives `subject` a privilege on an object.
    pub(crate) fn reasons(
        &self,
        subject: &Caller,
        object: Object<'_>,
        privilege: Privilege,
    ) -> Vec<Reason> {
        let mut because = Vec::new();
        let most = predicate::ceiling(self.snapshot, subject, object);
        predicate::sources(self.snapshot, subject, object, |source| {
            because.extend(
                (source.gives() & most)
                    .has(privilege)
                    .then(|| self.reason(subject, object, source)),
            );
        });
        let under = executors::allowance(self.snapshot, subject, object, privilege)
            .filter(|_| !because.is_empty());
        because.extend(under.map(|allowance| Reason {
            by: ReasonKind::Operation,
            principal: allowance.operation.opener.name.to_string(),
            what: Some(allowance.operation.id.to_string()),
            on: self.path(object).into(),
            expires_at: Some(Time(allowance.end(self.snapshot, object, privilege))),
        }));
        because
    }

    /// The rules that have a say in the use of a privilege on an object.
    pub fn rules_for(
        &self,
        object: Object<'_>,
        privilege: Privilege,
    ) -> impl Iterator<Item = &'a Arc<Rule>> {
        let writes = !matches!(
            privilege,
            Privilege::Browse
                | Privilege::ReadData
                | Privilege::CreateNamespace
                | Privilege::Manage
        );
        self.rules_reaching(object).filter(move |_| writes)
    }

    /// Whether `subject` holds a privilege on an object, and by what. `rules` are those of [`Self::rules_for`].
    pub fn explain(
        &self,
        subject: &Caller,
        object: Object<'a>,
        privilege: Privilege,
        rules: &[Rule],
    ) -> Explanation {
        let snapshot = self.snapshot;
        let because = self.reasons(subject, object, privilege);
        let most = predicate::ceiling(snapshot, subject, object);
        let record = snapshot.principal(subject.id);
        let disabled = record.is_some_and(|one| one.disabled);
        let missing = (because.is_empty() && most.has(privilege)).then(|| {
            NamedGrant::new(
                &*subject.name,
                privilege.as_str(),
                snapshot.path(self.granted_on(object)).into(),
            )
        });
        let rules: Vec<_> = rules
            .iter()
            .map(|rule| self.rule_details(rule, subject))
            .collect();
        Explanation {
            allowed: !disabled
                && predicate::held(snapshot, subject, object).has(privilege)
                && !rules.iter().any(RuleDetails::freezes),
            rules,
            groups: self.principal_names(&subject.groups),
            disabled,
            needs_operation: record.is_some_and(|one| one.require_operation),
            because,
            missing,
        }
    }
}
