//! How far each restricted copy has come, and which of its files each data file gave.

use std::collections::HashMap;

use icefront_core::catalog::{Dataset, ObjectId};
use icefront_core::error::Result;
use icefront_core::time::Millis;
use serde::Serialize;
use serde::de::DeserializeOwned;
use uuid::Uuid;

use crate::Index;
use crate::database::Durability;
use crate::sql::{Query, Row, int, json, query, text, time};

/// A copy's row. `State` is its maker's to define.
pub struct CopyRow<State> {
    pub revision: i64,
    pub state: State,
    pub job: Option<ObjectId>,
}

/// Returns the statements that go with a write of a dataset which is a copy, or was one.
pub(super) fn after_store(old: Option<&Dataset>, new: &Dataset) -> Vec<Query> {
    if new.lifecycle.as_copy().is_some() {
        let insert =
            "INSERT INTO copies (dataset_id, used_at) VALUES ($1, $2) ON CONFLICT DO NOTHING";
        return vec![query(insert, [text(new.id), time(Millis::now())])];
    }
    if old.is_none_or(|old| old.lifecycle.as_copy().is_none()) {
        return Vec::new();
    }
    let deletes = [
        "DELETE FROM copies WHERE dataset_id = $1",
        "DELETE FROM copied_files WHERE dataset_id = $1",
        "DELETE FROM copy_versions WHERE dataset_id = $1",
    ];
    deletes.map(|delete| query(delete, [text(new.id)])).into()
}

impl Index {
    /// `None` once the copy has been retired.
    pub async fn copy_row<State: DeserializeOwned + Default>(
        &self,
        copy: ObjectId,
    ) -> Result<Option<CopyRow<State>>> {
        let select = query(
            "SELECT revision, state, job_id FROM copies WHERE dataset_id = $1",
            [text(copy)],
        );
        let read = |row: &Row| {
            Ok(CopyRow {
                revision: row.int("revision")?,
                state: row.json::<Option<State>>("state")?.unwrap_or_default(),
                job: row.maybe("job_id")?,
            })
        };
        self.select_optional(select, read).await
    }

    /// Stores a row's state, unless another has been stored since it was read. Returns whether it did.
    pub async fn store_copy<State: Serialize>(
        &self,
        copy: ObjectId,
        row: &mut CopyRow<State>,
    ) -> Result<bool> {
        self.store_copy_with(copy, row, None).await
    }

    /// Like [`Self::store_copy`], for a state with a new version. That is noted even if the state is
    /// not stored, since its files have been written.
    pub async fn store_copy_version<State: Serialize>(
        &self,
        copy: ObjectId,
        row: &mut CopyRow<State>,
        metadata_location: &str,
    ) -> Result<bool> {
        let insert = "INSERT INTO copy_versions (dataset_id, metadata_location, revision) \
            SELECT dataset_id, $1, $2 FROM copies WHERE dataset_id = $3 ON CONFLICT DO NOTHING";
        let values = [text(metadata_location), int(row.revision), text(copy)];
        self.store_copy_with(copy, row, Some(query(insert, values)))
            .await
    }

    async fn store_copy_with<State: Serialize>(
        &self,
        copy: ObjectId,
        row: &mut CopyRow<State>,
        also: Option<Query>,
    ) -> Result<bool> {
        let update = "UPDATE copies SET state = $1, revision = revision + 1, sweep_at = COALESCE(sweep_at, $2) \
            WHERE dataset_id = $3 AND revision = $4";
        let values = [
            json(&row.state),
            time(Millis::now()),
            text(copy),
            int(row.revision),
        ];
        let mut statements = vec![query(update, values)];
        statements.extend(also);
        let is_stored = self.execute_all(statements, Durability::Synced).await?[0] == 1;
        row.revision += i64::from(is_stored);
        Ok(is_stored)
    }

    /// The metadata files of the versions that were made from `revision` or an earlier one.
    pub async fn copy_versions(&self, copy: ObjectId, revision: i64) -> Result<Vec<String>> {
        let select = query(
            "SELECT metadata_location FROM copy_versions WHERE dataset_id = $1 AND revision <= $2",
            [text(copy), int(revision)],
        );
        self.select(select, |row| row.parse("metadata_location"))
            .await
    }

    pub async fn forget_copy_versions(&self, copy: ObjectId, locations: &[String]) -> Result<()> {
        let delete =
            "DELETE FROM copy_versions WHERE dataset_id = $1 AND metadata_location IN ({rows})";
        let of_version = |location: &String| query(delete, [text(copy)]).with_row([text(location)]);
        self.execute_in_parts(locations.iter().map(of_version))
            .await
    }

    pub async fn set_copy_job(&self, copy: ObjectId, job: ObjectId) -> Result<()> {
        let update = "UPDATE copies SET job_id = $1 WHERE dataset_id = $2";
        self.execute(query(update, [text(job), text(copy)]))
            .await
            .map(drop)
    }

    pub async fn note_copy_used(&self, copy: ObjectId) -> Result<()> {
        let update = "UPDATE copies SET used_at = $1 WHERE dataset_id = $2";
        self.execute(query(update, [time(Millis::now()), text(copy)]))
            .await
            .map(drop)
    }

    /// Sets when a copy is swept next, unless its state has changed since `revision`.
    pub async fn set_copy_sweep(
        &self,
        copy: ObjectId,
        revision: i64,
        at: Option<Millis>,
    ) -> Result<()> {
        let update = "UPDATE copies SET sweep_at = $1 WHERE dataset_id = $2 AND revision = $3";
        self.execute(query(update, [time(at), text(copy), int(revision)]))
            .await
            .map(drop)
    }

    pub async fn copies_unused_since(&self, since: Millis) -> Result<Vec<ObjectId>> {
        let select = query(
            "SELECT dataset_id FROM copies WHERE used_at < $1",
            [time(since)],
        );
        self.select(select, |row| row.parse("dataset_id")).await
    }

    pub async fn copies_to_sweep(&self) -> Result<Vec<ObjectId>> {
        let select = query(
            "SELECT dataset_id FROM copies WHERE sweep_at <= $1",
            [time(Millis::now())],
        );
        self.select(select, |row| row.parse("dataset_id")).await
    }

    /// The paths of the files that each data file gave, by its key.
    pub async fn copied_files(&self, copy: ObjectId) -> Result<HashMap<Uuid, Vec<String>>> {
        let select = query(
            "SELECT source, paths FROM copied_files WHERE dataset_id = $1",
            [text(copy)],
        );
        let rows = self.select(select, |row| Ok((row.parse("source")?, row.json("paths")?)));
        Ok(rows.await?.into_iter().collect())
    }

    pub async fn store_copied(&self, copy: ObjectId, files: &[(Uuid, Vec<String>)]) -> Result<()> {
        let upsert = "INSERT INTO copied_files (dataset_id, source, paths) VALUES {rows} \
            ON CONFLICT (dataset_id, source) DO UPDATE SET paths = excluded.paths";
        let of_file = |(source, paths): &(Uuid, Vec<String>)| {
            query(upsert, []).with_row([text(copy), text(source), json(paths)])
        };
        self.execute_in_parts(files.iter().map(of_file)).await
    }

    pub async fn forget_copied(&self, copy: ObjectId, sources: &[Uuid]) -> Result<()> {
        let delete = "DELETE FROM copied_files WHERE dataset_id = $1 AND source IN ({rows})";
        let of_source = |source: &Uuid| query(delete, [text(copy)]).with_row([text(source)]);
        self.execute_in_parts(sources.iter().map(of_source)).await
    }
}
