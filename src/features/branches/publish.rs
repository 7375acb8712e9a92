//! Makes all of a branch `main`, or nothing.
//!
//! 1. Every change is judged, with no lock held.
//! 2. The branch is stored as `Publishing`. That closes it, and closes `main` to what it changes.
//! 3. Once the commits under way are settled, each table must still be as it was judged.
//! 4. One upstream commit moves the refs. Loads go on showing what was there before.
//! 5. One write to the Index gives the names, and ends the branch. With that it has happened.
//!
//! If its replica dies after step 2, any other takes steps 3 to 5.

use std::sync::Arc;
use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};
use icefront_core::access::{Access, Permit};
use icefront_core::branches::{Branch, BranchState, BranchStep, Change, Publication};
use icefront_core::catalog::{Kind, Lifecycle};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::ledger::MAIN;
use icefront_core::operations::OperationId;
use icefront_core::protocol::table_state::Ref;
use icefront_core::snapshot::Verb;
use icefront_core::time::Millis;
use icefront_upstream::Feature;
use tokio::time::timeout;

use super::BranchService;
use super::diff::{CONCURRENT_LOADS, Comparison};
use super::types::{BranchDiff, Publish, PublishedBranch};
use crate::authorize::Call;
use crate::commit::RefChange;

/// A publish can be undone, so what it drops is kept at least this long.
const MIN_RETENTION: Duration = Duration::from_hours(1);
/// How many tables a refusal names.
const MAX_NAMED: usize = 20;

fn changed_meanwhile(what: &str) -> Error {
    ErrorKind::Conflict.with(format!(
        "{what} changed while the branch was being checked. Nothing was published; try again"
    ))
}

/// Requires what each of a branch's changes would take on `main`. One in conflict is refused later.
fn authorize_publish<'a>(
    access: &Access<'a>,
    name: &str,
) -> Result<(&'a Arc<Branch>, Vec<Change>)> {
    let branch = access.branch_named(name)?;
    branch.require_open()?;
    let changes = access.changes_of(branch);
    if changes.is_empty() {
        access.require_owner_of(branch)?;
    }
    for change in &changes {
        if access.permit_to_compare(change).is_none() {
            return Err(access.hidden_dataset_error(&change.dataset));
        }
        if change.conflict.is_none() {
            access.authorize_change(change)?;
        }
    }
    Ok((branch, changes))
}

/// Fails with all that stands in the way of a publish.
fn refuse_unless_clear(diff: &BranchDiff) -> Result<()> {
    if diff.hidden > 0 {
        return Err(changed_meanwhile("A grant"));
    }
    let conflicts = diff
        .tables
        .iter()
        .filter_map(|table| Some(format!("{}: {}", table.object, table.conflict.as_ref()?)));
    let refusals = diff.tables.iter().filter_map(|table| table.refusal.clone());
    for (kind, reasons) in [
        (ErrorKind::Conflict, conflicts.collect::<Vec<_>>()),
        (ErrorKind::Forbidden, refusals.collect()),
    ] {
        if !reasons.is_empty() {
            let more = if reasons.len() > MAX_NAMED {
                ". The diff has more"
            } else {
                ""
            };
            let named = reasons[..reasons.len().min(MAX_NAMED)].join(". ");
            return Err(kind.with(format!("Nothing was published. {named}{more}")));
        }
    }
    Ok(())
}

