//! Undoing an operation, and a run of dbt to undo.

use super::{Client, Reply, Value, commit_staged};

pub const DBT_TABLES: [&str; 2] = ["orders", "totals"];

pub async fn undo(client: &Client, id: &str, request: Value) -> Reply {
    client
        .post(&format!("@/operations/{id}/undo"), &request)
        .await
}

/// Runs as dbt does: builds each table under another name, and swaps it for the one that is there.
pub async fn run_dbt(builder: &Client, label: &str, snapshot: i64) {
    let job = builder.labelled(label);
    for name in DBT_TABLES {
        let built = format!("{name}__dbt_tmp");
        let backup = format!("{name}__dbt_backup");
        job.post(
            &format!("$/{built}"),
            &commit_staged(&job.stage(&built).await, snapshot),
        )
        .await
        .is(200);
        let had_one = job.rename(name, &backup).await.status == 204;
        job.rename(&built, name).await.is(204);
        if had_one {
            job.delete(&format!("$/{backup}")).await.is(204);
        }
    }
}
