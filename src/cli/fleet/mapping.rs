//! The mapping as CSV, as spreadsheets save it and as they can safely open it.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::config::text_file;
use crate::service::fleet::Mapping;

const COLUMNS: [&str; 5] = ["upstream_namespace", "upstream_name", "catalog", "schema", "name"];

/// A spreadsheet would run a cell that starts with one of these.
const FORMULA: [char; 4] = ['=', '+', '-', '@'];

/// Apostrophes keep a formula text, and keep the spaces that reading would trim.
fn guard(text: &str) -> String {
    let needs_it = text.starts_with(FORMULA) || text.starts_with('\'') || text.trim() != text;
    if needs_it { format!("'{text}'") } else { text.to_owned() }
}

fn unguard(cell: &str) -> &str {
    cell.trim().strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(cell.trim())
}

pub fn write(rows: &[Mapping]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(COLUMNS)?;
    for Mapping { upstream_namespace, upstream_name, catalog, schema, name, .. } in rows {
        writer.write_record(
            [upstream_namespace, upstream_name, catalog, schema, name].map(|text| guard(text)),
        )?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

pub fn read(path: &Path) -> Result<Vec<Mapping>> {
    parse(&text_file::read(path)?, &path.display().to_string())
}

/// The header may come after a title, in any order and letter case, and decides the delimiter.
fn parse(text: &str, file: &str) -> Result<Vec<Mapping>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    for delimiter in *b",;\t|" {
        let mut reader = csv::ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes());
        let mut records = reader.records();
        let Some((header, places)) = records
            .by_ref()
            .map_while(Result::ok)
            .find_map(|record| columns_in(&record).map(|places| (record, places)))
        else {
            continue;
        };
        let mut rows = Vec::new();
        for record in records {
            let record = record.with_context(|| format!("cannot read {file}"))?;
            // A record's position is that of the blank lines before it.
            let start = record.position().map_or(0, |at| usize::try_from(at.byte()).unwrap_or(0));
            let source = format!(
                "{file}, line {}",
                text_file::line_at(
                    text.as_bytes(),
                    text.len() - text[start..].trim_start_matches('\n').len()
                )
            );
            if record.iter().all(|cell| cell.trim().is_empty()) || columns_in(&record).is_some() {
                continue;
            }
            ensure!(
                record.iter().skip(header.len()).all(|cell| cell.trim().is_empty()),
                "{source}: it has more cells than the header. Put quotes around a name that holds the delimiter"
            );
            let cells = places.map(|at| unguard(record.get(at).unwrap_or_default()).to_owned());
            if let Some(empty) = cells.iter().position(String::is_empty) {
                bail!("{source}: `{}` is empty", COLUMNS[empty]);
            }
            let [upstream_namespace, upstream_name, catalog, schema, name] = cells;
            rows.push(Mapping { upstream_namespace, upstream_name, catalog, schema, name, source });
        }
        return Ok(rows);
    }
    bail!("{file} has no header row with the columns {}, each once", COLUMNS.join(", "))
}

fn columns_in(record: &csv::StringRecord) -> Option<[usize; 5]> {
    let titles: Vec<_> = record
        .iter()
        .map(|title| title.trim().trim_matches('"').to_lowercase().replace([' ', '-'], "_"))
        .collect();
    let only = |column: &str| {
        titles
            .iter()
            .position(|title| title == column)
            .filter(|at| !titles[at + 1..].iter().any(|title| title == column))
    };
    COLUMNS.iter().map(|column| only(column)).collect::<Option<Vec<_>>>()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Result<Vec<String>, String> {
        parse(text, "m.csv")
            .map(|rows| rows.into_iter().map(|row| row.name).collect())
            .map_err(|error| error.to_string())
    }

    #[test]
    fn any_name_survives_the_trip_and_none_is_a_formula() {
        for name in ["=cmd()", "-1", "'", "''a'", "'=", " padded ", "a,b;\"c\"", "plain"] {
            let row = Mapping {
                upstream_namespace: "a.b".into(),
                upstream_name: "t".into(),
                catalog: "c".into(),
                schema: "s".into(),
                name: name.into(),
                source: String::new(),
            };
            let csv = write(&[row]).unwrap();
            assert!(!csv.contains(",=") && !csv.contains(",-"), "{csv}");
            assert_eq!(names(&csv).unwrap(), [name]);
        }
    }

    #[test]
    fn a_mapping_reads_as_spreadsheets_save_it_and_a_mistake_names_its_line() {
        let saved = "sep=;\r\nOur tables;;;;;\r\n\r\nName; Upstream Name ;UPSTREAM_NAMESPACE;Catalog;Schema;Notes\r\n orders ;t;n;c;s;x\r\n;;;;;\r\n";
        assert_eq!(names(saved).unwrap(), ["orders"]);
        assert_eq!(
            names(&format!("{saved}\r\nlines;t;n;;s\r\n")).unwrap_err(),
            "m.csv, line 8: `catalog` is empty"
        );
        assert!(names("a,b\n1,2").unwrap_err().contains("no header row"));
    }
}
