//! `recover` brings an Index that was restored from a backup up to date, from the journal.

use icefront_core::audit::AuditedObjectChange;
use icefront_core::catalog::ObjectPath;
use icefront_core::error::Result;
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};

use super::{Finding, Fleet, Verdict};
use crate::journal::Recovery;

/// What to do about the changes that an Index lacks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mending {
    /// Put them back, if the journal has them all.
    Whole,
    /// Put back those that the journal has.
    AcceptLoss,
    /// Put none back.
    DiscardJournal,
}

impl Fleet {
    pub async fn recover(&self, mending: Mending, apply: bool) -> Result<Vec<Finding>> {
        let Some(recovery) = self.journal.plan_recovery(apply).await? else {
            return Ok(vec![Finding::new(
                Verdict::Ok,
                "up to date",
                "the Index lacks nothing that the journal has",
            )]);
        };
        let may_go_on = recovery.is_complete || mending != Mending::Whole;
        let verdict = if apply && may_go_on {
            Verdict::Done
        } else {
            Verdict::Planned
        };
        let topic = if mending == Mending::DiscardJournal {
            "discard"
        } else {
            "put back"
        };
        let mut findings = described(&self.system.snapshot(), &recovery, verdict, topic);
        findings.extend(recovery.journal_ends.map(|end| {
            Finding::new(
                verdict,
                "take over",
                format!("this Index takes the place of the one last in use at {end}"),
            )
        }));
        if !recovery.is_complete {
            let detail = "the journal lacks some changes, and revokes may be among them. To go on without them, \
                          add --accept-loss, and then apply your policy files with --prune";
            findings.push(Finding::new(
                if may_go_on {
                    Verdict::Note
                } else {
                    Verdict::Wrong
                },
                "loss",
                detail,
            ));
        }
        if verdict == Verdict::Done {
            self.journal
                .recover(&recovery, mending == Mending::DiscardJournal)
                .await?;
            // A column's tags are not listed or exported until its table's columns are known.
            while !self.index.stale_details().await?.is_empty() {
                self.details.reconcile(&self.system).await?;
            }
        }
        Ok(findings)
    }

    /// For `doctor`: whether the journal has the Index's changes.
    pub async fn check_journal(&self) -> Finding {
        let check = async {
            if self.journal.plan_recovery(false).await?.is_some() {
                return Ok(Finding::new(
                    Verdict::Wrong,
                    "journal",
                    "the Index is a copy, or lacks changes; see `recover`",
                ));
            }
            self.journal.start().await;
            self.journal.flush().await?;
            Result::<_>::Ok(Finding::new(
                Verdict::Ok,
                "journal",
                "the upstream keeps it",
            ))
        };
        check.await.unwrap_or_else(|error| {
            Finding::new(
                Verdict::Note,
                "journal",
                format!("a backup could not be brought up to date: {error}"),
            )
        })
    }
}

fn described(
    before: &IndexSnapshot,
    recovery: &Recovery,
    verdict: Verdict,
    topic: &'static str,
) -> Vec<Finding> {
    let changes: Vec<RecordWrite> = recovery
        .missed
        .iter()
        .map(|missed| missed.change.clone())
        .collect();
    let mut after = before.clone();
    for change in &changes {
        after.apply(change.clone());
    }
    let names = |id| {
        let (snapshot, object) = [&after, before]
            .into_iter()
            .find_map(|one| Some((one, one.object(id)?)))?;
        let workspace = snapshot.container(object.workspace())?.name.to_string();
        Some(ObjectPath(
            [workspace]
                .into_iter()
                .chain(snapshot.path(object))
                .collect(),
        ))
    };
    let finding = |AuditedObjectChange {
                       subject,
                       alteration,
                       ..
                   }| Finding {
        dataset: subject.object.and_then(names),
        ..Finding::new(verdict, topic, alteration.to_string())
    };
    before
        .alterations(&changes)
        .into_iter()
        .map(finding)
        .collect()
}
