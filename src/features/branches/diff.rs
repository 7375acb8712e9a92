//! Compares each dataset that a branch changes with `main`.

use std::collections::BTreeMap;
use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::access::{Access, Permit};
use icefront_core::audit::Decision;
use icefront_core::branches::{Branch, Change, Judged};
use icefront_core::catalog::{Digest, Kind, ObjectId, ObjectPath, Totals};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::ledger::MAIN;
use icefront_core::mounts::{At, Spot};
use icefront_core::principals::Caller;
use icefront_core::protocol::columns::sql_type;
use icefront_core::protocol::json::to_json;
use icefront_core::protocol::table_state::TableState;

use super::BranchService;
use super::types::{BranchDiff, ChangeOnBranch, TableDiff};
use crate::authorize::Call;

const MAX_CHANGES: usize = 10_000;
pub(super) const CONCURRENT_LOADS: usize = 4;

/// All that is found of a branch.
pub(super) struct Comparison {
    pub branch: Arc<Branch>,
    pub changes: Vec<Change>,
    pub diff: BranchDiff,
    pub judged: BTreeMap<ObjectId, Judged>,
    pub breaches: Vec<Decision>,
}

/// A change that the caller may know of.
struct Known<'c> {
    change: &'c Change,
    permit: Permit,
    from: Option<ObjectPath>,
    to: Option<ObjectPath>,
    refusal: Option<Error>,
}

/// One row of a diff, as it is being filled in.
pub(super) struct Row {
    pub diff: TableDiff,
    pub judged: Vec<(ObjectId, Judged)>,
    pub breaches: Vec<Decision>,
    /// False if all that the branch has written to the table was refused or taken back.
    differs: bool,
}

/// A table, as one side of a change has it.
pub(super) struct Side<'p> {
    pub permit: &'p Permit,
    pub table: TableState,
    pub rows: Option<i64>,
}

fn known<'c>(access: &Access<'_>, change: &'c Change) -> Option<Known<'c>> {
    let path = |spot: &Option<Spot>| spot.as_ref().map(|spot| access.path_to(spot).into());
    Some(Known {
        change,
        permit: access.permit_to_compare(change)?,
        from: path(&change.from),
        to: path(&change.to),
        refusal: access.authorize_change(change).err(),
    })
}

impl BranchService {
    pub(super) async fn diff(&self, call: &Call, name: &str) -> Result<BranchDiff> {
        Ok(self.compare(call, name).await?.diff)
    }

    pub(super) async fn compare(&self, call: &Call, name: &str) -> Result<Comparison> {
        let find = |access: &Access<'_>| {
            let branch = access.branch_named(name)?;
            access.audit_read(
                access
                    .visible_by_id(branch.catalog)
                    .unwrap_or(access.workspace.into()),
            );
            Ok((
                branch.clone(),
                access.changes_of(branch),
                access.caller.clone(),
            ))
        };
        self.index.refresh().await?;
        let ((branch, changes, caller), view) = self.authorizer.read_and_pin(call, find).await?;
        if changes.len() > MAX_CHANGES {
            return Err(Error::bad_request(format!(
                "The branch changes more than the {MAX_CHANGES} datasets that one publish can"
            )));
        }

        let all: BTreeMap<_, _> = view.with_access(|access| {
            changes
                .iter()
                .filter_map(|change| Some((change.dataset.id, known(access, change)?)))
                .collect()
        })?;
        let mut hidden = changes.len() - all.len();
        let mut pending = Vec::new();
        for one in all
            .values()
            .filter(|one| !(one.change.is_succeeded && one.to.is_none()))
        {
            match one.change.predecessor().map(|old| all.get(&old.id)) {
                Some(None) => hidden += 1,
                predecessor => {
                    pending.push(self.compare_one(&branch, &caller, one, predecessor.flatten()));
                }
            }
        }
        let rows: Vec<Row> = stream::iter(pending)
            .buffered(CONCURRENT_LOADS)
            .try_collect()
            .await?;

        let mut tables = Vec::new();
        let mut judged = BTreeMap::new();
        let mut breaches = Vec::new();
        for row in rows {
            tables.extend(row.differs.then_some(row.diff));
            for (id, one) in row.judged {
                // A table that is renamed and succeeded is in two rows, and only its own moves it.
                let known = judged.entry(id).or_insert(one);
                known.moves |= one.moves;
            }
            breaches.extend(row.breaches);
        }
        tables.sort_by(|one, other| one.object.cmp(&other.object));

