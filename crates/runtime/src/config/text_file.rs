//! Reads text and TOML files as people's editors save them, and reports mistakes by line without
//! quoting secrets.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// Reads a file in UTF-8, with or without a byte order mark, or in UTF-16 with one.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, encoding, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed {
        let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        bail!(
            "{}, line {line}: this is not {}; save the file as UTF-8",
            path.display(),
            encoding.name()
        );
    }
    Ok(text.into_owned())
}

/// The number of the line that has the byte at `offset`, counted from 1.
pub fn line_at(text: &str, offset: usize) -> usize {
    let before = text.bytes().take(offset);
    1 + before.filter(|byte| *byte == b'\n').count()
}

/// Says where a TOML mistake is without quoting its line, which may hold a secret.
pub fn locate_toml_error(path: &Path, text: &str, error: &toml::de::Error) -> anyhow::Error {
    let message = without_quoted_value(error.message());
    match error_line(text, error) {
        Some(line) => anyhow!("{}, line {line}: {message}", path.display()),
        None => anyhow!("{}: {message}", path.display()),
    }
}

/// Removes the string that serde quotes when one stands where none belongs. It may be a secret in
/// the wrong place.
pub(super) fn without_quoted_value(message: &str) -> String {
    if message.starts_with("invalid type: ")
        && let Some((_, expected)) = message.rsplit_once("\", expected")
    {
        return format!("invalid type: text, expected{expected}");
    }
    message.to_owned()
}

/// A character that word processors and chats put in the place of one of TOML's.
struct LookAlike {
    name: &'static str,
    /// What was meant.
    plain: &'static str,
}

impl LookAlike {
    fn of(character: char) -> Option<Self> {
        let (name, plain) = match character {
            '\u{a0}' | '\u{2007}' | '\u{202f}' => ("a no-break space", " "),
            '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => ("an invisible character", ""),
            '“' | '”' => ("a curly quote", "\""),
            '‘' | '’' => ("a curly quote", "'"),
            _ if character.is_whitespace() && !character.is_ascii() => ("a special space", " "),
            _ => return None,
        };
        Some(Self { name, plain })
    }
}

/// Points out the first look-alike on an error's line, if that line parses without look-alikes.
fn describe_look_alike(text: &str, error: &toml::de::Error) -> Option<String> {
    let line = error_line(text, error)?;
    let corrected = replace_look_alikes(text);
    if DeTable::parse(&corrected).is_err_and(|error| error_line(&corrected, &error) == Some(line)) {
        return None;
    }

    for (column, character) in (1..).zip(text.lines().nth(line - 1)?.chars()) {
        let Some(LookAlike { name, plain }) = LookAlike::of(character) else {
            continue;
        };
        let advice = if plain.is_empty() {
            "delete it".to_owned()
        } else {
            format!("type `{plain}` in its place")
        };
        let code = u32::from(character);
        return Some(format!(
            "line {line}: character {column} is {name} (U+{code:04X}); {advice}"
        ));
    }
    None
}

fn replace_look_alikes(text: &str) -> String {
    let mut corrected = String::new();
    for character in text.chars() {
        match LookAlike::of(character) {
            Some(look_alike) => corrected.push_str(look_alike.plain),
            None => corrected.push(character),
        }
    }
    corrected
}

fn error_line(text: &str, error: &toml::de::Error) -> Option<usize> {
    Some(line_at(text, error.span()?.start))
}

/// Parses TOML with its keys in lower case, keeping each one's place for later errors.
pub fn parse_toml<'t>(path: &Path, text: &'t str) -> Result<Spanned<DeTable<'t>>> {
    let mut table =
        DeTable::parse(text).map_err(|error| match describe_look_alike(text, &error) {
            Some(complaint) => anyhow!("{}, {complaint}", path.display()),
            None => locate_toml_error(path, text, &error),
        })?;
    lowercase_keys(table.get_mut()).map_err(|key| {
        let line = line_at(text, key.span().start);
        anyhow!(
            "{}, line {line}: `{}` is given twice, in different letter case",
            path.display(),
            key.get_ref()
        )
    })?;
    Ok(table)
}

/// Puts every key in lower case. The error is a key that then occurs twice.
fn lowercase_keys(table: &mut DeTable<'_>) -> Result<(), Spanned<String>> {
    for (mut key, mut value) in std::mem::take(table) {
        *key.get_mut() = key.get_ref().to_lowercase().into();
        lowercase_keys_in(value.get_mut())?;
        if table.contains_key(&key) {
            return Err(Spanned::new(key.span(), key.get_ref().to_string()));
        }
        table.insert(key, value);
    }
    Ok(())
}

fn lowercase_keys_in(value: &mut DeValue<'_>) -> Result<(), Spanned<String>> {
    match value {
        DeValue::Table(table) => lowercase_keys(table),
        DeValue::Array(items) => items
            .iter_mut()
            .try_for_each(|item| lowercase_keys_in(item.get_mut())),
        _ => Ok(()),
    }
}
