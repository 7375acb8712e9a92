//! The id types, each a UUID, and the digest from which stable ids are derived.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use aws_lc_rs::digest;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use crate::time::Millis;

/// Declares a UUID newtype, so that one kind of id cannot be passed for another.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[derive(Serialize, Deserialize, ToSchema)]
        pub struct $name(pub Uuid);

        impl $name {
            pub const NONE: Self = Self(Uuid::nil());
            pub const MAX: Self = Self(Uuid::max());

            pub fn generate() -> Self {
                Self(Uuid::now_v7())
            }
        }

        /// The order of its bytes. Comparing as integers avoids a call to `memcmp`.
        impl Ord for $name {
            #[inline]
            fn cmp(&self, other: &Self) -> Ordering {
                self.0.as_u128().cmp(&other.0.as_u128())
            }
        }

        impl PartialOrd for $name {
            #[inline]
            fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
                Some(self.cmp(other))
            }
        }

        /// 32 hex digits.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.simple().fmt(f)
            }
        }

        impl FromStr for $name {
            type Err = uuid::Error;

            fn from_str(text: &str) -> Result<Self, uuid::Error> {
                Uuid::try_parse(text).map(Self)
            }
        }
    };
}

id! {
    /// A workspace, catalog, schema, dataset, resource, share, rule or webhook. It outlives every
    /// rename.
    ObjectId
}
id! {
    /// A service principal, user or group, within one workspace.
    PrincipalId
}
id! {
    /// One of a service principal's secrets.
    SecretId
}
id! {
    /// An opened operation. Its opener chooses the [`OperationId`](crate::operations::OperationId);
    /// this is the Index's own key.
    OperationKey
}
id! {
    /// One attempt at a commit in the ledger, and its `Idempotency-Key` upstream.
    CommitId
}

id! {
    /// An entry of the feed.
    ChangeId
}

impl CommitId {
    /// The lowest id that can be generated at or after `at`. A UUIDv7 begins with its time.
    pub fn first_at(at: Millis) -> Self {
        const TIME_BITS: u32 = 48;
        let millis = at.0.clamp(0, (1 << TIME_BITS) - 1).cast_unsigned();
        Self(Uuid::from_u128(
            u128::from(millis) << (u128::BITS - TIME_BITS),
        ))
    }
}

/// SHA-256 over a list of byte strings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    /// Each part is hashed with its length, so that no two lists give the same input.
    pub fn of(parts: &[&[u8]]) -> Self {
        let mut context = digest::Context::new(&digest::SHA256);
        for part in parts {
            context.update(&(part.len() as u64).to_be_bytes());
            context.update(part);
        }
        let mut bytes = [0; 32];
        bytes.copy_from_slice(context.finish().as_ref());
        Self(bytes)
    }

    /// The first 16 bytes, as a UUID.
    pub fn as_uuid(&self) -> Uuid {
        Uuid::from_bytes(std::array::from_fn(|i| self.0[i]))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}
