//! The feed of changes, and the webhooks that deliver it.

mod access;
mod entry;
mod named;
mod snapshot;
mod webhook;
mod webhook_record;

pub use self::entry::{Actor, ChangeType, Cursor, FeedEntry, Place, Published, Watched};
pub use self::named::FeedChange;
pub use self::webhook::{Progress, Webhook};
