//! Drives the embedded catalog over HTTP, as the gateway does.

#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use futures_util::future::join_all;
use http::{HeaderMap, Request};
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::Client;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::disk::local_path;
use crate::{Embedded, routes, start};

const TABLES: &str = "/v1/w/namespaces/a%1Fb/tables";
const TABLE: &str = "/v1/w/namespaces/a%1Fb/tables/t";

struct Answer {
    status: u16,
    headers: HeaderMap,
    body: Value,
}

impl Embedded {
    /// Sends a request with one header, and with the right token unless that header replaces it.
    async fn send(&self, method: &str, path: &str, header: (&str, &str), body: &Value) -> Answer {
        let mut request = Request::builder()
            .method(method)
            .uri(format!("http://{}{path}", self.address))
            .header(header.0, header.1);
        if header.0 != "authorization" {
            request = request.header("authorization", format!("Bearer {}", self.token));
        }
        let request = request.body(Full::<Bytes>::from(body.to_string())).unwrap();
        let client = Client::builder(TokioExecutor::new()).build_http();
        let (head, body) = client.request(request).await.unwrap().into_parts();
        let body = body.collect().await.unwrap().to_bytes();
        Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            body: serde_json::from_slice(&body).unwrap_or_default(),
        }
    }

    async fn call(&self, method: &str, path: &str, body: Value) -> Answer {
        self.send(method, path, ("accept", "*/*"), &body).await
    }

    async fn expect(&self, status: u16, method: &str, path: &str, body: Value) -> Value {
        let answer = self.call(method, path, body).await;
        assert_eq!(answer.status, status, "{method} {path}: {}", answer.body);
        answer.body
    }

    async fn load(&self, path: &str) -> Value {
        self.expect(200, "GET", path, Value::Null).await["metadata"].take()
    }

    async fn create(&self, name: &str, version: &str) -> Value {
        let properties = json!({"format-version": version});
        let request = json!({"name": name, "schema": schema(), "properties": properties});
        self.expect(200, "POST", TABLES, request).await
    }
}

/// Starts a catalog in a directory whose name has a space.
async fn open(dir: &TempDir) -> std::io::Result<Embedded> {
    start(&dir.path().join("a b"), ([127, 0, 0, 1], 0).into()).await
}

async fn catalog_with_namespace() -> (TempDir, Embedded) {
    let dir = TempDir::new().unwrap();
    let catalog = open(&dir).await.unwrap();
    let body = json!({"namespace": ["a", "b"]});
    catalog.expect(200, "POST", "/v1/w/namespaces", body).await;
    (dir, catalog)
}

/// A schema whose field ids no server would assign, so that a renumbering shows.
fn schema() -> Value {
    let list =
        json!({"type": "list", "element-id": 3, "element": "long", "element-required": false});
    json!({"type": "struct", "schema-id": 0, "fields": [
        {"id": 7, "name": "tags", "required": false, "type": list},
        {"id": 5, "name": "id", "required": true, "type": "long"},
    ]})
}

fn identifier(name: &str) -> Value {
    json!({"namespace": ["a", "b"], "name": name})
}

fn now() -> u128 {
    UNIX_EPOCH.elapsed().unwrap().as_millis()
}

/// A commit that adds the snapshot `id` to a branch.
fn append(branch: &str, parent: Option<i64>, id: i64, sequence: i64) -> Value {
    json!({
        "requirements": [{"type": "assert-ref-snapshot-id", "ref": branch, "snapshot-id": parent}],
        "updates": [
            {"action": "add-snapshot", "snapshot": {
                "snapshot-id": id, "parent-snapshot-id": parent, "sequence-number": sequence,
                "timestamp-ms": now(), "manifest-list": "file:///list.avro",
                "summary": {"operation": "append"}, "first-row-id": sequence * 10, "added-rows": 1,
            }},
            {"action": "set-snapshot-ref", "ref-name": branch, "type": "branch", "snapshot-id": id},
        ],
    })
}

