//! The third stage of a commit: stamps each new snapshot with an operation id and a principal, and
//! drafts the ledger's and the feed's entries to match.

use bytes::Bytes;
use icefront_core::catalog::CommitId;
use icefront_core::error::{Error, Result};
use icefront_core::feed::FeedEntry;
use icefront_core::ledger::{IdSource, LedgerEntry};
use icefront_core::operations::OperationId;
use icefront_core::protocol::commit::{NewSnapshot, TableCommit};
use icefront_core::protocol::splice::Splice;
use icefront_runtime::config;

use super::authorize::{AllowedChange, Authorized};
use super::draft::{Drafter, assign_ref_moves, feed_entry};
use super::ledger_commit::LedgerCommit;
use super::request::Request;

/// The most labels in one commit.
const MAX_LABELS: usize = 1000;
/// The most operation ids among the snapshots that one commit adds to one table.
const MAX_IDS_PER_TABLE: usize = 16;

/// A commit in the form in which it is recorded and sent.
pub(super) struct Stamped {
    pub authorized: Authorized,
    /// The body that the upstream gets.
    pub body: Bytes,
    /// One for each dataset and operation id. Never empty.
    pub entries: Vec<LedgerEntry>,
    /// One for each of `entries` that is of a dataset of `main`.
    pub feed_entries: Vec<FeedEntry>,
    /// The ids that the client named, other than that of its open operation. `record` makes sure
    /// that each is a mere label, and no operation's id.
    pub labels: Vec<OperationId>,
}

impl Stamped {
    pub(super) fn id(&self) -> CommitId {
        self.entries[0].commit
    }

    pub(super) fn as_ledger_commit(&self) -> LedgerCommit<'_> {
        let changes = self.authorized.changes();
        LedgerCommit {
            entries: &self.entries,
            permits: changes.iter().map(|allowed| &allowed.permit).collect(),
        }
    }
}

impl Authorized {
    /// Stamps the commit. `earlier` has the entries of the attempt that this one resumes, if any.
    /// An operation id that was generated for that attempt is used again.
    #[tracing::instrument(level = "debug", skip_all)]
    pub(super) fn stamp(
        self,
        settings: &config::Commits,
        request: &Request<'_>,
        earlier: &[LedgerEntry],
    ) -> Result<Stamped> {
        let mut stamper = Stamper::new(settings, request, earlier);
        for (change, allowed) in request.changes.iter().zip(self.changes()) {
            stamper.stamp_change(change, allowed)?;
        }

        let mut labels = stamper.labels;
        labels.sort();
        labels.dedup();
        if labels.len() > MAX_LABELS {
            return Err(Error::bad_request(format!(
                "A commit names at most {MAX_LABELS} operation ids"
            )));
        }

        Ok(Stamped {
            authorized: self,
            body: stamper.splice.finish(),
            entries: stamper.entries,
            feed_entries: stamper.feed_entries,
            labels,
        })
    }
}

/// A commit that is being stamped.
struct Stamper<'a> {
    drafter: Drafter<'a>,
    /// The summary key for the operation id.
    id_key: String,
    /// The summary key for the principal.
    principal_key: String,
    /// The id in the request's header. icefront's own commits ignore it.
    header_id: Option<&'a OperationId>,
    /// The id of whatever has no other.
    generated_id: OperationId,
    splice: Splice<'a>,
    entries: Vec<LedgerEntry>,
    feed_entries: Vec<FeedEntry>,
    labels: Vec<OperationId>,
}

impl<'a> Stamper<'a> {
    fn new(
        settings: &'a config::Commits,
        request: &'a Request<'a>,
        earlier: &[LedgerEntry],
    ) -> Self {
        let drafter = Drafter {
            settings,
            request,
            commit: CommitId::generate(),
        };

        let generated_earlier = earlier
            .iter()
            .find(|entry| entry.id_source == IdSource::Generated);
        let generated_id = match (&request.own_id, generated_earlier) {
            (Some(id), _) => id.clone(),
            (None, Some(entry)) => entry.operation.clone(),
            (None, None) => OperationId::generate(),
        };
        let header_id = match request.own_id {
            Some(_) => None,
            None => request.call.label.as_ref(),
        };

        Self {
            drafter,
            id_key: format!("{}.operation-id", settings.prefix),
            principal_key: format!("{}.principal", settings.prefix),
            header_id,
            generated_id,
            splice: Splice::new(request.body.bytes()),
            entries: Vec::new(),
            feed_entries: Vec::new(),
            labels: Vec::new(),
        }
    }

