//! The feed of changes, and the webhooks that deliver it. `index/tables/feed.rs` says how changes get their order.

mod delivery;
mod event;
mod feed;
mod tail;
mod webhooks;

pub use self::feed::Feed;
pub use self::webhooks::Webhooks;
