//! Row filters and masks. `tests/engines/restrictions` has what engines make of them, on S3.

mod columns;
mod containers;
mod copies;
mod managing;
mod markers;
mod names;
mod protection;
mod rebuilds;
