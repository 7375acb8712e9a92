//! An object's names. In JSON they are an array. For people they are one piece of text:
//! `main.sales.orders`, `main."a.b".t`, or `.` for the workspace.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// Catalog, schema, and dataset or volume, as far as they go. No names mean the workspace. One name such as
/// `connection/crm`, `location/files` or `credential/lake` is an object of that kind. In a query string, the parameter
/// is given once for each name, as in `on=main&on=sales`.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema,
)]
#[serde(transparent)]
pub struct ObjectPath(pub Vec<String>);

impl From<Vec<String>> for ObjectPath {
    fn from(names: Vec<String>) -> Self {
        Self(names)
    }
}

impl std::ops::Deref for ObjectPath {
    type Target = [String];

    fn deref(&self) -> &[String] {
        &self.0
    }
}

impl FromStr for ObjectPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "." {
            return Ok(Self::default());
        }

        let mut names = Vec::new();
        let mut name = String::new();
        let mut quoted = false;
        let mut characters = text.chars().peekable();
        while let Some(character) = characters.next() {
            match character {
                '"' if quoted && characters.next_if_eq(&'"').is_some() => name.push('"'),
                '"' => quoted = !quoted,
                '.' if !quoted => names.push(std::mem::take(&mut name)),
                other => name.push(other),
            }
        }
        names.push(name);

        if quoted || names.len() > 3 || names.iter().any(String::is_empty) {
            return Err(format!(
                r#"{text:?} is not an object. Write catalog.schema.table, with "quotes" around a name that has a dot, or . for the workspace"#
            ));
        }
        Ok(Self(names))
    }
}

impl fmt::Display for ObjectPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str(".");
        }

        for (position, name) in self.0.iter().enumerate() {
            if position > 0 {
                f.write_str(".")?;
            }
            if name.contains(['.', '"']) {
                write!(f, "\"{}\"", name.replace('"', "\"\""))?;
            } else {
                f.write_str(name)?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_reads_back_as_it_was_written() {
        for names in [&[][..], &["main", "a.b", "say \"x\""], &["\""]] {
            let path = ObjectPath(names.iter().map(|name| (*name).to_owned()).collect());
            assert_eq!(path.to_string().parse(), Ok(path));
        }
        assert!(
            ["", "a..b", "a.\"b", "a.b.c.d"]
                .iter()
                .all(|bad| bad.parse::<ObjectPath>().is_err())
        );
    }
}
