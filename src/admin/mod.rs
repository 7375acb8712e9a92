//! The admin API's requests and answers. Each is one type, which the route reads or writes, the command line sends or
//! shows, and the OpenAPI document describes. Their doc comments are that document's descriptions.

mod changes;
mod grants;
mod groups;
mod holders;
mod information;
mod input;
mod objects;
mod operations;
mod policy;
mod principals;
mod quality;
mod records;
mod resources;
mod rules;
mod search;
mod shares;
mod tags;
mod undo;

pub use icefront_files::{Sample, SampleColumn};

pub use self::changes::{
    ChangeList, ChangesQuery, NewWebhook, WebhookDetails, WebhookList, WebhookSecret,
};
pub use self::grants::{ExplainQuery, GrantList};
pub use self::groups::{GroupList, GroupUpdate, NamedGroup, NewGroup};
pub use self::holders::{Holders, HoldersQuery, Reach, ReachQuery};
pub use self::information::{
    CellType, ColumnTagsRow, ColumnsRow, RelationQuery, Rows, SchemaTagsRow, SchemataRow,
    TablePrivilegesRow, TableRulesRow, TableTagsRow, TablesRow, ViewsRow, columns_of,
};
pub use self::input::{AdminInput, Count, Limit, Nothing, Param, Schemas, parameter};
pub use self::objects::{
    Child, Children, ChildrenQuery, CreatedObject, DroppedDataset, DroppedList, NewObject, Node,
    ObjectColumn, ObjectDetails, ObjectDrop, ObjectQuery, ObjectUpdate, Placed, RemainsEntry, Tree,
    Undrop, Undropped,
};
pub use self::operations::{NewOperation, OperationReport, Renewal, ReportedStatus};
pub use self::policy::{Difference, Differences, Policy, PolicyExport, PolicyGrant};
pub use self::principals::{
    CallerDetails, Credentials, NewPrincipal, PrincipalDetails, PrincipalList, PrincipalUpdate,
    Rotation,
};
pub use self::quality::{Quality, QualityQuery, SampleQuery};
pub use self::records::{
    Commit, CommitList, Event, EventList, EventsQuery, HistoryQuery, LedgerQuery, LineageEdge,
    LineageGraph, LineageNode, LineageQuery, Predecessor, TableHistory, WrittenSnapshot,
};
pub use self::resources::{
    ConnectionList, CredentialList, LocationList, NewConnection, NewCredential, NewLocation,
    NewVolume, VolumeKeys, VolumeKeysQuery,
};
pub use self::rules::{RuleList, RuleWarnings, RulesQuery, Warnings};
pub use self::search::{Found, Match, MatchKind, SearchQuery, SearchResults};
pub use self::shares::{
    Acceptance, EndedShareDetails, Offer, ShareDetails, ShareList, ShareStatus,
};
pub use self::tags::{NamedTag, TagChange, TagList, TagsQuery};
pub use self::undo::{LeftAlone, Undo, UndoReport, UndoneName, UndoneRef};
