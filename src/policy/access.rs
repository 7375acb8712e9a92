use std::cell::RefCell;
use std::sync::Arc;

use super::{Permit, predicate};
use crate::model::{
    Caller, Container, Dataset, Decision, Error, ErrorKind, Ident, Identity, Kind, Level, Object, ObjectId,
    Operation, Outcome, Principal, Privilege, Privileges, Result, Snapshot, State, Subject,
};

/// The workspace or catalog that a request's names are relative to. It is never proof of access.
#[derive(Clone, Debug)]
pub enum Scope {
    /// From a route's prefix.
    Mounted { workspace: ObjectId, catalog: Option<ObjectId> },
    /// From the `warehouse` of a config request, or an admin route.
    Named { workspace: String, catalog: Option<String> },
    /// The one workspace that the caller belongs to.
    Own,
}

impl Scope {
    pub fn from_prefix(prefix: &str) -> Self {
        // A prefix that does not parse becomes an id that nothing has, and so looks like any unknown one.
        let id = |text: &str| text.parse().unwrap_or(ObjectId::MAX);
        match prefix.split_once('_') {
            Some((workspace, catalog)) => {
                Self::Mounted { workspace: id(workspace), catalog: Some(id(catalog)) }
            }
            None => Self::Mounted { workspace: id(prefix), catalog: None },
        }
    }

    /// Made of ids, so that it survives renames.
    pub fn prefix(root: &Container) -> String {
        match root.level {
            Level::Workspace => root.id.to_string(),
            Level::Catalog | Level::Schema => format!("{}_{}", root.workspace, root.id),
        }
    }

    fn missing(&self) -> Error {
        ErrorKind::NoSuchWarehouse.with(match self {
            Self::Named { workspace, catalog: None } => format!("Workspace does not exist: {workspace}"),
            Self::Named { workspace, catalog: Some(catalog) } => {
                format!("Warehouse does not exist: {workspace}/{catalog}")
            }
            Self::Mounted { .. } => "Warehouse does not exist: take the prefix from /v1/config".to_owned(),
            Self::Own => "This token belongs to no workspace".to_owned(),
        })
    }
}

/// The service principal behind a token, while both it and the token's secret last. A user has none.
pub fn identify<'a>(snapshot: &'a Snapshot, identity: &Identity) -> Result<Option<&'a Arc<Principal>>> {
    let Identity::Service { principal, secret } = identity else { return Ok(None) };
    let found =
        snapshot.principal(*principal).filter(|found| found.live_secrets().any(|live| live.id == *secret));
    found.map(Some).ok_or_else(|| {
        ErrorKind::Unauthenticated.with("The token has ended with its principal or its secret")
    })
}

/// Who an identity is in a workspace, if it belongs there.
pub fn member_of(snapshot: &Snapshot, identity: &Identity, workspace: &Container) -> Result<Option<Caller>> {
    let Identity::User(user) = identity else {
        let principal = identify(snapshot, identity)?.filter(|principal| principal.workspace == workspace.id);
        return Ok(principal.map(|principal| Caller::from(&**principal)));
    };
    if !user.belongs_to(workspace) {
        return Ok(None);
    }
    let id = Principal::derived_id(workspace.id, &user.name);
    if snapshot.principal(id).is_some_and(|principal| principal.disabled) {
        return Err(ErrorKind::Unauthenticated.with(format!("{} is disabled", user.name)));
    }
    let groups = user.groups.iter().filter_map(|name| snapshot.principal_named(workspace.id, name));
    let groups = groups.filter(|group| !group.disabled).map(|group| group.id).collect();
    Ok(Some(Caller { id, workspace: workspace.id, name: user.name.clone(), groups }))
}

/// One caller's view of one snapshot. It finds only what the caller may see, and notes each decision.
pub struct Access<'a> {
    pub snapshot: &'a Arc<Snapshot>,
    pub caller: Caller,
    pub workspace: &'a Arc<Container>,
    /// The workspace, or one of its catalogs.
    pub root: &'a Arc<Container>,
    decisions: &'a RefCell<Vec<Decision>>,
}

