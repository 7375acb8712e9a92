//! Applies a policy. It is planned without the Index's lock, and stored a step at a time.

use std::time::Instant;

use icefront_core::access::Access;
use icefront_core::audit::{Effect, Verb};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::policy::Step;
use icefront_core::snapshot::RecordWrite;

use super::PolicyService;
use super::plan::{Planned, Stored};
use super::types::{Difference, Policy};
use crate::authorize::Call;
use crate::features::columns::TableColumns;

/// The most changes in one transaction.
const MAX_STEP_CHANGES: usize = 2000;
/// How often a policy is planned, if others keep changing what its steps take for granted.
const MAX_PLANS: usize = 8;

/// How far an apply has come, in changes.
#[derive(Default)]
struct Progress {
    stored: usize,
    /// Those of the latest plan that are yet to be stored.
    left: usize,
}

impl Progress {
    /// Adds to an error how far the apply came, if it stored anything.
    fn explain(&self, error: Error) -> Error {
        if self.stored == 0 {
            return error;
        }
        let message = format!(
            "The policy is partly applied: {} of {} changes are stored, and applying it again \
             finishes it. The next step failed: {}",
            self.stored,
            self.stored + self.left,
            error.message
        );
        let kind = error.kind.clone();
        error.reworded(kind, message)
    }
}

impl PolicyService {
    pub(super) async fn apply(&self, call: &Call, policy: Policy) -> Result<Difference> {
        let require = |access: &Access<'_>| access.require(access.workspace, Privilege::Manage);
        note_intent(call);
        self.index.refresh().await?;
        self.authorizer.read(call, require).await?;

        let began = Instant::now();
        let mut progress = Progress::default();
        let stored = self.store(call, &policy, &mut progress).await;
        let (mut planned, columns) = stored.map_err(|error| progress.explain(error))?;

        // A rule may have been stored this much later than it was planned.
        for rule in &mut planned.rules {
            rule.since = rule.since + began.elapsed();
        }
        self.rules
            .wait_for_earlier_commits(
                call,
                &planned.rules,
                "The policy is stored",
                "Apply the policy again",
            )
            .await?;
        Ok(self.with_warnings(call, planned, &columns).await)
    }

    /// Stores a policy, and plans the rest again whenever a step turns out to be outdated.
    async fn store(
        &self,
        call: &Call,
        policy: &Policy,
        progress: &mut Progress,
    ) -> Result<(Planned, TableColumns)> {
        // The answer has the difference from before the first step that was stored.
        let mut first_difference = None;
        for _ in 0..MAX_PLANS {
            let stored = self.read_stored(call, policy).await?;
            let plan = |access: &Access<'_>| {
                let (objects, planned) = self.changes_to_objects(access, policy, &stored)?;
                access.check_quotas(&self.config.quotas, &objects)?;
                access.with_writes(&objects, |access| {
                    let (writes, planned) =
                        self.changes_to_access(access, policy, &stored.columns, planned)?;
                    let steps = access.plan_steps(writes, MAX_STEP_CHANGES, &self.config.quotas)?;
                    Ok((objects.len(), steps, planned))
                })
            };
            let (objects, steps, planned) = self.as_reader(call, plan).await?;

            // New objects get their ids as they are stored, so the rest is then planned again.
            if objects > 0 {
                progress.left = objects + steps.iter().map(|step| step.changes).sum::<usize>();
                self.store_objects(call, policy, &stored).await?;
                progress.stored += objects;
                progress.left -= objects;
            } else if self.store_steps(call, &steps, progress).await? {
                progress.left = planned.comments.len();
                self.store_comments(call, &planned).await?;
                let difference = first_difference.unwrap_or(planned.difference);
                return Ok((
                    Planned {
                        difference,
                        ..planned
                    },
                    stored.columns,
                ));
            }
            if progress.stored > 0 {
                first_difference.get_or_insert(planned.difference);
            }
        }
        Err(ErrorKind::Conflict.with("Others keep changing what the policy names. Try again"))
    }

    /// Stores the policy's objects. They are planned under the Index's lock, as their own routes do.
    async fn store_objects(&self, call: &Call, policy: &Policy, stored: &Stored) -> Result<()> {
        let plan = |access: &Access<'_>| {
            access.require(access.workspace, Privilege::Manage)?;
            let (objects, _) = self.changes_to_objects(access, policy, stored)?;
            let mut maintained = Vec::new();
            for write in &objects {
                let on = match write {
                    RecordWrite::MaintenanceSetting(setting) => setting.on,
                    RecordWrite::RemoveMaintenanceSetting(on) => *on,
                    _ => continue,
                };
                let tables = access
                    .visible_by_id(on)
                    .map(|object| access.own_tables(object));
                maintained.extend(tables.into_iter().flatten().map(|table| table.id));
            }
            let owner = access.writes_to_create_principal(&access.caller)?;
            Ok(([owner, objects].concat(), maintained))
        };
        let maintained = self.authorizer.change(call, plan).await?;
        call.audit_step_done();
        note_intent(call);
        self.index.make_surveys_due(&maintained).await
    }

    async fn store_comments(&self, call: &Call, planned: &Planned) -> Result<()> {
        for (dataset, text) in &planned.comments {
            call.audit_step_done();
            call.audit_change(dataset.into(), Verb::Update.alone().to("comment"));
            let events = call.events_to_store(Effect::Done);
            match text {
                Some(text) => self.index.store_comment(dataset, text, &events).await?,
                None => self.index.remove_comment(dataset.id, &events).await?,
            }
        }
        Ok(())
    }

    /// Stores each step as a change of its own. Returns false at the first that is outdated.
    async fn store_steps(
        &self,
        call: &Call,
        steps: &[Step],
        progress: &mut Progress,
    ) -> Result<bool> {
        progress.left = steps.iter().map(|step| step.changes).sum();
        for step in steps {
            let plan = |access: &Access<'_>| {
                let writes = access.writes_of_step(step)?;
                let is_current = writes.is_some();
                Ok((writes.unwrap_or_default(), is_current))
            };
            if !self.authorizer.change(call, plan).await? {
                return Ok(false);
            }

            progress.stored += step.changes;
            progress.left -= step.changes;
            if progress.left > 0 {
                call.audit_step_done();
                note_intent(call);
            }
        }
        Ok(true)
    }
}

fn note_intent(call: &Call) {
    call.audit_intent([Verb::Update.alone().to("policy")]);
}
