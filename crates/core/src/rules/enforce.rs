//! Checks a write against every rule that covers its table and binds its writer.

use std::sync::Arc;

use super::act::{Act, Verdict};
use super::outcome::RuleMode;
use super::rule::Rule;
use crate::access::{Access, Permit, WriteAccess, predicate};
use crate::audit::{AccessOutcome, Decision};
use crate::catalog::{Container, Dataset, Object, ObjectKind};
use crate::error::{Error, Result};
use crate::grants::{Privilege, Privileges};
use crate::operations::{Operation, target_key};
use crate::principals::Caller;
use crate::snapshot::IndexSnapshot;

/// The verdicts of several rules on one act.
#[derive(Default)]
pub struct Judgement {
    /// The rules that the act breaks, in either mode.
    pub breached: Vec<Arc<Rule>>,
    /// The error of the first breached rule whose mode is `refuse`.
    refusal: Option<Error>,
    /// Whether some rule cannot tell without the table.
    pub needs_table: bool,
    /// The rules that cannot tell without the commit's manifests.
    pub rules_needing_files: Vec<Arc<Rule>>,
}

impl Judgement {
    /// Judges an act by those of `rules` that bind `writer`.
    fn of<'r>(
        snapshot: &IndexSnapshot,
        rules: impl Iterator<Item = &'r Arc<Rule>>,
        writer: &Caller,
        object: Object<'_>,
        act: Act<'_>,
    ) -> Self {
        let verdicts = rules
            .filter(|rule| binds(snapshot, rule, writer))
            .map(|rule| (rule, rule.spec.judge(act)));
        Self::from_verdicts(snapshot, verdicts, object, act)
    }

    pub(super) fn from_verdicts<'r>(
        snapshot: &IndexSnapshot,
        verdicts: impl Iterator<Item = (&'r Arc<Rule>, Verdict)>,
        object: Object<'_>,
        act: Act<'_>,
    ) -> Self {
        let mut judgement = Self::default();
        for (rule, verdict) in verdicts {
            match verdict {
                Verdict::Holds => {}
                Verdict::NeedsFiles => judgement.rules_needing_files.push(rule.clone()),
                Verdict::NeedsTable => judgement.needs_table = true,
                Verdict::Broken(how) => {
                    judgement.breached.push(rule.clone());
                    if rule.mode == RuleMode::Refuse && judgement.refusal.is_none() {
                        judgement.refusal = Some(refusal(snapshot, rule, object, &how, act));
                    }
                }
            }
        }
        judgement
    }

    /// Fails if a rule refuses the act.
    pub fn result(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }

    /// Returns a decision for each breach, for the audit.
    pub fn decisions(
        &self,
        caller: &Caller,
        operation: Option<&Operation>,
        object: Object<'_>,
    ) -> Vec<Decision> {
        let decision = |rule: &Arc<Rule>| Decision {
            workspace: caller.workspace,
            principal: caller.sender().name.clone(),
            on_behalf_of: caller.on_behalf_of(operation.map(|operation| &operation.opener)),
            subject: object.into(),
            privilege: None,
            outcome: match rule.mode {
                RuleMode::Refuse => AccessOutcome::Denied,
                RuleMode::Warn => AccessOutcome::Allowed,
            },
            operation: operation.map(|operation| operation.id.clone()),
            breached: Some(rule.clone()),
        };
        self.breached.iter().map(decision).collect()
    }
}

/// Whether a rule binds a writer, which it does unless the writer or a group of it is excepted.
pub(super) fn binds(snapshot: &IndexSnapshot, rule: &Rule, writer: &Caller) -> bool {
    if rule.except.is_empty() {
        return true;
    }
    let is_excepted = |id| rule.except.binary_search(&id).is_ok();
    if is_excepted(writer.id) {
        return false;
    }
    // The writer's groups may have changed since its commit was authorized.
    let groups = snapshot.with_groups(writer.clone()).groups;
    !groups.into_iter().any(is_excepted)
}

