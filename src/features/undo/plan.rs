//! What an undo does to one table: from the ledger's account of its refs, and the table as it is.

use std::collections::{BTreeMap, BTreeSet};

use icefront_core::access::Permit;
use icefront_core::catalog::{CommitId, Ident, Kind, ObjectPath};
use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, Head, LedgerEntry, MAIN, RefMove};
use icefront_core::principals::Caller;
use icefront_core::protocol::table_state::{Ref, TableState};
use icefront_core::protocol::updates::{Step, Updates};
use icefront_core::rules::Act;
use icefront_files::Fault;
use icefront_index::LedgerFilter;
use serde_json::{Value, json};

use super::empty::{WITHOUT_FILES, is_emptied};
use super::types::{LeftAlone, UndoneRef};
use super::{MOST_NAMED, UndoService};
use crate::authorize::Call;

const MOST_LOOKED_AT: u32 = 1000;

pub struct Target<'e> {
    pub permit: Permit,
    /// Whom rules go by.
    pub party: Caller,
    /// Oldest first, and never empty.
    pub entries: &'e [LedgerEntry],
}

pub struct TablePlan {
    pub permit: Permit,
    pub object: ObjectPath,
    pub refs: Vec<UndoneRef>,
    /// The body of its commit, if a ref is to move.
    pub change: Option<Value>,
    /// The table, if that body removes `main` and is to give it an empty snapshot instead.
    pub to_empty: Option<TableState>,
    pub impossible: Vec<LeftAlone>,
    pub stays: Vec<LeftAlone>,
}

/// One ref's moves by the operation, oldest first.
type Moves<'e> = Vec<(&'e LedgerEntry, RefMove)>;

enum WayBack {
    NotNeeded,
    Impossible(String),
    /// `None` removes the ref. `is_built_on` says that others have moved it since the operation first did.
    To {
        earlier: Option<Ref>,
        is_built_on: bool,
    },
}

impl UndoService {
    pub(super) async fn plan_undo(
        &self,
        call: &Call,
        target: Target<'_>,
        dry_run: bool,
    ) -> Result<TablePlan> {
        let Target {
            permit,
            party,
            entries,
        } = target;
        let object = ObjectPath(permit.path());
        let (by_ref, mut impossible, mut stays) = survey(entries, permit.dataset().kind);
        let mut refs = Vec::new();
        let mut change = None;
        let mut to_empty = None;
        let mut changes_schema = entries.iter().any(|entry| entry.evidence.sets_schema);
        if !by_ref.is_empty() {
            let table = self.upstream.table_state(&permit).await?;
            let mut restored = Vec::new();
            if !by_ref.contains_key(MAIN) {
                impossible.extend(published(&table, entries));
            }
            for (name, moves) in by_ref {
                match self.way_back(&table, &name, &moves).await? {
                    WayBack::NotNeeded => {}
                    WayBack::Impossible(why) => _ = impossible.insert(why),
                    WayBack::To {
                        earlier,
                        is_built_on,
                    } => {
                        refs.push(UndoneRef {
                            object: object.clone(),
                            r#ref: name.clone(),
                            from: table.head(&name).map(|id| id.to_string()),
                            to: earlier
                                .as_ref()
                                .map(|earlier| earlier.snapshot_id.to_string()),
                            by: moves
                                .iter()
                                .map(|(entry, _)| entry.opener_name.clone())
                                .collect(),
                            discards: if is_built_on {
                                self.others_since(moves[0].0, &name).await?
                            } else {
                                Vec::new()
                            },
                        });
                        restored.push((name, earlier));
                    }
                }
            }
            if !restored.is_empty() {
                // The commit is judged again. This is so that a dry run knows, and that no table goes back if another cannot.
                let judgement =
                    permit.judge(&party, Act::Commit(&updates(&restored), Some(&table)));
                if judgement.result().is_err() && !dry_run {
                    self.authorizer.note_breaches(
                        call,
                        judgement.decisions(&party, None, permit.dataset().into()),
                    );
                }
                judgement.result()?;
                change = Some(body(&Ident::from_path(&object)?, &table, &restored));
            }
            match restored
                .iter()
                .find(|(name, _)| name == MAIN)
                .map(|(_, earlier)| earlier)
            {
                // Spark's `REPLACE TABLE` sets the schema even if it is the same.
                Some(Some(earlier)) => {
                    let then = table
                        .snapshots
                        .get(&earlier.snapshot_id)
                        .and_then(|link| link.schema_id);
                    changes_schema &= then.is_none() || then != table.counters.current_schema_id;
                }
                Some(None) => match self.files.of(&permit).check_reach().await {
                    Ok(()) => to_empty = Some(table),
                    Err(Fault::OutOfReach(_)) => _ = stays.insert(WITHOUT_FILES.to_owned()),
                    Err(fault) => return Err(fault.into()),
                },
                None => {}
            }
        }
        impossible.extend(changes_schema.then(|| "Its schema was changed".to_owned()));
        let about = |all: BTreeSet<String>| {
            all.into_iter()
                .map(|what| LeftAlone {
                    object: Some(object.clone()),
                    what,
                })
                .collect()
        };
        Ok(TablePlan {
            impossible: about(impossible),
            stays: about(stays),
            permit,
            object,
            refs,
            change,
            to_empty,
        })
    }

