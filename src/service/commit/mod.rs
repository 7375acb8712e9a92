//! The one path of every commit:
//!
//! authorize → guard → stamp → record intent → forward → record outcome → answer
//!
//! No refusal is answered before the ledger has been asked whether this is a resend of a commit that landed.

mod authorize;
pub(super) mod evidence;
mod outcome;
mod queue;
mod resend;
mod sort_orders;
mod stamp;

use std::sync::Mutex;

use bytes::Bytes;
use tokio::time::{Instant, timeout_at};

use self::authorize::Part;
use self::stamp::Stamped;
use super::doubt::{Errand, Fate, state_unknown};
use super::{Answer, Call, Gateway};
use crate::index::{Intent, Recorded};
use crate::model::{CommitId, Digest, Entry, Error, ErrorKind, OperationId, Result, Status};
use crate::policy::{Access, Permit};
use crate::upstream::Failure;
use crate::wire::commit::{self, Change, Shape};
use crate::wire::json::Body;

/// How often a commit is judged again, or tried again after a twin was rejected, before it is given up.
const ROUNDS: usize = 4;

/// What a replica holds between commits.
#[derive(Default)]
pub struct Desk {
    queues: queue::Queues,
    /// Outcomes that the Index could not take when they became known.
    unrecorded: Mutex<Vec<(CommitId, Status)>>,
}

pub struct Committed {
    /// A transaction answers with no metadata.
    pub table: Option<Answer>,
    pub operation: OperationId,
}

/// A request to commit, read but not yet judged.
struct Request<'a> {
    call: &'a Call,
    body: &'a Body,
    changes: Vec<Change<'a>>,
    transaction: bool,
    /// By which a resend is known, if one can be.
    fingerprint: Option<Digest>,
    deadline: Instant,
}

/// A commit whose intent is in the ledger.
struct Begun {
    parts: Vec<Part>,
    entries: Vec<Entry>,
    body: Bytes,
}

enum NotBegun {
    Refused(Error),
    /// The ledger has it already.
    Twin,
    /// It was allowed, and the ledger could not be written.
    NoLedger(Vec<Entry>, Error),
}

impl From<Error> for NotBegun {
    fn from(error: Error) -> Self {
        Self::Refused(error)
    }
}

impl Gateway {
    pub async fn commit(&self, call: &Call, shape: &Shape, body: &Body) -> Result<Committed> {
        let changes = commit::read(body, shape, self.config.limits.transaction_tables)?;
        let leaves_evidence = changes.iter().any(|change| change.creates || !change.snapshots.is_empty());
        let request = Request {
            call,
            body,
            changes,
            transaction: matches!(shape, Shape::Transaction),
            fingerprint: if leaves_evidence {
                Some(call.fingerprint(body.bytes(), None))
            } else {
                call.receipt
            },
            deadline: self.deadline(call),
        };
        // A further round follows an earlier attempt that was waited for, and was rejected.
        for _ in 0..ROUNDS {
            match self.begin(&request).await {
                Ok(begun) => return self.finish(&request, begun).await,
                Err(not_begun) => {
                    if let Some(shared) = self.recognise_resend(&request, not_begun).await? {
                        return Ok(shared);
                    }
                }
            }
        }
        Err(ErrorKind::Unavailable
            .with("Another copy of this commit was refused meanwhile. Nothing was changed"))
    }

    /// When the caller must have its answer, and after which nothing is sent for it.
    pub(super) fn deadline(&self, call: &Call) -> Instant {
        Instant::now() + (call.arrived + self.config.commits.wait).since(crate::model::Millis::now())
    }

