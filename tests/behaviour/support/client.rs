//! An HTTP client for the gateway and the upstream.

use std::time::{Duration, Instant};

use bytes::Bytes;
use http::HeaderMap;
use http_body_util::{BodyExt, Full};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use serde_json::{Value, json};

use super::openapi;

pub type Http = hyper_util::client::legacy::Client<HttpConnector, Full<Bytes>>;

pub fn http() -> Http {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .pool_max_idle_per_host(0)
        .build(connector)
}

/// An answer that has been read to its end.
#[derive(Debug)]
pub struct Reply {
    /// The HTTP status, or 0 if the connection was lost.
    pub status: u16,
    pub headers: HeaderMap,
    pub bytes: Bytes,
    pub text: String,
    pub json: Value,
}

impl Reply {
    pub fn new(status: u16, headers: HeaderMap, bytes: Bytes) -> Self {
        let text = String::from_utf8_lossy(&bytes).into_owned();
        Self {
            status,
            headers,
            json: serde_json::from_str(&text).unwrap_or_default(),
            text,
            bytes,
        }
    }

    /// Asserts the status, and returns the body.
    #[track_caller]
    pub fn is(self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        self.json
    }

    /// Asserts that this is an error in the protocol's shape, with this status and these words.
    /// Returns its type.
    #[track_caller]
    pub fn refused(self, status: u16, saying: &str) -> String {
        assert_eq!(
            (self.status, self.json["error"]["code"].as_u64()),
            (status, Some(status.into())),
            "{}",
            self.text
        );
        assert!(
            self.json["error"]["message"]
                .as_str()
                .unwrap()
                .contains(saying),
            "{}",
            self.text
        );
        self.json["error"]["type"].as_str().unwrap().to_owned()
    }

    /// Whether the gateway sent this answer. It did not if the connection was lost, or if a proxy
    /// made it up.
    fn is_from_gateway(&self) -> bool {
        self.status != 0 && !self.headers.contains_key("x-fault")
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }
}

/// A caller, with its headers and its mount.
///
/// In a path, `~` stands for `/v1/{prefix}`, `$` for the tables of the schema `sales`, and `@` for
/// the admin API.
#[derive(Clone)]
pub struct Client {
    pub http: Http,
    pub base: String,
    pub prefix: String,
    pub workspace: String,
    pub headers: Vec<(String, String)>,
    /// The `client_id` and `client_secret` that it logged in with.
    pub credentials: Value,
    /// Whether it sends a request again for as long as the gateway answers with 500 or more.
    pub is_patient: bool,
}

impl Client {
    pub fn anonymous(base: &str) -> Self {
        Self {
            http: http(),
            base: base.into(),
            prefix: String::new(),
            workspace: String::new(),
            headers: Vec::new(),
            credentials: Value::Null,
            is_patient: false,
        }
    }

