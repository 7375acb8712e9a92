//! Decides how much of an activity the caller may take back. It asks no upstream.

use std::collections::BTreeMap;

use icefront_core::access::Access;
use icefront_core::catalog::{Kind, ObjectId, ObjectPath};
use icefront_core::error::Result;
use icefront_core::grants::Privilege;
use icefront_core::ledger::LedgerEntry;
use icefront_core::undo::{NameMove, NamePlan};

use super::activity::Activity;
use super::plan::Target;
use super::types::LeftAlone;
use super::{UndoService, names};

/// What the caller may take back, before the upstream has been asked about any ref.
pub(super) struct Authorized<'e> {
    pub names: NamePlan,
    /// The full name that each move leads to.
    pub destinations: BTreeMap<ObjectId, ObjectPath>,
    pub targets: Vec<Target<'e>>,
    pub impossible: Vec<LeftAlone>,
}

impl UndoService {
    pub(super) fn authorize<'e>(
        &self,
        access: &Access<'_>,
        activity: &'e Activity,
        partial: bool,
    ) -> Result<Authorized<'e>> {
        let names = access.plan_names(&activity.names, partial)?;
        let mut impossible = names::obstacles(access, &names, &activity.names);
        if activity.spans_recovery {
            let what =
                "The Index was restored after it began, and lacks whatever it did since the backup";
            impossible.push(LeftAlone {
                object: None,
                what: what.to_owned(),
            });
        }

        let mut in_place = Vec::new();
        let mut undropped = Vec::new();
        for (id, entries) in &activity.committed {
            match activity.names.get(id) {
                // A table that the activity brought in is dropped whole, so that undoing the undo
                // brings it back whole.
                Some(history) if history.before.is_none() => {}
                Some(_) if names.impossible.contains_key(id) => {}
                Some(_) if names.moves.get(id).is_some_and(NameMove::is_undrop) => {
                    undropped.push((id, entries));
                }
                None if entries.iter().any(|entry| entry.evidence.creates) => {
                    impossible.push(LeftAlone {
                        object: access.path_of(*id).map(Into::into),
                        what: "The Index does not say what had its name before it was created"
                            .to_owned(),
                    });
                }
                _ => in_place.push((id, entries)),
            }
        }

        let mut targets = find_targets(access, &in_place, partial, &mut impossible)?;
        // A table that is undropped is judged as it will be once it has its name back.
        let changes = self.name_changes(access, &names, &activity.names);
        targets.extend(access.with_writes(&changes, |after| {
            find_targets(after, &undropped, partial, &mut impossible)
        })?);

        let mut destinations = BTreeMap::new();
        for (id, moved) in &names.moves {
            if let Some((schema, name)) = &moved.to {
                destinations.insert(*id, access.path_in(schema, name).into());
            }
        }
        Ok(Authorized {
            names,
            destinations,
            targets,
            impossible,
        })
    }
}

/// Returns the tables whose refs the caller may take back, and adds the others to `impossible`. A
/// lack of privileges is an error, unless the undo is `partial`.
fn find_targets<'e>(
    access: &Access<'_>,
    committed: &[(&ObjectId, &'e Vec<LedgerEntry>)],
    partial: bool,
    impossible: &mut Vec<LeftAlone>,
) -> Result<Vec<Target<'e>>> {
    let mut targets = Vec::new();
    for &(id, entries) in committed {
        let what = match find_target(access, *id, entries) {
            Ok(Some(target)) => {
                targets.push(target);
                continue;
            }
            Ok(None) => "The table has been dropped".to_owned(),
            Err(refusal) if partial => refusal.message,
            Err(refusal) => return Err(refusal),
        };
        impossible.push(LeftAlone {
            object: access.path_of(*id).map(Into::into),
            what,
        });
    }
    Ok(targets)
}

/// Authorizes taking back these commits to one dataset. Returns `None` if it has been dropped.
fn find_target<'e>(
    access: &Access<'_>,
    id: ObjectId,
    entries: &'e [LedgerEntry],
) -> Result<Option<Target<'e>>> {
    let Some(dataset) = access.live_dataset(id)? else {
        return Ok(None);
    };
    let writing = access.writing_to(dataset)?;
    let moves_refs = entries.iter().any(|entry| !entry.evidence.refs.is_empty());
    let privilege = if moves_refs && dataset.kind == Kind::Table {
        Privilege::WriteData
    } else {
        Privilege::ReadData
    };
    Ok(Some(Target {
        permit: writing.permit(dataset, privilege)?,
        opener: writing.opener().clone(),
        entries,
    }))
}
