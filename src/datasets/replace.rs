//! Registering a metadata file over a table that the upstream already has.
//!
//! The table's previous metadata file is stored in the Index before the register is sent, so that
//! it can be put back if the new one fails a guard.

use icefront_core::access::Permit;
use icefront_core::catalog::{Dataset, Lifecycle};
use icefront_core::error::Result;
use icefront_core::protocol::metadata::Placement;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, LoadOptions};
use tokio::time::timeout_at;

use super::publish::Unpublished;
use super::{Datasets, state_unknown_after};
use crate::authorize::Call;

impl Datasets {
    /// Points a table at `file`, and publishes it. The permit's dataset is `Replacing`.
    pub(super) async fn replace(&self, call: &Call, permit: &Permit, file: &str) -> Result<Permit> {
        let deadline = call.deadline(&self.config.commits);
        let stored = timeout_at(deadline, self.store_previous_metadata(permit, file))
            .await
            .unwrap_or_else(|_| Err(Failure::NeverSent.into()));
        let permit = match stored {
            Ok(Some(permit)) => permit,
            Ok(None) => return self.publish_unchanged(permit).await,
            Err(error) => {
                self.undo_replacement(permit).await?;
                return Err(error);
            }
        };

        match self.upstream.register(&permit, file, true).await {
            Ok(reply) => self.settle_replacement(&permit, &reply).await,
            Err(failure) if failure.had_no_effect() => {
                self.undo_replacement(&permit).await?;
                Err(failure.into())
            }
            Err(failure) => Err(state_unknown_after(failure)),
        }
    }

    /// Stores which metadata file the table has now. Returns `None` if that is `file` already, or
    /// if the dataset is gone.
    async fn store_previous_metadata(&self, permit: &Permit, file: &str) -> Result<Option<Permit>> {
        self.wait_for_commits(permit).await?;
        let loaded = self.upstream.load(permit, LoadOptions::default()).await?;
        let previous = loaded.metadata::<Placement>()?.metadata_location;
        if previous.as_deref() == Some(file) {
            return Ok(None);
        }

        self.index.store_replacement(permit.dataset()).await?;
        self.advance(permit, |current, _| {
            current.record_previous_metadata(previous.clone())
        })
        .await
    }

    /// Finishes a replacement that has no register to send.
    async fn publish_unchanged(&self, permit: &Permit) -> Result<Permit> {
        self.mark_if_brought_back(permit).await?;
        match self.publish(permit, Dataset::finish_replacement, &[]).await {
            Ok(published) => Ok(published),
            Err(Unpublished::NotYet(error)) => Err(error),
            Err(Unpublished::Refused(refusal)) => Err(state_unknown_after(refusal)),
        }
    }

    /// Publishes the table as `reply` has it. If that fails a guard, the old metadata is put back.
    pub(super) async fn settle_replacement(
        &self,
        permit: &Permit,
        reply: &Reply,
    ) -> Result<Permit> {
        let current_file = reply
            .metadata::<Placement>()
            .map_err(state_unknown_after)?
            .metadata_location;
        let previous_file = match &permit.dataset().lifecycle {
            Lifecycle::Replacing(replacing) => replacing.previous_metadata.as_ref(),
            _ => None,
        };
        let previous_file = match previous_file {
            Some(file) if Some(file) != current_file.as_ref() => file,
            // The register was never sent, or it changed nothing.
            _ => {
                self.undo_replacement(permit).await?;
                return Ok(permit.clone());
            }
        };

        self.mark_if_brought_back(permit).await?;
        match self
            .publish_as_loaded(permit, Dataset::finish_replacement, reply)
            .await
        {
            Ok(published) => Ok(published),
            Err(Unpublished::NotYet(error)) => Err(error),
            Err(Unpublished::Refused(refusal)) => {
                self.upstream
                    .register(permit, previous_file, true)
                    .await
                    .map_err(state_unknown_after)?;
                self.undo_replacement(permit).await?;
                Err(refusal)
            }
        }
    }

    /// Leaves the mark of an undrop, if the register brings a dropped table back.
    async fn mark_if_brought_back(&self, permit: &Permit) -> Result<()> {
        if let Lifecycle::Replacing(replacing) = &permit.dataset().lifecycle
            && let Some(former) = &replacing.was_dropped
        {
            self.mark_undropped(permit, &former.drop)
                .await
                .map_err(state_unknown_after)?;
        }
        Ok(())
    }

    /// Returns the dataset to the state that it had before the replacement began.
    pub(super) async fn undo_replacement(&self, permit: &Permit) -> Result<()> {
        // The previous file is forgotten first. Otherwise the feed would take the next step for a
        // replacement that has succeeded.
        self.advance(permit, |current, _| current.record_previous_metadata(None))
            .await
            .map_err(state_unknown_after)?;
        self.advance(permit, |current, _| current.undo_replacement())
            .await
            .map_err(state_unknown_after)?;
        Ok(())
    }
}
