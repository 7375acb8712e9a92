//! Every admin route, with the type that it takes and the type that it answers with. The handlers, the command line and
//! the OpenAPI document all go by this list, and the comments in it are that document's summaries.

use http::StatusCode;
use serde::Serialize;
use utoipa::ToSchema;

use super::openapi::Document;
use crate::admin as shape;
use crate::api::route::{Spec, Verb, routes};

/// An admin route, as a type.
pub trait Endpoint {
    type Input: shape::AdminInput;
    type Output: Serialize + ToSchema;

    const ROUTE: Admin;
    const STATUS: StatusCode;
    /// Whether it has an output. If its status is 204, it answers 200 whenever that output is not null.
    const HAS_OUTPUT: bool;
}

macro_rules! endpoints {
    ($($(#[doc = $doc:literal])+ $route:ident = $verb:ident $path:literal $name:literal: $input:ty => $status:ident $($output:ty)?,)+) => {
        routes! { Admin, "/api/v1/workspaces/{workspace}" { $($route = $verb $path $name),+ } }

        $(
            $(#[doc = $doc])+
            pub struct $route;

            impl Endpoint for $route {
                type Input = $input;
                type Output = endpoints!(@output $($output)?);

                const ROUTE: Admin = Admin::$route;
                const STATUS: StatusCode = StatusCode::$status;
                const HAS_OUTPUT: bool = !stringify!($($output)?).is_empty();
            }
        )+

        pub(super) fn describe_all(document: &mut Document) {
            $(document.add::<$route>(concat!($($doc),+));)+
        }
    };
    (@output) => { () };
    (@output $output:ty) => { $output };
}

endpoints! {
    /// Say who the caller is, and what it holds on the workspace. Needs no privilege.
    Me = Get "/me" "show_caller": shape::Nothing => OK shape::CallerDetails,
    /// Read the tree of all that the caller may see. Needs no privilege.
    Tree = Get "/tree" "read_tree": shape::Nothing => OK shape::Tree,
    /// List one level of the tree, a page at a time. Needs a container that the caller may see.
    Children = Get "/children" "list_children": shape::ChildrenQuery => OK shape::Children,
    /// Find the objects that the caller may see by a part of their name, or with `BROWSE`, of a column, comment or tag.
    Search = Get "/search" "search": shape::SearchQuery => OK shape::SearchResults,
    /// Describe an object that the caller may see. Its details need `BROWSE` or `TABLE_READ_DATA`.
    ShowObject = Get "/objects" "show_object": shape::ObjectQuery => OK shape::ObjectDetails,
    /// Create a catalog or schema, or declare a dataset. Needs `NAMESPACE_CREATE` or `TABLE_CREATE` on the parent.
    CreateObject = Post "/objects" "create_object": shape::NewObject => CREATED shape::CreatedObject,
    /// Change an object's name, comment or owner. Needs `MANAGE`, but to rename a dataset, `TABLE_DROP` on it and
    /// `TABLE_CREATE` on its schema.
    UpdateObject = Patch "/objects" "update_object": shape::ObjectUpdate => NO_CONTENT,
    /// Drop a dataset or volume, which needs `TABLE_DROP`, or any other object that is empty and unused, which needs
    /// `MANAGE`.
    DropObject = Delete "/objects" "drop_object": shape::ObjectDrop => NO_CONTENT,
    /// Say whether a principal holds a privilege, and why. To ask about another, or with groups, needs `MANAGE` on
    /// the object.
    Explain = Get "/explain" "explain": shape::ExplainQuery => OK icefront_core::grants::Explanation,
    /// List all who hold a privilege on an object, and why. Needs `MANAGE` on the object.
    ListHolders = Get "/holders" "list_holders": shape::HoldersQuery => OK shape::Holders,
    /// List a table's snapshots, newest first, with who wrote each. Needs `TABLE_READ_DATA`.
    History = Get "/history" "read_history": shape::HistoryQuery => OK shape::TableHistory,
    /// Read an object's sources and products, as far as the caller may see them. Needs `BROWSE`.
    Lineage = Get "/lineage" "read_lineage": shape::LineageQuery => OK shape::LineageGraph,
    /// Read a relation's rows for what the caller may see. Columns, owners and comments need `BROWSE`; counts, sizes
    /// and view texts need `TABLE_READ_DATA`.
    Relation = Get "/information_schema/{relation}" "read_information_schema": shape::RelationQuery => OK shape::Rows,
    /// List all the workspace's local groups, grants, rules and tags. Needs `MANAGE` on the workspace.
    ExportPolicy = Get "/policy" "export_policy": shape::Nothing => OK shape::PolicyExport,
    /// Show what a policy would change. Needs `MANAGE` on the workspace.
    PlanPolicy = Post "/policy/plan" "plan_policy": shape::Policy => OK shape::Difference,
    /// Apply a policy in one transaction. Needs `MANAGE` on the workspace.
    ApplyPolicy = Post "/policy/apply" "apply_policy": shape::Policy => OK shape::Difference,
    /// List the local groups, and the issuers' groups that have a record. Needs `MANAGE` on the workspace.
    ListGroups = Get "/groups" "list_groups": shape::Nothing => OK shape::GroupList,
    /// Make a local group, or replace its members. It is granted to as `group:{name}`. Needs `MANAGE` on the workspace.
    SetGroup = Put "/groups/{name}" "set_group": shape::NewGroup => OK shape::PrincipalDetails,
    /// Add members to a local group, or remove some. Needs `MANAGE` on the workspace.
    UpdateGroup = Patch "/groups/{name}" "update_group": shape::GroupUpdate => OK shape::PrincipalDetails,
    /// Remove a local group that owns nothing, with its grants. Needs `MANAGE` on the workspace.
    DropGroup = Delete "/groups/{name}" "drop_group": shape::Nothing => NO_CONTENT,
    /// List service principals, and the users and groups that have a record. Needs `MANAGE` on the workspace.
    ListPrincipals = Get "/principals" "list_principals": shape::Nothing => OK shape::PrincipalList,
    /// Create a service principal. Needs `MANAGE` on the workspace.
    CreatePrincipal = Post "/principals" "create_principal": shape::NewPrincipal => CREATED shape::Credentials,
    /// Describe a principal, with its groups and all that it can reach. Needs `MANAGE` on the workspace.
    ShowPrincipal = Get "/principals/{name}" "show_principal": shape::ReachQuery => OK shape::Reach,
    /// Set whether a principal is disabled, or needs an operation to write. Needs `MANAGE` on the workspace.
    UpdatePrincipal = Patch "/principals/{name}" "update_principal": shape::PrincipalUpdate => OK shape::PrincipalDetails,
    /// Give a service principal a new secret. Needs `MANAGE` on the workspace.
    RotateSecret = Post "/principals/{name}/secrets" "rotate_secret": shape::Rotation => CREATED shape::Credentials,
    /// List the grants on an object and above it. Needs `MANAGE` on the object.
    ListGrants = Get "/grants" "list_grants": shape::ObjectQuery => OK shape::GrantList,
    /// Give a grant. Needs `MANAGE` on the object, and on the workspace if it gives `TABLE_REGISTER`. It ends
    /// no later than that `MANAGE`. If it ends, the answer's header `x-icefront-expires-at` says when.
    Grant = Post "/grants" "grant": icefront_core::grants::NamedGrant => NO_CONTENT,
    /// Take a grant away. Needs `MANAGE` on the object.
    Revoke = Delete "/grants" "revoke": icefront_core::grants::NamedGrant => NO_CONTENT,
    /// List the tags on an object and its columns. Needs `BROWSE`.
    ListTags = Get "/tags" "list_tags": shape::TagsQuery => OK shape::TagList,
    /// Set a tag on an object, or on a table's column. Needs `MANAGE` on the object.
    SetTag = Put "/tags" "set_tag": shape::TagChange => NO_CONTENT,
    /// Remove a tag. Needs `MANAGE` on the object.
    RemoveTag = Delete "/tags" "remove_tag": shape::TagChange => NO_CONTENT,
    /// List the rules that reach an object which the caller may see.
    ListRules = Get "/rules" "list_rules": shape::RulesQuery => OK shape::RuleList,
    /// Make a rule, or replace the one with this name. Needs `MANAGE` on its object, and on the old one's.
    SetRule = Put "/rules/{name}" "set_rule": icefront_core::rules::NewRule => NO_CONTENT shape::RuleWarnings,
    /// Remove a rule. Needs `MANAGE` on its object.
    RemoveRule = Delete "/rules/{name}" "remove_rule": shape::Nothing => NO_CONTENT,
    /// Judge a branch by the table's expectations, as its publishing would be. Needs `TABLE_READ_DATA`.
    Quality = Get "/quality" "judge_quality": shape::QualityQuery => OK shape::Quality,
    /// Show some rows of a table's current snapshot, with deletes applied. Needs `TABLE_READ_DATA`.
    Sample = Get "/sample" "sample_table": shape::SampleQuery => OK shape::Sample,
    /// Open an operation. Needs `TABLE_WRITE_DATA`, `TABLE_WRITE_PROPERTIES` or `TABLE_DROP` on each target, or
    /// `TABLE_CREATE` for a new one.
    OpenOperation = Post "/operations" "open_operation": shape::NewOperation => CREATED shape::OperationReport,
    /// Report on an operation or a label. For its opener and executor; others see the commits on datasets where they
    /// hold `MANAGE`.
    ShowOperation = Get "/operations/{id}" "show_operation": shape::Nothing => OK shape::OperationReport,
    /// Renew an open operation's lease. For its opener, or with `MANAGE` on the workspace.
    RenewOperation = Post "/operations/{id}/renew" "renew_operation": shape::Renewal => OK shape::OperationReport,
    /// Close an operation. For its opener, or with `MANAGE` on the workspace.
    CloseOperation = Post "/operations/{id}/close" "close_operation": shape::Nothing => OK shape::OperationReport,
    /// Take back what an operation or a label committed. Needs `TABLE_WRITE_DATA` on each table whose refs it moved.
    UndoOperation = Post "/operations/{id}/undo" "undo_operation": shape::Undo => OK shape::UndoReport,
    /// Read the feed of changes, or wait for it to go on. It has those to datasets where the caller holds
    /// `TABLE_READ_DATA`.
    Changes = Get "/changes" "read_changes": shape::ChangesQuery => OK shape::ChangeList,
    /// List the caller's webhooks, or with `MANAGE` on the workspace, everyone's.
    ListWebhooks = Get "/webhooks" "list_webhooks": shape::Nothing => OK shape::WebhookList,
    /// Make a webhook, or change the caller's own. It gets the changes that the caller gets from the feed.
    SetWebhook = Put "/webhooks/{name}" "set_webhook": shape::NewWebhook => OK shape::WebhookSecret,
    /// Remove a webhook. For its owner, or with `MANAGE` on the workspace.
    RemoveWebhook = Delete "/webhooks/{name}" "remove_webhook": shape::Nothing => NO_CONTENT,
    /// List the datasets that can be undropped, and the remains of what is gone for good, of those where the caller holds `MANAGE`.
    ListDropped = Get "/dropped" "list_dropped": shape::Nothing => OK shape::DroppedList,
    /// Bring a dropped dataset back with its grants. Needs `MANAGE` on it, and `TABLE_CREATE` to put it in another
    /// schema.
    Undrop = Post "/dropped/{id}/undrop" "undrop": shape::Undrop => OK shape::Undropped,
    /// Delete a dropped dataset and its files now, or the files of remains. Needs `MANAGE`, `TABLE_DROP` and
    /// `TABLE_WRITE_DATA` on it. If any file stays, the answer is a 409 that says where and why.
    Purge = Delete "/dropped/{id}" "purge": shape::Nothing => NO_CONTENT,
    /// Free the locations of remains, and leave their files. Needs `MANAGE`, `TABLE_DROP` and `TABLE_WRITE_DATA` on them.
    Release = Post "/dropped/{id}/release" "release_remains": shape::Nothing => NO_CONTENT,
    /// List the commits of a dataset or of the workspace, newest first. Needs `MANAGE` on it.
    Ledger = Get "/ledger" "read_ledger": shape::LedgerQuery => OK shape::CommitList,
    /// List the access decisions about an object or in the whole workspace, newest first. Needs `MANAGE` on it.
    AccessEvents = Get "/access-events" "read_access_events": shape::EventsQuery => OK shape::EventList,
    /// Create a volume. Needs `TABLE_CREATE` on its schema, and `TABLE_REGISTER` for a location outside the schema's.
    CreateVolume = Post "/volumes" "create_volume": shape::NewVolume => CREATED shape::Placed,
    /// Get short-lived keys for a volume alone. Needs `TABLE_READ_DATA`, or to write, `TABLE_WRITE_DATA`.
    VolumeKeys = Get "/volumes/keys" "get_volume_keys": shape::VolumeKeysQuery => OK shape::VolumeKeys,
    /// List the storage credentials that the caller may see. Needs no privilege.
    ListCredentials = Get "/credentials" "list_credentials": shape::Nothing => OK shape::CredentialList,
    /// Create the object `credential/NAME`. Needs `MANAGE` on the workspace.
    CreateCredential = Post "/credentials" "create_credential": shape::NewCredential => CREATED shape::Placed,
    /// Point a credential at another role or secret. Needs `MANAGE` on the workspace.
    UpdateCredential = Patch "/credentials" "update_credential": shape::NewCredential => NO_CONTENT,
    /// List the external locations that the caller may see. Needs no privilege.
    ListLocations = Get "/locations" "list_locations": shape::Nothing => OK shape::LocationList,
    /// Create the object `location/NAME`. Needs `MANAGE` on the workspace.
    CreateLocation = Post "/locations" "create_location": shape::NewLocation => CREATED shape::Placed,
    /// List the connections that the caller may see. Needs no privilege.
    ListConnections = Get "/connections" "list_connections": shape::Nothing => OK shape::ConnectionList,
    /// Create the object `connection/NAME`. Needs `MANAGE` on the workspace.
    CreateConnection = Post "/connections" "create_connection": shape::NewConnection => CREATED shape::Placed,
    /// List shares: all for a manager of the workspace, and for others, those received that they may browse.
    ListShares = Get "/shares" "list_shares": shape::Nothing => OK shape::ShareList,
    /// Offer a table or schema, read-only, to another workspace. Needs `MANAGE` on the workspace.
    OfferShare = Post "/shares" "offer_share": shape::Offer => CREATED shape::ShareDetails,
    /// Accept an offer as a new schema. Needs `MANAGE` on the workspace.
    AcceptShare = Post "/shares/{id}/accept" "accept_share": shape::Acceptance => NO_CONTENT,
    /// Withdraw or decline a share, which removes the recipient's schema. Needs `MANAGE` on the workspace.
    EndShare = Delete "/shares/{id}" "end_share": shape::Nothing => NO_CONTENT,
}

impl Admin {
    /// The names of the routes that only look at the catalog, and give no rows and no keys.
    pub(super) fn browsing() -> Vec<&'static str> {
        let reads = Self::ALL
            .iter()
            .filter(|route| !matches!(route, Self::Sample | Self::VolumeKeys));
        reads
            .map(|route| route.spec())
            .filter(|spec| spec.verb == Verb::Get)
            .map(|spec| spec.name)
            .collect()
    }
}
