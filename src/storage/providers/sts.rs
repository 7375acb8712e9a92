//! Short-lived S3 keys from STS, cut down by a session policy to some locations.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use aws_credential_types::Credentials;
use aws_sdk_sts::error::ProvideErrorMetadata;
use futures_util::future::try_join_all;
use icefront_core::catalog::{Location, Properties};
use icefront_core::error::ErrorKind;
use icefront_core::time::Millis;
use icefront_runtime::config::{self, text_file};
use icefront_upstream::aws::Aws;
use icefront_upstream::http::Http;
use serde_json::{Value, json};
use tokio::sync::OnceCell;

use super::{Issued, Purpose};

const MAX_POLICY: usize = 2048;
/// The most that STS gives to an identity which is itself a role.
const MAX_CHAINED: Duration = Duration::from_hours(1);
/// The least that STS gives.
const MIN_LIFETIME: Duration = Duration::from_mins(15);

#[derive(Clone)]
pub struct Sts {
    identity: Arc<Identity>,
    role: String,
}

struct Identity {
    settings: config::Sts,
    aws: Aws,
    client: OnceCell<aws_sdk_sts::Client>,
}

/// Such as `aws` or `aws-cn`.
fn partition(role: &str) -> &str {
    role.split(':').nth(1).unwrap_or("aws")
}

impl Sts {
    pub fn new(http: &Http, settings: &config::Sts) -> Self {
        let region = settings
            .region
            .as_deref()
            .unwrap_or(match partition(&settings.role_arn) {
                "aws-cn" => "cn-north-1",
                "aws-us-gov" => "us-gov-west-1",
                _ => "us-east-1",
            });
        let keys = settings
            .access_key_id
            .as_ref()
            .zip(settings.secret_access_key.as_ref());
        let keys =
            keys.map(|(id, secret)| Credentials::new(id, secret.expose(), None, None, "icefront"));
        let identity = Identity {
            settings: settings.clone(),
            aws: Aws::new(http, region, keys),
            client: OnceCell::new(),
        };
        Self {
            identity: identity.into(),
            role: settings.role_arn.clone(),
        }
    }

    pub fn assuming(&self, role: &str) -> Self {
        Self {
            identity: self.identity.clone(),
            role: role.to_owned(),
        }
    }

    pub fn region(&self) -> &str {
        &self.identity.aws.region
    }

    pub fn store(&self) -> Properties {
        let key = self.identity.settings.kms_key.iter();
        key.flat_map(|key| {
            [
                ("s3.sse.type".into(), "kms".into()),
                ("s3.sse.key".into(), key.clone()),
            ]
        })
        .collect()
    }

