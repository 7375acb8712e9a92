//! The admin API's objects: catalogs, schemas and declared datasets.

mod containers;
mod declared;
