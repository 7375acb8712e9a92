//! The source keeps to the layout that `docs/reference/architecture.md` gives.

mod source;

use std::collections::{BTreeMap, BTreeSet};

use self::source::{Source, imported_files, root, words};

fn architecture() -> String {
    std::fs::read_to_string(root().join("docs/reference/architecture.md")).unwrap()
}

#[test]
fn imports_point_only_down_the_manuals_list() {
    let page = architecture();
    let rows = page
        .lines()
        .skip_while(|line| !line.starts_with("| In `src/`"))
        .skip(2);
    let listed: Vec<_> = rows
        .map_while(|row| words(row.strip_prefix("| `")?).next())
        .collect();
    let rank = |module: &str| {
        let position = listed.iter().position(|one| *one == module);
        position.unwrap_or_else(|| panic!("{module} is not listed"))
    };

    for file in Source::all_in("src") {
        let Some(own) = file.module.first() else {
            continue;
        };
        for import in file.imports() {
            let used = &import[0];
            assert!(
                rank(used) >= rank(own),
                "{} imports {used}, which is above it",
                file.path
            );
        }
    }
}

/// Neither can be made from an `Index`, so this holds unless `app` hands one out.
#[test]
fn no_component_that_serves_requests_keeps_the_snapshot_or_the_systems_authority() {
    let trusted = ["app", "auth", "authorize", "fleet", "journal"];
    for file in Source::all_in("src") {
        if file
            .module
            .first()
            .is_some_and(|top| trusted.contains(&&**top))
        {
            continue;
        }
        // Background work borrows `System` for one round.
        let code = file.code.replace(": &System", "");
        let code = code.replace(": &'a System", "");
        let kept = words(&code).find(|word| ["Snapshots", "System"].contains(word));
        assert_eq!(kept, None, "{}", file.path);
    }
}

/// A file that leads back to itself, if there is one.
fn file_in_a_circle(files: &[Source]) -> Option<&str> {
    let imports: BTreeMap<_, _> = files
        .iter()
        .map(|file| (&*file.path, imported_files(file, files)))
        .collect();
    imports.keys().copied().find(|start| {
        let mut reached = BTreeSet::new();
        let mut next = imports[start].clone();
        while let Some(path) = next.pop() {
            if reached.insert(path) {
                next.extend(&imports[path]);
            }
        }
        reached.contains(start)
    })
}

#[test]
fn no_file_imports_another_in_a_circle() {
    let mut folders = vec!["src".to_owned()];
    for entry in std::fs::read_dir(root().join("crates")).unwrap() {
        folders.push(format!(
            "crates/{}/src",
            entry.unwrap().file_name().display()
        ));
    }
    for folder in folders {
        assert_eq!(file_in_a_circle(&Source::all_in(&folder)), None);
    }
}

#[test]
fn a_circle_is_found_through_lists_and_re_exports() {
    let files = |import_in_b: &str| {
        [
            Source::new("src", "a/mod.rs", "pub use self::part::Thing;"),
            Source::new("src", "a/part.rs", "use crate::{b::Other, c};"),
            Source::new("src", "b.rs", import_in_b),
            Source::new("src", "c.rs", ""),
        ]
    };
    assert_eq!(file_in_a_circle(&files("use crate::c;")), None);
    assert_eq!(
        file_in_a_circle(&files("use crate::a::Thing;")),
        Some("src/a/part.rs")
    );
}

#[test]
fn each_path_that_the_architecture_page_names_exists() {
    let page = architecture();
    let starts = ["src/", "crates/", "ui/", "tests/", "policy/"];
    let paths: Vec<_> = page
        .split('`')
        .filter(|text| starts.iter().any(|start| text.starts_with(start)))
        .filter(|path| !path.contains("NAME"))
        .collect();
    assert!(paths.len() > 50, "{paths:?}");
    for path in paths {
        assert!(root().join(path).exists(), "{path}");
    }
}
