//! Calls every route as a restricted caller, and looks for what is hidden from it.
//!
//! The requests are made from the list of routes and from the OpenAPI document, so a new route is
//! among them by itself. One that refuses them all as malformed fails the test.

use std::collections::BTreeSet;

use icefront::server::api::route::Route;
use icefront_core::catalog::Relation;

use crate::support::branches::now_as_text;
use crate::support::maintenance::{MAINTAINING, stored_files};
use crate::support::manifests::insertion_of;
use crate::support::openapi::{DOCUMENT, JSON, resolve};
use crate::support::restrictions::rows_for_ann;
use crate::support::*;

const TEXT: &str = "qzmarker";
const NUMBER: i64 = 918_273_645;
/// The name of the hidden column. Its table's managers may know that.
const COLUMN: &str = "qzcolumn";

/// What a field or a parameter of this name is given. Any other is left out.
fn values() -> Value {
    json!({
    "on": ORDERS, "targets": [ORDERS], "inputs": [ORDERS], "as": ["main", "inbox"], "to": "acme",
    "name": "sales", "principal": "admin", "privilege": "TABLE_READ_DATA", "members": [], "q": "mn",
    "below": true, "dry_run": true, "where": "id > 0", "rows": [{"to": ["ann"], "where": "id > 0"}],
    "kind": "stable-schema", "key": "k", "comment": "c", "url": "http://127.0.0.1:1/", "disabled": false,
    "location": "s3://lake/v", "credential": "c", "system": "kafka", "address": "a:9092", "role": "r",
    "lease": uuid::Uuid::nil(), "status": "done", "ref": "main", "at": "r",
    })
}

/// The body that Iceberg's routes get. Each reads its own fields of it.
fn iceberg_body(raw: &Value) -> Value {
    let names = json!({
    "source": ident("orders"), "destination": ident("moved"), "namespace": ["sales"], "plan-task": "t",
    "metadata-location": raw["metadata-location"], "region": "here", "method": "GET", "uri": "http://store.test/lake/a",
    });
    let commit = set_property("a", "b");
    let changes = transaction(&[("orders", commit.clone())]);
    [names, commit, changes].iter().fold(view("orders"), with)
}

/// The required fields alone, and those with each other one that has a value.
fn variations(required: &[&str], all: &[&str]) -> Vec<Value> {
    let values = values();
    let pick = |names: Vec<&str>| {
        Value::Object(
            names
                .into_iter()
                .filter_map(|name| Some((name.to_owned(), values.get(name)?.clone())))
                .collect(),
        )
    };
    let base = [
        required,
        &all.iter()
            .copied()
            .filter(|name| *name == "on")
            .collect::<Vec<_>>(),
    ]
    .concat();
    let with_each = all.iter().map(|name| pick([&base[..], &[name]].concat()));
    with_each.chain([pick(required.to_vec())]).collect()
}

fn to_query(fields: &Value) -> String {
    let mut query = form_urlencoded::Serializer::new(String::new());
    for (name, value) in fields.as_object().unwrap() {
        for item in value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
        {
            query.append_pair(name, item.to_string().trim_matches('"'));
        }
    }
    query.finish()
}

