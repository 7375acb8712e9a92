//! The requests that drop, purge or unregister a dataset, and the list of dropped ones.
//!
//! Once the Index has stored a drop, it holds for every caller. The reconciler sees to whatever the
//! request itself does not finish.

use icefront_core::access::guards::Guards;
use icefront_core::access::{Access, DROPPER_GRACE, Permit};
use icefront_core::audit::Verb;
use icefront_core::catalog::{Dataset, Ident, Kind, Lifecycle, Location, ObjectId, Transition};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::rebuilds::ReleasedName;
use icefront_core::time::Millis;
use icefront_files::FolderAccess;
use icefront_upstream::LoadOptions;
use tokio::time::{timeout, timeout_at};

use super::delete::Deletion;
use super::remains::list_remains;
use super::types::{DroppedDataset, DroppedList};
use super::{Datasets, plan_to_store};
use crate::authorize::{Call, ChangeOutcome, Plan};
use crate::load::LoadResponse;

/// How far a purge has come when it is answered.
pub enum PurgeStatus {
    /// Every file is deleted.
    Complete,
    /// It is recorded, and goes on in the background.
    InProgress,
    /// Some files stay. The text says where and why, and what can be done.
    FilesLeft(String),
}

impl PurgeStatus {
    /// What to tell the caller, unless every file is gone.
    pub(crate) fn warning(&self) -> Option<&str> {
        match self {
            Self::Complete => None,
            Self::InProgress => Some(
                "The purge is recorded, and goes on in the background. \
                 Not all files are deleted yet",
            ),
            Self::FilesLeft(text) => Some(text),
        }
    }
}

impl Datasets {
    /// Drops a table or view. Unless this is a `purge`, it can be undropped for `retention.undrop`.
    pub(crate) async fn drop_dataset(
        &self,
        call: &Call,
        kind: Kind,
        ident: &Ident,
        purge: bool,
    ) -> Result<()> {
        self.drop_by_name(call, kind, ident, purge).await?;
        Ok(())
    }

    /// Drops a table for good, and deletes its files.
    pub(crate) async fn purge_table(&self, call: &Call, ident: &Ident) -> Result<PurgeStatus> {
        match self.drop_by_name(call, Kind::Table, ident, true).await? {
            Some(permit) => Ok(self.purge_status(&permit)),
            None => Ok(PurgeStatus::Complete),
        }
    }

    fn purge_status(&self, permit: &Permit) -> PurgeStatus {
        if let Some(current) = self.authorizer.current(permit)
            && let Lifecycle::Deleting(_) = current.dataset().lifecycle
        {
            return PurgeStatus::InProgress;
        }
        let Some(remains) = self.authorizer.remains_of(permit) else {
            return PurgeStatus::Complete;
        };
        let remains = remains.dataset();
        let reason = match remains.lifecycle.as_remains() {
            Some(state) if state.purge.is_none() => state.why.as_deref(),
            _ => return PurgeStatus::InProgress,
        };

        let locations: Vec<_> = remains.locations.iter().map(Location::as_str).collect();
        PurgeStatus::FilesLeft(format!(
            "It is dropped for good, but files stay in {}: {}. \
             `dropped purge {id}` tries again, and `dropped release {id}` frees the place",
            locations.join(", "),
            reason.unwrap_or("they were not deleted"),
            id = remains.id.0,
        ))
    }

    /// Stores a drop, and carries it out upstream if the dataset is not kept for undrop. Returns
    /// `None` if an earlier request with this `Idempotency-Key` dropped it.
    async fn drop_by_name(
        &self,
        call: &Call,
        kind: Kind,
        ident: &Ident,
        purge: bool,
    ) -> Result<Option<Permit>> {
        let verb = if purge { Verb::Delete } else { Verb::Drop };
        call.audit_intent([verb.alone()]);
        let plan = |access: &Access<'_>| self.plan_drop(access, kind, ident, purge);
        let permit = match self
            .authorizer
            .change_once(call, plan, |_| String::new())
            .await?
        {
            ChangeOutcome::Done(permit) => permit,
            ChangeOutcome::Replayed(_) => return Ok(None),
        };

        if let Deletion::Refused(dropped, refusal) = self.finish_deleting(&permit).await {
            if self.authorizer.forget_receipt(call).await.is_err() {
                return Err(half_dropped(ident, refusal));
            }
            return Err(self.undo_refused_drop(&dropped, ident, refusal).await);
        }
        Ok(Some(permit))
    }

