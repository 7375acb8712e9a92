//! The gateway's keys for users' data: those of masks' hashes, and one for what a job must keep.

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use aws_lc_rs::hmac;
use icefront_core::catalog::{Digest, ObjectId};
use icefront_core::error::{ErrorKind, Result};

pub struct Keys {
    hashing: hmac::Key,
    encrypting: RandomizedNonceKey,
}

impl Keys {
    /// Hashes go by the key in the Index, so that they outlast a change of `auth.signing_key`.
    pub fn new(stored_key: &str, signing_key: &str) -> Self {
        let key_for =
            |purpose: &str, key: &str| Digest::of(&[purpose.as_bytes(), key.as_bytes()]).0;
        Self {
            hashing: hmac::Key::new(hmac::HMAC_SHA256, &key_for("masks", stored_key)),
            encrypting: RandomizedNonceKey::new(&AES_256_GCM, &key_for("jobs", signing_key))
                .expect("a digest has the length of a key"),
        }
    }

    /// The key of a workspace's `hash` masks.
    pub fn for_hashes(&self, workspace: ObjectId) -> [u8; 32] {
        let tag = hmac::sign(&self.hashing, workspace.0.as_bytes());
        std::array::from_fn(|at| tag.as_ref()[at])
    }

    pub fn encrypt(&self, text: &str) -> Result<String> {
        let mut bytes = text.as_bytes().to_vec();
        let nonce = self
            .encrypting
            .seal_in_place_append_tag(Aad::empty(), &mut bytes);
        let nonce = nonce.map_err(|_| ErrorKind::Internal.with("Cannot encrypt"))?;
        Ok(hex::encode([nonce.as_ref(), &bytes[..]].concat()))
    }

    /// `None` if another key has encrypted it.
    pub fn decrypt(&self, encrypted: &str) -> Option<String> {
        let mut bytes = hex::decode(encrypted).ok()?;
        let (nonce, rest) = bytes.split_at_mut_checked(NONCE_LEN)?;
        let nonce = Nonce::try_assume_unique_for_key(nonce).ok()?;
        let text = self
            .encrypting
            .open_in_place(nonce, Aad::empty(), rest)
            .ok()?;
        String::from_utf8(text.to_vec()).ok()
    }
}
