//! What the explorer and `icefront login` say to the gateway before they have a token.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The issuers through which people can sign in.
#[derive(Serialize, Deserialize)]
pub struct IssuerList {
    pub issuers: Vec<String>,
}

/// Those that a token belongs to.
#[derive(Serialize, Deserialize)]
pub struct WorkspaceList {
    pub workspaces: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BeginSignIn {
    pub redirect_uri: String,
    /// Whether the issuer is to ask who it is, even if it knows.
    #[serde(default)]
    pub ask_again: bool,
}

/// The page keeps `state` and `verifier`, and goes to `url`. No replica keeps anything.
#[derive(Serialize)]
pub struct BegunSignIn {
    pub url: String,
    pub state: String,
    pub verifier: String,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected `code`, `verifier` and `redirect_uri`, or `refresh_token`"
)]
pub enum FinishSignIn {
    Code {
        code: String,
        verifier: String,
        redirect_uri: String,
        /// The issuer that sent the code, if it said so.
        iss: Option<String>,
    },
    Refresh {
        refresh_token: String,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SignedIn {
    pub token: String,
    pub expires_in: u64,
    pub refresh_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignOut {
    pub refresh_token: String,
}

#[derive(Serialize)]
pub struct SignedOut {
    /// False if the issuer offers no way to revoke a token.
    pub revoked: bool,
}

/// An application at an issuer, and how it gets tokens. It has no secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Application {
    pub client_id: String,
    pub scope: String,
    pub parameters: BTreeMap<String, String>,
    pub uses_id_token: bool,
    pub token_endpoint: String,
    /// Where a refresh token is revoked, if the issuer offers that.
    pub revocation_endpoint: Option<String>,
    /// That of the flow in question: for authorization, or for a device's.
    pub first_endpoint: String,
}
