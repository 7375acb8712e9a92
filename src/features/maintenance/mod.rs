//! Maintenance: its standing setting, and asking for a plan or a job.
//!
//! | File | Its job |
//! |---|---|
//! | `survey` | keeps each table's figures, and queues a job where a setting reaches a table in need |
//! | `worker` | claims jobs, and takes each through its tables |
//! | `steps` | does, or plans, what one table needs |
//! | `drafts` | makes the bodies of the commits |

pub mod cli;
pub(crate) mod drafts;
mod steps;
mod survey;
pub mod types;
mod worker;

use std::sync::Arc;

use http::StatusCode;
use icefront_core::access::{Access, Permit};
use icefront_core::audit::{Effect, Verb};
use icefront_core::catalog::{Dataset, Object, ObjectId, ObjectKind, ObjectPath};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::jobs::{Job, JobKind, Requester};
use icefront_core::maintenance::{MaintenanceOptions, MaintenanceSetting, Overrides, TableReport};
use icefront_core::snapshot::RecordWrite;
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_runtime::telemetry::METRICS;

use self::steps::TableRun;
use self::types::{
    MaintenanceTarget, NearestSetting, NewSetting, Run, RunAnswer, Setting, read_options,
};
use crate::authorize::{Authorizer, Call, System};
use crate::commit::Commits;
use crate::components::Components;
use crate::datasets::Datasets;
use crate::features::service::Service;
use crate::http::endpoint::{Reply, endpoints};
use crate::http::input::{Json, Query};
use crate::http::response;
use crate::jobs::Workers;
use crate::load::Loader;

/// A plan reads every manifest of each table, while its caller waits.
const MAX_PLANNED_TABLES: usize = 1000;
/// The most jobs of one workspace that callers have asked for and that have not ended.
const MAX_OPEN_REQUESTS: i64 = 1000;

endpoints! {
    service: MaintenanceService,

    /// Show the nearest setting on or above an object that the caller may see.
    ShowMaintenance {
        route: Get "/maintenance" as "show_maintenance",
        takes: Query<MaintenanceTarget>,
        gives: OK NearestSetting,
        handler: |service, request, query| service.show(request.call, query),
    }

    /// Have the tables at or below an object kept healthy from now on. Needs `MANAGE` on it.
    SetMaintenance {
        route: Put "/maintenance" as "set_maintenance",
        takes: Json<NewSetting>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.set(request.call, body),
    }

    /// Remove the setting on an object. Needs `MANAGE` on it.
    RemoveMaintenance {
        route: Delete "/maintenance" as "remove_maintenance",
        takes: Json<MaintenanceTarget>,
        gives: NO_CONTENT,
        handler: |service, request, body| service.remove(request.call, body),
    }

    /// Queue a job that maintains the tables at or below an object once, or show its plan. Needs
    /// `MANAGE` on the object.
    RunMaintenance {
        route: Post "/maintenance/run" as "run_maintenance",
        takes: Json<Run>,
        gives: ACCEPTED RunAnswer,
        handler: |service, request, body| service.run(request.call, body),
    }
}

pub struct MaintenanceService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    files: Arc<Files>,
    loader: Arc<Loader>,
    commits: Arc<Commits>,
    datasets: Arc<Datasets>,
    workers: Arc<Workers>,
    /// One plan is made at a time, since each may take a job's memory.
    planning: tokio::sync::Mutex<()>,
}

impl Service for MaintenanceService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            files: components.files.clone(),
            loader: components.loader.clone(),
            commits: components.commits.clone(),
            datasets: components.datasets.clone(),
            workers: components.workers.clone(),
            planning: tokio::sync::Mutex::default(),
        })
    }

    async fn reconcile(&self, system: &System) -> Result<()> {
        let failing = self.index.failing_tables().await?;
        let snapshot = system.snapshot();
        let tables = failing.into_iter().filter_map(|id| snapshot.dataset(id));
        let maintained = tables.filter(|table| {
            table.lifecycle.is_live() && snapshot.maintenance_reaching((*table).into()).is_some()
        });
        let count = maintained.count().try_into();
        METRICS.tables_failing.set(count.unwrap_or(i64::MAX));
        Ok(())
    }
}

