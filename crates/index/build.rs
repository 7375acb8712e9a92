//! Lists the files in `src/migrations`, so that a new migration needs no other edit.
//!
//! `0012_ledger.sql` is version 12, with the description `ledger`. A released file is never renamed
//! or edited, since its version and checksum are in users' databases.

use std::error::Error;
use std::fmt::Write;
use std::path::Path;
use std::{env, fs};

const FOLDER: &str = "src/migrations";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FOLDER}");

    let mut files = Vec::new();
    for entry in fs::read_dir(FOLDER)? {
        let file = entry?.file_name().to_string_lossy().into_owned();
        // Editors leave hidden files and backups here.
        if !file.starts_with('.') && Path::new(&file).extension() == Some("sql".as_ref()) {
            files.push(file);
        }
    }
    files.sort();

    let mut list = String::new();
    for (version, file) in (1..).zip(&files) {
        let prefix = format!("{version:04}_");
        let Some(description) = file.trim_end_matches(".sql").strip_prefix(&prefix) else {
            return Err(format!("{FOLDER}/{file} should begin with {prefix}").into());
        };
        let path = format!(r#"concat!(env!("CARGO_MANIFEST_DIR"), "/{FOLDER}/{file}")"#);
        writeln!(list, "({version}, {description:?}, include_str!({path})),")?;
    }

    let target = Path::new(&env::var("OUT_DIR")?).join("migrations.rs");
    fs::write(target, format!("&[\n{list}]"))?;
    Ok(())
}