/// The rules that judge a publish. A manager could remove one that only keeps `main` closed, and may
/// publish past it instead.
fn rules_of_publish<'s>(
    snapshot: &'s IndexSnapshot,
    publisher: &'s Caller,
    table: Object<'_>,
) -> impl Iterator<Item = &'s Arc<Rule>> + use<'s> {
    let manages = |id| {
        snapshot.object(id).is_some_and(|object| {
            predicate::held(snapshot, publisher, object).has(Privilege::Manage)
        })
    };
    snapshot
        .rules_reaching(table)
        .filter(move |rule| !(rule.spec.logic().yields_to_managers_publish() && manages(rule.on)))
}

/// Makes the error for a breach. `how` follows the words "this would".
fn refusal(
    snapshot: &IndexSnapshot,
    rule: &Rule,
    object: Object<'_>,
    how: &str,
    act: Act<'_>,
) -> Error {
    let describe = |object: Object<'_>| {
        let path = snapshot.path(object);
        if path.is_empty() {
            "the workspace".to_owned()
        } else {
            format!("{} {}", object.kind(), path.join("."))
        }
    };
    let name = rule.name.as_str();
    let spec = &rule.spec;
    let set_on = snapshot.object(rule.on).map(describe).unwrap_or_default();
    let guarded = describe(object);
    let advice = spec.advice(act);
    Error::forbidden(format!(
        "Rule {name:?} ({spec}, on {set_on}) guards {guarded}, and this would {how}. \
         {advice}, or ask a manager for an exception"
    ))
}

impl Permit {
    /// Whether some rule refuses this writer anything but appends to the table.
    pub(crate) fn is_append_only_for(&self, writer: &Caller) -> bool {
        self.snapshot
            .rules_reaching(self.dataset().into())
            .any(|rule| {
                rule.spec.logic().allows_only_appends()
                    && rule.mode == RuleMode::Refuse
                    && binds(&self.snapshot, rule, writer)
            })
    }

    /// Like [`Self::judge`], for an act that is part of a publish.
    pub fn judge_publish(&self, publisher: &Caller, act: Act<'_>) -> Judgement {
        let table = self.dataset().into();
        Judgement::of(
            &self.snapshot,
            rules_of_publish(&self.snapshot, publisher, table),
            publisher,
            table,
            act,
        )
    }

    /// Judges an act by the rules in this permit's snapshot. It writes nothing to the audit.
    pub fn judge(&self, writer: &Caller, act: Act<'_>) -> Judgement {
        let table = self.dataset().into();
        let rules = self.snapshot.rules_reaching(table);
        Judgement::of(&self.snapshot, rules, writer, table, act)
    }
}

