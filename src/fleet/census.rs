//! `census` asks the upstream about every dataset, and reports where it and the Index disagree.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Dataset, Kind};
use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::protocol::metadata::{self, History, Layout, LoadResult};
use icefront_core::snapshot::IndexSnapshot;
use icefront_core::time::Millis;
use icefront_index::HistoryRange;
use icefront_upstream::Presence;
use icefront_upstream::http::Reply;

use super::upstream_names::{
    USUAL_ENVS, UpstreamIdent, id_in_name, recorded_idents, upstream_path,
};
use super::{Finding, Fleet, Progress, Verdict, failure_text, selected_workspaces, with_retries};
use crate::commit::is_missing_from;
use crate::datasets::was_undropped;
use crate::features::ledger::history::who_wrote;

const CONCURRENT_LOADS: usize = 4;
/// How many ledger entries are read at a time.
const LEDGER_PAGE: usize = 10_000;

impl Fleet {
    /// Checks every dataset of one workspace or of all, and then looks for tables with no dataset.
    /// With `apply`, columns that have drifted are recorded anew.
    pub(crate) async fn census(
        &self,
        workspace: Option<&str>,
        apply: bool,
        progress: Progress<'_>,
    ) -> Result<Vec<Finding>> {
        let permits = self.datasets_with_tables(workspace)?;
        let mut checks = stream::iter(&permits)
            .map(|permit| self.check_dataset(permit, apply))
            .buffered(CONCURRENT_LOADS)
            .enumerate();

        let mut findings = Vec::new();
        while let Some((position, found)) = checks.next().await {
            let permit = &permits[position];
            findings.extend(found.into_iter().map(|finding| finding.about(permit)));
            progress(position + 1, permits.len());
        }

        findings.extend(self.tables_without_datasets(workspace).await?);
        Ok(findings)
    }

    async fn check_dataset(&self, permit: &Permit, apply: bool) -> Vec<Finding> {
        let asked_at = Millis::now();
        match self.load_with_retries(permit).await {
            Presence::Present(reply) => self
                .check_metadata(permit, &reply, asked_at, apply)
                .await
                .unwrap_or_else(|error| vec![Finding::could_not_ask(error.message)]),
            Presence::Unknown(failure) => vec![Finding::could_not_ask(failure_text(failure))],
            Presence::Absent => vec![self.explain_absence(permit).await],
        }
    }

    /// Finds out why the upstream does not have a dataset's table.
    async fn explain_absence(&self, permit: &Permit) -> Finding {
        // It may have been purged or moved since the census began.
        if let Err(error) = self.index.refresh().await {
            return Finding::could_not_ask(error.message);
        }
        let snapshot = self.system.snapshot();
        let is_unchanged = snapshot
            .dataset(permit.dataset().id)
            .is_some_and(|current| {
                current.lifecycle.has_table()
                    && upstream_path(current) == upstream_path(permit.dataset())
            });
        if !is_unchanged {
            let detail = "it was dropped or moved during the census";
            return Finding::new(Verdict::Note, "changed", detail);
        }

        // A `consolidate` that was cut off may have renamed the table without recording that.
        for env in USUAL_ENVS.into_iter().chain([self.config.env.as_str()]) {
            let moved = self.permit_in_env(env, permit);
            if let Presence::Present(_) = self.upstream.find(&moved).await {
                let detail = format!(
                    "it is in {env} and the Index does not know yet; \
                     run `consolidate --to {env} --apply` again"
                );
                return Finding::new(Verdict::Wrong, "half moved", detail);
            }
        }

        let detail = "the upstream does not have it; if a `consolidate` was cut off, run it again";
        Finding::new(Verdict::Wrong, "absent", detail)
    }

