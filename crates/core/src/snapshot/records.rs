//! The list of the Index's records, with their fields in the snapshot and their verbs in the audit.
//!
//! To add a kind of record:
//!
//! 1. Write its module in this crate, with an `impl Record`.
//! 2. In this file, add its line to `with_records!`, its field to [`IndexSnapshot`], and any words
//!    of its own to [`Verb`].
//! 3. In `icefront-index`, add a migration, and a file in `tables/` with an `impl StoredRecord`.
//! 4. Say in `footprint.rs` how much memory it takes, and give it a quota in `access/quotas.rs`.
//!
//! It is then stored, replicated, journaled, audited, and removed with its object.

use std::sync::Arc;

use imbl::{OrdMap, OrdSet};
use uuid::Uuid;

use crate::branches::{Branch, Branched};
use crate::catalog::{
    Container, Dataset, Location, Name, NameKey, ObjectId, OperationKey, PrincipalId,
};
use crate::feed::Webhook;
use crate::grants::Grant;
use crate::maintenance::MaintenanceSetting;
use crate::mounts::Names;
use crate::operations::Operation;
use crate::principals::Principal;
use crate::rebuilds::{ReleasedName, Slot};
use crate::resources::Resource;
use crate::restrictions::Restriction;
use crate::rules::Rule;
use crate::shares::Share;
use crate::tags::Tag;
use crate::time::Millis;

/// Calls the macro `$declare` with the list of records. This crate declares `RecordWrite` from the
/// list, and `icefront-index` its list of tables.
///
/// Each line has a record's type, which also names the variant of `RecordWrite` that stores it, and
/// then the variant that removes it. A record comes after those that its table has foreign keys to,
/// since a recovery stores records in this order.
#[macro_export]
macro_rules! with_records {
    ($declare:ident) => {
        $declare! {
            catalog::Container, RemoveContainer;
            snapshot::FormerName, RemoveFormerName;
            catalog::Dataset, RemoveDataset;
            resources::Resource, RemoveResource;
            shares::Share, RemoveShare;
            principals::Principal, RemovePrincipal;
            grants::Grant, RemoveGrant;
            operations::Operation, RemoveOperation;
            rebuilds::ReleasedName, RemoveReleasedName;
            rules::Rule, RemoveRule;
            tags::Tag, RemoveTag;
            feed::Webhook, RemoveWebhook;
            maintenance::MaintenanceSetting, RemoveMaintenanceSetting;
            restrictions::Restriction, RemoveRestriction;
            branches::Branch, RemoveBranch;
            branches::Branched, RemoveBranched;
        }
    };
}

/// Identifies one state of the Index.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Version {
    pub number: i64,
    /// A random number, since a restored Index uses the same version numbers again.
    pub token: i64,
}

/// Every record at one version of the Index, with the look-up tables that requests need.
///
/// The maps are persistent: a copy shares all that a write leaves alone, so a new version costs
/// only as much as the write.
#[derive(Clone, Default)]
#[cfg_attr(any(test, feature = "testing"), derive(PartialEq))]
pub struct IndexSnapshot {
    pub version: Version,

    pub(crate) containers: OrdMap<ObjectId, Arc<Container>>,
    pub(crate) datasets: OrdMap<ObjectId, Arc<Dataset>>,
    pub(crate) resources: OrdMap<ObjectId, Arc<Resource>>,
    /// The names that are claimed in each container. Workspaces are under [`ObjectId::NONE`].
    pub(crate) children: OrdMap<ObjectId, OrdMap<NameKey, ObjectId>>,
    /// The storage locations of schemas, datasets, volumes and external locations.
    pub(crate) locations: OrdSet<(Location, ObjectId)>,
    /// Staged creates, by their tables' Iceberg UUIDs.
    pub(crate) stages: OrdMap<Uuid, ObjectId>,
    /// The datasets in a temporary state, by when the reconciler must look at them.
    pub(crate) due: OrdSet<(Millis, ObjectId)>,
    /// The names of the removed catalogs and schemas that a dataset has outlived.
    pub(crate) former_names: OrdMap<ObjectId, Name>,

    pub(crate) shares: OrdMap<ObjectId, Arc<Share>>,
    /// Accepted shares, by the recipient's schema.
    pub(crate) shares_by_schema: OrdMap<ObjectId, Arc<Share>>,
    /// For each accepted share: what is shared, the recipient, and the recipient's schema.
    pub(crate) accepted_shares: OrdSet<[ObjectId; 3]>,

