//! A property test of the predicate, against a plain model of `docs/guides/access.md` and
//! `docs/guides/shares-and-volumes.md`. The model scans lists, and has no look-up tables to get
//! wrong.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use crate::access::{Access, Scope, predicate};
use crate::catalog::{Kind, Level, Object, ObjectId, PrincipalId};
use crate::operations::OperationStatus;
use crate::principals::{Caller, Identity, Principal, User};
use crate::snapshot::IndexSnapshot;
use crate::snapshot::random::Records;
use crate::time::Millis;

const READ: [&str; 2] = ["BROWSE", "TABLE_READ_DATA"];

/// The names of the privileges that a privilege or role gives.
fn gives(name: &str) -> Vec<&str> {
    let all = |names: &[&'static str]| names.iter().flat_map(|name| gives(name)).collect();
    match name {
        "TABLE_READ_DATA" | "TABLE_DROP" | "MANAGE" => vec![name, "BROWSE"],
        "TABLE_WRITE_DATA" | "TABLE_WRITE_PROPERTIES" => [&[name][..], &READ].concat(),
        "viewer" => READ.into(),
        "editor" => all(&[
            "TABLE_WRITE_DATA",
            "TABLE_WRITE_PROPERTIES",
            "TABLE_CREATE",
            "TABLE_DROP",
            "NAMESPACE_CREATE",
        ]),
        "owner" => all(&["editor", "MANAGE"]),
        "admin" => all(&["owner", "TABLE_REGISTER"]),
        _ => vec![name],
    }
}

struct Model<'r> {
    records: &'r Records,
    caller: &'r Caller,
    /// The caller, and the groups in its token.
    named: Vec<PrincipalId>,
}

impl<'r> Model<'r> {
    fn find(&self, id: ObjectId) -> Option<Object<'r>> {
        self.records.objects().find(|object| object.id() == id)
    }

    /// What the caller's ownership of exactly this object, and its grants on it, give.
    fn given_on(&self, object: Object<'_>) -> Vec<&'r str> {
        let is_in = |group: &Principal| {
            !group.disabled && group.members.iter().any(|id| self.named.contains(id))
        };
        let is_caller = |id| {
            self.named.contains(&id)
                || self
                    .records
                    .principals
                    .get(&id)
                    .is_some_and(|group| is_in(group))
        };
        let grants = self
            .records
            .grants
            .iter()
            .filter(|grant| grant.object == object.id() && is_caller(grant.principal))
            .filter(|grant| grant.expires_at != Some(Millis(1)));
        grants
            .map(|grant| &*grant.privilege)
            .chain(is_caller(object.owner()).then_some("owner"))
            .flat_map(gives)
            .collect()
    }

    fn is_within(object: Object<'_>, above: ObjectId) -> bool {
        let catalog = match object {
            Object::Container(_) => ObjectId::NONE,
            Object::Dataset(dataset) => dataset.catalog,
            Object::Resource(volume) => volume.catalog,
        };
        [object.id(), object.parent(), catalog, object.workspace()].contains(&above)
    }

    /// The caller's schemas that receive another workspace's object through a share.
    fn received_in(&self, object: Object<'_>) -> Vec<ObjectId> {
        let Object::Dataset(table) = object else {
            return Vec::new();
        };
        let shares = self.records.shares.values().filter(|share| {
            share.recipient == self.caller.workspace
                && [table.id, table.schema].contains(&share.object)
        });
        shares
            .filter(|_| table.kind == Kind::Table && table.lifecycle.is_live())
            .filter_map(|share| share.schema)
            .collect()
    }

    fn held(&self, object: Object<'_>) -> BTreeSet<&'r str> {
        if object.workspace() != self.caller.workspace {
            let schemas = self
                .received_in(object)
                .into_iter()
                .filter_map(|id| self.find(id));
            return schemas
                .flat_map(|schema| self.held(schema))
                .filter(|name| READ.contains(name))
                .collect();
        }
        let above = self
            .records
            .objects()
            .filter(|above| Self::is_within(object, above.id()));
        let mut held: BTreeSet<_> = above.flat_map(|above| self.given_on(above)).collect();
        if let Object::Dataset(dataset) = object
            && let Some(operation) = dataset
                .created_under
                .map(|key| &self.records.operations[&key])
            && (operation.status, operation.executor) == (OperationStatus::Open, self.caller.id)
        {
            held.extend(
                ["TABLE_WRITE_DATA", "TABLE_WRITE_PROPERTIES"]
                    .into_iter()
                    .flat_map(gives),
            );
        }
        if self
            .records
            .shares
            .values()
            .any(|share| share.schema == Some(object.id()))
        {
            held.retain(|name| READ.contains(name) || *name == "MANAGE");
        }
        held
    }

    fn sees(&self, object: Object<'_>) -> bool {
        let is_listed = |object: &Object<'_>| match object {
            Object::Dataset(dataset) => dataset.lifecycle.is_listed(),
            _ => true,
        };
        let enough: &[&str] = match object {
            _ if !is_listed(&object) => return false,
            _ if object.workspace() != self.caller.workspace => {
                return self.held(object).contains("BROWSE");
            }
            Object::Container(container) if container.level == Level::Workspace => return true,
            Object::Container(container) if container.level == Level::Catalog => {
                &["BROWSE", "TABLE_CREATE", "NAMESPACE_CREATE"]
            }
            Object::Container(_) => &["BROWSE", "TABLE_CREATE"],
            _ => &["BROWSE"],
        };
        let mut below = self
            .records
            .objects()
            .filter(is_listed)
            .filter(|below| Self::is_within(*below, object.id()));
        self.held(object).iter().any(|name| enough.contains(name))
            || below.any(|below| !self.given_on(below).is_empty())
    }
}