    /// Returns this client with a header set.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut client = self.clone();
        client.headers.retain(|(old, _)| old != name);
        client.headers.push((name.into(), value.into()));
        client
    }

    pub fn bearing(&self, token: &str) -> Self {
        self.with("authorization", &format!("Bearer {token}"))
    }

    /// Returns this client, pointed at another replica or at a proxy.
    pub fn at(&self, base: &str) -> Self {
        Self {
            base: base.into(),
            ..self.clone()
        }
    }

    pub async fn ask_for_token(&self, credentials: &Value) -> Reply {
        let [id, secret] =
            ["client_id", "client_secret"].map(|key| credentials[key].as_str().unwrap());
        self.send(
            "POST",
            "/v1/oauth/tokens",
            format!("grant_type=client_credentials&client_id={id}&client_secret={secret}"),
        )
        .await
    }

    pub async fn logged_in(&self, credentials: Value) -> Self {
        let token = self.ask_for_token(&credentials).await.is(200);
        Self {
            credentials,
            ..self.bearing(token["access_token"].as_str().unwrap())
        }
    }

    /// Returns this client with the prefix that `/v1/config` gives for a warehouse, such as
    /// `acme/main`.
    pub async fn mounting(&self, warehouse: &str) -> Self {
        let config = self
            .get(&format!("/v1/config?warehouse={warehouse}"))
            .await
            .is(200);
        let workspace = warehouse.split('/').next().unwrap().to_owned();
        Self {
            prefix: config["overrides"]["prefix"].as_str().unwrap().into(),
            workspace,
            ..self.clone()
        }
    }

    /// Sends a request. An answer of the admin API must match its OpenAPI document, or the test
    /// fails.
    pub async fn send(&self, method: &str, path: &str, body: impl Into<Bytes>) -> Reply {
        let path = match path.split_at(1) {
            ("~", rest) => format!("/v1/{}{rest}", self.prefix),
            ("$", rest) => format!("/v1/{}/namespaces/sales/tables{rest}", self.prefix),
            ("@", rest) => format!("/api/v1/workspaces/{}{rest}", self.workspace),
            _ => path.to_owned(),
        };
        let body = body.into();
        let mut reply = self.exchange(method, &path, body.clone()).await;
        let began = Instant::now();
        while self.is_patient && reply.status >= 500 && began.elapsed() < Duration::from_mins(1) {
            super::pause(100).await;
            reply = self.exchange(method, &path, body.clone()).await;
        }
        if path.starts_with(openapi::ADMIN) && reply.is_from_gateway() {
            openapi::contract()
                .await
                .check(method, &path, &reply)
                .unwrap_or_else(|mistake| panic!("{mistake}"));
        }
        reply
    }

    /// Sends a request to a path as it is written, and does not check the answer.
    pub async fn exchange(&self, method: &str, path: &str, body: Bytes) -> Reply {
        let mut request = http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.base));
        for (name, value) in &self.headers {
            request = request.header(name, value);
        }
        let exchange = async {
            let (head, body) = self
                .http
                .request(request.body(Full::new(body)).unwrap())
                .await
                .ok()?
                .into_parts();
            Some((
                head.status.as_u16(),
                head.headers,
                body.collect().await.ok()?.to_bytes(),
            ))
        };
        let (status, headers, bytes) = exchange.await.unwrap_or_default();
        Reply::new(status, headers, bytes)
    }

    pub async fn get(&self, path: &str) -> Reply {
        self.send("GET", path, "").await
    }

    pub async fn delete(&self, path: &str) -> Reply {
        self.send("DELETE", path, "").await
    }

    pub async fn post(&self, path: &str, body: &Value) -> Reply {
        self.send("POST", path, body.to_string()).await
    }

    pub async fn put(&self, path: &str, body: &Value) -> Reply {
        self.send("PUT", path, body.to_string()).await
    }

    pub async fn grant(&self, principal: &str, privilege: &str, on: &[&str]) -> Reply {
        self.post(
            "@/grants",
            &json!({"principal": principal, "privilege": privilege, "on": on}),
        )
        .await
    }

    pub async fn revoke(&self, principal: &str, privilege: &str, on: &[&str]) -> Reply {
        self.send(
            "DELETE",
            "@/grants",
            json!({"principal": principal, "privilege": privilege, "on": on}).to_string(),
        )
        .await
    }

    pub async fn grant_until(
        &self,
        principal: &str,
        privilege: &str,
        on: &[&str],
        end_ms: i64,
    ) -> Reply {
        let end = icefront_core::time::Millis(end_ms).to_string();
        self.post(
            "@/grants",
            &json!({"principal": principal, "privilege": privilege, "on": on, "expires_at": end}),
        )
        .await
    }

    pub async fn group(&self, name: &str, members: &[&str]) -> Reply {
        self.put(&format!("@/groups/{name}"), &json!({"members": members}))
            .await
    }

    /// Sets a tag, written as `key=value`. With an empty `column`, the tag is on the object itself.
    pub async fn tag(&self, on: &[&str], column: &str, tag: &str) -> Reply {
        let (key, value) = tag.split_once('=').unwrap();
        let column = Some(column).filter(|name| !name.is_empty());
        self.put(
            "@/tags",
            &json!({"on": on, "column": column, "key": key, "value": value}),
        )
        .await
    }

    /// Returns the sum of a metric's series.
    pub async fn metric(&self, name: &str) -> u64 {
        let scrape = self.get("/metrics").await.text;
        let series = scrape.lines().filter(|line| {
            line.strip_prefix(name)
                .is_some_and(|rest| rest.starts_with([' ', '{']))
        });
        let values: Vec<u64> = series
            .map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
            .collect();
        assert!(!values.is_empty(), "there is no metric {name}");
        values.iter().sum()
    }

    /// Waits until ten loads of a table in a row ask the Index nothing.
    pub async fn wait_until_leased(&self, table: &str) {
        super::eventually("loads ask the Index nothing", async || {
            let before = self.metric("icefront_index_checks_total").await;
            for _ in 0..10 {
                self.load(table).await;
            }
            self.metric("icefront_index_checks_total").await == before
        })
        .await;
    }
}
