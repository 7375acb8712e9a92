//! Finds the principal that a request names. Every feature that takes a name uses it.

use std::sync::Arc;

use icefront_core::access::Access;
use icefront_core::catalog::fold;
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::principals::{Caller, Principal};
use icefront_core::snapshot::RecordWrite;
use icefront_runtime::config::Config;

use crate::components::Components;

/// Resolves the names of principals, going by the Index and the configured issuers.
pub struct PrincipalLookup {
    config: Arc<Config>,
}

impl PrincipalLookup {
    pub fn new(components: &Components) -> Self {
        Self {
            config: components.config.clone(),
        }
    }

    /// Finds a principal by name, with the write that its record needs. A user or group of a known
    /// issuer exists without a record, and only then is there a write.
    pub(crate) fn find(
        &self,
        access: &Access<'_>,
        name: &str,
    ) -> Result<(Arc<Principal>, Vec<RecordWrite>)> {
        if let Some(known) = access.principal_named(name) {
            return Ok((known.clone(), Vec::new()));
        }
        let fresh = Arc::new(Principal::new(access.workspace.id, name)?);
        match fresh.issuer() {
            Some(issuer) if self.config.auth.has_issuer(issuer) => {
                Ok((fresh.clone(), vec![RecordWrite::Principal(fresh)]))
            }
            Some(issuer) => Err(ErrorKind::NotFound.with(format!("No issuer is named {issuer:?}"))),
            None if fresh.is_local_group() => {
                Err(ErrorKind::NotFound.with(format!("Group does not exist: {name}")))
            }
            None => Err(ErrorKind::NotFound.with(format!("Principal does not exist: {name}"))),
        }
    }

    /// Refuses a user or a group whose issuer's tokens this workspace does not take, whatever its
    /// grants are.
    pub(crate) fn check_can_sign_in(
        &self,
        access: &Access<'_>,
        principal: &Principal,
    ) -> Result<()> {
        let Some(name) = principal.issuer() else {
            return Ok(());
        };
        let workspace = fold(access.workspace.name.as_str());
        let issuers = self.config.auth.issuers.iter();
        let is_accepted = issuers
            .filter(|issuer| issuer.name == name)
            .flat_map(|issuer| &issuer.workspaces)
            .any(|listed| listed == "*" || fold(listed) == workspace);
        if is_accepted {
            return Ok(());
        }
        Err(Error::bad_request(format!(
            "{} can do nothing here: icefront's `auth.issuers` has no issuer {name:?} for this workspace",
            principal.name
        )))
    }

    /// Returns whoever has a name, as a member of its local groups and of the named `groups`.
    pub(crate) fn subject(
        &self,
        access: &Access<'_>,
        name: &str,
        groups: &[String],
    ) -> Result<Caller> {
        let (principal, _) = self.find(access, name)?;
        self.check_can_sign_in(access, &principal)?;
        self.assuming(access, Caller::from(&*principal), groups)
    }

    /// Returns `subject` as a member of its local groups, and of the named `groups`.
    pub(crate) fn assuming(
        &self,
        access: &Access<'_>,
        subject: Caller,
        groups: &[String],
    ) -> Result<Caller> {
        let groups = groups.iter().map(|name| Ok(self.find(access, name)?.0));
        access.with_assumed_groups(subject, &groups.collect::<Result<Vec<_>>>()?)
    }
}
