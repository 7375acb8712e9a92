//! Bringing a dropped dataset back. It leaves a mark on the table, which an older copy of the Index respects.

use std::sync::Arc;

use serde_json::json;
use tokio::time::timeout_at;

use super::Datasets;
use crate::authorize::Call;
use crate::model::{
    CommitId, Dataset, Dropped, Error, ErrorKind, Ident, Millis, Name, ObjectId, Privilege, Result,
    Transition, Verb,
};
use crate::policy::rules::Act;
use crate::policy::{Access, Guards, Permit};
use crate::upstream::http::Reply;
use crate::upstream::{Failure, Load};
use crate::wire::admin::{Undrop, Undropped};
use crate::wire::metadata::Placement;

impl Datasets {
    /// With its grants, under its old name or another.
    pub async fn undrop(&self, call: &Call, id: ObjectId, request: Undrop) -> Result<Undropped> {
        let to = request.to.as_deref().map(Ident::from_path).transpose()?;
        call.intends([Verb::Undrop.alone().was(id)]);
        let decide = |access: &Access<'_>| {
            let dataset = access.dropped_by_id(id)?;
            let (schema, name) = match &to {
                Some(to) => (access.schema(&to.namespace)?, Name::new(&to.name)?),
                None => (access.parent(dataset).ok_or_else(schema_is_gone)?, dataset.name.clone()),
            };
            let writing = access.writing_in(schema, name.as_str())?;
            let permit = writing.permit(dataset, Privilege::Manage)?;
            if schema.id != dataset.schema {
                writing.require(schema, Privilege::Create)?;
            }
            access.refuse_taken(schema, name.as_str(), dataset.kind)?;
            writing.obey_move(dataset, schema)?;
            writing.obey_naming(&Arc::new(dataset.moved_to(schema, &name)), Act::Create)?;
            Ok((permit, schema.clone(), name))
        };
        self.index.refresh().await?;
        let ((permit, schema, name), _) = self.authorizer.write(call, decide).await?;
        let marked = timeout_at(call.deadline(&self.config.commits), self.check_and_mark(&permit)).await;
        marked.unwrap_or_else(|_| Err(Failure::NeverSent.into()))?;
        let step = |now: &Dataset, guards: Guards<'_>| {
            let moved = now.moved_to(&schema, &name);
            if guards.is_name_taken(&moved).ok_or_else(schema_is_gone)? {
                return Err(
                    ErrorKind::AlreadyExists.with(format!("{} already exists: {name}", now.kind.title()))
                );
            }
            match moved.undrop(&permit.dataset().lifecycle) {
                Transition::Stay => Err(not_dropped(id)),
                restored => Ok(restored),
            }
        };
        let restored = self.authorizer.advance(&permit, step).await?.ok_or_else(|| not_dropped(id))?;
        call.alters(restored.dataset().into(), Verb::Undrop.alone().to(restored.path().join(".")));
        Ok(Undropped { dataset: restored.path().into() })
    }

    async fn check_and_mark(&self, permit: &Permit) -> Result<()> {
        let dropped =
            permit.dataset().lifecycle.as_dropped().ok_or_else(|| not_dropped(permit.dataset().id))?;
        match self.upstream.load(permit, Load { refs_only: true, ..Load::default() }).await {
            Ok(_) => {}
            Err(failure) if failure.is_lasting() => {
                let refusal = Error::from(failure);
                return Err(ErrorKind::Conflict.with(format!(
                    "{} cannot be undropped, because it no longer loads. An engine may have deleted its files. {refusal}",
                    permit.label()
                )));
            }
            Err(failure) => return Err(failure.into()),
        }
        // The mark is a commit, and must not race one that began before the drop.
        self.wait_for_commits(permit).await?;
        Ok(self.mark_undropped(permit, dropped).await?)
    }

    pub(super) async fn mark_undropped(&self, permit: &Permit, drop: &Dropped) -> Result<(), Failure> {
        let update =
            json!({"action": "set-properties", "updates": {Dataset::UNDROP_MARK: drop.since.0.to_string()}});
        let body = json!({"requirements": [], "updates": [update]}).to_string();
        self.upstream.commit(&[permit], false, body.into(), CommitId::generate()).await.map(|_| ())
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
