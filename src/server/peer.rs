//! What one connection's requests and responses tell the sweep that closes idle and slow clients.

use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The client at the other end of a connection.
pub struct Peer {
    pub address: IpAddr,
    /// How many of its requests are being worked on. One that is still arriving does not count.
    pub active_requests: AtomicUsize,
    /// How many of its large responses are not yet sent in full.
    pub unsent_responses: AtomicUsize,
    /// How many bytes of large responses it has been sent.
    pub bytes_sent: AtomicU64,
}

impl Peer {
    pub fn new(address: IpAddr) -> Self {
        Self {
            address,
            active_requests: 0.into(),
            unsent_responses: 0.into(),
            bytes_sent: 0.into(),
        }
    }
}
