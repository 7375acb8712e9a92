//! Makes and checks client secrets.
//!
//! Each is 256 random bits, so a plain hash keeps it safe, and a slow one would add nothing.

use aws_lc_rs::constant_time::verify_slices_are_equal;
use icefront_core::catalog::{Digest, SecretId};
use icefront_core::principals::{ClientSecret, Principal};
use icefront_runtime::config::Secret;

/// A random secret. It is in hex, which needs no quoting in any engine's settings.
pub fn random() -> Secret {
    let mut bytes = [0; 32];
    aws_lc_rs::rand::fill(&mut bytes).expect("the system has a source of randomness");
    hex::encode(bytes).into()
}

/// A new secret, and the record of it that the Index keeps.
pub fn generate() -> (Secret, ClientSecret) {
    let secret = random();
    let record = ClientSecret {
        id: SecretId::generate(),
        hash: hash(secret.expose()),
        expires_at: None,
    };
    (secret, record)
}

/// The id of the principal's live secret that equals `secret`, if there is one.
pub fn matching(principal: &Principal, secret: &str) -> Option<SecretId> {
    let hash = hash(secret);
    let is_match = |record: &&ClientSecret| {
        verify_slices_are_equal(record.hash.as_bytes(), hash.as_bytes()).is_ok()
    };
    principal
        .live_secrets()
        .find(is_match)
        .map(|record| record.id)
}

fn hash(secret: &str) -> String {
    Digest::of(&[secret.as_bytes()]).to_string()
}
