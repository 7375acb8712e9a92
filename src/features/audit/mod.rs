//! Reads the audit: who asked for what, and what was decided. `authorize` writes it.

pub mod cli;
pub mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::AccessEvent;
use icefront_core::catalog::{Object, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_index::{EventFilter, Index};

use self::types::{Event, EventList, EventsQuery};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::objects::managed;
use crate::features::service::Service;
use crate::http::endpoint::endpoints;
use crate::http::input::Query;

endpoints! {
    service: AuditService,

    /// List the access decisions about an object or in the whole workspace, newest first. Needs
    /// `MANAGE` on it.
    AccessEvents {
        route: Get "/access-events" as "read_access_events",
        takes: Query<EventsQuery>,
        gives: OK EventList,
        handler: |service, request, query| service.access_events(request.call, query),
    }
}

pub struct AuditService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    browsing_actions: Vec<&'static str>,
}

impl Service for AuditService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
            browsing_actions: components.browsing_actions.clone(),
        })
    }
}

impl AuditService {
    pub async fn access_events(&self, call: &Call, query: EventsQuery) -> Result<EventList> {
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
                self.browsing_actions.clone()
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
