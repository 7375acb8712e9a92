//! Estimates the memory that each record takes in a snapshot, and adds it up for each workspace.
//!
//! An estimate covers the record, its entries in the look-up tables, and the allocator's rounding.

use imbl::OrdMap;

use super::records::IndexSnapshot;
use super::write::{Record, RecordWrite};
use crate::catalog::{Container, Dataset, Name, ObjectId, PrincipalId, Properties};
use crate::feed::Webhook;
use crate::grants::Grant;
use crate::operations::{Operation, OperationStatus};
use crate::principals::{Caller, Principal};
use crate::protocol::json::to_json;
use crate::rebuilds::ReleasedName;
use crate::resources::Resource;
use crate::restrictions::Restriction;
use crate::rules::Rule;
use crate::shares::Share;
use crate::tags::Tag;

/// An ordinary record, with its entries in two or three look-up tables.
const RECORD: usize = 480;
/// One more entry in a look-up table or a map, apart from its text.
const ENTRY: usize = 96;
/// A map or a set that has one entry, and room for more.
const NEW_MAP: usize = 640;
/// One of an operation's targets, apart from its names.
const TARGET: usize = 320;
/// The connection on which a webhook's changes are delivered.
const CONNECTION: usize = 64 << 10;

/// Whom a record's memory is counted for.
#[derive(Clone, Copy)]
pub(crate) enum Payer {
    Workspace(ObjectId),
    /// The workspace of this principal. It is for the records that name no workspace themselves.
    Principal(PrincipalId),
}

/// The memory that one record takes.
#[derive(Clone, Copy)]
pub(crate) struct Footprint {
    pub payer: Payer,
    pub bytes: usize,
}

impl Footprint {
    fn in_workspace(workspace: ObjectId, bytes: usize) -> Self {
        Self {
            payer: Payer::Workspace(workspace),
            bytes,
        }
    }

    fn of_container(container: &Container) -> Self {
        let location = container.properties.get(Container::LOCATION);
        let bytes = RECORD
            + 2 * NEW_MAP
            + of_name(&container.name)
            + of_properties(&container.properties)
            + location.map_or(0, |location| ENTRY + location.len());
        Self::in_workspace(container.workspace, bytes)
    }

    /// A dataset's state is not counted, but for a stage's settings. So no drop is ever refused.
    pub(super) fn of_dataset(dataset: &Dataset) -> Self {
        let locations = dataset.locations.iter();
        let staged = dataset.lifecycle.staged_table();
        let bytes = RECORD
            + of_name(&dataset.name)
            + locations
                .map(|one| ENTRY + one.as_str().len())
                .sum::<usize>()
            + staged.map_or(0, |(_, storage)| of_properties(storage));
        Self::in_workspace(dataset.workspace, bytes)
    }

    fn of_resource(resource: &Resource) -> Self {
        let bytes = RECORD
            + NEW_MAP
            + of_name(&resource.name)
            + resource.comment.as_ref().map_or(0, String::len)
            + to_json(&resource.definition).len();
        Self::in_workspace(resource.workspace, bytes)
    }

    fn of_share(share: &Share) -> Self {
        let names = [&share.name, &share.provider_name, &share.recipient_name];
        let bytes = RECORD + names.into_iter().map(of_name).sum::<usize>();
        Self::in_workspace(share.provider, bytes)
    }

    /// There is always room for two secrets, so that one can be replaced.
    fn of_principal(principal: &Principal) -> Self {
        let entries = 2 * principal.secrets.len().max(2)
            + principal.members.len()
            + principal.member_ends.len();
        let bytes = RECORD + 2 * principal.name.len() + entries * ENTRY;
        Self::in_workspace(principal.workspace, bytes)
    }

    /// A principal's first grant in a schema takes a new set of holdings.
    fn of_grant(grant: &Grant) -> Self {
        Self {
            payer: Payer::Principal(grant.principal),
            bytes: NEW_MAP + ENTRY,
        }
    }

    fn of_operation(operation: &Operation) -> Self {
        let names = operation.targets.iter().flatten();
        let bytes = 2 * RECORD
            + of_caller(&operation.opener)
            + operation.targets.len() * TARGET
            + names.map(|name| 2 * name.len()).sum::<usize>()
            + 2 * size_of_val(&operation.inputs[..]);
        Self::in_workspace(operation.workspace, bytes)
    }

