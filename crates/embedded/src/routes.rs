//! Routes each request of the REST protocol to the operation that it asks for.

use bytes::Bytes;
use http::HeaderValue;
use http::header::IF_NONE_MATCH;
use iceberg::TableIdent;
use percent_encoding::percent_decode_str;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::catalog::{self, Removals};
use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::names::{Kind, Name, Namespace, Properties};
use crate::reply::{self, Reply};
use crate::store::Store;
use crate::table::{self, Created};
use crate::{metadata, view};

type Request = http::Request<Bytes>;

/// The endpoints that `/v1/config` advertises.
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

/// Answers a request. This blocks its thread.
pub fn handle(store: &Store, request: &Request) -> Result<Reply> {
    let mut segments = Vec::new();
    for segment in request.uri().path().split('/').skip(1) {
        let decoded = percent_decode_str(segment).decode_utf8();
        segments.push(decoded.map_err(Error::invalid)?);
    }
    let path: Vec<&str> = segments.iter().map(AsRef::as_ref).collect();

    match (request.method().as_str(), path.as_slice()) {
        ("GET", ["v1", "config"]) => config(store, request),
        (_, ["v1", warehouse, "namespaces", levels, rest @ ..]) => {
            check_warehouse(warehouse)?;
            let namespace = Namespace::from_url(warehouse, levels);
            handle_in_namespace(store, request, &namespace, rest)
        }
        (_, ["v1", warehouse, rest @ ..]) => {
            check_warehouse(warehouse)?;
            handle_in_warehouse(store, request, warehouse, rest)
        }
        _ => Err(no_route(request)),
    }
}

fn config(store: &Store, request: &Request) -> Result<Reply> {
    let warehouse = query(request, "warehouse").unwrap_or_default();
    check_warehouse(&warehouse)?;
    Ok(reply::ok(&json!({
        "defaults": {"icefront.purges-below": store.dir.to_string_lossy()},
        "overrides": {"prefix": warehouse},
        "endpoints": ENDPOINTS,
    })))
}

/// Answers a request for a `path` below `/v1/{prefix}` that names no namespace.
fn handle_in_warehouse(
    store: &Store,
    request: &Request,
    warehouse: &str,
    path: &[&str],
) -> Result<Reply> {
    match (request.method().as_str(), path) {
        ("GET", ["namespaces"]) => {
            let parent = query(request, "parent").unwrap_or_default();
            let parent = Namespace::from_url(warehouse, &parent);
            let state = store.state();
            Ok(reply::ok(&json!({"namespaces": state.children(&parent)?})))
        }
        ("POST", ["namespaces"]) => {
            let create: CreateNamespace = body(request)?;
            let namespace = Namespace::new(warehouse, create.namespace);
            let properties = create.properties.unwrap_or_default();
            catalog::create_namespace(store, &namespace, &properties)?;
            Ok(reply::namespace(&namespace, &properties))
        }
        ("POST", [collection @ ("tables" | "views"), "rename"]) => {
            let rename: Rename = body(request)?;
            let from = full_name(warehouse, rename.source);
            let to = full_name(warehouse, rename.destination);
            catalog::rename(store, kind_of(collection), &from, &to)?;
            Ok(reply::no_content())
        }
        ("POST", ["transactions", "commit"]) => {
            commit_transaction(store, warehouse, body(request)?)?;
            Ok(reply::no_content())
        }
        _ => Err(no_route(request)),
    }
}

fn commit_transaction(store: &Store, warehouse: &str, transaction: Transaction) -> Result<()> {
    store.change(|draft| {
        for mut commit in transaction.table_changes {
            let Some(identifier) = commit.identifier.take() else {
                return Err(Error::invalid("A change needs an identifier"));
            };
            table::commit(store, draft, &full_name(warehouse, identifier), commit)?;
        }
        Ok(())
    })
}

