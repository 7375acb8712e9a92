//! One upstream commit, with a snapshot for each of some appends to one branch.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{FutureExt, StreamExt, stream};
use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Totals};
use icefront_core::ledger::rebase::Rebasing;
use icefront_core::ledger::{AddedSnapshot, Head, MAIN, Rebase};
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;
use icefront_runtime::concurrency::sized;
use icefront_upstream::{Attempt, Outcome};
use serde_json::{Value, json};
use tokio::time::{Instant, timeout_at};

use super::append::Tip;
use super::line::Passenger;
use crate::commit::Commits;
use crate::commit::evidence::InLedger;
use crate::commit::forward::{is_conflict, not_sent, too_late};
use crate::commit::queue::LocalTurn;
use crate::files::{Fault, ListWriter, NewList, TableFiles};
use crate::load::LoadResponse;

const MAX_BATCH: usize = 100;
const WRITES_AT_ONCE: usize = 16;
/// About what a manifest takes in a list.
const LISTED_BYTES: usize = 200;

/// Whether nothing has been committed since its client's load.
fn is_fresh(passenger: &Passenger, table: &TableState) -> bool {
    let AddedSnapshot {
        parent,
        sequence_number,
        ..
    } = passenger.append.added;
    table.head(&passenger.append.branch) == parent
        && sequence_number > table.counters.last_sequence_number
}

/// Why an append cannot go on top of its branch.
async fn check(
    permit: &Permit,
    files: &TableFiles<'_>,
    table: &TableState,
    passenger: &Passenger,
) -> Result<(), String> {
    let Passenger {
        append, appended, ..
    } = passenger;
    match permit.rebasing(&table.properties, &append.writer) {
        Rebasing::Allowed => {}
        Rebasing::Off => return Err("the table does not ask for that".to_owned()),
        Rebasing::Declined(why) => return Err(why),
    }
    append.objection(table).map_or(Ok(()), Err)?;
    let has_spec = |id| {
        table
            .counters
            .partition_specs
            .iter()
            .any(|spec| spec.spec_id == id)
    };
    if !appended
        .manifests
        .iter()
        .all(|manifest| has_spec(manifest.partition_spec_id))
    {
        return Err("the table no longer has its partition spec".to_owned());
    }
    let parent = files
        .list(table, append.added.parent)
        .await
        .map_err(|fault| fault.to_string())?;
    if parent.digest() != appended.inherited {
        return Err(
            "its manifest list does not have just its parent's manifests and its own".to_owned(),
        );
    }
    Ok(())
}

/// Gives each entry the form in which its commit goes upstream, and returns the body of all.
fn rewrite(table: &TableState, batch: &mut [Passenger], lists: &[(NewList, String)]) -> Bytes {
    let branch = batch[0].append.branch.clone();
    let head = table.head(&branch);
    let now = Millis::now();
    let mut tip = Tip::of(table, head);
    let mut updates = Vec::new();
    let mut last = 0;
    let mut requirements = BTreeSet::from([
        json!({"type": "assert-ref-snapshot-id", "ref": branch, "snapshot-id": head}).to_string(),
    ]);
    requirements.extend(
        table
            .uuid
            .map(|uuid| json!({"type": "assert-table-uuid", "uuid": uuid}).to_string()),
    );
    // DuckDB goes by snapshots' times, so each has its own, and none is in the future.
    let times = (now.0 - i64::try_from(batch.len()).unwrap_or(0) + 1)..;
    for (
        (
            Passenger {
                entry,
                append,
                appended,
                ..
            },
            (list, name),
        ),
        at,
    ) in batch.iter_mut().zip(lists).zip(times)
    {
        let mut snapshot = append.rebased(&mut tip, appended, (list, name), at);
        snapshot["schema-id"] = json!(table.counters.current_schema_id);
        updates.push(json!({"action": "add-snapshot", "snapshot": snapshot}));
        requirements.extend(append.requirements.iter().cloned());
        last = append.added.id;
        let parent = list.parent;
        let sequence_number = list.sequence_number;
        entry.evidence.snapshots = vec![AddedSnapshot {
            id: last,
            parent,
            sequence_number,
            manifest_list: name.clone(),
        }];
        entry
            .evidence
            .refs
            .iter_mut()
            .for_each(|moved| moved.from = Head::from(parent));
        entry.evidence.rebase = Some(Rebase {
            order: CommitId::generate(),
            first_list: append.added.manifest_list.clone(),
            position: sequence_number - lists[0].0.sequence_number,
        });
    }
    // They are settled in any order, and each then tells what the table has.
    for Passenger { entry, .. } in batch.iter_mut().filter(|_| branch == MAIN) {
        (entry.evidence.totals, entry.created_at) =
            (Some(Totals::from_summary(|key| tip.total(key))), now);
    }
    updates.extend(
        table
            .refs
            .get(&branch)
            .map(|old| old.at(last).setting(&branch)),
    );
    let requirements = Vec::from_iter(requirements).join(",");
    format!(
        r#"{{"requirements":[{requirements}],"updates":{}}}"#,
        Value::from(updates)
    )
    .into()
}

