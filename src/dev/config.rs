//! The config that `dev` runs with, and that other commands use to share its Index and upstream.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use icefront_core::protocol::path::encode;
use icefront_runtime::config::{Config, Readers, text_file};
use serde_json::Value;

/// Fills in what is not set with the defaults of `dev`, whose data is in `dir`.
pub(super) fn with_defaults(mut config: Config, dir: &Path) -> Result<Config> {
    let file = std::path::absolute(dir.join("index.sqlite"))?;
    let segments: Vec<_> = file
        .to_string_lossy()
        .split('/')
        .map(|segment| encode(segment).into_owned())
        .collect();
    config
        .index
        .url
        .get_or_insert_with(|| format!("sqlite://{}", segments.join("/")).into());
    config.storage.readers.get_or_insert(Readers::SignOnly);
    if config.files.local.is_empty() {
        config.files.local.push("/".into());
    }
    if config.env.is_empty() {
        "dev".clone_into(&mut config.env);
    }
    Ok(config)
}

/// The config by which another command can share the Index and upstream of a running `dev`.
pub fn config_of_running(dir: &Path) -> Result<Config> {
    let saved = text_file::read(&dir.join("upstream.json"))
        .context("is `icefront dev` running with this --data-dir?")?;
    let saved: Value = serde_json::from_str(&saved)?;
    let mut config = Config::load(None)?;
    ensure!(
        config.index.url.is_some() || dir.join("index.sqlite").exists(),
        "this `dev` has another Index; give its URL in ICEFRONT__INDEX__URL"
    );

    config.upstream.uri = saved["uri"].as_str().unwrap_or_default().into();
    if let Some(token) = saved["token"].as_str() {
        config.upstream.token = Some(token.to_owned().into());
    }
    with_defaults(config, dir)
}
