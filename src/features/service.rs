//! What every feature's service is, and how its routes are mounted.

use std::fmt;

use futures_util::future::BoxFuture;
use icefront_core::error::Result;

use crate::authorize::System;
use crate::components::Components;
use crate::http::endpoint::{AdminRoute, Routes};
use crate::http::request::RouteInput;
use crate::http::response::Response;

/// A feature's state: the few components that it uses, and whatever it keeps in memory.
pub(crate) trait Service: Routes + Sized {
    fn new(components: &Components) -> anyhow::Result<Self>;

    /// Does the work that time or an interruption has left. It runs every `reconciler.interval`.
    async fn reconcile(&self, _: &System) -> Result<()> {
        Ok(())
    }
}

type Dispatch<All> =
    dyn for<'a> Fn(&'a All, &'a RouteInput<'a>) -> BoxFuture<'a, Result<Response>> + Send + Sync;

/// An admin route, with the way from `All` the services to its handler.
pub struct MountedRoute<All> {
    pub route: &'static AdminRoute,
    /// Its position among all admin routes.
    pub position: usize,
    dispatch: Box<Dispatch<All>>,
}

impl<All: 'static> MountedRoute<All> {
    /// Adds the routes of the service that `pick` finds.
    pub(super) fn mount<S: Routes>(mounted: &mut Vec<Self>, pick: fn(&All) -> &S) {
        for &(route, handler) in S::ROUTES {
            mounted.push(Self {
                route,
                position: mounted.len(),
                dispatch: Box::new(move |all, request| handler(pick(all), request)),
            });
        }
    }

    pub fn handle<'a>(
        &self,
        services: &'a All,
        request: &'a RouteInput<'a>,
    ) -> BoxFuture<'a, Result<Response>> {
        (self.dispatch)(services, request)
    }
}

impl<All> PartialEq for MountedRoute<All> {
    fn eq(&self, other: &Self) -> bool {
        self.position == other.position
    }
}

impl<All> Eq for MountedRoute<All> {}

impl<All> fmt::Debug for MountedRoute<All> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.route.spec.name)
    }
}
