//! Loads the settings from the config file, and from `ICEFRONT__SECTION__KEY` variables, which
//! override it.

use std::path::Path;

use anyhow::{Result, anyhow};
use figment::providers::Serialized;
use figment::value::{Dict, Map, Value};
use figment::{Figment, Metadata, Profile, Provider};
use serde::de::DeserializeOwned;

use super::{Config, text_file};

const PREFIX: &str = "ICEFRONT__";

impl Config {
    /// Reads the config file, if there is one, and the process's environment.
    pub fn load(file: Option<&Path>) -> Result<Self> {
        let text = file.map(text_file::read).transpose()?.unwrap_or_default();
        let variables = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        Self::from_sources(file.unwrap_or(Path::new("settings")), &text, variables)
    }

    /// Reads a config file's text, with `variables` over it. `path` is only for messages.
    fn from_sources(
        path: &Path,
        text: &str,
        variables: impl IntoIterator<Item = (String, String)>,
    ) -> Result<Self> {
        let file: toml::Table = deserialize_file(path, text)?;
        let mut layers = Figment::from(Serialized::defaults(file));
        for (name, value) in variables {
            if !name.starts_with(PREFIX) {
                continue;
            }
            let variable = Variable::parse(name, &value)?;
            if variable.value.is_table() {
                // It replaces the file's table. Figment would merge the two, so that is cleared.
                layers = layers.merge(Serialized::default(&variable.key, ()));
            }
            layers = layers.merge(variable);
        }
        layers
            .extract()
            .map_err(|error| locate_mistake(&error, path, text))
    }
}

fn deserialize_file<T: DeserializeOwned>(path: &Path, text: &str) -> Result<T> {
    let table = text_file::parse_toml(path, text)?;
    T::deserialize(toml::de::Deserializer::from(table))
        .map_err(|error| text_file::locate_toml_error(path, text, &error))
}

/// Describes a mistake, with the variable or the line of the file that made it.
fn locate_mistake(error: &figment::Error, path: &Path, text: &str) -> anyhow::Error {
    let message = text_file::without_quoted_value(&error.kind.to_string());
    if let Some(layer) = &error.metadata
        && layer.name.starts_with(PREFIX)
    {
        return anyhow!("{}: {message}", layer.name);
    }
    // Figment knows only the mistake's key. Reading the file by itself gives the line.
    match deserialize_file::<Config>(path, text) {
        Err(with_line) => with_line,
        Ok(_) => anyhow!("{}: {message}", path.display()),
    }
}

/// An environment variable. Each is a layer of its own, so that an error can name it.
struct Variable {
    name: String,
    key: String,
    value: toml::Value,
}

impl Variable {
    /// Parses a variable by the type of its setting's default. Numbers, flags, lists and tables are
    /// written as in TOML. Everything else is text, even a token that looks like a number.
    fn parse(name: String, text: &str) -> Result<Self> {
        let key = name[PREFIX.len()..].to_lowercase().replace("__", ".");
        // The parser's own message would quote the text, which may hold a secret.
        let as_toml = |text: &str, wanted| {
            text.parse()
                .map_err(|_| anyhow!("{name}: invalid type: expected {wanted}"))
        };
        let value = match Value::serialize(Config::default())?.find(&key) {
            Some(Value::Num(..)) => as_toml(text, "a whole number")?,
            Some(Value::Bool(..)) => as_toml(&text.to_lowercase(), "true or false")?,
            Some(Value::Array(..)) => as_toml(text, "a TOML list, such as [{ name = 'a' }]")?,
            Some(Value::Dict(..)) => as_toml(text, "a TOML table, such as { key = 'a' }")?,
            _ => text.into(),
        };
        Ok(Self { name, key, value })
    }
}

impl Provider for Variable {
    fn metadata(&self) -> Metadata {
        Metadata::named(self.name.clone())
    }

