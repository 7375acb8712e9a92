//! Says all that a user's token lacks, where a refusal names only the first thing. It is for `doctor`.

use std::time::Duration;

use anyhow::{Context, Result};
use jsonwebtoken::dangerous::insecure_decode_claims;
use serde_json::Value;

use icefront_runtime::config;

use super::claims::{claim, groups, party, strings, workspaces};
use super::tokens::Tokens;

/// The claims in which well-known issuers put groups or roles.
const GROUP_CLAIMS: [&str; 7] = [
    "groups",
    "roles",
    "cognito:groups",
    "realm_access.roles",
    "o.id",
    "org_id",
    "urn:zitadel:iam:org:project:roles",
];

/// What icefront makes of a token.
pub struct Diagnosis {
    /// The user's name and groups, if the token is accepted.
    pub accepted_as: Option<(String, Vec<String>)>,
    /// Why it is refused.
    pub faults: Vec<String>,
    /// Why it has no groups.
    pub lack_of_groups: Option<String>,
}

impl Tokens {
    pub async fn diagnose(&self, token: &str) -> Result<Diagnosis> {
        let claims: Value = insecure_decode_claims(token).ok().context(
            "it is no JWT. Have the issuer give its access tokens as JWTs, or use its ID token",
        )?;
        let known = || self.issuers.iter().map(|one| &one.settings.issuer);
        let issuer = self
            .issuers
            .iter()
            .find(|one| claims["iss"] == one.settings.issuer);
        let issuer = issuer.with_context(|| {
            format!(
                "its `iss` is {}, and `auth.issuers` has only {:?}",
                claims["iss"],
                known().collect::<Vec<_>>()
            )
        })?;

        let mut faults = faults(&issuer.settings, &claims);
        let verified = issuer.verify(token, Duration::ZERO).await;
        if let Err(refusal) = &verified
            && faults.is_empty()
        {
            faults.push(refusal.message.clone());
        }
        Ok(Diagnosis {
            accepted_as: verified
                .ok()
                .map(|user| (user.name.to_string(), user.groups)),
            faults,
            lack_of_groups: lack_of_groups(&issuer.settings, &claims),
        })
    }
}

fn faults(issuer: &config::Issuer, claims: &Value) -> Vec<String> {
    let mut faults = Vec::new();
    let is_in = |listed: &[String], value: &str| listed.iter().any(|one| one == value);

    let audiences: Vec<_> = strings(&claims["aud"]).collect();
    if !issuer.audience.is_empty() && !audiences.iter().any(|one| is_in(&issuer.audience, one)) {
        faults.push(format!(
            "its `aud` is {audiences:?}, and `audience` asks for one of {:?}",
            issuer.audience
        ));
    }
    let parties = &issuer.authorized_parties;
    match party(claims) {
        _ if parties.is_empty() => {}
        Some(party) if is_in(parties, party) => {}
        Some(party) => faults.push(format!(
            "it was made for {party:?}, and `authorized_parties` has only {parties:?}"
        )),
        None => faults
            .push("it has no `azp` or `client_id` for `authorized_parties` to go by".to_owned()),
    }
    let subject = &issuer.subject_claim;
    if claim(claims, subject).as_str().is_none_or(str::is_empty) {
        faults.push(format!(
            "it has no `{subject}` for `subject_claim`. Its claims are {}",
            names(claims)
        ));
    }
    if let Some(name) = &issuer.workspace_claim
        && workspaces(issuer, claims).is_some_and(|allowed| allowed.is_empty())
    {
        faults.push(format!(
            "its `{name}` is {}, which is none of `workspaces`",
            claim(claims, name)
        ));
    }
    faults
}

fn lack_of_groups(issuer: &config::Issuer, claims: &Value) -> Option<String> {
    if !groups(issuer, claims).is_empty() {
        return None;
    }
    let lack = format!(
        "it has no groups in `{}`",
        issuer.groups_claim.join("` or `")
    );
    let is_other = |name: &&str| {
        !claim(claims, name).is_null() && !issuer.groups_claim.iter().any(|own| own == name)
    };
    Some(if !claims["_claim_names"]["groups"].is_null() {
        format!(
            "{lack}: the user is in too many for a token. Have the issuer send only those of this application"
        )
    } else if let Some(other) = GROUP_CLAIMS.into_iter().find(is_other) {
        format!("{lack}. It has `{other}`, which `groups_claim` can name")
    } else {
        format!(
            "{lack}. They may need a scope, or be only in the other `sign_in.token`. Its claims are {}",
            names(claims)
        )
    })
}

fn names(claims: &Value) -> String {
    let names = claims.as_object().into_iter().flat_map(|all| all.keys());
    names.map(String::as_str).collect::<Vec<_>>().join(", ")
}