    /// As few sets of keys as the limit on a policy's length allows.
    pub(super) async fn keys<'a>(&self, purpose: Purpose<'a>) -> Result<Vec<Issued<'a>>> {
        let mut groups: Vec<Vec<&Location>> = Vec::new();
        for location in purpose
            .locations
            .iter()
            .filter(|location| location.in_s3().is_some())
        {
            let fits = |others: &[&Location]| {
                self.policy(&[others, &[location]].concat(), purpose).len() <= MAX_POLICY
            };
            ensure!(
                fits(&[]),
                ErrorKind::Unprocessable.with(format!(
                    "icefront can get no keys for {location}: it is too long for a session policy of STS. That has \
                     {MAX_POLICY} characters, holds a location twice, and takes six for each letter that is not ASCII"
                ))
            );
            match groups.last_mut().filter(|group| fits(group)) {
                Some(group) => group.push(location),
                None => groups.push(vec![location]),
            }
        }
        try_join_all(groups.into_iter().map(|group| self.assume(group, purpose))).await
    }

    async fn assume<'a>(
        &self,
        locations: Vec<&'a Location>,
        purpose: Purpose<'_>,
    ) -> Result<Issued<'a>> {
        let Identity {
            settings,
            aws,
            client,
        } = &*self.identity;
        let build = async || {
            let mut config = aws_sdk_sts::config::Builder::from(aws.sdk().await);
            if let Some(endpoint) = &settings.endpoint {
                config.set_endpoint_url(Some(endpoint.clone()));
            }
            aws_sdk_sts::Client::from_conf(config.build())
        };
        let client = client.get_or_init(build).await;
        // By the session's name, a role's trust policy can tell workspaces apart.
        let session = format!("icefront-{}", purpose.workspace);
        let policy = self.policy(&locations, purpose);
        let seconds = |lifetime: Duration| {
            let now = Millis::now();
            let left = purpose
                .end(lifetime)
                .since(now)
                .max(MIN_LIFETIME)
                .min(lifetime);
            i32::try_from(left.as_secs()).unwrap_or(i32::MAX)
        };

        let keys = if let Some(file) = &settings.web_identity_token_file {
            let request = client
                .assume_role_with_web_identity()
                .web_identity_token(text_file::read(file)?.trim());
            let request = request
                .role_arn(&self.role)
                .role_session_name(session)
                .policy(policy);
            request
                .duration_seconds(seconds(settings.lifetime))
                .send()
                .await
                .map_err(refusal)?
                .credentials
        } else {
            let is_chained = aws.credentials().await?.session_token().is_some();
            let lifetime = if is_chained {
                settings.lifetime.min(MAX_CHAINED)
            } else {
                settings.lifetime
            };
            let request = client.assume_role().set_external_id(
                settings
                    .external_id
                    .as_ref()
                    .map(|id| id.expose().to_owned()),
            );
            let request = request
                .role_arn(&self.role)
                .role_session_name(session)
                .policy(policy);
            request
                .duration_seconds(seconds(lifetime))
                .send()
                .await
                .map_err(refusal)?
                .credentials
        };
        let keys = keys.context("its answer holds no keys")?;
        Ok(Issued {
            locations,
            expires: Millis(keys.expiration.to_millis()?),
            id: keys.access_key_id,
            secret: keys.secret_access_key,
            session_token: keys.session_token,
        })
    }

    fn policy(&self, locations: &[&Location], purpose: Purpose<'_>) -> String {
        // AWS judges a listing by its bucket and the condition below. SeaweedFS takes its prefix for the resource.
        let mut actions = vec!["s3:GetObject", "s3:ListBucket"];
        if purpose.writes {
            actions.extend([
                "s3:PutObject",
                "s3:DeleteObject",
                "s3:AbortMultipartUpload",
                "s3:ListMultipartUploadParts",
            ]);
        }
        let (mut objects, mut listings) = (Vec::new(), BTreeMap::<String, Vec<String>>::new());
        for (bucket, prefix) in locations.iter().filter_map(|location| location.in_s3()) {
            let bucket = format!("arn:{}:s3:::{}", partition(&self.role), literal(bucket));
            let keys = if prefix.is_empty() {
                "*".to_owned()
            } else {
                format!("{}/*", literal(prefix))
            };
            objects.push(format!("{bucket}/{keys}"));
            listings.entry(bucket).or_default().push(keys);
        }
        let mut statements =
            vec![json!({"Effect": "Allow", "Action": actions, "Resource": objects})];
        statements.extend(listings.into_iter().map(|(bucket, keys)| {
            json!({
                "Effect": "Allow", "Action": ["s3:ListBucket"], "Resource": [bucket],
                "Condition": {"StringLike": {"s3:prefix": keys}},
            })
        }));
        statements.extend(self.use_of_kms(purpose));
        in_ascii(&json!({"Version": "2012-10-17", "Statement": statements}).to_string())
    }

    /// Lets S3, and nothing else, use the role's KMS keys for the objects above. A bucket may encrypt with a key that
    /// no setting names. Another vendor's STS may not know KMS, and is told of it only where it is known to be in use.
    fn use_of_kms(&self, purpose: Purpose<'_>) -> Option<Value> {
        let settings = &self.identity.settings;
        let is_aws = settings
            .endpoint
            .as_ref()
            .is_none_or(|endpoint| endpoint.contains(".amazonaws.com"));
        let is_in_use = settings.kms_key.is_some()
            || purpose
                .store
                .get("s3.sse.type")
                .is_some_and(|kind| kind.ends_with("kms"));
        let actions: BTreeSet<_> = ["kms:Decrypt"]
            .into_iter()
            .chain(purpose.writes.then_some("kms:GenerateDataKey"))
            .collect();
        (is_aws || is_in_use).then(|| {
            json!({
                "Effect": "Allow", "Action": actions, "Resource": ["*"],
                "Condition": {"StringLike": {"kms:ViaService": ["s3.*"]}},
            })
        })
    }
}

/// Callers are shown STS's code. Its message names the gateway's identity, and so is only for the log.
fn refusal(
    error: impl ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
) -> anyhow::Error {
    let shown = format!(
        "{}; icefront's log has more",
        error.code().unwrap_or("it gave no usable answer")
    );
    match error.message() {
        Some(message) => anyhow!(message.to_owned()).context(shown),
        None => anyhow::Error::new(error).context(shown),
    }
}

/// The same JSON with escapes for all but ASCII. STS takes no character past Latin-1 in a policy.
fn in_ascii(json: &str) -> String {
    let escaped = |unit: u16| match u8::try_from(unit) {
        Ok(byte) if byte.is_ascii() => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    json.encode_utf16().map(escaped).collect()
}

/// In a policy, `*` and `?` are wildcards and `$` begins a variable.
fn literal(text: &str) -> String {
    text.chars()
        .map(|c| {
            if matches!(c, '*' | '?' | '$') {
                format!("${{{c}}}")
            } else {
                c.to_string()
            }
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use icefront_core::catalog::ObjectId;

    use super::*;

    #[test]
    fn a_location_stays_text_in_a_policy_for_the_roles_partition() {
        let settings = config::Sts {
            role_arn: "arn:aws-cn:iam::1:role/r".into(),
            ..config::Sts::default()
        };
        let sts = Sts::new(
            &Http::new(
                &config::Upstream::default(),
                0,
                icefront_runtime::concurrency::Budget::new(0),
            )
            .unwrap(),
            &settings,
        );
        let location = Location::parse(r#"s3://lake/a*/"${aws:x}"#).unwrap();
        let purpose = Purpose {
            workspace: ObjectId::NONE,
            locations: &[],
            writes: false,
            until: None,
            store: &Properties::new(),
        };
        let policy: Value = serde_json::from_str(&sts.policy(&[&location], purpose)).unwrap();
        assert_eq!(
            policy["Statement"][0]["Resource"],
            json!([r#"arn:aws-cn:s3:::lake/a${*}/"${$}{aws:x}/*"#])
        );
        assert_eq!(
            (sts.region(), &policy["Statement"][2]["Action"]),
            ("cn-north-1", &json!(["kms:Decrypt"]))
        );
    }
}