    fn data(&self) -> figment::Result<Map<Profile, Dict>> {
        Serialized::default(&self.key, &self.value).data()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Readers;

    fn load(text: &str, variables: &[(&str, &str)]) -> Result<Config, String> {
        let variables = variables
            .iter()
            .map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
        Config::from_sources(Path::new("f.toml"), text, variables)
            .map_err(|error| error.to_string())
    }

    #[test]
    fn variables_override_the_file_and_take_their_settings_type() {
        let variables = [
            ("ICEFRONT__UPSTREAM__TOKEN", "0123"),
            ("ICEFRONT__LIMITS__NESTING", "7"),
            ("ICEFRONT__ENV", "b"),
        ];
        let config = load(
            "env = 'a'\r\n[Storage]\r\nREADERS = 'Sign-Only'\r\n",
            &variables,
        )
        .unwrap();
        assert_eq!(config.upstream.token.unwrap().expose(), "0123");
        assert_eq!((config.env.as_str(), config.limits.nesting), ("b", 7));
        assert_eq!(config.storage.readers, Some(Readers::SignOnly));
    }

    #[test]
    fn every_recipe_in_the_manual_is_valid() {
        let secret = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&secret, "s3cret").unwrap();
        let rest = [
            ("ICEFRONT__ENV", "prod"),
            ("ICEFRONT__INDEX__URL", "sqlite://index"),
            ("ICEFRONT__UPSTREAM__URI", "https://catalog.example.com"),
            ("ICEFRONT__STORAGE__READERS", "sign-only"),
        ];
        let pages = [
            "../../docs/operating/deploying.md",
            "../../docs/reference/recipes.md",
        ]
        .map(|page| std::fs::read_to_string(page).unwrap())
        .concat();
        let blocks: Vec<_> = pages
            .split("```toml\n")
            .skip(1)
            .filter_map(|text| text.split("```").next())
            .collect();
        assert!(blocks.len() >= 5);
        for block in blocks {
            let mut text = block.to_owned();
            for name in ["index-url", "upstream", "r2"] {
                text = text.replace(
                    &format!("/run/secrets/{name}"),
                    secret.path().to_str().unwrap(),
                );
            }
            let lacking = if text.contains("readers") {
                &rest[..3]
            } else {
                &rest[..]
            };
            load(&text, lacking).unwrap().check().unwrap();
        }
    }

    #[test]
    fn a_mistake_names_its_line_or_variable_and_no_secret() {
        assert!(
            load("\n[limits]\nnestin = 1", &[])
                .unwrap_err()
                .starts_with("f.toml, line 3: unknown field `nestin`")
        );
        let error = load("", &[("ICEFRONT__LIMITS__NESTING", "deep")]).unwrap_err();
        assert!(
            error.starts_with("ICEFRONT__LIMITS__NESTING: invalid type"),
            "{error}"
        );
        for line in [
            "token = \"hunter2",
            "headers = 'X-Key: hunter2'",
            "reader = 'hunter2'",
        ] {
            let error = load(&format!("[upstream]\n{line}"), &[]).unwrap_err();
            assert!(
                error.starts_with("f.toml, line 2:") && !error.contains("hunter2"),
                "{error}"
            );
        }
        let error = load("", &[("ICEFRONT__AUTH__ISSUERS", "['hunter2']")]).unwrap_err();
        assert!(
            error.contains("invalid type: text, expected") && !error.contains("hunter2"),
            "{error}"
        );
    }

