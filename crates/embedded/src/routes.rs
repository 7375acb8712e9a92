//! The REST protocol: from a path to an operation, and from its outcome to a reply.

use aws_lc_rs::digest::{SHA256, digest};
use bytes::Bytes;
use http::header::{CONTENT_TYPE, ETAG, IF_NONE_MATCH};
use http::{HeaderValue, Request, Response, StatusCode};
use http_body_util::Full;
use iceberg::TableIdent;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::error::{Error, Result};
use super::store::{Entry, Kind, Name, Namespace, Properties, Store};
use super::table::Created;
use super::{catalog, table, view};

pub type Reply = Response<Full<Bytes>>;
type Call = Request<Bytes>;

pub const ENDPOINTS: [&str; 24] = [
    "GET /v1/{prefix}/namespaces",
    "POST /v1/{prefix}/namespaces",
    "GET /v1/{prefix}/namespaces/{namespace}",
    "HEAD /v1/{prefix}/namespaces/{namespace}",
    "DELETE /v1/{prefix}/namespaces/{namespace}",
    "POST /v1/{prefix}/namespaces/{namespace}/properties",
    "GET /v1/{prefix}/namespaces/{namespace}/tables",
    "POST /v1/{prefix}/namespaces/{namespace}/tables",
    "GET /v1/{prefix}/namespaces/{namespace}/tables/{table}",
    "HEAD /v1/{prefix}/namespaces/{namespace}/tables/{table}",
    "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}",
    "DELETE /v1/{prefix}/namespaces/{namespace}/tables/{table}",
    "POST /v1/{prefix}/namespaces/{namespace}/tables/{table}/metrics",
    "POST /v1/{prefix}/namespaces/{namespace}/register",
    "POST /v1/{prefix}/tables/rename",
    "POST /v1/{prefix}/transactions/commit",
    "GET /v1/{prefix}/namespaces/{namespace}/views",
    "POST /v1/{prefix}/namespaces/{namespace}/views",
    "GET /v1/{prefix}/namespaces/{namespace}/views/{view}",
    "HEAD /v1/{prefix}/namespaces/{namespace}/views/{view}",
    "POST /v1/{prefix}/namespaces/{namespace}/views/{view}",
    "DELETE /v1/{prefix}/namespaces/{namespace}/views/{view}",
    "POST /v1/{prefix}/namespaces/{namespace}/register-view",
    "POST /v1/{prefix}/views/rename",
];

