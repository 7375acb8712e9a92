//! Reads the manifests that a commit brings to `main`, for the rules that go by them.

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::Head;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::protocol::metadata;
use icefront_core::protocol::table_state::TableState;
use icefront_core::rules::{CheckResult, Inspection, Judgement, Rule, RuleMode, main_move};

use super::Commits;
use super::rules::lost_a_race;
use crate::files::Fault;

/// Gives a table the snapshots and the schema that it has after a commit. Its refs stay.
fn take_in(table: &mut TableState, change: &TableCommit<'_>) -> Result<()> {
    for snapshot in &change.snapshots {
        table.add_snapshot(snapshot.object.text)?;
    }
    match (
        change.updates.current_schema(),
        change.updates.schemas_added().last(),
    ) {
        (Some(id), _) if table.layout.schema(id).is_some() => table.layout.set_schema_id(id),
        (Some(_), Some(added)) => table.layout.set_schema(metadata::read(added.as_bytes())?),
        _ => {}
    }
    Ok(())
}

/// Whether a table has each snapshot from `to` back to `from`.
fn has_line(table: &TableState, from: Option<i64>, to: Option<i64>) -> bool {
    let mut known = table
        .ancestry(to)
        .take_while(|id| table.snapshots.contains_key(id));
    known.any(|id| from.is_none_or(|from| from == id))
}

impl Commits {
    /// `loaded` is the table, if that is at hand with all its snapshots.
    pub(super) async fn inspect(
        &self,
        permit: &Permit,
        change: &TableCommit<'_>,
        mut rules: Vec<Arc<Rule>>,
        loaded: Option<TableState>,
    ) -> Result<(Judgement, Vec<CheckResult>)> {
        let files = self.files.of(permit);
        let updates = &change.updates;
        let reach = files.check_reach().await;
        if matches!(reach, Err(Fault::OutOfReach(_))) {
            // `append-only` has had the snapshots' own word.
            rules.retain(|rule| rule.demand.expectation().is_some());
        }
        let Some((from, to)) = main_move(updates, loaded.as_ref()).filter(|_| !rules.is_empty())
        else {
            return Ok(Default::default());
        };
        let from = if let Head::At(id) = from {
            Some(id)
        } else {
            None
        };
        let is_whole = loaded.is_some() || updates.creates;
        let mut table = match loaded {
            Some(table) => table,
            None if updates.creates => TableState::default(),
            None => self.upstream.table_heads(permit).await?,
        };
        take_in(&mut table, change)?;
        if !is_whole && !has_line(&table, from, to) {
            table = self.upstream.table_state(permit).await?;
            take_in(&mut table, change)?;
        }
        if from.is_some_and(|id| !table.snapshots.contains_key(&id)) {
            return Err(lost_a_race(
                "Requirement failed: branch or tag main has changed".to_owned(),
            ));
        }

        let only_warns = rules.iter().all(|rule| rule.mode == RuleMode::Warn);
        let inspection = Inspection::new(permit, rules, &table.layout);
        let reading = async {
            reach?;
            files.delta(&table, (from, to), &inspection).await
        };
        let delta = match reading.await {
            Err(fault @ Fault::Failed(_)) if !only_warns => return Err(fault.into()),
            delta => delta.map_err(|fault| fault.to_string()),
        };
        let delta = delta.as_ref().map_err(String::as_str);
        Ok((
            inspection.judge(permit, updates, delta),
            inspection.results(delta),
        ))
    }
}