fn snapshot_ids(metadata: &Value) -> Vec<i64> {
    let snapshots = metadata["snapshots"].as_array().unwrap().iter();
    let ids = snapshots.map(|snapshot| snapshot["snapshot-id"].as_i64().unwrap());
    ids.collect()
}

fn directory(answer: &Value) -> &Path {
    local_path(answer["metadata"]["location"].as_str().unwrap()).unwrap()
}

#[tokio::test]
async fn concurrent_appends_have_one_winner_and_lose_nothing() {
    let (_dir, catalog) = catalog_with_namespace().await;
    catalog.create("t", "2").await;
    let mut winners = Vec::new();
    for round in 1..=8 {
        let ids = round * 100..round * 100 + 8;
        let parent = winners.last().copied();
        let commit = |id| catalog.call("POST", TABLE, append("main", parent, id, round));
        for (id, answer) in ids.clone().zip(join_all(ids.map(commit)).await) {
            if answer.status == 200 {
                winners.push(id);
            } else {
                let error = &answer.body["error"];
                assert_eq!(error["type"], "CommitFailedException");
                let message = error["message"].as_str().unwrap();
                assert!(message.starts_with("Requirement failed: "));
            }
        }
    }
    assert_eq!(winners.len(), 8);
    assert_eq!(snapshot_ids(&catalog.load(TABLE).await), winners);
    let refs = catalog.load(&format!("{TABLE}?snapshots=refs")).await;
    assert_eq!(snapshot_ids(&refs), winners[7..]);

    let parent = winners.last().copied();
    let repeated = append("main", parent, winners[0], 1);
    catalog.expect(400, "POST", TABLE, repeated).await;
    let stale_sequence_number = append("main", parent, 1, 8);
    catalog
        .expect(409, "POST", TABLE, stale_sequence_number)
        .await;
}

#[tokio::test]
async fn a_restart_keeps_the_token_branches_and_extreme_ids() {
    for (version, step) in [("1", 0), ("2", 1), ("3", 1)] {
        let (dir, catalog) = catalog_with_namespace().await;
        catalog.create("t", version).await;
        let first = append("main", None, i64::MAX, step);
        catalog.expect(200, "POST", TABLE, first).await;
        let second = append("audit", None, i64::MIN, 2 * step);
        let before = catalog.expect(200, "POST", TABLE, second).await;
        assert_eq!(before["metadata"]["format-version"].to_string(), version);
        let busy = open(&dir).await.err().unwrap();
        assert!(busy.to_string().contains("is in use"));
        let token = catalog.token.clone();
        drop(catalog);

        let catalog = open(&dir).await.unwrap();
        assert_eq!(catalog.token, token);
        assert_eq!(catalog.expect(200, "GET", TABLE, Value::Null).await, before);
        let wrong_parent = append("audit", Some(i64::MIN + 1), 1, 3 * step);
        catalog.expect(409, "POST", TABLE, wrong_parent).await;
        let third = append("audit", Some(i64::MIN), 1, 3 * step);
        let after = catalog.expect(200, "POST", TABLE, third).await;
        let mut ids = snapshot_ids(&after["metadata"]);
        ids.sort_unstable();
        assert_eq!(ids, [i64::MIN, 1, i64::MAX]);
        assert_eq!(after["metadata"]["current-snapshot-id"], i64::MAX);
    }
}

#[tokio::test]
async fn a_restart_keeps_a_rename() {
    let (dir, catalog) = catalog_with_namespace().await;
    let created = catalog.create("old", "2").await;
    let names = json!({"source": identifier("old"), "destination": identifier("t")});
    catalog
        .expect(204, "POST", "/v1/w/tables/rename", names)
        .await;
    drop(catalog);

    let catalog = open(&dir).await.unwrap();
    assert_eq!(catalog.load(TABLE).await, created["metadata"]);
    catalog
        .expect(404, "GET", &format!("{TABLES}/old"), Value::Null)
        .await;
}

