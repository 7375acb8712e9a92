//! Bringing a dropped dataset back. It leaves a mark on the table, which an older copy of the Index respects.

use std::sync::Arc;

use icefront_core::access::{Access, Permit};
use icefront_core::audit::Verb;
use icefront_core::catalog::{CommitId, Dataset, Dropped, Ident, Name, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::metadata::Placement;
use icefront_core::rules::Act;
use icefront_core::time::Millis;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, Load};
use serde_json::json;
use tokio::time::timeout_at;

use super::Datasets;
use super::types::{Undrop, Undropped};
use crate::authorize::Call;

impl Datasets {
    /// With its grants, under its old name or another.
    pub async fn undrop(&self, call: &Call, id: ObjectId, request: Undrop) -> Result<Undropped> {
        let to = request.to.as_deref().map(Ident::from_path).transpose()?;
        call.intends([Verb::Undrop.alone().was(id)]);
        let decide = |access: &Access<'_>| {
            let dataset = access.dropped_by_id(id)?;
            let (schema, name) = match &to {
                Some(to) => (access.schema(&to.namespace)?, Name::new(&to.name)?),
                None => (
                    access.parent(dataset).ok_or_else(schema_is_gone)?,
                    dataset.name.clone(),
                ),
            };
            let writing = access.writing_in(schema, name.as_str())?;
            let permit = writing.permit(dataset, Privilege::Manage)?;
            if schema.id != dataset.schema {
                writing.require(schema, Privilege::Create)?;
                access.refuse_lasting_move(dataset, writing.opener())?;
            }
            access.refuse_taken(schema, name.as_str(), dataset.kind)?;
            writing.obey_move(dataset, schema)?;
            writing.obey_naming(&Arc::new(dataset.moved_to(schema, &name)), Act::Create)?;
            let restored = dataset.moved_to(schema, &name).undropped();
            Ok((
                access.undropping(restored.clone()),
                permit.planned(restored),
                permit,
            ))
        };
        self.index.refresh().await?;
        let ((.., dropped), _) = self.authorizer.write(call, decide).await?;
        self.prepare_undrop(call, &dropped).await?;
        let plan = |access: &Access<'_>| {
            let (changes, restored, now) = decide(access)?;
            // The mark is for the drop that was seen, and not for a later one.
            if now.dataset().lifecycle != dropped.dataset().lifecycle {
                return Err(not_dropped(id));
            }
            Ok((
                changes,
                Undropped {
                    dataset: restored.path().into(),
                },
            ))
        };
        self.authorizer.change(call, plan).await
    }

    /// Makes sure that a dropped dataset still loads, and leaves the mark of an undrop on it.
    pub async fn prepare_undrop(&self, call: &Call, dropped: &Permit) -> Result<()> {
        let marked = timeout_at(
            call.deadline(&self.config.commits),
            self.check_and_mark(dropped),
        )
        .await;
        marked.unwrap_or_else(|_| Err(Failure::NeverSent.into()))
    }

    async fn check_and_mark(&self, permit: &Permit) -> Result<()> {
        let dropped = permit
            .dataset()
            .lifecycle
            .as_dropped()
            .ok_or_else(|| not_dropped(permit.dataset().id))?;
        self.check_loads(permit).await?;
        // The mark is a commit, and must not race one that began before the drop.
        self.wait_for_commits(permit).await?;
        Ok(self.mark_undropped(permit, dropped).await?)
    }

    /// Refuses with a conflict if the upstream can no longer load a dropped dataset.
    pub async fn check_loads(&self, permit: &Permit) -> Result<()> {
        match self.upstream.load(permit, Load { refs_only: true, ..Load::default() }).await {
            Ok(_) => Ok(()),
            Err(failure) if failure.is_lasting() => Err(ErrorKind::Conflict.with(format!(
                "{} cannot be undropped, because it no longer loads. An engine may have deleted its files. {}",
                permit.label(),
                Error::from(failure)
            ))),
            Err(failure) => Err(failure.into()),
        }
    }

    pub(super) async fn mark_undropped(
        &self,
        permit: &Permit,
        drop: &Dropped,
    ) -> Result<(), Failure> {
        let update = json!({"action": "set-properties", "updates": {Dataset::UNDROP_MARK: drop.since.0.to_string()}});
        let body = json!({"requirements": [], "updates": [update]}).to_string();
        self.upstream
            .commit(&[permit], false, body.into(), CommitId::generate())
            .await
            .map(|_| ())
    }
}

/// Whether a table's metadata says that a drop made at this time was undone.
pub fn was_undropped(loaded: &Reply, dropped_at: Millis) -> Result<bool> {
    let properties = loaded.metadata::<Placement>()?.metadata.properties;
    Ok(properties
        .get(Dataset::UNDROP_MARK)
        .and_then(|mark| mark.parse().ok())
        .is_some_and(|mark| Millis(mark) >= dropped_at))
}

fn schema_is_gone() -> Error {
    ErrorKind::Conflict.with("Its schema has been dropped. Undrop it under another name")
}

fn not_dropped(id: ObjectId) -> Error {
    ErrorKind::NotFound.with(format!("No dropped dataset has the id {}", id.0))
}