/// The queries and bodies for one of the document's operations.
fn admin_inputs(document: &Value, operation: &Value) -> BTreeSet<(String, String)> {
    let schema = resolve(
        document,
        &operation["requestBody"]["content"][JSON]["schema"],
    );
    if let Some(fields) = schema["properties"].as_object() {
        let required: Vec<_> = schema["required"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
            .collect();
        let all: Vec<_> = fields.keys().map(String::as_str).collect();
        return variations(&required, &all)
            .iter()
            .map(|body| (String::new(), body.to_string()))
            .collect();
    }
    let in_query = || {
        operation["parameters"]
            .as_array()
            .into_iter()
            .flatten()
            .filter(|one| one["in"] == "query")
    };
    let all: Vec<_> = in_query().filter_map(|one| one["name"].as_str()).collect();
    let required: Vec<_> = in_query()
        .filter(|one| one["required"] == true)
        .filter_map(|one| one["name"].as_str())
        .collect();
    variations(&required, &all)
        .iter()
        .map(|fields| (to_query(fields), String::new()))
        .collect()
}

/// A template with each of the values that its parameters can have.
fn paths(template: &str, mounts: &[Client], ids: &[String]) -> Vec<String> {
    let mut paths = vec![String::new()];
    for segment in template.split('/').skip(1) {
        let choices: Vec<&str> = match segment {
            "{prefix}" => mounts.iter().map(|mount| &*mount.prefix).collect(),
            "{workspace}" => vec!["acme"],
            "{namespace}" => vec!["sales"],
            "{table}" | "{view}" => vec!["orders"],
            "{relation}" => Relation::ALL.iter().map(|one| one.as_str()).collect(),
            "{id}" => ids.iter().map(String::as_str).collect(),
            _ if segment.starts_with('{') => vec!["r"],
            _ => vec![segment],
        };
        paths = paths
            .iter()
            .flat_map(|path| choices.iter().map(move |choice| format!("{path}/{choice}")))
            .collect();
    }
    paths
}

/// Puts markers in rows, columns, bounds, properties, summaries, checks and a job's report. Returns the
/// ids that a path can name.
async fn plant_markers(admin: &Client) -> Vec<String> {
    let columns = json!([
        column(1, "id", "long", false),
        column(2, COLUMN, "string", false)
    ]);
    admin.post("$/orders", &set_columns(&columns)).await.is(200);
    admin
        .post("$/orders", &set_property("note", TEXT))
        .await
        .is(200);
    admin.tag(ORDERS, COLUMN, "pii=yes").await.is(204);
    admin
        .rule(
            "expect",
            ORDERS,
            json!({"check": "between", "column": "id", "max": 5, "mode": "warn"}),
        )
        .await;
    for id in [1, NUMBER] {
        let mut commit = insertion_of(&admin.load("orders").await, &[json!([id, TEXT])]).await;
        commit["updates"][0]["snapshot"]["summary"]["note"] = TEXT.into();
        admin
            .labelled("load")
            .post("$/orders", &commit)
            .await
            .is(200);
    }
    std::fs::write(
        stored_files(&admin.load("orders").await)
            .first()
            .unwrap()
            .with_file_name(TEXT),
        "an orphan",
    )
    .unwrap();
    let job = admin.queue_maintenance(&json!({})).await;
    assert!(admin.ended_job(&job).await.to_string().contains(TEXT));
    // `r` is the name that every path is given.
    let branch = admin.branch("r").await;
    let commit = insertion_of(&branch.load("orders").await, &[json!([NUMBER + 1, TEXT])]).await;
    branch.post("$/orders", &commit).await.is(200);
    let table = admin
        .get("@/objects?on=main&on=sales&on=orders")
        .await
        .is(200);
    vec![
        job,
        table["id"].as_str().unwrap().to_owned(),
        "load".to_owned(),
    ]
}

#[tokio::test]
async fn no_route_shows_a_marker() {
    for role in ["editor", "admin"] {
        let limits = [("limits.refusals_per_second", "100000")];
        let (world, _) = World::with_orders(&[MAINTAINING, &limits].concat()).await;
        let admin = &world.admin;
        let ids = plant_markers(admin).await;
        let ann = world.principal("ann", &[(role, SALES)]).await;
        let masks = json!({"on": MAIN, "masks": [{"tag": "pii", "with": "hide"}]});
        admin
            .restrict("r", &with(masks, &rows_for_ann("id < 10")))
            .await
            .is(200);

        let mounts = [
            ann.clone(),
            ann.mounting("acme/main@r").await,
            ann.as_of(&now_as_text()).await,
        ];
        let raw = admin.load("orders").await;
        let folder = raw["metadata"]["location"]
            .as_str()
            .unwrap()
            .rsplit('/')
            .next()
            .unwrap();
        let mut markers = vec![TEXT.to_owned(), NUMBER.to_string(), format!("/{folder}/")];
        markers.extend((role != "admin").then(|| COLUMN.to_owned()));
        let document = admin.get(DOCUMENT).await.is(200);

        // Reads come again after the writes, which may have made something to read.
        let reads = || Route::all().filter(|route| route.spec().verb.as_str() == "GET");
        for route in reads().chain(Route::all()).chain(reads()) {
            let spec = route.spec();
            let verb = spec.verb.as_str();
            let inputs = match route {
                Route::Admin(_) => admin_inputs(
                    &document,
                    &document["paths"][spec.template][verb.to_lowercase()],
                ),
                _ if verb == "POST" => [(String::new(), iceberg_body(&raw).to_string())].into(),
                _ => ["", "snapshots=refs"]
                    .map(|query| (query.to_owned(), String::new()))
                    .into(),
            };
            let mut is_understood = matches!(route, Route::Open(_));
            for path in paths(spec.template, &mounts, &ids) {
                for (query, body) in &inputs {
                    let reply = ann
                        .exchange(verb, &format!("{path}?{query}"), body.clone().into())
                        .await;
                    let shown = format!("{:?} {}", reply.headers, reply.text);
                    let found: Vec<_> = markers
                        .iter()
                        .filter(|marker| shown.contains(*marker))
                        .collect();
                    assert!(
                        found.is_empty(),
                        "{role}: {verb} {path}?{query} {body} shows {found:?}: {shown}"
                    );
                    let is_malformed = reply.status == 400
                        && ["field", "Invalid"]
                            .iter()
                            .any(|word| reply.text.contains(word));
                    is_understood |= reply.status != 0 && !is_malformed;
                }
            }
            assert!(
                is_understood,
                "{} refuses all of {inputs:?}. Give its fields values",
                spec.name
            );
        }

        let loaded = ann.load("orders").await;
        assert_eq!(ann.sample("orders").await.is(200)["rows"], json!([[1]]));
        assert_ne!(loaded["metadata"]["location"], raw["metadata"]["location"]);
        for relation in Relation::ALL {
            let view = ann
                .get(&format!("~/namespaces/information_schema/views/{relation}"))
                .await
                .is(200)
                .to_string();
            assert!(
                markers.iter().all(|marker| !view.contains(marker)),
                "{view}"
            );
        }
    }
}
