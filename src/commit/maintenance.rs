//! The commits of maintenance, which icefront makes on its own authority.
//!
//! They are stamped, recorded, sent and settled as any other. But on a busy table no body stays
//! valid for long, so one is drafted again once it has its table to itself. Writers wait for no more
//! than that: a load, a manifest list and the commit.

use std::sync::Arc;

use bytes::Bytes;
use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Ident, Kind};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::jobs::{Job, JobKind, JobLease};
use icefront_core::ledger::Rebase;
use icefront_core::protocol::commit::CommitTarget;
use icefront_core::protocol::json::Body;
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;
use icefront_index::LockMode;
use icefront_upstream::{Outcome, Warehouse};
use tokio::time::{timeout, timeout_at};

use super::authorize::Authorized;
use super::check::Checked;
use super::errors::{commit_conflict, is_conflict, not_sent, too_late};
use super::forwarded::{Entries, Forwarded};
use super::local_lock::LocalLock;
use super::record::Recorded;
use super::request::Request;
use super::stamp::Stamped;
use super::table_lock::LockRequest;
use super::{Commits, Interrupted, Stop};
use crate::authorize::Call;

/// Writers queue behind a commit that waits for the table lock. So it gives up after this part of
/// `commits.wait`.
const PATIENCE: u32 = 10;

/// Makes the body of a commit of maintenance.
pub(crate) trait Draft: Send {
    /// The body for a table as it is now, or `None` if writers have made the work out of date.
    fn body(&mut self, table: &TableState) -> impl Future<Output = Result<Option<Bytes>>> + Send;
}

/// A job's commit to one table.
pub(crate) struct JobCommit<'a> {
    pub job: &'a Job,
    pub lease: JobLease,
    pub permit: &'a Permit,
    /// The table as the job last saw it.
    pub table: &'a TableState,
}

impl Commits {
    /// Returns false if the commit gave way to writers, and changed nothing.
    pub(crate) async fn commit_maintenance(
        &self,
        commit: &JobCommit<'_>,
        draft: &mut impl Draft,
    ) -> Result<bool> {
        let Some(body) = draft.body(commit.table).await? else {
            return Ok(false);
        };
        let call = Call::own("maintenance", commit.job.id);
        let body = Body::new(body, usize::MAX)?;
        let request = self.read_own(commit, &call, &body)?;
        let checked = Checked::own(self.stamp_own(commit, &request)?);
        let (mut recorded, local_lock) = match self.record(&request, checked).await {
            Ok(recorded) => recorded,
            Err(Interrupted::Stopped(Stop::Refused(error) | Stop::NoLedger(_, error))) => {
                return Err(error);
            }
            Err(_) => return Ok(false),
        };

        let mut lock = None;
        let getting_ready = async {
            lock = Some(self.lock_briefly(&recorded, local_lock).await?);
            self.draft_again(commit, &call, draft, &mut recorded).await
        };
        let half_time = request.deadline - self.config.commits.wait / 2;
        let outcome = match timeout_at(half_time, getting_ready).await {
            Ok(Ok(warehouse)) => {
                self.send(&request, &recorded, &warehouse, None, &mut lock)
                    .await
            }
            Ok(Err(refusal)) => Outcome::Refused(refusal),
            Err(_) => Outcome::Refused(gave_way()),
        };

        if matches!(outcome, Outcome::Refused(_)) {
            let evidence = &recorded.entries[0].evidence;
            let first = evidence.rebase.iter().map(|rebase| &rebase.first_list);
            let last = evidence.snapshots.iter().map(|added| &added.manifest_list);
            for list in first.chain(last) {
                self.list_gc.add_unused(commit.permit, list);
            }
        }
        let forwarded = Forwarded::without_claims(outcome, Entries::from(&recorded.entries), lock);
        match self.settle(&recorded, forwarded).await {
            Err(error) if is_conflict(&error) => Ok(false),
            settled => settled.map(|_| true),
        }
    }

