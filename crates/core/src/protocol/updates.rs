//! What a commit does to a table's refs, snapshots and schema, which is all that rules and undo
//! need.

use foldhash::HashMap;

use super::json::Object;
use crate::error::Result;
use crate::ledger::MAIN;
use crate::ledger::{Head, RefMove};

/// One update to a table's refs, snapshots or schema.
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
    /// Adds the schema with this JSON text.
    AddSchema(&'a str),
    AddSpec(&'a str),
    /// Makes the schema with this id current. -1 stands for the last one added.
    SetSchema(i64),
}

/// A commit's requirements of refs, and its steps in order.
#[derive(Clone, Debug, Default)]
pub struct Updates<'a> {
    /// Whether the commit ends a staged create, and so begins from nothing.
    pub creates: bool,
    pub removes_schemas: bool,
    /// The snapshot at which the commit requires each of some refs to be, or `None` if the ref must
    /// not exist. The commit lands only if that is so.
    pub asserted: Vec<(String, Option<i64>)>,
    pub steps: Vec<Step<'a>>,
}

impl<'a> Updates<'a> {
    /// Those of a commit that only moves `main` to a snapshot.
    pub fn moving_main(to: i64) -> Self {
        let step = Step::SetRef {
            name: MAIN.to_owned(),
            to,
            is_tag: false,
            max_age_ms: None,
        };
        Self {
            steps: vec![step],
            ..Self::default()
        }
    }

    pub(super) fn read_requirement(&mut self, requirement: &Object<'_>, kind: &str) -> Result<()> {
        match kind {
            "assert-create" => self.creates = true,
            "assert-ref-snapshot-id" => {
                let name = requirement.require("ref")?;
                let snapshot = requirement.get("snapshot-id")?;
                self.asserted.push((name, snapshot));
            }
            _ => {}
        }
        Ok(())
    }

    /// Adds an update's step, if it has one. The caller adds that of an `add-snapshot`.
    pub(super) fn read_update(&mut self, update: &Object<'a>, action: &str) -> Result<()> {
        self.removes_schemas |= action == "remove-schemas";
        let step = match action {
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
            "add-spec" if let Some(spec) = update.raw("spec") => Step::AddSpec(spec),
            "set-current-schema" => Step::SetSchema(update.require("schema-id")?),
            _ => return Ok(()),
        };
        self.steps.push(step);
        Ok(())
    }

    /// Returns where a ref is before the commit, as far as its requirements say.
    pub fn asserted_head(&self, name: &str) -> Head {
        if self.creates {
            return Head::Absent;
        }
        match self.asserted.iter().find(|(asserted, _)| asserted == name) {
            Some((_, snapshot)) => Head::from(*snapshot),
            None => Head::Unknown,
        }
    }

    /// Returns each update that moves or removes a ref, in order.
    pub fn moves(&self) -> Vec<RefMove> {
        // In reverse, so that the first requirement of a ref is the one that counts.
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
            if from != to.into() {
                moves.push(RefMove {
                    name: name.clone(),
                    from,
                    to,
                    is_tag,
                });
            }
        }
        moves
    }

    /// Whether the commit adds a snapshot with this id.
    pub(crate) fn adds_snapshot(&self, wanted: i64) -> bool {
        self.steps
            .iter()
            .any(|step| matches!(step, Step::AddSnapshot { id, .. } if *id == wanted))
    }

    /// Returns the JSON text of each schema that the commit adds.
    pub fn schemas_added(&self) -> impl Iterator<Item = &'a str> {
        self.steps.iter().filter_map(|step| match step {
            Step::AddSchema(json) => Some(*json),
            _ => None,
        })
    }

    /// Returns the JSON text of each partition spec that the commit adds.
    pub fn specs_added(&self) -> impl Iterator<Item = &'a str> {
        self.steps.iter().filter_map(|step| match step {
            Step::AddSpec(json) => Some(*json),
            _ => None,
        })
    }

    /// Returns the id of the schema that the commit leaves current, if it sets one.
    pub fn current_schema(&self) -> Option<i64> {
        self.steps.iter().rev().find_map(|step| match step {
            Step::SetSchema(id) => Some(*id),
            _ => None,
        })
    }
}