impl<'a> Access<'a> {
    pub fn enter(
        snapshot: &'a Arc<Snapshot>,
        identity: &Identity,
        scope: &Scope,
        decisions: &'a RefCell<Vec<Decision>>,
    ) -> Result<Self> {
        let workspace = match scope {
            Scope::Mounted { workspace, .. } => {
                snapshot.container(*workspace).filter(|c| c.level == Level::Workspace)
            }
            Scope::Named { workspace, .. } => snapshot.workspace(workspace),
            Scope::Own => own_workspace(snapshot, identity)?,
        };
        let caller =
            workspace.map(|workspace| member_of(snapshot, identity, workspace)).transpose()?.flatten();
        let (Some(workspace), Some(caller)) = (workspace, caller) else {
            decisions.borrow_mut().push(stranger(snapshot, identity)?);
            return Err(scope.missing());
        };
        let mut access = Self { snapshot, caller, workspace, root: workspace, decisions };
        let catalog = match scope {
            Scope::Mounted { catalog: Some(id), .. } => {
                snapshot.object(*id).filter(|c| c.parent() == workspace.id)
            }
            Scope::Named { catalog: Some(name), .. } => snapshot.child(workspace, name),
            _ => return Ok(access),
        };
        match access.if_visible(catalog, Vec::new) {
            Some(Object::Container(catalog)) => access.root = catalog,
            _ => return Err(scope.missing()),
        }
        Ok(access)
    }

    pub fn held(&self, object: impl Into<Object<'a>>) -> Privileges {
        predicate::held(self.snapshot, &self.caller, object.into())
    }

    pub fn sees(&self, object: Object<'_>) -> bool {
        predicate::visible(self.snapshot, &self.caller, object)
    }

    /// Whatever has these names under the root, seen or not.
    pub(super) fn resolve<'n>(&self, names: impl IntoIterator<Item = &'n str>) -> Option<Object<'a>> {
        names.into_iter().try_fold(Object::Container(self.root), |parent, name| match parent {
            Object::Container(parent) => self.snapshot.child(parent, name),
            Object::Dataset(_) => None,
        })
    }

    /// Makes hidden and missing one answer for the caller, and two for the audit.
    fn if_visible(
        &self,
        found: Option<Object<'a>>,
        names: impl FnOnce() -> Vec<String>,
    ) -> Option<Object<'a>> {
        match found {
            Some(object) if self.sees(object) => return found,
            Some(object) => self.note(Subject::Object(object.id()), None, Outcome::Hidden, None),
            None => {
                let mut path = self.snapshot.path(self.root.into());
                // No name is this long or this deep, and the audit need not keep more of one that is.
                path.extend(names().iter().take(4).map(|name| name.chars().take(256).collect()));
                self.note(Subject::Names(path), None, Outcome::Missing, None);
            }
        }
        None
    }

    pub fn object(&self, names: &[String]) -> Result<Object<'a>> {
        self.if_visible(self.resolve(names.iter().map(String::as_str)), || names.to_vec())
            .ok_or_else(|| ErrorKind::NotFound.with(format!("Object does not exist: {}", names.join("."))))
    }

    /// A catalog or schema; the root itself for no names.
    pub fn container(&self, names: &[String]) -> Result<&'a Arc<Container>> {
        let found = self.resolve(names.iter().map(String::as_str));
        match self.if_visible(found.filter(|found| matches!(found, Object::Container(_))), || names.to_vec())
        {
            Some(Object::Container(container)) => Ok(container),
            _ => {
                Err(ErrorKind::NoSuchNamespace.with(format!("Namespace does not exist: {}", names.join("."))))
            }
        }
    }

    /// The schema in which a dataset is to be made.
    pub fn schema(&self, names: &[String]) -> Result<&'a Arc<Container>> {
        let container = self.container(names)?;
        if container.level == Level::Schema {
            return Ok(container);
        }
        let what = self.describe(container.into());
        Err(Error::bad_request(format!("Tables and views go in a schema, not straight in {what}")))
    }

    /// A missing namespace is reported as a missing dataset: engines probe for names such as `t.snapshots`,
    /// and any other answer ends their query.
    pub fn dataset(&self, ident: &Ident, kind: Kind) -> Result<&'a Arc<Dataset>> {
        let dataset = self.listed(ident, kind)?;
        if dataset.state == State::Declared {
            self.shown(dataset);
            return Err(kind.missing(format_args!("{ident} is registered but has no {kind} yet")));
        }
        Ok(dataset)
    }

    /// Like [`Self::dataset`], but it may be only declared.
    pub fn listed(&self, ident: &Ident, kind: Kind) -> Result<&'a Arc<Dataset>> {
        let found =
            self.resolve(ident.path()).filter(|found| matches!(found, Object::Dataset(d) if d.kind == kind));
        match self.if_visible(found, || ident.path().map(str::to_owned).collect()) {
            Some(Object::Dataset(dataset)) => Ok(dataset),
            _ => Err(kind.missing(ident)),
        }
    }

    /// Notes that the caller was shown an object, where seeing it is all that the request takes.
    pub fn shown(&self, object: impl Into<Object<'a>>) {
        self.note(Subject::Object(object.into().id()), None, Outcome::Allowed, None);
    }

    /// Refuses unless the caller holds `privilege` on an object that it may see.
    pub fn require<'o>(&self, object: impl Into<Object<'o>>, privilege: Privilege) -> Result<Privileges> {
        self.require_of(&self.caller, object.into(), privilege, None)
    }

    pub(super) fn require_of(
        &self,
        party: &Caller,
        object: Object<'_>,
        privilege: Privilege,
        operation: Option<&Operation>,
    ) -> Result<Privileges> {
        let held = predicate::held(self.snapshot, party, object);
        let outcome = if held.has(privilege) { Outcome::Allowed } else { Outcome::Denied };
        self.note(Subject::Object(object.id()), Some(privilege), outcome, operation);
        if held.has(privilege) {
            Ok(held)
        } else {
            Err(Error::forbidden(format!("{} lacks {privilege} on {}", party.name, self.describe(object))))
        }
    }

    pub fn permit(&self, dataset: &Arc<Dataset>, privilege: Privilege) -> Result<Permit> {
        Ok(self.permit_with(dataset, self.require(dataset, privilege)?))
    }

    pub(super) fn permit_with(&self, dataset: &Arc<Dataset>, held: Privileges) -> Permit {
        Permit::new(self.snapshot, dataset, held, self.mount_depth())
    }

    fn mount_depth(&self) -> usize {
        usize::from(self.root.level == Level::Catalog)
    }

    /// An object's names as this mount writes them.
    pub fn names(&self, object: Object<'_>) -> Vec<String> {
        self.snapshot.path(object).into_iter().skip(self.mount_depth()).collect()
    }

    /// Such as `table main.sales.orders`.
    pub fn describe(&self, object: Object<'_>) -> String {
        match self.snapshot.path(object) {
            path if path.is_empty() => format!("{} {}", object.noun(), object.name()),
            path => format!("{} {}", object.noun(), path.join(".")),
        }
    }

    pub(super) fn note(
        &self,
        subject: Subject,
        privilege: Option<Privilege>,
        outcome: Outcome,
        operation: Option<&Operation>,
    ) {
        let decision = Decision {
            workspace: self.workspace.id,
            principal: self.caller.name.clone(),
            on_behalf_of: operation.map(|operation| operation.opener.name.clone()),
            subject,
            privilege,
            outcome,
            operation: operation.map(|operation| operation.id.clone()),
        };
        let mut decisions = self.decisions.borrow_mut();
        if decisions.last() != Some(&decision) {
            decisions.push(decision);
        }
    }
}

