//! What an operation did to the names of tables and views.

use std::collections::{BTreeMap, BTreeSet};

use crate::catalog::{Name, ObjectId};
use crate::feed::Place;
use crate::mounts::Spot;
use crate::time::Millis;

/// One create, rename, drop or undrop of a table or view.
#[derive(Clone, Debug)]
pub struct NameChange {
    pub dataset: ObjectId,
    /// The principal on whose behalf the change was made.
    pub principal: String,
    /// The name before the change. A table that fills a declaration had its name before too.
    pub from: Option<Place>,
    pub to: Option<Place>,
    pub at: Millis,
}

impl NameChange {
    /// Whether this is a create that has neither been found upstream nor given up yet.
    pub fn is_unsettled(&self) -> bool {
        self.from.is_none() && self.to.is_none()
    }
}

/// The net effect of an operation on one dataset's name.
pub struct NameHistory {
    /// The name before the operation, or `None` if it had none.
    pub before: Option<Place>,
    /// The name after the operation, or `None` if it was dropped.
    pub after: Option<Place>,
    /// When the operation first changed the name.
    pub since: Millis,
    /// The principals on whose behalf the name was changed.
    pub by: BTreeSet<String>,
    /// The dataset that has taken over this one's owner, grants, shares, rules and tags, if any.
    pub successor: Option<ObjectId>,
    /// Why the dataset cannot be undropped, if the upstream has said so.
    pub unloadable: Option<String>,
}

/// The history of each dataset whose name an operation changed.
pub type NameHistories = BTreeMap<ObjectId, NameHistory>;

impl NameHistory {
    /// Sums up changes for each dataset. They must come oldest first.
    pub fn from_changes(changes: Vec<NameChange>) -> NameHistories {
        let mut histories = NameHistories::new();
        for change in changes {
            let history = histories.entry(change.dataset).or_insert_with(|| Self {
                before: change.from,
                after: None,
                since: change.at,
                by: BTreeSet::new(),
                successor: None,
                unloadable: None,
            });
            history.after = change.to;
            history.by.insert(change.principal);
        }
        histories
    }
}

impl Place {
    pub fn spot(&self) -> Option<Spot> {
        Some(Spot {
            parent: self.schema,
            name: Name::new(self.name()).ok()?,
        })
    }

    /// Returns the dataset's own name, without those of its catalog and schema.
    pub fn name(&self) -> &str {
        self.names.last().map_or("", String::as_str)
    }
}
