//! The storage settings that may pass from the upstream to a client, for each of Iceberg's `FileIO`s in Java, Python,
//! Go and Rust. Anything that is in no list here is dropped.

use icefront_core::catalog::Properties;

/// Settings that say where and what the store is. One that ends in a dot stands for all that begin with it.
const PUBLIC: &[&str] = &[
    "region",
    "client.region",
    "client.legacy-md5-plugin-enabled",
    "s3.region",
    "s3.endpoint",
    "s3.path-style-access",
    "s3.force-virtual-addressing",
    "s3.acceleration-enabled",
    "s3.access-points.",
    "s3.acl",
    "s3.checksum-enabled",
    "s3.chunked-encoding-enabled",
    "s3.cross-region-access-enabled",
    "s3.delete-enabled",
    "s3.delete.batch-size",
    "s3.delete.tags.",
    "s3.directory-bucket.list-prefix-as-directory",
    "s3.dualstack-enabled",
    "s3.multipart.",
    "s3.sse.type",
    "s3.use-arn-region-enabled",
    "s3.write.storage-class",
    "s3.write.tags.",
    "gcs.project-id",
    "gcs.service.host",
    "gcs.service.path",
    "gcs.bucket",
    "gcs.default-bucket-location",
    "gcs.no-auth",
    "gcs.requester-pays",
    "gcs.user-project",
    "adls.account-host",
    "adls.account-name",
    "adls.auth.shared-key.account.name",
    "adls.blob-storage-authority",
    "adls.blob-storage-scheme",
    "adls.dfs-storage-authority",
    "adls.dfs-storage-scheme",
    "oss.endpoint",
    "ecs.s3.endpoint",
    "io-impl",
    "py-io-impl",
    "scan-planning-mode",
];

/// Keys that last until they are withdrawn, and the ids and expiry of any, by the start of their names.
const KEYS: &[&str] = &[
    "s3.access-key-id",
    "s3.secret-access-key",
    "client.access-key-",
    "client.secret-access-key",
    "adls.account-key",
    "adls.auth.shared-key.account.key",
    "adls.connection-string",
    "oss.access-key-",
    "ecs.s3.access-key-id",
    "ecs.s3.secret-access-key",
    "expiration-time",
];

/// Keys that end by themselves, by the start of their names.
const TEMPORARY: &[&str] = &[
    "s3.session-token",
    "client.session-token",
    "client.security-token",
    "gcs.oauth2.token",
    "adls.sas-token",
    "adls.token",
];

/// The key of SSE-KMS is only a name. The others are secrets that readers need all the same, and give no access.
const ENCRYPTION: &[&str] = &[
    "s3.sse.key",
    "s3.sse.md5",
    "gcs.decryption-key",
    "gcs.encryption-key",
];

pub const SSE_TYPE: &str = "s3.sse.type";

pub fn is_public(name: &str) -> bool {
    PUBLIC
        .iter()
        .any(|one| name == *one || (one.ends_with('.') && name.starts_with(one)))
}

pub fn is_key(name: &str) -> bool {
    is_temporary(name) || KEYS.iter().any(|start| name.starts_with(start))
}

/// `adls.token-credential-provider` names a class to load.
pub fn is_temporary(name: &str) -> bool {
    TEMPORARY.iter().any(|start| name.starts_with(start)) && !name.contains("provider")
}

pub fn is_for_encryption(name: &str) -> bool {
    ENCRYPTION.contains(&name)
}

/// Whether a setting names a key in KMS, under this `s3.sse.type`. A client that says `kms` and no key has S3 encrypt
/// with another one. Under SSE-C, the same setting is the secret itself.
pub fn is_kms_key(name: &str, sse_type: Option<&String>) -> bool {
    let is_kms = |kind: &String| kind.to_ascii_lowercase().ends_with("kms");
    name == "s3.sse.key" && sse_type.is_some_and(is_kms)
}

/// What any caller may have of the settings in the upstream's `/v1/config`.
pub fn for_every_client(settings: &Properties) -> Properties {
    let mut allowed = settings.clone();
    allowed.retain(|name, _| is_public(name) || is_kms_key(name, settings.get(SSE_TYPE)));
    allowed
}
