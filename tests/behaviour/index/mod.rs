//! The Index: replicas that share it, its outages, restores and copies, and its schema on PostgreSQL.

mod copies;
mod outages;
mod postgres;
mod replicas;
mod restores;
