//! Erasures: removing some rows from every file that holds them.
//!
//! | File | Its job |
//! |---|---|
//! | `worker` | takes a job through its tables |
//! | `table` | finds, rewrites, expires and deletes in one table, until a look finds nothing |
//! | `branches` | keeps the catalog's branches readable and publishable meanwhile |
//! | `drafts` | makes the bodies of the commits |

mod branches;
pub mod cli;
mod drafts;
mod table;
pub mod types;
mod worker;

use std::sync::Arc;

use http::StatusCode;
use icefront_core::access::Access;
use icefront_core::audit::{Effect, Verb};
use icefront_core::catalog::{ObjectId, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_core::filter::Filter;
use icefront_core::jobs::{Job, JobKind, JobResult, Requester, Task};
use icefront_core::maintenance::ErasureTarget;
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::Config;

use self::table::TableErasure;
use self::types::{ErasureAnswer, NewErasure};
use super::service::Service;
use crate::auth::Keys;
use crate::authorize::{Authorizer, Call, SnapshotView};
use crate::commit::Commits;
use crate::components::Components;
use crate::copies::Copies;
use crate::datasets::Datasets;
use crate::features::maintenance::MaintenanceService;
use crate::http::endpoint::{Reply, endpoints};
use crate::http::input::Json;
use crate::http::response;
use crate::jobs::Workers;
use crate::load::Loader;

const MAX_TABLES: usize = 10_000;
/// The most erasures of one workspace that have not ended.
const MAX_OPEN: i64 = 1000;

endpoints! {
    service: ErasureService,

    /// Queue a job that erases matching rows from all files of the tables at or below an object, or show its plan. Needs `MANAGE` and `TABLE_WRITE_DATA` on the object.
    Erase {
        route: Post "/erasures" as "erase",
        takes: Json<NewErasure>,
        gives: ACCEPTED ErasureAnswer,
        handler: |service, request, body| service.erase(request.call, body),
    }
}

pub struct ErasureService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    files: Arc<Files>,
    loader: Arc<Loader>,
    commits: Arc<Commits>,
    datasets: Arc<Datasets>,
    copies: Arc<Copies>,
    workers: Arc<Workers>,
    keys: Arc<Keys>,
    maintenance: MaintenanceService,
    /// One plan is made at a time, since each may take a job's memory.
    planning: tokio::sync::Mutex<()>,
}

impl Service for ErasureService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            files: components.files.clone(),
            loader: components.loader.clone(),
            commits: components.commits.clone(),
            datasets: components.datasets.clone(),
            copies: components.copies.clone(),
            workers: components.workers.clone(),
            keys: components.keys.clone(),
            maintenance: MaintenanceService::new(components)?,
            planning: tokio::sync::Mutex::default(),
        })
    }
}

impl ErasureService {
    async fn erase(&self, call: &Call, request: NewErasure) -> Result<Reply<ErasureAnswer>> {
        let filter = Filter::parse_for_erasure(&request.r#where)?;
        if !request.dry_run {
            call.audit_intent([Verb::Erase.alone().to(filter.without_values())]);
        }
        let decide = |access: &Access<'_>| {
            let object = access.object(&request.on)?;
            access.require_erasable(object)?;
            Ok((object.id(), access.caller.clone()))
        };
        self.index.refresh().await?;
        let (on, caller) = self.authorizer.read(call, decide).await?;
        let targets = self
            .targets(&self.authorizer.snapshot_view(call), on)
            .await?;
        if !request.dry_run {
            let job = Some(self.queue(call, &request.on, &filter).await?);
            return Ok(ErasureAnswer { job, tables: None }.into());
        }

        let _one_at_a_time = self.planning.lock().await;
        let mut tables = Vec::new();
        for target in &targets {
            tables.extend(Box::pin(TableErasure::new(self, target, &filter, &caller).plan()).await);
        }
        if tables.is_empty() {
            return Err(Error::bad_request(no_table_has(&filter)));
        }
        let answer = ErasureAnswer {
            job: None,
            tables: Some(tables),
        };
        Ok(Reply::Custom(response::json(StatusCode::OK, &answer)))
    }

    async fn queue(&self, call: &Call, on: &ObjectPath, filter: &Filter) -> Result<ObjectId> {
        let encrypted = self.keys.encrypt(filter.text())?;
        let plan = |access: &Access<'_>| {
            let object = access.object(on)?;
            access.require_erasable(object)?;
            let caller = access.caller.clone();
            let job = Job {
                requester: Some(Requester {
                    id: caller.id,
                    name: caller.name.to_string(),
                }),
                task: Some(Task::Erasure {
                    filter: encrypted.clone(),
                    caller,
                }),
                result: JobResult {
                    r#where: Some(filter.without_values().to_owned()),
                    tables: Vec::new(),
                },
                ..Job::new(JobKind::Erasure, access.workspace.id, object.id())
            };
            // The job acts as a stored principal.
            Ok((access.writes_to_create_principal(&access.caller)?, job))
        };
        let job = self.authorizer.change(call, plan).await?;
        if self.index.open_requests(job.kind, job.workspace).await? >= MAX_OPEN {
            return Err(Error::forbidden(format!(
                "A workspace has at most {MAX_OPEN} erasures waiting. Is a worker running?"
            )));
        }
        self.authorizer.snapshot_view(call).with_access(|access| {
            if let Some(object) = access.visible_by_id(job.on) {
                call.audit_change(
                    object,
                    Verb::Erase.alone().to(format!(
                        "{} where {}",
                        job.id.0,
                        filter.without_values()
                    )),
                );
            }
        })?;
        self.index
            .queue_job(&job, &call.events_to_store(Effect::Done))
            .await?;
        self.workers.wake(job.kind);
        Ok(job.id)
    }

    /// All that an erasure at an object reaches, as a caller may erase it now.
    async fn targets(&self, view: &SnapshotView, on: ObjectId) -> Result<Vec<ErasureTarget>> {
        let predecessors = self.index.predecessors(on).await?;
        let predecessors: Vec<_> = predecessors.into_iter().map(|(id, _)| id).collect();
        let (workspace, candidates) =
            view.with_access(|access| (access.workspace.id, access.erasure_candidates(on)))?;
        let mut names = self.index.former_names(workspace, candidates).await?;
        for former in self.index.former_containers(workspace).await? {
            names.note_container(&former);
        }
        let targets =
            view.with_access(|access| access.erasure_targets(on, &predecessors, &names))??;
        if targets.len() > MAX_TABLES {
            return Err(Error::bad_request(format!(
                "An erasure reaches at most {MAX_TABLES} tables. Name a catalog or a schema"
            )));
        }
        Ok(targets)
    }
}

fn no_table_has(filter: &Filter) -> String {
    let columns: Vec<_> = filter
        .columns()
        .iter()
        .map(|name| format!("{name:?}"))
        .collect();
    format!(
        "No table there has all of these columns: {}",
        columns.join(", ")
    )
}
