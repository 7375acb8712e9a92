//! The one path of every commit.
//!
//! Each stage has a file, and gives the next a type that only it can make:
//!
//! | Stage | Gives | Which proves that |
//! |---|---|---|
//! | `request` | [`Request`] | the body can be read in one way only |
//! | `authorize` | `Authorized` | the caller may make each change |
//! | `stamp` | [`Stamped`] | each snapshot has an operation id, and a ledger entry to match |
//! | `check` | `Checked` | the guards that have to ask the upstream agree |
//! | `record` | [`Recorded`] | the intent is durable, and no label is an operation's id |
//! | `forward` | `Forwarded` | it was sent under the `table_lock`, or refused before that |
//! | `settle` | [`Committed`] | the ledger has been told, and no replica's lease can hide the commit |
//!
//! Three kinds of commit leave that path:
//!
//! - An append that the upstream refuses for being stale may go to `rebase`, which forwards it
//!   again in another form.
//! - A commit that stops short of `Recorded` goes to `resend`. Engines delete the files of a
//!   refused commit, so no refusal is answered before the ledger has been asked whether this is a
//!   resend of a commit that landed.
//! - A commit whose outcome is unknown is left to `reconcile`, which looks for `evidence` in the
//!   upstream. Once it is overdue it is under `watch`, and a resend of it goes to `resume`.
//!
//! `maintenance` takes icefront's own commits through the same stages, on no caller's authority.
//! `branch` rewrites the commits that come through a branch's mount, before the first stage.

mod admission;
mod authorize;
mod branch;
mod check;
mod draft;
mod empty;
mod errors;
mod evidence;
mod forward;
mod forwarded;
mod ledger_commit;
mod list_gc;
mod local_lock;
mod maintenance;
mod manifests;
mod rebase;
mod recheck;
mod reconcile;
mod record;
mod request;
mod resend;
mod resume;
mod schema_change;
mod settle;
mod staged_create;
mod stamp;
mod table_lock;
mod watch;

use std::sync::Arc;

use icefront_core::access::Permit;
use icefront_core::error::{Blame, Error, ErrorKind, Result};
use icefront_core::mounts::At;
use icefront_core::operations::OperationId;
use icefront_core::protocol::commit::CommitTarget;
use icefront_core::protocol::json::Body;
use icefront_files::Files;
use icefront_index::{Index, Settlement};
use icefront_runtime::config::Config;
use icefront_upstream::Upstream;
use parking_lot::Mutex;

use self::admission::ResendReserve;
pub(crate) use self::branch::RefChange;
use self::check::Round;
pub(crate) use self::empty::EmptySnapshot;
pub(crate) use self::evidence::is_missing_from;
use self::list_gc::ManifestListGc;
use self::local_lock::{LocalLock, LocalLocks};
pub(crate) use self::maintenance::{Draft, JobCommit};
use self::rebase::RebaseQueues;
use self::record::Recorded;
use self::request::Request;
pub(crate) use self::request::UndoMarker;
use self::resend::EarlierAttempt;
use self::stamp::Stamped;
use crate::authorize::{Authorizer, Call};
use crate::datasets::{Datasets, DetailsRecorder};
use crate::load::{LoadResponse, Loader};

/// How often a commit is judged before it is given up. It is judged again on a newer Index
/// snapshot, and after a copy of it was rejected.
const MAX_ROUNDS: usize = 8;

/// Takes commits to the upstream, and keeps the ledger true to what became of them.
pub struct Commits {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    loader: Arc<Loader>,
    datasets: Arc<Datasets>,
    details: Arc<DetailsRecorder>,
    files: Arc<Files>,
    local_locks: LocalLocks,
    rebase_queues: RebaseQueues,
    list_gc: ManifestListGc,
    reserve: ResendReserve,
    /// Outcomes that the Index could not take when they became known.
    unstored_settlements: Mutex<Vec<Settlement>>,
}

/// The answer to a commit that has landed.
pub struct Committed {
    /// The table after the commit. A transaction answers with no metadata.
    pub table: Option<LoadResponse>,
    pub operation: OperationId,
}

/// Why a round ended before the commit was recorded.
enum Interrupted {
    /// It was judged on an Index snapshot that has turned out to be behind. This is the next round.
    Behind(Round),
    Stopped(Stop),
}

