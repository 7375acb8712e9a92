//! Plans what an undo does to each table, from the ledger's account of its refs and the table as it
//! is.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::catalog::{Ident, Kind, ObjectPath};
use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, LedgerEntry, MAIN, UpdateKind};
use icefront_core::principals::Caller;
use icefront_core::protocol::table_state::{Ref, TableState};
use icefront_core::protocol::updates::{Step, Updates};
use icefront_core::rules::Act;
use icefront_files::FileError;

use super::UndoService;
use super::commit_body::{RestoredRef, TableChange};
use super::empty::STORAGE_UNREACHABLE;
use super::refs::{Moves, Restoration};
use super::types::{LeftAlone, UndoneRef};
use crate::authorize::Call;

const CONCURRENT_LOADS: usize = 4;

/// A table whose refs the caller may take back.
pub(super) struct Target<'e> {
    pub permit: Permit,
    /// The caller whom rules are checked against.
    pub opener: Caller,
    /// The operation's commits to the table: oldest first, and never empty.
    pub entries: &'e [LedgerEntry],
}

/// What an undo does to one table, and what it leaves.
pub(super) struct TablePlan {
    pub permit: Permit,
    pub object: ObjectPath,
    pub refs: Vec<UndoneRef>,
    /// The body of its commit, if a ref is to move.
    pub change: Option<TableChange>,
    /// The table, if that body removes `main` and is to give it an empty snapshot instead.
    pub to_empty: Option<TableState>,
    pub impossible: BTreeSet<LeftAlone>,
    pub stays: BTreeSet<LeftAlone>,
}

impl TablePlan {
    fn note_impossible(&mut self, what: String) {
        self.impossible.insert(LeftAlone {
            object: Some(self.object.clone()),
            what,
        });
    }

    fn note_stays(&mut self, what: String) {
        self.stays.insert(LeftAlone {
            object: Some(self.object.clone()),
            what,
        });
    }
}

impl UndoService {
    /// Plans each target's undo. The plans are sorted by the tables' names.
    pub(super) async fn plan_tables(
        &self,
        call: &Call,
        targets: Vec<Target<'_>>,
        dry_run: bool,
    ) -> Result<Vec<TablePlan>> {
        let pending: Vec<_> = targets
            .into_iter()
            .map(|target| self.plan_table(call, target, dry_run))
            .collect();
        let mut plans: Vec<TablePlan> = stream::iter(pending)
            .buffered(CONCURRENT_LOADS)
            .try_collect()
            .await?;
        plans.sort_by(|a, b| a.object.cmp(&b.object));
        Ok(plans)
    }

    async fn plan_table(
        &self,
        call: &Call,
        target: Target<'_>,
        dry_run: bool,
    ) -> Result<TablePlan> {
        let Target {
            permit,
            opener,
            entries,
        } = target;
        let mut plan = TablePlan {
            object: ObjectPath(permit.path()),
            permit,
            refs: Vec::new(),
            change: None,
            to_empty: None,
            impossible: BTreeSet::new(),
            stays: BTreeSet::new(),
        };
        let moves_by_ref = classify_commits(entries, &mut plan);
        let mut changes_schema = entries.iter().any(|entry| entry.evidence.sets_schema);

        if !moves_by_ref.is_empty() {
            let table = self.upstream.table_state(&plan.permit).await?;
            if !moves_by_ref.contains_key(MAIN)
                && let Some(why) = published_to_main(&table, entries)
            {
                plan.note_impossible(why);
            }

            let restored = self.plan_refs(&table, moves_by_ref, &mut plan).await?;
            if !restored.is_empty() {
                // The commit is judged again when it is sent. Judging it now tells a dry run, and
                // keeps one table from going back when another cannot.
                let judgement = plan.permit.judge(
                    &opener,
                    Act::Commit(&updates_for_rules(&restored), Some(&table)),
                );
                if judgement.result().is_err() && !dry_run {
                    let decisions =
                        judgement.decisions(&opener, None, plan.permit.dataset().into());
                    self.authorizer.audit_breaches(call, decisions);
                }
                judgement.result()?;
                let ident = Ident::from_path(&plan.object)?;
                plan.change = Some(TableChange::restoring(ident, &table, &restored));
            }

            let main = restored.iter().find(|restored| restored.name == MAIN);
            match main.map(|main| &main.earlier) {
                // Spark's `REPLACE TABLE` sets the schema even if it is the same.
                Some(Some(earlier)) => changes_schema &= !has_current_schema(&table, earlier),
                Some(None) => self.plan_empty_main(table, &mut plan).await?,
                None => {}
            }
        }

        if changes_schema {
            plan.note_impossible("Its schema was changed".to_owned());
        }
        Ok(plan)
    }