    fn read_own<'a>(
        &self,
        commit: &JobCommit<'_>,
        call: &'a Call,
        body: &'a Body,
    ) -> Result<Request<'a>> {
        let shape = CommitTarget::One(Kind::Table, Ident::from_path(&commit.permit.path())?);
        Ok(Request {
            fingerprint: None,
            own_id: Some(commit.job.operation_id()),
            ..Request::read(&self.config, call, &shape, body)?
        })
    }

    fn stamp_own(&self, commit: &JobCommit<'_>, request: &Request<'_>) -> Result<Stamped> {
        let authorized = Authorized::for_job(commit.job, commit.permit);
        authorized.stamp(&self.config.commits, request, &[])
    }

    /// Takes both locks. `held` is the local lock, if the commit was recorded with it.
    async fn lock_briefly(
        &self,
        recorded: &Recorded,
        held: Option<LocalLock>,
    ) -> Result<LocalLock> {
        let request = LockRequest {
            commit: recorded.id(),
            mode: LockMode::Exclusive,
            is_stored: held.is_some(),
            version_of: None,
        };
        let local_lock = match held {
            Some(held) => held,
            None => self.local_locks.lock(recorded.authorized.datasets()).await,
        };
        let patience = self.config.commits.wait / PATIENCE;
        let locked = timeout(patience, self.wait_for_table_lock(request)).await;
        locked.map_err(|_| gave_way())?.map_err(not_sent)?;
        Ok(local_lock)
    }

    /// Brings a commit that has its table to itself up to date, in the ledger too, and makes sure
    /// that it may still be made.
    async fn draft_again(
        &self,
        commit: &JobCommit<'_>,
        call: &Call,
        draft: &mut impl Draft,
        recorded: &mut Recorded,
    ) -> Result<Arc<Warehouse>> {
        let loading = async { Ok(self.upstream.table_state(commit.permit).await?) };
        let (table, ()) = tokio::try_join!(loading, self.index.refresh())?;
        let obstacle = match self.authorizer.current(commit.permit) {
            Some(current) if commit.job.kind == JobKind::Erasure => {
                current.obstacle_to_erasure(&table.properties)
            }
            Some(current) => current.obstacle_to_maintenance(&table.properties),
            None => Some("it has been dropped".to_owned()),
        };
        if let Some(obstacle) = obstacle {
            return Err(ErrorKind::Conflict.with(obstacle));
        }

        if !is_unchanged(commit.table, &table) {
            let body = draft.body(&table).await?.ok_or_else(gave_way)?;
            let body = Body::new(body, usize::MAX)?;
            let again = self.stamp_own(commit, &self.read_own(commit, call, &body)?)?;
            redraft(recorded.stamped_mut(), again);
            let storing = self.index.record_rebases(&[&recorded.entries[0]]).await;
            if !storing.map_err(not_sent)? {
                return Err(too_late());
            }
        }

        // A job that takes the table over deletes what this one has written, unless the ledger has
        // it. So this is asked only now.
        let dataset = commit.permit.dataset().id;
        self.index.confirm_job(commit.lease, dataset).await?;
        Ok(self.upstream.warehouse(commit.permit.warehouse()).await?)
    }
}

fn gave_way() -> Error {
    commit_conflict("Writers came first")
}

fn is_unchanged(then: &TableState, now: &TableState) -> bool {
    then.uuid == now.uuid
        && then.refs == now.refs
        && then.properties == now.properties
        && then.counters.format_version == now.counters.format_version
        && then.counters.last_sequence_number == now.counters.last_sequence_number
}

/// Gives a commit the body and the evidence of its second draft.
fn redraft(commit: &mut Stamped, mut again: Stamped) {
    let entry = &mut commit.entries[0];
    let first = std::mem::replace(&mut entry.evidence, again.entries.remove(0).evidence);
    entry.evidence.rebase = first.snapshots.first().map(|added| Rebase {
        order: CommitId::generate(),
        first_list: added.manifest_list.clone(),
        position: 0,
    });
    // Its totals are newer than those of the commits that came in between.
    entry.created_at = Millis::now();
    commit.body = again.body;
}
