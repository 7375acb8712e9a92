//! Bodies as engines send them, and the steps that many tests begin with.

use serde_json::{Value, json};

use super::{Client, Reply};

pub const MAIN: &[&str] = &["main"];
pub const SALES: &[&str] = &["main", "sales"];
pub const ORDERS: &[&str] = &["main", "sales", "orders"];

pub fn schema() -> Value {
    json!({"type": "struct", "schema-id": 0, "fields": [
        {"id": 1, "name": "id", "type": "long", "required": false},
        {"id": 2, "name": "note", "type": "string", "required": false},
    ]})
}

/// Returns the request to create a table with the columns `id` and `note`.
pub fn table(name: &str) -> Value {
    json!({"name": name, "schema": schema()})
}

/// Returns the request to create a table at a location of the client's choice.
pub fn table_with_location(name: &str, location: &str) -> Value {
    with(table(name), &json!({"location": location}))
}

pub fn view_version(sql: &str) -> Value {
    json!({
        "version-id": 1, "schema-id": 0, "timestamp-ms": now_ms(), "summary": {"engine-name": "test"},
        "default-namespace": ["sales"], "representations": [{"type": "sql", "sql": sql, "dialect": "spark"}],
    })
}

pub fn view(name: &str) -> Value {
    json!({"name": name, "schema": schema(), "view-version": view_version("select * from orders"), "properties": {}})
}

/// Returns `base` with the fields of `more` added or replaced.
pub fn with(mut base: Value, more: &Value) -> Value {
    base.as_object_mut()
        .unwrap()
        .extend(more.as_object().unwrap().clone());
    base
}

pub fn now_ms() -> i64 {
    icefront_core::time::Millis::now().0
}

/// Returns a commit with these updates and no requirements.
pub fn commit_of(updates: &Value) -> Value {
    json!({"requirements": [], "updates": updates})
}

/// Returns the commit that sets one table property.
pub fn set_property(key: &str, value: &str) -> Value {
    commit_of(&json!([{"action": "set-properties", "updates": {key: value}}]))
}

/// Returns the commit that adds snapshot `id` to a table as it was loaded. It writes no files.
pub fn append(loaded: &Value, id: i64) -> Value {
    let metadata = &loaded["metadata"];
    let parent = metadata["refs"]["main"]["snapshot-id"].clone();
    let mut snapshot = json!({
        "snapshot-id": id,
        "sequence-number": metadata["last-sequence-number"].as_i64().unwrap() + 1,
        "timestamp-ms": now_ms(),
        "manifest-list": format!("{}/metadata/snap-{id}.avro", metadata["location"].as_str().unwrap()),
        "summary": {"operation": "append"},
    });
    if !parent.is_null() {
        snapshot["parent-snapshot-id"] = parent.clone();
    }
    json!({
        "requirements": [
            {"type": "assert-table-uuid", "uuid": metadata["table-uuid"]},
            {"type": "assert-ref-snapshot-id", "ref": "main", "snapshot-id": parent},
        ],
        "updates": [
            {"action": "add-snapshot", "snapshot": snapshot},
            {"action": "set-snapshot-ref", "ref-name": "main", "type": "branch", "snapshot-id": id},
        ],
    })
}

/// Returns a commit like [`append`]'s, for another branch or another operation. A new branch begins
/// at `main`.
pub fn write(loaded: &Value, id: i64, branch: &str, operation: &str) -> Value {
    let mut commit = append(loaded, id);
    let head = &loaded["metadata"]["refs"][branch]["snapshot-id"];
    commit["requirements"][1] =
        json!({"type": "assert-ref-snapshot-id", "ref": branch, "snapshot-id": head});
    commit["updates"][0]["snapshot"]["summary"]["operation"] = operation.into();
    commit["updates"][1]["ref-name"] = branch.into();
    if !head.is_null() {
        commit["updates"][0]["snapshot"]["parent-snapshot-id"] = head.clone();
    }
    commit
}

/// Returns a commit like Spark's `REPLACE TABLE`: its snapshot has no parent, and it requires
/// nothing of `main`.
pub fn replacement(loaded: &Value, id: i64) -> Value {
    let mut updates = append(loaded, id)["updates"].take();
    updates[0]["snapshot"]
        .as_object_mut()
        .unwrap()
        .remove("parent-snapshot-id");
    commit_of(&updates)
}

pub fn set_ref(kind: &str, name: &str, id: i64) -> Value {
    commit_of(
        &json!([{"action": "set-snapshot-ref", "ref-name": name, "type": kind, "snapshot-id": id}]),
    )
}

pub fn remove_ref(name: &str) -> Value {
    commit_of(&json!([{"action": "remove-snapshot-ref", "ref-name": name}]))
}

pub fn expire(ids: &[i64]) -> Value {
    commit_of(&json!([{"action": "remove-snapshots", "snapshot-ids": ids}]))
}

pub fn set_columns(fields: &Value) -> Value {
    commit_of(&json!([
        {"action": "add-schema", "schema": {"type": "struct", "schema-id": 99, "fields": fields}},
        {"action": "set-current-schema", "schema-id": -1},
    ]))
}

pub fn column(id: i64, name: &str, kind: impl Into<Value>, required: bool) -> Value {
    json!({"id": id, "name": name, "type": kind.into(), "required": required})
}