    /// Compares the metadata in `reply`, which was asked for at `asked_at`, with the Index.
    async fn check_metadata(
        &self,
        permit: &Permit,
        reply: &Reply,
        asked_at: Millis,
        apply: bool,
    ) -> Result<Vec<Finding>> {
        let dataset = permit.dataset();
        let mut findings = vec![Finding::new(Verdict::Ok, "present", "")];
        findings.extend(self.column_drift(permit, reply, apply).await?);
        findings.extend(missed_undrop(dataset, reply)?);

        if dataset.kind == Kind::Table {
            findings.extend(self.lost_commits(dataset, reply, asked_at).await?);
            findings.extend(orphan_sort_orders(reply)?);
            findings.extend(self.unrecorded_snapshots(permit, reply).await?);
        }
        Ok(findings)
    }

    /// Reports whether the Index has other columns, or another view definition, than the upstream.
    async fn column_drift(
        &self,
        permit: &Permit,
        reply: &Reply,
        apply: bool,
    ) -> Result<Option<Finding>> {
        let id = permit.dataset().id;
        let recorded = self
            .index
            .details_of(&[id])
            .await?
            .remove(&id)
            .unwrap_or_default();
        let actual = metadata::details(&reply.body)?;
        if recorded.columns == actual.columns && recorded.view_definition == actual.view_definition
        {
            return Ok(None);
        }

        let finding = if apply && self.details.record(permit, reply).await {
            Finding::new(
                Verdict::Done,
                "column drift",
                "its columns were recorded anew",
            )
        } else {
            let detail = "the Index has other columns; `census --apply` records them anew";
            Finding::new(Verdict::Wrong, "column drift", detail)
        };
        Ok(Some(finding))
    }

    /// Reports the table's snapshots that have no stamp, or no entry in the ledger.
    async fn unrecorded_snapshots(&self, permit: &Permit, reply: &Reply) -> Result<Vec<Finding>> {
        // A snapshot from before the dataset's adoption or the ledger's retention is no one's
        // fault.
        let ledger_start = Millis::now() - self.config.retention.ledger;
        let recorded_since = permit.dataset().created_at.max(ledger_start);

        let mut groups = BTreeMap::<_, Vec<String>>::new();
        for written in who_wrote(&self.index, &self.config.commits, permit, reply, None).await? {
            if written.status.is_some() {
                continue;
            }
            let topic = match written.operation_id {
                None => "no stamp",
                Some(_) => "no ledger row",
            };
            let is_recent = written.at.0 >= recorded_since;
            groups
                .entry((topic, is_recent))
                .or_default()
                .push(written.snapshot_id);
        }

        let mut findings = Vec::new();
        for ((topic, is_recent), snapshot_ids) in groups {
            let (verdict, reason) = if is_recent {
                (Verdict::Wrong, "went around icefront")
            } else {
                (
                    Verdict::Note,
                    "came before its adoption or the ledger's retention",
                )
            };
            let count = snapshot_ids.len();
            let newest = &snapshot_ids[0];
            let detail = format!("{count} of its snapshots {reason}, the newest being {newest}");
            findings.push(Finding::new(verdict, topic, detail));
        }
        Ok(findings)
    }

    /// Reports snapshots that the ledger says were committed before `asked_at`, and that the table
    /// never had.
    async fn lost_commits(
        &self,
        dataset: &Dataset,
        reply: &Reply,
        asked_at: Millis,
    ) -> Result<Option<Finding>> {
        let table = reply.metadata::<History>()?.metadata;
        let replaced_at = self.index.replaced_at(dataset.id).await?;
        let present: BTreeSet<_> = table
            .snapshots
            .iter()
            .map(|snapshot| snapshot.snapshot_id)
            .collect();

        let mut lost = Vec::new();
        let mut next_page = Some(CommitId::MAX);
        while let Some(before) = next_page.take() {
            let check = |entry: LedgerEntry| {
                next_page = Some(entry.commit);
                if entry.status == CommitStatus::Committed
                    && entry.created_at > replaced_at
                    && entry.settled_at < Some(asked_at)
                {
                    for added in entry.evidence.snapshots.iter().rev() {
                        if !present.contains(&added.id) && is_missing_from(&table, added) {
                            lost.push(added.id);
                        }
                    }
                }
                ControlFlow::Continue(())
            };
            let page = HistoryRange::Newest {
                before,
                limit: LEDGER_PAGE,
            };
            self.index.visit_history(dataset.id, page, check).await?;
        }

        let Some(newest) = lost.first() else {
            return Ok(None);
        };
        let detail = format!(
            "{} of the ledger's committed snapshots are not in the table, \
             the newest being {newest}",
            lost.len()
        );
        Ok(Some(Finding::new(Verdict::Wrong, "lost commit", detail)))
    }

