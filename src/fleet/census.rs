//! `census` asks the upstream about every dataset. `check` looks at their upstream names alone.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::ControlFlow;

use futures_util::{StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Dataset, Kind, fold};
use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, LedgerEntry};
use icefront_core::protocol::metadata::{self, History, Layout, LoadResult};
use icefront_core::protocol::path::SEPARATOR;
use icefront_core::time::Millis;
use icefront_index::Among;
use icefront_runtime::config::is_env_token;
use icefront_upstream::Presence;
use icefront_upstream::http::Reply;

use super::adopt::id_in;
use super::{AT_ONCE, Finding, Fleet, Progress, Verdict, retried, why, workspaces};
use crate::commit::is_missing_from;
use crate::datasets::was_undropped;
use crate::features::ledger::history::who_wrote;

const USUAL_ENVS: [&str; 4] = ["prod", "staging", "test", "dev"];

impl Fleet {
    /// With `mend`, columns that have drifted are recorded anew.
    pub async fn census(
        &self,
        only: Option<&str>,
        mend: bool,
        progress: Progress<'_>,
    ) -> Result<Vec<Finding>> {
        let fleet = self.tables(only)?;
        let mut findings = Vec::new();
        let mut visits = stream::iter(&fleet)
            .map(|permit| self.visit(permit, mend))
            .buffered(AT_ONCE)
            .enumerate();
        while let Some((done, found)) = visits.next().await {
            findings.extend(found.into_iter().map(|finding| finding.about(&fleet[done])));
            progress(done + 1, fleet.len());
        }
        findings.extend(self.strays(only).await?);
        Ok(findings)
    }

    async fn visit(&self, permit: &Permit, mend: bool) -> Vec<Finding> {
        let unknown = |why: String| vec![Finding::new(Verdict::CouldNotTell, "could not ask", why)];
        let asked_at = Millis::now();
        match self.find_patiently(permit).await {
            Presence::Present(reply) => self
                .inspect(permit, &reply, asked_at, mend)
                .await
                .unwrap_or_else(|error| unknown(error.message)),
            Presence::Unknown(failure) => unknown(why(failure)),
            // It may have been purged or moved since the census began.
            Presence::Absent => {
                match (
                    self.index.refresh().await,
                    self.system.snapshot().dataset(permit.dataset().id),
                ) {
                    (Err(error), _) => unknown(error.message),
                    (_, Some(now))
                        if now.lifecycle.has_table()
                            && super::upstream_path(now)
                                == super::upstream_path(permit.dataset()) =>
                    {
                        vec![self.account_for(permit).await]
                    }
                    _ => vec![Finding::new(
                        Verdict::Note,
                        "changed",
                        "it was dropped or moved during the census",
                    )],
                }
            }
        }
    }

    /// A `consolidate` that was cut off may have renamed a table without recording that.
    async fn account_for(&self, absent: &Permit) -> Finding {
        for env in USUAL_ENVS.into_iter().chain([self.config.env.as_str()]) {
            if let Presence::Present(_) = self.upstream.find(&self.as_if_in(env, absent)).await {
                let detail = format!(
                    "it is in {env} and the Index does not know yet; run `consolidate --to {env} --apply` again"
                );
                return Finding::new(Verdict::Wrong, "half moved", detail);
            }
        }
        Finding::new(
            Verdict::Wrong,
            "absent",
            "the upstream does not have it; if a `consolidate` was cut off, run it again",
        )
    }

