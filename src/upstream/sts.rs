//! Short-lived S3 keys from `AssumeRole`, cut down by a policy to some locations.

use std::time::SystemTime;

use aws_credential_types::Credentials;
use http::HeaderMap;
use serde::Deserialize;
use serde_json::json;

use super::Failure;
use super::http::{FORM, Http, form};
use super::s3::Signer;
use crate::config::{Sts, text_file};
use crate::model::{Location, Millis, ObjectId, Properties};

#[derive(Deserialize)]
struct Response {
    #[serde(rename = "AssumeRoleResult", alias = "AssumeRoleWithWebIdentityResult")]
    result: Assumed,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Assumed {
    credentials: Keys,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Keys {
    access_key_id: String,
    secret_access_key: String,
    session_token: String,
    expiration: String,
}

/// What keys are for.
#[derive(Clone, Copy)]
pub struct Purpose<'a> {
    /// It names the session, by which a role's trust policy can tell workspaces apart.
    pub workspace: ObjectId,
    pub locations: &'a [Location],
    pub writes: bool,
}

/// Keys for the S3 locations among those of `purpose` and for nothing else, as Iceberg's `s3.` settings.
pub async fn keys(http: &Http, settings: &Sts, purpose: Purpose<'_>) -> Result<Properties, Failure> {
    let failed = |cause: &dyn std::fmt::Display| Failure::never_sent(&format!("STS: {cause:#}"));
    let url = settings
        .endpoint
        .clone()
        .unwrap_or_else(|| format!("https://sts.{}.amazonaws.com/", settings.region));
    let (policy, seconds) = (policy(&settings.role_arn, purpose), settings.lifetime.as_secs().to_string());
    let session = format!("icefront-{}", purpose.workspace);
    let fields = [
        ("Version", "2011-06-15"),
        ("RoleArn", &settings.role_arn),
        ("RoleSessionName", &session),
        ("DurationSeconds", &seconds),
        ("Policy", &policy),
    ];
    let (headers, body) = if let Some(path) = &settings.web_identity_token_file {
        let token = text_file::read(path).map_err(|error| failed(&error))?;
        let own = [("Action", "AssumeRoleWithWebIdentity"), ("WebIdentityToken", token.trim())];
        (HeaderMap::new(), form(own.into_iter().chain(fields)))
    } else {
        let body = form([("Action", "AssumeRole")].into_iter().chain(fields));
        let id = settings.access_key_id.as_deref().unwrap_or_default();
        let secret = settings.secret_access_key.as_ref().map_or("", |secret| secret.expose());
        let signer = Signer {
            keys: Credentials::new(id, secret, None, None, "icefront"),
            region: &settings.region,
            service: "sts",
        };
        (signer.headers("POST", &url, FORM, body.as_bytes()).map_err(|error| failed(&error))?, body)
    };
    let reply = http.post_form(&url, headers, body).await?;
    let text = String::from_utf8_lossy(&reply.body);
    if !reply.status.is_success() {
        let code =
            text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map_or("", |(code, _)| code);
        return Err(failed(&format_args!("{} {code}", reply.status)));
    }
    let keys = quick_xml::de::from_str::<Response>(&text)
        .map_err(|_| failed(&"its answer holds no keys"))?
        .result
        .credentials;
    let expires = humantime::parse_rfc3339(&keys.expiration)
        .ok()
        .and_then(|at| at.duration_since(SystemTime::UNIX_EPOCH).ok());
    let expires = expires.map_or(Millis::now() + settings.lifetime, |since_1970| Millis(0) + since_1970);
    Ok(Properties::from([
        ("s3.access-key-id".to_owned(), keys.access_key_id),
        ("s3.secret-access-key".to_owned(), keys.secret_access_key),
        ("s3.session-token".to_owned(), keys.session_token),
        ("s3.session-token-expires-at-ms".to_owned(), expires.0.to_string()),
    ]))
}

fn policy(role_arn: &str, Purpose { locations, writes, .. }: Purpose<'_>) -> String {
    // AWS judges a listing by its bucket and the condition below. SeaweedFS takes its prefix for the resource.
    let mut actions = vec!["s3:GetObject", "s3:ListBucket"];
    if writes {
        actions.extend([
            "s3:PutObject",
            "s3:DeleteObject",
            "s3:AbortMultipartUpload",
            "s3:ListMultipartUploadParts",
        ]);
    }
    let partition = role_arn.split(':').nth(1).unwrap_or("aws");
    let statements = locations.iter().filter_map(Location::in_s3).flat_map(|(bucket, prefix)| {
        let bucket = format!("arn:{partition}:s3:::{}", literal(bucket));
        let keys = if prefix.is_empty() { "*".to_owned() } else { format!("{}/*", literal(prefix)) };
        [
            json!({"Effect": "Allow", "Action": actions, "Resource": [format!("{bucket}/{keys}")]}),
            json!({
                "Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [bucket],
                "Condition": {"StringLike": {"s3:prefix": [keys]}},
            }),
        ]
    });
    json!({"Version": "2012-10-17", "Statement": statements.collect::<Vec<_>>()}).to_string()
}

/// In a policy, `*` and `?` are wildcards and `$` begins a variable.
fn literal(text: &str) -> String {
    text.chars()
        .map(|c| if matches!(c, '*' | '?' | '$') { format!("${{{c}}}") } else { c.to_string() })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_location_stays_text_in_a_policy() {
        let location = Location::parse(r#"s3://lake/a*/"${aws:x}"#).unwrap();
        let purpose = Purpose { workspace: ObjectId::NONE, locations: &[location], writes: false };
        let policy: serde_json::Value =
            serde_json::from_str(&policy("arn:aws-cn:iam::1:role/r", purpose)).unwrap();
        assert_eq!(
            policy["Statement"][0]["Resource"],
            json!([r#"arn:aws-cn:s3:::lake/a${*}/"${$}{aws:x}/*"#])
        );
    }
}
