//! Who may publish a branch's changes, and the writes that give them their names on `main`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::{Branch, Change};
use crate::access::{Access, Permit, predicate};
use crate::catalog::{Dataset, Kind, Object, PrincipalId};
use crate::error::Result;
use crate::grants::{Privilege, Privileges};
use crate::mounts::Spot;
use crate::principals::Caller;
use crate::rebuilds::Succession;
use crate::rules::Act;
use crate::snapshot::{IndexSnapshot, RecordWrite};

impl Access<'_> {
    /// All that a branch changes, whether or not the caller may know of it.
    pub fn changes_of(&self, branch: &Branch) -> Vec<Change> {
        self.snapshot.changes_of(branch)
    }

    /// A permit to look at a dataset that a branch changes, under the name that it will have.
    /// `None` unless the caller may read all of it, and of the one that it succeeds.
    pub fn permit_to_compare(&self, change: &Change) -> Option<Permit> {
        let reads = |dataset: &Arc<Dataset>| self.held(dataset).has(Privilege::ReadData);
        let dataset = self
            .snapshot
            .as_published(change)
            .filter(|_| change.is_new())
            .map_or_else(|| change.dataset.clone(), Arc::new);
        (reads(&change.dataset) && change.predecessor().is_none_or(reads))
            .then(|| self.permit_with(&dataset, Privileges::NONE))
    }

    /// Requires what the change would take on `main`, and checks the rules about names. Those about
    /// rows need the tables.
    pub fn authorize_change(&self, change: &Change) -> Result<()> {
        let dataset = &change.dataset;
        let writing = self.writing_to(dataset)?;
        if change.is_written || change.is_succeeded {
            writing.require(
                dataset,
                if dataset.kind == Kind::Table {
                    Privilege::WriteData
                } else {
                    Privilege::WriteProperties
                },
            )?;
        }
        if change.from == change.to {
            return Ok(());
        }
        if !change.is_new() {
            writing.require(dataset, Privilege::Drop)?;
        }
        let Some(published) = self.snapshot.as_published(change).map(Arc::new) else {
            return if change.is_succeeded {
                Ok(())
            } else {
                self.check_published_drop(dataset)
            };
        };

        let schema = self.parent(&published).unwrap_or(self.workspace);
        writing.require(schema, Privilege::Create)?;
        // A successor takes along all that the old table had, so that counts as moved.
        let moved = if change.is_new() {
            change.predecessor()
        } else {
            Some(dataset)
        };
        if let Some(moved) = moved.filter(|moved| moved.schema != published.schema) {
            writing.require(moved, Privilege::Manage)?;
            self.refuse_move_by_temporary_manager(moved, writing.opener())?;
            let there = moved.moved_to(schema, &published.name);
            self.refuse_lifting_restrictions(&[there.into()])?;
            writing.check_move_rules(moved, schema)?;
        }
        if change.is_new() {
            writing.require(dataset, Privilege::ReadData)?;
            return writing.check_naming_rules(&published, Act::Create);
        }
        writing.check_rules(dataset, Act::Rename)?;
        if let Some(old) = &change.replaces {
            writing.check_rules(old, Act::TakeFormerName)?;
        }
        writing.check_naming_rules(&published, Act::Rename)
    }
}

impl IndexSnapshot {
    /// The writes that make a branch's names those of `main`. `dropped` makes the record of a
    /// dropped dataset.
    pub(super) fn writes_to_publish(
        &self,
        branch: &Branch,
        by: &Caller,
        dropped: impl Fn(&Dataset) -> Dataset,
    ) -> Vec<RecordWrite> {
        let mut changes = self.changes_of(branch);
        changes.retain(|change| change.from != change.to);
        let replaced: BTreeSet<_> = changes
            .iter()
            .filter_map(|change| {
                change
                    .replaces
                    .as_ref()
                    .filter(|old| old.kind == change.dataset.kind)
                    .filter(|old| {
                        change
                            .new_spot()
                            .is_some_and(|to| to.collides_with(&Spot::of(old)))
                    })
            })
            .map(|old| old.id)
            .collect();

        let mut leaving = Vec::new();
        let mut arriving = Vec::new();
        for change in &changes {
            let dataset = &change.dataset;
            if change.left_spot().is_some() && !replaced.contains(&dataset.id) {
                leaving.extend(self.write_to_release_name(dataset, by.id));
            }
            match self.as_published(change) {
                None => leaving.push(dropped(dataset).into()),
                Some(published) => arriving.extend(self.writes_to_arrive(change, published, by)),
            }
        }
        let mut writes = [leaving, arriving].concat();
        writes.extend(self.writes_to_protect_trails(branch, &changes, &writes));
        writes
    }

    fn writes_to_arrive(
        &self,
        change: &Change,
        mut published: Dataset,
        by: &Caller,
    ) -> Vec<RecordWrite> {
        let id = published.id;
        let declared = self.container(published.schema).and_then(|schema| {
            match self.child(schema, published.name.as_str())? {
                Object::Dataset(holder) => Some((holder, holder.lifecycle.declaration()?)),
                _ => None,
            }
        });
        let fills = declared.filter(|(holder, declaration)| {
            holder.kind == published.kind
                && declaration
                    .only_for
                    .is_none_or(|only| predicate::principals(by).any(|own| own == only))
        });
        let predecessor = change.predecessor().or(fills.map(|(holder, _)| holder));
        if let Some(old) = predecessor.filter(|old| old.owner != PrincipalId::NONE) {
            published.owner = old.owner;
        }

        let is_table = published.kind == Kind::Table;
        let mut writes = self.writes_to_take_name(published.clone(), None, |_| false);
        if let Some(old) = change
            .replaces
            .as_ref()
            .or(declared.map(|(holder, _)| holder))
            .filter(|_| is_table)
        {
            writes.extend(self.writes_to_pass_on_protection(old, &published));
        }
        if let Some(old) = predecessor {
            writes.extend(self.writes_to_succeed(Succession {
                predecessor: old.id,
                successor: id,
                passes_grants: true,
            }));
        }
        if let Some((holder, _)) = declared {
            writes.extend(self.writes_to_remove_declaration(holder, &writes));
        }
        writes
    }
}
