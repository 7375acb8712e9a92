//! Branches of a catalog. `icefront_core::branches` has their records, and `load` and `commit` serve
//! their mounts.
//!
//! | File | Its job |
//! |---|---|
//! | `diff` | compares each dataset that a branch changes with `main` |
//! | `judge` | asks the rules and expectations what they would say to one table's rows |
//! | `publish` | makes it all `main`, and finishes a publish that a crash has left |
//! | `end` | removes the refs and the tables of a branch that has ended |

pub mod cli;
mod diff;
mod end;
mod judge;
mod publish;
pub mod types;

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::branches::{Branch, BranchState, BranchStep};
use icefront_core::error::{Error, Result};
use icefront_core::snapshot::Verb;
use icefront_core::time::{Millis, Time};
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::config::Config;
use icefront_upstream::Upstream;

use self::types::{
    BranchDetails, BranchDiff, BranchList, BranchSet, NewBranch, Publish, PublishedBranch,
};
use super::service::Service;
use crate::authorize::{Authorizer, Call, System};
use crate::commit::Commits;
use crate::components::Components;
use crate::datasets::Datasets;
use crate::http::endpoint::endpoints;
use crate::http::input::{Json, Nothing};
use crate::load::Loader;

endpoints! {
    service: BranchService,

    /// List the branches of the catalogs that the caller may see.
    ListBranches {
        route: Get "/branches" as "list_branches",
        takes: Nothing,
        gives: OK BranchList,
        handler: |service, request, ()| service.list(request.call),
    }

    /// Make a branch of a catalog, or set the end of the one with this name. Needs `TABLE_WRITE_DATA` or `TABLE_CREATE` somewhere in the catalog.
    SetBranch {
        route: Put "/branches/{name}" as "set_branch",
        takes: Json<NewBranch>,
        gives: OK BranchSet,
        handler: |service, request, body| service.set(request.call, &request.name()?, body),
    }

    /// Show how a branch differs from `main`, and what would be said to its publish. A table needs `TABLE_READ_DATA`.
    DiffBranch {
        route: Get "/branches/{name}/diff" as "diff_branch",
        takes: Nothing,
        gives: OK BranchDiff,
        handler: |service, request, ()| service.diff(request.call, &request.name()?),
    }

    /// Make all of a branch `main`, or nothing, and end the branch. Needs what each of its changes would need on `main`.
    PublishBranch {
        route: Post "/branches/{name}/publish" as "publish_branch",
        takes: Json<Publish>,
        gives: OK PublishedBranch,
        handler: |service, request, body| service.publish(request.call, &request.name()?, body),
    }

    /// Drop a branch, with its refs and the tables that were made on it. Needs `MANAGE` on its catalog, unless the caller has made it.
    DropBranch {
        route: Delete "/branches/{name}" as "drop_branch",
        takes: Nothing,
        gives: NO_CONTENT,
        handler: |service, request, ()| service.drop_branch(request.call, &request.name()?),
    }
}

pub struct BranchService {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    loader: Arc<Loader>,
    datasets: Arc<Datasets>,
    commits: Arc<Commits>,
    files: Arc<Files>,
}

impl Service for BranchService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            config: components.config.clone(),
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            upstream: components.upstream.clone(),
            loader: components.loader.clone(),
            datasets: components.datasets.clone(),
            commits: components.commits.clone(),
            files: components.files.clone(),
        })
    }

    async fn reconcile(&self, system: &System) -> Result<()> {
        let branches: Vec<_> = system.snapshot().branches().cloned().collect();
        for branch in branches {
            let step = match &branch.state {
                BranchState::Open if branch.expires_at.is_some_and(Millis::has_passed) => self
                    .authorizer
                    .advance_branch(&branch, BranchStep::Expire)
                    .await
                    .map(drop),
                BranchState::Publishing(publication) if publication.until.has_passed() => {
                    self.resume_publish(&branch).await
                }
                BranchState::Ending => self.clear_away(&branch).await,
                BranchState::Open | BranchState::Publishing(_) => Ok(()),
            };
            if let Err(error) = step {
                tracing::warn!(branch = %branch.name, "a branch will be seen to again: {error}");
            }
        }
        Ok(())
    }
}

impl BranchService {
    async fn list(&self, call: &Call) -> Result<BranchList> {
        let list = |access: &Access<'_>| {
            access.audit_read(access.workspace);
            Ok(BranchList {
                branches: access
                    .branches()
                    .map(|branch| details(access, branch))
                    .collect(),
            })
        };
        self.index.refresh().await?;
        self.authorizer.read(call, list).await
    }

    async fn set(&self, call: &Call, name: &str, request: NewBranch) -> Result<BranchSet> {
        call.audit_intent([Verb::CreateBranch.alone().to(name)]);
        let name = Branch::parse_name(name)?;
        let expires_at = request.expires_at.map(|Time(at)| at);
        if let Some(past) = expires_at.filter(|at| at.has_passed()) {
            return Err(Error::bad_request(format!(
                "`expires_at` is {past}, which has passed"
            )));
        }

        let plan = |access: &Access<'_>| {
            let catalog = access.container(&request.on)?;
            let existing = access
                .branch_named(name.as_str())
                .ok()
                .filter(|branch| branch.catalog == catalog.id);
            let branch = match existing {
                Some(existing) => {
                    access.require_owner_of(existing)?;
                    Branch {
                        expires_at,
                        ..Branch::clone(existing)
                    }
                }
                None => access.new_branch(name.clone(), catalog, expires_at)?,
            };
            let mut writes = access.writes_to_create_principal(&access.caller)?;
            let mut set = BranchSet {
                branch: details(access, &branch),
                is_new: existing.is_none(),
            };
            set.branch
                .owner
                .get_or_insert_with(|| access.caller.name.to_string());
            writes.push(branch.into());
            Ok((writes, set))
        };
        self.authorizer.change(call, plan).await
    }

    async fn drop_branch(&self, call: &Call, name: &str) -> Result<()> {
        call.audit_intent([Verb::DropBranch.alone().was(name)]);
        let plan = |access: &Access<'_>| {
            let branch = access.branch_named(name)?;
            access.require_owner_of(branch)?;
            branch.require_open()?;
            let ended = branch.entering(BranchState::Ending);
            Ok((vec![ended.clone().into()], ended))
        };
        let ended = self.authorizer.change(call, plan).await?;
        self.try_to_clear_away(&ended).await;
        Ok(())
    }
}

fn details(access: &Access<'_>, branch: &Branch) -> BranchDetails {
    let on = access.path_of(branch.catalog).unwrap_or_default();
    BranchDetails {
        id: branch.id,
        name: branch.name.clone(),
        warehouse: format!("{}/{}@{}", access.workspace.name, on.concat(), branch.name),
        on: on.into(),
        owner: access.principal_name(branch.owner).map(str::to_owned),
        created_at: branch.created_at.into(),
        expires_at: branch.expires_at.map(Time),
        is_being_published: branch.publication().is_some(),
    }
}