    #[test]
    fn a_variable_reaches_lists_tables_and_secrets_that_the_file_keeps_elsewhere() {
        let file = "index.url = { file = '/nowhere' }\nupstream.warehouse_template.a = 1";
        let variables = [
            ("ICEFRONT__INDEX__URL", "sqlite://a"),
            ("ICEFRONT__UPSTREAM__CLIENT_SECRET", "[1]"),
            ("ICEFRONT__UPSTREAM__WAREHOUSE_TEMPLATE__B", "2"),
            ("ICEFRONT__SERVER__LISTEN", "[::1]:1"),
            ("ICEFRONT__LIMITS__CONNECTIONS", "10_000"),
            ("ICEFRONT__CACHE__SIZE", "1024"),
            ("ICEFRONT__RETENTION__PURGE_DROPPED", "TRUE"),
            (
                "ICEFRONT__AUTH__ISSUERS",
                "[{name = 'corp', workspaces = ['*']}]",
            ),
        ];
        let config = load(file, &variables).unwrap();
        assert_eq!(config.index.url.unwrap().expose(), "sqlite://a");
        assert_eq!(config.upstream.client_secret.unwrap().expose(), "[1]");
        assert_eq!(
            config.upstream.warehouse_template,
            toml::toml! { a = 1 b = "2" }
        );
        assert_eq!(
            (config.server.listen.port(), config.limits.connections),
            (1, 10_000)
        );
        assert_eq!(
            (config.cache.size.as_u64(), config.retention.purge_dropped),
            (1024, true)
        );
        assert_eq!(config.auth.issuers[0].name, "corp");
    }

    #[test]
    fn a_table_in_a_variable_takes_the_place_of_the_files() {
        let config = load(
            "[[auth.issuers]]\nname = 'corp'",
            &[("ICEFRONT__AUTH", "{token_lifetime = '5s'}")],
        )
        .unwrap();
        assert_eq!(
            (
                config.auth.issuers.len(),
                config.auth.token_lifetime.as_secs()
            ),
            (0, 5)
        );
    }

    #[test]
    fn a_mistake_names_the_layer_that_made_it() {
        let good = ("ICEFRONT__LIMITS__CONNECTIONS", "1");
        for (variable, value) in [
            ("ICEFRONT__LIMITS__NESTIN", "1"),
            ("ICEFRONT__LIMIT__NESTING", "1"),
            ("ICEFRONT__COMMITS__WAIT", "soon"),
            ("ICEFRONT__INDEX__URL__FILE", "/nowhere"),
            ("ICEFRONT__AUTH__ISSUERS", "[{secret = 'hunter2'"),
            ("ICEFRONT__AUTH__ISSUERS", "[{nam = 'a'}]"),
        ] {
            for variables in [[good, (variable, value)], [(variable, value), good]] {
                let error = load("limits.nesting = 1\nindex.url = 'a'", &variables).unwrap_err();
                assert!(
                    error.starts_with(&format!("{variable}: ")) && !error.contains("hunter2"),
                    "{error}"
                );
            }
        }
        for mistake in ["nestin = 1", "nesting = 'deep'"] {
            let error = load(&format!("[limits]\n{mistake}"), &[good]).unwrap_err();
            assert!(error.starts_with("f.toml, line 2: "), "{error}");
        }
    }

    #[test]
    fn a_file_in_another_encoding_is_refused_with_its_line() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, b"env = 'a'\n# caf\xe9\n").unwrap();
        assert!(
            text_file::read(file.path())
                .unwrap_err()
                .to_string()
                .contains("line 2: this is not UTF-8")
        );
    }

    #[test]
    fn files_open_as_windows_saves_them() {
        let dir = tempfile::tempdir().unwrap();
        let secret = dir.path().join("secret");
        let file = dir.path().join("f.toml");
        std::fs::write(&secret, "\u{feff}s3cret\r\n").unwrap();
        let text = format!(
            "\u{feff}[upstream]\r\ntoken = {{ file = '{}' }}\r\n",
            secret.display()
        );
        for bytes in [
            text.clone().into_bytes(),
            text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        ] {
            std::fs::write(&file, bytes).unwrap();
            let config = load(&text_file::read(&file).unwrap(), &[]).unwrap();
            assert_eq!(config.upstream.token.unwrap().expose(), "s3cret");
        }
    }
}