    /// Reports the upstream's tables and views that have no dataset. It looks only in the
    /// namespaces that this Index uses, since the others may belong to another environment.
    async fn tables_without_datasets(&self, workspace: Option<&str>) -> Result<Vec<Finding>> {
        let before = self.system.snapshot();
        let mut findings = Vec::new();
        let mut listed = Vec::new();
        for (warehouse, namespace) in self.namespaces_in_use(&before, workspace)? {
            match with_retries(|| self.upstream.datasets_in_namespace(&warehouse, &namespace)).await
            {
                Ok(contents) => {
                    for (kind, name) in contents {
                        let ident = UpstreamIdent {
                            warehouse: warehouse.clone(),
                            namespace: namespace.clone(),
                            name,
                        };
                        listed.push((kind, ident));
                    }
                }
                Err(failure) => {
                    let finding = Finding::could_not_ask(failure_text(failure));
                    findings.push(finding.with_upstream(&namespace, "*"));
                }
            }
        }

        // A dataset is recorded before its table is made, and removed after its table is gone. So a
        // listed table's dataset is in the Index either before the listing or after it.
        self.index.refresh().await?;
        let mut recorded = recorded_idents(&before);
        recorded.extend(recorded_idents(&self.system.snapshot()));

        for (kind, ident) in listed {
            if recorded.contains(&ident) {
                continue;
            }
            let detail = match id_in_name(&ident.name).and_then(|id| before.dataset(id)) {
                Some(_) => {
                    "the dataset with this id has another upstream name; see its own finding"
                        .to_owned()
                }
                None => format!("no dataset has this {kind}; `adopt` can register it"),
            };
            let finding = Finding::new(Verdict::Wrong, "no dataset", detail);
            findings.push(finding.with_upstream(&ident.namespace, &ident.name));
        }
        Ok(findings)
    }

    /// The upstream namespaces that hold datasets or will hold new ones, each after its warehouse.
    fn namespaces_in_use(
        &self,
        snapshot: &IndexSnapshot,
        workspace: Option<&str>,
    ) -> Result<BTreeSet<(String, String)>> {
        let mut in_use = BTreeSet::new();
        for workspace in selected_workspaces(snapshot, workspace)? {
            let warehouse = &workspace.warehouse;
            in_use.insert((warehouse.clone(), self.config.env.clone()));
            for dataset in snapshot.datasets() {
                if dataset.workspace == workspace.id && dataset.lifecycle.as_remains().is_none() {
                    in_use.insert((warehouse.clone(), dataset.upstream_namespace().to_owned()));
                }
            }
        }
        Ok(in_use)
    }
}

/// Reports a dataset that this Index has as dropped, though its table has the mark of an undrop.
fn missed_undrop(dataset: &Dataset, reply: &Reply) -> Result<Option<Finding>> {
    let Some(dropped) = dataset.lifecycle.as_dropped() else {
        return Ok(None);
    };
    if !was_undropped(reply, dropped.since)? {
        return Ok(None);
    }
    let detail = format!(
        "it was undropped in a newer copy of the Index, and is kept; run `dropped undrop {}`",
        dataset.id.0
    );
    Ok(Some(Finding::new(Verdict::Wrong, "undropped", detail)))
}

/// Reports the sort orders that use a dropped column.
fn orphan_sort_orders(reply: &Reply) -> Result<Option<Finding>> {
    let layout = metadata::read::<LoadResult<Layout>>(&reply.body)?.metadata;
    let orphans = layout.orphan_sort_orders();
    if orphans.is_empty() {
        return Ok(None);
    }
    let detail = format!("sort orders {orphans:?} use a dropped column; see `repair sort-orders`");
    Ok(Some(Finding::new(
        Verdict::Wrong,
        "orphan sort order",
        detail,
    )))
}
