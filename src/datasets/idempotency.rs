//! Answers a repeated create or register with the dataset that the first request made.

use icefront_core::access::{Access, Permit};
use icefront_core::catalog::ObjectId;
use icefront_core::error::Result;

use super::Datasets;
use crate::authorize::{Call, ChangeOutcome, Plan};
use crate::load::LoadResponse;

/// The outcome of the first step of a create or a register.
pub(super) enum Started<T> {
    /// This request's plan was stored.
    Now(T),
    /// An earlier request with this `Idempotency-Key` made the dataset.
    Earlier(LoadResponse),
}

impl Datasets {
    /// Stores the plan of a create or a register, unless an earlier request with the same
    /// `Idempotency-Key` made a dataset. If the earlier one came to nothing, this one starts
    /// afresh.
    pub(super) async fn start_once<T>(
        &self,
        call: &Call,
        plan: impl Fn(&Access<'_>) -> Result<Plan<T>>,
        permit_of: fn(&T) -> &Permit,
    ) -> Result<Started<T>> {
        let remember = |planned: &T| permit_of(planned).dataset().id.to_string();
        loop {
            let id = match self.authorizer.change_once(call, &plan, remember).await? {
                ChangeOutcome::Done(planned) => return Ok(Started::Now(planned)),
                ChangeOutcome::Replayed(id) => id.parse().unwrap_or(ObjectId::NONE),
            };

            self.index.refresh().await?;
            let find_earlier = |access: &Access<'_>| access.permit_to_replay(id);
            if let Some(permit) = self.authorizer.read(call, find_earlier).await? {
                let response = self.loader.load_permitted(call, &permit, false).await?;
                return Ok(Started::Earlier(response));
            }
            self.authorizer.forget_receipt(call).await?;
        }
    }
}