impl MaintenanceService {
    async fn show(&self, call: &Call, query: MaintenanceTarget) -> Result<NearestSetting> {
        self.index.refresh().await?;
        let find = |access: &Access<'_>| {
            let object = access.object(&query.on)?;
            access.audit_read(object);
            let setting = access.maintenance_reaching(object).and_then(|setting| {
                Some(Setting::new(access.path_of(setting.on)?, setting.options))
            });
            Ok(NearestSetting { setting })
        };
        self.authorizer.read(call, find).await
    }

    async fn set(&self, call: &Call, request: NewSetting) -> Result<()> {
        call.audit_intent([Verb::SetMaintenance.alone()]);
        let keep = request.keep.as_deref();
        let overrides = read_options(keep, request.min_snapshots, request.orphans)?;
        let plan = |access: &Access<'_>| {
            let object = require_maintainable(access, &request.on)?;
            let setting = MaintenanceSetting {
                on: object.id(),
                workspace: access.workspace.id,
                options: overrides.over(MaintenanceOptions::default()),
            };
            Ok((vec![setting.into()], ()))
        };
        self.authorizer.change(call, plan).await?;
        self.survey_anew(call, &request.on).await
    }

    async fn remove(&self, call: &Call, request: MaintenanceTarget) -> Result<()> {
        call.audit_intent([Verb::RemoveMaintenance.alone()]);
        let plan = |access: &Access<'_>| {
            let object = require_maintainable(access, &request.on)?;
            let nearest = access.maintenance_reaching(object);
            if nearest.is_none_or(|setting| setting.on != object.id()) {
                let object = access.describe(object);
                let missing = format!("The {object} has no setting of maintenance of its own");
                return Err(ErrorKind::NotFound.with(missing));
            }
            Ok((vec![RecordWrite::RemoveMaintenanceSetting(object.id())], ()))
        };
        self.authorizer.change(call, plan).await?;
        self.survey_anew(call, &request.on).await
    }

    /// Has the tables at or below an object looked at soon, since their setting has changed.
    async fn survey_anew(&self, call: &Call, on: &ObjectPath) -> Result<()> {
        let ids = |access: &Access<'_>| {
            let tables = access.object(on).map(|object| access.own_tables(object));
            let tables = tables.unwrap_or_default().into_iter();
            tables.map(|table| table.id).collect::<Vec<_>>()
        };
        let tables = self.authorizer.snapshot_view(call).with_access(ids)?;
        call.audit_step_done();
        let marking = self.index.make_surveys_due(&tables).await;
        marking.map_err(|error| {
            let message = "The setting is stored, but a table may go by it only after its next \
                           commit. Send it again";
            error.reworded(ErrorKind::StateUnknown, message)
        })
    }

    async fn run(&self, call: &Call, request: Run) -> Result<Reply<RunAnswer>> {
        let keep = request.keep.as_deref();
        let overrides = read_options(keep, request.min_snapshots, request.orphans)?;
        if !request.dry_run {
            let job = Some(self.queue(call, &request.on, overrides).await?);
            return Ok(RunAnswer { job, tables: None }.into());
        }
        let tables = Some(self.plan(call, &request.on, overrides).await?);
        let answer = RunAnswer { job: None, tables };
        Ok(Reply::Custom(response::json(StatusCode::OK, &answer)))
    }

    async fn queue(&self, call: &Call, on: &ObjectPath, overrides: Overrides) -> Result<ObjectId> {
        call.audit_intent([Verb::Maintain.alone()]);
        let decide = |access: &Access<'_>| {
            let object = require_maintainable(access, on)?;
            let requester = Requester {
                id: access.caller.id,
                name: access.caller.name.to_string(),
            };
            Ok(Job {
                requester: Some(requester),
                overrides,
                ..Job::new(JobKind::Maintenance, access.workspace.id, object.id())
            })
        };
        self.index.refresh().await?;
        let (job, _) = self.authorizer.write(call, decide).await?;
        if self.index.open_requests(job.kind, job.workspace).await? >= MAX_OPEN_REQUESTS {
            return Err(Error::forbidden(format!(
                "A workspace has at most {MAX_OPEN_REQUESTS} jobs waiting. Is a worker running?"
            )));
        }

        self.authorizer.snapshot_view(call).with_access(|access| {
            if let Some(object) = access.visible_by_id(job.on) {
                call.audit_change(object, Verb::Maintain.alone().to(job.id.0));
            }
        })?;
        let events = call.events_to_store(Effect::Done);
        self.index.queue_job(&job, &events).await?;
        self.workers.wake(job.kind);
        Ok(job.id)
    }

    async fn plan(
        &self,
        call: &Call,
        on: &ObjectPath,
        overrides: Overrides,
    ) -> Result<Vec<TableReport>> {
        let decide = |access: &Access<'_>| {
            let tables = access.own_tables(require_maintainable(access, on)?);
            if tables.len() > MAX_PLANNED_TABLES {
                return Err(Error::bad_request(format!(
                    "A plan is for at most {MAX_PLANNED_TABLES} tables. Name a schema or a table, \
                     or see what each needs with `icefront usage`"
                )));
            }
            // A plan has a table's figures, and the paths of its files.
            let permit = |table: &Arc<Dataset>| {
                let permit = access.permit(table, Privilege::Manage)?;
                if access.is_restricted(table) {
                    return Err(access.refusal_of_restricted(table));
                }
                Ok(permit)
            };
            tables
                .into_iter()
                .map(permit)
                .collect::<Result<Vec<Permit>>>()
        };
        self.index.refresh().await?;
        let permits = self.authorizer.read(call, decide).await?;

        let _one_at_a_time = self.planning.lock().await;
        let mut reports = Vec::new();
        for permit in &permits {
            let report = Box::pin(TableRun::plan(self, permit, overrides)).await;
            reports.extend(Some(report).filter(|report| !report.is_empty()));
        }
        Ok(reports)
    }
}

/// Finds a table or a container of the caller's own workspace, which the caller must manage.
pub(crate) fn require_maintainable<'a>(
    access: &Access<'a>,
    path: &ObjectPath,
) -> Result<Object<'a>> {
    let object = access.object(path)?;
    access.require(object, Privilege::Manage)?;
    let is_received = access.receiving_schema(object).is_some()
        || matches!(object, Object::Container(schema) if access.share_at(schema).is_some());
    let why = match object.kind() {
        _ if is_received => "it comes through a share, and its provider maintains it",
        ObjectKind::Workspace | ObjectKind::Catalog | ObjectKind::Schema | ObjectKind::Table => {
            return Ok(object);
        }
        _ => {
            "maintenance is for tables, and for the schemas, catalogs and workspace that hold them"
        }
    };
    Err(Error::bad_request(format!(
        "The {} cannot be maintained: {why}",
        access.describe(object)
    )))
}
