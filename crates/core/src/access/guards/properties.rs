//! Checks on the properties that a caller sets.

use crate::catalog::{Container, Dataset, Properties};
use crate::error::{Error, Result};
use crate::ledger::rebase;

/// Prefixes of the table properties that configure a client.
///
/// Clients merge table properties into their own settings. With one of these, a writer could send
/// another reader's requests, token included, to a host of its choice, or have it load other code.
const CLIENT_SETTING_PREFIXES: &[&str] = &[
    "s3.",
    "signer.",
    "adls.",
    "gcs.",
    "oss.",
    "hdfs.",
    "hf.",
    "header.",
    "auth.",
    "rest.",
    "http-client.",
    "client.access-key",
    "client.secret-access-key",
    "client.session-token",
    "client.region",
    "client.role-",
    "client.profile-name",
    "client.factory",
    "client.credentials-provider",
    "client.refresh-credentials",
    "client.assume-role",
    "urn:ietf:params:oauth:",
];

/// Whole property names that configure a client, as [`CLIENT_SETTING_PREFIXES`] do.
const CLIENT_SETTING_KEYS: &[&str] = &[
    "py-io-impl",
    "io-impl",
    "metrics-reporter-impl",
    "encryption.kms-impl",
    "write.location-provider.impl",
    "write.py-location-provider.impl",
    "uri",
    "token",
    "credential",
    "oauth2-server-uri",
];

/// Whether a table property would configure the clients that read the table.
pub fn configures_client(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    CLIENT_SETTING_KEYS.contains(&key.as_str())
        || CLIENT_SETTING_PREFIXES
            .iter()
            .any(|prefix| key.starts_with(prefix))
}

/// Refuses table properties that would configure the clients that read the table.
pub fn refuse_client_settings<'k>(keys: impl IntoIterator<Item = &'k str>) -> Result<()> {
    for key in keys {
        if configures_client(key) {
            return Err(Error::bad_request(format!(
                "The property {key:?} would steer the client of everyone who reads this table. \
                 Set it in your engine's catalog settings instead"
            )));
        }
    }
    Ok(())
}

/// Refuses a value of one of icefront's own properties that would silently be ignored.
pub fn check_own_properties(properties: &Properties) -> Result<()> {
    match properties.get(Container::REBASE_APPENDS) {
        Some(value) => rebase::check_value(value),
        None => Ok(()),
    }
}

/// Refuses a change to [`Dataset::UNDROP_MARK`], which tells a restored Index to leave a table
/// alone.
pub fn refuse_undrop_mark<'k>(mut keys: impl Iterator<Item = &'k String>) -> Result<()> {
    if keys.any(|key| key == Dataset::UNDROP_MARK) {
        return Err(Error::bad_request(format!(
            "The property {:?} is icefront's own, and cannot be changed",
            Dataset::UNDROP_MARK
        )));
    }
    Ok(())
}
