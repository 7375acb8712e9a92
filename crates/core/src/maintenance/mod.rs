//! What maintenance decides without I/O: where it applies, what expires, and what a table needs.

mod access;
mod erasure;
mod expiry;
mod report;
mod setting;
mod snapshot;
mod usage;

pub use self::erasure::ErasureTarget;
pub use self::expiry::{Expiry, ReleasedFile, Retention};
pub use self::report::{Erased, TableReport};
pub use self::setting::{MaintenanceOptions, MaintenanceSetting, Orphans, Overrides};
pub use self::usage::{FILE_SIZE_BOUNDS, Figures, Usage};