impl BranchService {
    pub(super) async fn publish(
        &self,
        call: &Call,
        name: &str,
        request: Publish,
    ) -> Result<PublishedBranch> {
        call.audit_intent([Verb::PublishBranch.alone().was(name)]);
        self.authorizer
            .write(call, |access| authorize_publish(access, name).map(drop))
            .await?;
        let mut comparison = self.compare(call, name).await?;
        let breaches = std::mem::take(&mut comparison.breaches);
        if !breaches.is_empty() {
            self.authorizer.audit_breaches(call, breaches);
        }
        refuse_unless_clear(&comparison.diff)?;
        if request
            .digest
            .is_some_and(|seen| seen != comparison.diff.digest)
        {
            return Err(ErrorKind::Conflict.with("The branch or main has changed since that diff. Nothing was published; look at it again"));
        }
        self.check_size(call, &comparison).await?;

        let operation: OperationId = format!("publish-{}", OperationId::generate()).parse()?;
        let begin = |access: &Access<'_>| {
            let publishing = self.begin_publish(access, &comparison, &operation)?;
            Ok((vec![publishing.clone().into()], publishing))
        };
        let publishing = self.authorizer.change(call, begin).await?;
        let ended = match self.move_refs(&publishing).await {
            Ok(()) => self.give_names(&publishing).await,
            Err(refusal) if refusal.kind != ErrorKind::StateUnknown => match self
                .authorizer
                .advance_branch(&publishing, BranchStep::Reopen)
                .await
            {
                Ok(Some(_)) => return Err(refusal),
                _ => Err(refusal),
            },
            Err(unknown) => Err(unknown),
        };
        let ended = ended.map_err(|cause| {
            let message = format!("icefront has not finished this publish, {operation}, and goes on with it. The branch is gone once it is published, and open again if it is not");
            ErrorKind::StateUnknown.with(message).caused_by(cause.blame(), cause)
        })?;
        self.try_to_clear_away(&ended).await;
        Ok(PublishedBranch {
            operation,
            tables: comparison.diff.tables,
        })
    }

    /// Refuses a publish whose refs cannot move in one commit.
    async fn check_size(&self, call: &Call, comparison: &Comparison) -> Result<()> {
        let moves = comparison
            .judged
            .values()
            .filter(|judged| judged.moves)
            .count();
        let most = self.config.limits.transaction_tables;
        if moves > most {
            return Err(Error::bad_request(format!(
                "The branch writes to more than the {most} tables of main that one publish can (icefront's limits.transaction_tables)"
            )));
        }
        let warehouse = self
            .authorizer
            .read(call, |access| Ok(access.workspace.warehouse.clone()))
            .await?;
        if moves > 1
            && !self
                .upstream
                .warehouse(&warehouse)
                .await?
                .has(Feature::Transactions)
        {
            return Err(ErrorKind::Unsupported.with("The upstream catalog has no transactions, so a publish can write to only one table of main"));
        }
        Ok(())
    }

    /// Decides the publish again, under the Index's lock.
    fn begin_publish(
        &self,
        access: &Access<'_>,
        compared: &Comparison,
        operation: &OperationId,
    ) -> Result<Branch> {
        let (branch, changes) = authorize_publish(access, compared.branch.name.as_str())?;
        if branch.id != compared.branch.id || changes != compared.changes {
            return Err(changed_meanwhile("A name or a rule"));
        }
        access.refuse_beside_publish(branch.catalog)?;
        let publication = Publication {
            operation: operation.clone(),
            by: access.caller.clone(),
            until: Millis::now() + self.config.commits.wait,
            datasets: compared.judged.clone(),
        };
        Ok(branch.entering(BranchState::Publishing(publication.into())))
    }

    /// Goes on with a publish whose replica has had its time.
    pub(super) async fn resume_publish(&self, seen: &Branch) -> Result<()> {
        // Its own commit may be among them, and may still land.
        let datasets = self.authorizer.datasets_to_publish(seen);
        if timeout(
            Lifecycle::RECONCILER_DELAY,
            self.wait_for_commits(&datasets),
        )
        .await
        .is_err()
        {
            return Ok(());
        }
        let take_over = BranchStep::TakeOver(Millis::now() + self.config.commits.wait);
        let Some(branch) = self.authorizer.advance_branch(seen, take_over).await? else {
            return Ok(());
        };
        match self.move_refs(&branch).await {
            Ok(()) => self.give_names(&branch).await.map(drop),
            // An upstream's conflict may be with the first attempt, which the next look then finds.
            Err(refusal)
                if matches!(
                    refusal.kind,
                    ErrorKind::Conflict
                        | ErrorKind::BadRequest
                        | ErrorKind::Relayed { status: 400, .. }
                ) =>
            {
                self.authorizer
                    .advance_branch(&branch, BranchStep::Reopen)
                    .await?;
                Err(refusal)
            }
            Err(error) => Err(error),
        }
    }

    pub(super) async fn wait_for_commits(&self, datasets: &[Permit]) -> Result<()> {
        for dataset in datasets {
            self.datasets.wait_for_commits(dataset).await?;
        }
        Ok(())
    }

    /// Steps 3 and 4. After any error but an unknown outcome, this attempt has moved nothing.
    async fn move_refs(&self, branch: &Branch) -> Result<()> {
        let Some(publication) = branch.publication() else {
            return Ok(());
        };
        let datasets = self.authorizer.datasets_to_publish(branch);
        let unsettled = |_| {
            ErrorKind::Unavailable.with("A commit to one of its tables is not settled. Nothing was published; try again later")
        };
        timeout(
            self.config.commits.wait / 2,
            self.wait_for_commits(&datasets),
        )
        .await
        .map_err(unsettled)??;

        let tables = datasets
            .iter()
            .filter(|permit| permit.dataset().kind == Kind::Table);
        let looks: Vec<_> = tables
            .map(|table| self.move_to_make(branch, publication, table))
            .collect();
        let moves: Vec<_> = stream::iter(looks)
            .buffered(CONCURRENT_LOADS)
            .try_collect()
            .await?;
        let moves: Vec<_> = moves.into_iter().flatten().collect();
        if moves.is_empty() {
            return Ok(());
        }
        self.commits
            .move_refs(
                branch,
                &publication.by,
                publication.operation.clone(),
                &moves,
            )
            .await
    }

    /// What is left to do to a table's `main`. It fails if the table is not as it was judged.
    async fn move_to_make<'p>(
        &self,
        branch: &Branch,
        publication: &Publication,
        permit: &'p Permit,
    ) -> Result<Option<RefChange<'p>>> {
        let judged = publication.datasets[&permit.dataset().id];
        let table = self.upstream.table_state(permit).await?;
        if judged.has_moved(&table) {
            return Ok(None);
        }
        if !judged.still_holds(&table, branch) {
            return Err(changed_meanwhile(&permit.display_name()));
        }
        let main = table
            .refs
            .get(MAIN)
            .cloned()
            .unwrap_or_else(|| Ref::new(0, false));
        let change = |to| RefChange {
            table: permit,
            name: MAIN.to_owned(),
            from: table.head(MAIN),
            to: Some(main.at(to)),
        };
        Ok(judged.on_branch.filter(|_| judged.moves).map(change))
    }

    /// Step 5.
    async fn give_names(&self, branch: &Branch) -> Result<Arc<Branch>> {
        let retention = &self.config.retention;
        let step = BranchStep::Publish {
            kept_until: Millis::now() + retention.undrop.max(MIN_RETENTION),
            purge: retention.purge_dropped,
        };
        let ended = self.authorizer.advance_branch(branch, step).await?;
        ended.ok_or_else(|| ErrorKind::Conflict.with("Another replica has ended the publish"))
    }
}
