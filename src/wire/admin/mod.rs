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
mod path;
mod policy;
mod principals;
mod quality;
mod records;
mod resources;
mod rules;
mod search;
mod shares;
mod tags;
mod terms;
mod undo;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::changes::{
    ChangeList, ChangesQuery, FeedChange, NewWebhook, WebhookDetails, WebhookList, WebhookSecret,
};
pub use self::grants::{ExplainQuery, Explanation, GrantList, NamedGrant, Owner, Reason, ReasonKind};
pub use self::groups::{GroupList, GroupUpdate, NamedGroup, NewGroup};
pub use self::holders::{Holder, Holders, HoldersQuery, Reach, ReachQuery, Reached};
pub use self::information::{
    CellType, ColumnTagsRow, ColumnsRow, Relation, RelationQuery, Rows, SchemaTagsRow, SchemataRow,
    TablePrivilegesRow, TableRulesRow, TableTagsRow, TablesRow, ViewsRow,
};
pub use self::input::{AdminInput, Count, Limit, Nothing, Param, Schemas, parameter};
pub use self::objects::{
    Child, Children, ChildrenQuery, CreatedObject, DroppedDataset, DroppedList, NewObject, Node,
    ObjectColumn, ObjectDetails, ObjectDrop, ObjectQuery, ObjectUpdate, Placed, RemainsEntry, Tree, Undrop,
    Undropped,
};
pub use self::operations::{NewOperation, OperationReport, Renewal, ReportedStatus};
pub use self::path::ObjectPath;
pub use self::policy::{Difference, Differences, Ownerships, Policy, PolicyExport, PolicyGrant};
pub use self::principals::{
    CallerDetails, Credentials, NewPrincipal, PrincipalDetails, PrincipalList, PrincipalUpdate, Rotation,
};
pub use self::quality::{Quality, QualityQuery, Sample, SampleColumn, SampleQuery};
pub use self::records::{
    Commit, CommitList, Event, EventList, EventsQuery, HistoryQuery, LedgerQuery, LineageEdge, LineageGraph,
    LineageNode, LineageQuery, Predecessor, TableHistory, WrittenSnapshot,
};
pub use self::resources::{
    ConnectionList, CredentialList, LocationList, NewConnection, NewCredential, NewLocation, NewVolume,
    VolumeKeys, VolumeKeysQuery,
};
pub use self::rules::{NamedRule, NewRule, RuleDetails, RuleList, RuleWarnings, RulesQuery, Warnings};
pub use self::search::{Found, Match, MatchKind, SearchQuery, SearchResults};
pub use self::shares::{Acceptance, EndedShareDetails, Offer, ShareDetails, ShareList, ShareStatus};
pub use self::tags::{NamedTag, TagChange, TagList, TagsQuery};
pub use self::terms::Terms;
pub use self::undo::{LeftAlone, Undo, UndoReport, UndoneName, UndoneRef};
use crate::model::Millis;

/// A moment, in RFC 3339. One with no offset is in UTC, as are all in answers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(into = "String", try_from = "String")]
#[schema(value_type = String, format = DateTime)]
pub struct Time(pub Millis);

impl From<Millis> for Time {
    fn from(at: Millis) -> Self {
        Self(at)
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.0.to_string()
    }
}

impl std::fmt::Display for Time {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(f)
    }
}

impl TryFrom<String> for Time {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::str::FromStr for Time {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(at) = chrono::DateTime::parse_from_rfc3339(text) {
            return Ok(Self(Millis(at.timestamp_millis())));
        }
        let at = humantime::parse_rfc3339_weak(text)
            .map_err(|_| format!("`{text}` is not a time, such as 2026-01-31T08:00:00Z"))?;
        Ok(Self(Millis(0) + at.duration_since(std::time::UNIX_EPOCH).unwrap_or_default()))
    }
}
