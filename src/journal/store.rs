//! The journal as the upstream holds it.
//!
//! Its head is a property of one namespace. Its batches are the properties of a namespace for each
//! week, so that no namespace grows for good, and old ones can be dropped whole.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use aws_lc_rs::aead::{AES_256_GCM, Aad, NONCE_LEN, Nonce, RandomizedNonceKey};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use icefront_core::catalog::{Digest, Properties};
use icefront_core::protocol::json::to_json;
use icefront_core::time::Millis;
use icefront_index::{Batch, Entry, JournalHome};
use icefront_upstream::{Failure, Upstream};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

const HEAD: &str = "head";
const WEEK: Duration = Duration::from_hours(7 * 24);
/// How many bytes of a batch go into one property. They take 900 characters in base64, and Apache's
/// JDBC catalog keeps 1,000.
const PIECE_BYTES: usize = 675;
/// How many properties one request sets. Lakekeeper takes a request of at most 2 MiB.
const PIECES_PER_REQUEST: usize = 1000;

/// Which Index last wrote the journal, and how far it had come.
#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    /// An id that is new with each write, and is stored in that Index first.
    pub heartbeat: Uuid,
    /// An id that is new whenever an Index takes the journal over from another.
    pub takeover: Uuid,
    /// A digest of that Index's address.
    pub address: Uuid,
    pub at: Millis,
    /// If the head has not changed by then, no replica is running on that Index.
    pub until: Millis,
    /// The journal has, or is about to be given, every change up to this version.
    pub version: i64,
}

/// Reads and writes the journal at the upstream.
pub struct Store {
    upstream: Arc<Upstream>,
    /// Seals batches. They hold grants and secrets, so the upstream must neither read nor forge
    /// them.
    key: RandomizedNonceKey,
}

fn week_of(time: Millis) -> u64 {
    time.since(Millis(0)).as_secs() / WEEK.as_secs()
}

/// Reads a batch's two versions from a text such as `3-8`.
fn parse_range(range: &str) -> Option<(i64, i64)> {
    let (after, up_to) = range.split_once('-')?;
    Some((after.parse().ok()?, up_to.parse().ok()?))
}

impl Store {
    pub fn new(upstream: Arc<Upstream>, secret: &str) -> anyhow::Result<Self> {
        let key = Digest::of(&[b"journal", secret.as_bytes()]);
        Ok(Self {
            upstream,
            key: RandomizedNonceKey::new(&AES_256_GCM, &key.0)?,
        })
    }

    /// Reads the journal's head. Returns `None` if no journal has been begun there.
    pub async fn head(&self, home: &JournalHome) -> Result<Option<Head>, Failure> {
        let properties = self.upstream.properties(&home.warehouse, &home.namespace);
        let properties = match properties.await {
            Err(failure) if failure.is_absence() => return Ok(None),
            properties => properties?,
        };
        let head = properties
            .get(HEAD)
            .map(|head| serde_json::from_str(head))
            .transpose();
        head.map_err(|error| {
            Failure::maybe_sent(&format!("the journal's head cannot be read: {error}"))
        })
    }

    pub async fn write_head(&self, home: &JournalHome, head: &Head) -> Result<(), Failure> {
        let properties = [(HEAD.to_owned(), to_json(head))].into();
        self.upstream
            .set_properties(&home.warehouse, &home.namespace, &properties)
            .await
            .map(drop)
    }

    /// Adds a batch. With the first batch of a week, it also drops the weeks that ended before
    /// `keep_since`.
    pub async fn append(
        &self,
        home: &JournalHome,
        batch: &Batch,
        keep_since: Millis,
    ) -> Result<(), Failure> {
        let range = format!("{}-{}", batch.after, batch.up_to);
        let sealed = self
            .seal(&range, &batch.entries)
            .map_err(|error| Failure::never_sent(&error.to_string()))?;
        let pieces = sealed.chunks(PIECE_BYTES).enumerate();
        let pieces: Vec<_> = pieces
            .map(|(at, piece)| (format!("{range}.{at}"), BASE64_STANDARD.encode(piece)))
            .collect();
        let namespace = format!("{}_{}", home.namespace, week_of(Millis::now()));

        let mut is_new_week = false;
        for some in pieces.chunks(PIECES_PER_REQUEST) {
            let properties = some.iter().cloned().collect();
            is_new_week |= self
                .upstream
                .set_properties(&home.warehouse, &namespace, &properties)
                .await?;
        }

        if is_new_week {
            for (_, old) in self.weeks(home).await?.range(..week_of(keep_since)) {
                self.upstream.drop_namespace(&home.warehouse, old).await?;
            }
        }
        Ok(())
    }

    /// Reads the batches that reach past a version. One that was cut off, or sealed with another
    /// key, is left out.
    pub async fn batches(&self, home: &JournalHome, past: i64) -> Result<Vec<Batch>, Failure> {
        let mut batches = Vec::new();
        for namespace in self.weeks(home).await?.values() {
            let properties = self.upstream.properties(&home.warehouse, namespace).await?;
            // A batch's pieces are under `RANGE.0`, `RANGE.1` and so on.
            for range in properties.keys().filter_map(|key| key.strip_suffix(".0")) {
                let Some((after, up_to)) = parse_range(range) else {
                    continue;
                };
                if up_to <= past {
                    continue;
                }

                match self.open(range, &properties) {
                    Ok(entries) => batches.push(Batch {
                        after,
                        up_to,
                        entries,
                    }),
                    Err(error) => {
                        tracing::warn!(range, "a batch of the journal cannot be read: {error}");
                    }
                }
            }
        }
        Ok(batches)
    }

    /// Lists the namespaces that hold batches, by week.
    async fn weeks(&self, home: &JournalHome) -> Result<BTreeMap<u64, String>, Failure> {
        let week = |name: &str| {
            name.strip_prefix(&home.namespace)?
                .strip_prefix('_')?
                .parse()
                .ok()
        };
        let namespaces = self.upstream.top_namespaces(&home.warehouse).await?;
        Ok(namespaces
            .into_iter()
            .filter_map(|name| Some((week(&name)?, name)))
            .collect())
    }

    /// Compresses and encrypts entries, bound to their range of versions. The nonce comes first.
    fn seal(&self, range: &str, entries: &[Entry]) -> anyhow::Result<Vec<u8>> {
        let mut bytes = zstd::encode_all(to_json(entries).as_bytes(), 0)?;
        let nonce = self
            .key
            .seal_in_place_append_tag(Aad::from(range), &mut bytes)?;
        Ok([&nonce.as_ref()[..], &bytes].concat())
    }

    /// Joins a batch's pieces, and undoes [`Self::seal`].
    fn open(&self, range: &str, properties: &Properties) -> anyhow::Result<Vec<Entry>> {
        let mut sealed = Vec::new();
        for piece in (0..properties.len()).map_while(|at| properties.get(&format!("{range}.{at}")))
        {
            BASE64_STANDARD.decode_vec(piece, &mut sealed)?;
        }
        let (nonce, bytes) = sealed
            .split_at_mut_checked(NONCE_LEN)
            .ok_or_else(|| anyhow::anyhow!("it is cut off"))?;
        let bytes = self.key.open_in_place(
            Nonce::try_assume_unique_for_key(nonce)?,
            Aad::from(range),
            bytes,
        )?;
        Ok(serde_json::from_slice(&zstd::decode_all(&*bytes)?)?)
    }
}
