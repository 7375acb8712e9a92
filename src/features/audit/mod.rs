//! Reads the audit: who asked for what, and what was decided. `authorize` writes it.

pub mod cli;
pub mod types;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::audit::AccessEvent;
use icefront_core::catalog::{Level, Object, ObjectId, ObjectPath};
use icefront_core::error::{Error, Result};
use icefront_index::{EventFilter, EventScope, Index};

use self::types::{Event, EventList, EventsQuery};
use crate::authorize::{Authorizer, Call};
use crate::components::Components;
use crate::features::objects::require_managed;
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
        handler: |service, request, query| service.list(request.call, query),
    }
}

/// Lists access events for those who manage their objects.
pub struct AuditService {
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
}

impl Service for AuditService {
    fn new(components: &Components) -> anyhow::Result<Self> {
        Ok(Self {
            index: components.index.clone(),
            authorizer: components.authorizer.clone(),
        })
    }
}

impl AuditService {
    async fn list(&self, call: &Call, query: EventsQuery) -> Result<EventList> {
        let filter = self.filter_for(call, &query).await?;
        let events = self.index.events(filter).await?;
        let former_names = self.former_names(call, &events).await?;
        let describe = |access: &Access<'_>| {
            let mut shown = Vec::new();
            for event in &events {
                let former_name = event.subject.object.and_then(|id| former_names.get(&id));
                shown.push(describe_event(
                    access,
                    &query.on,
                    event.clone(),
                    former_name.cloned(),
                ));
            }
            Ok(EventList { events: shown })
        };
        self.authorizer.read(call, describe).await
    }

    /// Checks that the caller manages what a query asks about, and returns the Index's filter for
    /// it.
    async fn filter_for(&self, call: &Call, query: &EventsQuery) -> Result<EventFilter> {
        let mut texts = [&query.before, &query.principal].into_iter().flatten();
        if texts.any(|text| text.contains('\0')) {
            return Err(Error::bad_request("No id or name holds a NUL"));
        }

        let decide = |access: &Access<'_>| {
            let (workspace, object) = require_managed(access, &query.on)?;
            let scope = match object {
                None => EventScope::Workspace,
                Some(Object::Container(container)) if query.below => match container.level {
                    Level::Workspace => EventScope::Workspace,
                    Level::Catalog => EventScope::Catalog(container.id),
                    Level::Schema => EventScope::Schema {
                        catalog: container.parent,
                        id: container.id,
                    },
                },
                Some(object) => EventScope::Object(object.id()),
            };
            // An event has a principal's name in the letter case of its record.
            let principal =
                query
                    .principal
                    .as_ref()
                    .map(|name| match access.principal_named(name) {
                        Some(known) => known.name.to_string(),
                        None => name.clone(),
                    });
            Ok(EventFilter {
                workspace,
                scope,
                principal,
                outcome: query.outcome,
                effect: query.effect,
                breaches: query.breaches,
                without_browsing: query.without_browsing,
                since: query.since.map(|time| time.0),
                until: query.until.map(|time| time.0),
                before: query.before.clone(),
                limit: query.limit.0,
            })
        };
        self.authorizer.read(call, decide).await
    }

    /// Reads the last names of the events' objects that are gone.
    async fn former_names(
        &self,
        call: &Call,
        events: &[AccessEvent],
    ) -> Result<BTreeMap<ObjectId, String>> {
        let find_gone = |access: &Access<'_>| {
            let ids = events.iter().filter_map(|event| event.subject.object);
            let gone: BTreeSet<_> = ids.filter(|id| access.path_of(*id).is_none()).collect();
            Ok(gone)
        };
        let mut names = BTreeMap::new();
        for id in self.authorizer.read(call, find_gone).await? {
            if let Some(name) = self.index.last_name(id).await? {
                names.insert(id, name);
            }
        }
        Ok(names)
    }
}

/// Returns an event as the caller may see it. `on` is what the caller asked about, and so manages.
fn describe_event(
    access: &Access<'_>,
    on: &[String],
    stored: AccessEvent,
    former_name: Option<String>,
) -> Event {
    let object = match stored.subject.object {
        Some(id) => access.path_of(id),
        None => Some(stored.subject.names),
    };

    // An object may have come from, or gone to, a schema that the caller cannot see.
    let mut known = vec![on.join(".") + "."];
    if let Some([parent @ .., _]) = object.as_deref() {
        known.push(parent.join(".") + ".");
    }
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
            .map(|change| change.retain_names(may_show))
            .collect(),
    }
}
