//! What the newest token of each of the issuers' users said. No decision goes by it.

use icefront_core::error::Result;
use icefront_core::principals::User;
use icefront_core::time::Millis;

use crate::Index;
use crate::database::Durability;
use crate::sql::{Row, json, query, text, time};

/// The most users that are listed, of those seen last.
const MAX_LISTED: usize = 10_000;

pub struct SeenUser {
    pub name: String,
    /// The principal names of its issuer's groups.
    pub groups: Vec<String>,
    /// The folded names of the workspaces that its token was for. `None` means all.
    pub workspaces: Option<Vec<String>>,
    pub seen_at: Millis,
}

fn read(row: &Row) -> sqlx::Result<SeenUser> {
    Ok(SeenUser {
        name: row.text("name")?,
        groups: row.json("group_names")?,
        workspaces: row.json("workspaces")?,
        seen_at: row.time("seen_at")?,
    })
}

impl Index {
    /// The users must be sorted by name, so that two replicas cannot wait for each other's rows.
    pub async fn store_seen_users(&self, users: &[&User]) -> Result<()> {
        let upsert = "INSERT INTO seen_users (name, group_names, workspaces, issued_at, seen_at) \
            VALUES ($1, $2, $3, $4, $5) ON CONFLICT (name) DO UPDATE \
            SET group_names = $2, workspaces = $3, issued_at = $4, seen_at = $5 \
            WHERE seen_users.issued_at <= $4";
        let store = |user: &&User| {
            let values = [
                text(&user.name),
                json(&user.groups),
                json(&user.workspaces),
                time(user.lifetime.start),
                time(Millis::now()),
            ];
            query(upsert, values)
        };
        self.execute_all(users.iter().map(store).collect(), Durability::Unsynced)
            .await?;
        Ok(())
    }

    pub async fn seen_users(&self) -> Result<Vec<SeenUser>> {
        let select = format!("SELECT * FROM seen_users ORDER BY seen_at DESC LIMIT {MAX_LISTED}");
        self.select(query(&select, []), read).await
    }

    pub async fn seen_user(&self, name: &str) -> Result<Option<SeenUser>> {
        let select = query("SELECT * FROM seen_users WHERE name = $1", [text(name)]);
        Ok(self.select(select, read).await?.pop())
    }

    pub async fn prune_seen_users(&self, before: Millis) -> Result<()> {
        self.prune("seen_users", "name", "seen_at < $1", time(before))
            .await
    }
}
