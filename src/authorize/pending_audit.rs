//! The access events of one request that may change something.
//!
//! The events of a change to the Index are stored in its transaction. The rest wait until the
//! request's outcome is known.

use std::collections::{HashMap, HashSet};

use icefront_core::audit::{
    AccessEvent, AccessOutcome, AuditChange, AuditedObjectChange, Decision, Effect, Subject, Verb,
};
use icefront_core::catalog::ObjectId;
use icefront_core::error::Error;
use icefront_core::time::Millis;
use icefront_runtime::telemetry::METRICS;
use uuid::Uuid;

/// What the audit is to say of a request that is still running.
#[derive(Default)]
pub(super) struct PendingAudit {
    pub decisions: Vec<Decision>,
    /// What the request asks for. The audit shows this if nothing comes to be planned.
    pub intent: Vec<AuditChange>,
    /// The changes that were planned once the request was allowed.
    pub planned: Vec<AuditedObjectChange>,
    /// Whether it got as far as deciding a write.
    pub tried_to_write: bool,
    /// Until when a replica that has not confirmed its changes may answer reads as before.
    pub stale_until: Option<Millis>,
    /// The events that went into the transactions of its changes.
    stored: Vec<AccessEvent>,
    /// How many of `decisions` are in events already.
    stored_decisions: usize,
}

/// The request or the command that events belong to.
pub(super) struct EventContext<'a> {
    pub at: Millis,
    pub action: &'a str,
    pub request_id: &'a str,
}

impl EventContext<'_> {
    /// The access event for one decision.
    pub fn event(&self, decision: Decision) -> AccessEvent {
        AccessEvent {
            id: AccessEvent::new_id(self.at),
            at: self.at,
            workspace: decision.workspace,
            principal: decision.principal.to_string(),
            on_behalf_of: decision.on_behalf_of.map(|name| name.to_string()),
            action: self.action.to_owned(),
            subject: decision.subject,
            privilege: decision.privilege,
            outcome: decision.outcome,
            operation: decision.operation,
            request_id: self.request_id.to_owned(),
            count: 1,
            effect: None,
            changes: decision
                .breached
                .iter()
                .map(|rule| Verb::Breach.alone().rule(&rule.name))
                .collect(),
        }
    }
}

impl PendingAudit {
    /// Takes the events so far, for the transaction that stores what was planned. They have
    /// `effect` until the request has ended.
    pub fn take_for_storing(
        &mut self,
        context: &EventContext<'_>,
        effect: Effect,
    ) -> Vec<AccessEvent> {
        if self.planned.is_empty() {
            return Vec::new();
        }
        self.intent.clear();
        let events = self.take_events(context, Some(effect));
        self.stored.extend(events.iter().cloned());
        events
    }

    /// Forgets the events that are stored, and their decisions. Their effect is then final, and a
    /// request of many steps does not carry them along.
    pub fn forget_stored(&mut self) {
        METRICS.events_written.inc_by(self.stored.len() as u64);
        self.stored.clear();
        self.decisions.drain(..self.stored_decisions);
        self.stored_decisions = 0;
    }

    /// The events that are still to be stored once the request has ended: new ones, and stored ones
    /// with another effect.
    pub fn finish(
        mut self,
        context: &EventContext<'_>,
        failure: Option<&Error>,
    ) -> Vec<AccessEvent> {
        let effect = match failure {
            _ if !self.tried_to_write && self.intent.is_empty() => None,
            Some(error) => Some(Effect::of_failure(error)),
            None if self.planned.is_empty() && !self.intent.is_empty() => Some(Effect::Unchanged),
            None => Some(Effect::Done),
        };

        let mut events = self.take_events(context, effect);
        for event in self.stored {
            // After a failure, its transaction may not have been committed.
            if failure.is_some() || event.effect != effect {
                events.push(AccessEvent { effect, ..event });
            } else {
                METRICS.events_written.inc();
            }
        }
        events
    }

    /// Takes an event for each new decision, and one for each changed object on which no decision
    /// was needed.
    fn take_events(
        &mut self,
        context: &EventContext<'_>,
        effect: Option<Effect>,
    ) -> Vec<AccessEvent> {
        let Some(last) = self.decisions.last().cloned() else {
            return Vec::new();
        };

        let (stored, new) = self.decisions.split_at(self.stored_decisions);
        let mut seen: HashSet<_> = stored.iter().collect();
        let mut events = Vec::new();
        for decision in new {
            if seen.insert(decision) {
                count_breach(decision);
                events.push(context.event(decision.clone()));
            }
        }
        self.stored_decisions = self.decisions.len();

        let planned = std::mem::take(&mut self.planned);
        if planned.is_empty()
            && let Some(event) = events.last_mut()
        {
            event.changes.splice(..0, std::mem::take(&mut self.intent));
        }

        // The other side of a share does not learn who ended it.
        let actor = |workspace| {
            if workspace == last.workspace {
                last.clone()
            } else {
                Decision {
                    principal: ANOTHER_WORKSPACE.into(),
                    ..operator_decision(workspace)
                }
            }
        };
        attach_changes(&mut events, planned, context, actor);

        for event in &mut events {
            event.effect = effect;
        }
        events
    }
}

/// Counts a decision in the metric of rule breaches, if it is one.
pub(super) fn count_breach(decision: &Decision) {
    if let Some(rule) = &decision.breached {
        METRICS
            .rule_breaches
            .with_label_values(&[rule.spec.kind().as_str(), rule.mode.as_str()])
            .inc();
    }
}

/// The principal's name in an event that someone in another workspace caused. No real principal can
/// have it, since a name with a colon begins with `user` or `group`.
const ANOTHER_WORKSPACE: &str = "icefront:another-workspace";
/// The principal's name in the events of an operator's command. No real principal can have it
/// either.
pub(super) const OPERATOR: &str = "icefront:operator";

/// A decision that allows the operator, and is about no object yet.
fn operator_decision(workspace: ObjectId) -> Decision {
    Decision {
        workspace,
        principal: OPERATOR.into(),
        on_behalf_of: None,
        subject: Subject::NOTHING,
        privilege: None,
        outcome: AccessOutcome::Allowed,
        operation: None,
        breached: None,
    }
}

/// The events of an operator's command, which needs no permission.
pub(super) fn operator_events(action: &str, changes: Vec<AuditedObjectChange>) -> Vec<AccessEvent> {
    let request_id = Uuid::now_v7().simple().to_string();
    let context = EventContext {
        at: Millis::now(),
        action,
        request_id: &request_id,
    };

    let mut events = Vec::new();
    attach_changes(&mut events, changes, &context, operator_decision);
    for event in &mut events {
        event.effect = Some(Effect::Done);
    }
    events
}

/// Adds each change to the last event on its object. An object with none gets a new event, from the
/// decision that `actor` gives for its workspace.
fn attach_changes(
    events: &mut Vec<AccessEvent>,
    changes: Vec<AuditedObjectChange>,
    context: &EventContext<'_>,
    actor: impl Fn(ObjectId) -> Decision,
) {
    let mut last_on_object = HashMap::new();
    for (position, event) in events.iter().enumerate() {
        last_on_object.insert(event.subject.object, position);
    }

    for change in changes {
        let position = *last_on_object
            .entry(change.subject.object)
            .or_insert_with(|| {
                let decision = Decision {
                    subject: change.subject,
                    privilege: None,
                    outcome: AccessOutcome::Allowed,
                    breached: None,
                    ..actor(change.workspace)
                };
                events.push(context.event(decision));
                events.len() - 1
            });
        events[position].changes.push(change.change);
    }
}
