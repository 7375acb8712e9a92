//! The workspace that `dev` makes.

use crate::features::principals::types::Credentials;

pub const WORKSPACE: &str = "demo";

/// Signs in to the explorer. A browser sends no fragment, and the page takes it out of the address at once.
pub fn explorer_link(
    uri: &str,
    Credentials {
        client_id,
        client_secret,
    }: &Credentials,
) -> String {
    format!("{uri}/ui#workspace={WORKSPACE}&client_id={client_id}&client_secret={client_secret}")
}
