//! Stand-ins for AWS: STS with its limits, and the check of a signature, worked out from AWS's description of it.

use std::fmt::Write;

use aws_lc_rs::digest::{SHA256, digest};
use aws_lc_rs::hmac;

use super::{Fault, ProxiedRequest, Proxy};

/// The access key ids that the stand-ins know, each with its secret.
pub const KEYS: [(&str, &str); 3] = [
    ("own", "own-secret"),
    ("theirs", "their-secret"),
    ("ambient", "ambient-secret"),
];

/// Checks a request's signature for this service. If it is right, returns the key id and the region
/// that it names.
pub fn signer_of(request: &ProxiedRequest, service: &str) -> Option<(String, String)> {
    let parts: Vec<_> = request
        .header("authorization")
        .strip_prefix("AWS4-HMAC-SHA256 ")?
        .split(", ")
        .collect();
    let part = |name: &str| parts.iter().find_map(|part| part.strip_prefix(name));
    let (id, scope) = part("Credential=")?.split_once('/')?;
    let signed = part("SignedHeaders=")?;
    let (path, query) = request.path.split_once('?').unwrap_or((&request.path, ""));
    let mut query: Vec<_> = query.split('&').collect();
    query.sort_unstable();
    let sha = |text: &str| hex::encode(digest(&SHA256, text.as_bytes()));
    let headers = signed.split(';').fold(String::new(), |mut all, name| {
        writeln!(all, "{name}:{}", request.header(name)).unwrap();
        all
    });
    let canonical = [
        &request.method,
        &path.replace('%', "%25"),
        &query.join("&"),
        &headers,
        signed,
        &sha(&request.body),
    ]
    .join("\n");
    let text = [
        "AWS4-HMAC-SHA256",
        request.header("x-amz-date"),
        scope,
        &sha(&canonical),
    ]
    .join("\n");
    let secret = format!("AWS4{}", KEYS.iter().find(|(known, _)| *known == id)?.1).into_bytes();
    let sign = |key: Vec<u8>, text: &str| {
        hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, &key), text.as_bytes())
            .as_ref()
            .to_vec()
    };
    let signature = hex::encode(scope.split('/').chain([&*text]).fold(secret, sign));
    let [_, region, signed_for, _] = scope.split('/').collect::<Vec<_>>()[..] else {
        return None;
    };
    (part("Signature=")? == signature && signed_for == service)
        .then(|| (id.to_owned(), region.to_owned()))
}

/// Starts a stand-in for STS. It gives everyone the secret `STS-KEY`, with a session token that
/// counts the requests. A role named `guarded` needs the external id `agreed`.
pub async fn sts() -> Proxy {
    let sts = Proxy::to("").await;
    let mut sessions = 0;
    sts.rule(move |request| {
        let action = request.field("Action");
        let is_chained = !request.header("x-amz-security-token").is_empty();
        let policy = request.field("Policy");
        let is_allowed = |c: char| matches!(c, '\t' | '\n' | '\r' | ' '..='\u{ff}');
        let is_valid_policy = policy.chars().count() <= 2048 && policy.chars().all(is_allowed);
        let refusal = if action == "AssumeRole" && signer_of(request, "sts").is_none() {
            Some((403, "SignatureDoesNotMatch"))
        } else if !is_valid_policy || (is_chained && request.field("DurationSeconds").parse::<u32>().unwrap() > 3600) {
            Some((400, "ValidationError"))
        } else {
            (request.field("RoleArn").ends_with("/guarded") && request.field("ExternalId") != "agreed").then_some((403, "AccessDenied"))
        };
        if let Some((status, code)) = refusal {
            let error = format!("<Error><Type>Sender</Type><Code>{code}</Code><Message>arn:of:the:gateway may not</Message></Error>");
            return Some(Fault::Answer(status, format!("<ErrorResponse>{error}</ErrorResponse>")));
        }
        sessions += 1;
        let keys = format!(
            "<Credentials><AccessKeyId>a</AccessKeyId><SecretAccessKey>STS-KEY</SecretAccessKey>\
             <SessionToken>{sessions}</SessionToken><Expiration>2099-01-01T00:00:00Z</Expiration></Credentials>"
        );
        Some(Fault::Answer(200, format!("<{action}Response><{action}Result>{keys}</{action}Result></{action}Response>")))
    });
    sts
}
