//! The promises to users of earlier releases, checked against the recordings in `tests/releases`.

mod compatibility;
mod upgrade;
