//! Stamps each new snapshot, and drafts the ledger's entries to match.

use bytes::Bytes;

use super::authorize::{Authorized, Part};
use super::request::Request;
use crate::model::{
    CommitId, CommitStatus, Error, Evidence, IdSource, LedgerEntry, Millis, OperationId, Result,
};
use crate::wire::commit::{Change, NewSnapshot};
use crate::wire::splice::Splice;
use crate::{config, upstream};

const MAX_TEXT: usize = 200;
/// Each id that a client names costs a query.
const MAX_LABELS: usize = 1000;
const MAX_IDS_A_TABLE: usize = 16;

pub struct Stamped {
    pub authorized: Authorized,
    /// As the upstream gets it.
    pub body: Bytes,
    /// Never empty.
    pub entries: Vec<LedgerEntry>,
    /// The ids that the client named, other than that of its open operation. Each must be a mere label.
    pub labels: Vec<OperationId>,
}

impl Authorized {
    pub fn stamp(self, settings: &config::Commits, request: &Request<'_>) -> Result<Stamped> {
        let (id_key, principal_key) =
            (format!("{}.operation-id", settings.prefix), format!("{}.principal", settings.prefix));
        let (commit, generated) = (CommitId::generate(), OperationId::generate());
        let header = request.call.label.as_ref();
        let mut splice = Splice::new(request.body.bytes());
        let (mut entries, mut labels) = (Vec::<LedgerEntry>::new(), Vec::new());

        for (change, part) in request.changes.iter().zip(self.parts()) {
            change.address(&mut splice, upstream::identifier(&part.permit));
            if let Some((table, _)) = part.permit.dataset().lifecycle.staged_table() {
                change.assign_uuid_if_none(&mut splice, table);
            }
            let open = part.operation.as_ref().map(|operation| &operation.id);
            let first = entries.len();
            // A commit with no snapshot still gets an entry.
            let snapshots =
                change.snapshots.iter().map(Some).chain(change.snapshots.is_empty().then_some(None));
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
                let chosen = candidates.into_iter().find_map(|(rule, id)| Some((rule, id?)));
                let (rule, id) = chosen.unwrap_or((IdSource::Generated, &generated));
                let at = entries[first..]
                    .iter()
                    .position(|entry| entry.operation == *id)
                    .map_or(entries.len(), |at| first + at);
                if at == first + MAX_IDS_A_TABLE {
                    return Err(Error::bad_request(format!(
                        "One table's snapshots in a commit have at most {MAX_IDS_A_TABLE} operation ids"
                    )));
                } else if at == entries.len() {
                    entries.push(LedgerEntry { rule, ..entry(settings, request, change, part, commit, id) });
                }
                if let (Some(snapshot), Some(entry)) = (snapshot, entries.get_mut(at)) {
                    splice.set_text(&snapshot.summary, &id_key, id.as_str());
                    splice.set_text(&snapshot.summary, &principal_key, &part.opener.name);
                    entry.evidence.snapshots.push(snapshot.added.clone());
                }
            }
        }
        labels.sort();
        labels.dedup();
        if labels.len() > MAX_LABELS {
            return Err(Error::bad_request(format!("A commit names at most {MAX_LABELS} operation ids")));
        }
        Ok(Stamped { body: splice.finish(), authorized: self, entries, labels })
    }
}

fn id_in_summary(snapshot: &NewSnapshot<'_>, key: &str) -> Option<OperationId> {
    let id = snapshot.summary.get::<String>(key).and_then(|text| text.map(|text| text.parse()).transpose());
    id.inspect_err(|error| tracing::warn!("passing over a snapshot's malformed {key}: {error}")).ok()?
}

fn entry(
    settings: &config::Commits,
    request: &Request<'_>,
    change: &Change<'_>,
    part: &Part,
    commit: CommitId,
    id: &OperationId,
) -> LedgerEntry {
    let plain = |text: &str| text.chars().filter(|c| !c.is_control()).take(MAX_TEXT).collect();
    let kind = match &change.snapshots[..] {
        _ if change.creates => "create",
        [] => "metadata",
        [first, rest @ ..] if rest.iter().all(|next| next.operation == first.operation) => &first.operation,
        // PyIceberg overwrites with a delete and an append.
        _ => "overwrite",
    };
    let once = part.operation.as_ref().filter(|operation| operation.once && !change.snapshots.is_empty());
    LedgerEntry {
        commit,
        workspace: part.caller.workspace,
        dataset: part.permit.dataset().id,
        operation: id.clone(),
        rule: IdSource::Generated,
        opener: part.opener.id,
        opener_name: part.opener.name.to_string(),
        executor: part.caller.id,
        executor_name: part.caller.name.to_string(),
        engine: plain(&engine(request, change)),
        change: plain(kind),
        evidence: Evidence {
            creates: change.creates,
            reshapes: change.reshapes,
            totals: change.totals,
            snapshots: Vec::new(),
            updates: change.described.iter().map(|words| plain(words)).collect(),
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
fn engine(request: &Request<'_>, change: &Change<'_>) -> String {
    let in_summary = |key| change.snapshots.first()?.summary.get::<String>(key).ok()?;
    match in_summary("engine-name") {
        Some(name) => {
            format!("{name} {}", in_summary("engine-version").unwrap_or_default()).trim().to_owned()
        }
        None => ["user-agent", "x-client-version"]
            .iter()
            .find_map(|name| request.call.header(name))
            .unwrap_or_default()
            .to_owned(),
    }
}
