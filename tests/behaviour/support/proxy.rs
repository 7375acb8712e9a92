//! A proxy that records what passes, and breaks what it is told to.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::{HeaderMap, Request, Response};
use http_body_util::combinators::BoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use hyper_util::rt::TokioIo;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Notify;

use super::Reply;

/// A request that came to a [`Proxy`].
#[derive(Clone, Debug)]
pub struct ProxiedRequest {
    pub method: String,
    /// The path, with its query.
    pub path: String,
    pub headers: HeaderMap,
    pub body: String,
}

impl ProxiedRequest {
    fn is_journal(&self) -> bool {
        self.path.contains("/namespaces/icefront_journal_")
            || self.body.contains(r#""namespace":["icefront_journal_"#)
    }

    pub fn is_commit(&self) -> bool {
        self.method == "POST" && self.body.contains("\"updates\"")
    }

    /// Whether it is a commit with a manifest list that the gateway wrote.
    pub fn is_rebased(&self) -> bool {
        self.is_commit() && self.body.contains("-icefront-")
    }

    pub fn is_create(&self) -> bool {
        self.method == "POST" && self.path.ends_with("/tables")
    }

    pub fn is_delete(&self) -> bool {
        self.method == "DELETE"
    }

    pub fn is_load(&self) -> bool {
        self.method == "GET" && self.path.contains("/tables/")
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers
            .get(name)
            .map_or("", |value| value.to_str().unwrap())
    }
}

/// Holds a request at a point until the test lets it go.
#[derive(Clone, Default)]
pub struct Gate(Arc<(Notify, Notify)>);

impl Gate {
    pub async fn reached(&self) {
        tokio::time::timeout(Duration::from_mins(1), self.0.0.notified())
            .await
            .expect("no request came to the gate");
    }

    pub fn open(&self) {
        self.0.1.notify_one();
    }

    async fn pass(&self) {
        self.0.0.notify_one();
        self.0.1.notified().await;
    }
}

type Edit = Arc<dyn Fn(&ProxiedRequest, &mut Value, &mut HeaderMap) + Send + Sync>;
type Watch = Arc<dyn Fn(&ProxiedRequest, &Reply) + Send + Sync>;

type Serve = Arc<
    dyn Fn(ProxiedRequest) -> futures_util::future::BoxFuture<'static, (u16, String)> + Send + Sync,
>;

/// What a proxy does to a request. "Before" and "after" are before and after the target has acted
/// on it.
#[derive(Clone)]
pub enum Fault {
    LoseBefore,
    LoseAfter,
    StatusBefore(u16),
    StatusAfter(u16),
    StallBefore(u64),
    StallAfter(u64),
    CutBody,
    HoldBefore(Gate),
    HoldAfter(Gate),
    /// Answers by itself.
    Answer(u16, String),
    /// Answers by itself, with this status, header and body.
    WithHeader(u16, &'static str, &'static str, &'static str),
    /// Answers 200 by itself, and states no length.
    Chunked(String),
    /// Answers by itself, once it has done some work.
    Serve(Serve),
    /// Changes a successful answer.
    Edit(Edit),
    /// Looks at any answer, and passes it on.
    Watch(Watch),
}

impl Fault {
    pub fn json(status: u16, body: &Value) -> Self {
        Self::Answer(status, body.to_string())
    }

    pub fn refusal(status: u16, type_name: &str, message: &str) -> Self {
        Self::json(
            status,
            &json!({"error": {"message": message, "type": type_name, "code": status}}),
        )
    }

    pub fn edit(
        edit: impl Fn(&ProxiedRequest, &mut Value, &mut HeaderMap) + Send + Sync + 'static,
    ) -> Self {
        Self::Edit(Arc::new(edit))
    }
}

type Rule = Box<dyn FnMut(&ProxiedRequest) -> Option<Fault> + Send>;

#[derive(Default)]
struct State {
    target: String,
    rules: Vec<Rule>,
    requests: Vec<ProxiedRequest>,
    /// The fault for the journal's requests. They come at any time, so by default rules skip them
    /// and they are not recorded.
    journal_fault: Option<Fault>,
    rules_reach_journal: bool,
}

#[derive(Clone)]
pub struct Proxy {
    pub base: String,
    state: Arc<Mutex<State>>,
}

impl Proxy {
    /// Starts a proxy on loopback. With an empty `target` it is a mock, which answers only by its
    /// rules.
    pub async fn to(target: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let proxy = Self {
            base: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        proxy.point_at(target);
        let serving = proxy.clone();
        tokio::spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                stream.set_nodelay(true).unwrap();
                let proxy = serving.clone();
                // A task of its own: a request that is on its way arrives even if its sender is gone.
                let service = hyper::service::service_fn(move |request| {
                    let passing = tokio::spawn(proxy.clone().pass(request));
                    async { passing.await.ok().flatten().ok_or("lost") }
                });
                tokio::spawn(
                    hyper::server::conn::http1::Builder::new()
                        .serve_connection(TokioIo::new(stream), service),
                );
            }
        });
        proxy
    }

    pub fn point_at(&self, target: &str) {
        target.clone_into(&mut self.state.lock().unwrap().target);
    }

