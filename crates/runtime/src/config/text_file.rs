//! Reads files as people's editors save them.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

/// UTF-8 with or without a byte order mark, or UTF-16 with one.
pub fn read(path: &Path) -> Result<String> {
    let bytes = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    let (text, encoding, is_broken) = encoding_rs::UTF_8.decode(&bytes);
    if is_broken {
        let line = line_at(&text, text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0));
        bail!(
            "{}, line {line}: this is not {}; save the file as UTF-8",
            path.display(),
            encoding.name()
        );
    }
    Ok(text.into_owned())
}

pub fn line_at(text: &str, offset: usize) -> usize {
    1 + text
        .bytes()
        .take(offset)
        .filter(|byte| *byte == b'\n')
        .count()
}

/// Says where a TOML mistake is without quoting its line, which may hold a secret.
pub fn locate(path: &Path, text: &str, error: &toml::de::Error) -> anyhow::Error {
    let message = without_text(error.message());
    match error.span() {
        Some(span) => anyhow!(
            "{}, line {}: {message}",
            path.display(),
            line_at(text, span.start)
        ),
        None => anyhow!("{}: {message}", path.display()),
    }
}

/// serde quotes a text that stands where none belongs, and that may be a secret in the wrong place.
pub fn without_text(message: &str) -> String {
    match message
        .rsplit_once("\", expected")
        .filter(|_| message.starts_with("invalid type: "))
    {
        Some((_, expected)) => format!("invalid type: text, expected{expected}"),
        None => message.to_owned(),
    }
}

/// The name of a character that documents and chats put in the place of one of TOML's, and that one.
fn stands_for(character: char) -> Option<(&'static str, &'static str)> {
    match character {
        '\u{a0}' | '\u{2007}' | '\u{202f}' => Some(("a no-break space", " ")),
        '\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' => Some(("an invisible character", "")),
        '“' | '”' => Some(("a curly quote", "\"")),
        '‘' | '’' => Some(("a curly quote", "'")),
        _ if character.is_whitespace() && !character.is_ascii() => Some(("a special space", " ")),
        _ => None,
    }
}

/// Names such a character, if the line with the error is right without them.
fn look_alike(text: &str, error: &toml::de::Error) -> Option<String> {
    let line_of =
        |text: &str, error: &toml::de::Error| error.span().map(|span| line_at(text, span.start));
    let line = line_of(text, error)?;
    let plain = |character: char| {
        stands_for(character).map_or_else(|| character.to_string(), |(_, plain)| plain.to_owned())
    };
    let mended: String = text.chars().map(plain).collect();
    if DeTable::parse(&mended).is_err_and(|error| line_of(&mended, &error) == Some(line)) {
        return None;
    }
    let mut characters = text.lines().nth(line - 1)?.chars().zip(1..);
    characters.find_map(|(character, column)| {
        let (name, plain) = stands_for(character)?;
        let advice = if plain.is_empty() {
            "delete it".to_owned()
        } else {
            format!("type `{plain}` in its place")
        };
        Some(format!(
            "line {line}: character {column} is {name} (U+{:04X}); {advice}",
            u32::from(character)
        ))
    })
}

/// Parses TOML with its keys in lower case, keeping each one's place for later errors.
pub fn parse_toml<'t>(path: &Path, text: &'t str) -> Result<Spanned<DeTable<'t>>> {
    let mut table = DeTable::parse(text).map_err(|error| match look_alike(text, &error) {
        Some(complaint) => anyhow!("{}, {complaint}", path.display()),
        None => locate(path, text, &error),
    })?;
    lower_keys(table.get_mut()).map_err(|key| {
        let line = line_at(text, key.span().start);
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
        DeValue::Array(items) => items
            .iter_mut()
            .try_for_each(|item| lower_keys_in(item.get_mut())),
        _ => Ok(()),
    }
}