    fn plan_drop(
        &self,
        access: &Access<'_>,
        kind: Kind,
        ident: &Ident,
        purge: bool,
    ) -> Result<Plan<Permit>> {
        let dataset = access.dataset_or_declaration(ident, kind)?;
        let writing = access.writing_to(dataset)?;
        let permit = writing.permit(dataset, Privilege::Drop)?;
        // Even a purge takes only the name, since the files are `main`'s.
        if let Some(branch) = access.branch_to_drop_on(dataset) {
            return Ok((vec![access.write_to_drop_on(branch, dataset)], permit));
        }
        if purge {
            writing.require(dataset, Privilege::WriteData)?;
        }
        writing.check_drop_rules(dataset)?;

        if dataset.lifecycle.is_declared() {
            // Only a protected declaration releases its name, and its record then waits for a table.
            let mut writes = match writing.write_to_release_name(dataset) {
                Some(release) => vec![
                    dataset
                        .deleted(Millis::now() + ReleasedName::LIFETIME)
                        .into(),
                    release,
                ],
                None => access.writes_to_remove(dataset),
            };
            writes.extend(access.writes_to_abandon_stage(dataset.id));
            return Ok((writes, permit));
        }

        let retention = &self.config.retention;
        let next = if dataset.branch.is_some() && !purge {
            // No one can undrop it, and its dropper may still be deleting its files.
            dataset.dropped(access.caller.id, Millis::now() + DROPPER_GRACE, true)
        } else if purge || (retention.undrop.is_zero() && permit.branches().next().is_none()) {
            dataset.deleting(access.caller.id, purge || retention.purge_dropped)
        } else {
            let kept_until = Millis::now() + retention.undrop;
            dataset.dropped(access.caller.id, kept_until, retention.purge_dropped)
        };
        let (mut writes, permit) = plan_to_store(&permit, next);
        writes.extend(writing.write_to_release_name(dataset));
        Ok((writes, permit))
    }

