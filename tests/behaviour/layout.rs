//! The source keeps to the layout that `docs/architecture.md` gives.

use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// Each source file, with the top-level module that it is in.
fn sources(folder: &Path) -> Vec<(String, PathBuf, String)> {
    let read = |path: PathBuf| {
        if path.is_dir() {
            return sources(&path);
        }
        let top = path
            .strip_prefix(root().join("src"))
            .unwrap()
            .iter()
            .next()
            .unwrap();
        let module = top.to_str().unwrap().trim_end_matches(".rs").to_owned();
        let is_rust = path.extension().is_some_and(|extension| extension == "rs");
        is_rust
            .then(|| {
                (
                    module,
                    path.clone(),
                    std::fs::read_to_string(&path).unwrap(),
                )
            })
            .into_iter()
            .collect()
    };
    std::fs::read_dir(folder)
        .unwrap()
        .flat_map(|entry| read(entry.unwrap().path()))
        .collect()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_')
}

#[test]
fn imports_point_only_down_the_manuals_list() {
    let page = std::fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let table = page
        .lines()
        .skip_while(|line| !line.starts_with("| In `src/`"))
        .skip(2);
    let listed: Vec<_> = table
        .map_while(|row| words(row.strip_prefix("| `")?).next())
        .collect();
    let rank = |module: &str| {
        listed
            .iter()
            .position(|one| *one == module)
            .unwrap_or_else(|| panic!("{module} is not listed"))
    };
    for (module, path, text) in sources(&root().join("src"))
        .iter()
        .filter(|(module, ..)| !["lib", "main"].contains(&&**module))
    {
        for rest in text.split("crate::").skip(1) {
            let used = rest.strip_prefix('{').map_or_else(
                || words(rest).next().unwrap(),
                |list| list.split('}').next().unwrap(),
            );
            for used in words(used).filter(|word| !word.is_empty()) {
                assert!(
                    rank(used) >= rank(module),
                    "{} imports {used}, which is above it",
                    path.display()
                );
            }
        }
    }
}

/// Neither can be made from an `Index`, so this holds unless `app.rs` hands one out.
#[test]
fn no_component_that_serves_requests_keeps_the_snapshot_or_the_systems_authority() {
    for (module, path, text) in sources(&root().join("src")) {
        if !["app", "auth", "authorize", "fleet", "index", "journal"].contains(&&*module) {
            let code = text
                .lines()
                .filter(|line| !line.trim().starts_with("//"))
                .collect::<String>();
            let kept = code
                .split("use crate::")
                .map(|rest| rest.split_once(';').map_or("", |(_, code)| code))
                .collect::<String>();
            let kept = kept.replace("system: &System", "");
            assert!(
                !words(&kept).any(|word| ["Snapshots", "System"].contains(&word)),
                "{}",
                path.display()
            );
        }
    }
}