    async fn begin(&self, request: &Request<'_>) -> Result<Begun, NotBegun> {
        let rule = |access: &Access<'_>| authorize::parts(access, &request.changes);
        let mut guarded = None;
        for _ in 0..ROUNDS {
            let verdict = self.judge_write(request.call, &rule).await?;
            let judged_on = verdict.version;
            let parts = self.accept(request.call, verdict)?;
            let Stamped { entries, body, claimed } = stamp::stamp(&self.config.commits, request, &parts)?;
            // The ledger refuses an intent that was judged on an old version. But if nothing slow has come between
            // a catch-up and the intent, asking that again adds little, and could starve it on a busy Index.
            let to_guard =
                Some((entries.iter().map(|entry| entry.dataset).collect::<Vec<_>>(), claimed.clone()));
            let version = (to_guard != guarded).then_some(judged_on);
            if version.is_some() {
                match self.guard(request, &parts, &claimed).await {
                    Ok(()) => guarded = to_guard,
                    Err(_)
                        if self.index.refresh().await.is_ok()
                            && self.index.snapshot().version != judged_on
                            && guarded.is_none() =>
                    {
                        guarded = Some(Default::default());
                        continue;
                    }
                    Err(refusal) => return Err(refusal.into()),
                }
            }
            let intent = Intent {
                entries: &entries,
                fingerprint: request.fingerprint,
                version,
                arrived: request.call.arrived,
            };
            match self.index.record_intent(&intent).await {
                Ok(Recorded::Yes) => return Ok(Begun { parts, entries, body }),
                Ok(Recorded::Behind) => self.index.refresh().await?,
                Ok(Recorded::OnceUsed(at)) => return Err(stamp::once_used(&entries[at], &parts).into()),
                Ok(Recorded::Twin) => break,
                Err(error) => return Err(NotBegun::NoLedger(entries, error)),
            }
        }
        Err(NotBegun::Twin)
    }

    /// The guards that have to ask someone. The others are part of authorization.
    async fn guard(&self, request: &Request<'_>, parts: &[Part], claimed: &[OperationId]) -> Result<()> {
        let guards = async {
            for id in claimed {
                if self.index.operation(parts[0].caller.workspace, id).await?.is_some() {
                    return Err(stamp::not_its_operation(id));
                }
            }
            for (change, part) in request.changes.iter().zip(parts) {
                self.guard_sort_orders(change, &part.permit).await?;
            }
            Ok(())
        };
        timeout_at(request.deadline, guards).await.unwrap_or_else(|_| Err(Failure::NeverSent.into()))
    }

    async fn finish(&self, request: &Request<'_>, begun: Begun) -> Result<Committed> {
        let fate = match self.claim(&begun).await {
            Ok(()) => self.forward(request, &begun).await,
            Err(refusal) => Fate::Refused(refusal),
        };
        self.record_outcome(&begun, &fate).await;
        match fate {
            Fate::Landed(table) => Ok(Committed { table, operation: begun.entries[0].operation.clone() }),
            Fate::Refused(refusal) => Err(refusal),
            Fate::LandedUnseen | Fate::Unknown => Err(state_unknown()),
        }
    }

    async fn forward(&self, request: &Request<'_>, begun: &Begun) -> Fate<Option<Answer>> {
        let permits: Vec<&Permit> = begun.parts.iter().map(|part| &part.permit).collect();
        let ready = async {
            let warehouse = self.upstream.warehouse(permits[0].warehouse()).await?;
            Ok((warehouse, self.commits.queues.turn(permits.iter().map(|permit| permit.dataset().id)).await))
        };
        let late = || Err(Failure::never_sent("a commit's deadline passed while it waited for its turn"));
        let (warehouse, turn) = match timeout_at(request.deadline, ready).await.unwrap_or_else(|_| late()) {
            Ok(ready) => ready,
            Err(failure) => return Fate::Refused(failure.into()),
        };
        let send = || async {
            let id = begun.entries[0].commit;
            match self.upstream.commit(&permits, request.transaction, begun.body.clone(), id).await {
                Ok(reply) if !request.transaction => {
                    self.answer_without_storage(permits[0], &reply).map(Some)
                }
                Err(failure) if !(request.transaction && failure.is_acceptance()) => Err(failure),
                _ => Ok(None),
            }
        };
        // A table refuses a snapshot that it already has, and a second create.
        let leaves_proof = begun.entries.iter().any(|entry| entry.evidence.exists());
        let errand = Errand {
            deadline: request.deadline,
            send,
            repeatable: leaves_proof || warehouse.idempotent,
            look: |accepted| self.answer_if_landed(&begun.entries, request.transaction, accepted),
            leaves_proof,
        };
        errand.see_through(turn).await
    }
}
