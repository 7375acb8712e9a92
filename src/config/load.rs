//! Lays `ICEFRONT__SECTION__KEY` variables over the config file.

use std::path::Path;

use anyhow::{Result, bail};
use serde::Deserialize;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{Config, text_file};

const PREFIX: &str = "ICEFRONT__";

struct Override {
    variable: String,
    value: String,
    /// A value is text, unless its setting turns out to want a number, a flag or a list.
    as_toml: bool,
}

impl Config {
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let text = file.map(text_file::read).transpose()?.unwrap_or_default();
        let variables =
            std::env::vars_os().filter_map(|(k, v)| Some((k.into_string().ok()?, v.into_string().ok()?)));
        Self::from_sources(file.unwrap_or(Path::new("settings")), &text, variables)
    }

    pub fn from_sources(
        path: &Path,
        text: &str,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self> {
        let mut overrides: Vec<Override> = variables
            .into_iter()
            .filter(|(variable, _)| variable.starts_with(PREFIX))
            .map(|(variable, value)| Override { variable, value, as_toml: false })
            .collect();
        // Each override gets a place of its own past the end of the file, by which an error names it.
        let first_place = text.len() + 1;
        loop {
            let mut table = text_file::parse_toml(path, text)?;
            for (place, one) in (first_place..).zip(&overrides) {
                one.lay_over(table.get_mut(), place);
            }
            let error = match Self::deserialize(toml::de::Deserializer::from(table)) {
                Ok(config) => return Ok(config),
                Err(error) => error,
            };
            let place = error.span().and_then(|span| span.start.checked_sub(first_place));
            match place.and_then(|place| overrides.get_mut(place)) {
                None => return Err(text_file::locate(path, text, &error)),
                Some(one) if !one.as_toml && error.message().starts_with("invalid type") => {
                    one.as_toml = true;
                }
                Some(one) => bail!("{}: {}", one.variable, error.message()),
            }
        }
    }
}

impl Override {
    fn lay_over<'t>(&'t self, mut table: &mut DeTable<'t>, place: usize) {
        let lower = self.variable[PREFIX.len()..].to_lowercase();
        let mut keys: Vec<_> =
            lower.split("__").map(|key| Spanned::new(place..place + 1, key.to_owned().into())).collect();
        let Some(last) = keys.pop() else { return };
        for key in keys {
            let empty = || Spanned::new(place..place + 1, DeValue::Table(DeTable::new()));
            let entry = table.entry(key).or_insert_with(empty);
            if !entry.get_ref().is_table() {
                *entry = empty();
            }
            let DeValue::Table(inner) = entry.get_mut() else { return };
            table = inner;
        }
        let parsed = Some(&self.value).filter(|_| self.as_toml).and_then(|value| DeValue::parse(value).ok());
        let mut value =
            parsed.unwrap_or_else(|| Spanned::new(0..0, DeValue::String(self.value.as_str().into())));
        move_to(&mut value, place);
        table.insert(last, value);
    }
}

fn move_to(value: &mut Spanned<DeValue<'_>>, place: usize) {
    let mut inner = std::mem::replace(value.get_mut(), DeValue::Boolean(false));
    match &mut inner {
        DeValue::Array(items) => items.iter_mut().for_each(|item| move_to(item, place)),
        DeValue::Table(table) => {
            for (key, mut item) in std::mem::take(table) {
                move_to(&mut item, place);
                table.insert(Spanned::new(place..place + 1, key.into_inner()), item);
            }
        }
        _ => {}
    }
    *value = Spanned::new(place..place + 1, inner);
}

#[cfg(test)]
mod tests {
    use super::super::Readers;
    use super::*;

    fn load(text: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
        let variables = variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
        Config::from_sources(Path::new("f.toml"), text, variables).map_err(|error| error.to_string())
    }

    #[test]
    fn variables_override_the_file_and_take_their_settings_type() {
        let variables = [
            ("ICEFRONT__UPSTREAM__TOKEN", "0123"),
            ("ICEFRONT__LIMITS__NESTING", "7"),
            ("ICEFRONT__ENV", "b"),
        ];
        let config = load("env = 'a'\r\n[Storage]\r\nREADERS = 'Sign-Only'\r\n", &variables).unwrap();
        assert_eq!(config.upstream.token.unwrap().expose(), "0123");
        assert_eq!((config.env.as_str(), config.limits.nesting), ("b", 7));
        assert_eq!(config.storage.readers, Some(Readers::SignOnly));
    }

    #[test]
    fn a_mistake_names_its_line_or_variable_and_no_secret() {
        assert!(
            load("\n[limits]\nnestin = 1", &[])
                .unwrap_err()
                .starts_with("f.toml, line 3: unknown field `nestin`")
        );
        let error = load("", &[("ICEFRONT__LIMITS__NESTING", "deep")]).unwrap_err();
        assert!(error.starts_with("ICEFRONT__LIMITS__NESTING: invalid type"), "{error}");
        let error = load("[upstream]\ntoken = \"hunter2", &[]).unwrap_err();
        assert!(error.starts_with("f.toml, line 2:") && !error.contains("hunter2"), "{error}");
    }

    #[test]
    fn files_open_as_windows_saves_them() {
        let dir = tempfile::tempdir().unwrap();
        let (secret, file) = (dir.path().join("secret"), dir.path().join("f.toml"));
        std::fs::write(&secret, "\u{feff}s3cret\r\n").unwrap();
        let text = format!("\u{feff}[upstream]\r\ntoken = {{ file = '{}' }}\r\n", secret.display());
        for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
            std::fs::write(&file, bytes).unwrap();
            let config = load(&text_file::read(&file).unwrap(), &[]).unwrap();
            assert_eq!(config.upstream.token.unwrap().expose(), "s3cret");
        }
    }
}
