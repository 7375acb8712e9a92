//! Drafts what the ledger and the feed will say of a commit.

use std::collections::BTreeSet;

use foldhash::HashMap;
use icefront_core::catalog::CommitId;
use icefront_core::feed::{Actor, ChangeType, FeedEntry};
use icefront_core::ledger::{CommitStatus, DescribedUpdate, Evidence, IdSource, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::protocol::commit::TableCommit;
use icefront_core::time::Millis;
use icefront_runtime::config;

use super::authorize::AllowedChange;
use super::evidence::new_schema_digest;
use super::request::Request;

/// The most characters that the ledger keeps of a text from the client.
const MAX_TEXT: usize = 200;
/// The most properties of which an entry keeps a digest.
const MAX_PROPERTY_DIGESTS: usize = 20;
/// The [`LedgerEntry::change`] of a commit that adds neither a snapshot nor a table.
const METADATA_CHANGE: &str = "metadata";

/// What all the ledger entries of one commit share.
pub(super) struct Drafter<'a> {
    pub settings: &'a config::Commits,
    pub request: &'a Request<'a>,
    pub commit: CommitId,
}

impl Drafter<'_> {
    /// Drafts the entry for one change under one operation id, with no snapshots or refs yet.
    pub(super) fn ledger_entry(
        &self,
        change: &TableCommit<'_>,
        allowed: &AllowedChange,
        id: &OperationId,
        id_source: IdSource,
    ) -> LedgerEntry {
        let kind = change_kind(change);
        let once_key = match &allowed.operation {
            Some(operation) if operation.once && !change.snapshots.is_empty() => {
                Some(format!("{}/{}", operation.key, allowed.target))
            }
            _ => None,
        };

        LedgerEntry {
            commit: self.commit,
            workspace: allowed.caller.workspace,
            dataset: allowed.permit.dataset().id,
            operation: id.clone(),
            id_source,
            opener: allowed.opener.id,
            opener_name: allowed.opener.name.to_string(),
            executor: allowed.caller.sender().id,
            executor_name: allowed.caller.sender().name.to_string(),
            engine: sanitized(&self.engine(change)),
            change: sanitized(kind),
            evidence: self.evidence(change, kind),
            once_key,
            status: CommitStatus::Pending,
            request_id: self.request.call.trace.id().to_owned(),
            created_at: Millis::now(),
            deadline: self.request.call.arrived + self.settings.wait,
            settled_at: None,
        }
    }

    fn evidence(&self, change: &TableCommit<'_>, kind: &str) -> Evidence {
        let mut updates = Vec::new();
        if let Some(undone) = self.request.undone_id {
            updates.push(sanitized(&DescribedUpdate::Undo(undone).to_string()));
        }
        updates.extend(change.described.iter().map(|words| sanitized(words)));

        // Where there is a snapshot or a new table, that is better evidence than properties.
        let mut properties = Vec::new();
        if kind == METADATA_CHANGE {
            let set = change.properties_set.iter().take(MAX_PROPERTY_DIGESTS);
            properties.extend(set.map(|(key, value)| Evidence::property_digest(key, value)));
        }
        properties.extend(new_schema_digest(&change.updates));

        Evidence {
            creates: change.updates.creates,
            reshapes: change.changes_details,
            totals: change.totals,
            updates,
            sets_schema: !change.updates.creates && change.updates.current_schema().is_some(),
            properties,
            ..Evidence::default()
        }
    }

    /// The name and version of the engine. The summary comes before the headers: Spark names itself
    /// in its snapshots, and its user agent is only that of its HTTP library.
    fn engine(&self, change: &TableCommit<'_>) -> String {
        let in_summary = |key| change.snapshots.first()?.summary.get::<String>(key).ok()?;
        if let Some(name) = in_summary("engine-name") {
            let version = in_summary("engine-version").unwrap_or_default();
            return format!("{name} {version}").trim().to_owned();
        }

        let call = self.request.call;
        call.header("user-agent")
            .or_else(|| call.header("x-client-version"))
            .unwrap_or_default()
            .to_owned()
    }
}

/// The one word by which the ledger describes a change.
fn change_kind<'c>(change: &'c TableCommit<'_>) -> &'c str {
    if change.updates.creates {
        return "create";
    }
    match &change.snapshots[..] {
        [] => METADATA_CHANGE,
        [first, rest @ ..] if rest.iter().all(|next| next.operation == first.operation) => {
            &first.operation
        }
        // PyIceberg overwrites with a delete and an append.
        _ => "overwrite",
    }
}

/// A client's text without control characters, and cut short.
fn sanitized(text: &str) -> String {
    let printable = text.chars().filter(|c| !c.is_control());
    printable.take(MAX_TEXT).collect()
}

/// Puts each ref move of a change in the entry that has the snapshot which the ref moves to, or
/// else in the first. Consecutive moves of one ref within an entry become one.
pub(super) fn assign_ref_moves(change: &TableCommit<'_>, entries: &mut [LedgerEntry]) {
    // The first entry is the default, so the usual commit needs no map.
    let mut entry_of_snapshot = HashMap::default();
    for (position, entry) in entries.iter().enumerate().skip(1) {
        for added in &entry.evidence.snapshots {
            entry_of_snapshot.insert(added.id, position);
        }
    }

    for next in change.updates.moves() {
        let position = next.to.and_then(|id| entry_of_snapshot.get(&id).copied());
        let moves = &mut entries[position.unwrap_or(0)].evidence.refs;
        match moves.last_mut() {
            Some(last) if last.name == next.name && next.from == last.to.into() => {
                last.to = next.to;
                last.is_tag = next.is_tag;
            }
            _ => moves.push(next),
        }
    }
}

/// What the feed will say of a ledger entry if its commit lands.
pub(super) fn feed_entry(allowed: &AllowedChange, entry: &LedgerEntry) -> FeedEntry {
    let evidence = &entry.evidence;
    let change_type = if evidence.creates {
        ChangeType::Create
    } else {
        ChangeType::Commit
    };
    let actor = Actor {
        principal: allowed.opener.name.clone(),
        operation: Some(entry.operation.clone()),
    };
    let refs: BTreeSet<_> = evidence
        .refs
        .iter()
        .map(|moved| moved.name.clone())
        .collect();

    FeedEntry {
        snapshots: evidence.snapshots.iter().map(|added| added.id).collect(),
        refs: refs.into_iter().collect(),
        ..allowed.permit.feed_entry(change_type, actor)
    }
}
