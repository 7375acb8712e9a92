//! Loading tables: the cache, its freshness and scan planning.

mod cache;
mod freshness;
mod planning;
mod single_flight;

use crate::support::*;

fn loads_upstream(world: &World) -> usize {
    world.behind.take().iter().filter(|seen| seen.is_load()).count()
}
