//! The transitions that begin something.
//!
//! Each is planned under the Index's lock, by a request that has just looked the dataset up, and so
//! knows its state.

use crate::catalog::container::{Container, Properties};
use crate::catalog::dataset::{Dataset, Kind, UpstreamName};
use crate::catalog::id::{ObjectId, PrincipalId};
use crate::catalog::lifecycle::{
    Creating, Declaration, Deleting, Displaced, Dropped, FormerDrop, LeftBy, Lifecycle, Origin,
    Purge, Remains, Replacing, Stage,
};
use crate::catalog::location::Location;
use crate::catalog::name::Name;
use crate::time::Millis;

/// How a create begins.
#[derive(Clone, Copy)]
pub enum CreateStart {
    Stage { expires: Millis },
    Create,
    Register,
}

impl Dataset {
    /// Declared → Declared, when someone who does not manage its schema has chosen its name.
    #[must_use]
    pub fn declared_only_for(&self, principal: PrincipalId) -> Self {
        let declaration = Declaration {
            only_for: Some(principal),
            ..self.lifecycle.declaration().unwrap_or_default()
        };
        let Lifecycle::Staged(stage) = &self.lifecycle else {
            return self.entering(Lifecycle::Declared(declaration.into()));
        };

        let stage = Stage {
            declared: Some(declaration),
            ..Stage::clone(stage)
        };
        self.entering(Lifecycle::Staged(stage.into()))
    }

    /// Declared → Staged or Creating. `is_stored` says that the declaration is in the Index, and
    /// was not just made for this create.
    #[must_use]
    pub fn started(&self, start: CreateStart, by: PrincipalId, is_stored: bool) -> Self {
        let since = Millis::now();
        let declared = if is_stored {
            self.lifecycle.declaration()
        } else {
            None
        };
        let creating = |origin| Creating {
            by,
            since,
            declared,
            origin,
        };

        let lifecycle = match start {
            CreateStart::Stage { expires } => {
                let stage = Stage {
                    by,
                    since,
                    expires,
                    declared,
                    table: None,
                    storage: Properties::new(),
                };
                Lifecycle::Staged(stage.into())
            }
            CreateStart::Create => Lifecycle::Creating(creating(Origin::Create).into()),
            CreateStart::Register => Lifecycle::Creating(creating(Origin::Register).into()),
        };
        // A later stage of a declaration replaces an earlier one, and its locations.
        self.entering(lifecycle).without_locations()
    }

    /// Declared → Active, for a table that the upstream has already.
    #[must_use]
    pub fn adopted(&self) -> Self {
        self.entering(Lifecycle::Active)
    }

    /// Active or Dropped → Replacing, under the name that the register gives.
    #[must_use]
    pub fn replacing(
        &self,
        schema: &Container,
        name: &Name,
        by: PrincipalId,
        until: Millis,
    ) -> Self {
        let was_dropped = self.lifecycle.as_dropped().map(|drop| FormerDrop {
            catalog: self.catalog,
            schema: self.schema,
            name: self.name.clone(),
            drop: drop.clone(),
        });
        let replacing = Replacing {
            by,
            since: Millis::now(),
            until,
            previous_metadata: None,
            was_dropped,
        };
        self.moved_to(schema, name)
            .entering(Lifecycle::Replacing(replacing.into()))
    }

    /// Active → Dropped.
    #[must_use]
    pub fn dropped(&self, by: PrincipalId, until: Millis, purge: bool) -> Self {
        let dropped = Dropped {
            by,
            since: Millis::now(),
            until,
            purge,
        };
        self.entering(Lifecycle::Dropped(dropped.into()))
    }

    /// Dropped → Active.
    #[must_use]
    pub fn undropped(&self) -> Self {
        self.entering(Lifecycle::Active)
    }

    /// Active or Dropped → Deleting.
    #[must_use]
    pub fn deleting(&self, by: PrincipalId, purge: bool) -> Self {
        let deleting = Deleting {
            since: Millis::now(),
            purge,
            by: Some(by),
            plan: None,
        };
        self.entering(Lifecycle::Deleting(deleting.into()))
    }

    /// Dropped or Displaced → Displaced.
    #[must_use]
    pub fn displaced(&self) -> Self {
        let since = Millis::now();
        let displaced = match &self.lifecycle {
            Lifecycle::Dropped(drop) => Displaced {
                since,
                drop: Dropped::clone(drop),
                metadata_file: None,
            },
            Lifecycle::Displaced(earlier) => Displaced {
                since,
                ..Displaced::clone(earlier)
            },
            _ => return self.clone(),
        };
        self.entering(Lifecycle::Displaced(displaced.into()))
    }

    /// The new record that keeps these locations of a table. `None` if there are none, or for a
    /// view, whose locations hold none of its readers' data.
    pub fn to_remains(
        &self,
        left_by: LeftBy,
        by: PrincipalId,
        locations: &[Location],
    ) -> Option<Self> {
        if self.kind != Kind::Table || locations.is_empty() {
            return None;
        }

        let remains = Remains {
            since: Millis::now(),
            left_by,
            of: self.id,
            by,
            purge: None,
            why: None,
        };
        Some(Self {
            id: ObjectId::generate(),
            upstream: UpstreamName::in_env(self.upstream_namespace()),
            created_under: None,
            branch: None,
            locations: locations.into(),
            ..self.entering(Lifecycle::Remains(remains.into()))
        })
    }

    /// Remains → Remains, with a purge under way or else with the reason why there is none.
    #[must_use]
    pub fn with_purge(&self, purge: Option<Purge>, why: Option<String>) -> Self {
        let Some(remains) = self.lifecycle.as_remains() else {
            return self.clone();
        };
        let remains = Remains {
            purge,
            why,
            ..remains.clone()
        };
        self.entering(Lifecycle::Remains(remains.into()))
    }

    /// Remains → Remains, with a purge begun unless one is under way.
    #[must_use]
    pub fn purging(&self) -> Self {
        let under_way = self
            .lifecycle
            .as_remains()
            .and_then(|remains| remains.purge.clone());
        let new = Purge {
            since: Millis::now(),
            by_upstream: None,
            last_file: None,
        };
        self.with_purge(Some(under_way.unwrap_or(new)), None)
    }
}
