//! Holding a write against every rule that reaches its table and binds its writer.

use std::sync::Arc;

use super::rule::{Rule, RuleMode, RuleSpec};
use super::{Act, Verdict, advice, judge};
use crate::access::{Access, Permit, WriteAccess};
use crate::audit::{AccessOutcome, Decision};
use crate::catalog::{Container, Dataset, Object, ObjectKind};
use crate::error::{Error, Result};
use crate::grants::{Privilege, Privileges};
use crate::operations::{Operation, target_key};
use crate::principals::Caller;
use crate::snapshot::IndexSnapshot;

/// What some rules say to one act.
#[derive(Default)]
pub struct Judgement {
    pub breached: Vec<Arc<Rule>>,
    /// That of the first breached rule that refuses.
    refusal: Option<Error>,
    /// Whether some rule cannot tell without the table.
    pub needs_table: bool,
    /// The rules that have yet to see its manifests.
    pub need_files: Vec<Arc<Rule>>,
}

impl Judgement {
    fn of<'r>(
        snapshot: &IndexSnapshot,
        rules: impl Iterator<Item = &'r Arc<Rule>>,
        party: &Caller,
        object: Object<'_>,
        act: Act<'_>,
    ) -> Self {
        let verdicts = rules
            .filter(|rule| binds(snapshot, rule, party))
            .map(|rule| (rule, judge(&rule.demand, act)));
        Self::from_verdicts(snapshot, verdicts, object, act)
    }

    pub(crate) fn from_verdicts<'r>(
        snapshot: &IndexSnapshot,
        verdicts: impl Iterator<Item = (&'r Arc<Rule>, Verdict)>,
        object: Object<'_>,
        act: Act<'_>,
    ) -> Self {
        let mut judgement = Self::default();
        for (rule, verdict) in verdicts {
            match verdict {
                Verdict::Holds => {}
                Verdict::NeedsFiles => judgement.need_files.push(rule.clone()),
                Verdict::NeedsTable => judgement.needs_table = true,
                Verdict::Broken(what) => {
                    judgement.breached.push(rule.clone());
                    if rule.mode == RuleMode::Refuse {
                        judgement
                            .refusal
                            .get_or_insert_with(|| refusal(snapshot, rule, object, &what, act));
                    }
                }
            }
        }
        judgement
    }

    pub fn result(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Its breaches, for the audit.
    pub fn decisions(
        &self,
        caller: &Caller,
        operation: Option<&Operation>,
        object: Object<'_>,
    ) -> Vec<Decision> {
        let decision = |rule: &Arc<Rule>| Decision {
            workspace: caller.workspace,
            principal: caller.name.clone(),
            on_behalf_of: operation.map(|operation| operation.opener.name.clone()),
            subject: object.into(),
            privilege: None,
            outcome: if rule.mode == RuleMode::Refuse {
                AccessOutcome::Denied
            } else {
                AccessOutcome::Allowed
            },
            operation: operation.map(|operation| operation.id.clone()),
            breached: Some(rule.clone()),
        };
        self.breached.iter().map(decision).collect()
    }
}

/// The party's groups may have changed since its commit was authorized.
pub(crate) fn binds(snapshot: &IndexSnapshot, rule: &Rule, party: &Caller) -> bool {
    let is_excepted = |id| rule.except.binary_search(&id).is_ok();
    rule.except.is_empty()
        || !(is_excepted(party.id)
            || snapshot
                .with_groups(party.clone())
                .groups
                .into_iter()
                .any(is_excepted))
}

fn refusal(
    snapshot: &IndexSnapshot,
    rule: &Rule,
    object: Object<'_>,
    what: &str,
    act: Act<'_>,
) -> Error {
    let named = |object: Object<'_>| match snapshot.path(object) {
        path if path.is_empty() => "the workspace".to_owned(),
        path => format!("{} {}", object.kind(), path.join(".")),
    };
    Error::forbidden(format!(
        "Rule {:?} ({}, on {}) guards {}, and this would {what}. {}, or ask a manager for an exception",
        rule.name.as_str(),
        rule.demand,
        snapshot.object(rule.on).map(named).unwrap_or_default(),
        named(object),
        advice(&rule.demand, act),
    ))
}

impl Permit {
    /// Whether an `append-only` rule refuses this party anything but appends to its table.
    pub fn is_append_only_for(&self, party: &Caller) -> bool {
        self.snapshot
            .rules_reaching(self.dataset().into())
            .any(|rule| {
                rule.demand == RuleSpec::AppendOnly
                    && rule.mode == RuleMode::Refuse
                    && binds(&self.snapshot, rule, party)
            })
    }

    /// By the rules in the snapshot that this permit has.
    pub fn judge(&self, party: &Caller, act: Act<'_>) -> Judgement {
        let table = self.dataset().into();
        Judgement::of(
            &self.snapshot,
            self.snapshot.rules_reaching(table),
            party,
            table,
            act,
        )
    }
}