        let names: Vec<_> = changes
            .iter()
            .map(|change| (change.dataset.id, &change.to))
            .collect();
        let digest = Digest::of(&[to_json(&(branch.id, names, &judged)).as_bytes()]);
        let is_clear = tables
            .iter()
            .all(|table| table.conflict.is_none() && table.refusal.is_none());
        let diff = BranchDiff {
            can_publish: is_clear && hidden == 0,
            tables,
            hidden,
            digest: hex::encode(&digest.0[..12]),
        };
        Ok(Comparison {
            branch,
            changes,
            diff,
            judged,
            breaches,
        })
    }

    async fn compare_one(
        &self,
        branch: &Branch,
        caller: &Caller,
        one: &Known<'_>,
        predecessor: Option<&Known<'_>>,
    ) -> Result<Row> {
        let change = one.change;
        let both = || [Some(one), predecessor].into_iter().flatten();
        let diff = TableDiff {
            object: one
                .to
                .clone()
                .or_else(|| one.from.clone())
                .unwrap_or_default(),
            kind: change.dataset.kind,
            change: match (&one.from, &one.to) {
                (None, _) if predecessor.is_some() => ChangeOnBranch::Replaced,
                (None, _) => ChangeOnBranch::Created,
                (_, None) => ChangeOnBranch::Dropped,
                (from, to) if from == to => ChangeOnBranch::Written,
                _ => ChangeOnBranch::Renamed,
            },
            from: one
                .from
                .clone()
                .filter(|_| one.to.is_some() && one.from != one.to),
            rows_on_main: None,
            rows_on_branch: None,
            columns: Vec::new(),
            checks: Vec::new(),
            conflict: both()
                .find_map(|known| known.change.conflict)
                .map(str::to_owned),
            refusal: both()
                .find_map(|known| known.refusal.as_ref())
                .map(ToString::to_string),
            warnings: Vec::new(),
        };
        let mut row = Row {
            diff,
            judged: Vec::new(),
            breaches: Vec::new(),
            differs: true,
        };
        if row.diff.conflict.is_some() {
            return Ok(row);
        }

        let of_main = if change.is_new() {
            predecessor
        } else {
            Some(one)
        };
        if change.dataset.kind == Kind::View {
            row.judged
                .extend(both().map(|known| (known.change.dataset.id, Judged::default())));
            if let Some(view) = of_main {
                let shown = self
                    .loader
                    .mounted(&view.permit, At::Branch(branch.id))
                    .await;
                row.note_conflict(
                    shown.map(|shown| shown.is_like_main),
                    "main has replaced it since",
                )?;
            }
            return Ok(row);
        }

        let main = match of_main {
            Some(old) => Some(self.side_of_main(branch, &old.permit, &mut row).await?),
            None => None,
        };
        match main {
            Some(main) if !change.is_new() => {
                self.compare_rows(branch, caller, change, &main, &mut row)
                    .await?;
            }
            main => {
                let new = self.side(branch, &one.permit, &mut row).await?;
                row.diff.rows_on_branch = new.rows;
                row.diff.columns =
                    column_differences(main.as_ref().map(|old| &old.table), &new.table);
                self.judge_new_table(caller, new, main, &mut row).await?;
            }
        }
        Ok(row)
    }

    async fn side<'p>(
        &self,
        branch: &Branch,
        permit: &'p Permit,
        row: &mut Row,
    ) -> Result<Side<'p>> {
        let table = self.upstream.table_state(permit).await?;
        row.judged
            .push((permit.dataset().id, Judged::of(&table, branch)));
        let rows = self.count_rows(permit, &table, table.head(MAIN)).await;
        Ok(Side {
            permit,
            table,
            rows,
        })
    }

    /// Loads a table of `main`, and notes a conflict if that has changed it since the branch was made.
    async fn side_of_main<'p>(
        &self,
        branch: &Branch,
        permit: &'p Permit,
        row: &mut Row,
    ) -> Result<Side<'p>> {
        let side = self.side(branch, permit, row).await?;
        row.diff.rows_on_main = side.rows;
        let then = self
            .loader
            .revision_then(permit, &side.table, branch.created_at)
            .await;
        let is_unchanged = then.map(|mut then| {
            then.head = permit.fork_of(branch).map_or(then.head, |fork| fork.base);
            then.is_like_main(&side.table)
        });
        row.note_conflict(
            is_unchanged,
            "main has changed its rows or its columns since",
        )?;
        Ok(side)
    }

    /// Fills in the row of a table that `main` and the branch both have had.
    async fn compare_rows(
        &self,
        branch: &Branch,
        caller: &Caller,
        change: &Change,
        main: &Side<'_>,
        row: &mut Row,
    ) -> Result<()> {
        let Side { permit, table, .. } = main;
        let base = permit.fork_of(branch).and_then(|fork| fork.base);
        let head = table.head(&branch.ref_name());
        let Some(head) = head.filter(|_| change.is_written && !table.have_same_rows(head, base))
        else {
            row.diff.rows_on_branch = main.rows.filter(|_| change.to.is_some());
            row.differs = change.from != change.to;
            return Ok(());
        };
        row.judged[0].1.moves = true;
        row.diff.rows_on_branch = self.count_rows(permit, table, Some(head)).await;
        if row.diff.conflict.is_some() {
            return Ok(());
        }
        self.judge_move(caller, permit, table, head, row).await
    }

    async fn count_rows(
        &self,
        permit: &Permit,
        table: &TableState,
        head: Option<i64>,
    ) -> Option<i64> {
        let Some(head) = head else {
            return Some(0);
        };
        match Totals::from_summary(|key| table.snapshots.get(&head)?.summary(key)).exact_rows() {
            Some(rows) => Some(rows),
            None => self
                .files
                .for_table(permit)
                .count_rows(table, head)
                .await
                .ok()?
                .try_into()
                .ok(),
        }
    }
}

impl Row {
    /// A dataset whose state at the branch's beginning is no longer kept has changed since.
    fn note_conflict(&mut self, is_unchanged: Result<bool>, how: &str) -> Result<()> {
        match is_unchanged {
            Err(error) if error.kind != ErrorKind::Gone => return Err(error),
            Ok(true) => {}
            _ => self.diff.conflict = Some(how.to_owned()),
        }
        Ok(())
    }
}

fn column_differences(old: Option<&TableState>, new: &TableState) -> Vec<String> {
    let columns = |table: &TableState| -> Vec<String> {
        let fields = table
            .layout
            .current_schema()
            .into_iter()
            .flat_map(|schema| &schema.fields);
        fields
            .map(|column| format!("{} {}", column.name, sql_type(&column.iceberg_type).name))
            .collect()
    };
    let old = old.map(columns).unwrap_or_default();
    let new = columns(new);
    let removed = old
        .iter()
        .filter(|column| !new.contains(column))
        .map(|column| format!("- {column}"));
    let added = new
        .iter()
        .filter(|column| !old.contains(column))
        .map(|column| format!("+ {column}"));
    removed.chain(added).collect()
}
