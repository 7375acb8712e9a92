//! Passes server-side scan planning through to the upstream.
//!
//! The upstream's plan ids and tasks are sealed to their table, since an upstream need not check
//! that they belong to the table in the path.

use std::sync::Arc;

use bytes::Bytes;
use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Ident, Kind};
use icefront_core::error::{Blame, Error, ErrorKind, Result};
use icefront_core::grants::Privilege;
use icefront_core::protocol::json::{Body, Object, to_json};
use icefront_core::protocol::splice::Splice;
use icefront_upstream::{Failure, PlanningStep, Upstream};
use serde::Serialize;

use crate::auth::Tokens;
use crate::authorize::{Authorizer, Call};

/// One of the protocol's four planning requests, as the client sent it.
pub enum PlanStep<'a> {
    /// Starts a plan.
    Submit(&'a Body),
    /// Asks for the result of the plan with this sealed id.
    Fetch(&'a str),
    /// Cancels the plan with this sealed id.
    Cancel(&'a str),
    /// Asks for the file scan tasks of a sealed plan task.
    Tasks(&'a Body),
}

/// The `error` of a plan that failed.
#[derive(Serialize)]
struct PlanError {
    code: u16,
    message: String,
    r#type: &'static str,
}

/// Answers requests for scan planning.
pub struct Planner {
    authorizer: Arc<Authorizer>,
    upstream: Arc<Upstream>,
    tokens: Arc<Tokens>,
}

impl Planner {
    pub(crate) fn new(
        authorizer: Arc<Authorizer>,
        upstream: Arc<Upstream>,
        tokens: Arc<Tokens>,
    ) -> Self {
        Self {
            authorizer,
            upstream,
            tokens,
        }
    }

    /// Passes one step on, and returns the upstream's answer. That of a cancellation is empty.
    pub(crate) async fn plan(
        &self,
        call: &Call,
        ident: &Ident,
        step: PlanStep<'_>,
    ) -> Result<Bytes> {
        let decide = |access: &Access<'_>| {
            access.refuse_on_mount("plan scans")?;
            let table = access.dataset(ident, Kind::Table)?;
            access.permit(table, Privilege::ReadData)
        };
        let permit = self.authorizer.read(call, decide).await?;

        let request = self.unseal_request(&permit, ident, &step)?;
        let reply = self.upstream.plan(&permit, request).await?;
        if reply.body.is_empty() {
            return Ok(Bytes::new());
        }

        self.seal_answer(&permit, &reply.body).map_err(|error| {
            Error::from(Failure::unreadable(&error)).caused_by(Blame::Upstream, error)
        })
    }

    /// Turns a client's request into the upstream's, with the upstream's own plan id or task.
    fn unseal_request(
        &self,
        permit: &Permit,
        ident: &Ident,
        step: &PlanStep<'_>,
    ) -> Result<PlanningStep> {
        let unseal = |sealed: &str, exception: &str| {
            let not_found = ErrorKind::Relayed {
                status: 404,
                type_name: exception.into(),
            };
            let unsealed = self.tokens.unseal(permit.dataset().id.0.as_bytes(), sealed);
            unsealed.ok_or_else(|| not_found.with(format!("No such plan for {ident}")))
        };

        Ok(match step {
            PlanStep::Submit(body) => PlanningStep::Submit(body.object()?.text.to_owned().into()),
            PlanStep::Fetch(id) => PlanningStep::Fetch(unseal(id, "NoSuchPlanIdException")?),
            PlanStep::Cancel(id) => PlanningStep::Cancel(unseal(id, "NoSuchPlanIdException")?),
            PlanStep::Tasks(body) => {
                let request = body.object()?;
                let sealed = request.require::<String>("plan-task")?;
                let task = unseal(&sealed, "NoSuchPlanTaskException")?;

                let mut splice = Splice::new(body.bytes());
                splice.set_text(&request, "plan-task", &task);
                PlanningStep::Tasks(splice.finish())
            }
        })
    }

    /// Turns the upstream's answer into the client's. It seals the plan id and the tasks, and hides
    /// the upstream's error text and its storage keys. The client has its own keys from the load.
    fn seal_answer(&self, permit: &Permit, body: &[u8]) -> Result<Bytes> {
        let seal = |text: &str| self.tokens.seal(permit.dataset().id.0.as_bytes(), text);
        let answer = Object::from_bytes(body, "the upstream's plan")?;
        let mut splice = Splice::new(body);

        if let Some(id) = answer.get::<String>("plan-id")? {
            splice.set_text(&answer, "plan-id", &seal(&id));
        }
        if answer.raw("plan-tasks").is_some() {
            let tasks = answer.strings("plan-tasks")?;
            let sealed: Vec<_> = tasks.iter().map(|task| seal(task)).collect();
            splice.set(&answer, "plan-tasks", to_json(&sealed));
        }
        if answer.raw("storage-credentials").is_some() {
            splice.set(&answer, "storage-credentials", "[]".to_owned());
        }
        if let Some(error) = answer.raw("error") {
            tracing::warn!(error, "the upstream's scan planning failed");
            let error = PlanError {
                code: 500,
                message: format!(
                    "The upstream catalog could not plan a scan of {}",
                    permit.display_name()
                ),
                r#type: "ServiceFailureException",
            };
            splice.set(&answer, "error", to_json(&error));
        }

        Ok(splice.finish())
    }
}