/// Why a commit cannot be recorded. None of these is an answer until `resend` has seen it.
enum Stop {
    Refused(Error),
    /// The ledger has a copy of it.
    Duplicate,
    /// It was allowed, but the ledger could not be written.
    NoLedger(Box<Stamped>, Error),
}

impl From<Error> for Interrupted {
    fn from(refusal: Error) -> Self {
        Self::Stopped(Stop::Refused(refusal))
    }
}

impl Commits {
    #[expect(
        clippy::too_many_arguments,
        reason = "one for each component that it uses"
    )]
    pub(crate) fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
        loader: Arc<Loader>,
        datasets: Arc<Datasets>,
        details: Arc<DetailsRecorder>,
        files: Arc<Files>,
    ) -> Self {
        Self {
            local_locks: LocalLocks::default(),
            rebase_queues: RebaseQueues::default(),
            list_gc: ManifestListGc::default(),
            reserve: ResendReserve::new(&config.limits),
            unstored_settlements: Mutex::default(),
            config,
            index,
            authorizer,
            upstream,
            loader,
            datasets,
            details,
            files,
        }
    }

    /// Makes an engine's commit to one dataset, or its transaction.
    pub(crate) async fn commit(
        &self,
        call: &Call,
        shape: &CommitTarget,
        body: &Body,
    ) -> Result<Committed> {
        // The ledger of an Index that has gone back cannot say that this is no resend.
        self.index.refuse_if_halted().map_err(|halt| {
            let unknown = ErrorKind::StateUnknown.with(halt.message.clone());
            unknown.caused_by(Blame::Index, halt)
        })?;

        let request = Request::read(&self.config, call, shape, body)?;
        if matches!(call.at, Some(At::Branch(_))) {
            return Box::pin(self.commit_on_branch(request, shape)).await;
        }
        self.run(request).await
    }

    /// Makes one of an undo's commits, which icefront wrote itself. It takes the same path as an
    /// engine's.
    pub(crate) async fn commit_undo(
        &self,
        call: &Call,
        shape: &CommitTarget,
        body: &Body,
        undo: &UndoMarker,
    ) -> Result<()> {
        // No client can send these bytes again, and a second undo looks at the tables anew.
        let request = Request {
            fingerprint: None,
            own_id: Some(undo.own_id.clone()),
            undone_id: Some(&undo.undone_id),
            ..Request::read(&self.config, call, shape, body)?
        };
        self.run(request).await.map(drop)
    }

    /// Queues for deletion a manifest list that icefront wrote for a commit which did not land.
    pub(crate) fn discard_manifest_list(&self, permit: &Permit, list: &str) {
        self.list_gc.add_unused(permit, list);
    }

    /// Takes a request through all the stages, in as many rounds as that needs.
    async fn run(&self, request: Request<'_>) -> Result<Committed> {
        let mut round = Round::First;
        for _ in 0..MAX_ROUNDS {
            round = match self.prepare(&request, &round).await {
                Ok((recorded, lock)) => {
                    let forwarded = self.forward(&request, &recorded, lock).await;
                    return self.settle(&recorded, forwarded).await;
                }
                Err(Interrupted::Behind(next)) => next,
                Err(Interrupted::Stopped(stop)) => match self.check_resend(&request, stop).await? {
                    EarlierAttempt::Landed(committed) => return Ok(committed),
                    EarlierAttempt::Watched(entries) => {
                        return Box::pin(self.resume(&request, &entries)).await;
                    }
                    EarlierAttempt::None | EarlierAttempt::Rejected => Round::First,
                },
            };
        }

        let given_up = ErrorKind::Unavailable
            .with("Another copy of this commit was refused meanwhile. Nothing was changed");
        let stop = Stop::Refused(given_up.clone());
        match self.check_resend(&request, stop).await? {
            EarlierAttempt::Landed(committed) => Ok(committed),
            _ => Err(given_up),
        }
    }

    /// Runs the stages that have no effect upstream, and so can be run again.
    async fn prepare(
        &self,
        request: &Request<'_>,
        round: &Round,
    ) -> Result<(Recorded, Option<LocalLock>), Interrupted> {
        let authorized = self.authorize(request).await?;
        let stamped = authorized.stamp(&self.config.commits, request, &[])?;
        let checked = self.check(request, stamped, round).await?;
        self.record(request, checked).await
    }
}