impl Commits {
    /// `leader` is out of the line, and goes alone. It ends up back there only if the table changed past the gateway.
    pub(super) async fn lead(
        &self,
        permit: &Permit,
        leader: Passenger,
        turn: &mut Option<LocalTurn>,
    ) {
        let files = self.files.of(permit);
        let id = permit.dataset().id;
        let loading = async {
            let table = self
                .upstream
                .table_state(permit)
                .await
                .map_err(|_| "the table could not be loaded")?;
            check(permit, &files, &table, &leader).await.map(|()| table)
        };
        let table = match timeout_at(leader.deadline, loading).await {
            Ok(Ok(table)) => table,
            Ok(Err(why)) => return leader.arrive(Err(why)),
            Err(_) => return leader.arrive(Ok(Outcome::Refused(too_late()))),
        };
        let others = self.lines.take(id, &leader.append.branch, MAX_BATCH - 1);
        if others.is_empty() && is_fresh(&leader, &table) {
            return leader.arrive(Err("its branch has gone back to its parent".to_owned()));
        }
        // One that is almost out of time would leave them all with no answer.
        let margin = Duration::from_secs(2).min(self.config.commits.wait / 10);
        let mut batch = vec![leader];
        for other in others {
            let is_twin = |one: &Passenger| {
                let shares = |manifest| {
                    other
                        .appended
                        .manifests
                        .iter()
                        .any(|own| own.manifest_path == manifest)
                };
                one.append.added.id == other.append.added.id
                    || one
                        .appended
                        .manifests
                        .iter()
                        .any(|one| shares(one.manifest_path.as_str()))
            };
            match check(permit, &files, &table, &other).await {
                Ok(()) if batch.iter().any(is_twin) => {
                    other.arrive(Err("another append has its id or its manifest".to_owned()));
                }
                Ok(()) if other.deadline < Instant::now() + margin => {
                    other.arrive(Ok(Outcome::Refused(too_late())));
                }
                Ok(()) => batch.push(other),
                Err(why) => other.arrive(Err(why)),
            }
        }
        self.lines.keep_busy(id);
        let names: Vec<_> = batch
            .iter()
            .map(|one| TableFiles::name_list(&one.append.added.manifest_list, one.append.added.id))
            .collect();
        let outcome = match write_lists(&files, &table, &batch, &names).await {
            Ok(lists) => {
                let body = rewrite(&table, &mut batch, &lists);
                Ok(self.send_batch(permit, &batch, body, turn).await)
            }
            Err(fault) => Err(fault.to_string()),
        };
        self.lines.keep_busy(id);
        if matches!(outcome, Err(_) | Ok(Outcome::Refused(_))) {
            for name in &names {
                self.leftovers.add(permit, name);
            }
        }
        match &outcome {
            Ok(Outcome::Refused(refusal)) if is_conflict(refusal) => {
                for one in batch {
                    self.lines.join(one);
                }
            }
            _ => batch
                .into_iter()
                .for_each(|one| one.arrive(outcome.clone())),
        }
    }

    async fn send_batch(
        &self,
        permit: &Permit,
        batch: &[Passenger],
        body: Bytes,
        turn: &mut Option<LocalTurn>,
    ) -> Outcome<LoadResponse> {
        let entries: Vec<_> = batch.iter().map(|one| &one.entry).collect();
        match self.index.record_rebases(&entries).await {
            Ok(true) => {}
            Ok(false) => return Outcome::Refused(too_late()),
            Err(error) => return Outcome::Refused(not_sent(error)),
        }
        let key = CommitId::generate();
        let permits = [permit];
        // It lands whole, so one snapshot is proof of all.
        let leader = InLedger {
            entries: std::slice::from_ref(entries[0]),
            permits: vec![permit],
        };
        let attempt = Attempt {
            deadline: batch
                .iter()
                .map(|one| one.deadline)
                .min()
                .unwrap_or_else(Instant::now),
            send: || async {
                let reply = self
                    .upstream
                    .commit(&permits, false, body.clone(), key)
                    .await?;
                self.loader
                    .respond_without_storage(permit, &reply, None)
                    .await
            },
            repeatable: true,
            look: |accepted| {
                self.response_if_landed(&leader, false, accepted)
                    .map(Option::flatten)
            },
            leaves_proof: true,
        };
        attempt.until_settled(turn).await
    }
}

async fn write_lists(
    files: &TableFiles<'_>,
    table: &TableState,
    batch: &[Passenger],
    names: &[String],
) -> Result<Vec<(NewList, String)>, Fault> {
    let head = table.head(&batch[0].append.branch);
    let inherited = files.list(table, head).await?;
    let added: Vec<_> = batch
        .iter()
        .map(|one| (one.append.added.id, one.appended.manifests.clone()))
        .collect();
    let paths: BTreeSet<_> = added
        .iter()
        .flat_map(|(_, manifests)| manifests)
        .map(|one| &one.manifest_path)
        .collect();
    if inherited
        .manifests
        .iter()
        .any(|manifest| paths.contains(&manifest.manifest_path))
    {
        return Err(Fault::Bad(
            "the branch has one of the new manifests already".to_owned(),
        ));
    }
    let size = inherited.manifests.len() * LISTED_BYTES;
    let mut writer = ListWriter::new(table, head, inherited);
    let encode = move || {
        added
            .iter()
            .map(|(id, manifests)| writer.next(*id, manifests))
            .collect::<Result<Vec<_>, _>>()
    };
    let lists: Vec<_> = sized(size, encode)
        .await?
        .into_iter()
        .zip(names.iter().cloned())
        .collect();
    let puts: Vec<_> = lists
        .iter()
        .map(|(list, name)| async { files.write(name, list.bytes()).await })
        .collect();
    // Each is waited for, so that none is written after it has been removed.
    let results: Vec<_> = stream::iter(puts)
        .buffer_unordered(WRITES_AT_ONCE)
        .collect()
        .await;
    results
        .into_iter()
        .collect::<Result<(), _>>()
        .map(|()| lists)
}
