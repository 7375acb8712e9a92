//! The queue of jobs, and the leases under which workers run them.

use std::cmp::Reverse;
use std::time::Duration;

use icefront_core::audit::AccessEvent;
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;
use icefront_core::jobs::{Job, JobKind, JobLease, JobResult, JobStatus, Progress};
use icefront_core::time::Millis;
use uuid::Uuid;

use super::access_events;
use crate::Index;
use crate::database::Durability;
use crate::sql::{Conditions, Query, Row, Value, int, json, maybe_text, query, text, time};

/// How many objects one statement is about.
const OBJECTS_AT_ONCE: usize = 1000;
const SELECT: &str = "SELECT id, workspace_id, kind, object_id, requester, overrides, task, status, \
    attempts, progress, result, error, created_at, started_at, ended_at FROM jobs";
/// What makes a job one that has ended at `$1`, with the status `$2` and the error `$3`.
const END: &str = "ended_at = $1, status = $2, error = $3, \
    task = NULL, open_key = NULL, lease = NULL, claimable_at = NULL";

/// Which jobs to list.
pub struct JobFilter {
    pub workspace: ObjectId,
    /// Only those on one of these objects, unless it is empty.
    pub objects: Vec<ObjectId>,
    pub status: Option<JobStatus>,
    pub before: Option<ObjectId>,
    pub limit: u32,
}

fn read(row: &Row) -> sqlx::Result<Job> {
    Ok(Job {
        id: row.parse("id")?,
        workspace: row.parse("workspace_id")?,
        kind: row.parse("kind")?,
        on: row.parse("object_id")?,
        requester: row.json("requester")?,
        overrides: row.json("overrides")?,
        task: row.json("task")?,
        status: row.parse("status")?,
        attempts: row.int("attempts")?,
        progress: row.json("progress")?,
        result: row.json("result")?,
        error: row.maybe("error")?,
        created_at: row.time("created_at")?,
        started_at: row.maybe_time("started_at")?,
        ended_at: row.maybe_time("ended_at")?,
    })
}

fn insert(job: &Job, open_key: Option<&str>) -> Query {
    let insert = "INSERT INTO jobs (id, workspace_id, kind, object_id, requester, overrides, \
        status, open_key, progress, result, created_at, claimable_at, task) \
        VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $11, $12) ON CONFLICT DO NOTHING";
    let values = [
        text(job.id),
        text(job.workspace),
        text(job.kind),
        text(job.on),
        job.requester.as_ref().map_or(Value::Text(None), json),
        json(&job.overrides),
        text(job.status),
        maybe_text(open_key),
        json(&job.progress),
        json(&job.result),
        time(job.created_at),
        job.task.as_ref().map_or(Value::Text(None), json),
    ];
    query(insert, values)
}

/// The first values of a statement with [`END`].
fn ending(error: Option<&str>) -> impl Iterator<Item = Value> + use<> {
    let status = error.map_or(JobStatus::Done, |_| JobStatus::Failed);
    [time(Millis::now()), text(status), maybe_text(error)].into_iter()
}

impl Index {
    /// Queues a caller's job, with the audit's events about that.
    pub async fn queue_job(&self, job: &Job, events: &[AccessEvent]) -> Result<()> {
        let mut statements = vec![insert(job, None)];
        statements.extend(access_events::insert(events));
        self.execute_all(statements, Durability::Synced).await?;
        Ok(())
    }

    /// Queues a job of icefront's own, unless one of its kind is open for its object or its
    /// copy. Returns the id of the one that is open, if that has not just ended.
    pub async fn queue_job_once(&self, job: &Job) -> Result<Option<ObjectId>> {
        let key = format!("{}/{}", job.kind, job.copy().unwrap_or(job.on));
        if self.execute(insert(job, Some(&key))).await? == 1 {
            return Ok(Some(job.id));
        }
        let select = query("SELECT id FROM jobs WHERE open_key = $1", [text(key)]);
        self.select_optional(select, |row| row.parse("id")).await
    }

    pub async fn job(&self, workspace: ObjectId, id: ObjectId) -> Result<Option<Job>> {
        let select = format!("{SELECT} WHERE id = $1 AND workspace_id = $2");
        let select = query(&select, [text(id), text(workspace)]);
        self.select_optional(select, read).await
    }

    /// Returns jobs, newest first.
    pub async fn jobs(&self, filter: &JobFilter) -> Result<Vec<Job>> {
        if filter.objects.is_empty() {
            return self.jobs_on(&[], filter).await;
        }
        let mut jobs = Vec::new();
        for some in filter.objects.chunks(OBJECTS_AT_ONCE) {
            jobs.extend(self.jobs_on(some, filter).await?);
            jobs.sort_by_key(|job| Reverse(job.id));
            jobs.truncate(filter.limit as usize);
        }
        Ok(jobs)
    }