#[tokio::test]
async fn a_staged_create_keeps_the_ids_that_the_client_sent() {
    for version in 1..=3 {
        let (_dir, catalog) = catalog_with_namespace().await;
        let stage = json!({"name": "t", "schema": schema(), "stage-create": true});
        let staged = catalog.expect(200, "POST", TABLES, stage).await;
        assert!(directory(&staged).join("data").is_dir());
        catalog.expect(404, "GET", TABLE, Value::Null).await;

        let mut schema = schema();
        if version == 3 {
            let field = json!({"id": 6, "name": "x", "required": false, "type": "double",
                "initial-default": 1.5, "write-default": 1.5});
            schema["fields"].as_array_mut().unwrap().push(field);
        }
        let spec = json!({"spec-id": 0, "fields": [
            {"source-id": 5, "field-id": 999 + version, "name": "b", "transform": "bucket[4]"},
        ]});
        let order = json!({"order-id": 1, "fields": [
            {"source-id": 5, "transform": "identity", "direction": "asc",
                "null-order": "nulls-last"},
        ]});
        let append = append("main", None, 1, i64::from(version > 1));
        let commit = json!({"requirements": [{"type": "assert-create"}], "updates": [
            {"action": "assign-uuid", "uuid": staged["metadata"]["table-uuid"]},
            {"action": "upgrade-format-version", "format-version": version},
            {"action": "add-schema", "schema": schema, "last-column-id": 7},
            {"action": "add-spec", "spec": spec},
            {"action": "set-default-spec", "spec-id": -1},
            {"action": "add-sort-order", "sort-order": order},
            {"action": "set-default-sort-order", "sort-order-id": -1},
            {"action": "set-location", "location": staged["metadata"]["location"]},
            append["updates"][0],
            append["updates"][1],
            {"action": "set-current-schema", "schema-id": -1},
        ]});
        catalog.expect(200, "POST", TABLE, commit.clone()).await;
        let table = catalog.load(TABLE).await;
        assert_eq!(table["format-version"], version);
        assert_eq!(table["table-uuid"], staged["metadata"]["table-uuid"]);
        assert_eq!(table["schemas"], json!([schema]));
        assert_eq!(table["partition-specs"], json!([spec]));
        assert_eq!(table["sort-orders"], json!([order]));
        assert_eq!(table["last-column-id"], 7);
        assert_eq!(snapshot_ids(&table), [1]);
        catalog.expect(409, "POST", TABLE, commit).await;
    }
}

#[tokio::test]
async fn a_failed_transaction_changes_nothing() {
    let (_dir, catalog) = catalog_with_namespace().await;
    let created = catalog.create("t", "2").await;
    catalog.create("u", "2").await;
    let transaction = |parent| {
        let mut t = append("main", None, 1, 1);
        let mut u = append("main", parent, 2, 1);
        t["identifier"] = identifier("t");
        u["identifier"] = identifier("u");
        let new = json!({"identifier": identifier("new"),
            "requirements": [{"type": "assert-create"}],
            "updates": [{"action": "add-schema", "schema": schema()}]});
        json!({"table-changes": [t, new, u]})
    };
    let path = "/v1/w/transactions/commit";
    let new = format!("{TABLES}/new");
    let stale = transaction(Some(9));
    catalog.expect(409, "POST", path, stale).await;
    assert_eq!(catalog.load(TABLE).await, created["metadata"]);
    let files = directory(&created).join("metadata").read_dir().unwrap();
    assert_eq!(files.count(), 1);
    catalog.expect(404, "GET", &new, Value::Null).await;

    catalog.expect(204, "POST", path, transaction(None)).await;
    assert_eq!(snapshot_ids(&catalog.load(TABLE).await), [1]);
    assert_eq!(catalog.load(&new).await["default-sort-order-id"], 0);
}

