//! Decides which of the upstream's storage settings a caller gets in each mode.

use icefront_core::catalog::Properties;
use icefront_core::protocol::loaded::StorageSettings;
use icefront_upstream::Warehouse;

use crate::storage::allowed::{
    SIGNER_ENDPOINTS, SSE_TYPE, enables_signing, has_keys, is_for_encryption, is_for_signing,
    is_key, is_public, turn_signing_on,
};
use crate::storage::mode::StorageMode;

/// The upstream's storage settings, cut down for one mode.
pub(super) struct Filtered {
    /// What the caller gets.
    pub settings: StorageSettings,
    /// What the gateway keeps for itself: the public settings, and the upstream's signer.
    pub hints: Properties,
    /// Whether the caller is told to use remote signing.
    pub uses_signing: bool,
}

/// Adds the warehouse's settings to those that came with a table, and drops what `mode` forbids.
pub(super) fn filter(
    mode: StorageMode,
    mut settings: StorageSettings,
    warehouse: &Warehouse,
) -> Filtered {
    let inherited = inherited_settings(mode, &settings, warehouse);
    settings.config.extend(inherited.clone());
    if settings.signing.is_some() {
        turn_signing_on(&mut settings.config);
    }

    let sse_type = settings.config.get(SSE_TYPE).cloned();
    let is_public = |name: &str| is_public(name, sse_type.as_ref());
    let mut hints = settings.config.clone();
    hints.retain(|name, _| {
        is_public(name) || is_for_signing(name) || SIGNER_ENDPOINTS.contains(&name.as_str())
    });

    let gets_upstream_keys = matches!(
        mode,
        StorageMode::Full(_) | StorageMode::Gateway | StorageMode::ReaderIdentity(_)
    );
    let may_sign = gets_upstream_keys || mode == StorageMode::SignOnly;
    let uses_signing = may_sign && enables_signing(&settings.config);
    let is_allowed = |name: &str| {
        is_public(name)
            || (mode != StorageMode::NoAccess && is_for_encryption(name))
            || (gets_upstream_keys && is_key(name))
            || (uses_signing && is_for_signing(name))
    };
    settings.config.retain(|name, _| is_allowed(name));
    for credential in &mut settings.credentials {
        credential.config.retain(|name, _| is_allowed(name));
    }

    // DuckDB takes an entry with no keys for anonymous access, in place of the user's own secret.
    settings
        .credentials
        .retain(|credential| has_keys(&credential.config));

    // A client that uses access of its own gets the warehouse's public settings from `/v1/config`,
    // where its own settings can outrank them.
    let gets_access =
        uses_signing || matches!(mode, StorageMode::OwnKeys(_)) || settings.maps().any(has_keys);
    if !gets_access {
        let is_in_v1_config = |name: &str| is_public(name) && inherited.contains_key(name);
        settings.config.retain(|name, _| !is_in_v1_config(name));
    }

    Filtered {
        settings,
        hints,
        uses_signing,
    }
}

/// The settings in the upstream's `/v1/config` that apply to a table, which does not set them.
fn inherited_settings(
    mode: StorageMode,
    table: &StorageSettings,
    warehouse: &Warehouse,
) -> Properties {
    let mut inherited = warehouse.defaults.clone();
    inherited.extend(warehouse.overrides.clone());

    // The warehouse's encryption key is for its own kind of encryption. A key of SSE-C must not
    // pass for the name of a key in KMS.
    let table_sse_type = table.config.get(SSE_TYPE);
    if table_sse_type.is_some() && table_sse_type != inherited.get(SSE_TYPE) {
        inherited.retain(|name, _| !name.starts_with("s3.sse."));
    }

    // Storage keys there were given to the gateway's identity, and yield to any of the table's.
    let inherits_keys =
        matches!(mode, StorageMode::Full(_) | StorageMode::Gateway) && !table.maps().any(has_keys);
    inherited
        .retain(|name, _| !table.config.contains_key(name) && (inherits_keys || !is_key(name)));
    inherited
}
