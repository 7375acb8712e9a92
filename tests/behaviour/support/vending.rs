//! Makes the embedded upstream answer as Lakekeeper does over S3: with keys, a signer, and scan planning.

use serde_json::{Value, json};

use super::{Fault, Seen, World, now_ms, with};

pub const STORE: &str = "http://store.test:9000";

fn dress(seen: &Seen, answer: &mut Value, key_life_ms: i64) {
    if let Some(endpoints) = answer["endpoints"].as_array_mut() {
        let table = "/v1/{prefix}/namespaces/{namespace}/tables/{table}";
        endpoints.extend([format!("GET {table}/credentials").into(), format!("POST {table}/plan").into()]);
    }
    let Some(uuid) = answer["metadata"]["table-uuid"].as_str().or(answer["metadata"]["view-uuid"].as_str())
    else {
        return;
    };
    let location = format!("s3://lake/{uuid}");
    let public = json!({"s3.endpoint": format!("{STORE}/"), "s3.region": "here", "token": "UPSTREAM-TOKEN", "s3.novel": "NOVEL-SECRET"});
    answer["metadata"]["location"] = location.clone().into();
    answer["remote-signing-config"] = json!({"headers": {"authorization": "UPSTREAM-TOKEN"}});
    answer["config"] = match seen.header("x-iceberg-access-delegation") {
        "client-managed" => public,
        "remote-signing" => {
            let signer = json!({"s3.remote-signing-enabled": "true", "s3.signer.uri": "http://upstream.test/", "s3.signer.endpoint": "v1/signer"});
            with(public, &signer)
        }
        _ => {
            answer["storage-credentials"] = credentials(seen, &location, key_life_ms);
            with(public, &json!({"s3.access-key-id": "id", "s3.secret-access-key": "WRITER-SECRET"}))
        }
    };
}

fn credentials(seen: &Seen, location: &str, life_ms: i64) -> Value {
    json!([{"prefix": location, "config": {
        "s3.access-key-id": "id",
        "s3.secret-access-key": "WRITER-SECRET",
        "s3.session-token": "session",
        "s3.session-token-expires-at-ms": (now_ms() + life_ms).to_string(),
        "client.refresh-credentials-endpoint": format!("http://upstream.test{}/credentials", seen.path.replace('_', "%5F")),
    }}])
}

impl World {
    /// Restarts the gateway, so that it sees the upstream's new endpoints.
    pub async fn vend(&mut self, key_life_ms: i64, settings: &[(&str, &str)]) {
        self.behind.rule(move |seen| {
            Some(match seen.path.rsplit('/').next().unwrap() {
                "signer" => Fault::json(200, &json!({"uri": "signed", "headers": {}})),
                "credentials" => Fault::json(
                    200,
                    &json!({"storage-credentials": credentials(seen, "s3://lake", key_life_ms)}),
                ),
                _ => Fault::edit(move |seen, answer, _| dress(seen, answer, key_life_ms)),
            })
        });
        self.restart(settings).await;
    }
}