    /// Addresses one change to its dataset's upstream name, stamps its snapshots, and drafts its
    /// entries.
    fn stamp_change(&mut self, change: &TableCommit<'a>, allowed: &AllowedChange) -> Result<()> {
        let upstream_name = icefront_upstream::identifier(&allowed.permit);
        change.rewrite_for_upstream(&mut self.splice, upstream_name);
        if let Some((table_uuid, _)) = allowed.permit.dataset().lifecycle.staged_table() {
            change.assign_uuid_if_none(&mut self.splice, table_uuid);
        }

        let first = self.entries.len();
        // A change with no snapshot still gets an entry.
        if change.snapshots.is_empty() {
            self.find_or_add_entry(change, allowed, first, None)?;
        }
        for snapshot in &change.snapshots {
            let summary_id = id_in_summary(snapshot, &self.id_key);
            let position = self.find_or_add_entry(change, allowed, first, summary_id.as_ref())?;
            let entry = &mut self.entries[position];
            entry.evidence.snapshots.push(snapshot.added.clone());

            let summary = &snapshot.summary;
            self.splice
                .set_text(summary, &self.id_key, entry.operation.as_str());
            self.splice
                .set_text(summary, &self.principal_key, &allowed.opener.name);
            if let Some(executor) = &allowed.caller.executor {
                let key = format!("{}.executor", self.drafter.settings.prefix);
                self.splice.set_text(summary, &key, &executor.name);
            }
        }

        let entries = &mut self.entries[first..];
        assign_ref_moves(change, entries);
        // The feed hears of a branch's own table when that is published.
        if allowed.permit.dataset().branch.is_none() {
            self.feed_entries
                .extend(entries.iter().map(|entry| feed_entry(allowed, entry)));
        }
        Ok(())
    }

    /// Chooses the operation id for a snapshot of `change`, and returns the position of the entry
    /// for that id. The entries of `change` begin at `first`. Any id that the client named is noted
    /// as a label, whether or not it is chosen.
    fn find_or_add_entry(
        &mut self,
        change: &TableCommit<'_>,
        allowed: &AllowedChange,
        first: usize,
        summary_id: Option<&OperationId>,
    ) -> Result<usize> {
        let open_id = match self.drafter.request.own_id {
            Some(_) => None,
            None => allowed.operation.as_ref().map(|operation| &operation.id),
        };
        for named in [summary_id, self.header_id] {
            if named != open_id {
                self.labels.extend(named.cloned());
            }
        }

        let (id_source, id) = match (open_id, summary_id, self.header_id) {
            (Some(id), _, _) => (IdSource::Operation, id),
            (None, Some(id), _) => (IdSource::Summary, id),
            (None, None, Some(id)) => (IdSource::Header, id),
            (None, None, None) => (IdSource::Generated, &self.generated_id),
        };

        let of_change = &self.entries[first..];
        if let Some(offset) = of_change.iter().position(|entry| entry.operation == *id) {
            return Ok(first + offset);
        }
        if of_change.len() == MAX_IDS_PER_TABLE {
            return Err(Error::bad_request(format!(
                "One table's snapshots in a commit have at most {MAX_IDS_PER_TABLE} operation ids"
            )));
        }

        let entry = self.drafter.ledger_entry(change, allowed, id, id_source);
        self.entries.push(entry);
        Ok(self.entries.len() - 1)
    }
}

/// The operation id that the client put in a snapshot's summary. A malformed one is ignored.
fn id_in_summary(snapshot: &NewSnapshot<'_>, key: &str) -> Option<OperationId> {
    let parsed = match snapshot.summary.get::<String>(key) {
        Ok(text) => text?.parse(),
        Err(error) => Err(error),
    };
    parsed
        .inspect_err(|error| tracing::warn!("passing over a snapshot's malformed {key}: {error}"))
        .ok()
}
