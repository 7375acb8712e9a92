//! Stamps each new snapshot, and drafts the ledger's and the feed's entries to match.

use std::collections::BTreeSet;

use bytes::Bytes;
use foldhash::HashMap;
use icefront_core::catalog::CommitId;
use icefront_core::error::{Error, Result};
use icefront_core::feed::{Actor, ChangeType, FeedEntry};
use icefront_core::ledger::{CommitStatus, Evidence, IdSource, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::protocol::commit::{NewSnapshot, TableCommit};
use icefront_core::protocol::splice::Splice;
use icefront_core::time::Millis;
use icefront_runtime::config;
use icefront_upstream;

use super::authorize::{Authorized, Part};
use super::request::Request;
use super::traces::trace_of_new_columns;

const MAX_TEXT: usize = 200;
/// Each id that a client names costs a query.
const MAX_LABELS: usize = 1000;
const MAX_IDS_A_TABLE: usize = 16;
const MAX_TRACES: usize = 20;

pub struct Stamped {
    pub authorized: Authorized,
    /// As the upstream gets it.
    pub body: Bytes,
    /// Never empty.
    pub entries: Vec<LedgerEntry>,
    /// The feed's, one for each of those.
    pub changes: Vec<FeedEntry>,
    /// The ids that the client named, other than that of its open operation. Each must be a mere label.
    pub labels: Vec<OperationId>,
}

impl Authorized {
    /// `earlier` has the entries of the attempt that this one resumes, if any. An id that was made for it is used again.
    pub fn stamp(
        self,
        settings: &config::Commits,
        request: &Request<'_>,
        earlier: &[LedgerEntry],
    ) -> Result<Stamped> {
        let id_key = format!("{}.operation-id", settings.prefix);
        let principal_key = format!("{}.principal", settings.prefix);
        let commit = CommitId::generate();
        let made_earlier = earlier
            .iter()
            .find(|entry| entry.id_source == IdSource::Generated);
        let given = request
            .undoing
            .map(|undoing| &undoing.own_id)
            .or(made_earlier.map(|entry| &entry.operation));
        let generated = given.cloned().unwrap_or_else(OperationId::generate);
        let header = request
            .call
            .label
            .as_ref()
            .filter(|_| request.undoing.is_none());
        let mut splice = Splice::new(request.body.bytes());
        let mut entries = Vec::<LedgerEntry>::new();
        let mut changes = Vec::new();
        let mut labels = Vec::new();

        for (change, part) in request.changes.iter().zip(self.parts()) {
            change.address(&mut splice, icefront_upstream::identifier(&part.permit));
            if let Some((table, _)) = part.permit.dataset().lifecycle.staged_table() {
                change.assign_uuid_if_none(&mut splice, table);
            }
            let open = part
                .operation
                .as_ref()
                .map(|operation| &operation.id)
                .filter(|_| request.undoing.is_none());
            let first = entries.len();
            // A commit with no snapshot still gets an entry.
            let snapshots = change
                .snapshots
                .iter()
                .map(Some)
                .chain(change.snapshots.is_empty().then_some(None));
            for snapshot in snapshots {
                let in_summary = snapshot.and_then(|snapshot| id_in_summary(snapshot, &id_key));
                labels.extend(
                    [in_summary.as_ref(), header]
                        .into_iter()
                        .flatten()
                        .filter(|id| Some(*id) != open)
                        .cloned(),
                );
                let candidates = [
                    (IdSource::Operation, open),
                    (IdSource::Summary, in_summary.as_ref()),
                    (IdSource::Header, header),
                ];
                let chosen = candidates
                    .into_iter()
                    .find_map(|(id_source, id)| Some((id_source, id?)));
                let (id_source, id) = chosen.unwrap_or((IdSource::Generated, &generated));
                let at = entries[first..]
                    .iter()
                    .position(|entry| entry.operation == *id)
                    .map_or(entries.len(), |at| first + at);
                if at == first + MAX_IDS_A_TABLE {
                    return Err(Error::bad_request(format!(
                        "One table's snapshots in a commit have at most {MAX_IDS_A_TABLE} operation ids"
                    )));
                } else if at == entries.len() {
                    entries.push(LedgerEntry {
                        id_source,
                        ..entry(settings, request, change, part, commit, id)
                    });
                }
                if let (Some(snapshot), Some(entry)) = (snapshot, entries.get_mut(at)) {
                    splice.set_text(&snapshot.summary, &id_key, id.as_str());
                    splice.set_text(&snapshot.summary, &principal_key, &part.opener.name);
                    entry.evidence.snapshots.push(snapshot.added.clone());
                }
            }
            share_out_moves(change, &mut entries[first..]);
            changes.extend(entries[first..].iter().map(|entry| feed_entry(part, entry)));
        }
        labels.sort();
        labels.dedup();
        if labels.len() > MAX_LABELS {
            return Err(Error::bad_request(format!(
                "A commit names at most {MAX_LABELS} operation ids"
            )));
        }
        Ok(Stamped {
            body: splice.finish(),
            authorized: self,
            entries,
            changes,
            labels,
        })
    }
}

/// A ref's move goes with the entry that has its snapshot, or else with the first.
fn share_out_moves(change: &TableCommit<'_>, entries: &mut [LedgerEntry]) {
    let owners: HashMap<_, _> = (entries.iter().enumerate().skip(1))
        .flat_map(|(at, entry)| {
            entry
                .evidence
                .snapshots
                .iter()
                .map(move |added| (Some(added.id), at))
        })
        .collect();
    for next in change.updates.moves() {
        let moves = &mut entries[owners.get(&next.to).copied().unwrap_or(0)]
            .evidence
            .refs;
        match moves
            .last_mut()
            .filter(|last| last.name == next.name && next.from == last.to.into())
        {
            Some(last) => (last.to, last.is_tag) = (next.to, next.is_tag),
            None => moves.push(next),
        }
    }
}

fn feed_entry(part: &Part, entry: &LedgerEntry) -> FeedEntry {
    let Evidence {
        creates,
        snapshots,
        refs,
        ..
    } = &entry.evidence;
    let actor = Actor {
        principal: part.opener.name.clone(),
        operation: Some(entry.operation.clone()),
    };
    let refs: BTreeSet<_> = refs.iter().map(|moved| moved.name.clone()).collect();
    FeedEntry {
        snapshots: snapshots.iter().map(|added| added.id).collect(),
        refs: refs.into_iter().collect(),
        ..part.permit.feed_entry(
            if *creates {
                ChangeType::Create
            } else {
                ChangeType::Commit
            },
            actor,
        )
    }
}

fn id_in_summary(snapshot: &NewSnapshot<'_>, key: &str) -> Option<OperationId> {
    let id = snapshot
        .summary
        .get::<String>(key)
        .and_then(|text| text.map(|text| text.parse()).transpose());
    id.inspect_err(|error| tracing::warn!("passing over a snapshot's malformed {key}: {error}"))
        .ok()?
}

fn entry(
    settings: &config::Commits,
    request: &Request<'_>,
    change: &TableCommit<'_>,
    part: &Part,
    commit: CommitId,
    id: &OperationId,
) -> LedgerEntry {
    let plain = |text: &str| {
        text.chars()
            .filter(|c| !c.is_control())
            .take(MAX_TEXT)
            .collect()
    };
    let kind = match &change.snapshots[..] {
        _ if change.updates.creates => "create",
        [] => "metadata",
        [first, rest @ ..] if rest.iter().all(|next| next.operation == first.operation) => {
            &first.operation
        }
        // PyIceberg overwrites with a delete and an append.
        _ => "overwrite",
    };
    let once = part
        .operation
        .as_ref()
        .filter(|operation| operation.once && !change.snapshots.is_empty());
    let undo = request
        .undoing
        .map(|undoing| format!("undo {}", undoing.of));
    // A snapshot, or the table itself, is better evidence.
    let traces = change
        .properties_set
        .iter()
        .take(if kind == "metadata" { MAX_TRACES } else { 0 });
    LedgerEntry {
        commit,
        workspace: part.caller.workspace,
        dataset: part.permit.dataset().id,
        operation: id.clone(),
        id_source: IdSource::Generated,
        opener: part.opener.id,
        opener_name: part.opener.name.to_string(),
        executor: part.caller.id,
        executor_name: part.caller.name.to_string(),
        engine: plain(&engine(request, change)),
        change: plain(kind),
        evidence: Evidence {
            creates: change.updates.creates,
            reshapes: change.reshapes,
            totals: change.totals,
            snapshots: Vec::new(),
            updates: undo
                .iter()
                .chain(&change.described)
                .map(|words| plain(words))
                .collect(),
            refs: Vec::new(),
            sets_schema: !change.updates.creates && change.updates.current_schema().is_some(),
            properties: traces
                .map(|(key, value)| Evidence::trace_of(key, value))
                .chain(trace_of_new_columns(&change.updates))
                .collect(),
            checks: Vec::new(),
            rebase: None,
        },
        once_key: once.map(|operation| format!("{}/{}", operation.key, part.target)),
        status: CommitStatus::Pending,
        request_id: request.call.trace.id().to_owned(),
        created_at: Millis::now(),
        deadline: request.call.arrived + settings.wait,
        settled_at: None,
    }
}

/// Spark names itself in its snapshots, and its user agent is only that of its HTTP library.
fn engine(request: &Request<'_>, change: &TableCommit<'_>) -> String {
    let in_summary = |key| change.snapshots.first()?.summary.get::<String>(key).ok()?;
    match in_summary("engine-name") {
        Some(name) => format!(
            "{name} {}",
            in_summary("engine-version").unwrap_or_default()
        )
        .trim()
        .to_owned(),
        None => ["user-agent", "x-client-version"]
            .iter()
            .find_map(|name| request.call.header(name))
            .unwrap_or_default()
            .to_owned(),
    }
}
