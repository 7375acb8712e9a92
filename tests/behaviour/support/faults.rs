//! The ways in which one request can fail.

use super::Fault;
use super::proxy::Gate;

/// Returns one fault of each kind, none of which is a sure refusal.
pub fn every_fault() -> [Fault; 11] {
    [
        Fault::LoseBefore,
        Fault::LoseAfter,
        Fault::StatusBefore(408),
        Fault::StatusAfter(408),
        Fault::StatusBefore(503),
        Fault::StatusAfter(500),
        Fault::StatusAfter(504),
        Fault::StallBefore(300),
        Fault::HoldAfter(Gate::default()),
        Fault::CutBody,
        Fault::refusal(409, "RequestInProgress", "later"),
    ]
}
