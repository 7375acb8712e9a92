//! Reads the manifests that a commit brings to `main`, for the rules that judge by them.

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::Head;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::protocol::metadata;
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{CheckResult, Inspection, Judgement, Rule, RuleMode, main_move};
use icefront_files::FileError;

use super::Commits;
use super::errors::commit_conflict;

impl Commits {
    /// Judges a change by the rules that need its manifests, and returns each expectation's result
    /// too. `loaded` is the table, if that is at hand with all its snapshots.
    pub(super) async fn judge_manifests(
        &self,
        permit: &Permit,
        change: &TableCommit<'_>,
        mut rules: Vec<Arc<Rule>>,
        loaded: Option<TableState>,
    ) -> Result<(Judgement, Vec<CheckResult>)> {
        let files = self.files.for_table(permit);
        let updates = &change.updates;

        let reach = files.check_reachable().await;
        if matches!(reach, Err(FileError::Unreachable(_))) {
            // Without the files, `append-only` goes by what the snapshots say of themselves, which
            // it has judged already.
            rules.retain(|rule| !rule.spec.logic().trusts_summaries());
        }

        let moved = main_move(updates, loaded.as_ref());
        let Some((from, to)) = moved.filter(|_| !rules.is_empty()) else {
            return Ok(Default::default());
        };
        let from = match from {
            Head::At(id) => Some(id),
            Head::Absent | Head::Unknown => None,
        };

        // A load of only the refs' snapshots is cheaper, and is usually enough.
        let has_all_snapshots = loaded.is_some() || updates.creates;
        let mut table = match loaded {
            Some(table) => table,
            None if updates.creates => TableState::default(),
            None => self.upstream.table_state_at_refs(permit).await?,
        };
        apply_all_but_refs(&mut table, change)?;
        if !has_all_snapshots && !has_ancestry(&table, from, to) {
            table = self.upstream.table_state(permit).await?;
            apply_all_but_refs(&mut table, change)?;
        }
        if from.is_some_and(|id| !table.snapshots.contains_key(&id)) {
            return Err(commit_conflict(
                "Requirement failed: branch or tag main has changed",
            ));
        }

        let only_warns = rules.iter().all(|rule| rule.mode == RuleMode::Warn);
        let inspection = Inspection::new(permit, rules, &table.layout);
        let delta = match reach {
            Ok(()) => files.delta(&table, (from, to), &inspection).await,
            Err(fault) => Err(fault),
        };
        let delta = match delta {
            // The store could not be asked, which is no breach of the writer's.
            Err(fault) if fault.is_outage() && !only_warns => return Err(fault.into()),
            delta => delta.map_err(|fault| fault.to_string()),
        };

        let delta = delta.as_ref().map_err(String::as_str);
        let judgement = inspection.judge(permit, updates, delta);
        Ok((judgement, inspection.results(delta)))
    }
}

/// Gives a table the snapshots, specs, schema and new properties that it will have after a change.
/// Its refs stay.
fn apply_all_but_refs(table: &mut TableState, change: &TableCommit<'_>) -> Result<()> {
    for snapshot in &change.snapshots {
        table.add_snapshot(snapshot.object.text)?;
    }

    table.properties.extend(change.properties_set.clone());
    for spec in change.updates.specs_added() {
        table.add_spec(metadata::read(spec.as_bytes())?);
    }

    let Some(schema_id) = change.updates.current_schema() else {
        return Ok(());
    };
    if table.layout.schema(schema_id).is_some() {
        table.layout.set_schema_id(schema_id);
    } else if let Some(added) = change.updates.schemas_added().last() {
        table.layout.set_schema(metadata::read(added.as_bytes())?);
    }
    Ok(())
}

/// Whether a table has each snapshot from `to` back to `from`. Without `from`, `to` is enough.
fn has_ancestry(table: &TableState, from: Option<i64>, to: Option<i64>) -> bool {
    table
        .ancestry(to)
        .take_while(|id| table.snapshots.contains_key(id))
        .any(|id| from.is_none_or(|from| from == id))
}
