//! The admin API's features, and the lists of their services and commands.
//!
//! A feature is a folder. Its `mod.rs` has its routes and its service, `types.rs` its requests and
//! answers, and `cli.rs` its commands. What it decides without I/O is in `icefront-core`.

mod columns;
mod lists;
mod service;

pub mod as_of;
pub mod audit;
pub mod branches;
pub mod changes;
pub mod dropped;
pub mod erasures;
pub mod grants;
pub mod groups;
pub mod information;
pub mod jobs;
pub mod ledger;
pub mod lineage;
pub mod maintenance;
pub mod objects;
pub mod operations;
pub mod policy;
pub mod principals;
pub mod resources;
pub mod restrictions;
pub mod rules;
pub mod samples;
pub mod search;
pub mod shares;
pub mod tags;
pub mod undo;
pub mod usage;

use self::lists::{commands, services};
pub use self::service::MountedRoute;
use crate::client::command::{RemoteArgs, RemoteSubcommand};

services! {
    objects: objects::ObjectService,
    search: search::SearchService,
    information: information::InformationService,
    principals: principals::PrincipalService,
    groups: groups::GroupService,
    grants: grants::GrantService,
    policy: policy::PolicyService,
    tags: tags::TagService,
    rules: rules::RuleService,
    restrictions: restrictions::RestrictionService,
    samples: samples::SampleService,
    usage: usage::UsageService,
    maintenance: maintenance::MaintenanceService,
    erasures: erasures::ErasureService,
    jobs: jobs::JobService,
    resources: resources::ResourceService,
    shares: shares::ShareService,
    operations: operations::OperationService,
    undo: undo::UndoService,
    branches: branches::BranchService,
    as_of: as_of::AsOfService,
    ledger: ledger::LedgerService,
    lineage: lineage::LineageService,
    audit: audit::AuditService,
    changes: changes::ChangeService,
    dropped: dropped::DroppedService,
}

commands! {
    /// List the catalogs, schemas, datasets and volumes that you can see
    Tree(RemoteArgs<objects::cli::ShowTree>),
    /// Find objects by a part of a name, column, comment or tag
    Search(RemoteArgs<search::cli::Search>),
    /// Create a catalog, schema or dataset; show, rename, comment on, hand over or drop any object
    Object(RemoteSubcommand<objects::cli::Objects>),
    /// Make volumes, and get keys for their files
    Volume(RemoteSubcommand<resources::cli::Volumes>),
    /// Make, change and list storage credentials
    Credential(RemoteSubcommand<resources::cli::Credentials>),
    /// Make and list external locations
    Location(RemoteSubcommand<resources::cli::Locations>),
    /// Make and list connections to outside sources
    Connection(RemoteSubcommand<resources::cli::Connections>),
    /// Offer, accept, list and end shares between workspaces
    Share(RemoteSubcommand<shares::cli::Shares>),
    /// Make, list, show, disable and re-key principals
    Principal(RemoteSubcommand<principals::cli::Principals>),
    /// Make and drop local groups, and change their members
    Group(RemoteSubcommand<groups::cli::Groups>),
    /// List the local groups, and the issuers' groups that have been named
    Groups(RemoteArgs<groups::cli::ListGroups>),
    /// Give a principal a privilege or a role on an object
    Grant(RemoteArgs<grants::cli::Give>),
    /// Take a grant away
    Revoke(RemoteArgs<grants::cli::Grant>),
    /// List the grants that reach an object
    Grants(RemoteArgs<grants::cli::List>),
    /// List all who may do something to an object, and why
    WhoCan(RemoteArgs<grants::cli::WhoCan>),
    /// Say whether a principal may do something, and why. Exits with 1 if it may not
    Explain(RemoteArgs<grants::cli::Explain>),
    /// Set, list and remove tags on objects and columns
    Tag(RemoteSubcommand<tags::cli::Tags>),
    /// Set, list and remove rules on what a write may do
    Rule(RemoteSubcommand<rules::cli::Rules>),
    /// Judge a table or a branch by its expectations. Exits with 1 if one that refuses does not pass
    Quality(RemoteArgs<rules::cli::Quality>),
    /// Set, list and remove row filters and masks
    Restriction(RemoteSubcommand<restrictions::cli::Restrictions>),
    /// Remove rows from every file that holds them, or show the plan for that
    Erase(RemoteArgs<erasures::cli::Erase>),
    /// Show some rows of a table
    Sample(RemoteArgs<samples::cli::Sample>),
    /// Show what tables cost, when they were last used, and which need care
    Usage(RemoteArgs<usage::cli::Usage>),
    /// Compact tables, expire their history and delete unused files, or show the plan for that
    Maintain(RemoteArgs<maintenance::cli::Maintain>),
    /// Set, show and remove the standing setting that keeps tables maintained
    Maintenance(RemoteSubcommand<maintenance::cli::Settings>),
    /// List, show and cancel jobs
    Job(RemoteSubcommand<jobs::cli::Jobs>),
    /// Keep a workspace's groups, grants, rules, restrictions and tags in TOML files
    Policy(RemoteSubcommand<policy::cli::PolicyCommand>),
    /// Open, look up, renew, close and undo operations
    Operation(RemoteSubcommand<operations::cli::Operations>),
    /// Make, list, compare, publish and drop branches of a catalog
    Branch(RemoteSubcommand<branches::cli::Branches>),
    /// Say which tables can be shown as they were at a time. Exits with 1 if one cannot
    AsOf(RemoteArgs<as_of::cli::AsOf>),
    /// List a table's snapshots, each with its operation and person
    WhoWrote(RemoteArgs<ledger::cli::WhoWrote>),
    /// List what a dataset was made from, and what was made from it
    Lineage(RemoteArgs<lineage::cli::Lineage>),
    /// List commits, newest first
    Ledger(RemoteArgs<ledger::cli::Ledger>),
    /// List the changes to the datasets that you may read, or follow them as they come
    Changes(RemoteArgs<changes::cli::Changes>),
    /// Have those changes posted to an address
    Webhook(RemoteSubcommand<changes::cli::Webhooks>),
    /// List access events, newest first
    Events(RemoteArgs<audit::cli::Events>),
    /// List, undrop and purge dropped datasets
    Dropped(RemoteSubcommand<dropped::cli::Dropped>),
}

#[cfg(test)]
mod tests {
    use icefront_core::audit::AccessEvent;

    use super::Features;
    use crate::http::endpoint::RouteKind;
    use crate::http::spec::HttpVerb;

    #[test]
    fn the_audit_counts_every_admin_read_without_secrets_as_browsing() {
        let mut reads: Vec<_> = Features::routes()
            .iter()
            .map(|mounted| mounted.route)
            .filter(|route| route.spec.verb == HttpVerb::Get && route.kind != RouteKind::Secret)
            .map(|route| route.spec.name)
            .collect();
        reads.sort_unstable();
        assert_eq!(reads, AccessEvent::BROWSING_ACTIONS);
    }
}
