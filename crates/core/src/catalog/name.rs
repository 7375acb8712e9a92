//! The names of objects: which are valid, and how they are compared.

use std::borrow::{Borrow, Cow};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

use crate::error::{Error, Result};

const MAX_BYTES: usize = 255;

/// A logical name, as its creator wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Name(Arc<str>);

impl Name {
    /// Checks a name. Any text will do, but for a few that could not be a segment of a path.
    pub fn new(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            return Err(Error::bad_request(format!(
                "A name has at most {MAX_BYTES} bytes, not {}",
                text.len()
            )));
        }

        let invalid = |why: &str| Error::bad_request(format!("Invalid name {text:?}: it {why}"));
        if text.is_empty() {
            return Err(invalid("is empty"));
        }
        if text == "." || text == ".." {
            return Err(invalid("would be read as a path step"));
        }
        if text.chars().any(char::is_control) {
            return Err(invalid("holds a control character"));
        }
        Ok(Self(text.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The form in which this name is compared with its siblings'.
    pub fn key(&self) -> NameKey {
        match fold(&self.0) {
            Cow::Borrowed(_) => NameKey(self.0.clone()),
            Cow::Owned(folded) => NameKey(folded.into()),
        }
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::str::FromStr for Name {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::new(text)
    }
}

/// The form in which names are compared: the Unicode lower case of NFC.
pub fn fold(text: &str) -> Cow<'_, str> {
    if text
        .bytes()
        .all(|byte| byte.is_ascii() && !byte.is_ascii_uppercase())
    {
        Cow::Borrowed(text)
    } else {
        Cow::Owned(text.nfc().collect::<String>().to_lowercase())
    }
}

/// [Folds](fold) each name of a path.
pub fn folded(path: &[String]) -> Vec<String> {
    path.iter().map(|name| fold(name).into_owned()).collect()
}

/// A name after [`fold`]. Two siblings never share one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NameKey(Arc<str>);

impl NameKey {
    /// A key from its own text. Folding can make a name longer than any name may be, so this is not
    /// checked as one.
    pub(crate) fn stored(key: &str) -> Self {
        Self(key.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for NameKey {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// A table or view as a client names it: not yet checked, and relative to the client's mount.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Ident {
    pub namespace: Vec<String>,
    pub name: String,
}

impl Ident {
    /// Reads `[catalog, schema, name]`.
    pub fn from_path(path: &[String]) -> Result<Self> {
        match path {
            [catalog, schema, name] => Ok(Self {
                namespace: vec![catalog.clone(), schema.clone()],
                name: name.clone(),
            }),
            _ => Err(Error::bad_request(format!(
                "{path:?} must be three names: catalog, schema and dataset"
            ))),
        }
    }

    /// The namespace's levels, and then the name.
    pub fn path(&self) -> impl Iterator<Item = &str> {
        self.namespace
            .iter()
            .chain([&self.name])
            .map(String::as_str)
    }

    /// Whether two identifiers are equal once their names are folded.
    pub fn eq_folded(&self, other: &Self) -> bool {
        self.path().map(fold).eq(other.path().map(fold))
    }
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.path().collect::<Vec<_>>().join("."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_compare_without_case_or_composition() {
        assert_eq!(fold("Cafe\u{301}"), fold("CAF\u{c9}"));
        assert_ne!(fold("cafe"), fold("caf\u{e9}"));
        assert_eq!(Name::new("Orders").unwrap().as_str(), "Orders");
    }

    #[test]
    fn a_name_is_any_text_but_a_few() {
        for good in ["a b", "a/b", "a.b", "...", "100%", "表", &"x".repeat(255)] {
            assert!(Name::new(good).is_ok(), "{good}");
        }
        for bad in [
            "",
            ".",
            "..",
            "a\u{1f}b",
            "a\0",
            "a\n",
            "\u{85}",
            &"é".repeat(128),
        ] {
            assert!(Name::new(bad).is_err(), "{bad}");
        }
    }
}
