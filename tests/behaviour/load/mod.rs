//! Loading tables: the cache, its freshness and scan planning.

mod cache;
mod freshness;
mod planning;
mod single_flight;

use crate::support::*;

/// Counts the loads that the upstream has had since its proxy's requests were last taken.
fn loads_upstream(world: &World) -> usize {
    world
        .upstream_proxy
        .take()
        .iter()
        .filter(|request| request.is_load())
        .count()
}