/// Checks the predicate against the model for every object. Returns how many of another workspace's
/// tables the caller may see.
fn compare(records: &Records, snapshot: &IndexSnapshot, caller: &Caller, context: &str) -> usize {
    let model = Model {
        records,
        caller,
        named: predicate::principals(caller).collect(),
    };
    let caller = &snapshot.with_groups(caller.clone());
    for object in records.objects() {
        let held: BTreeSet<_> = predicate::held(snapshot, caller, object)
            .iter()
            .map(crate::grants::Privilege::as_str)
            .collect();
        assert_eq!(held, model.held(object), "{context}: {object:?}");
        assert_eq!(
            predicate::visible(snapshot, caller, object),
            model.sees(object),
            "{context}: {object:?}"
        );
    }
    records
        .objects()
        .filter(|object| object.workspace() != caller.workspace && model.sees(*object))
        .count()
}

/// Checks listings, which take short cuts of their own, against the model. The caller is a user
/// whose every privilege comes from a group.
fn compare_listings(
    records: &Records,
    snapshot: &Arc<IndexSnapshot>,
    group: &Principal,
    context: &str,
) {
    let user = User {
        name: "user:corp:eve".into(),
        groups: vec![group.name.to_string()],
        workspaces: None,
        lifetime: Millis(0)..Millis(i64::MAX),
    };
    let scope = Scope::Mounted {
        workspace: group.workspace,
        catalog: None,
    };
    let decisions = RefCell::default();
    let access = Access::enter(snapshot, &Identity::User(user.into()), &scope, &decisions).unwrap();
    let model = Model {
        records,
        caller: &access.caller,
        named: vec![group.id],
    };
    for parent in records
        .containers
        .values()
        .filter(|container| container.workspace == group.workspace)
    {
        let reads_share = model.held(parent.into()).contains("BROWSE");
        let inside = |child: &Object<'_>| {
            child.parent() == parent.id
                || (reads_share && model.received_in(*child).contains(&parent.id))
        };
        let expected: BTreeSet<_> = records
            .objects()
            .filter(inside)
            .filter(|child| model.sees(*child))
            .map(Object::id)
            .collect();
        assert_eq!(
            access
                .children(parent, None)
                .map(Object::id)
                .collect::<BTreeSet<_>>(),
            expected,
            "{context}: {parent:?}"
        );
    }
}

#[test]
fn the_predicate_answers_as_a_plain_model_does() {
    let mut seen_through_shares = 0;
    for seed in 0..12 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut records = Records::default();
        let mut snapshot = Arc::<IndexSnapshot>::default();
        let mut changes = Records::first_changes();
        for step in 0..200 {
            for change in changes {
                records.apply(change.clone());
                Arc::make_mut(&mut snapshot).apply(change);
            }
            let context = format!("seed {seed}, step {step}");
            let who = rng.choice(records.principals.values()).unwrap();
            let group = snapshot
                .principal_named(who.workspace, "group:corp:staff")
                .unwrap();
            let caller = Caller {
                groups: rng.bool().then_some(group.id).into_iter().collect(),
                ..Caller::from(&**who)
            };
            seen_through_shares += compare(&records, &snapshot, &caller, &context);
            compare_listings(&records, &snapshot, group, &context);
            changes = records.next_changes(&mut rng, &snapshot);
        }
    }
    assert!(seen_through_shares > 0, "no run reached a share");
}
