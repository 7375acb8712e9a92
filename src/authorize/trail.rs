//! The events of one request that may change something. Those of a change to the Index are stored with it, and
//! the rest wait until it is known what came of the request.

use std::collections::{HashMap, HashSet};

use icefront_core::audit::{
    AccessEvent, AccessOutcome, AuditChange, AuditedObjectChange, Decision, Effect, Subject, Verb,
};
use icefront_core::catalog::ObjectId;
use icefront_core::error::Error;
use icefront_core::time::Millis;
use icefront_runtime::telemetry::METRICS;
use uuid::Uuid;

#[derive(Default)]
pub(super) struct PendingAudit {
    pub decisions: Vec<Decision>,
    /// What it asks for, in its own words.
    pub intent: Vec<AuditChange>,
    /// What was planned for it, once it was allowed.
    pub planned: Vec<AuditedObjectChange>,
    pub tried_to_write: bool,
    /// The events that went into the transactions of its changes.
    stored: Vec<AccessEvent>,
    /// How many of its decisions those cover.
    stored_decisions: usize,
}

/// The request or the command that events belong to.
pub(super) struct Occasion<'a> {
    pub at: Millis,
    pub action: &'a str,
    pub request_id: &'a str,
}

impl Occasion<'_> {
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
    /// The events so far, for the transaction that makes what was planned. `effect` holds until the request has ended.
    pub fn take_for_storing(
        &mut self,
        occasion: &Occasion<'_>,
        effect: Effect,
    ) -> Vec<AccessEvent> {
        if self.planned.is_empty() {
            return Vec::new();
        }
        self.intent.clear();
        let events = self.take_events(occasion, Some(effect));
        self.stored.extend(events.iter().cloned());
        events
    }

    /// The events that are still to be stored once the request has ended: new ones, and stored ones with another effect.
    pub fn finish(mut self, occasion: &Occasion<'_>, failure: Option<&Error>) -> Vec<AccessEvent> {
        let effect = match failure {
            _ if !self.tried_to_write && self.intent.is_empty() => None,
            Some(error) => Some(Effect::of_failure(error)),
            None if self.planned.is_empty() && !self.intent.is_empty() => Some(Effect::Unchanged),
            None => Some(Effect::Done),
        };
        let mut events = self.take_events(occasion, effect);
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

    /// An event for each new decision, and for each altered object on which none was needed.
    fn take_events(&mut self, occasion: &Occasion<'_>, effect: Option<Effect>) -> Vec<AccessEvent> {
        let Some(last) = self.decisions.last().cloned() else {
            return Vec::new();
        };
        let (stored, new) = self.decisions.split_at(self.stored_decisions);
        let mut seen: HashSet<_> = stored.iter().collect();
        let distinct = new.iter().filter(|decision| seen.insert(decision)).cloned();
        let mut events: Vec<_> = distinct
            .inspect(count_breach)
            .map(|decision| occasion.event(decision))
            .collect();
        self.stored_decisions = self.decisions.len();
        let planned = std::mem::take(&mut self.planned);
        if let Some(event) = events.last_mut().filter(|_| planned.is_empty()) {
            event.changes.splice(..0, std::mem::take(&mut self.intent));
        }
        // The other side of a share does not learn who ended it.
        let actor = |workspace| {
            if workspace == last.workspace {
                last.clone()
            } else {
                Decision {
                    principal: ANOTHER_WORKSPACE.into(),
                    ..by_operator(workspace)
                }
            }
        };
        attach(&mut events, planned, occasion, actor);
        events
            .into_iter()
            .map(|event| AccessEvent { effect, ..event })
            .collect()
    }
}

pub(super) fn count_breach(decision: &Decision) {
    if let Some(rule) = &decision.breached {
        METRICS
            .rule_breaches
            .with_label_values(&[rule.demand.kind().as_str(), rule.mode.as_str()])
            .inc();
    }
}

/// Stand-ins for a principal's name. None can be taken, since a name with a colon begins with `user` or `group`.
const ANOTHER_WORKSPACE: &str = "icefront:another-workspace";
pub(super) const OPERATOR: &str = "icefront:operator";

fn by_operator(workspace: ObjectId) -> Decision {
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

/// The events of an operator's command, which needs no one's leave.
pub(super) fn operator_events(action: &str, altered: Vec<AuditedObjectChange>) -> Vec<AccessEvent> {
    let mut events = Vec::new();
    let request_id = Uuid::now_v7().simple().to_string();
    attach(
        &mut events,
        altered,
        &Occasion {
            at: Millis::now(),
            action,
            request_id: &request_id,
        },
        by_operator,
    );
    events
        .into_iter()
        .map(|event| AccessEvent {
            effect: Some(Effect::Done),
            ..event
        })
        .collect()
}

/// Puts each alteration in the last event on its object, or in a new one by `actor`.
fn attach(
    events: &mut Vec<AccessEvent>,
    altered: Vec<AuditedObjectChange>,
    occasion: &Occasion<'_>,
    actor: impl Fn(ObjectId) -> Decision,
) {
    let mut places: HashMap<_, _> = events
        .iter()
        .enumerate()
        .map(|(at, event)| (event.subject.object, at))
        .collect();
    for AuditedObjectChange {
        workspace,
        subject,
        alteration,
    } in altered
    {
        let at = *places.entry(subject.object).or_insert_with(|| {
            let outcome = AccessOutcome::Allowed;
            events.push(occasion.event(Decision {
                subject,
                privilege: None,
                outcome,
                breached: None,
                ..actor(workspace)
            }));
            events.len() - 1
        });
        events[at].changes.push(alteration);
    }
}
