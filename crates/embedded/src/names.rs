//! The names of namespaces, tables and views. The state file stores them in these shapes.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

pub type Properties = HashMap<String, String>;

/// What a name stands for. Tables and views share one space of names.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Table,
    View,
}

/// A namespace in a warehouse. With no levels, it is the warehouse's top.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Namespace {
    pub warehouse: String,
    pub levels: Vec<String>,
}

/// The full name of a table or view.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Name {
    pub namespace: Namespace,
    pub name: String,
}

impl Namespace {
    /// What separates a namespace's levels in a URL.
    pub const SEPARATOR: char = '\x1f';

    pub fn new(warehouse: &str, levels: Vec<String>) -> Self {
        Self {
            warehouse: warehouse.to_owned(),
            levels,
        }
    }

    /// Reads a namespace as a URL has it, once that is percent-decoded.
    pub fn from_url(warehouse: &str, text: &str) -> Self {
        let levels = text.split_terminator(Self::SEPARATOR).map(Into::into);
        Self::new(warehouse, levels.collect())
    }

    /// The full name of a table or view in this namespace.
    pub fn child(&self, name: &str) -> Name {
        Name {
            namespace: self.clone(),
            name: name.to_owned(),
        }
    }
}

impl fmt::Display for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.levels.join("."))
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.namespace, self.name)
    }
}
