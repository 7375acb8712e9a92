//! The records of a branch.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::catalog::{Name, ObjectId, PrincipalId};
use crate::error::{Error, ErrorKind, Result};
use crate::ledger::MAIN;
use crate::mounts::{At, Spot};
use crate::operations::OperationId;
use crate::principals::Caller;
use crate::protocol::table_state::TableState;
use crate::time::Millis;

const REF_PREFIX: &str = "icefront-branch-";

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branch {
    pub id: ObjectId,
    pub workspace: ObjectId,
    pub catalog: ObjectId,
    pub name: Name,
    pub owner: PrincipalId,
    pub created_at: Millis,
    pub expires_at: Option<Millis>,
    /// The schemas that were created through it. They go when it is dropped, unless they have been put to use.
    pub schemas: Vec<ObjectId>,
    pub state: BranchState,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BranchState {
    Open,
    /// It takes no writes, and neither does `main` to what it changes.
    Publishing(Box<Publication>),
    /// Its name is free, and its refs and tables are being removed.
    Ending,
}

/// A publish that has been allowed, with all that any replica needs to carry it out.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Publication {
    pub operation: OperationId,
    pub by: Caller,
    /// Until then it is left to whoever is at it.
    pub until: Millis,
    pub datasets: BTreeMap<ObjectId, Judged>,
}

/// A dataset that a publish changes, as it was when that was judged.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judged {
    pub main: Option<i64>,
    pub schema_id: Option<i64>,
    /// Where the branch's ref was.
    pub on_branch: Option<i64>,
    /// Whether `main` moves there.
    pub moves: bool,
}

impl Judged {
    pub fn of(table: &TableState, branch: &Branch) -> Self {
        Self {
            main: table.head(MAIN),
            schema_id: table.counters.current_schema_id,
            on_branch: table.head(&branch.ref_name()),
            moves: false,
        }
    }

    /// Whether nothing but maintenance has been done to the table since.
    pub fn still_holds(self, table: &TableState, branch: &Branch) -> bool {
        let now = Self::of(table, branch);
        table.have_same_rows(now.main, self.main)
            && table.have_same_rows(now.on_branch, self.on_branch)
            && now.schema_id == self.schema_id
    }

    /// Whether `main` has been moved as the publish moves it.
    pub fn has_moved(self, table: &TableState) -> bool {
        let mut history = table.ancestry(table.head(MAIN)).map(Some);
        self.moves
            && history.find(|id| [self.main, self.on_branch].contains(id)) == Some(self.on_branch)
    }
}

/// What a branch has of one of `main`'s datasets, where that is not what `main` has today.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branched {
    pub branch: ObjectId,
    pub dataset: ObjectId,
    pub workspace: ObjectId,
    /// Where it was when the branch was made.
    pub before: Option<Spot>,
    /// Where the branch has it.
    pub now: Option<Spot>,
    /// The dataset that has succeeded it on `main`, whose grants count for it.
    pub heir: Option<ObjectId>,
    /// It is stored before the table gets the branch's ref.
    pub fork: Option<Fork>,
    /// The names to which renames on `main` have led from the one that it had.
    pub trail_on_main: Vec<Spot>,
    /// The same for renames on the branch.
    pub trail_on_branch: Vec<Spot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fork {
    /// The snapshot at which the ref began.
    pub base: Option<i64>,
    /// False if only an erasure has moved the ref.
    pub is_written: bool,
}

impl Branch {
    /// Checks a branch's name, which must be told from a time in a warehouse's name.
    pub fn parse_name(text: &str) -> Result<Name> {
        let is_allowed = |c: char| c.is_ascii_alphanumeric() || "._-/".contains(c);
        if !text.chars().all(is_allowed)
            || text.eq_ignore_ascii_case(MAIN)
            || At::time_in(text).is_some()
        {
            return Err(Error::bad_request(format!(
                "Invalid name {text:?}: a branch's has only letters, digits and ._-/, and is neither main nor a date"
            )));
        }
        Name::new(text)
    }

    /// The Iceberg branch that takes its writes to a table of `main`.
    pub fn ref_name(&self) -> String {
        format!("{REF_PREFIX}{}", self.id)
    }

    /// The id of the branch whose ref this is.
    pub fn id_in_ref(name: &str) -> Option<ObjectId> {
        name.trim()
            .to_ascii_lowercase()
            .strip_prefix(REF_PREFIX)?
            .parse()
            .ok()
    }

    pub fn publication(&self) -> Option<&Publication> {
        match &self.state {
            BranchState::Publishing(publication) => Some(publication),
            BranchState::Open | BranchState::Ending => None,
        }
    }

    /// Whether it has a name, and can be mounted.
    pub fn is_live(&self) -> bool {
        self.state != BranchState::Ending
    }

    #[must_use]
    pub fn entering(&self, state: BranchState) -> Self {
        Self {
            state,
            ..self.clone()
        }
    }

    /// Refuses a write unless the branch is open.
    pub fn require_open(&self) -> Result<()> {
        let name = &self.name;
        match self.state {
            BranchState::Open => Ok(()),
            BranchState::Publishing(_) => {
                Err(ErrorKind::Conflict.with(format!("The branch {name} is being published")))
            }
            BranchState::Ending => {
                Err(ErrorKind::Conflict.with(format!("The branch {name} has ended")))
            }
        }
    }
}
