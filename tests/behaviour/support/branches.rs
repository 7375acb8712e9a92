//! Mounts of branches and of earlier times.

use icefront_core::time::Millis;

use super::{Client, MAIN, Reply, Value, json, pause};

pub fn now_as_text() -> String {
    Millis::now().to_string()
}

/// Returns a moment that is after all that has been done, and before all that follows.
pub async fn moment() -> String {
    pause(2).await;
    let now = now_as_text();
    pause(2).await;
    now
}

impl Client {
    /// Makes a branch of `main`, and returns this client on its mount.
    pub async fn branch(&self, name: &str) -> Self {
        self.put(&format!("@/branches/{name}"), &json!({"on": MAIN}))
            .await
            .is(200);
        pause(2).await;
        self.as_of(name).await
    }

    /// Returns this client on the mount of a time or a branch.
    pub async fn as_of(&self, at: &str) -> Self {
        self.mounting(&format!("acme/main@{at}")).await
    }

    pub async fn diff(&self, branch: &str) -> Value {
        self.get(&format!("@/branches/{branch}/diff")).await.is(200)
    }

    pub async fn publish(&self, branch: &str) -> Reply {
        self.post(&format!("@/branches/{branch}/publish"), &json!({}))
            .await
    }

    /// Replaces a table as dbt does, by one with these ids.
    pub async fn rebuild(&self, name: &str, ids: &[i64]) {
        let built = format!("{name}__dbt_tmp");
        let backup = format!("{name}__dbt_backup");
        self.create(&built).await;
        self.insert(&built, ids).await.is(200);
        self.rename(name, &backup).await.is(204);
        self.rename(&built, name).await.is(204);
        self.delete(&format!("$/{backup}")).await.is(204);
    }
}