/// Returns the commit that ends a staged create with snapshot `id`.
pub fn commit_staged(staged: &Value, id: i64) -> Value {
    let metadata = &staged["metadata"];
    let mut updates = vec![
        json!({"action": "assign-uuid", "uuid": metadata["table-uuid"]}),
        json!({"action": "upgrade-format-version", "format-version": 2}),
        json!({"action": "add-schema", "schema": schema()}),
        json!({"action": "set-current-schema", "schema-id": -1}),
        json!({"action": "add-spec", "spec": {"spec-id": 0, "fields": []}}),
        json!({"action": "set-default-spec", "spec-id": -1}),
        json!({"action": "add-sort-order", "sort-order": {"order-id": 0, "fields": []}}),
        json!({"action": "set-default-sort-order", "sort-order-id": -1}),
        json!({"action": "set-location", "location": metadata["location"]}),
    ];
    updates.extend(append(staged, id)["updates"].as_array().unwrap().clone());
    json!({"requirements": [{"type": "assert-create"}], "updates": updates})
}

pub fn ident(name: &str) -> Value {
    json!({"namespace": ["sales"], "name": name})
}

pub fn transaction(changes: &[(&str, Value)]) -> Value {
    let changes: Vec<_> = changes
        .iter()
        .map(|(name, change)| with(change.clone(), &json!({"identifier": ident(name)})))
        .collect();
    json!({"table-changes": changes})
}

pub fn snapshots(metadata: &Value) -> Vec<Value> {
    metadata["snapshots"]
        .as_array()
        .cloned()
        .unwrap_or_default()
}

pub fn snapshot_ids(metadata: &Value) -> Vec<i64> {
    snapshots(metadata)
        .iter()
        .map(|snapshot| snapshot["snapshot-id"].as_i64().unwrap())
        .collect()
}

impl Client {
    pub async fn create(&self, name: &str) -> Value {
        self.post("$", &table(name)).await.is(200)
    }

    pub async fn stage(&self, name: &str) -> Value {
        self.post("$", &with(table(name), &json!({"stage-create": true})))
            .await
            .is(200)
    }

    /// Declares a dataset that has no table yet.
    pub async fn declare(&self, name: &str) {
        self.post("@/objects", &json!({"on": ["main", "sales", name]}))
            .await
            .is(201);
    }

    pub async fn load(&self, name: &str) -> Value {
        self.get(&format!("$/{name}")).await.is(200)
    }

    pub async fn append(&self, name: &str, id: i64) -> Reply {
        self.post(&format!("$/{name}"), &append(&self.load(name).await, id))
            .await
    }

    pub async fn write(&self, name: &str, id: i64, branch: &str, operation: &str) -> Reply {
        self.post(
            &format!("$/{name}"),
            &write(&self.load(name).await, id, branch, operation),
        )
        .await
    }

    /// Returns the snapshot that a table's branch or tag points at.
    pub async fn head(&self, name: &str, of: &str) -> Option<i64> {
        self.load(name).await["metadata"]["refs"][of]["snapshot-id"].as_i64()
    }

    /// Returns this client with an operation id in its header.
    pub fn labelled(&self, label: &str) -> Self {
        self.with("x-carbon-operation-id", label)
    }

    /// Sets a rule that is named for its kind. `more` has its other fields.
    pub async fn rule(&self, kind: &str, on: &[&str], more: Value) {
        let reply = self
            .put(
                &format!("@/rules/{kind}"),
                &with(json!({"kind": kind, "on": on}), &more),
            )
            .await;
        // A rule that goes by files warns if those are out of reach.
        let warns = matches!(kind, "append-only" | "expect") && reply.json["warnings"].is_array();
        reply.is(if warns { 200 } else { 204 });
    }

    /// Returns the feed's changes after a cursor, and the next cursor. An empty cursor is the start
    /// of the feed.
    pub async fn changes(&self, after: &str) -> (Vec<Value>, String) {
        let after = if after.is_empty() {
            String::new()
        } else {
            format!("&after={after}")
        };
        let page = self
            .get(&format!("@/changes?limit=1000{after}"))
            .await
            .is(200);
        (
            page["changes"].as_array().unwrap().clone(),
            page["next"].as_str().unwrap().to_owned(),
        )
    }

    pub async fn rename(&self, from: &str, to: &str) -> Reply {
        self.post(
            "~/tables/rename",
            &json!({"source": ident(from), "destination": ident(to)}),
        )
        .await
    }

    pub async fn tables(&self) -> Vec<String> {
        super::each(&self.get("$").await.is(200)["identifiers"], "name")
            .into_iter()
            .map(str::to_owned)
            .collect()
    }

    pub async fn volume(&self, name: &str, location: &str) -> Reply {
        self.post(
            "@/volumes",
            &json!({"on": ["main", "sales", name], "location": location}),
        )
        .await
    }

    pub async fn drop_object(&self, on: &[&str]) -> Reply {
        self.send("DELETE", "@/objects", json!({"on": on}).to_string())
            .await
    }

    /// Returns the statuses in the ledger, oldest first.
    pub async fn ledger(&self) -> Vec<String> {
        super::each(&self.get("@/ledger").await.is(200)["commits"], "status")
            .into_iter()
            .rev()
            .map(str::to_owned)
            .collect()
    }

    /// Returns the id of the only dropped dataset.
    pub async fn dropped_id(&self) -> String {
        let dropped = self.get("@/dropped").await.is(200);
        let [id] = super::each(&dropped["dropped"], "id")[..] else {
            panic!("{dropped}")
        };
        id.to_owned()
    }
}