    fn of_released_name(released: &ReleasedName) -> Self {
        Self {
            payer: Payer::Principal(released.by),
            bytes: RECORD + released.slot.name.as_str().len(),
        }
    }

    fn of_rule(rule: &Rule) -> Self {
        let bytes = RECORD
            + of_name(&rule.name)
            + to_json(&rule.spec).len()
            + size_of_val(&rule.except[..]);
        Self::in_workspace(rule.workspace, bytes)
    }

    /// A filter is held as text, as text without its values, and parsed.
    fn of_restriction(restriction: &Restriction) -> Self {
        Self::in_workspace(
            restriction.workspace,
            2 * RECORD + 8 * to_json(restriction).len(),
        )
    }

    fn of_tag(tag: &Tag) -> Self {
        let column = tag.column.as_ref().map_or(0, |column| column.name.len());
        let bytes = RECORD + of_name(&tag.key) + tag.value.len() + column;
        Self::in_workspace(tag.workspace, bytes)
    }

    /// Its address, its owner and the names that it watches are far smaller than its connection.
    fn of_webhook(webhook: &Webhook) -> Self {
        Self::in_workspace(webhook.owner.workspace, CONNECTION)
    }
}

/// A name is held as it was written, and folded.
fn of_name(name: &Name) -> usize {
    2 * name.as_str().len()
}

fn of_properties(properties: &Properties) -> usize {
    let entries = properties.iter();
    entries
        .map(|(key, value)| ENTRY + 32 + key.len() + value.len())
        .sum()
}

fn of_caller(caller: &Caller) -> usize {
    caller.name.len() + size_of_val(&caller.groups[..])
}

impl RecordWrite {
    /// Returns the footprint of the record that this puts in a snapshot, if it puts one there.
    pub(crate) fn footprint(&self) -> Option<Footprint> {
        Some(match self {
            Self::Container(new) => Footprint::of_container(new),
            Self::Dataset(new) => Footprint::of_dataset(new),
            Self::Resource(new) => Footprint::of_resource(new),
            Self::Share(new) => Footprint::of_share(new),
            Self::Principal(new) => Footprint::of_principal(new),
            Self::Grant(new) => Footprint::of_grant(new),
            Self::Operation(new) if new.status == OperationStatus::Open => {
                Footprint::of_operation(new)
            }
            Self::ReleasedName(new) => Footprint::of_released_name(new),
            Self::Rule(new) => Footprint::of_rule(new),
            Self::Tag(new) => Footprint::of_tag(new),
            Self::Webhook(new) => Footprint::of_webhook(new),
            Self::MaintenanceSetting(new) => Footprint::in_workspace(new.workspace, RECORD),
            Self::Restriction(new) => Footprint::of_restriction(new),
            Self::Branch(new) => {
                Footprint::in_workspace(new.workspace, RECORD + NEW_MAP + of_name(&new.name))
            }
            Self::Branched(new) => Footprint::in_workspace(new.workspace, 2 * RECORD),
            _ => return None,
        })
    }

    /// Estimates the memory that this write keeps alive.
    pub fn size_in_memory(&self) -> usize {
        self.footprint().map_or(RECORD, |footprint| footprint.bytes)
    }
}

/// Changes one count. A count of 0 has no entry, so that equal snapshots have equal maps.
fn add<K: Ord + Copy>(counts: &mut OrdMap<K, usize>, key: K, bytes: isize) {
    let count = counts.entry(key).or_default();
    *count = count.saturating_add_signed(bytes);
    if *count == 0 {
        counts.remove(&key);
    }
}

impl IndexSnapshot {
    /// Estimates the bytes that a workspace's records take.
    pub fn memory_of(&self, workspace: ObjectId) -> usize {
        self.memory.workspaces.get(&workspace).copied().unwrap_or(0)
    }

