//! Signing people in at an issuer. The gateway goes through the flow for the page, so the issuer need not allow
//! requests from browsers, and a client secret stays here.

use icefront_core::error::{Error, ErrorKind, Result};
use icefront_runtime::config::{self, Secret, TokenKind};

use super::Tokens;
use super::flows::Flows;
use super::issuer::{Discovery, Issuer};
use super::messages::{
    Application, BeginSignIn, BegunSignIn, FinishSignIn, IssuerList, SignOut, SignedIn, SignedOut,
};

pub struct SignIn<'t> {
    issuer: &'t Issuer,
    settings: &'t config::SignIn,
}

impl Tokens {
    fn all_sign_ins(&self) -> impl Iterator<Item = SignIn<'_>> {
        self.issuers.iter().filter_map(|issuer| {
            Some(SignIn {
                issuer,
                settings: issuer.settings.sign_in.as_ref()?,
            })
        })
    }

    pub fn sign_ins(&self) -> IssuerList {
        IssuerList {
            issuers: self
                .all_sign_ins()
                .map(|one| one.issuer.settings.name.clone())
                .collect(),
        }
    }

    pub fn sign_in(&self, issuer: &str) -> Result<SignIn<'_>> {
        let found = self
            .all_sign_ins()
            .find(|one| one.issuer.settings.name == issuer);
        found.ok_or_else(|| {
            ErrorKind::NotFound.with(format!("No issuer with a `sign_in` is named {issuer:?}"))
        })
    }
}

/// Whether an endpoint would have passwords or tokens sent in the clear, though the operator did not choose that for its issuer.
fn drops_tls(issuer: &str, endpoint: &str) -> bool {
    let is_safe = endpoint.parse::<http::Uri>().is_ok_and(|uri| {
        uri.scheme_str() == Some("https")
            || uri
                .authority()
                .is_some_and(|host| config::is_loopback(host.as_str()))
    });
    !is_safe && !issuer.starts_with("http://")
}

impl SignIn<'_> {
    async fn application(
        &self,
        client_id: &str,
        flow: &str,
        first: fn(&Discovery) -> Option<&String>,
    ) -> Result<Application> {
        let name = &self.issuer.settings.name;
        let found = self.issuer.endpoints().await?;
        let (Some(first), Some(token)) = (first(&found), &found.token_endpoint) else {
            return Err(ErrorKind::Unsupported
                .with(format!("The issuer {name} does not offer the {flow} flow")));
        };
        let mut endpoints = [first, token].into_iter().chain(&found.revocation_endpoint);
        if let Some(plain) = endpoints.find(|one| drops_tls(&self.issuer.settings.issuer, one)) {
            return Err(ErrorKind::Unavailable.with(format!(
                "The issuer {name} names the address {plain}, which has no TLS. If it is behind a proxy, tell it its public address"
            )));
        }
        Ok(Application {
            client_id: client_id.to_owned(),
            scope: self.settings.scope.clone(),
            parameters: self.settings.parameters.clone(),
            uses_id_token: self.settings.token == TokenKind::Id,
            token_endpoint: token.clone(),
            revocation_endpoint: found.revocation_endpoint.clone(),
            first_endpoint: first.clone(),
        })
    }

    /// The command line goes through its flow itself.
    pub async fn for_devices(&self) -> Result<Application> {
        let client = self.settings.device_client().ok_or_else(|| {
            ErrorKind::Unsupported.with("The command line needs an application with no secret, in the issuer's `sign_in.device_client_id`")
        })?;
        self.application(client, "device", |found| {
            found.device_authorization_endpoint.as_ref()
        })
        .await
    }

    async fn flows(&self) -> Result<Flows> {
        let application = self
            .application(&self.settings.client_id, "authorization code", |found| {
                found.authorization_endpoint.as_ref()
            })
            .await?;
        let secret = self
            .settings
            .client_secret
            .as_ref()
            .map(Secret::current)
            .transpose();
        let secret = secret.map_err(|_| {
            ErrorKind::Unavailable.with("icefront cannot read `sign_in.client_secret`")
        })?;
        Flows::new(application, secret.as_ref(), &self.issuer.http)
    }

    pub async fn begin(&self, request: BeginSignIn) -> Result<BegunSignIn> {
        self.flows()
            .await?
            .begin(request.redirect_uri, request.ask_again)
    }

    /// Only a token that icefront accepts is given out.
    pub async fn finish(&self, request: FinishSignIn) -> Result<SignedIn> {
        let flows = self.flows().await?;
        let signed_in = match request {
            FinishSignIn::Code {
                iss: Some(sender), ..
            } if sender != self.issuer.settings.issuer => {
                return Err(Error::bad_request(
                    "The code is from another issuer than the one that was asked",
                ));
            }
            FinishSignIn::Code {
                code,
                verifier,
                redirect_uri,
                ..
            } => flows.exchange(code, verifier, redirect_uri).await?,
            FinishSignIn::Refresh { refresh_token } => flows.refresh(refresh_token).await?,
        };
        self.issuer
            .verify(&signed_in.token)
            .await
            .map(|_| signed_in)
    }

    /// Whoever has a refresh token may end it, so this takes no other proof.
    pub async fn sign_out(&self, request: SignOut) -> Result<SignedOut> {
        Ok(SignedOut {
            revoked: self.flows().await?.revoke(&request.refresh_token).await?,
        })
    }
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
