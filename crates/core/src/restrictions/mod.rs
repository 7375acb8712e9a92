//! Restrictions: row filters and masks.
//!
//! The predicate gives a restricted caller no privilege on the table's data. So every route that
//! needs one refuses, and only those that ask [`Access::permit_to_read`](crate::access::Access::permit_to_read)
//! serve a copy in its place.
//!
//! | File | Its job |
//! |---|---|
//! | `restriction`, `named`, `snapshot` | the record, its form in the API, and its part of the snapshot |
//! | `audience` | which restrictions bind a caller on a table, which gives an `outcome` |
//! | `lens`, `shape` | what an outcome does to a schema, and whether older copied files still fit it |
//! | `access`, `copies` | what a caller may know and do, and the permits for copies |
//! | `renames`, `succession`, `containers` | what keeps it when a column is renamed, and when a table or a schema is replaced |
//! | `left_behind`, `dropped` | what stays with the one that was replaced, and with a dropped table |
//! | `spark` | a lens in Spark's SQL |

mod access;
mod audience;
#[cfg(test)]
mod cases;
mod containers;
mod copies;
mod dropped;
mod left_behind;
mod lens;
mod named;
mod outcome;
mod renames;
mod restriction;
mod shape;
mod snapshot;
mod spark;
mod succession;

pub use self::containers::Arrival;
pub use self::lens::{ColumnMask, Lens};
pub use self::named::{NamedMask, NamedRestriction, NamedRows, NewRestriction, RestrictionDetails};
pub use self::outcome::Restricted;
pub use self::renames::ColumnChange;
pub use self::restriction::{BoundColumns, Mask, MaskKind, MaskTarget, Restriction, RowFilter};
pub use self::shape::Shape;
pub use self::spark::SparkQuery;