    async fn inspect(
        &self,
        permit: &Permit,
        reply: &Reply,
        asked_at: Millis,
        mend: bool,
    ) -> Result<Vec<Finding>> {
        let dataset = permit.dataset();
        let mut findings = vec![Finding::new(Verdict::Ok, "present", "")];
        let recorded = self
            .index
            .details_of(&[dataset.id])
            .await?
            .remove(&dataset.id)
            .unwrap_or_default();
        let actual = metadata::details(&reply.body)?;
        if (&recorded.columns, &recorded.view_definition)
            != (&actual.columns, &actual.view_definition)
        {
            findings.push(if mend && self.details.record(permit, reply).await {
                Finding::new(
                    Verdict::Done,
                    "column drift",
                    "its columns were recorded anew",
                )
            } else {
                Finding::new(
                    Verdict::Wrong,
                    "column drift",
                    "the Index has other columns; `census --apply` records them anew",
                )
            });
        }
        if let Some(dropped) = dataset.lifecycle.as_dropped()
            && was_undropped(reply, dropped.since)?
        {
            let detail = format!(
                "it was undropped in a newer copy of the Index, and is kept; run `dropped undrop {}`",
                dataset.id.0
            );
            findings.push(Finding::new(Verdict::Wrong, "undropped", detail));
        }
        if dataset.kind == Kind::View {
            return Ok(findings);
        }
        findings.extend(self.lost_commits(dataset, reply, asked_at).await?);
        let orphans = metadata::read::<LoadResult<Layout>>(&reply.body)?
            .metadata
            .orphan_sort_orders();
        if !orphans.is_empty() {
            let detail =
                format!("sort orders {orphans:?} use a dropped column; see `repair sort-orders`");
            findings.push(Finding::new(Verdict::Wrong, "orphan sort order", detail));
        }
        // Snapshots from before the dataset was adopted, or before the ledger's retention, are no one's fault.
        let since = dataset
            .created_at
            .max(Millis::now() - self.config.retention.ledger);
        let mut suspects = BTreeMap::<_, Vec<String>>::new();
        for written in who_wrote(&self.index, &self.config.commits, permit, reply, None)
            .await?
            .into_iter()
            .filter(|written| written.status.is_none())
        {
            let topic = if written.operation_id.is_none() {
                "no stamp"
            } else {
                "no ledger row"
            };
            suspects
                .entry((topic, written.at.0 >= since))
                .or_default()
                .push(written.snapshot_id);
        }
        findings.extend(suspects.into_iter().map(|((topic, recent), ids)| {
            let (verdict, when) = if recent {
                (Verdict::Wrong, "went around icefront")
            } else {
                (
                    Verdict::Note,
                    "came before its adoption or the ledger's retention",
                )
            };
            Finding::new(
                verdict,
                topic,
                format!(
                    "{} of its snapshots {when}, the newest being {}",
                    ids.len(),
                    ids[0]
                ),
            )
        }));
        Ok(findings)
    }

