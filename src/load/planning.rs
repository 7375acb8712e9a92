//! Server-side scan planning, passed through. The upstream's plan ids and tasks are sealed to their table, since
//! an upstream need not check that they belong to the table in the path.

use std::sync::Arc;

use bytes::Bytes;
use icefront_core::access::Permit;
use icefront_core::catalog::{Ident, Kind};
use icefront_core::error::{ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::json::{Body, Object, to_json};
use icefront_core::protocol::splice::Splice;
use icefront_upstream::{Failure, Planning, Upstream};

use crate::auth::Tokens;
use crate::authorize::{Authorizer, Call};

pub enum PlanStep<'a> {
    Submit(&'a Body),
    Fetch(&'a str),
    Cancel(&'a str),
    Tasks(&'a Body),
}

pub struct Planner {
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    tokens: Arc<Tokens>,
}

impl Planner {
    pub fn new(authorizer: Arc<Authorizer>, upstream: Arc<Upstream>, tokens: Arc<Tokens>) -> Self {
        Self {
            authorizer,
            upstream,
            tokens,
        }
    }
    /// The upstream's answer; empty for a cancellation.
    pub async fn plan(&self, call: &Call, ident: &Ident, step: PlanStep<'_>) -> Result<Bytes> {
        let permit = self
            .authorizer
            .read(call, |access| {
                access.permit(access.dataset(ident, Kind::Table)?, Privilege::ReadData)
            })
            .await?;
        let unseal = |sealed: &str, type_name: &str| {
            let unknown = ErrorKind::Relayed {
                status: 404,
                type_name: type_name.into(),
            };
            let opened = self.tokens.unseal(permit.dataset().id.0.as_bytes(), sealed);
            opened.ok_or_else(|| unknown.with(format!("No such plan for {ident}")))
        };
        let step = match step {
            PlanStep::Submit(body) => Planning::Submit(body.object()?.text.to_owned().into()),
            PlanStep::Fetch(id) => Planning::Fetch(unseal(id, "NoSuchPlanIdException")?),
            PlanStep::Cancel(id) => Planning::Cancel(unseal(id, "NoSuchPlanIdException")?),
            PlanStep::Tasks(body) => {
                let request = body.object()?;
                let mut splice = Splice::new(body.bytes());
                let task = unseal(
                    &request.require::<String>("plan-task")?,
                    "NoSuchPlanTaskException",
                )?;
                splice.set_text(&request, "plan-task", &task);
                Planning::Tasks(splice.finish())
            }
        };
        let reply = self.upstream.plan(&permit, step).await?;
        if reply.body.is_empty() {
            return Ok(Bytes::new());
        }
        self.for_the_caller(&permit, &reply.body)
            .map_err(|error| Failure::unreadable(&error).into())
    }

    /// Without the upstream's keys: the client has its own from the load.
    fn for_the_caller(&self, permit: &Permit, body: &[u8]) -> Result<Bytes> {
        let seal = |text: &str| self.tokens.seal(permit.dataset().id.0.as_bytes(), text);
        let answer = Object::from_bytes(body, "the upstream's plan")?;
        let mut splice = Splice::new(body);
        if let Some(id) = answer.get::<String>("plan-id")? {
            splice.set_text(&answer, "plan-id", &seal(&id));
        }
        if answer.raw("plan-tasks").is_some() {
            let tasks: Vec<_> = answer
                .strings("plan-tasks")?
                .iter()
                .map(|task| seal(task))
                .collect();
            splice.set(&answer, "plan-tasks", to_json(&tasks));
        }
        if answer.raw("storage-credentials").is_some() {
            splice.set(&answer, "storage-credentials", "[]".to_owned());
        }
        if let Some(error) = answer.raw("error") {
            tracing::warn!(error, "the upstream's scan planning failed");
            let message = format!(
                "The upstream catalog could not plan a scan of {}",
                permit.label()
            );
            let error = serde_json::json!({"message": message, "type": "ServiceFailureException", "code": 500});
            splice.set(&answer, "error", error.to_string());
        }
        Ok(splice.finish())
    }
}