#[derive(Deserialize)]
struct CreateNamespace {
    namespace: Vec<String>,
    properties: Option<Properties>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Register {
    name: String,
    metadata_location: String,
    overwrite: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct UpdateProperties {
    removals: Vec<String>,
    updates: Properties,
}

#[derive(Deserialize)]
struct Rename {
    source: TableIdent,
    destination: TableIdent,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
struct Transaction {
    table_changes: Vec<table::Commit>,
}

pub fn handle(store: &Store, call: &Call) -> Result<Reply> {
    let decoded = call.uri().path().split('/').skip(1);
    let decoded = decoded.map(|segment| percent_decode_str(segment).decode_utf8());
    let decoded: std::result::Result<Vec<_>, _> = decoded.collect();
    let decoded = decoded.map_err(Error::invalid)?;
    let path: Vec<&str> = decoded.iter().map(AsRef::as_ref).collect();
    match (call.method().as_str(), path.as_slice()) {
        ("GET", ["v1", "config"]) => {
            let warehouse = query(call, "warehouse").unwrap_or_default();
            let overrides = json!({"prefix": checked(&warehouse)?});
            let defaults = json!({"icefront.purges-below": store.dir.to_string_lossy()});
            let config =
                json!({"defaults": defaults, "overrides": overrides, "endpoints": ENDPOINTS});
            Ok(ok(&config))
        }
        (_, ["v1", warehouse, "namespaces", levels, rest @ ..]) => {
            in_namespace(store, call, &namespace(checked(warehouse)?, levels), rest)
        }
        (_, ["v1", warehouse, rest @ ..]) => in_warehouse(store, call, checked(warehouse)?, rest),
        _ => Err(no_route(call)),
    }
}

fn in_warehouse(store: &Store, call: &Call, warehouse: &str, path: &[&str]) -> Result<Reply> {
    let qualify = |levels| Namespace {
        warehouse: warehouse.to_owned(),
        levels,
    };
    let name = |id: TableIdent| -> Name { qualify(id.namespace.inner()).child(&id.name) };
    match (call.method().as_str(), path) {
        ("GET", ["namespaces"]) => {
            let parent = namespace(warehouse, &query(call, "parent").unwrap_or_default());
            Ok(ok(&json!({"namespaces": store.state().children(&parent)?})))
        }
        ("POST", ["namespaces"]) => {
            let request: CreateNamespace = body(call)?;
            let new = qualify(request.namespace);
            let properties = request.properties.unwrap_or_default();
            catalog::create_namespace(store, &new, &properties)?;
            Ok(described(&new, &properties))
        }
        ("POST", [kinds @ ("tables" | "views"), "rename"]) => {
            let request: Rename = body(call)?;
            let from = name(request.source);
            let to = name(request.destination);
            catalog::rename(store, kind(kinds), &from, &to).map(no_content)
        }
        ("POST", ["transactions", "commit"]) => {
            let request: Transaction = body(call)?;
            store.change(|draft| {
                for mut commit in request.table_changes {
                    let id = commit.identifier.take();
                    let id = id.ok_or_else(|| Error::invalid("A change needs an identifier"))?;
                    table::commit(store, draft, &name(id), commit)?;
                }
                Ok(no_content(()))
            })
        }
        _ => Err(no_route(call)),
    }
}

fn in_namespace(store: &Store, call: &Call, namespace: &Namespace, path: &[&str]) -> Result<Reply> {
    let state = store.state();
    match (call.method().as_str(), path) {
        ("GET", []) => Ok(described(namespace, state.namespace(namespace)?)),
        ("HEAD", []) => state.namespace(namespace).map(no_content),
        ("DELETE", []) => catalog::drop_namespace(store, namespace).map(no_content),
        ("POST", ["properties"]) => {
            let UpdateProperties { removals, updates } = body(call)?;
            let (removed, missing) =
                catalog::update_properties(store, namespace, &removals, &updates)?;
            Ok(ok(
                &json!({"updated": updates.keys().collect::<Vec<_>>(), "removed": removed, "missing": missing}),
            ))
        }
        ("GET", [kinds @ ("tables" | "views")]) => {
            let names = state.list(kind(kinds), namespace)?.into_iter();
            let ids = names.map(|name| json!({"namespace": namespace.levels, "name": name}));
            Ok(ok(&json!({"identifiers": ids.collect::<Value>()})))
        }
        ("POST", ["tables"]) => match table::create(store, namespace, body(call)?)? {
            Created::Stored(entry) => loaded(&entry),
            Created::Staged(metadata) => Ok(with_metadata("{", &metadata)),
        },
        ("POST", ["views"]) => loaded(&*view::create(store, namespace, body(call)?)?),
        ("POST", ["register"]) => register(store, Kind::Table, namespace, body(call)?),
        ("POST", ["register-view"]) => register(store, Kind::View, namespace, body(call)?),
        ("POST", ["tables", name, "metrics"]) => {
            let entry = state.get(Kind::Table, &namespace.child(name));
            entry.map(no_content)
        }
        (_, [kinds @ ("tables" | "views"), name]) => {
            on_entry(store, call, kind(kinds), &namespace.child(name))
        }
        _ => Err(no_route(call)),
    }
}

fn on_entry(store: &Store, call: &Call, kind: Kind, name: &Name) -> Result<Reply> {
    match (call.method().as_str(), kind) {
        ("GET", _) => load(call, &*store.state().get(kind, name)?),
        ("HEAD", _) => store.state().get(kind, name).map(no_content),
        ("POST", Kind::Table) => {
            let commit = body(call)?;
            loaded(&*store.change(|draft| table::commit(store, draft, name, commit))?)
        }
        ("POST", Kind::View) => {
            let replace = body(call)?;
            loaded(&*store.change(|draft| view::replace(draft, name, replace))?)
        }
        ("DELETE", _) => {
            let purge = query(call, "purgeRequested");
            let purge = purge.is_some_and(|value| value.eq_ignore_ascii_case("true"));
            catalog::remove(store, kind, name, purge).map(no_content)
        }
        _ => Err(no_route(call)),
    }
}

fn register(store: &Store, kind: Kind, namespace: &Namespace, request: Register) -> Result<Reply> {
    let name = namespace.child(&request.name);
    let file = request.metadata_location;
    let entry = catalog::register(store, kind, &name, file, request.overwrite == Some(true))?;
    loaded(&entry)
}

fn load(call: &Call, entry: &Entry) -> Result<Reply> {
    let mode = query(call, "snapshots").map(|mode| mode.to_ascii_lowercase());
    let (tag, metadata) = match mode.as_deref() {
        None | Some("all") => (etag(entry, "all")?, entry.json()?),
        Some("refs") => (etag(entry, "refs")?, table::refs_json(entry)?),
        Some(other) => return Err(Error::Invalid(format!("Invalid snapshots mode: {other}"))),
    };
    let known = call.headers().get_all(IF_NONE_MATCH).iter();
    let known = known.filter_map(|value| value.to_str().ok());
    let mut known = known.flat_map(|list| list.split(',')).map(str::trim);
    if known.any(|known| known == "*" || tag == known.trim_start_matches("W/")) {
        let mut reply = empty(StatusCode::NOT_MODIFIED);
        reply.headers_mut().insert(ETAG, tag);
        return Ok(reply);
    }
    Ok(tagged(entry, tag, metadata))
}

fn loaded(entry: &Entry) -> Result<Reply> {
    Ok(tagged(entry, etag(entry, "all")?, entry.json()?))
}

fn etag(entry: &Entry, mode: &str) -> Result<HeaderValue> {
    let hash = digest(&SHA256, entry.metadata_location.as_bytes());
    let tag = format!("\"{}-{mode}\"", hex::encode(&hash.as_ref()[..16]));
    HeaderValue::try_from(tag).map_err(Error::invalid)
}

fn tagged(entry: &Entry, tag: HeaderValue, metadata: &[u8]) -> Reply {
    let location = json!(entry.metadata_location);
    let mut reply = with_metadata(&format!("{{\"metadata-location\":{location},"), metadata);
    reply.headers_mut().insert(ETAG, tag);
    reply
}

fn with_metadata(opening: &str, metadata: &[u8]) -> Reply {
    let parts = [opening.as_bytes(), b"\"metadata\":", metadata, b"}"];
    json_reply(StatusCode::OK, parts.concat())
}

fn described(namespace: &Namespace, properties: &Properties) -> Reply {
    ok(&json!({"namespace": namespace.levels, "properties": properties}))
}

pub fn failure(error: &Error) -> Reply {
    let (status, kind) = error.status_and_type();
    let error = json!({"message": error.to_string(), "type": kind, "code": status.as_u16()});
    json_reply(status, json!({"error": error}).to_string().into())
}

fn ok(body: &Value) -> Reply {
    json_reply(StatusCode::OK, body.to_string().into())
}

fn json_reply(status: StatusCode, body: Vec<u8>) -> Reply {
    let mut reply = empty(status).map(|_| body.into());
    let json = HeaderValue::from_static("application/json");
    reply.headers_mut().insert(CONTENT_TYPE, json);
    reply
}

fn no_content<T>(_: T) -> Reply {
    empty(StatusCode::NO_CONTENT)
}

fn empty(status: StatusCode) -> Reply {
    let mut reply = Reply::default();
    *reply.status_mut() = status;
    reply
}

/// Not a 404, which a client would take to mean that its table is gone.
fn no_route(call: &Call) -> Error {
    let method = call.method();
    let path = call.uri().path();
    Error::Invalid(format!("No route for {method} {path}"))
}

fn body<T: DeserializeOwned>(call: &Call) -> Result<T> {
    Ok(serde_json::from_slice(call.body())?)
}

fn query(call: &Call, key: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(call.uri().query()?.as_bytes());
    Some(pairs.find(|(name, _)| name == key)?.1.into_owned())
}

fn kind(collection: &str) -> Kind {
    match collection {
        "views" => Kind::View,
        _ => Kind::Table,
    }
}

fn namespace(warehouse: &str, levels: &str) -> Namespace {
    Namespace {
        warehouse: warehouse.to_owned(),
        levels: levels.split_terminator('\x1f').map(Into::into).collect(),
    }
}

/// A warehouse's name becomes a directory's name.
fn checked(warehouse: &str) -> Result<&str> {
    let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if warehouse.is_empty() || !warehouse.bytes().all(allowed) {
        return Err(Error::NoSuchWarehouse(warehouse.to_owned()));
    }
    Ok(warehouse)
}
