//! Makes the embedded upstream answer as Lakekeeper does over S3: with keys, a signer, and scan planning.

use serde_json::{Value, json};

use super::{Fault, ProxiedRequest, Proxy, World, now_ms, with};

pub const STORE: &str = "http://store.test:9000";
pub const ROLE: &str = "arn:aws:iam::1:role/r";

/// Edits an answer of the upstream so that its table is in S3, with the kind of access that the
/// request asks for.
fn add_storage_access(request: &ProxiedRequest, answer: &mut Value, key_life_ms: i64) {
    if let Some(endpoints) = answer["endpoints"].as_array_mut() {
        let table = "/v1/{prefix}/namespaces/{namespace}/tables/{table}";
        endpoints.extend([
            format!("GET {table}/credentials").into(),
            format!("POST {table}/plan").into(),
        ]);
        // It purges by location, so the gateway need delete nothing in the store, which is only a name.
        answer["defaults"]["icefront.purges-below"] = "s3://lake".into();
    }
    let Some(uuid) = answer["metadata"]["table-uuid"]
        .as_str()
        .or(answer["metadata"]["view-uuid"].as_str())
    else {
        return;
    };
    // A test puts a table elsewhere with this property, since the embedded upstream can write only local files.
    let elsewhere = answer["metadata"]["properties"]["shown-at"]
        .as_str()
        .map(str::to_owned);
    let location = elsewhere.unwrap_or_else(|| format!("s3://lake/{uuid}"));
    let public = json!({"s3.endpoint": format!("{STORE}/"), "s3.region": "here", "token": "UPSTREAM-TOKEN", "s3.novel": "NOVEL-SECRET"});
    answer["metadata"]["location"] = location.clone().into();
    answer["remote-signing-config"] = json!({"headers": {"authorization": "UPSTREAM-TOKEN"}});
    answer["config"] = match request.header("x-iceberg-access-delegation") {
        "client-managed" => public,
        "remote-signing" => {
            let signer = json!({"s3.remote-signing-enabled": "true", "s3.signer.uri": "http://upstream.test/", "s3.signer.endpoint": "v1/signer"});
            with(public, &signer)
        }
        _ => {
            answer["storage-credentials"] = credentials(request, &location, key_life_ms);
            with(
                public,
                &json!({"s3.access-key-id": "id", "s3.secret-access-key": "WRITER-SECRET"}),
            )
        }
    };
}

fn credentials(request: &ProxiedRequest, location: &str, life_ms: i64) -> Value {
    json!([{"prefix": location, "config": {
        "s3.access-key-id": "id",
        "s3.secret-access-key": "WRITER-SECRET",
        "s3.session-token": "session",
        "s3.session-token-expires-at-ms": (now_ms() + life_ms).to_string(),
        "client.refresh-credentials-endpoint": format!("http://upstream.test{}/credentials", request.path.replace('_', "%5F")),
    }}])
}

/// Returns the request for a table that a vending upstream shows at `location`.
pub fn table_at(name: &str, location: &str) -> Value {
    with(
        super::table(name),
        &json!({"properties": {"shown-at": location}}),
    )
}

impl ProxiedRequest {
    /// Returns a field of a form body, or an empty text if it has none.
    pub fn field(&self, name: &str) -> String {
        let found = form_urlencoded::parse(self.body.as_bytes()).find(|(key, _)| key == name);
        found
            .map(|(_, value)| value.into_owned())
            .unwrap_or_default()
    }
}

impl World {
    /// Restarts the gateway with a stand-in for STS, which gives everyone the secret `STS-KEY`.
    pub async fn assume_roles(&mut self, more: &[(&str, &str)]) -> Proxy {
        let sts = super::aws::sts().await;
        let secret = format!(
            "[{{name = 'partner', workspaces = ['ACME'], sts = {{endpoint = '{}', role_arn = 'arn:aws:iam::2:role/theirs', \
             access_key_id = 'theirs', secret_access_key = 'their-secret'}}}}]",
            sts.base
        );
        let settings = [
            ("storage.sts.endpoint", &*sts.base),
            ("storage.sts.role_arn", ROLE),
            ("storage.sts.access_key_id", "own"),
            ("storage.sts.secret_access_key", "own-secret"),
            ("storage.secrets", &secret),
        ];
        self.restart(&[&settings, more].concat()).await;
        sts
    }

    /// Makes the upstream vend keys, and restarts the gateway so that it sees the new endpoints.
    pub async fn vend_credentials(&mut self, key_life_ms: i64, settings: &[(&str, &str)]) {
        self.upstream_proxy.rule(move |request| {
            Some(match request.path.rsplit('/').next().unwrap() {
                "signer" => Fault::json(200, &json!({"uri": "signed", "headers": {}})),
                "credentials" => Fault::json(
                    200,
                    &json!({"storage-credentials": credentials(request, "s3://lake", key_life_ms)}),
                ),
                _ => Fault::edit(move |request, answer, _| {
                    add_storage_access(request, answer, key_life_ms);
                }),
            })
        });
        self.restart(settings).await;
    }
}
