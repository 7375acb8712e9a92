//! What a commit does to a table's refs, snapshots and schema: all that rules and undo go by.

use foldhash::HashMap;

use super::json::Object;
use crate::error::Result;
use crate::ledger::{Head, RefMove};

/// One update, as far as it matters here.
#[derive(Clone, Debug)]
pub enum Step<'a> {
    AddSnapshot {
        id: i64,
        parent: Option<i64>,
        operation: String,
    },
    RemoveSnapshots(Vec<i64>),
    SetRef {
        name: String,
        to: i64,
        is_tag: bool,
        max_age_ms: Option<i64>,
    },
    RemoveRef(String),
    /// In JSON.
    AddSchema(&'a str),
    /// -1 stands for the last one added.
    SetSchema(i64),
}

#[derive(Clone, Debug, Default)]
pub struct Updates<'a> {
    /// Whether the commit ends a staged create, and so begins from nothing.
    pub creates: bool,
    /// Where its requirements say that refs are, or that they do not exist. It lands only if that is so.
    pub asserted: Vec<(String, Option<i64>)>,
    pub steps: Vec<Step<'a>>,
}

impl<'a> Updates<'a> {
    pub(super) fn read_requirement(&mut self, requirement: &Object<'_>, name: &str) -> Result<()> {
        match name {
            "assert-create" => self.creates = true,
            "assert-ref-snapshot-id" => {
                self.asserted
                    .push((requirement.require("ref")?, requirement.get("snapshot-id")?));
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) fn read_update(&mut self, update: &Object<'a>, action: &str) -> Result<()> {
        self.steps.push(match action {
            "remove-snapshots" => Step::RemoveSnapshots(update.require("snapshot-ids")?),
            "set-snapshot-ref" => Step::SetRef {
                name: update.require("ref-name")?,
                to: update.require("snapshot-id")?,
                is_tag: !update
                    .require::<String>("type")?
                    .eq_ignore_ascii_case("branch"),
                max_age_ms: update.get("max-ref-age-ms")?,
            },
            "remove-snapshot-ref" => Step::RemoveRef(update.require("ref-name")?),
            "add-schema" => Step::AddSchema(update.require_object("schema")?.text),
            "set-current-schema" => Step::SetSchema(update.require("schema-id")?),
            _ => return Ok(()),
        });
        Ok(())
    }

    pub fn asserted_head(&self, name: &str) -> Head {
        match self.asserted.iter().find(|(asserted, _)| asserted == name) {
            _ if self.creates => Head::Absent,
            Some((_, snapshot)) => Head::from(*snapshot),
            None => Head::Unknown,
        }
    }

    /// Each setting and removal of a ref, in order.
    pub fn moves(&self) -> Vec<RefMove> {
        let mut heads: HashMap<&str, Head> = self
            .asserted
            .iter()
            .rev()
            .map(|(name, at)| (&**name, Head::from(*at)))
            .collect();
        let unasserted = if self.creates {
            Head::Absent
        } else {
            Head::Unknown
        };
        let mut moves = Vec::new();
        for step in &self.steps {
            let (name, to, is_tag) = match step {
                Step::SetRef {
                    name, to, is_tag, ..
                } => (name, Some(*to), *is_tag),
                Step::RemoveRef(name) => (name, None, false),
                _ => continue,
            };
            let from = heads.insert(name, to.into()).unwrap_or(unasserted);
            moves.extend((from != to.into()).then(|| RefMove {
                name: name.clone(),
                from,
                to,
                is_tag,
            }));
        }
        moves
    }

    /// Whether the commit adds a snapshot with this id.
    pub(crate) fn adds_snapshot(&self, wanted: i64) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step, Step::AddSnapshot { id, .. } if *id == wanted))
    }

    pub fn schemas_added(&self) -> impl Iterator<Item = &'a str> {
        self.steps.iter().filter_map(|step| {
            if let Step::AddSchema(json) = step {
                Some(*json)
            } else {
                None
            }
        })
    }

    /// The id of the schema that it leaves current, if it sets one.
    pub fn current_schema(&self) -> Option<i64> {
        self.steps.iter().rev().find_map(|step| {
            if let Step::SetSchema(id) = step {
                Some(*id)
            } else {
                None
            }
        })
    }
}
