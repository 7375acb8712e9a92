//! Makes an `object_store` client for a bucket, out of the storage settings that a catalog gives.
//!
//! Every client is given its credentials, so none looks for any on the gateway's machine.

use std::sync::Arc;
use std::time::Duration;

use icefront_core::catalog::{Location, Properties};
use icefront_runtime::concurrency::cache;
use icefront_runtime::config;
use icefront_upstream::http::Http;
use object_store::aws::AmazonS3Builder;
use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::list::PaginatedListStore;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};

use super::allowance::MAX_READ_BYTES;
use super::s3::{Regions, RemoteSigner, S3Bucket, Signing, is_label};
use super::transport::Transport;
use crate::fault::{FileError, Result};

const REGIONS_BYTES: u64 = 1 << 20;
const AZURE_DOMAINS: [&str; 4] = [
    ".core.windows.net",
    ".core.chinacloudapi.cn",
    ".core.usgovcloudapi.net",
    ".fabric.microsoft.com",
];

/// How a request is tried again after no answer, a 429 or a 5xx.
const RETRIES: RetryConfig = RetryConfig {
    max_retries: 4,
    retry_timeout: Duration::from_mins(1),
    backoff: BackoffConfig {
        init_backoff: Duration::from_millis(50),
        max_backoff: Duration::from_secs(1),
        base: 3.0,
    },
};

/// What the clients of all buckets share.
#[derive(Clone)]
pub struct Buckets {
    http: Http,
    regions: Arc<Regions>,
}

/// A client of one bucket or container.
#[derive(Clone)]
pub(crate) struct Bucket {
    pub objects: Arc<dyn ObjectStore>,
    pub listings: Arc<dyn PaginatedListStore>,
    pub takes_suffix_ranges: bool,
}

impl Bucket {
    fn new(
        client: object_store::Result<impl ObjectStore + PaginatedListStore>,
        takes_suffix_ranges: bool,
    ) -> Result<Self> {
        // The library's error may quote a key.
        let unusable = |_| unreachable("the table's storage settings cannot be used");
        let client = Arc::new(client.map_err(unusable)?);
        Ok(Self {
            objects: client.clone(),
            listings: client,
            takes_suffix_ranges,
        })
    }
}

impl Buckets {
    pub fn new(http: &Http, limits: &config::Files) -> Self {
        let max_answer = limits.max_file.as_u64().max(MAX_READ_BYTES);
        let regions = cache(REGIONS_BYTES, |_, _| size_of::<[String; 8]>());
        Self {
            http: http.with_max_body(usize::try_from(max_answer).unwrap_or(usize::MAX)),
            regions: Arc::new(regions),
        }
    }

    /// Fails unless a location is in a kind of object store that there is a client for.
    pub(crate) fn check_known(location: &Location) -> Result<()> {
        match location.parts().0 {
            "s3" | "gs" | "abfss" | "wasbs" => Ok(()),
            _ => Err(unreachable(
                "icefront reads only local files, S3, Google Cloud Storage and Azure",
            )),
        }
    }

    /// A client for the bucket of `location`. Nothing is sent yet.
    pub(crate) fn open(
        &self,
        location: &Location,
        settings: &Properties,
        signer: Option<Arc<dyn RemoteSigner>>,
    ) -> Result<Bucket> {
        Self::check_known(location)?;
        match location.parts() {
            ("s3", bucket, _) => self.open_s3(bucket, settings, signer),
            ("gs", bucket, _) => self.open_gcs(bucket, settings),
            (_, authority, _) => self.open_azure(authority, settings),
        }
    }

    fn transport(&self, s3: Option<S3Bucket>) -> Transport {
        Transport {
            http: self.http.clone(),
            s3: s3.map(Arc::new),
        }
    }