    /// Adds a rule. The newest rule that has a fault for a request decides.
    pub fn rule(&self, rule: impl FnMut(&ProxiedRequest) -> Option<Fault> + Send + 'static) {
        self.state.lock().unwrap().rules.insert(0, Box::new(rule));
    }

    pub fn always(&self, applies: fn(&ProxiedRequest) -> bool, fault: Fault) {
        self.rule(move |request| applies(request).then(|| fault.clone()));
    }

    pub fn once(&self, applies: fn(&ProxiedRequest) -> bool, fault: Fault) {
        let mut fault = Some(fault);
        self.rule(move |request| fault.take_if(|_| applies(request)));
    }

    pub fn fail_journal(&self, fault: Option<Fault>) {
        self.state.lock().unwrap().journal_fault = fault;
    }

    pub fn let_rules_reach_the_journal(&self) {
        self.state.lock().unwrap().rules_reach_journal = true;
    }

    pub fn clear_rules(&self) {
        self.state.lock().unwrap().rules.clear();
    }

    /// Returns the requests that have come since this was last called.
    pub fn take(&self) -> Vec<ProxiedRequest> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }

    /// Takes the requests as [`Self::take`] does, and returns how many of them are commits.
    pub fn take_commit_count(&self) -> usize {
        let requests = self.take();
        requests
            .iter()
            .filter(|request| request.is_commit())
            .count()
    }

    async fn pass(
        self,
        message: Request<Incoming>,
    ) -> Option<Response<BoxBody<Bytes, &'static str>>> {
        let (head, body) = message.into_parts();
        let body = body.collect().await.ok()?.to_bytes();
        let method = head.method.to_string();
        let path = head.uri.to_string();
        let request = ProxiedRequest {
            method,
            path,
            headers: head.headers.clone(),
            body: String::from_utf8_lossy(&body).into(),
        };
        let (target, fault) = {
            let mut state = self.state.lock().unwrap();
            if request.is_journal() && !state.rules_reach_journal {
                (state.target.clone(), state.journal_fault.clone())
            } else {
                state.requests.push(request.clone());
                (
                    state.target.clone(),
                    state.rules.iter_mut().find_map(|rule| rule(&request)),
                )
            }
        };
        let whole = |body: Bytes| BodyExt::boxed(Full::new(body).map_err(|never| match never {}));
        let own = |status: u16, body: &str| {
            Response::builder()
                .status(status)
                .header("x-fault", "1")
                .body(whole(body.to_owned().into()))
                .ok()
        };
        match &fault {
            Some(Fault::LoseBefore) => return None,
            Some(Fault::StatusBefore(status)) => return own(*status, "fault"),
            Some(Fault::Answer(status, body)) => return own(*status, body),
            Some(Fault::WithHeader(status, name, value, body)) => {
                let mut answer = own(*status, body)?;
                answer.headers_mut().insert(*name, value.parse().ok()?);
                return Some(answer);
            }
            Some(Fault::Chunked(body)) => {
                let frames = stream::iter([Ok(Frame::data(Bytes::from(body.clone())))]);
                return Some(Response::new(BodyExt::boxed(StreamBody::new(frames))));
            }
            Some(Fault::Serve(serve)) => {
                let (status, body) = serve(request).await;
                return own(status, &body);
            }
            Some(Fault::StallBefore(millis)) => super::pause(*millis).await,
            Some(Fault::HoldBefore(gate)) => gate.pass().await,
            _ => {}
        }
        let mut message = Request::from_parts(head, Full::new(body));
        *message.uri_mut() = format!("{target}{}", request.path)
            .parse()
            .ok()
            .filter(|_| !target.is_empty())?;
        let (mut head, body) = super::client::http()
            .request(message)
            .await
            .ok()?
            .into_parts();
        let mut body = body.collect().await.ok()?.to_bytes();
        head.headers.remove("connection");
        match fault {
            Some(Fault::LoseAfter) => return None,
            Some(Fault::CutBody) if body.is_empty() => return None,
            Some(Fault::StatusAfter(status)) => return own(status, "fault"),
            Some(Fault::StallAfter(millis)) => super::pause(millis).await,
            Some(Fault::HoldAfter(gate)) => gate.pass().await,
            Some(Fault::CutBody) => {
                let end = stream::once(async {
                    super::pause(20).await;
                    Err("cut")
                });
                let half = stream::iter([Ok(Frame::data(body.slice(..body.len() / 2)))]);
                return Some(Response::from_parts(
                    head,
                    BodyExt::boxed(StreamBody::new(half.chain(end))),
                ));
            }
            Some(Fault::Watch(watch)) => {
                watch(
                    &request,
                    &Reply::new(head.status.as_u16(), head.headers.clone(), body.clone()),
                );
            }
            Some(Fault::Edit(edit)) if head.status == 200 => {
                let mut json = serde_json::from_slice(&body).unwrap();
                edit(&request, &mut json, &mut head.headers);
                head.headers.remove("content-length");
                body = json.to_string().into();
            }
            _ => {}
        }
        Some(Response::from_parts(head, whole(body)))
    }
}
