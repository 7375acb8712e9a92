//! Keeps the issuers' groups of users who are not asking now, the owners of webhooks and the openers of operations, in
//! step with their newest tokens. Only a token says which of an issuer's groups a user is in.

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
use super::system::System;
use crate::auth::Tokens;

const RETRY_PAUSE: Duration = Duration::from_secs(1);

impl System {
    /// Never returns. With no webhook and no open operation, it asks the Index nothing.
    pub async fn follow_tokens(&self, tokens: &Tokens) {
        loop {
            let users = tokens.newly_verified().await;
            while self.store_groups(&users).await.is_err() {
                tokio::time::sleep(RETRY_PAUSE).await;
            }
        }
    }

    async fn store_groups(&self, users: &[Arc<User>]) -> Result<()> {
        let known = self.snapshot();
        if known.webhooks().next().is_none() && known.operations().next().is_none() {
            return Ok(());
        }
        if changes_for(&*self.fresh_snapshot().await?, users).is_empty() {
            return Ok(());
        }
        self.change("follow_token", |snapshot| {
            Ok((changes_for(snapshot, users), ()))
        })
        .await
    }
}

/// The webhooks and operations whose users these tokens say something new of.
fn changes_for(snapshot: &IndexSnapshot, users: &[Arc<User>]) -> Vec<RecordWrite> {
    let mut by_name = HashMap::<&str, Vec<&User>>::new();
    for user in users {
        by_name.entry(&user.name).or_default().push(user);
    }
    let follow = |stored: &Caller, step: &dyn Fn(&Caller, &User) -> Caller| {
        let workspace = snapshot.container(stored.workspace)?;
        let tokens = by_name
            .get(&*stored.name)?
            .iter()
            .filter(|user| user.belongs_to(workspace));
        let next = tokens.fold(stored.clone(), |caller, user| step(&caller, user));
        let is_groupless = stored.groups.is_empty() && next.groups.is_empty();
        (next != *stored && !is_groupless).then_some(next)
    };
    let webhooks = snapshot.webhooks().filter_map(|old| {
        let owner = follow(&old.owner, &Caller::following)?;
        Some(
            Webhook {
                owner,
                ..Webhook::clone(old)
            }
            .into(),
        )
    });
    let operations = snapshot.operations().filter_map(|old| {
        // A statement may take longer than a token lasts, so a newer token does not shorten what the opener was given.
        let end = old.opener.vouched.as_ref()?.end;
        let opener = follow(&old.opener, &|opener, user| {
            opener.following(user).vouched_through(end)
        })?;
        Some(
            Operation {
                opener,
                ..Operation::clone(old)
            }
            .into(),
        )
    });
    webhooks.chain(operations).collect()
}

impl Call {
    /// The caller as a webhook or an operation keeps it. `known` is what that record had, which a newer token may have told.
    pub fn caller_to_keep(&self, access: &Access<'_>, known: Option<&Caller>) -> Caller {
        let Caller {
            id,
            workspace,
            name,
            ..
        } = &access.caller;
        let caller = known
            .cloned()
            .unwrap_or_else(|| Caller::new(*id, *workspace, name.clone()));
        match &self.identity {
            Identity::User(user) => caller.following(user),
            Identity::Service { .. } => caller,
        }
    }
}
