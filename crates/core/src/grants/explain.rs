//! Explains why a principal holds a privilege on an object, or what it lacks.

use std::sync::Arc;

use super::named::NamedGrant;
use super::privilege::Privilege;
use super::reasons::{Explanation, Reason, ReasonKind};
use crate::access::Access;
use crate::access::predicate::{self, Source, executors};
use crate::catalog::Object;
use crate::principals::Caller;
use crate::restrictions::Restriction;
use crate::rules::{Rule, RuleDetails};
use crate::time::Time;

impl<'a> Access<'a> {
    /// The object whose grants count for this one. For a shared table, that is the schema that
    /// receives it.
    pub fn granted_on(&self, object: Object<'a>) -> Object<'a> {
        self.receiving_schema(object).map_or(object, Object::from)
    }

    /// Describes one source of the privileges that `subject` has on `object`.
    pub(super) fn reason(
        &self,
        subject: &Caller,
        object: Object<'_>,
        source: Source<'_>,
    ) -> Reason {
        let reason = |by, principal, on| {
            let path = self.snapshot.object(on).map(|on| self.snapshot.path(on));
            Reason {
                by,
                principal: self
                    .principal_name(principal)
                    .unwrap_or_default()
                    .to_owned(),
                what: None,
                on: path.unwrap_or_default().into(),
                expires_at: source.end(self.snapshot, subject).map(Time),
            }
        };

        match source {
            Source::Grant(grant) => Reason {
                what: Some(grant.privilege.to_string()),
                ..reason(ReasonKind::Grant, grant.principal, grant.object)
            },
            Source::Ownership { of, by } => reason(ReasonKind::Ownership, by, of),
            Source::Operation(operation) => Reason {
                what: Some(operation.id.to_string()),
                ..reason(ReasonKind::Operation, subject.id, object.id())
            },
        }
    }

    /// Describes every source that gives `subject` a privilege on an object. For an executor, the
    /// operation under which it may use them comes last.
    pub(super) fn reasons(
        &self,
        subject: &Caller,
        object: Object<'_>,
        privilege: Privilege,
    ) -> Vec<Reason> {
        let ceiling = predicate::ceiling(self.snapshot, subject, object);
        let mut reasons = Vec::new();
        predicate::sources(self.snapshot, subject, object, |source| {
            if (source.gives() & ceiling).has(privilege) {
                reasons.push(self.reason(subject, object, source));
            }
        });

        if !reasons.is_empty()
            && let Some(allowance) = executors::allowance(self.snapshot, subject, object, privilege)
        {
            reasons.push(Reason {
                by: ReasonKind::Operation,
                principal: allowance.operation.opener.name.to_string(),
                what: Some(allowance.operation.id.to_string()),
                on: self.path(object).into(),
                expires_at: Some(Time(allowance.end(self.snapshot, object, privilege))),
            });
        }
        reasons
    }

    /// The rules that restrict the use of a privilege on an object. Only writing is restricted.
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

    /// Whether `subject` holds a privilege on an object, and why. `rules` are those of
    /// [`Self::rules_for`].
    pub fn explain(
        &self,
        subject: &Caller,
        object: Object<'a>,
        privilege: Privilege,
        rules: &[Rule],
        restrictions: &[Restriction],
    ) -> Explanation {
        let snapshot = self.snapshot;
        let record = snapshot.principal(subject.id);
        let disabled = record.is_some_and(|record| record.disabled);
        let holds = self.usable_by(subject, object).has(privilege);

        let because = self.reasons(subject, object, privilege);
        let is_grantable = predicate::ceiling(snapshot, subject, object).has(privilege);
        let missing = (because.is_empty() && is_grantable).then(|| {
            let on = snapshot.path(self.granted_on(object));
            NamedGrant::new(&*subject.name, privilege.as_str(), on.into())
        });

        let rules: Vec<_> = rules
            .iter()
            .map(|rule| self.rule_details(rule, subject))
            .collect();
        let is_frozen = rules.iter().any(RuleDetails::freezes);

        Explanation {
            allowed: holds && !disabled && !is_frozen,
            restrictions: self.explain_restrictions(subject, restrictions),
            rules,
            groups: self.principal_names(&subject.groups),
            disabled,
            needs_operation: record.is_some_and(|record| record.require_operation),
            because,
            missing,
        }
    }
}