    /// Lists the dropped datasets and the remains that the caller manages.
    pub(crate) async fn list_dropped(&self, call: &Call) -> Result<DroppedList> {
        let list = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            let dropped = access
                .dropped_datasets()
                .map(|(dataset, drop)| DroppedDataset {
                    id: dataset.id,
                    dataset: access.path(dataset.into()).into(),
                    kind: dataset.kind,
                    dropped_by: access.principal_name(drop.by).map(str::to_owned),
                    dropped_at: drop.since.into(),
                    kept_until: drop.until.into(),
                    schema_is_gone: access.parent(dataset).is_none(),
                    grants: access.grant_count(dataset),
                });
            let (remains, more_remains) = list_remains(access);
            Ok(DroppedList {
                dropped: dropped.collect(),
                remains,
                more_remains,
            })
        };
        self.authorizer.read(call, list).await
    }

    /// Deletes the files of remains, or of a dropped dataset, which can then no longer be
    /// undropped. Succeeds only if no file stays.
    pub(crate) async fn purge_by_id(&self, call: &Call, id: ObjectId) -> Result<()> {
        let permit = self
            .authorizer
            .change(call, |access| plan_purge(access, id))
            .await?;
        if permit.dataset().lifecycle.as_remains().is_some() {
            self.purge_remains(&permit, FolderAccess::default()).await;
        } else {
            match self.finish_deleting(&permit).await {
                Deletion::Refused(_, refusal) => return Err(refusal),
                Deletion::Undropped => {
                    return Err(ErrorKind::Conflict.with("It was undropped meanwhile"));
                }
                Deletion::Done | Deletion::NotYet => {}
            }
        }

        let status = self.purge_status(&permit);
        let Some(warning) = status.warning() else {
            return Ok(());
        };
        match status {
            PurgeStatus::InProgress => Err(ErrorKind::StateUnknown.with(warning)),
            _ => Err(ErrorKind::Conflict.with(warning)),
        }
    }

    /// Takes a table out of both icefront and the upstream, leaves its files, and answers with its
    /// last metadata.
    pub(crate) async fn unregister(&self, call: &Call, ident: &Ident) -> Result<LoadResponse> {
        // It is dropped first, so that no further commit begins, and so that it can be undropped
        // after a crash.
        let plan = |access: &Access<'_>| {
            access.refuse_on_mount("unregister tables")?;
            let dataset = access.dataset(ident, Kind::Table)?;
            let writing = access.writing_to(dataset)?;
            let permit = writing.permit(dataset, Privilege::Register)?;
            writing.check_drop_rules(dataset)?;
            access.refuse_unregistering_protected(dataset)?;

            let time_to_finish = self.config.settle_time() + Lifecycle::RECONCILER_DELAY;
            let kept_until = Millis::now() + self.config.retention.undrop.max(time_to_finish);
            let next = dataset.dropped(access.caller.id, kept_until, false);
            Ok(plan_to_store(&permit, next))
        };
        let permit = self.authorizer.change(call, plan).await?;

        let deadline = call.deadline(&self.config.commits);
        let last_metadata = timeout_at(deadline, self.last_metadata(&permit))
            .await
            .unwrap_or_else(|_| {
                let message = format!("A commit to {ident} is unsettled; try again later");
                Err(ErrorKind::Unavailable.with(message))
            });
        let response = match last_metadata {
            Ok(response) => response,
            Err(error) => return Err(self.undo_drop(&permit, ident, error).await),
        };

        match self.delete_leaving_files(&permit).await {
            Ok(Deletion::Done | Deletion::NotYet) => Ok(response),
            Ok(Deletion::Refused(dropped, refusal)) => {
                Err(self.undo_refused_drop(&dropped, ident, refusal).await)
            }
            Ok(Deletion::Undropped) => Err(ErrorKind::Conflict.with(format!(
                "{ident} was undropped meanwhile, and is still registered"
            ))),
            Err(error) => Err(half_dropped(ident, error)),
        }
    }

    /// Loads a dropped table, once the commits that began before its drop are settled.
    async fn last_metadata(&self, permit: &Permit) -> Result<LoadResponse> {
        self.wait_for_commits(permit).await?;
        let reply = self.upstream.load(permit, LoadOptions::default()).await?;
        let response = self
            .loader
            .respond_without_storage(permit, &reply, None)
            .await?;
        Ok(response)
    }

    /// Undoes a drop that the upstream has refused to carry out. Returns the error to answer with.
    ///
    /// The table gets the mark of an undrop if it can. Without that, a copy of the Index from a
    /// moment ago would go on with the drop.
    async fn undo_refused_drop(&self, permit: &Permit, ident: &Ident, refusal: Error) -> Error {
        let mark = async {
            self.wait_for_commits(permit).await.ok()?;
            let dropped = permit.dataset().lifecycle.as_dropped()?;
            self.mark_undropped(permit, dropped).await.ok()
        };
        let is_marked = matches!(
            timeout(Lifecycle::RECONCILER_DELAY, mark).await,
            Ok(Some(()))
        );
        if !is_marked {
            tracing::warn!(
                dataset = %permit.dataset().id,
                "a table gets its name back without the mark of an undrop"
            );
        }
        self.undo_drop(permit, ident, refusal).await
    }

    /// Gives a table its name back, after the step that was to follow its drop has failed because
    /// of `cause`. Returns the error to answer with.
    async fn undo_drop(&self, permit: &Permit, ident: &Ident, cause: Error) -> Error {
        let undo = |current: &Dataset, guards: Guards<'_>| match guards.is_name_taken(current) {
            Some(false) => Ok(current.undrop(&permit.dataset().lifecycle)),
            _ => Ok(Transition::Stay),
        };
        match self.authorizer.advance(permit, undo).await {
            Ok(Some(after)) if after.dataset().lifecycle.is_live() => cause,
            _ => half_dropped(ident, cause),
        }
    }
}

/// The plan that begins a purge of the remains, or else the dropped dataset, with this id.
fn plan_purge(access: &Access<'_>, id: ObjectId) -> Result<Plan<Permit>> {
    let remains = access.remains_by_id(id);
    let dataset = match remains {
        Some(remains) => remains,
        None => access.dropped_by_id(id)?,
    };
    let writing = access.writing_to(dataset)?;
    writing.require(dataset, Privilege::WriteData)?;
    let permit = writing.permit(dataset, Privilege::Drop)?;
    writing.check_drop_rules(dataset)?;

    let next = match remains {
        Some(remains) => remains.purging(),
        None => dataset.deleting(access.caller.id, true),
    };
    Ok(plan_to_store(&permit, next))
}

/// The answer when a drop could be neither carried out upstream nor undone in the Index.
fn half_dropped(ident: &Ident, cause: Error) -> Error {
    let message = format!(
        "{ident} was dropped, but is still in the upstream catalog, and can be undropped. {cause}"
    );
    cause.reworded(ErrorKind::StateUnknown, message)
}
