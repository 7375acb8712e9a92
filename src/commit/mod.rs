//! The one path of every commit. Each stage has a file, and gives the next a type that only it can make:
//!
//! | Stage | Gives | Which proves that |
//! |---|---|---|
//! | `request` | [`Request`] | the body can be read in one way only |
//! | `authorize` | `Authorized` | the caller may make each change |
//! | `stamp` | `Stamped` | each snapshot carries an operation id, and has a ledger entry to match |
//! | `check` | `Checked` | the guards that have to ask the Index or the upstream agree |
//! | `record` | [`Recorded`] | the intent is durable |
//! | `forward` | `Forwarded` | it had its `turn`, and was sent unless the `rules` or a claim refused it first |
//! | `settle` | [`Committed`] | the ledger has been told |
//!
//! An append that the upstream refuses for being stale may go to `rebase`, which forwards it again in another form.
//!
//! A commit that stops short of `Recorded` goes to `resend`, so that no refusal is answered before the ledger has been
//! asked whether this is a resend of a commit that landed.
//!
//! One that is overdue with no proof of its outcome is under `watch`, and a resend of it goes to `resume`.

mod admission;
mod authorize;
mod check;
mod evidence;
mod forward;
mod inspect;
mod leftovers;

mod queue;
mod rebase;
mod reconcile;
mod record;
mod request;
mod resend;
mod resume;
mod rules;
mod settle;
mod sort_orders;
mod stamp;
mod traces;
mod turn;

mod watch;

use std::sync::{Arc, Mutex};

use icefront_core::access::Permit;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::operations::OperationId;
use icefront_core::protocol::commit::Shape;
use icefront_core::protocol::json::Body;
use icefront_index::{Index, Settlement};
use icefront_runtime::config::Config;
use icefront_upstream::Upstream;

use self::admission::Reserve;
use self::check::Round;
pub use self::evidence::is_missing_from;
use self::leftovers::ManifestListGc;
use self::queue::CommitQueues;
use self::rebase::Lines;
use self::record::Recorded;
use self::request::Request;
pub use self::request::Undoing;
use self::resend::Earlier;
use self::stamp::Stamped;
use crate::authorize::{Authorizer, Call};
use crate::datasets::{Datasets, DetailsRecorder};
use crate::files::Files;
use crate::load::{LoadResponse, Loader};

/// How often a commit is judged again, on a newer snapshot or after a copy of it was rejected, before it is given up.
const MAX_ROUNDS: usize = 8;

pub struct Commits {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    loader: Arc<Loader>,
    datasets: Arc<Datasets>,
    details: Arc<DetailsRecorder>,
    files: Arc<Files>,
    queues: CommitQueues,
    lines: Lines,
    leftovers: ManifestListGc,
    reserve: Reserve,
    /// Outcomes that the Index could not take when they became known.
    unrecorded: Mutex<Vec<Settlement>>,
}

pub struct Committed {
    /// A transaction answers with no metadata.
    pub table: Option<LoadResponse>,
    pub operation: OperationId,
}

/// Why a round ended before the commit was recorded.
enum Interrupted {
    /// It was judged on a snapshot that has turned out to be behind.
    Behind(Round),
    Stopped(Stop),
}

enum Stop {
    Refused(Error),
    /// The ledger has a copy of it.
    Duplicate,
    /// It was allowed, and the ledger could not be written.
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
    pub fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
        loader: Arc<Loader>,
        datasets: Arc<Datasets>,
        details: Arc<DetailsRecorder>,
        files: Arc<Files>,
    ) -> Self {
        let lines = Lines::default();
        let leftovers = ManifestListGc::default();
        let queues = CommitQueues::default();
        let reserve = Reserve::new(&config.limits);
        let unrecorded = Mutex::default();
        Self {
            config,
            index,
            authorizer,
            upstream,
            loader,
            datasets,
            details,
            files,
            queues,
            lines,
            leftovers,
            reserve,
            unrecorded,
        }
    }

    pub async fn commit(&self, call: &Call, shape: &Shape, body: &Body) -> Result<Committed> {
        // The ledger of an Index that has gone back cannot say that this is no resend.
        self.index
            .refuse_if_halted()
            .map_err(|halt| ErrorKind::StateUnknown.with(halt.message))?;
        self.carry_out(Request::read(&self.config, call, shape, body)?)
            .await
    }

    /// Makes one of an undo's commits, which icefront wrote itself. It takes the same path as an engine's.
    pub async fn commit_undo(
        &self,
        call: &Call,
        shape: &Shape,
        body: &Body,
        undoing: &Undoing,
    ) -> Result<()> {
        // No client can send these bytes again, and a second undo looks at the tables anew.
        let request = Request {
            fingerprint: None,
            undoing: Some(undoing),
            ..Request::read(&self.config, call, shape, body)?
        };
        self.carry_out(request).await.map(drop)
    }

    /// Has a manifest list deleted that icefront wrote for a commit which did not land.
    pub fn discard_manifest_list(&self, permit: &Permit, list: &str) {
        self.leftovers.add(permit, list);
    }

    async fn carry_out(&self, request: Request<'_>) -> Result<Committed> {
        let mut round = Round::First;
        for _ in 0..MAX_ROUNDS {
            round = match self.prepare(&request, &round).await {
                Ok((recorded, turn)) => {
                    let forwarded = self.forward(&request, &recorded, turn).await;
                    return self.settle(&recorded, forwarded).await;
                }
                Err(Interrupted::Behind(next)) => next,
                Err(Interrupted::Stopped(stop)) => {
                    match self.answer_resend(&request, stop).await? {
                        Earlier::Landed(committed) => return Ok(committed),
                        Earlier::Watched(entries) => {
                            return Box::pin(self.resume(&request, &entries)).await;
                        }
                        Earlier::None | Earlier::Rejected => Round::First,
                    }
                }
            };
        }
        let given_up = ErrorKind::Unavailable
            .with("Another copy of this commit was refused meanwhile. Nothing was changed");
        match self
            .answer_resend(&request, Stop::Refused(given_up.clone()))
            .await?
        {
            Earlier::Landed(committed) => Ok(committed),
            _ => Err(given_up),
        }
    }

    /// The stages that have no effect upstream, and so can be gone through again.
    async fn prepare(
        &self,
        request: &Request<'_>,
        round: &Round,
    ) -> Result<(Recorded, Option<queue::LocalTurn>), Interrupted> {
        let authorized = self.authorize(request).await?;
        let stamped = authorized.stamp(&self.config.commits, request, &[])?;
        let checked = self.check(request, stamped, round).await?;
        self.record(request, checked).await
    }
}