impl Access<'_> {
    /// Judges an act, notes its breaches for the audit, and fails if a rule refuses it.
    fn enforce<'r>(
        &self,
        operation: Option<&Arc<Operation>>,
        rules: impl Iterator<Item = &'r Arc<Rule>>,
        object: Object<'_>,
        act: Act<'_>,
    ) -> Result<Judgement> {
        let judgement = Judgement::of(
            self.snapshot,
            rules,
            self.writer_under(operation),
            object,
            act,
        );

        let breaches = judgement.decisions(&self.caller, operation.map(Arc::as_ref), object);
        self.decisions.borrow_mut().extend(breaches);

        judgement.result()?;
        Ok(judgement)
    }

    /// Returns whom rules go by: the operation's opener if there is one, or else the caller.
    fn writer_under<'s>(&'s self, operation: Option<&'s Arc<Operation>>) -> &'s Caller {
        operation.map_or(&self.caller, |operation| &operation.opener)
    }

    /// Returns the caller's open operation that has this object as a target.
    fn operation_targeting(&self, object: Object<'_>) -> Option<&Arc<Operation>> {
        let target = target_key(&self.path(object));
        self.snapshot.operation_on(self.caller.id, &target)
    }

    /// Checks an act that needs no operation. If there is one, the act counts as its opener's.
    pub fn check_rules<'o>(&self, object: impl Into<Object<'o>>, act: Act<'_>) -> Result<()> {
        let object = object.into();
        let mut rules = self.snapshot.rules_reaching(object).peekable();
        if rules.peek().is_some() {
            self.enforce(self.operation_targeting(object), rules, object, act)?;
        }
        Ok(())
    }

    /// Checks a drop that is part of a publish.
    pub(crate) fn check_published_drop(&self, dataset: &Arc<Dataset>) -> Result<()> {
        let rules = rules_of_publish(self.snapshot, &self.caller, dataset.into());
        self.enforce(None, rules, dataset.into(), Act::Drop)
            .map(drop)
    }

    /// Checks the rename of a schema or catalog.
    ///
    /// Whoever may rename a container may also remove the rules on it, so only those from above
    /// guard the names of its tables.
    pub fn check_container_rename(&self, container: &Arc<Container>) -> Result<()> {
        self.check_rules(container, Act::Rename)?;

        let object = Object::from(container);
        let holds_tables = || {
            self.snapshot
                .walk(object)
                .any(|below| below.kind() == ObjectKind::Table)
        };
        let rules_above = self
            .snapshot
            .rules_reaching(object)
            .filter(|rule| rule.on != container.id)
            // A rule that any rename breaks has had its breach noted already.
            .filter(|rule| rule.spec.judge(Act::Rename) == Verdict::Holds)
            .filter(|_| holds_tables());
        self.enforce(None, rules_above, object, Act::RenameParent)?;
        Ok(())
    }

    /// Narrows the privileges that the caller holds on a dataset to those that its storage access
    /// goes by. The writers of a frozen table get a reader's.
    pub fn storage_privileges(&self, dataset: &Arc<Dataset>, held: Privileges) -> Privileges {
        if !held.has(Privilege::WriteData) {
            return held;
        }
        for rule in self.snapshot.rules_reaching(dataset.into()) {
            if rule.spec.logic().refuses_all_writes() && rule.mode == RuleMode::Refuse {
                let writer = self.writer_under(self.operation_targeting(dataset.into()));
                if binds(self.snapshot, rule, writer) {
                    return held & Privilege::ReadData.with_implied();
                }
            }
        }
        held
    }
}

impl WriteAccess<'_, '_> {
    /// Checks an act against all the rules that cover a dataset.
    pub fn check_rules(&self, dataset: &Arc<Dataset>, act: Act<'_>) -> Result<Judgement> {
        let rules = self.access.snapshot.rules_reaching(dataset.into());
        self.access
            .enforce(self.operation, rules, dataset.into(), act)
    }

    /// Checks a drop. A dataset that is only declared has no data, so only its own rules count.
    pub fn check_drop_rules(&self, dataset: &Arc<Dataset>) -> Result<()> {
        let rules = self.access.snapshot.rules_reaching(dataset.into());
        let rules = rules.filter(|rule| !dataset.lifecycle.is_declared() || rule.on == dataset.id);
        self.access
            .enforce(self.operation, rules, dataset.into(), Act::Drop)?;
        Ok(())
    }

    /// Checks the act by which a dataset gets its name, against its own rules and against those of
    /// any table that was renamed away from that name.
    pub fn check_naming_rules(&self, named: &Arc<Dataset>, act: Act<'_>) -> Result<()> {
        self.check_rules(named, act)?;
        if let Some(former_holder) = self.access.snapshot.renamed_from(named) {
            self.check_rules(former_holder, Act::TakeFormerName)?;
        }
        Ok(())
    }

    /// Checks a move to `schema` against the rules that would stop or start covering the dataset.
    /// There are none if that is its own schema.
    pub fn check_move_rules(&self, dataset: &Arc<Dataset>, schema: &Arc<Container>) -> Result<()> {
        let snapshot = self.access.snapshot;
        let moved = Arc::new(dataset.moved_to(schema, &dataset.name));
        let rules_only_over = |one: &Arc<Dataset>, other: &Arc<Dataset>| {
            let over_other: Vec<_> = Object::from(other).ancestry().collect();
            snapshot
                .rules_reaching(one.into())
                .filter(move |rule| !over_other.contains(&rule.on))
        };

        let left = rules_only_over(dataset, &moved);
        self.access
            .enforce(self.operation, left, dataset.into(), Act::MoveOut)?;

        let entered = rules_only_over(&moved, dataset);
        self.access.enforce(
            self.operation,
            entered,
            (&moved).into(),
            Act::RegisterOrMoveIn,
        )?;
        Ok(())
    }
}
