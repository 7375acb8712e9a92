//! The Index: replicas that share it and their leases, its distance, outages, restores and copies,
//! and its schema on PostgreSQL.

mod copies;
mod distance;
mod leases;
mod outages;
mod postgres;
mod replicas;
mod restores;
