//! Reads files as people's editors save them.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// UTF-8 with or without a byte order mark, or UTF-16 with one.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let utf16 = |rest: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = rest.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16(&units).with_context(|| format!("{} is broken UTF-16", path.display()))
    };
    match &bytes[..] {
        [0xFF, 0xFE, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xFE, 0xFF, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, rest @ ..] | rest => {
            std::str::from_utf8(rest).map(str::to_owned).map_err(|error| {
                anyhow!(
                    "{}, line {}: this is not UTF-8; save the file as UTF-8",
                    path.display(),
                    line_at(rest, error.valid_up_to())
                )
            })
        }
    }
}

pub fn line_at(text: &[u8], offset: usize) -> usize {
    text[..offset.min(text.len())].split(|byte| *byte == b'\n').count()
}

/// Says where a TOML mistake is without quoting its line, which may hold a secret.
pub fn locate(path: &Path, text: &str, error: &toml::de::Error) -> anyhow::Error {
    match error.span() {
        Some(span) => {
            anyhow!("{}, line {}: {}", path.display(), line_at(text.as_bytes(), span.start), error.message())
        }
        None => anyhow!("{}: {}", path.display(), error.message()),
    }
}

/// Parses TOML with its keys in lower case, keeping each one's place for later errors.
pub fn parse_toml<'t>(path: &Path, text: &'t str) -> Result<Spanned<DeTable<'t>>> {
    let mut table = DeTable::parse(text).map_err(|error| locate(path, text, &error))?;
    lower_keys(table.get_mut()).map_err(|key| {
        let line = line_at(text.as_bytes(), key.span().start);
        anyhow!(
            "{}, line {line}: `{}` is given twice, in different letter case",
            path.display(),
            key.get_ref()
        )
    })?;
    Ok(table)
}

fn lower_keys(table: &mut DeTable<'_>) -> Result<(), Spanned<String>> {
    for (mut key, mut value) in std::mem::take(table) {
        *key.get_mut() = key.get_ref().to_lowercase().into();
        lower_keys_in(value.get_mut())?;
        if table.contains_key(&key) {
            return Err(Spanned::new(key.span(), key.get_ref().to_string()));
        }
        table.insert(key, value);
    }
    Ok(())
}

fn lower_keys_in(value: &mut DeValue<'_>) -> Result<(), Spanned<String>> {
    match value {
        DeValue::Table(table) => lower_keys(table),
        DeValue::Array(items) => items.iter_mut().try_for_each(|item| lower_keys_in(item.get_mut())),
        _ => Ok(()),
    }
}
