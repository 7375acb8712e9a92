//! Access delegation: the kind of storage access that a request asks a catalog for.

use std::sync::atomic::AtomicBool;

use http::{HeaderMap, HeaderName, HeaderValue};

const HEADER: HeaderName = HeaderName::from_static("x-iceberg-access-delegation");

/// How a client would like to reach storage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Delegation {
    /// Whichever way the upstream prefers.
    Any,
    /// With vended credentials.
    Keys,
    /// With vended credentials if the upstream has any to give, for the gateway's own use. Polaris
    /// and Gravitino give none unless they are asked, and refuse if they are asked and have none.
    ForGateway,
    /// Through remote signing.
    Signing,
    /// With access of its own. Lakekeeper answers such a load far sooner.
    #[default]
    ClientManaged,
}

impl Delegation {
    /// The kind that a request's headers ask for. Keys win over signing, as they do in Lakekeeper.
    pub fn from_headers(headers: &HeaderMap) -> Self {
        let is_listed = |wanted: &str| {
            headers
                .get_all(HEADER)
                .iter()
                .filter_map(|value| value.to_str().ok())
                .flat_map(|value| value.split(','))
                .any(|listed| listed.trim().eq_ignore_ascii_case(wanted))
        };
        [Self::Keys, Self::Signing, Self::ClientManaged]
            .into_iter()
            .find(|kind| kind.header_value().is_some_and(is_listed))
            .unwrap_or(Self::Any)
    }

    /// The header that asks for this kind, if it takes one.
    pub(crate) fn header(self) -> Option<(HeaderName, HeaderValue)> {
        Some((HEADER, HeaderValue::from_static(self.header_value()?)))
    }

    fn header_value(self) -> Option<&'static str> {
        match self {
            Self::Any => None,
            Self::Keys | Self::ForGateway => Some("vended-credentials"),
            Self::Signing => Some("remote-signing"),
            Self::ClientManaged => Some("client-managed"),
        }
    }
}

/// The kinds of delegation that a warehouse has refused since its config was last read.
///
/// The protocol lets a catalog ignore a kind that it does not offer, but Gravitino refuses
/// `client-managed` and `remote-signing`, and Polaris the second. Once a catalog has refused a
/// request with a kind and served the same request without, it is not asked for that kind again.
#[derive(Default)]
pub(crate) struct UnsupportedDelegations {
    signing: AtomicBool,
    client_managed: AtomicBool,
}

impl UnsupportedDelegations {
    /// The flag that marks a kind as unsupported, or `None` for a kind that is always asked for.
    pub(crate) fn flag(&self, kind: Delegation) -> Option<&AtomicBool> {
        match kind {
            Delegation::Signing => Some(&self.signing),
            Delegation::ClientManaged => Some(&self.client_managed),
            Delegation::Any | Delegation::Keys | Delegation::ForGateway => None,
        }
    }
}