impl Access<'_> {
    fn enforce<'r>(
        &self,
        operation: Option<&Arc<Operation>>,
        rules: impl Iterator<Item = &'r Arc<Rule>>,
        object: Object<'_>,
        act: Act<'_>,
    ) -> Result<Judgement> {
        let party = operation.map_or(&self.caller, |operation| &operation.opener);
        let judgement = Judgement::of(self.snapshot, rules, party, object, act);
        self.decisions.borrow_mut().extend(judgement.decisions(
            &self.caller,
            operation.map(Arc::as_ref),
            object,
        ));
        judgement.result().map(|()| judgement)
    }

    fn operation_holding(&self, object: Object<'_>) -> Option<&Arc<Operation>> {
        self.snapshot
            .operation_on(self.caller.id, &target_key(&self.path(object)))
    }

    /// For an act that needs no operation, and is its opener's if there is one.
    pub fn check_rules<'o>(&self, object: impl Into<Object<'o>>, act: Act<'_>) -> Result<()> {
        let object = object.into();
        let mut rules = self.snapshot.rules_reaching(object).peekable();
        if rules.peek().is_none() {
            return Ok(());
        }
        self.enforce(self.operation_holding(object), rules, object, act)
            .map(drop)
    }

    /// Whoever may rename a container may remove its own rules, but not those from above.
    pub fn obey_rename(&self, container: &Arc<Container>) -> Result<()> {
        self.check_rules(container, Act::Rename)?;
        let object = Object::from(container);
        let holds_tables = || {
            self.snapshot
                .walk(object)
                .any(|below| below.kind() == ObjectKind::Table)
        };
        let above = self
            .snapshot
            .rules_reaching(object)
            .filter(|rule| rule.on != container.id);
        let above = above.filter(|rule| rule.demand != RuleSpec::Frozen && holds_tables());
        self.enforce(None, above, object, Act::FreeNames).map(drop)
    }

    /// Of what the caller holds on a dataset, what its storage access goes by. A frozen table's writers get a reader's.
    pub fn unfrozen(&self, dataset: &Arc<Dataset>, held: Privileges) -> Privileges {
        let freezes = |rule: &Arc<Rule>| {
            rule.demand == RuleSpec::Frozen && rule.mode == RuleMode::Refuse && {
                let operation = self.operation_holding(dataset.into());
                binds(
                    self.snapshot,
                    rule,
                    operation.map_or(&self.caller, |operation| &operation.opener),
                )
            }
        };
        let is_frozen = held.has(Privilege::WriteData)
            && self.snapshot.rules_reaching(dataset.into()).any(freezes);
        if is_frozen {
            held & Privilege::ReadData.with_implied()
        } else {
            held
        }
    }
}

impl WriteAccess<'_, '_> {
    pub fn check_rules(&self, dataset: &Arc<Dataset>, act: Act<'_>) -> Result<Judgement> {
        self.access.enforce(
            self.operation,
            self.access.snapshot.rules_reaching(dataset.into()),
            dataset.into(),
            act,
        )
    }

    /// A declaration has nothing to lose but its own rules.
    pub fn obey_drop(&self, dataset: &Arc<Dataset>) -> Result<()> {
        let rules = self.access.snapshot.rules_reaching(dataset.into());
        let rules = rules.filter(|rule| !dataset.lifecycle.is_declared() || rule.on == dataset.id);
        self.access
            .enforce(self.operation, rules, dataset.into(), Act::Drop)
            .map(drop)
    }

    /// For a dataset that is getting its name, by `act`.
    pub fn obey_naming(&self, named: &Arc<Dataset>, act: Act<'_>) -> Result<()> {
        self.check_rules(named, act)?;
        self.access
            .snapshot
            .renamed_from(named)
            .map_or(Ok(()), |old| self.check_rules(old, Act::TakeName).map(drop))
    }

    /// For a dataset that goes to `schema`, which may be its own, with whatever it holds.
    pub fn obey_move(&self, dataset: &Arc<Dataset>, schema: &Arc<Container>) -> Result<()> {
        let snapshot = self.access.snapshot;
        let moved = Arc::new(dataset.moved_to(schema, &dataset.name));
        let only_in = |one: &Arc<Dataset>, other: &Arc<Dataset>| {
            let others: Vec<_> = Object::from(other).ancestry().collect();
            snapshot
                .rules_reaching(one.into())
                .filter(move |rule| !others.contains(&rule.on))
        };
        self.access.enforce(
            self.operation,
            only_in(dataset, &moved),
            dataset.into(),
            Act::MoveOut,
        )?;
        self.access
            .enforce(
                self.operation,
                only_in(&moved, dataset),
                (&moved).into(),
                Act::BringIn,
            )
            .map(drop)
    }
}
