//! The one place where icefront deletes files. The store's own delete, in `raw`, is private to it.
//!
//! A file goes only if all of this is shown. A question that could not be asked shows nothing, and nor does a clock.
//!
//! 1. It lies in the table's own locations.
//! 2. The table's metadata, loaded afresh, does not reach it.
//! 3. No commit that could still land can bring it.

mod lists;
mod raw;

pub use lists::UnusedList;
