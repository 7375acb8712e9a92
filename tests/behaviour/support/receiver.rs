//! A webhook's receiver, which checks each delivery with the Standard Webhooks project's own library.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::{Client, Fault, Proxy, eventually};

#[derive(Clone)]
pub struct Receiver {
    /// The proxy between the gateway and the receiver, for faults.
    pub front: Proxy,
    inner: Proxy,
    secret: Arc<Mutex<String>>,
    events: Arc<Mutex<Vec<Value>>>,
}

impl Receiver {
    pub async fn new() -> Self {
        let inner = Proxy::to("").await;
        let receiver = Self {
            front: Proxy::to(&inner.base).await,
            inner: inner.clone(),
            secret: Arc::default(),
            events: Arc::default(),
        };
        let secret = receiver.secret.clone();
        let events = receiver.events.clone();
        inner.rule(move |request| {
            let verifier = standardwebhooks::Webhook::new(&secret.lock().unwrap()).unwrap();
            let is_genuine = verifier
                .verify(request.body.as_bytes(), &request.headers)
                .is_ok();
            events
                .lock()
                .unwrap()
                .extend(is_genuine.then(|| serde_json::from_str(&request.body).unwrap()));
            Some(Fault::Answer(
                if is_genuine { 200 } else { 401 },
                String::new(),
            ))
        });
        receiver
    }

    /// Sets a webhook that delivers here. `more` has its other fields.
    pub async fn subscribe(&self, owner: &Client, name: &str, more: Value) {
        let request = super::with(
            json!({"url": format!("{}/hook?token=RECEIVERS-TOKEN", self.front.base)}),
            &more,
        );
        let made = owner
            .put(&format!("@/webhooks/{name}"), &request)
            .await
            .is(200);
        made["secret"]
            .as_str()
            .unwrap()
            .clone_into(&mut self.secret.lock().unwrap());
    }

    /// Starts or ends an outage, in which connections are cut and nothing arrives.
    pub fn set_down(&self, down: bool) {
        self.front
            .point_at(if down { "" } else { &self.inner.base });
    }

    /// Returns each event once, in the order of their first arrival.
    pub fn events(&self) -> Vec<Value> {
        let mut ids = std::collections::HashSet::new();
        self.events
            .lock()
            .unwrap()
            .iter()
            .filter(|event| ids.insert(event["id"].to_string()))
            .cloned()
            .collect()
    }

    pub fn deliveries(&self) -> usize {
        self.events.lock().unwrap().len()
    }

    /// Waits for `count` events, and returns the changes in all that have come.
    pub async fn changes(&self, count: usize) -> Vec<Value> {
        eventually("the receiver has every change", async || {
            self.events().len() >= count
        })
        .await;
        self.events()
            .iter()
            .map(|event| event["data"].clone())
            .collect()
    }
}
