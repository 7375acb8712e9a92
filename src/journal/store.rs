//! The journal as the upstream holds it. One namespace's property is its head. Its batches are the properties of a
//! namespace for each week, so that none grows for good, and old ones go whole.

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
/// Apache's JDBC catalog keeps 1,000 characters of a property. This many bytes take 900 in base64.
const PIECE_BYTES: usize = 675;
/// Lakekeeper takes a request of 2 MiB.
const PIECES_A_REQUEST: usize = 1000;

/// Which Index last wrote the journal, and how far it had come.
#[derive(Clone, Serialize, Deserialize)]
pub struct Head {
    /// New with each write, and stored in that Index first.
    pub heartbeat: Uuid,
    /// New whenever an Index takes the journal over from another.
    pub takeover: Uuid,
    /// A digest of that Index's address.
    pub address: Uuid,
    pub at: Millis,
    /// If the head has not changed by then, no replica is running on that Index.
    pub until: Millis,
    /// The journal has, or is about to be given, every change up to this version.
    pub version: i64,
}

pub struct Store {
    upstream: Arc<Upstream>,
    /// Batches hold grants and secrets, so the upstream can neither read nor forge them.
    key: RandomizedNonceKey,
}

fn week_of(time: Millis) -> u64 {
    time.since(Millis(0)).as_secs() / WEEK.as_secs()
}

impl Store {
    pub fn new(upstream: Arc<Upstream>, secret: &str) -> anyhow::Result<Self> {
        let key = Digest::of(&[b"journal", secret.as_bytes()]);
        Ok(Self {
            upstream,
            key: RandomizedNonceKey::new(&AES_256_GCM, &key.0)?,
        })
    }

    /// `None` if no journal has been begun there.
    pub async fn head(&self, home: &JournalHome) -> Result<Option<Head>, Failure> {
        let properties = match self
            .upstream
            .properties(&home.warehouse, &home.namespace)
            .await
        {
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

    /// With the first batch of a week, drops the weeks that ended before `keep_since`.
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
        for some in pieces.chunks(PIECES_A_REQUEST) {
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

    /// The batches that reach past a version. One that was cut off, or sealed with another key, is left out.
    pub async fn batches(&self, home: &JournalHome, past: i64) -> Result<Vec<Batch>, Failure> {
        let mut batches = Vec::new();
        for namespace in self.weeks(home).await?.values() {
            let properties = self.upstream.properties(&home.warehouse, namespace).await?;
            for range in properties.keys().filter_map(|key| key.strip_suffix(".0")) {
                let ends = range
                    .split_once('-')
                    .and_then(|(after, up_to)| after.parse().ok().zip(up_to.parse().ok()));
                let Some((after, up_to)) = ends.filter(|(_, up_to)| *up_to > past) else {
                    continue;
                };
                match self.open(range, &properties) {
                    Ok(entries) => batches.push(Batch {
                        after,
                        up_to,
                        entries,
                    }),
                    Err(error) => {
                        tracing::warn!(range, "a batch of the journal cannot be read: {error}")
                    }
                }
            }
        }
        Ok(batches)
    }

    /// The namespaces that hold batches, by week.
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

    fn seal(&self, range: &str, entries: &[Entry]) -> anyhow::Result<Vec<u8>> {
        let mut bytes = zstd::encode_all(to_json(entries).as_bytes(), 0)?;
        let nonce = self
            .key
            .seal_in_place_append_tag(Aad::from(range), &mut bytes)?;
        Ok([&nonce.as_ref()[..], &bytes].concat())
    }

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
