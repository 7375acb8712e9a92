//! Signs people in at an issuer.
//!
//! The gateway goes through the flow on the explorer's behalf. So the issuer need not allow
//! requests from browsers, and a client secret never leaves the gateway.

use std::time::Duration;

use icefront_core::error::{Blame, ErrorKind, Result};
use icefront_runtime::config::{self, Secret, TokenKind};

use super::flows::OAuthClient;
use super::issuer::Issuer;
use super::messages::{
    Application, BeginSignIn, BegunSignIn, FinishSignIn, Granted, IssuerList, SignOut, SignedOut,
};
use super::tokens::Tokens;

/// An issuer that has `sign_in` settings.
pub struct SignIn<'t> {
    issuer: &'t Issuer,
    settings: &'t config::SignIn,
}

impl Tokens {
    /// The names of the issuers at which people can sign in.
    pub fn sign_in_issuers(&self) -> IssuerList {
        let names = self.all_sign_ins().map(|one| one.name().to_owned());
        IssuerList {
            issuers: names.collect(),
        }
    }

    /// The sign-in at the issuer of this name.
    pub fn sign_in(&self, issuer: &str) -> Result<SignIn<'_>> {
        let found = self.all_sign_ins().find(|one| one.name() == issuer);
        found.ok_or_else(|| {
            ErrorKind::NotFound.with(format!("No issuer with a `sign_in` is named {issuer:?}"))
        })
    }

    fn all_sign_ins(&self) -> impl Iterator<Item = SignIn<'_>> {
        self.issuers.iter().filter_map(|issuer| {
            let settings = issuer.settings.sign_in.as_ref()?;
            Some(SignIn { issuer, settings })
        })
    }
}

impl SignIn<'_> {
    /// Begins the authorization code flow.
    pub async fn begin(&self, request: BeginSignIn) -> Result<BegunSignIn> {
        self.flows().await?.begin(request)
    }

    /// Exchanges a code or a refresh token for a token. Only one that icefront accepts is returned.
    pub async fn finish(&self, request: FinishSignIn) -> Result<Granted> {
        let flows = self.flows().await?;
        let granted = match request {
            FinishSignIn::Code(grant) => Granted::Token(flows.exchange(grant).await?),
            FinishSignIn::Refresh { refresh_token } => flows.refresh(refresh_token).await?,
        };
        if let Granted::Token(signed_in) = &granted {
            self.issuer.verify(&signed_in.token, Duration::ZERO).await?;
        }
        Ok(granted)
    }

    /// Revokes a refresh token. Whoever has one may revoke it, so this takes no other proof.
    pub async fn sign_out(&self, request: SignOut) -> Result<SignedOut> {
        let revoked = self.flows().await?.revoke(&request.refresh_token).await?;
        Ok(SignedOut { revoked })
    }

    /// The application with which the command line signs in by itself.
    pub async fn device_application(&self) -> Result<Application> {
        let Some(client_id) = self.settings.device_client() else {
            return Err(ErrorKind::Unsupported.with(
                "The command line needs an application with no secret, in the issuer's `sign_in.device_client_id`",
            ));
        };
        self.application(client_id).await
    }

    fn name(&self) -> &str {
        &self.issuer.settings.name
    }

    /// The OAuth client of the explorer's application.
    async fn flows(&self) -> Result<OAuthClient> {
        let client_id = &self.settings.client_id;
        let application = self.application(client_id).await?;

        let secret = self.settings.client_secret.as_ref().map(Secret::current);
        let secret = secret.transpose().map_err(|error| {
            ErrorKind::Unavailable
                .with("icefront cannot read `sign_in.client_secret`")
                .caused_by(Blame::Gateway, error)
        })?;
        OAuthClient::new(application, secret.as_ref(), &self.issuer.discovery.http)
    }

    /// Describes an application, with the endpoints that the issuer publishes.
    async fn application(&self, client_id: &str) -> Result<Application> {
        let document = self.issuer.discovery.document().await?;
        let endpoints = [
            &document.authorization_endpoint,
            &document.device_authorization_endpoint,
            &document.token_endpoint,
            &document.revocation_endpoint,
        ];
        for endpoint in endpoints.into_iter().flatten() {
            self.require_tls(endpoint)?;
        }
        let Some(token_endpoint) = document.token_endpoint else {
            let message = format!("The issuer {} names no token endpoint", self.name());
            return Err(ErrorKind::Unsupported.with(message));
        };

        Ok(Application {
            client_id: client_id.to_owned(),
            scope: self.settings.scope.clone(),
            parameters: self.settings.parameters.clone(),
            uses_id_token: self.settings.token == TokenKind::Id,
            token_endpoint,
            revocation_endpoint: document.revocation_endpoint,
            authorization_endpoint: document.authorization_endpoint,
            device_endpoint: document.device_authorization_endpoint,
            loopback_port: self.settings.loopback_port,
            issuer: self.issuer.settings.issuer.clone(),
            sends_iss: document.authorization_response_iss_parameter_supported,
        })
    }

    fn require_tls(&self, endpoint: &str) -> Result<()> {
        if !drops_tls(&self.issuer.settings.issuer, endpoint) {
            return Ok(());
        }
        let name = self.name();
        let error = ErrorKind::Unavailable.with(format!(
            "The issuer {name} names the address {endpoint}, which has no TLS. If it is behind a proxy, tell it its public address"
        ));
        Err(error.caused_by(Blame::Issuer, "an endpoint has no TLS"))
    }
}

/// Whether an endpoint would have passwords or tokens sent in the clear, although the operator did
/// not choose that for its issuer.
fn drops_tls(issuer: &str, endpoint: &str) -> bool {
    if issuer.starts_with("http://") {
        return false;
    }
    let Ok(uri) = endpoint.parse::<http::Uri>() else {
        return true;
    };
    let is_loopback = uri
        .authority()
        .is_some_and(|host| config::is_loopback(host.as_str()));
    uri.scheme_str() != Some("https") && !is_loopback
}

#[cfg(test)]
mod tests {
    use super::drops_tls;

    #[test]
    fn an_issuer_with_tls_may_name_no_plain_address_but_on_loopback() {
        for (issuer, endpoint, drops) in [
            ("https://login.test", "https://login.test/token", false),
            ("https://login.test", "http://login.test/token", true),
            (
                "https://login.test",
                "http://localhost.login.test/token",
                true,
            ),
            ("https://login.test", "http://127.0.0.1:8080/token", false),
            ("http://login.test", "http://login.test/token", false),
        ] {
            assert_eq!(drops_tls(issuer, endpoint), drops, "{issuer} {endpoint}");
        }
    }
}
