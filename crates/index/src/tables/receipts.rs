//! Receipts: what each request with an `Idempotency-Key` came to.

use icefront_core::catalog::Digest;
use icefront_core::error::Result;
use icefront_core::time::Millis;

use crate::Index;
use crate::sql::{Query, query, text, time};

/// Returns the statement that stores a receipt. It fails if the fingerprint has one.
pub fn insert(fingerprint: Digest, outcome: String) -> Query {
    query(
        "INSERT INTO receipts (fingerprint, outcome, created_at) VALUES ($1, $2, $3)",
        [text(fingerprint), text(outcome), time(Millis::now())],
    )
}

impl Index {
    /// Returns the outcome of the request with this fingerprint, if one is stored.
    pub async fn receipt(&self, fingerprint: Digest) -> Result<Option<String>> {
        let select = query(
            "SELECT outcome FROM receipts WHERE fingerprint = $1",
            [text(fingerprint)],
        );
        self.select_optional(select, |row| row.text("outcome"))
            .await
    }

    pub async fn forget_receipt(&self, fingerprint: Digest) -> Result<()> {
        let delete = "DELETE FROM receipts WHERE fingerprint = $1";
        self.execute(query(delete, [text(fingerprint)])).await?;
        Ok(())
    }

    /// Tests whether the disk has room, by storing and removing a receipt as large as a few
    /// changes.
    pub(crate) async fn try_writing(&self) -> Result<()> {
        let fingerprint = Digest::of(&[uuid::Uuid::new_v4().as_bytes()]);
        self.execute(insert(fingerprint, "-".repeat(64 << 10)))
            .await?;
        self.forget_receipt(fingerprint).await
    }

    pub async fn prune_receipts(&self, before: Millis) -> Result<()> {
        self.prune("receipts", "fingerprint", "created_at < $1", time(before))
            .await
    }
}