    fn open_s3(
        &self,
        name: &str,
        settings: &Properties,
        signer: Option<Arc<dyn RemoteSigner>>,
    ) -> Result<Bucket> {
        let signing = Signing::choose(settings, signer).ok_or_else(|| {
            unreachable(
                "the upstream neither vends keys nor signs for the table, \
                 and icefront has no storage keys of its own",
            )
        })?;
        let bucket = S3Bucket::new(name, settings, signing, self.regions.clone());

        // The transport addresses and signs each request, so the library gets stand-ins for both.
        let mut builder = AmazonS3Builder::new()
            .with_bucket_name(name)
            .with_endpoint("https://bucket.invalid")
            .with_virtual_hosted_style_request(true)
            .with_access_key_id("unused")
            .with_secret_access_key("unused")
            .with_skip_signature(true)
            .with_disable_bulk_delete(true)
            .with_retry(RETRIES)
            .with_http_connector(self.transport(Some(bucket)));

        let encryption = settings.get("s3.sse.type").map(|kind| kind.to_lowercase());
        let key = settings.get("s3.sse.key");
        builder = match (encryption.as_deref(), key) {
            (None | Some("none"), _) => builder,
            (Some("kms"), Some(key)) => builder.with_sse_kms_encryption(key),
            (Some("dsse-kms"), Some(key)) => builder.with_dsse_kms_encryption(key),
            (Some("custom"), Some(key)) => builder.with_ssec_encryption(key),
            (Some("kms"), None) => with_default_key(builder, "aws:kms"),
            (Some("dsse-kms"), None) => with_default_key(builder, "aws:kms:dsse"),
            (Some("s3"), _) => with_default_key(builder, "AES256"),
            (Some(other), _) => {
                return Err(unreachable(&format!(
                    "icefront cannot use s3.sse.type {other:?} as the upstream gives it"
                )));
            }
        };
        Bucket::new(builder.build(), true)
    }

    fn open_gcs(&self, name: &str, settings: &Properties) -> Result<Bucket> {
        let token = settings.get("gcs.oauth2.token").ok_or_else(no_keys)?;
        if settings.contains_key("gcs.encryption-key") {
            return Err(unreachable("icefront cannot use gcs.encryption-key"));
        }
        let mut builder = GoogleCloudStorageBuilder::new()
            .with_bucket_name(name)
            .with_bearer_token(token)
            .with_disable_bulk_delete(true)
            .with_retry(RETRIES)
            .with_http_connector(self.transport(None));
        if let Some(host) = settings.get("gcs.service.host") {
            builder = builder.with_base_url(host.trim_end_matches('/'));
        }
        Bucket::new(builder.build(), true)
    }

    /// `authority` is `container@account.dfs.core.windows.net`, or its like.
    fn open_azure(&self, authority: &str, settings: &Properties) -> Result<Bucket> {
        let (container, host) = authority.split_once('@').unwrap_or_default();
        let account = host.split('.').next().unwrap_or_default();
        if !is_label(container) || !is_label(account) {
            return Err(unreachable("the table's location names no Azure container"));
        }
        let of_account = |setting: &str| {
            [host, account]
                .iter()
                .find_map(|name| settings.get(&format!("{setting}.{name}")))
        };

        // Iceberg's `connection-string` holds an endpoint. A writer can choose a location's host,
        // so with no such setting, that must be Azure's own.
        let given = of_account("adls.connection-string").filter(|text| text.starts_with("http"));
        let is_azures = AZURE_DOMAINS.iter().any(|domain| host.ends_with(domain))
            && host.split('.').all(is_label);
        let endpoint = given
            .cloned()
            .or(is_azures.then(|| format!("https://{host}")))
            .ok_or_else(|| unreachable("the table's location is on no host of Azure's"))?
            .replacen(".dfs.", ".blob.", 1);
        let token = of_account("adls.sas-token")
            .or(settings.get("adls.sas-token"))
            .ok_or_else(no_keys)?;
        let builder = MicrosoftAzureBuilder::new()
            .with_account(account)
            .with_container_name(container)
            .with_endpoint(endpoint)
            .with_config(AzureConfigKey::SasKey, token)
            .with_retry(RETRIES)
            .with_http_connector(self.transport(None));
        Bucket::new(builder.build(), false)
    }
}

/// Has S3 encrypt with the key that it keeps for this kind of encryption.
fn with_default_key(builder: AmazonS3Builder, kind: &str) -> AmazonS3Builder {
    let setting = "aws_server_side_encryption".parse();
    builder.with_config(setting.expect("object_store has this setting"), kind)
}

fn no_keys() -> FileError {
    unreachable("the upstream vends no token for the table")
}

fn unreachable(reason: &str) -> FileError {
    FileError::Unreachable(reason.to_owned())
}
