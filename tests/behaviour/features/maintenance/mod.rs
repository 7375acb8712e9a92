//! Maintenance, its jobs, and the figures of usage. `tests/engines` has what engines make of it.

mod compaction;
mod deletion;
mod jobs;
mod standing;

use crate::support::maintenance::count_stored;
use crate::support::proxy::Gate;
use crate::support::*;

/// Holds a job at its first load after it has written a data file, and so before its commit.
fn hold_after_rewrite(world: &World, loaded: &Value) -> Gate {
    let gate = Gate::default();
    let (mut unused, loaded) = (Some(gate.clone()), loaded.clone());
    world.upstream_proxy.rule(move |request| {
        let has_written = request.is_load() && count_stored(&loaded, "-icefront.parquet") > 0;
        unused.take_if(|_| has_written).map(Fault::HoldBefore)
    });
    gate
}

/// These figures of a report.
fn figures<const N: usize>(report: &Value, names: [&str; N]) -> [i64; N] {
    names.map(|name| report[name].as_i64().unwrap_or_else(|| panic!("{report}")))
}
