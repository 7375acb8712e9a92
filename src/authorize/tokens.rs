//! Keeps the issuer's groups of stored users in step with their newest tokens.
//!
//! The owners of webhooks and the openers of operations act while they make no request, and only a
//! token says which of an issuer's groups a user is in.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use icefront_core::access::Access;
use icefront_core::error::Result;
use icefront_core::feed::Webhook;
use icefront_core::operations::Operation;
use icefront_core::principals::{Caller, Identity, User};
use icefront_core::snapshot::{IndexSnapshot, RecordWrite};

use super::call::Call;
use super::sightings::Sightings;
use super::system::System;
use crate::auth::Tokens;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

type TokensByUser<'a> = HashMap<&'a str, Vec<&'a User>>;

impl System {
    /// Updates stored users from each newly verified token, and never returns.
    pub async fn follow_tokens(&self, tokens: &Tokens) {
        let mut sightings = Sightings::default();
        loop {
            let users = tokens.newly_verified_users().await;
            while self.store_groups(&users).await.is_err() {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
            sightings.store(self.snapshots.index(), &users).await;
        }
    }

    /// Stores what these tokens change. It takes the Index's lock only if they change something.
    async fn store_groups(&self, users: &[Arc<User>]) -> Result<()> {
        let known = self.snapshot();
        if known.webhooks().next().is_none() && known.operations().next().is_none() {
            return Ok(());
        }
        if group_updates(&*self.fresh_snapshot().await?, users).is_empty() {
            return Ok(());
        }

        let plan = |snapshot: &IndexSnapshot| Ok((group_updates(snapshot, users), ()));
        self.change("follow_token", plan).await
    }
}

/// The writes that update webhooks and operations with the groups in these tokens.
fn group_updates(snapshot: &IndexSnapshot, users: &[Arc<User>]) -> Vec<RecordWrite> {
    let mut tokens = TokensByUser::new();
    for user in users {
        tokens.entry(&user.name).or_default().push(user);
    }

    let mut writes = Vec::new();
    for old in snapshot.webhooks() {
        if let Some(owner) = updated(snapshot, &tokens, &old.owner, Caller::with_token_groups) {
            let webhook = Webhook {
                owner,
                ..Webhook::clone(old)
            };
            writes.push(webhook.into());
        }
    }
    for old in snapshot.operations() {
        let Some(vouched) = &old.opener.vouched else {
            continue;
        };
        // A statement may take longer than a token lasts, so a newer token does not shorten what
        // the opener was given.
        let apply = |opener: &Caller, token: &User| {
            opener
                .with_token_groups(token)
                .with_groups_valid_until(vouched.end)
        };
        if let Some(opener) = updated(snapshot, &tokens, &old.opener, apply) {
            let operation = Operation {
                opener,
                ..Operation::clone(old)
            };
            writes.push(operation.into());
        }
    }
    writes
}

/// A stored caller after `apply` has been given each of its tokens. `None` if that changes nothing
/// that is worth storing.
fn updated(
    snapshot: &IndexSnapshot,
    tokens: &TokensByUser<'_>,
    stored: &Caller,
    apply: impl Fn(&Caller, &User) -> Caller,
) -> Option<Caller> {
    let workspace = snapshot.container(stored.workspace)?;
    let own_tokens = tokens.get(&*stored.name)?;

    let mut caller = stored.clone();
    for token in own_tokens {
        if token.belongs_to(workspace) {
            caller = apply(&caller, token);
        }
    }

    let has_no_groups = stored.groups.is_empty() && caller.groups.is_empty();
    (caller != *stored && !has_no_groups).then_some(caller)
}

impl Call {
    /// The caller as a webhook or an operation is to store it. `known` is what that record had,
    /// which may come from a newer token than this request's.
    pub fn caller_to_store(&self, access: &Access<'_>, known: Option<&Caller>) -> Caller {
        let current = &access.caller;
        let caller = match known {
            Some(known) => known.clone(),
            None => Caller::new(current.id, current.workspace, current.name.clone()),
        };
        match &self.identity {
            Identity::User(user) => caller.with_token_groups(user),
            Identity::Service { .. } | Identity::Acting(_) => caller,
        }
    }
}