fn own_workspace<'a>(snapshot: &'a Snapshot, identity: &Identity) -> Result<Option<&'a Arc<Container>>> {
    let Identity::User(user) = identity else {
        return Ok(
            identify(snapshot, identity)?.and_then(|principal| snapshot.container(principal.workspace))
        );
    };
    let mut own = snapshot.workspaces().filter(|workspace| user.belongs_to(workspace));
    match (own.next(), own.next()) {
        (first, None) => Ok(first),
        _ => Err(Error::bad_request(
            "This token belongs to several workspaces: set `warehouse` to one of them",
        )),
    }
}

/// An attempt on a foreign or unknown workspace goes in the audit of the caller's own, so that neither
/// workspace learns the other's names. A user has no one workspace, and is filed under none.
fn stranger(snapshot: &Snapshot, identity: &Identity) -> Result<Decision> {
    let (workspace, principal) = match (identity, identify(snapshot, identity)?) {
        (_, Some(principal)) => (principal.workspace, principal.name.clone()),
        (Identity::User(user), None) => (ObjectId::NONE, user.name.clone()),
        (Identity::Service { principal, .. }, None) => (ObjectId::NONE, principal.to_string().into()),
    };
    Ok(Decision {
        workspace,
        principal,
        on_behalf_of: None,
        subject: Subject::Names(Vec::new()),
        privilege: None,
        outcome: Outcome::Missing,
        operation: None,
    })
}
