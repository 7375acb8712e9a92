use std::sync::Arc;

use super::IndexSnapshot;
use crate::catalog::{
    Container, Dataset, Level, Lifecycle, Name, Object, ObjectId, OperationKey, PrincipalId,
};
use crate::feed::{Cursor, Webhook};
use crate::grants::Grant;
use crate::operations::{Operation, OperationStatus, target_key};
use crate::principals::Principal;
use crate::rebuilds::{ReleasedName, Slot, Succession};
use crate::resources::{Resource, ResourceKind};
use crate::rules::Rule;
use crate::shares::{EndedShare, Share, ShareEnd};
use crate::tags::Tag;
use crate::time::Millis;

/// The new value of one record, or its removal. A set of changes gives the same snapshot in any order.
#[derive(Clone, Debug)]
pub enum RecordWrite {
    Container(Arc<Container>),
    Dataset(Arc<Dataset>),
    Principal(Arc<Principal>),
    Grant(Grant),
    Operation(Arc<Operation>),
    Resource(Arc<Resource>),
    Rule(Arc<Rule>),
    Share(Arc<Share>),
    Tag(Arc<Tag>),
    ReleasedName(Arc<ReleasedName>),
    /// That of a container which is being removed.
    FormerName(ObjectId, Name),
    Webhook(Arc<Webhook>),
    /// Changes only what no snapshot holds.
    Succession(Succession),
    /// Has a webhook go on from here. No snapshot holds that either.
    WebhookCursor(ObjectId, Cursor),
    /// Nor this.
    EndedShare(Box<EndedShare>),
    RemoveContainer(Level, ObjectId),
    RemoveDataset(ObjectId),
    RemovePrincipal(PrincipalId),
    RemoveGrant(Grant),
    RemoveOperation(OperationKey),
    RemoveResource(ResourceKind, ObjectId),
    RemoveRule(ObjectId),
    RemoveShare(ObjectId),
    /// By its object's id and its own.
    RemoveTag([ObjectId; 2]),
    RemoveReleasedName(Slot),
    RemoveFormerName(ObjectId),
    RemoveWebhook(ObjectId),
}

macro_rules! change_from {
    ($($record:ident),+) => {$(
        impl From<$record> for RecordWrite {
            fn from(record: $record) -> Self {
                Self::$record(record.into())
            }
        }
    )+};
}
change_from!(
    Container,
    Dataset,
    Principal,
    Grant,
    Operation,
    Resource,
    Rule,
    Share,
    Tag,
    ReleasedName,
    Webhook
);

impl RecordWrite {
    /// Whether it only begins a create or a register, which the upstream can still refuse.
    pub fn awaits_upstream(&self) -> bool {
        use Lifecycle::{Creating, Replacing, Staged};
        matches!(self, Self::Dataset(one) if matches!(one.lifecycle, Creating(_) | Replacing(_) | Staged(_)))
    }
}

impl IndexSnapshot {
    pub fn apply(&mut self, change: RecordWrite) {
        match change {
            RecordWrite::Container(container) => {
                self.remove_container(container.id);
                self.enter(Object::Container(&container));
                self.locations.extend(
                    container
                        .location()
                        .map(|location| (location, container.id)),
                );
                self.containers.insert(container.id, container);
            }
            RecordWrite::Dataset(dataset) => {
                self.remove_dataset(dataset.id);
                self.add_dataset(dataset);
            }
            RecordWrite::Principal(principal) => {
                self.remove_principal(principal.id);
                self.principal_names.insert(
                    (principal.workspace, Principal::key(&principal.name)),
                    principal.id,
                );
                self.memberships.extend(
                    principal
                        .members
                        .iter()
                        .map(|member| (*member, principal.id)),
                );
                self.membership_ends.extend(
                    principal
                        .member_ends
                        .values()
                        .min()
                        .map(|end| (principal.id, *end)),
                );
                self.executors
                    .extend(principal.require_operation.then_some(principal.id));
                self.principals.insert(principal.id, principal);
            }
            RecordWrite::Operation(operation) => {
                self.remove_operation(operation.key);
                self.add_operation(operation);
            }
            RecordWrite::Resource(resource) => {
                self.remove_resource(resource.id);
                self.enter(Object::Resource(&resource));
                self.locations.extend(
                    resource
                        .location()
                        .map(|location| (location.clone(), resource.id)),
                );
                self.resources.insert(resource.id, resource);
            }
            RecordWrite::Rule(rule) => {
                self.remove_rule(rule.id);
                self.add_rule(rule);
            }
            RecordWrite::Share(share) => {
                self.remove_share(share.id);
                self.add_share(share);
            }
            RecordWrite::ReleasedName(vacancy) => {
                drop(self.vacancies.insert(vacancy.slot.clone(), vacancy))
            }
            RecordWrite::RemoveReleasedName(slot) => drop(self.vacancies.remove(&slot)),
            RecordWrite::Webhook(webhook) => drop(self.webhooks.insert(webhook.id, webhook)),
            RecordWrite::RemoveWebhook(id) => drop(self.webhooks.remove(&id)),
            RecordWrite::Tag(tag) => self.add_tag(tag),
            RecordWrite::RemoveTag(ids) => self.remove_tag(ids),
            RecordWrite::FormerName(id, name) => drop(self.former_names.insert(id, name)),
            RecordWrite::RemoveFormerName(id) => drop(self.former_names.remove(&id)),
            RecordWrite::Succession(_)
            | RecordWrite::WebhookCursor(..)
            | RecordWrite::EndedShare(_) => {}
            RecordWrite::Grant(grant) => self.set_grant(grant, true),
            RecordWrite::RemoveGrant(grant) => self.set_grant(grant, false),
            RecordWrite::RemoveContainer(_, id) => self.remove_container(id),
            RecordWrite::RemoveDataset(id) => self.remove_dataset(id),
            RecordWrite::RemovePrincipal(id) => self.remove_principal(id),
            RecordWrite::RemoveOperation(key) => self.remove_operation(key),
            RecordWrite::RemoveResource(_, id) => self.remove_resource(id),
            RecordWrite::RemoveRule(id) => self.remove_rule(id),
            RecordWrite::RemoveShare(id) => self.remove_share(id),
        }
    }