    async fn way_back(&self, table: &TableState, name: &str, moves: &Moves<'_>) -> Result<WayBack> {
        let (entry, first) = &moves[0];
        let now = table.head(name);
        let before = self.head_before(table, entry, first).await?;
        let after = moves[moves.len() - 1].1.to;
        let is_empty_again = before == Head::Absent && name == MAIN && is_emptied(table);
        if before == now.into() || before == after.into() || is_empty_again {
            return Ok(WayBack::NotNeeded);
        }
        let earlier = match (before, table.refs.get(name)) {
            (Head::Unknown, _) => {
                return Ok(WayBack::Impossible(format!(
                    "The ledger does not say where {name} was before"
                )));
            }
            (Head::At(id), _) if !table.snapshots.contains_key(&id) => {
                return Ok(WayBack::Impossible(format!(
                    "Snapshot {id}, where {name} was before, has expired"
                )));
            }
            (Head::Absent, _) => None,
            // It keeps its retention.
            (Head::At(id), Some(now)) => Some(now.at(id)),
            (Head::At(id), None) => {
                let made = self
                    .index
                    .last_move(entry.dataset, name, entry.order())
                    .await?;
                Some(Ref::new(id, made.map_or(first.is_tag, |made| made.is_tag)))
            }
        };
        let mut is_built_on = now != after;
        for ((_, previous), (entry, next)) in moves.iter().zip(&moves[1..]) {
            is_built_on =
                is_built_on || self.head_before(table, entry, next).await? != previous.to.into();
        }
        Ok(WayBack::To {
            earlier,
            is_built_on,
        })
    }

    /// A commit that replaces a table, or removes a ref, does not say where that ref was.
    async fn head_before(
        &self,
        table: &TableState,
        entry: &LedgerEntry,
        moved: &RefMove,
    ) -> Result<Head> {
        if moved.from != Head::Unknown {
            return Ok(moved.from);
        }
        let last = self
            .index
            .last_move(entry.dataset, &moved.name, entry.order())
            .await?
            .map(|last| last.to);
        let first = entry
            .evidence
            .snapshots
            .first()
            .filter(|_| moved.name == MAIN);
        Ok(match (first.and_then(|first| first.parent), last) {
            // The snapshots between the two were committed past the gateway.
            (Some(parent), Some(Some(last)))
                if table.ancestry(Some(parent)).any(|id| id == last) =>
            {
                Head::At(parent)
            }
            (_, Some(last)) => last.into(),
            (Some(parent), None) => Head::At(parent),
            (None, None) if first.is_some_and(|first| first.sequence_number == 1) => Head::Absent,
            (None, None) => Head::Unknown,
        })
    }

    /// Who else has moved a ref since this entry did.
    async fn others_since(&self, first: &LedgerEntry, name: &str) -> Result<Vec<String>> {
        let filter = LedgerFilter::of(first.workspace, MOST_LOOKED_AT);
        // One that came earlier may have been rebased onto it.
        let after = Some(CommitId::first_at(
            first.created_at - self.config.commits.wait,
        ));
        let later = LedgerFilter {
            datasets: vec![first.dataset],
            after,
            ..filter
        };
        let entries = self.index.entries(later).await?;
        let others = named_few(entries.iter().rev().filter(|entry| {
            entry.evidence.refs.iter().any(|moved| moved.name == name)
                && entry.order() > first.order()
                && entry.status != CommitStatus::Rejected
                && entry.operation != first.operation
        }));
        Ok(if others.is_empty() {
            vec!["a change that is not in the ledger".to_owned()]
        } else {
            others
        })
    }
}

