//! Takes OpenLineage's run events, and finds the objects that their datasets stand for.

use std::collections::BTreeSet;

use icefront_core::access::Access;
use icefront_core::catalog::{Location, Object, ObjectId, fold};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::mounts::At;
use icefront_core::operations::OperationId;
use icefront_index::ReportedRun;
use icefront_runtime::telemetry::METRICS;

use super::LineageService;
use super::types::{EventDataset, EventQuery, EventTaken, RunEvent};
use crate::authorize::Call;

const MAX_DATASETS: usize = 10_000;

impl LineageService {
    pub(super) async fn take_event(
        &self,
        call: &Call,
        query: EventQuery,
        event: RunEvent,
    ) -> Result<EventTaken> {
        let total = event.inputs.len() + event.outputs.len();
        if total > MAX_DATASETS {
            return Err(Error::bad_request(format!(
                "An event has at most {MAX_DATASETS} inputs and outputs"
            )));
        }
        let Some(run) = &event.run else {
            let note = |access: &Access<'_>| {
                access.audit_read(access.workspace);
                Ok(count(0, total))
            };
            return self.authorizer.read(call, note).await;
        };

        let id: OperationId = run.run_id.parse().map_err(|why: Error| {
            Error::bad_request(format!(
                "`runId` must do as an operation id. {}",
                why.message
            ))
        })?;

        self.index.refresh().await?;
        let find = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            // A shared engine's event may come when its operation has been closed.
            access.without_operation_limit(|access| {
                let finder = Finder::new(access, &query)?;
                let inputs = finder.find_all(&event.inputs, Privilege::ReadData);
                let outputs = finder.find_all(&event.outputs, Privilege::WriteData);
                let matched = inputs.len() + outputs.len();
                let run = ReportedRun {
                    workspace: access.workspace.id,
                    reporter: access.caller.id,
                    id: id.clone(),
                    inputs: BTreeSet::from_iter(inputs),
                    outputs: BTreeSet::from_iter(outputs),
                    is_complete: event.event_type.as_deref() == Some("COMPLETE"),
                };
                Ok((run, matched))
            })
        };
        let (run, matched) = self.authorizer.read(call, find).await?;
        self.index.store_run(&run).await?;
        Ok(count(matched, total))
    }
}

fn count(matched: usize, total: usize) -> EventTaken {
    let passed_over = total - matched;
    for (result, number) in [("matched", matched), ("passed_over", passed_over)] {
        METRICS
            .openlineage_datasets
            .with_label_values(&[result])
            .inc_by(number as u64);
    }
    EventTaken {
        matched,
        passed_over,
    }
}

/// Finds an event's datasets, on the mount that its engine used.
struct Finder<'a, 'q> {
    access: Access<'a>,
    /// What the engine calls its mount.
    alias: Option<&'q str>,
    /// The mount's catalog, if it is of one alone.
    catalog: Option<&'q str>,
}

impl<'a, 'q> Finder<'a, 'q> {
    fn new(access: &Access<'a>, query: &'q EventQuery) -> Result<Self> {
        let warehouse = query.warehouse.as_deref().unwrap_or_default();
        let (place, mount) = warehouse
            .split_once('@')
            .map_or((warehouse, None), |(place, at)| (place, Some(at)));
        let (workspace, catalog) = place
            .split_once('/')
            .map_or((place, None), |(workspace, catalog)| {
                (workspace, Some(catalog))
            });
        let is_here = place.is_empty() || fold(workspace) == fold(access.workspace.name.as_str());
        if !is_here || catalog.is_some_and(|name| access.container(&[name.to_owned()]).is_err()) {
            return Err(ErrorKind::NoSuchWarehouse
                .with(format!("This workspace has no warehouse {place:?}")));
        }
        let access = match mount.map(|text| access.find_mount(text)).transpose()? {
            Some(At::Branch(id)) => access.clone().on_branch(id)?,
            _ => access.clone(),
        };
        Ok(Self {
            access,
            alias: query.alias.as_deref(),
            catalog,
        })
    }

    fn find_all(&self, datasets: &[EventDataset], privilege: Privilege) -> Vec<ObjectId> {
        let found = datasets.iter().filter_map(|dataset| self.find(dataset));
        let allowed =
            found.filter(|object| object.holds_data() && self.access.held(*object).has(privilege));
        allowed.map(Object::id).collect()
    }

    /// A dataset in storage is found only by its location, since another catalog may have the same
    /// names.
    fn find(&self, EventDataset { namespace, name }: &EventDataset) -> Option<Object<'a>> {
        let (scheme, address) = namespace.split_once("://").unwrap_or((namespace, ""));
        if [
            "file", "s3", "s3a", "s3n", "gs", "abfs", "abfss", "wasb", "wasbs",
        ]
        .contains(&scheme)
        {
            let location = format!("{scheme}://{address}/{}", name.trim_start_matches('/'));
            return self
                .access
                .object_stored_at(&Location::parse(&location).ok()?);
        }
        self.access
            .connection_to(address, name)
            .or_else(|| self.named(name))
    }

    fn named(&self, name: &str) -> Option<Object<'a>> {
        let mut names: Vec<_> = name.split('.').map(str::to_owned).collect();
        if self
            .alias
            .is_some_and(|alias| names[0].eq_ignore_ascii_case(alias))
        {
            names.splice(..1, self.catalog.map(str::to_owned));
        }
        self.access.visible_by_id(self.access.id_at(&names)?)
    }
}
