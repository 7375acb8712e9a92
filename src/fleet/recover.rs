//! `recover` brings an Index that was restored from a backup up to date, from the journal.

use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::error::Result;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};

use super::{Finding, Fleet, Verdict};
use crate::journal::Recovery;

/// What to do about the changes that an Index lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RecoveryMode {
    /// Put them back, but only if the journal has them all.
    RequireComplete,
    /// Put back those that the journal has.
    AcceptLoss,
    /// Put none back.
    DiscardJournal,
}

impl Fleet {
    /// Reports the changes that the Index lacks. With `apply`, it deals with them as `mode` says.
    pub(crate) async fn recover(&self, mode: RecoveryMode, apply: bool) -> Result<Vec<Finding>> {
        let Some(recovery) = self.journal.plan_recovery(apply).await? else {
            let detail = "the Index lacks nothing that the journal has";
            return Ok(vec![Finding::new(Verdict::Ok, "up to date", detail)]);
        };
        let discards = mode == RecoveryMode::DiscardJournal;
        let may_proceed = recovery.is_complete || mode != RecoveryMode::RequireComplete;
        let proceeds = apply && may_proceed;

        let verdict = Verdict::of_change(proceeds);
        let topic = if discards { "discard" } else { "put back" };
        let mut findings = describe_missed(&self.system.snapshot(), &recovery, verdict, topic);
        if let Some(end) = recovery.journal_ends {
            let detail = format!("this Index takes the place of the one last in use at {end}");
            findings.push(Finding::new(verdict, "take over", detail));
        }
        if !recovery.is_complete {
            let verdict = if may_proceed {
                Verdict::Note
            } else {
                Verdict::Wrong
            };
            let detail = "the journal lacks some changes, and revokes may be among them. \
                          To go on without them, add --accept-loss, \
                          and then apply your policy files with --prune";
            findings.push(Finding::new(verdict, "loss", detail));
        }

        if proceeds {
            self.journal.recover(&recovery, discards).await?;
            // A column's tags are not listed or exported until its table's columns are known.
            while !self.index.stale_details().await?.is_empty() {
                self.details.reconcile(&self.system).await?;
            }
        }
        Ok(findings)
    }
}

/// Makes a finding with this verdict and topic for each change that the Index `before` has missed.
fn describe_missed(
    before: &IndexSnapshot,
    recovery: &Recovery,
    verdict: Verdict,
    topic: &'static str,
) -> Vec<Finding> {
    let writes: Vec<RecordWrite> = recovery
        .missed
        .iter()
        .map(|missed| missed.change.clone())
        .collect();
    let mut after = before.clone();
    for write in &writes {
        after.apply(write.clone());
    }

    let mut findings = Vec::new();
    for change in before.audit_changes(&writes) {
        let mut finding = Finding::new(verdict, topic, change.change.to_string());
        if let Some(id) = change.subject.object {
            // An object that the changes remove has a name only in the older snapshot.
            let exists_after = after.object(id).is_some();
            finding.dataset = full_path(if exists_after { &after } else { before }, id);
        }
        findings.push(finding);
    }
    findings
}

/// An object's path, starting with the name of its workspace.
fn full_path(snapshot: &IndexSnapshot, id: ObjectId) -> Option<ObjectPath> {
    let object = snapshot.object(id)?;
    let workspace = snapshot.container(object.workspace())?;
    let mut names = vec![workspace.name.to_string()];
    names.extend(snapshot.path(object));
    Some(ObjectPath(names))
}