#[tokio::test]
async fn an_etag_matches_only_its_own_version_and_mode() {
    let (_dir, catalog) = catalog_with_namespace().await;
    catalog.create("t", "2").await;
    let first = catalog.call("GET", TABLE, Value::Null).await;
    let known = ("if-none-match", first.headers["etag"].to_str().unwrap());
    let status = async |path: &str| catalog.send("GET", path, known, &Value::Null).await.status;
    assert_eq!(status(TABLE).await, 304);
    assert_eq!(status(&format!("{TABLE}?snapshots=refs")).await, 200);
    catalog
        .call("POST", TABLE, append("main", None, 1, 1))
        .await;
    assert_eq!(status(TABLE).await, 200);
}

#[tokio::test]
async fn a_purge_keeps_files_that_are_shared_or_outside() {
    let (dir, catalog) = catalog_with_namespace().await;
    let purge = async |name: &str| {
        let path = format!("{TABLES}/{name}?purgeRequested=True");
        catalog.expect(204, "DELETE", &path, Value::Null).await
    };
    let inside = catalog.create("t", "2").await;
    let second_name = json!({"name": "twin", "metadata-location": inside["metadata-location"]});
    let register = "/v1/w/namespaces/a%1Fb/register";
    catalog
        .expect(200, "POST", register, second_name.clone())
        .await;
    catalog.expect(409, "POST", register, second_name).await;
    purge("t").await;
    assert!(directory(&inside).exists());
    purge("twin").await;
    assert!(!directory(&inside).exists());

    let location = format!("file:{}/a b/../outside", dir.path().display());
    let request = json!({"name": "t", "schema": schema(), "location": location});
    catalog.expect(200, "POST", TABLES, request).await;
    purge("t").await;
    assert!(dir.path().join("outside/metadata").exists());
}

#[tokio::test]
async fn a_view_can_be_replaced_and_renamed() {
    let (_dir, catalog) = catalog_with_namespace().await;
    let views = "/v1/w/namespaces/a%1Fb/views";
    let version = |sql: &str| {
        json!({"version-id": 1, "schema-id": 0, "timestamp-ms": now(), "summary": {},
            "default-namespace": [],
            "representations": [{"type": "sql", "dialect": "spark", "sql": sql}]})
    };
    let create = json!({"name": "v", "schema": schema(), "view-version": version("select 1")});
    let view = catalog.expect(200, "POST", views, create).await;
    let replace = json!({
        "requirements": [{"type": "assert-view-uuid", "uuid": view["metadata"]["view-uuid"]}],
        "updates": [
            {"action": "add-view-version", "view-version": version("select 2")},
            {"action": "set-current-view-version", "view-version-id": -1},
        ],
    });
    let v = format!("{views}/v");
    catalog.expect(200, "POST", &v, replace).await;
    let names = json!({"source": identifier("v"), "destination": identifier("t")});
    let rename = "/v1/w/views/rename";
    catalog.expect(204, "POST", rename, names).await;
    let renamed = catalog.load(&format!("{views}/t")).await;
    assert_eq!(renamed["current-version-id"], 2);
    catalog.expect(404, "GET", TABLE, Value::Null).await;
    let clash = json!({"name": "t", "schema": schema()});
    catalog.expect(409, "POST", TABLES, clash).await;
}

#[tokio::test]
async fn every_advertised_endpoint_is_served_and_needs_the_token() {
    let (_dir, catalog) = catalog_with_namespace().await;
    for endpoint in routes::ENDPOINTS {
        let endpoint = endpoint.replace(['{', '}'], "");
        let (method, path) = endpoint.split_once(' ').unwrap();
        let answer = catalog.call(method, path, Value::Null).await;
        assert!(!answer.body.to_string().contains("No route"), "{endpoint}");
        let wrong = ("authorization", "Bearer wrong");
        let refused = catalog.send(method, path, wrong, &Value::Null).await;
        assert_eq!(refused.status, 401);
    }
}