/// Answers a request for a `path` below `/v1/{prefix}/namespaces/{namespace}`.
fn handle_in_namespace(
    store: &Store,
    request: &Request,
    namespace: &Namespace,
    path: &[&str],
) -> Result<Reply> {
    let state = store.state();
    match (request.method().as_str(), path) {
        ("GET", []) => Ok(reply::namespace(namespace, state.namespace(namespace)?)),
        ("HEAD", []) => {
            state.namespace(namespace)?;
            Ok(reply::no_content())
        }
        ("DELETE", []) => {
            catalog::drop_namespace(store, namespace)?;
            Ok(reply::no_content())
        }
        ("POST", ["properties"]) => {
            let UpdateProperties { removals, updates } = body(request)?;
            let Removals { removed, missing } =
                catalog::update_properties(store, namespace, &removals, &updates)?;
            let updated: Vec<_> = updates.keys().collect();
            let outcome = json!({"updated": updated, "removed": removed, "missing": missing});
            Ok(reply::ok(&outcome))
        }
        ("GET", [collection @ ("tables" | "views")]) => {
            let identifiers: Value = state
                .list(kind_of(collection), namespace)?
                .into_iter()
                .map(|name| json!({"namespace": namespace.levels, "name": name}))
                .collect();
            Ok(reply::ok(&json!({"identifiers": identifiers})))
        }
        ("POST", ["tables"]) => match table::create(store, namespace, body(request)?)? {
            Created::Stored(entry) => reply::entry(&entry),
            Created::Staged(metadata) => Ok(reply::staged_table(&metadata)),
        },
        ("POST", ["views"]) => {
            let entry = view::create(store, namespace, body(request)?)?;
            reply::entry(&entry)
        }
        ("POST", ["register"]) => {
            let entry = catalog::register(store, Kind::Table, namespace, body(request)?)?;
            reply::entry(&entry)
        }
        ("POST", ["register-view"]) => {
            let entry = catalog::register(store, Kind::View, namespace, body(request)?)?;
            reply::entry(&entry)
        }
        ("POST", ["tables", name, "metrics"]) => {
            state.get(Kind::Table, &namespace.child(name))?;
            Ok(reply::no_content())
        }
        (_, [collection @ ("tables" | "views"), name]) => {
            handle_entry(store, request, kind_of(collection), &namespace.child(name))
        }
        _ => Err(no_route(request)),
    }
}

/// Answers a request for one table or view.
fn handle_entry(store: &Store, request: &Request, kind: Kind, name: &Name) -> Result<Reply> {
    match (request.method().as_str(), kind) {
        ("GET", _) => {
            let entry = store.state().get(kind, name)?;
            load(request, &entry)
        }
        ("HEAD", _) => {
            store.state().get(kind, name)?;
            Ok(reply::no_content())
        }
        ("POST", Kind::Table) => {
            let commit = body(request)?;
            let entry = store.change(|draft| table::commit(store, draft, name, commit))?;
            reply::entry(&entry)
        }
        ("POST", Kind::View) => {
            let replace = body(request)?;
            let entry = store.change(|draft| view::replace(draft, name, replace))?;
            reply::entry(&entry)
        }
        ("DELETE", _) => {
            let purge = query(request, "purgeRequested");
            if purge.is_some_and(|value| value.eq_ignore_ascii_case("true")) {
                catalog::purge(store, kind, name)?;
            } else {
                catalog::remove(store, kind, name)?;
            }
            Ok(reply::no_content())
        }
        _ => Err(no_route(request)),
    }
}

fn load(request: &Request, entry: &Entry) -> Result<Reply> {
    let snapshots = query(request, "snapshots").map(|mode| mode.to_ascii_lowercase());
    let snapshots = snapshots.as_deref().unwrap_or("all");
    let json = match snapshots {
        "all" => entry.json()?,
        "refs" => metadata::refs_json(entry)?,
        other => return Err(Error::Invalid(format!("Invalid snapshots mode: {other}"))),
    };

    let etag = reply::etag(entry, snapshots)?;
    if client_has(request, &etag) {
        return Ok(reply::not_modified(etag));
    }
    Ok(reply::entry_with(entry, etag, json))
}

/// Whether a request's `If-None-Match` covers `etag`.
fn client_has(request: &Request, etag: &HeaderValue) -> bool {
    let headers = request.headers().get_all(IF_NONE_MATCH);
    headers
        .iter()
        .filter_map(|value| value.to_str().ok())
        .flat_map(|list| list.split(','))
        .map(str::trim)
        .any(|known| known == "*" || *etag == known.trim_start_matches("W/"))
}

/// The error for an unknown route. It is not a 404, which a client would take to mean that its
/// table is gone.
fn no_route(request: &Request) -> Error {
    let method = request.method();
    let path = request.uri().path();
    Error::Invalid(format!("No route for {method} {path}"))
}

fn body<T: DeserializeOwned>(request: &Request) -> Result<T> {
    Ok(serde_json::from_slice(request.body())?)
}

/// The first value of a parameter in the query string.
fn query(request: &Request, key: &str) -> Option<String> {
    let mut pairs = form_urlencoded::parse(request.uri().query()?.as_bytes());
    let (_, value) = pairs.find(|(name, _)| name == key)?;
    Some(value.into_owned())
}

fn kind_of(collection: &str) -> Kind {
    match collection {
        "views" => Kind::View,
        _ => Kind::Table,
    }
}

fn full_name(warehouse: &str, identifier: TableIdent) -> Name {
    Name {
        namespace: Namespace::new(warehouse, identifier.namespace.inner()),
        name: identifier.name,
    }
}

/// Refuses a warehouse whose name is not safe as a directory's. Any other warehouse exists.
fn check_warehouse(warehouse: &str) -> Result<()> {
    let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_-".contains(&byte);
    if warehouse.is_empty() || !warehouse.bytes().all(is_allowed) {
        return Err(Error::NoSuchWarehouse(warehouse.to_owned()));
    }
    Ok(())
}