    pub(crate) principals: OrdMap<PrincipalId, Arc<Principal>>,
    /// Principals, by workspace and name key.
    pub(crate) principal_names: OrdMap<(ObjectId, String), PrincipalId>,
    /// Each member, with a local group that it is in.
    pub(crate) memberships: OrdSet<(PrincipalId, PrincipalId)>,
    /// For each local group with a temporary member: when the first membership ends.
    pub(crate) membership_ends: OrdMap<PrincipalId, Millis>,
    /// The principals that are marked `require_operation`.
    pub(crate) executors: OrdSet<PrincipalId>,

    /// Grants, by object and grantee. One that has ended stays until the reconciler removes it.
    pub(crate) grants: OrdMap<(ObjectId, PrincipalId), Arc<[Grant]>>,
    /// Temporary grants, by when they end.
    pub(crate) grant_ends: OrdSet<(Millis, Grant)>,
    /// The id paths of the listed objects that each principal owns or has a grant on. The first two
    /// ids of a path are in the key, and the third is in the set.
    pub(crate) holdings: OrdMap<(PrincipalId, [ObjectId; 2]), OrdSet<ObjectId>>,

    /// The open operations. One that has ended is only in the database.
    pub(crate) operations: OrdMap<OperationKey, Arc<Operation>>,
    /// Open operations, by executor and target key.
    pub(crate) operations_by_target: OrdMap<(PrincipalId, String), OperationKey>,
    pub(crate) operations_by_executor: OrdSet<(PrincipalId, OperationKey)>,

    pub(crate) released_names: OrdMap<Slot, Arc<ReleasedName>>,

    pub(crate) rules: OrdMap<ObjectId, Arc<Rule>>,
    pub(crate) rules_by_object: OrdMap<ObjectId, Arc<[Arc<Rule>]>>,

    /// Tags, by their objects' ids and their own.
    pub(crate) tags: OrdMap<[ObjectId; 2], Arc<Tag>>,
    /// The keys of the tags that are [unbound](Tag::is_unbound).
    pub(crate) unbound_tags: OrdSet<[ObjectId; 2]>,

    pub(crate) webhooks: OrdMap<ObjectId, Arc<Webhook>>,

    /// The standing settings of maintenance, by their objects.
    pub(crate) maintenance: OrdMap<ObjectId, Arc<MaintenanceSetting>>,

    pub(crate) restrictions: OrdMap<ObjectId, Arc<Restriction>>,
    /// Restrictions, by their objects' ids and their own.
    pub(crate) restrictions_by_object: OrdMap<[ObjectId; 2], Arc<Restriction>>,
    /// The ids of restricted copies, by their tables and the keys of their outcomes.
    pub(crate) copies: OrdMap<(ObjectId, Uuid), ObjectId>,

    pub(crate) branches: OrdMap<ObjectId, Arc<Branch>>,
    /// Those that are being published.
    pub(crate) publishing: OrdMap<ObjectId, Arc<Branch>>,
    /// By the ids of their branches and their datasets.
    pub(crate) branched: OrdMap<[ObjectId; 2], Arc<Branched>>,
    /// The names of each branch's `Branched` records, and of the datasets that were made on it.
    pub(crate) branch_names: OrdMap<ObjectId, Names>,

    pub(crate) memory: MemoryUse,
}

/// The estimated bytes of records, by whom they are counted for.
#[derive(Clone, Default, PartialEq)]
pub(crate) struct MemoryUse {
    /// These include the bytes of each workspace's principals.
    pub workspaces: OrdMap<ObjectId, usize>,
    pub principals: OrdMap<PrincipalId, usize>,
}

crate::text_enum! {
    /// What a request did, in the audit's words.
    Verb {
        Grant = "grant",
        Revoke = "revoke",
        Create = "create",
        Rename = "rename",
        SetOwner = "set_owner",
        Update = "update",
        Move = "move",
        Drop = "drop",
        Undrop = "undrop",
        Delete = "delete",
        Disable = "disable",
        Enable = "enable",
        RequireOperation = "require_operation",
        NewSecret = "new_secret",
        Resend = "resend",
        Offer = "offer",
        Accept = "accept",
        EndShare = "end_share",
        Succeed = "succeed",
        SetRule = "set_rule",
        RemoveRule = "remove_rule",
        Breach = "breach",
        Undo = "undo",
        SetWebhook = "set_webhook",
        RemoveWebhook = "remove_webhook",
        AddMember = "add_member",
        RemoveMember = "remove_member",
        SetTag = "set_tag",
        RemoveTag = "remove_tag",
        SetMaintenance = "set_maintenance",
        RemoveMaintenance = "remove_maintenance",
        Maintain = "maintain",
        CancelJob = "cancel_job",
        SetRestriction = "set_restriction",
        RemoveRestriction = "remove_restriction",
        Erase = "erase",
        CreateBranch = "create_branch",
        PublishBranch = "publish_branch",
        DropBranch = "drop_branch",
    }
}
