//! Operations, under which a shared engine works for one user at a time.

mod attribution;
mod executors;
