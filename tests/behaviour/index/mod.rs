//! The Index: replicas that share it, its outages, restores and copies, and its schema on PostgreSQL.

mod postgres;
pub mod replicas;
pub mod restores;