    /// Returns the record that a write would replace or remove, as the write that stores it.
    pub(crate) fn replaced_by(&self, write: &RecordWrite) -> Option<RecordWrite> {
        use RecordWrite as W;
        let container = |id| self.container(id).cloned().map(W::Container);
        let dataset = |id| self.dataset(id).cloned().map(W::Dataset);
        let resource = |id| self.resource(id).cloned().map(W::Resource);
        let share = |id| self.share(id).cloned().map(W::Share);
        let principal = |id| self.principal(id).cloned().map(W::Principal);
        let operation = |key| self.operation(key).cloned().map(W::Operation);
        let released = |slot| self.released_names.get(slot).cloned().map(W::ReleasedName);
        let rule = |id| self.rule(id).cloned().map(W::Rule);
        let restriction = |id| self.restriction(id).cloned().map(W::Restriction);
        let branch = |id| self.branch(id).cloned().map(W::Branch);
        let branched = |ids: [ObjectId; 2]| self.branched.get(&ids).cloned().map(W::Branched);
        let tag = |ids| self.tag(ids).cloned().map(W::Tag);
        let webhook = |id| self.webhook(id).cloned().map(W::Webhook);
        let maintenance = |on| self.maintenance_on(on).cloned().map(W::MaintenanceSetting);
        match write {
            W::Container(new) => container(new.id),
            W::RemoveContainer((_, id)) => container(*id),
            W::Dataset(new) => dataset(new.id),
            W::RemoveDataset(id) => dataset(*id),
            W::Resource(new) => resource(new.id),
            W::RemoveResource((_, id)) => resource(*id),
            W::Share(new) => share(new.id),
            W::RemoveShare(id) => share(*id),
            W::Principal(new) => principal(new.id),
            W::RemovePrincipal(id) => principal(*id),
            W::Grant(grant) | W::RemoveGrant(grant) => {
                self.stored_grant(grant).cloned().map(W::Grant)
            }
            W::Operation(new) => operation(new.key),
            W::RemoveOperation(key) => operation(*key),
            W::ReleasedName(new) => released(&new.slot),
            W::RemoveReleasedName(slot) => released(slot),
            W::Rule(new) => rule(new.id),
            W::RemoveRule(id) => rule(*id),
            W::Tag(new) => tag(new.record_key()),
            W::RemoveTag(ids) => tag(*ids),
            W::Webhook(new) => webhook(new.id),
            W::RemoveWebhook(id) => webhook(*id),
            W::MaintenanceSetting(new) => maintenance(new.on),
            W::RemoveMaintenanceSetting(on) => maintenance(*on),
            W::Restriction(new) => restriction(new.id),
            W::RemoveRestriction(id) => restriction(*id),
            W::Branch(new) => branch(new.id),
            W::RemoveBranch(id) => branch(*id),
            W::Branched(new) => branched(new.record_key()),
            W::RemoveBranched(ids) => branched(*ids),
            // A former name is kept only for a dropped dataset, which is counted itself. No
            // snapshot holds the others.
            W::FormerName(_)
            | W::RemoveFormerName(_)
            | W::Succession(_)
            | W::WebhookCursor(..)
            | W::EndedShare(_) => None,
        }
    }

    /// Counts what a write frees and takes. It must be called just before the write is applied.
    pub(super) fn count_memory(&mut self, write: &RecordWrite) {
        if let Some(old) = self.replaced_by(write) {
            self.count_record(&old, -1);
        }
        self.count_record(write, 1);
    }

    /// Adds a record's footprint to its payer's count, or with a `sign` of -1, takes it off.
    fn count_record(&mut self, record: &RecordWrite, sign: isize) {
        let Some(mut footprint) = record.footprint() else {
            return;
        };
        // Writes come in any order, so a principal's grants may be there before it, or after it.
        if let RecordWrite::Principal(principal) = record {
            footprint.bytes += self.memory.principals.get(&principal.id).unwrap_or(&0);
        }
        self.count_footprint(footprint, sign);
    }

    pub(super) fn count_footprint(&mut self, footprint: Footprint, sign: isize) {
        let bytes = sign * footprint.bytes.cast_signed();
        let workspace = match footprint.payer {
            Payer::Workspace(workspace) => Some(workspace),
            Payer::Principal(id) => {
                add(&mut self.memory.principals, id, bytes);
                self.principal(id).map(|principal| principal.workspace)
            }
        };
        if let Some(workspace) = workspace {
            add(&mut self.memory.workspaces, workspace, bytes);
        }
    }
}
