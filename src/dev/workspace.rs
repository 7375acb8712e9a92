//! The workspace that `dev` makes.

use crate::features::principals::types::Credentials;

pub const WORKSPACE: &str = "demo";

/// Returns a link that signs in to the explorer. The secret is in the fragment, which a browser
/// does not send, and which the page removes from the address at once.
pub fn explorer_link(uri: &str, credentials: &Credentials) -> String {
    let Credentials {
        client_id,
        client_secret,
    } = credentials;
    format!("{uri}/ui#workspace={WORKSPACE}&client_id={client_id}&client_secret={client_secret}")
}
