//! Mounts that show a catalog as it was, or as a branch has it.
//!
//! Such a mount has other names than today's, and shows its tables at other snapshots. Grants and
//! restrictions are always today's.

mod access;
mod at;
mod mount;
mod names;
mod past;
mod permit;
mod then;

pub use self::at::At;
pub(crate) use self::mount::Mount;
pub(crate) use self::names::Names;
pub use self::names::Spot;
pub use self::past::Past;
pub use self::permit::Shown;
pub use self::then::{head_then, schema_then};