    /// Returns where each ref goes back to, and adds the report's rows to `plan`.
    async fn plan_refs(
        &self,
        table: &TableState,
        moves_by_ref: BTreeMap<String, Moves<'_>>,
        plan: &mut TablePlan,
    ) -> Result<Vec<RestoredRef>> {
        let mut restored = Vec::new();
        for (name, moves) in moves_by_ref {
            match self.restoration(table, &name, &moves).await? {
                Restoration::NotNeeded => {}
                Restoration::Impossible(why) => plan.note_impossible(why),
                Restoration::To {
                    earlier,
                    is_built_on,
                } => {
                    let discards = if is_built_on {
                        self.others_since(moves[0].0, &name).await?
                    } else {
                        Vec::new()
                    };
                    let authors = moves.iter().map(|(entry, _)| entry.opener_name.clone());
                    plan.refs.push(UndoneRef {
                        object: plan.object.clone(),
                        r#ref: name.clone(),
                        from: table.head(&name).map(|id| id.to_string()),
                        to: earlier.as_ref().map(|to| to.snapshot_id.to_string()),
                        by: authors.collect(),
                        discards,
                    });
                    restored.push(RestoredRef { name, earlier });
                }
            }
        }
        Ok(restored)
    }

    /// Plans an empty snapshot for a `main` that would be removed, if the table's storage can be
    /// reached.
    async fn plan_empty_main(&self, table: TableState, plan: &mut TablePlan) -> Result<()> {
        let reached = self.files.for_table(&plan.permit).check_reachable().await;
        match reached {
            Ok(()) => plan.to_empty = Some(table),
            Err(FileError::Unreachable(_)) => plan.note_stays(STORAGE_UNREACHABLE.to_owned()),
            Err(fault) => return Err(fault.into()),
        }
        Ok(())
    }
}

/// Returns an obstacle if one of the operation's snapshots is on `main`. Taking back its branch
/// would then leave its rows where readers see them.
fn published_to_main(table: &TableState, entries: &[LedgerEntry]) -> Option<String> {
    let own: BTreeSet<_> = entries
        .iter()
        .flat_map(|entry| &entry.evidence.snapshots)
        .map(|added| added.id)
        .collect();
    let on_main = table
        .ancestry(table.head(MAIN))
        .find(|id| own.contains(id))?;
    Some(format!(
        "Its snapshot {on_main} has been published to main. Undo the commit that did that first"
    ))
}

/// Returns the moves that some commits made, by ref. What else they did is noted in `plan`, as
/// impossible to take back or as staying.
fn classify_commits<'e>(
    entries: &'e [LedgerEntry],
    plan: &mut TablePlan,
) -> BTreeMap<String, Moves<'e>> {
    let kind = plan.permit.dataset().kind;
    let mut moves_by_ref = BTreeMap::<_, Moves<'_>>::new();
    for entry in entries {
        if kind == Kind::View {
            plan.note_impossible("The view was replaced".to_owned());
        } else if entry.status == CommitStatus::Unverifiable {
            let commit = entry.commit.0;
            plan.note_impossible(format!("Nothing shows whether commit {commit} landed"));
        } else {
            for moved in &entry.evidence.refs {
                let moves = moves_by_ref.entry(moved.name.clone()).or_default();
                moves.push((entry, moved.clone()));
            }
        }

        if entry.evidence.creates {
            plan.note_stays("create table".to_owned());
        }
        for (update, words) in entry.described_updates() {
            if kind == Kind::Table && update == UpdateKind::Other {
                plan.note_stays(words.to_owned());
            }
        }
    }
    moves_by_ref
}

/// Whether the snapshot that a ref points to is known to have the table's current schema.
fn has_current_schema(table: &TableState, at: &Ref) -> bool {
    let snapshot = table.snapshots.get(&at.snapshot_id);
    let schema_id = snapshot.and_then(|snapshot| snapshot.schema_id);
    schema_id.is_some() && schema_id == table.counters.current_schema_id
}

/// Describes the moves in the form that rules judge.
fn updates_for_rules(restored: &[RestoredRef]) -> Updates<'static> {
    let step = |RestoredRef { name, earlier }: &RestoredRef| match earlier {
        Some(earlier) => Step::SetRef {
            name: name.clone(),
            to: earlier.snapshot_id,
            is_tag: earlier.is_tag(),
            max_age_ms: earlier.max_ref_age_ms,
        },
        None => Step::RemoveRef(name.clone()),
    };
    Updates {
        steps: restored.iter().map(step).collect(),
        ..Updates::default()
    }
}
