//! The storage settings that may pass from the upstream to a client.
//!
//! The lists cover each of Iceberg's `FileIO`s in Java, Python, Go and Rust. A setting that is in
//! no list here is dropped.

use icefront_core::catalog::Properties;

/// Says whether the client or the server plans a scan.
pub(super) const PLANNING_MODE: &str = "scan-planning-mode";

/// Settings that say where and what the store is. One that ends in a dot stands for all that begin
/// with it.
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
    PLANNING_MODE,
];

/// The starts of the settings for keys that last until they are withdrawn, and for the id and the
/// expiry of any keys.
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

/// The starts of the settings for keys that expire.
const TEMPORARY_KEYS: &[&str] = &[
    "s3.session-token",
    "client.session-token",
    "client.security-token",
    "gcs.oauth2.token",
    "adls.sas-token",
    "adls.token",
];

/// Settings for encryption. The key of SSE-KMS is only a name. The others are secrets, but readers
/// need them, and they give no access by themselves.
const ENCRYPTION: &[&str] = &[
    "s3.sse.key",
    "s3.sse.md5",
    "gcs.decryption-key",
    "gcs.encryption-key",
];

/// Settings that turn remote signing on.
const SIGNING: &[&str] = &["s3.signer", "s3.remote-signing-enabled"];

/// Settings that give the path of the remote signer. The upstream's never reach a client.
pub(super) const SIGNER_ENDPOINTS: [&str; 2] = ["s3.signer.endpoint", "signer.endpoint"];

/// The setting that names the kind of server-side encryption.
pub(super) const SSE_TYPE: &str = "s3.sse.type";

/// Whether any caller may have a setting, given the value of [`SSE_TYPE`] beside it.
pub(super) fn is_public(name: &str, sse_type: Option<&String>) -> bool {
    let is_listed = PUBLIC
        .iter()
        .any(|listed| name == *listed || (listed.ends_with('.') && name.starts_with(listed)));
    is_listed || names_kms_key(name, sse_type)
}

/// Whether a setting names a key in KMS. A client that is told `kms` and no key has S3 encrypt with
/// another key, so it needs the name. Under SSE-C, the same setting is the secret itself.
fn names_kms_key(name: &str, sse_type: Option<&String>) -> bool {
    let is_kms = |kind: &String| kind.to_ascii_lowercase().ends_with("kms");
    name == "s3.sse.key" && sse_type.is_some_and(is_kms)
}

/// Whether a setting is part of some storage keys.
pub(super) fn is_key(name: &str) -> bool {
    is_temporary_key(name) || KEYS.iter().any(|start| name.starts_with(start))
}

/// Whether a setting is part of some storage keys that expire.
pub(super) fn is_temporary_key(name: &str) -> bool {
    // `adls.token-credential-provider` is no key: it names a class to load.
    TEMPORARY_KEYS.iter().any(|start| name.starts_with(start)) && !name.contains("provider")
}

pub(super) fn is_for_encryption(name: &str) -> bool {
    ENCRYPTION.contains(&name)
}

pub(super) fn is_for_signing(name: &str) -> bool {
    SIGNING.contains(&name)
}

/// Whether there are storage keys among some settings.
pub(super) fn has_keys(settings: &Properties) -> bool {
    settings.keys().any(|name| is_key(name))
}

/// Whether some settings turn remote signing on.
pub(super) fn enables_signing(settings: &Properties) -> bool {
    let enabled = settings.get("s3.remote-signing-enabled");
    settings.contains_key("s3.signer") || enabled.is_some_and(|value| value == "true")
}

/// Adds the settings by which Java's client and `PyIceberg` know to use remote signing.
pub(super) fn turn_signing_on(settings: &mut Properties) {
    for (name, value) in SIGNING.iter().zip(["S3V4RestSigner", "true"]) {
        settings.entry((*name).to_owned()).or_insert(value.into());
    }
}

/// The settings in the upstream's `/v1/config` that any caller may have.
pub fn public_config(settings: &Properties) -> Properties {
    let mut public = settings.clone();
    public.retain(|name, _| is_public(name, settings.get(SSE_TYPE)));
    public
}
