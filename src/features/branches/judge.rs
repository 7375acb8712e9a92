//! Asks the rules and expectations what they would say to the rows that a publish brings to `main`.

use icefront_core::access::Permit;
use icefront_core::error::Result;
use icefront_core::ledger::MAIN;
use icefront_core::principals::Caller;
use icefront_core::protocol::table_state::TableState;
use icefront_core::protocol::updates::Updates;
use icefront_core::rules::{Act, Delta, Inspection, Judgement, RowCount, RuleMode};
use icefront_files::FileError;

use super::BranchService;
use super::diff::{Row, Side};
use crate::features::rules::read_delta;

/// A move of one table's `main`.
struct Move<'a> {
    permit: &'a Permit,
    table: &'a TableState,
    to: Option<i64>,
    /// For a table that succeeds another, the rows of the old and of the new.
    in_place_of: Option<[Option<i64>; 2]>,
}

impl BranchService {
    /// Judges it as the commit that it is.
    pub(super) async fn judge_move(
        &self,
        caller: &Caller,
        permit: &Permit,
        table: &TableState,
        to: i64,
        row: &mut Row,
    ) -> Result<()> {
        let updates = Updates::moving_main(to);
        let judgement = permit.judge_publish(caller, Act::Commit(&updates, Some(table)));
        let moved = Move {
            permit,
            table,
            to: Some(to),
            in_place_of: None,
        };
        self.judge_files(caller, judgement, moved, row).await
    }

    /// All its rows are new to `main`. If it succeeds a table, it is that one's rules that judge it.
    pub(super) async fn judge_new_table(
        &self,
        caller: &Caller,
        mut new: Side<'_>,
        old: Option<Side<'_>>,
        row: &mut Row,
    ) -> Result<()> {
        let head = new.table.refs.remove(MAIN).map(|main| main.snapshot_id);
        let schemas = old.as_ref().and_then(|old| {
            old.table
                .layout
                .current_schema()
                .zip(new.table.layout.current_schema())
        });
        match (old.as_ref().zip(schemas), head) {
            (Some((old, (from, to))), _) => {
                let judgement = old.permit.judge_publish(caller, Act::Succeed(from, to));
                let moved = Move {
                    permit: new.permit,
                    table: &new.table,
                    to: head,
                    in_place_of: Some([old.rows, new.rows]),
                };
                self.judge_files(caller, judgement, moved, row).await
            }
            (None, Some(head)) => {
                self.judge_move(caller, new.permit, &new.table, head, row)
                    .await
            }
            (None, None) => Ok(()),
        }
    }

    /// Notes a judgement in the row, and then that of the rules which need the files for theirs.
    async fn judge_files(
        &self,
        caller: &Caller,
        mut judgement: Judgement,
        moved: Move<'_>,
        row: &mut Row,
    ) -> Result<()> {
        let Move {
            permit,
            table,
            to,
            in_place_of,
        } = moved;
        let mut rules = std::mem::take(&mut judgement.rules_needing_files);
        row.note(caller, permit, &judgement);
        let files = self.files.for_table(permit);
        if !rules.is_empty()
            && matches!(
                files.check_reachable().await,
                Err(FileError::Unreachable(_))
            )
        {
            rules.retain(|rule| !rule.spec.logic().trusts_summaries());
        }
        if rules.is_empty() {
            return Ok(());
        }

        let inspection = Inspection::new(permit, rules, &table.layout);
        let delta = match to {
            Some(_) => read_delta(&files, table, (table.head(MAIN), to), &inspection).await,
            None => Ok(Delta::default()),
        };
        let delta = match (delta, in_place_of) {
            (Err(fault), _) if fault.is_outage() => return Err(fault.into()),
            (Ok(delta), Some(rows)) => Ok(replacing(delta, rows)),
            (delta, _) => delta.map_err(|fault| fault.to_string()),
        };
        let delta = delta.as_ref().map_err(String::as_str);
        row.diff.checks = inspection.results(delta);
        row.note(
            caller,
            permit,
            &inspection.judge(permit, &Updates::default(), delta),
        );
        Ok(())
    }
}

/// Turns the delta of a whole new table into one that also removes all of an old one.
fn replacing(delta: Delta, rows: [Option<i64>; 2]) -> Delta {
    let [before, after] = rows.map(|rows| rows.and_then(|rows| u64::try_from(rows).ok()));
    let exactly = |rows| RowCount {
        least: rows,
        most: rows,
    };
    Delta {
        removes_files: before != Some(0),
        rows_removed: before.unwrap_or(u64::MAX),
        rows_before: before.map(exactly),
        rows_after: after.map(exactly),
        ..delta
    }
}

impl Row {
    fn note(&mut self, caller: &Caller, permit: &Permit, judgement: &Judgement) {
        self.breaches
            .extend(judgement.decisions(caller, None, permit.dataset().into()));
        let warned = judgement
            .breached
            .iter()
            .filter(|rule| rule.mode == RuleMode::Warn);
        self.diff
            .warnings
            .extend(warned.map(|rule| rule.name.to_string()));
        if let Err(refusal) = judgement.result() {
            self.diff.refusal.get_or_insert(refusal.message);
        }
    }
}