/// Whose these commits are, such as `ann (job-7)`, each once and only the first few.
pub fn named_few<'e>(entries: impl Iterator<Item = &'e LedgerEntry>) -> Vec<String> {
    let mut named = Vec::new();
    for who in entries.map(|entry| format!("{} ({})", entry.opener_name, entry.operation)) {
        if named.contains(&who) {
            continue;
        }
        if named.len() == MOST_NAMED {
            named.push("others".to_owned());
            break;
        }
        named.push(who);
    }
    named
}

/// Taking back a branch would leave its rows where readers see them.
fn published(table: &TableState, entries: &[LedgerEntry]) -> Option<String> {
    let own: BTreeSet<_> = entries
        .iter()
        .flat_map(|entry| &entry.evidence.snapshots)
        .map(|added| added.id)
        .collect();
    let on_main = table
        .ancestry(table.head(MAIN))
        .find(|id| own.contains(id))?;
    Some(format!(
        "Its snapshot {on_main} has been published to main. Undo the commit that did that first"
    ))
}

/// Sorts what some commits did into moves of refs, what cannot be taken back, and what merely stays.
fn survey(
    entries: &[LedgerEntry],
    kind: Kind,
) -> (
    BTreeMap<String, Moves<'_>>,
    BTreeSet<String>,
    BTreeSet<String>,
) {
    let (mut by_ref, mut impossible, mut stays) = (
        BTreeMap::<_, Moves<'_>>::new(),
        BTreeSet::new(),
        BTreeSet::new(),
    );
    for entry in entries {
        let evidence = &entry.evidence;
        if kind == Kind::View {
            impossible.insert("The view was replaced".to_owned());
        } else if entry.status == CommitStatus::Unverifiable {
            impossible.insert(format!(
                "Nothing shows whether commit {} landed",
                entry.commit.0
            ));
        } else {
            for moved in &evidence.refs {
                by_ref
                    .entry(moved.name.clone())
                    .or_default()
                    .push((entry, moved.clone()));
            }
        }
        stays.extend(evidence.creates.then(|| "create table".to_owned()));
        let is_covered = |words: &&String| {
            [
                "set branch ",
                "set tag ",
                "remove ref ",
                "undo ",
                "add schema",
                "set current schema",
            ]
            .iter()
            .any(|start| words.starts_with(start))
        };
        stays.extend(
            evidence
                .updates
                .iter()
                .filter(|words| kind == Kind::Table && !is_covered(words))
                .cloned(),
        );
    }
    (by_ref, impossible, stays)
}

fn updates(restored: &[(String, Option<Ref>)]) -> Updates<'static> {
    let step = |(name, earlier): &(String, Option<Ref>)| match earlier {
        Some(earlier) => Step::SetRef {
            name: name.clone(),
            to: earlier.snapshot_id,
            is_tag: earlier.is_tag(),
            max_age_ms: earlier.max_ref_age_ms,
        },
        None => Step::RemoveRef(name.clone()),
    };
    Updates {
        steps: restored.iter().map(step).collect(),
        ..Updates::default()
    }
}

fn body(ident: &Ident, table: &TableState, restored: &[(String, Option<Ref>)]) -> Value {
    let is_same = table
        .uuid
        .map(|uuid| json!({"type": "assert-table-uuid", "uuid": uuid}));
    let is_still = |(name, _): &(String, _)| json!({"type": "assert-ref-snapshot-id", "ref": name, "snapshot-id": table.head(name)});
    let update = |(name, earlier): &(String, Option<Ref>)| match earlier {
        Some(earlier) => earlier.setting(name),
        None => json!({"action": "remove-snapshot-ref", "ref-name": name}),
    };
    json!({
        "identifier": ident,
        "requirements": is_same.into_iter().chain(restored.iter().map(is_still)).collect::<Vec<_>>(),
        "updates": restored.iter().map(update).collect::<Vec<_>>(),
    })
}
