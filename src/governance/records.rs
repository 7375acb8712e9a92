//! The ledger and the access events, for those who manage what they are about.

use std::collections::{BTreeMap, BTreeSet};

use icefront_core::access::Access;
use icefront_core::audit::AccessEvent;
use icefront_core::catalog::{Object, ObjectId, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_core::grants::Privilege;
use icefront_index::{EventFilter, LedgerFilter};

use super::Governance;
use crate::admin::{Commit, CommitList, Event, EventList, EventsQuery, LedgerQuery};
use crate::authorize::Call;

/// The workspace, and the object that is asked about unless that is the workspace itself.
fn managed<'a>(access: &Access<'a>, on: &[String]) -> Result<(ObjectId, Option<Object<'a>>)> {
    let object = access.object(on)?;
    access.require(object, Privilege::Manage)?;
    Ok((access.workspace.id, Some(object).filter(|_| !on.is_empty())))
}

impl Governance {
    pub async fn ledger(&self, call: &Call, query: LedgerQuery) -> Result<CommitList> {
        let before = query.before.as_deref().map(str::parse).transpose();
        let before = before.map_err(|_| Error::bad_request("`before` is not a commit's id"))?;
        let decide = |access: &Access<'_>| match managed(access, &query.on)? {
            (workspace, object @ (None | Some(Object::Dataset(_)))) => {
                Ok((workspace, object.map(Object::id)))
            }
            _ => Err(Error::bad_request(
                "The ledger is kept by dataset. Name one, or none for the whole workspace",
            )),
        };
        let (workspace, dataset) = self.authorizer.read(call, decide).await?;
        let mut datasets = Vec::from_iter(dataset);
        if let Some(successor) = dataset {
            datasets.extend(
                self.index
                    .predecessors(successor)
                    .await?
                    .into_iter()
                    .map(|(id, _)| id),
            );
        }
        let filter = LedgerFilter {
            datasets,
            open_only: query.unsettled,
            before,
            ..LedgerFilter::of(workspace, query.limit.0)
        };
        let entries = self.index.entries(filter).await?;
        let named = |access: &Access<'_>| {
            Ok(CommitList {
                commits: entries
                    .iter()
                    .map(|entry| Commit::new(entry, access.path_of(entry.dataset)))
                    .collect(),
            })
        };
        self.authorizer.read(call, named).await
    }

    /// `browsing` has the actions that only look at the catalog.
    pub async fn access_events(
        &self,
        call: &Call,
        query: EventsQuery,
        browsing: Vec<&'static str>,
    ) -> Result<EventList> {
        let EventsQuery {
            on,
            below,
            principal,
            outcome,
            effect,
            breaches,
            without_browsing,
            since,
            until,
            before,
            limit,
        } = query;
        if [&before, &principal]
            .into_iter()
            .flatten()
            .any(|text| text.contains('\0'))
        {
            return Err(Error::bad_request("No id or name holds a NUL"));
        }
        let decide = |access: &Access<'_>| {
            let (workspace, object) = managed(access, &on)?;
            // An event has a name in the letter case of its record.
            let known = principal
                .as_ref()
                .and_then(|name| access.principal_named(name));
            Ok((
                workspace,
                object.map(Object::id),
                known.map(|one| one.name.to_string()),
            ))
        };
        let (workspace, object, known) = self.authorizer.read(call, decide).await?;
        let filter = EventFilter {
            workspace,
            object: object.filter(|_| !below),
            below: object.filter(|_| below),
            principal: known.or(principal),
            outcome,
            effect,
            breaches,
            without: if without_browsing {
                browsing
            } else {
                Vec::new()
            },
            since: since.map(|time| time.0),
            until: until.map(|time| time.0),
            before,
            limit: limit.0,
        };
        let events = self.index.events(filter).await?;
        let ids = events.iter().filter_map(|event| event.subject.object);
        let gone = |access: &Access<'_>| {
            Ok(ids
                .clone()
                .filter(|id| access.path_of(*id).is_none())
                .collect::<BTreeSet<_>>())
        };
        let mut former_names = BTreeMap::new();
        for id in self.authorizer.read(call, gone).await? {
            former_names.insert(Some(id), self.index.last_name(id).await?);
        }
        let named = |access: &Access<'_>| {
            let former_name =
                |one: &AccessEvent| former_names.get(&one.subject.object).cloned().flatten();
            Ok(EventList {
                events: events
                    .iter()
                    .map(|one| event(access, &on, one.clone(), former_name(one)))
                    .collect(),
            })
        };
        self.authorizer.read(call, named).await
    }
}

/// `on` is what the caller asked about, and so manages.
fn event(
    access: &Access<'_>,
    on: &[String],
    stored: AccessEvent,
    former_name: Option<String>,
) -> Event {
    let object = stored
        .subject
        .object
        .map_or(Some(stored.subject.names), |id| access.path_of(id));
    // An object may have come from, or gone to, a schema that the caller cannot see.
    let parent = object
        .as_deref()
        .and_then(<[_]>::split_last)
        .map(|(_, parent)| parent);
    let known: Vec<_> = parent
        .into_iter()
        .chain([on])
        .map(|path| path.join(".") + ".")
        .collect();
    let may_show = |name: &String| {
        access.manages(access.workspace.id)
            || !name.contains('.')
            || known.iter().any(|at| name.starts_with(at))
    };
    Event {
        id: stored.id,
        at: stored.at.into(),
        principal: stored.principal,
        on_behalf_of: stored.on_behalf_of,
        action: stored.action,
        object: object.map(ObjectPath),
        former_name: former_name.filter(may_show),
        object_id: stored.subject.object,
        privilege: stored.privilege,
        outcome: stored.outcome,
        operation_id: stored.operation,
        request_id: stored.request_id,
        count: stored.count,
        effect: stored.effect,
        changes: stored
            .changes
            .into_iter()
            .map(|change| change.with_names_that(may_show))
            .collect(),
    }
}
