//! Gets short-lived S3 keys from STS, limited by a session policy to some locations.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use aws_credential_types::Credentials;
use aws_sdk_sts::Client;
use aws_sdk_sts::error::ProvideErrorMetadata;
use futures_util::future::try_join_all;
use icefront_core::catalog::{Location, Properties};
use icefront_core::error::ErrorKind;
use icefront_core::time::Millis;
use icefront_runtime::config::{self, text_file};
use icefront_upstream::aws::Aws;
use icefront_upstream::http::Http;
use tokio::sync::OnceCell;

use super::keys::{IssuedKeys, KeyScope};
use super::session_policy::{MAX_POLICY_LENGTH, SessionPolicy};

/// The longest session that STS gives to an identity which is itself a role.
const MAX_CHAINED_LIFETIME: Duration = Duration::from_hours(1);
/// The shortest session that STS gives.
const MIN_LIFETIME: Duration = Duration::from_mins(15);

/// A role, and the identity that assumes it.
#[derive(Clone)]
pub(in crate::storage) struct Sts {
    identity: Arc<Identity>,
    role_arn: String,
}

/// Who the gateway is to STS.
struct Identity {
    settings: config::Sts,
    aws: Aws,
    client: OnceCell<Client>,
}

impl Identity {
    /// The client of STS, which is made on first use.
    async fn client(&self) -> &Client {
        let build = async || {
            let mut config = aws_sdk_sts::config::Builder::from(self.aws.sdk().await);
            if let Some(endpoint) = &self.settings.endpoint {
                config.set_endpoint_url(Some(endpoint.clone()));
            }
            Client::from_conf(config.build())
        };
        self.client.get_or_init(build).await
    }
}

impl Sts {
    pub(super) fn new(http: &Http, settings: &config::Sts) -> Self {
        let default_region = match partition(&settings.role_arn) {
            "aws-cn" => "cn-north-1",
            "aws-us-gov" => "us-gov-west-1",
            _ => "us-east-1",
        };
        let region = settings.region.as_deref().unwrap_or(default_region);
        let keys = match (&settings.access_key_id, &settings.secret_access_key) {
            (Some(id), Some(secret)) => Some(Credentials::new(
                id,
                secret.expose(),
                None,
                None,
                "icefront",
            )),
            _ => None,
        };

        let identity = Identity {
            settings: settings.clone(),
            aws: Aws::new(http, region, keys),
            client: OnceCell::new(),
        };
        Self {
            identity: Arc::new(identity),
            role_arn: settings.role_arn.clone(),
        }
    }

    /// The same identity, assuming another role.
    pub(super) fn with_role(&self, role_arn: &str) -> Self {
        Self {
            identity: self.identity.clone(),
            role_arn: role_arn.to_owned(),
        }
    }

    pub(super) fn region(&self) -> &str {
        &self.identity.aws.region
    }

    /// The settings that have a client encrypt with the configured KMS key, if there is one.
    pub(super) fn store_settings(&self) -> Properties {
        let mut settings = Properties::new();
        if let Some(key) = &self.identity.settings.kms_key {
            settings.insert("s3.sse.type".to_owned(), "kms".to_owned());
            settings.insert("s3.sse.key".to_owned(), key.clone());
        }
        settings
    }

    /// Gets as few sets of keys as the limit on a policy's length allows.
    pub(super) async fn issue<'a>(&self, scope: KeyScope<'a>) -> Result<Vec<IssuedKeys<'a>>> {
        let groups = group_by_policy(&self.session_policy(scope), scope.locations)?;
        let sessions = groups
            .into_iter()
            .map(|locations| self.assume_role(locations, scope));
        try_join_all(sessions).await
    }

    /// Gets one set of keys, for locations that fit in one policy.
    async fn assume_role<'a>(
        &self,
        locations: Vec<&'a Location>,
        scope: KeyScope<'_>,
    ) -> Result<IssuedKeys<'a>> {
        let settings = &self.identity.settings;
        let client = self.identity.client().await;
        // By the session's name, a role's trust policy can tell workspaces apart.
        let session_name = format!("icefront-{}", scope.workspace);
        let policy = self.session_policy(scope).to_json(&locations);

        let keys = if let Some(token_file) = &settings.web_identity_token_file {
            let request = client
                .assume_role_with_web_identity()
                .web_identity_token(text_file::read(token_file)?.trim())
                .role_arn(&self.role_arn)
                .role_session_name(session_name)
                .policy(policy)
                .duration_seconds(session_seconds(scope, settings.lifetime));
            request.send().await.map_err(describe_failure)?.credentials
        } else {
            let own_keys = self.identity.aws.credentials().await?;
            let is_chained = own_keys.session_token().is_some();
            let lifetime = if is_chained {
                settings.lifetime.min(MAX_CHAINED_LIFETIME)
            } else {
                settings.lifetime
            };
            let external_id = settings.external_id.as_ref();
            let request = client
                .assume_role()
                .set_external_id(external_id.map(|id| id.expose().to_owned()))
                .role_arn(&self.role_arn)
                .role_session_name(session_name)
                .policy(policy)
                .duration_seconds(session_seconds(scope, lifetime));
            request.send().await.map_err(describe_failure)?.credentials
        };

        let keys = keys.context("its answer holds no keys")?;
        Ok(IssuedKeys {
            locations,
            expires: Millis(keys.expiration.to_millis()?),
            access_key_id: keys.access_key_id,
            secret_access_key: keys.secret_access_key,
            session_token: keys.session_token,
        })
    }

    fn session_policy(&self, scope: KeyScope<'_>) -> SessionPolicy<'_> {
        let settings = &self.identity.settings;
        let endpoint = settings.endpoint.as_ref();
        let is_aws = endpoint.is_none_or(|endpoint| endpoint.contains(".amazonaws.com"));
        let sse_type = scope.store_settings.get("s3.sse.type");
        let names_kms =
            settings.kms_key.is_some() || sse_type.is_some_and(|kind| kind.ends_with("kms"));
        SessionPolicy {
            partition: partition(&self.role_arn),
            writes: scope.writes,
            // Another vendor's STS may not know KMS, so it hears of KMS only where that is in use.
            uses_kms: is_aws || names_kms,
        }
    }
}

