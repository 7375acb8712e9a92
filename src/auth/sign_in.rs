//! Signing people in at an issuer. The gateway goes through the flow for the page, so the issuer need not allow
//! requests from browsers, and a client secret stays here.

use super::Tokens;
use super::flows::Flows;
use super::issuer::{Discovery, Issuer};
use crate::config::{self, Secret, TokenKind};
use crate::model::{Error, ErrorKind, Result};
use crate::wire::sign_in::{Application, BeginSignIn, BegunSignIn, FinishSignIn, IssuerList, SignedIn};

pub struct SignIn<'t> {
    issuer: &'t Issuer,
    settings: &'t config::SignIn,
}

impl Tokens {
    fn all_sign_ins(&self) -> impl Iterator<Item = SignIn<'_>> {
        self.issuers
            .iter()
            .filter_map(|issuer| Some(SignIn { issuer, settings: issuer.settings.sign_in.as_ref()? }))
    }

    pub fn sign_ins(&self) -> IssuerList {
        IssuerList { issuers: self.all_sign_ins().map(|one| one.issuer.settings.name.clone()).collect() }
    }

    pub fn sign_in(&self, issuer: &str) -> Result<SignIn<'_>> {
        let found = self.all_sign_ins().find(|one| one.issuer.settings.name == issuer);
        found.ok_or_else(|| {
            ErrorKind::NotFound.with(format!("No issuer with a `sign_in` is named {issuer:?}"))
        })
    }
}

impl SignIn<'_> {
    async fn application(
        &self,
        client_id: &str,
        flow: &str,
        first: fn(&Discovery) -> Option<&String>,
    ) -> Result<Application> {
        let (name, found) = (&self.issuer.settings.name, self.issuer.endpoints().await?);
        let (Some(first), Some(token)) = (first(&found), &found.token_endpoint) else {
            return Err(
                ErrorKind::Unsupported.with(format!("The issuer {name} does not offer the {flow} flow"))
            );
        };
        Ok(Application {
            client_id: client_id.to_owned(),
            scope: self.settings.scope.clone(),
            parameters: self.settings.parameters.clone(),
            uses_id_token: self.settings.token == TokenKind::Id,
            token_endpoint: token.clone(),
            first_endpoint: first.clone(),
        })
    }

    /// The command line goes through its flow itself.
    pub async fn for_devices(&self) -> Result<Application> {
        let client = self.settings.device_client().ok_or_else(|| {
            ErrorKind::Unsupported.with("The command line needs an application with no secret, in the issuer's `sign_in.device_client_id`")
        })?;
        self.application(client, "device", |found| found.device_authorization_endpoint.as_ref()).await
    }

    async fn flows(&self) -> Result<Flows> {
        let application = self
            .application(&self.settings.client_id, "authorization code", |found| {
                found.authorization_endpoint.as_ref()
            })
            .await?;
        let secret = self.settings.client_secret.as_ref().map(Secret::current).transpose();
        let secret = secret
            .map_err(|_| ErrorKind::Unavailable.with("icefront cannot read `sign_in.client_secret`"))?;
        Flows::new(application, secret.as_ref(), &self.issuer.http)
    }

    pub async fn begin(&self, request: BeginSignIn) -> Result<BegunSignIn> {
        self.flows().await?.begin(request.redirect_uri, request.ask_again)
    }

    /// Only a token that icefront accepts is given out.
    pub async fn finish(&self, request: FinishSignIn) -> Result<SignedIn> {
        let flows = self.flows().await?;
        let signed_in = match request {
            FinishSignIn::Code { iss: Some(sender), .. } if sender != self.issuer.settings.issuer => {
                return Err(Error::bad_request(
                    "The code is from another issuer than the one that was asked",
                ));
            }
            FinishSignIn::Code { code, verifier, redirect_uri, .. } => {
                flows.exchange(code, verifier, redirect_uri).await?
            }
            FinishSignIn::Refresh { refresh_token } => flows.refresh(refresh_token).await?,
        };
        self.issuer.verify(&signed_in.token).await.map(|_| signed_in)
    }
}
