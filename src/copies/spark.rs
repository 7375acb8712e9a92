//! Leaves a large copy to a Spark worker, and takes over the files that it writes.
//!
//! Whatever becomes of Spark's job, one of icefront's own follows it, and copies what is still missing.

use std::collections::BTreeMap;
use std::time::Duration;

use icefront_core::access::Permit;
use icefront_core::catalog::PrincipalId;
use icefront_core::error::Result;
use icefront_core::jobs::{Job, JobKind};
use icefront_core::protocol::metadata;
use icefront_core::restrictions::SparkQuery;
use icefront_files::{Copied, Copier, SPARK_SOURCE_COLUMN};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::Copies;
use super::refresh::{Attempt, Look, spark_query};
use super::state::{Row, SparkFill, State};
use crate::auth::secrets;
use crate::authorize::Call;
use crate::load::{CachedTable, LoadResponse};

/// After so long with no Spark worker, icefront makes the copy itself.
const PATIENCE: Duration = Duration::from_mins(5);
const MAX_WAITING: u32 = 1000;

/// What a Spark worker needs to make a restricted copy.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct CopyOrder {
    /// The table's snapshot to read.
    pub snapshot_id: String,
    pub query: SparkQuery,
    /// The key of each workspace's hashes, in hex.
    pub hash_keys: BTreeMap<String, String>,
    /// The column that is to hold the SHA-256, in hex, of `salt` and the path of each row's file.
    pub source_column: String,
    pub salt: String,
    /// The empty table to append to, as a catalog would answer a load of it. No catalog takes the
    /// commit: the report gives its manifest list.
    #[schema(value_type = Object)]
    pub target: Value,
}

impl Copies {
    pub(super) async fn leave_to_spark(
        &self,
        reader: &Permit,
        copy: &Permit,
        row: &mut Row,
    ) -> Result<()> {
        let id = copy.dataset().id;
        row.state.spark = Some(SparkFill::default());
        if self.index.store_copy(id, row).await? {
            let table = reader.dataset();
            self.queue(JobKind::SparkCopy, table.workspace, table.id, id)
                .await?;
        }
        Ok(())
    }

    /// Lets the caller write a copy, and says what it is to write. `None` if Spark cannot make the copy
    /// any more.
    pub(crate) async fn order_for_spark(
        &self,
        call: &Call,
        worker: PrincipalId,
        reader: &Permit,
        copy: &Permit,
    ) -> Result<Option<CopyOrder>> {
        let Look::Behind(attempt) = self.look(reader, copy, false).await? else {
            return Ok(None);
        };
        let Attempt {
            copy,
            mut row,
            table,
            lens,
            keys,
            ..
        } = *attempt;
        let Some((snapshot, query)) = spark_query(&table, &lens) else {
            return Ok(None);
        };
        let salt = secrets::random().expose().to_owned();
        row.state.spark = Some(SparkFill {
            snapshot: Some(snapshot),
            salt: salt.clone(),
            written: None,
        });
        if !self.index.store_copy(copy.dataset().id, &mut row).await? {
            return Ok(None);
        }
        let Some(copy) = self.set_filler(&copy, Some(worker)).await? else {
            return Ok(None);
        };

        let hash_keys = keys
            .iter()
            .map(|(id, key)| (id.0.to_string(), hex::encode(key)))
            .collect();
        let copier = Copier::new(
            self.files.for_table(reader),
            self.files.for_table(&copy),
            &table,
            &lens,
            keys,
        )?;
        let empty = CachedTable::of_copy(&copier.version_for_spark());
        let LoadResponse { head, tail, .. } =
            self.loader.respond_with_copy(call, &copy, &empty).await?;
        Ok(Some(CopyOrder {
            snapshot_id: snapshot.to_string(),
            query,
            hash_keys,
            source_column: SPARK_SOURCE_COLUMN.to_owned(),
            salt,
            target: metadata::read(&[head, tail].concat())?,
        }))
    }

    pub(super) async fn set_filler(
        &self,
        copy: &Permit,
        worker: Option<PrincipalId>,
    ) -> Result<Option<Permit>> {
        self.authorizer
            .advance(copy, |current, _| Ok(current.set_filler(worker)))
            .await
    }

    /// Notes what Spark has written, if anything, and queues the job that goes on from there.
    pub(crate) async fn end_spark_job(&self, job: &Job, written: Option<String>) -> Result<()> {
        let Some(copy) = job.copy() else {
            return Ok(());
        };
        let Some(mut row) = self.index.copy_row::<State>(copy).await? else {
            return Ok(());
        };
        if let Some(fill) = &mut row.state.spark
            && written.is_some()
        {
            fill.written = written;
            self.index.store_copy(copy, &mut row).await?;
        }
        self.queue(JobKind::Copy, job.workspace, job.on, copy).await
    }

    /// What Spark has copied. Files that cannot be used are as good as none.
    pub(super) async fn adopt(
        &self,
        copier: &Copier<'_>,
        reader: &Permit,
        row: &Row,
    ) -> Result<Vec<Copied>> {
        let Some(SparkFill {
            snapshot: Some(snapshot),
            salt,
            written: Some(written),
        }) = &row.state.spark
        else {
            return Ok(Vec::new());
        };
        let table = self.files.for_job(reader).load_fresh().await?.state;
        match copier
            .copied_by_spark(&table, *snapshot, salt, written)
            .await
        {
            Err(fault) if !fault.is_outage() => {
                tracing::warn!(dataset = %reader.dataset().id, "Spark's restricted copy is not used: {fault}");
                Ok(Vec::new())
            }
            adopted => Ok(adopted?),
        }
    }

    pub(super) async fn take_back_unclaimed(&self) -> Result<()> {
        for job in self
            .index
            .claimable_jobs(JobKind::SparkCopy, None, MAX_WAITING)
            .await?
        {
            let why = "no Spark worker took it, so icefront makes the copy itself";
            if (job.started_at.unwrap_or(job.created_at) + PATIENCE).has_passed()
                && self.index.fail_job(job.id, why).await?
            {
                self.end_spark_job(&job, None).await?;
            }
        }
        Ok(())
    }
}
