//! Loading tables: the cache, its freshness and scan planning.

mod cache;
mod freshness;
