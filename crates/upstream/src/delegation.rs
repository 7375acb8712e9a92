//! Asking for a kind of storage access. The protocol lets a catalog ignore a kind that it does not offer, but Gravitino
//! refuses `client-managed` and `remote-signing`, and Polaris the second. A catalog is asked for neither again once it
//! has refused a request with one and served the same request without.

use std::sync::atomic::{AtomicBool, Ordering};

use http::{HeaderName, HeaderValue, StatusCode};

use crate::failure::Failure;
use crate::http::Reply;
use crate::warehouse::Warehouse;
use crate::{Upstream, UpstreamRequest};

const HEADER: HeaderName = HeaderName::from_static("x-iceberg-access-delegation");

/// How a client would like to reach storage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Delegation {
    /// Whichever the upstream prefers.
    Any,
    Keys,
    Signing,
    /// It has access of its own. Lakekeeper answers such a load far sooner.
    #[default]
    ClientManaged,
}

impl Delegation {
    /// Keys win over signing, as they do in Lakekeeper.
    pub fn asked_in(headers: &http::HeaderMap) -> Self {
        let asked = |word: &str| {
            let values = headers
                .get_all(HEADER)
                .iter()
                .filter_map(|value| value.to_str().ok());
            values
                .flat_map(|value| value.split(','))
                .any(|one| one.trim().eq_ignore_ascii_case(word))
        };
        let kinds = [Self::Keys, Self::Signing, Self::ClientManaged];
        kinds
            .into_iter()
            .find(|kind| kind.word().is_some_and(asked))
            .unwrap_or(Self::Any)
    }

    pub(super) fn header(self) -> Option<(HeaderName, HeaderValue)> {
        self.word()
            .map(|word| (HEADER, HeaderValue::from_static(word)))
    }

    fn word(self) -> Option<&'static str> {
        match self {
            Self::Any => None,
            Self::Keys => Some("vended-credentials"),
            Self::Signing => Some("remote-signing"),
            Self::ClientManaged => Some("client-managed"),
        }
    }
}

/// The kinds that a warehouse has refused since its config was last read.
#[derive(Default)]
pub(super) struct Refused {
    signing: AtomicBool,
    client_managed: AtomicBool,
}

impl Upstream {
    pub(super) async fn send_delegating(
        &self,
        warehouse: &Warehouse,
        call: &mut UpstreamRequest,
    ) -> Result<Reply, Failure> {
        let is_refused = match call.delegation {
            Delegation::Signing => &warehouse.refused.signing,
            Delegation::ClientManaged => &warehouse.refused.client_managed,
            Delegation::Any | Delegation::Keys => return self.send(call).await,
        };
        let refuses = |reply: &Reply| {
            matches!(
                reply.status,
                StatusCode::BAD_REQUEST | StatusCode::NOT_ACCEPTABLE
            )
        };
        if !is_refused.load(Ordering::Relaxed) {
            let reply = self.send(call).await?;
            if !refuses(&reply) {
                return Ok(reply);
            }
        }
        call.delegation = Delegation::Any;
        let reply = self.send(call).await?;
        is_refused.fetch_or(
            reply.status.is_success() || reply.status == StatusCode::NOT_MODIFIED,
            Ordering::Relaxed,
        );
        Ok(reply)
    }
}
