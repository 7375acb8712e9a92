//! Reads a user from the claims of an outside issuer's token, whose signature has been verified.

use icefront_core::catalog::{Name, fold};
use icefront_core::error::Result;
use icefront_core::principals::User;
use icefront_core::time::Millis;
use icefront_runtime::config;
use serde_json::Value;

use super::invalid_token::invalid_token;

/// The user that a token's claims describe, if the issuer's settings accept them.
pub(super) fn user(issuer: &config::Issuer, claims: &Value) -> Result<User> {
    let Some(expires_at) = claims["exp"].as_i64() else {
        return Err(invalid_token("its `exp` is not a whole number"));
    };
    let issued_at = claims["iat"].as_i64().unwrap_or(expires_at);
    check_authorized_party(&issuer.authorized_parties, claims)?;

    let subject_claim = &issuer.subject_claim;
    let subject = claim(claims, subject_claim).as_str().unwrap_or_default();
    if subject.is_empty() {
        return Err(invalid_token(format_args!("it has no `{subject_claim}`")));
    }
    let name = format!("user:{}:{subject}", issuer.name);
    Name::new(&name).map_err(invalid_token)?;

    let groups = groups(issuer, claims)
        .into_iter()
        .map(|group| format!("group:{}:{group}", issuer.name))
        .collect();

    let workspaces = workspaces(issuer, claims);
    if workspaces.as_ref().is_some_and(Vec::is_empty) {
        return Err(invalid_token(
            "it names no workspace that its issuer may speak for",
        ));
    }

    Ok(User {
        name: name.into(),
        groups,
        workspaces,
        lifetime: Millis::from_seconds(issued_at)..Millis::from_seconds(expires_at),
    })
}

/// The application that a token was made for. An ID token with one audience need name it nowhere
/// else.
pub(super) fn party(claims: &Value) -> Option<&str> {
    if let Some(named) = claims.get("azp").or(claims.get("client_id")) {
        return named.as_str();
    }
    match strings(&claims["aud"]).collect::<Vec<_>>()[..] {
        [only] => Some(only),
        _ => None,
    }
}

fn check_authorized_party(allowed: &[String], claims: &Value) -> Result<()> {
    if allowed.is_empty() {
        return Ok(());
    }
    match party(claims) {
        Some(party) if allowed.iter().any(|one| one == party) => Ok(()),
        Some(_) => Err(invalid_token(
            "it was made for a party that is not in `authorized_parties`",
        )),
        None => Err(invalid_token("it has no `azp` or `client_id`")),
    }
}

/// The groups in all of an issuer's `groups_claim`s. In a map, they are the keys that have a value.
pub(super) fn groups<'c>(issuer: &config::Issuer, claims: &'c Value) -> Vec<&'c str> {
    let is_set = |value: &Value| match value {
        Value::Object(entries) => !entries.is_empty(),
        Value::Array(items) => !items.is_empty(),
        other => !matches!(other, Value::Null | Value::Bool(false)),
    };
    let mut groups = Vec::new();
    for name in &issuer.groups_claim {
        match claim(claims, name) {
            Value::Object(map) => groups.extend(
                map.iter()
                    .filter(|(_, value)| is_set(value))
                    .map(|(key, _)| key.as_str()),
            ),
            other => groups.extend(strings(other)),
        }
    }
    groups
}

/// The workspaces that a token is good for, or `None` for all. Its own claim can only narrow those
/// that its issuer may speak for.
pub(super) fn workspaces(issuer: &config::Issuer, claims: &Value) -> Option<Vec<String>> {
    let folded = |name: &str| fold(name).into_owned();
    let allowed: Vec<String> = issuer.workspaces.iter().map(|name| folded(name)).collect();
    let allows_all = allowed.iter().any(|name| name == "*");

    match &issuer.workspace_claim {
        None if allows_all => None,
        None => Some(allowed),
        Some(claim_name) => {
            let claimed = strings(claim(claims, claim_name)).map(folded);
            let granted = claimed.filter(|name| allows_all || allowed.contains(name));
            Some(granted.collect())
        }
    }
}

/// Looks a claim up by its name, or else by a dotted path such as `realm_access.roles`.
pub(super) fn claim<'c>(claims: &'c Value, name: &str) -> &'c Value {
    match claims.get(name) {
        Some(value) => value,
        None => name.split('.').fold(claims, |outer, key| &outer[key]),
    }
}

/// The strings in a claim that is one string, or a list of them.
pub(super) fn strings(claim: &Value) -> impl Iterator<Item = &str> {
    let values = match claim {
        Value::Array(values) => values.as_slice(),
        single => std::slice::from_ref(single),
    };
    values.iter().filter_map(Value::as_str)
}
