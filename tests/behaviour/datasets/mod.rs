//! Tables and views through their life: names, creates, registers, drops and purges.

mod clients;
mod crashes;
mod creates;
mod drops;
mod idempotency;
mod imports;
mod names;
mod purges;
mod rebuilds;
mod refused_drops;
mod register;
mod remains;
mod views;

use std::path::Path;

use crate::support::*;

/// The setting under which a dropped table can be undropped for only a moment.
const SHORT_UNDROP: (&str, &str) = ("retention.undrop", "1ms");

fn files_exist(loaded: &Value) -> bool {
    Path::new(
        loaded["metadata-location"]
            .as_str()
            .unwrap()
            .strip_prefix("file://")
            .unwrap(),
    )
    .exists()
}

fn write_file(file: &Path) {
    std::fs::create_dir_all(file.parent().unwrap()).unwrap();
    std::fs::write(file, "rows").unwrap();
}

async fn remains(client: &Client) -> Vec<Value> {
    client.get("@/dropped").await.is(200)["remains"]
        .as_array()
        .cloned()
        .unwrap_or_default()
}
