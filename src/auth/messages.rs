//! The bodies of the sign-in routes, which the explorer and `icefront login` use before they have a
//! token.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// The issuers through which people can sign in.
#[derive(Serialize, Deserialize)]
pub struct IssuerList {
    pub issuers: Vec<String>,
}

/// The workspaces that a token may enter.
#[derive(Serialize, Deserialize)]
pub struct WorkspaceList {
    pub workspaces: Vec<String>,
}

/// A request to begin the authorization code flow.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BeginSignIn {
    pub redirect_uri: String,
    /// Whether the issuer should ask the person to log in, even if it has a session for them.
    #[serde(default)]
    pub ask_again: bool,
}

/// A sign-in that has begun. The page keeps `state` and `verifier`, and goes to `url`. No replica
/// keeps anything.
#[derive(Serialize)]
pub struct BegunSignIn {
    pub url: String,
    pub state: String,
    pub verifier: String,
}

/// A request for a token.
#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "expected `code`, `verifier` and `redirect_uri`, or `refresh_token`"
)]
pub enum FinishSignIn {
    Code(CodeGrant),
    Refresh { refresh_token: String },
}

/// An authorization code, with the proof of who asked for it.
#[derive(Deserialize)]
pub struct CodeGrant {
    pub code: String,
    pub verifier: String,
    pub redirect_uri: String,
    /// The issuer that sent the code, if it said so.
    pub iss: Option<String>,
}

/// A user's token, from a sign-in or a refresh.
#[derive(Clone, Serialize, Deserialize)]
pub struct SignedIn {
    pub token: String,
    /// The seconds for which the token is still good.
    pub expires_in: u64,
    pub refresh_token: Option<String>,
}

/// What an issuer gives for a code or a refresh token.
#[derive(Serialize)]
#[serde(untagged)]
pub enum Granted {
    Token(SignedIn),
    /// A refresh need not bring an ID token. The sign-in goes on, with the token that it has.
    OnlyRefreshToken {
        refresh_token: String,
    },
}

/// A request to revoke a refresh token.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SignOut {
    pub refresh_token: String,
}

/// The answer to [`SignOut`].
#[derive(Serialize)]
pub struct SignedOut {
    /// False if the issuer offers no way to revoke a token.
    pub revoked: bool,
}

/// An OAuth application at an issuer, and how it gets tokens. It is sent to clients, so it holds no
/// secret.
#[derive(Clone, Serialize, Deserialize)]
pub struct Application {
    pub client_id: String,
    pub scope: String,
    pub parameters: BTreeMap<String, String>,
    pub uses_id_token: bool,
    pub token_endpoint: String,
    /// Where a refresh token is revoked, if the issuer offers that.
    pub revocation_endpoint: Option<String>,
    pub authorization_endpoint: Option<String>,
    pub device_endpoint: Option<String>,
    /// The port on which the command line waits for a browser. With 0, it takes any.
    #[serde(default)]
    pub loopback_port: u16,
    #[serde(default)]
    pub issuer: String,
    /// Whether the issuer has promised to send its name with each code (RFC 9207).
    #[serde(default)]
    pub sends_iss: bool,
}
