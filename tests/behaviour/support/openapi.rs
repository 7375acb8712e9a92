//! Checks the admin API's answers against the OpenAPI document that the binary serves.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use boon::{Compiler, SchemaIndex, Schemas};
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Client, Fault, Proxy, Reply, process};

/// How each path of the admin API begins.
pub const ADMIN: &str = "/api/v1/workspaces/";
pub const DOCUMENT: &str = "/api/v1/openapi.json";
pub const JSON: &str = "application/json";

/// Returns the contract, which is made once for all tests. It comes from a gateway of its own, so
/// that no test's metrics or proxies see the request.
pub async fn contract() -> &'static Contract {
    static CONTRACT: OnceCell<Contract> = OnceCell::const_new();
    let fetch = async || {
        let dir = tempfile::tempdir().unwrap();
        let gateway = process::dev(dir.path(), &[]).await;
        let client = Client::anonymous(&gateway.base);
        Contract::new(&client.exchange("GET", DOCUMENT, Bytes::new()).await.is(200))
    };
    CONTRACT.get_or_init(fetch).await
}

/// Follows a `$ref`. Any other node is returned as it is.
pub fn resolve<'d>(document: &'d Value, node: &'d Value) -> &'d Value {
    let Some(reference) = node["$ref"].as_str() else {
        return node;
    };
    let target = document.pointer(reference.trim_start_matches('#'));
    resolve(
        document,
        target.unwrap_or_else(|| panic!("{reference} leads nowhere")),
    )
}

/// Returns each operation with its verb and its path template.
pub fn operations(document: &Value) -> impl Iterator<Item = (String, &str, &Value)> {
    document["paths"]
        .as_object()
        .unwrap()
        .iter()
        .flat_map(|(path, item)| {
            ["get", "head", "post", "put", "patch", "delete"]
                .into_iter()
                .filter_map(move |verb| Some((verb.to_uppercase(), path.as_str(), item.get(verb)?)))
        })
}

/// The compiled schemas of the admin API's answers.
pub struct Contract {
    schemas: Schemas,
    routes: Vec<Route>,
}

struct Route {
    verb: String,
    template: String,
    /// The schema of the answer for each status, or for `default`. `None` is an answer with no
    /// body.
    answers: HashMap<String, Option<SchemaIndex>>,
}

impl Route {
    fn fits(&self, verb: &str, path: &str) -> bool {
        let wanted = self.template.split('/');
        let given = path.split('?').next().unwrap().split('/');
        self.verb == verb
            && wanted.clone().count() == given.clone().count()
            && wanted
                .zip(given)
                .all(|(wanted, given)| wanted.starts_with('{') || wanted == given)
    }
}

impl Contract {
    pub fn new(document: &Value) -> Self {
        let mut compiler = Compiler::new();
        let mut schemas = Schemas::new();
        let key = |verb: &str, path: &str, status: &str| {
            [verb, path, status].join(".").replace(['/', '{', '}'], "_")
        };
        let mut whole = json!({"components": {"schemas": document["components"]["schemas"]}});
        members(&mut whole["components"]["schemas"]).for_each(close_parts);
        for (verb, path, operation) in operations(document) {
            for (status, response) in operation["responses"].as_object().unwrap() {
                if let Some(content) = resolve(document, response).get("content") {
                    let schema = &mut whole["$defs"][key(&verb, path, status)];
                    *schema = content[JSON]["schema"].clone();
                    close(schema);
                }
            }
        }
        compiler.enable_format_assertions();
        compiler.add_resource("urn:openapi", whole.clone()).unwrap();
        let routes = operations(document).map(|(verb, path, operation)| {
            let answers = operation["responses"]
                .as_object()
                .unwrap()
                .keys()
                .map(|status| {
                    let key = key(&verb, path, status);
                    let compile = |_| {
                        compiler
                            .compile(&format!("urn:openapi#/$defs/{key}"), &mut schemas)
                            .unwrap()
                    };
                    (status.clone(), whole["$defs"].get(&key).map(compile))
                });
            Route {
                answers: answers.collect(),
                verb,
                template: path.to_owned(),
            }
        });
        Self {
            routes: routes.collect(),
            schemas,
        }
    }

    pub fn check(&self, verb: &str, path: &str, reply: &Reply) -> Result<(), String> {
        self.judge(verb, path, reply).map_err(|why| {
            format!(
                "{verb} {path} strays from the OpenAPI document: {why}\n{} {}",
                reply.status, reply.text
            )
        })
    }

    fn judge(&self, verb: &str, path: &str, reply: &Reply) -> Result<(), String> {
        let is_error = reply.status >= 400;
        let route = self.routes.iter().find(|route| route.fits(verb, path));
        // A request for no route is refused in the same shape as any other.
        let route = route
            .or(self.routes.first().filter(|_| is_error))
            .ok_or("it has no such route")?;
        let listed = route.answers.get(&reply.status.to_string());
        match listed
            .or(route.answers.get("default").filter(|_| is_error))
            .ok_or("it has no such status")?
        {
            None if reply.bytes.is_empty() => Ok(()),
            None => Err("it has no body there".into()),
            Some(_) if !reply.header("content-type").starts_with(JSON) => {
                Err("the answer is not JSON".into())
            }
            Some(schema) => self
                .schemas
                .validate(&reply.json, *schema)
                .map_err(|error| format!("{error:#}")),
        }
    }
}

/// Returns the values of an object, or the items of a list.
fn members(value: &mut Value) -> Box<dyn Iterator<Item = &mut Value> + '_> {
    match value {
        Value::Object(object) => Box::new(object.values_mut()),
        Value::Array(items) => Box::new(items.iter_mut()),
        _ => Box::new(std::iter::empty()),
    }
}

/// Makes the schema of a whole value refuse the fields that it does not name.
fn close(schema: &mut Value) {
    close_parts(schema);
    if let Some(keywords) = schema.as_object_mut() {
        keywords
            .entry("unevaluatedProperties")
            .or_insert(false.into());
    }
}

/// Closes the schemas inside this one. A component or a branch stays open itself, since another in
/// the same `allOf` may name more fields.
fn close_parts(schema: &mut Value) {
    for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
        match keyword.as_str() {
            "items" | "additionalProperties" => close(value),
            "properties" | "prefixItems" => members(value).for_each(close),
            "allOf" | "anyOf" | "oneOf" => members(value).for_each(close_parts),
            _ => {}
        }
    }
}

/// A proxy that checks the admin API's answers to the command line. If one was wrong, dropping it
/// fails the test.
pub struct ContractChecker {
    pub proxy: Proxy,
    mistakes: Arc<Mutex<Vec<String>>>,
}

impl ContractChecker {
    pub async fn new() -> Self {
        let contract = contract().await;
        let proxy = Proxy::to("").await;
        let mistakes = Arc::<Mutex<Vec<String>>>::default();
        let found = mistakes.clone();
        proxy.always(
            |request| request.path.starts_with(ADMIN),
            Fault::Watch(Arc::new(move |request, reply| {
                found
                    .lock()
                    .unwrap()
                    .extend(contract.check(&request.method, &request.path, reply).err());
            })),
        );
        Self { proxy, mistakes }
    }
}

impl Drop for ContractChecker {
    fn drop(&mut self) {
        let mistakes = self.mistakes.lock().unwrap().join("\n");
        assert!(
            mistakes.is_empty() || std::thread::panicking(),
            "{mistakes}"
        );
    }
}