    /// Snapshots that the ledger says were committed before `asked_at`, and that the table never had.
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
        let mut next = Some(CommitId::MAX);
        while let Some(before) = next.take() {
            let check = |entry: LedgerEntry| {
                next = Some(entry.commit);
                if entry.status == CommitStatus::Committed
                    && entry.created_at > replaced_at
                    && entry.settled_at < Some(asked_at)
                {
                    let added = entry.evidence.snapshots.iter().rev();
                    let missing = added.filter(|added| {
                        !present.contains(&added.id) && is_missing_from(&table, added)
                    });
                    lost.extend(missing.map(|added| added.id));
                }
                ControlFlow::Continue(())
            };
            self.index
                .visit_history(
                    dataset.id,
                    Among::Newest {
                        before,
                        limit: 10_000,
                    },
                    check,
                )
                .await?;
        }
        Ok(lost.first().map(|newest| {
            let detail = format!(
                "{} of the ledger's committed snapshots are not in the table, the newest being {}",
                lost.len(),
                newest
            );
            Finding::new(Verdict::Wrong, "lost commit", detail)
        }))
    }

    /// Tables with no dataset, in the namespaces that this Index uses. Others may belong to another environment.
    async fn strays(&self, only: Option<&str>) -> Result<Vec<Finding>> {
        let snapshot = self.system.snapshot();
        let mut places = BTreeSet::new();
        for workspace in workspaces(&snapshot, only)? {
            let used = snapshot
                .datasets()
                .filter(|dataset| {
                    dataset.workspace == workspace.id && dataset.lifecycle.as_remains().is_none()
                })
                .map(|dataset| dataset.upstream_namespace());
            places.extend(
                used.chain([self.config.env.as_str()])
                    .map(|namespace| (workspace.warehouse.clone(), namespace.to_owned())),
            );
        }
        let mut findings = Vec::new();
        let mut listed = Vec::new();
        for (warehouse, namespace) in &places {
            match retried(|| self.upstream.contents(warehouse, namespace)).await {
                Ok(contents) => {
                    listed.extend(
                        contents
                            .into_iter()
                            .map(|(kind, name)| (warehouse, namespace, kind, name)),
                    );
                }
                Err(failure) => findings.push(
                    Finding::new(Verdict::CouldNotTell, "could not ask", why(failure))
                        .at(namespace, "*"),
                ),
            }
        }
        // A dataset is recorded before its table is made, and removed after it is gone.
        self.index.refresh().await?;
        let recorded: BTreeSet<_> = [&snapshot, &self.system.snapshot()]
            .into_iter()
            .flat_map(|one| upstream_names(one))
            .collect();
        for (warehouse, namespace, kind, name) in listed {
            if !recorded.contains(&(warehouse.clone(), namespace.clone(), name.clone())) {
                let detail = match id_in(&name).and_then(|id| snapshot.dataset(id)) {
                    Some(_) => {
                        "the dataset with this id has another upstream name; see its own finding"
                            .to_owned()
                    }
                    None => format!("no dataset has this {kind}; `adopt` can register it"),
                };
                findings
                    .push(Finding::new(Verdict::Wrong, "no dataset", detail).at(namespace, &name));
            }
        }
        Ok(findings)
    }

    /// Finds datasets whose upstream namespace is not one env token. A dataset with no table passes.
    pub fn check_upstream_names(
        &self,
        only: Option<&str>,
        more_envs: &[String],
    ) -> Result<Vec<Finding>> {
        let is_env = |namespace: &str| {
            is_env_token(namespace)
                && (USUAL_ENVS.contains(&namespace)
                    || namespace == self.config.env
                    || more_envs.iter().any(|env| env == namespace))
        };
        let judge = |permit: &Permit| {
            let namespace = permit.dataset().upstream_namespace();
            let folded = fold(namespace);
            let names_tenant = folded
                .split(['_', '-', SEPARATOR])
                .any(|word| word == fold(permit.workspace_name()))
                || folded.contains(&permit.dataset().workspace.to_string());
            let (topic, detail) = match () {
                () if namespace.contains(SEPARATOR) => {
                    ("several levels", "its namespace has more than one level")
                }
                () if names_tenant && folded != self.config.env => {
                    ("holds the tenant", "its namespace names its workspace")
                }
                () if !is_env(namespace) => ("not an env", "its namespace is not an env token"),
                () => return Finding::new(Verdict::Ok, "in an env", "").about(permit),
            };
            Finding::new(
                Verdict::Wrong,
                topic,
                format!("{detail}; see `consolidate`"),
            )
            .about(permit)
        };
        Ok(self.tables(only)?.iter().map(judge).collect())
    }
}

/// Warehouse, namespace and name of every dataset that may have a table.
pub(super) fn upstream_names(
    snapshot: &icefront_core::snapshot::IndexSnapshot,
) -> Vec<(String, String, String)> {
    let recorded = snapshot.datasets().filter(|dataset| {
        !dataset.lifecycle.is_declared() && dataset.lifecycle.as_remains().is_none()
    });
    let upstream = |dataset: &std::sync::Arc<icefront_core::catalog::Dataset>| {
        let warehouse = snapshot.container(dataset.workspace)?.warehouse.clone();
        Some((
            warehouse,
            dataset.upstream_namespace().to_owned(),
            dataset.upstream_name().into_owned(),
        ))
    };
    recorded.filter_map(upstream).collect()
}
