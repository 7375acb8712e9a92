//! The signing key, which is in the one row of `index_state`.

use icefront_core::error::Result;

use crate::Index;
use crate::sql::{query, secret};

impl Index {
    /// Returns the key that every replica signs tokens with. The first to ask has its `candidate`
    /// kept.
    pub async fn signing_key(&self, candidate: &str) -> Result<String> {
        let keep = query(
            "UPDATE index_state SET signing_key = $1 WHERE signing_key IS NULL",
            [secret(candidate)],
        );
        self.execute(keep).await?;
        self.select_one(query("SELECT signing_key FROM index_state", []), |row| {
            row.text("signing_key")
        })
        .await
    }
}