    /// The other record that has the name which a change would give to its own.
    pub fn holder_of_name(&self, change: &RecordWrite) -> Option<RecordWrite> {
        let named: Object<'_> = match change {
            RecordWrite::Container(container) => container.into(),
            RecordWrite::Dataset(dataset) if dataset.lifecycle.holds_name() => dataset.into(),
            RecordWrite::Resource(resource) => resource.into(),
            RecordWrite::Principal(principal) => {
                let holder = self.principal_named(principal.workspace, &principal.name)?;
                return (holder.id != principal.id).then(|| RecordWrite::Principal(holder.clone()));
            }
            _ => return None,
        };
        let holder = self.children.get(&named.parent())?.get(&named.name().key());
        Some(
            match self.object(*holder.filter(|holder| **holder != named.id())?)? {
                Object::Container(container) => RecordWrite::Container(container.clone()),
                Object::Dataset(dataset) => RecordWrite::Dataset(dataset.clone()),
                Object::Resource(resource) => RecordWrite::Resource(resource.clone()),
            },
        )
    }

    /// The changes that remove an object, with its grants, rules and tags, and the shares of it.
    pub fn removal(&self, object: Object<'_>) -> Vec<RecordWrite> {
        let itself = match object {
            Object::Container(container) => {
                RecordWrite::RemoveContainer(container.level, container.id)
            }
            Object::Dataset(dataset) => RecordWrite::RemoveDataset(dataset.id),
            Object::Resource(resource) => RecordWrite::RemoveResource(resource.kind(), resource.id),
        };
        let shares = self
            .shares_of(object.id())
            .flat_map(|share| self.ending(share, ShareEnd::Deleted));
        let grants = self
            .stored_on(object.id())
            .cloned()
            .map(RecordWrite::RemoveGrant);
        let rules = self
            .rules_on(object.id())
            .iter()
            .map(|rule| RecordWrite::RemoveRule(rule.id));
        let tags = self
            .tags_on(object.id())
            .map(|tag| RecordWrite::removing_tag(tag));
        let is_outlived = matches!(object, Object::Container(_))
            && self
                .unsettled()
                .any(|(_, dataset)| [dataset.catalog, dataset.schema].contains(&object.id()));
        let name = is_outlived.then(|| RecordWrite::FormerName(object.id(), object.name().clone()));
        shares
            .chain(grants)
            .chain(rules)
            .chain(tags)
            .chain(name)
            .chain([itself])
            .collect()
    }

    /// The changes that end a share, and take away the recipient's schema.
    pub fn ending(&self, share: &Share, how: ShareEnd) -> Vec<RecordWrite> {
        let names = self
            .object(share.object)
            .map(|shared| self.path(shared))
            .unwrap_or_default();
        let record = EndedShare {
            share: share.clone(),
            how,
            at: Millis::now(),
            names,
        };
        let schema = share.schema.and_then(|id| self.object(id));
        schema
            .into_iter()
            .flat_map(|schema| self.removal(schema))
            .chain([
                RecordWrite::RemoveShare(share.id),
                RecordWrite::EndedShare(record.into()),
            ])
            .collect()
    }

    fn remove_resource(&mut self, id: ObjectId) {
        let Some(old) = self.resources.remove(&id) else {
            return;
        };
        self.leave(Object::Resource(&old));
        if let Some(location) = old.location() {
            self.locations.remove(&(location.clone(), id));
        }
    }

    fn add_share(&mut self, share: Arc<Share>) {
        if let Some(schema) = share.schema {
            self.shares_by_schema.insert(schema, share.clone());
            self.receivers
                .insert([share.object, share.recipient, schema]);
        }
        self.shares.insert(share.id, share);
    }

    fn remove_share(&mut self, id: ObjectId) {
        if let Some(old) = self.shares.remove(&id)
            && let Some(schema) = old.schema
        {
            self.shares_by_schema.remove(&schema);
            self.receivers.remove(&[old.object, old.recipient, schema]);
        }
    }

    fn remove_container(&mut self, id: ObjectId) {
        if let Some(old) = self.containers.remove(&id) {
            self.leave(Object::Container(&old));
            if let Some(location) = old.location() {
                self.locations.remove(&(location, id));
            }
        }
    }

    fn add_dataset(&mut self, dataset: Arc<Dataset>) {
        self.enter(Object::Dataset(&dataset));
        for location in &dataset.locations {
            self.locations.insert((location.clone(), dataset.id));
        }
        self.due.extend(
            dataset
                .lifecycle
                .schedule()
                .map(|(_, due)| (due, dataset.id)),
        );
        self.stages.extend(
            dataset
                .lifecycle
                .staged_table()
                .map(|(uuid, _)| (uuid, dataset.id)),
        );
        self.datasets.insert(dataset.id, dataset);
    }

    fn remove_dataset(&mut self, id: ObjectId) {
        let Some(old) = self.datasets.get(&id).cloned() else {
            return;
        };
        self.datasets.remove(&id);
        self.leave(Object::Dataset(&old));
        for location in &old.locations {
            self.locations.remove(&(location.clone(), id));
        }
        if let Some((_, due)) = old.lifecycle.schedule() {
            self.due.remove(&(due, id));
        }
        if let Some((uuid, _)) = old.lifecycle.staged_table() {
            self.stages.remove(&uuid);
        }
    }

    fn enter(&mut self, object: Object<'_>) {
        if holds_name(object) {
            self.children
                .entry(object.parent())
                .or_default()
                .insert(object.name().key(), object.id());
        }
        if is_listed(object) {
            for holder in self.holders(object) {
                self.set_holding(holder, object.id_path(), true);
            }
        }
    }

    fn leave(&mut self, object: Object<'_>) {
        let key = object.name().key();
        // The name may have gone to another object already, in the same set of changes.
        if let Some(names) = self.children.get_mut(&object.parent())
            && names.get(&key) == Some(&object.id())
        {
            names.remove(&key);
            if names.is_empty() {
                self.children.remove(&object.parent());
            }
        }
        for holder in self.holders(object) {
            self.set_holding(holder, object.id_path(), false);
        }
    }

    fn holders(&self, object: Object<'_>) -> Vec<PrincipalId> {
        let owner = Some(object.owner()).filter(|owner| *owner != PrincipalId::NONE);
        self.stored_on(object.id())
            .map(|grant| grant.principal)
            .chain(owner)
            .collect()
    }

    fn remove_principal(&mut self, id: PrincipalId) {
        let Some(old) = self.principals.remove(&id) else {
            return;
        };
        self.executors.remove(&id);
        self.membership_ends.remove(&id);
        for member in &old.members {
            self.memberships.remove(&(*member, id));
        }
        let key = (old.workspace, Principal::key(&old.name));
        if self.principal_names.get(&key) == Some(&id) {
            self.principal_names.remove(&key);
        }
    }

    fn add_operation(&mut self, operation: Arc<Operation>) {
        if operation.status == OperationStatus::Open {
            for target in &operation.targets {
                self.targets
                    .insert((operation.executor, target_key(target)), operation.key);
            }
            self.operations_by_executor
                .insert((operation.executor, operation.key));
            self.operations.insert(operation.key, operation);
        }
    }

    fn remove_operation(&mut self, key: OperationKey) {
        let Some(old) = self.operations.remove(&key) else {
            return;
        };
        self.operations_by_executor.remove(&(old.executor, key));
        for target in &old.targets {
            let held = (old.executor, target_key(target));
            if self.targets.get(&held) == Some(&key) {
                self.targets.remove(&held);
            }
        }
    }
}

pub(crate) fn holds_name(object: Object<'_>) -> bool {
    !matches!(object, Object::Dataset(dataset) if !dataset.lifecycle.holds_name())
}

pub(crate) fn is_listed(object: Object<'_>) -> bool {
    !matches!(object, Object::Dataset(dataset) if !dataset.lifecycle.is_listed())
}
