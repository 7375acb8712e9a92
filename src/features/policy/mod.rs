//! Policies: a workspace's set-up as one document, which is exported, planned and applied. Each kind
//! of entry has a file that compares it with what is stored.

mod apply;
pub mod cli;
mod comments;
mod export;
mod export_file;
mod file;
mod grants;
mod groups;
mod maintenance;
mod namespaces;
mod plan;
mod position;
mod principals;
mod resources;
mod restrictions;
mod rules;
mod tags;
pub mod types;

use std::sync::Arc;

use icefront_index::Index;
use icefront_runtime::config::Config;

use self::types::{Difference, Policy, PolicyExport};
use crate::authorize::Authorizer;
use crate::components::Components;
use crate::datasets::Datasets;
use crate::features::columns::ColumnReader;
use crate::features::grants::GrantService;
use crate::features::groups::GroupService;
use crate::features::principals::lookup::PrincipalLookup;
use crate::features::resources::ResourceService;
use crate::features::restrictions::RestrictionService;
use crate::features::rules::RuleService;
use crate::features::service::Service;
use crate::features::tags::TagService;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing};

endpoints! {
    service: PolicyService,

    /// List all that a policy can say of the workspace. Needs `MANAGE` or `policy-reader` on it.
    ExportPolicy {
        route: Get "/policy" as "export_policy",
        takes: Nothing,
        gives: OK PolicyExport,
        handler: |service, request, ()| service.export(request.call),
    }

    /// Show what a policy would change. Needs `MANAGE` or `policy-reader` on the workspace.
    PlanPolicy {
        route: Post "/policy/plan" as "plan_policy",
        takes: Json<Policy>,
        gives: OK Difference,
        handler: |service, request, body| service.plan(request.call, body),
    }

    /// Apply a policy: first its objects, and then the rest in one transaction, or if that makes over
    /// 2,000 changes, in steps that fail closed. Needs `MANAGE` on the workspace.
    ApplyPolicy {
        route: Post "/policy/apply" as "apply_policy",
        takes: Json<Policy>,
        gives: OK Difference,
        handler: |service, request, body| service.apply(request.call, body),
    }
}

/// Exports, plans and applies policies. It checks each item through the service of that item's own
/// feature.
pub struct PolicyService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    columns: ColumnReader,
    datasets: Arc<Datasets>,
    principals: PrincipalLookup,
    resources: ResourceService,
    grants: GrantService,
    groups: GroupService,
    rules: RuleService,
    restrictions: RestrictionService,
    tags: TagService,
}

impl Service for PolicyService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            columns: ColumnReader::new(components),
            datasets: components.datasets.clone(),
            principals: PrincipalLookup::new(components),
            resources: ResourceService::new(components)?,
            grants: GrantService::new(components)?,
            groups: GroupService::new(components)?,
            rules: RuleService::new(components)?,
            restrictions: RestrictionService::new(components)?,
            tags: TagService::new(components)?,
        })
    }
}