    async fn jobs_on(&self, objects: &[ObjectId], filter: &JobFilter) -> Result<Vec<Job>> {
        let conditions = Conditions::new("workspace_id = ?", text(filter.workspace))
            .and_list("object_id IN (?)", objects.iter().map(text))
            .and("status = ?", filter.status.map(text))
            .and("id < ?", filter.before.map(text));
        let select = format!(
            "{SELECT} WHERE {} ORDER BY id DESC LIMIT {}",
            conditions.clause(),
            filter.limit
        );
        self.select(query(&select, conditions.values), read).await
    }

    /// Returns the jobs of a kind that are queued or have lost their worker, those that have waited
    /// longest first.
    pub async fn claimable_jobs(
        &self,
        kind: JobKind,
        workspace: Option<ObjectId>,
        limit: u32,
    ) -> Result<Vec<Job>> {
        let conditions = Conditions::new("kind = ?", text(kind))
            .and("claimable_at <= ?", Some(time(Millis::now())))
            .and("workspace_id = ?", workspace.map(text));
        let select = format!(
            "{SELECT} WHERE {} ORDER BY claimable_at LIMIT {limit}",
            conditions.clause()
        );
        self.select(query(&select, conditions.values), read).await
    }

    /// Takes a claimable job for `term`. `None` if another worker has been quicker.
    pub async fn claim_job(&self, job: &Job, term: Duration) -> Result<Option<JobLease>> {
        let lease = JobLease {
            job: job.id,
            token: Uuid::new_v4(),
        };
        let now = Millis::now();
        let claim = "UPDATE jobs SET status = 'running', lease = $1, claimable_at = $2, \
            attempts = attempts + 1, started_at = COALESCE(started_at, $3) \
            WHERE id = $4 AND attempts = $5 AND claimable_at <= $3";
        let values = [
            text(lease.token),
            time(now + term),
            time(now),
            text(job.id),
            int(job.attempts),
        ];
        Ok((self.execute(query(claim, values)).await? == 1).then_some(lease))
    }

    /// Stores a job's progress, and its result so far if that has changed, and renews its lease.
    /// Returns false if the job has been cancelled, or another worker has it.
    pub async fn renew_job(
        &self,
        lease: JobLease,
        term: Duration,
        progress: &Progress,
        result: Option<&JobResult>,
    ) -> Result<bool> {
        let renew = "UPDATE jobs SET claimable_at = $1, progress = $2, \
            result = COALESCE($3, result) WHERE id = $4 AND lease = $5";
        let values = [
            time(Millis::now() + term),
            json(progress),
            result.map_or(Value::Text(None), json),
            text(lease.job),
            text(lease.token),
        ];
        let renewing = self.execute_all(vec![query(renew, values)], Durability::Unsynced);
        Ok(renewing.await? == [1])
    }

    /// Ends a job, as failed if there is an error. Returns false if its lease is another's.
    pub async fn end_job(
        &self,
        lease: JobLease,
        progress: &Progress,
        result: &JobResult,
        error: Option<&str>,
    ) -> Result<bool> {
        let end = format!(
            "UPDATE jobs SET {END}, progress = $4, result = $5 WHERE id = $6 AND lease = $7"
        );
        let values = [
            json(progress),
            json(result),
            text(lease.job),
            text(lease.token),
        ];
        Ok(self
            .execute(query(&end, ending(error).chain(values)))
            .await?
            == 1)
    }

    /// Queues a job again, for a worker that is stopping. Returns false if its lease is another's.
    pub async fn give_job_back(&self, lease: JobLease) -> Result<bool> {
        let update = "UPDATE jobs SET status = 'queued', lease = NULL, claimable_at = created_at, \
            attempts = attempts - 1 WHERE id = $1 AND lease = $2";
        let update = query(update, [text(lease.job), text(lease.token)]);
        Ok(self.execute(update).await? == 1)
    }

    /// Fails a job that has not ended, whoever has it. Returns whether it was open.
    pub async fn fail_job(&self, id: ObjectId, error: &str) -> Result<bool> {
        let end = format!("UPDATE jobs SET {END} WHERE id = $4 AND ended_at IS NULL");
        let values = ending(Some(error)).chain([text(id)]);
        Ok(self.execute(query(&end, values)).await? == 1)
    }

    /// Returns how many of a workspace's jobs of a kind that callers asked for have not ended.
    pub async fn open_requests(&self, kind: JobKind, workspace: ObjectId) -> Result<i64> {
        let select = "SELECT COUNT(*) AS n FROM jobs WHERE kind = $1 AND claimable_at IS NOT NULL \
            AND workspace_id = $2 AND requester IS NOT NULL";
        let select = query(select, [text(kind), text(workspace)]);
        self.select_one(select, |row| row.int("n")).await
    }

    /// Returns since when the job of a kind that has waited longest for a worker has done so.
    pub async fn waiting_since(&self, kind: JobKind) -> Result<Option<Millis>> {
        let select = "SELECT MIN(claimable_at) AS since FROM jobs \
            WHERE kind = $1 AND claimable_at <= $2";
        let select = query(select, [text(kind), time(Millis::now())]);
        self.select_one(select, |row| row.maybe_time("since")).await
    }

    pub async fn prune_jobs(&self, ended_before: Millis) -> Result<()> {
        self.prune("jobs", "id", "ended_at < $1", time(ended_before))
            .await
    }
}
