//! Reads source files just far enough to say what they import.

use std::path::Path;

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

/// A path from the root of a crate, such as `["commit", "Commits"]`.
type ItemPath = Vec<String>;

/// One file, without its comments and its unit tests.
pub struct Source {
    pub path: String,
    pub module: ItemPath,
    /// All but its `use` declarations.
    pub code: String,
    used: Vec<ItemPath>,
    re_exported: Vec<ItemPath>,
}

impl Source {
    /// The files of the crate whose sources are in this folder.
    pub fn all_in(folder: &str) -> Vec<Self> {
        let top = root().join(folder);
        let mut files = Vec::new();
        let mut unread = vec![top.clone()];
        while let Some(path) = unread.pop() {
            if path.is_dir() {
                unread.extend(path.read_dir().unwrap().map(|entry| entry.unwrap().path()));
            } else if path.extension() == Some("rs".as_ref()) && !path.ends_with("tests.rs") {
                let file = path.strip_prefix(&top).unwrap().to_str().unwrap();
                files.push(Self::new(
                    folder,
                    file,
                    &std::fs::read_to_string(&path).unwrap(),
                ));
            }
        }
        assert!(!files.is_empty(), "{folder}");
        files
    }

    pub fn new(folder: &str, file: &str, text: &str) -> Self {
        let names = file.trim_end_matches(".rs").split('/');
        let module = names.filter(|name| !["mod", "lib", "main"].contains(name));
        let mut source = Self {
            path: format!("{folder}/{file}"),
            module: module.map(str::to_owned).collect(),
            code: String::new(),
            used: Vec::new(),
            re_exported: Vec::new(),
        };

        let text = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
        let mut lines = text
            .lines()
            .map(str::trim)
            .filter(|line| !line.starts_with("//"));
        while let Some(line) = lines.next() {
            let visibility = ["pub ", "pub(crate) ", "pub(super) "];
            let exported = visibility.iter().find_map(|start| line.strip_prefix(start));
            let Some(tree) = exported.unwrap_or(line).strip_prefix("use ") else {
                source.code.extend([line, "\n"]);
                continue;
            };
            let mut tree = tree.to_owned();
            while !tree.ends_with(';') {
                tree += lines.next().unwrap();
            }
            let paths: Vec<_> = leaves(&tree)
                .iter()
                .filter_map(|leaf| source.resolve(leaf))
                .collect();
            match exported {
                Some(_) => source.re_exported.extend(paths),
                None => source.used.extend(paths),
            }
        }
        source
    }

    /// What it names of its own crate, in `use` declarations and in its code.
    pub fn imports(&self) -> Vec<ItemPath> {
        let in_code = self
            .code
            .split(|c: char| !c.is_alphanumeric() && !"_:".contains(c));
        let in_code =
            in_code.filter(|path| path.starts_with("crate::") || path.starts_with("super::"));
        let mut imports = self.used.clone();
        imports.extend(in_code.filter_map(|path| self.resolve(path)));
        imports
    }

    /// `None` for a path into another crate.
    fn resolve(&self, path: &str) -> Option<ItemPath> {
        let mut resolved = match words(path).next()? {
            "crate" => Vec::new(),
            "self" | "super" => self.module.clone(),
            _ => return None,
        };
        for name in path.split(" as ").next()?.split("::") {
            match name {
                "crate" | "self" => {}
                "super" => drop(resolved.pop()),
                name => resolved.push(name.to_owned()),
            }
        }
        Some(resolved)
    }
}

/// Spells out `a::{b, c::d};` as `a::b` and `a::c::d`.
fn leaves(tree: &str) -> Vec<String> {
    let mut leaves = Vec::new();
    let mut prefixes = Vec::new();
    for piece in tree.split_inclusive(['{', '}', ',', ';']) {
        let (name, end) = piece.split_at(piece.len() - 1);
        let name = name.trim();
        if end == "{" {
            prefixes.push(name);
        } else if !name.is_empty() {
            leaves.push(prefixes.concat() + name);
        }
        if end == "}" {
            prefixes.pop();
        }
    }
    leaves
}

/// The file that defines an item, past any re-exports.
fn home<'f>(item: &[String], files: &'f [Source]) -> &'f Source {
    let holders = files.iter().filter(|file| item.starts_with(&file.module));
    let file = holders.max_by_key(|file| file.module.len()).unwrap();
    let name = item.get(file.module.len());
    match file.re_exported.iter().find(|path| path.last() == name) {
        Some(path) => home(path, files),
        None => file,
    }
}

/// The files that one imports from. A module's own file may use its parts, so those do not count.
pub fn imported_files<'f>(file: &Source, files: &'f [Source]) -> Vec<&'f str> {
    let imports = file.imports();
    let homes = imports.iter().map(|item| home(item, files));
    homes
        .filter(|other| !other.module.starts_with(&file.module))
        .map(|other| &*other.path)
        .collect()
}