/// The partition that an ARN is in, such as `aws` or `aws-cn`.
fn partition(arn: &str) -> &str {
    arn.split(':').nth(1).unwrap_or("aws")
}

/// Splits the locations that are in S3 into groups, each of which fits in one session policy.
fn group_by_policy<'a>(
    policy: &SessionPolicy<'_>,
    locations: &'a [Location],
) -> Result<Vec<Vec<&'a Location>>> {
    let fits = |locations: &[&Location]| policy.to_json(locations).len() <= MAX_POLICY_LENGTH;
    let mut groups: Vec<Vec<&Location>> = Vec::new();
    for location in locations {
        if location.in_s3().is_none() {
            continue;
        }
        if !fits(&[location]) {
            bail!(ErrorKind::Unprocessable.with(format!(
                "icefront can get no keys for {location}: it is too long for a session policy of \
                 STS. That has {MAX_POLICY_LENGTH} characters, holds a location twice, and takes \
                 six for each letter that is not ASCII"
            )));
        }
        match groups.last_mut() {
            Some(group) if fits(&[group.as_slice(), &[location]].concat()) => group.push(location),
            _ => groups.push(vec![location]),
        }
    }
    Ok(groups)
}

/// How long a session to ask for: `lifetime`, or less if the caller's grants end sooner. It can
/// outlast those grants, since STS gives none shorter than [`MIN_LIFETIME`].
fn session_seconds(scope: KeyScope<'_>, lifetime: Duration) -> i32 {
    let now = Millis::now();
    let wanted = scope.expiry(lifetime).since(now);
    let duration = wanted.max(MIN_LIFETIME).min(lifetime);
    i32::try_from(duration.as_secs()).unwrap_or(i32::MAX)
}

/// Wraps an error of STS so that callers are shown only its code. Its message names the gateway's
/// identity, and so is only for the log.
fn describe_failure(
    error: impl ProvideErrorMetadata + std::error::Error + Send + Sync + 'static,
) -> anyhow::Error {
    let code = error.code().unwrap_or("it gave no usable answer");
    let shown = format!("{code}; icefront's log has more");
    match error.message() {
        Some(message) => anyhow!(message.to_owned()).context(shown),
        None => anyhow::Error::new(error).context(shown),
    }
}

#[cfg(test)]
mod tests {
    use icefront_core::catalog::ObjectId;
    use icefront_runtime::concurrency::Budget;
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_location_stays_text_in_a_policy_for_the_roles_partition() {
        let settings = config::Sts {
            role_arn: "arn:aws-cn:iam::1:role/r".into(),
            ..config::Sts::default()
        };
        let http = Http::new(&config::Upstream::default(), 0, Budget::new(0)).unwrap();
        let sts = Sts::new(&http, &settings);
        let location = Location::parse(r#"s3://lake/a*/"${aws:x}"#).unwrap();
        let scope = KeyScope {
            workspace: ObjectId::NONE,
            locations: &[],
            writes: false,
            until: None,
            store_settings: &Properties::new(),
        };

        let policy = sts.session_policy(scope).to_json(&[&location]);
        let policy: Value = serde_json::from_str(&policy).unwrap();
        assert_eq!(
            policy["Statement"][0]["Resource"],
            json!([r#"arn:aws-cn:s3:::lake/a${*}/"${$}{aws:x}/*"#])
        );
        assert_eq!(policy["Statement"][2]["Action"], json!(["kms:Decrypt"]));
        assert_eq!(sts.region(), "cn-north-1");
    }
}
