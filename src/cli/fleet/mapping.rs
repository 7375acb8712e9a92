//! Reads and writes the CSV mapping of `adopt` and `export`. It reads what spreadsheets save, and
//! writes what they can safely open.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use csv::StringRecord;
use icefront_runtime::config::text_file;

use crate::fleet::Mapping;

const COLUMNS: [&str; 5] = [
    "upstream_namespace",
    "upstream_name",
    "catalog",
    "schema",
    "name",
];

const DELIMITERS: &[u8] = b",;\t|";
/// A spreadsheet would run a cell that starts with one of these.
const FORMULA_PREFIXES: [char; 4] = ['=', '+', '-', '@'];

/// Wraps a cell in apostrophes if a spreadsheet would run it as a formula, or if reading would
/// change it.
fn escape(text: &str) -> String {
    let needs_escape =
        text.starts_with(FORMULA_PREFIXES) || text.starts_with('\'') || text.trim() != text;
    if needs_escape {
        format!("'{text}'")
    } else {
        text.to_owned()
    }
}

fn unescape(cell: &str) -> &str {
    cell.strip_prefix('\'')
        .and_then(|rest| rest.strip_suffix('\''))
        .unwrap_or(cell)
}

pub fn write(rows: &[Mapping]) -> Result<String> {
    let rows: Vec<_> = rows.iter().map(to_cells).collect();

    // A spreadsheet that splits at another delimiter would find a cell, and perhaps a formula,
    // inside a name.
    let is_other_delimiter = |byte| byte != b',' && DELIMITERS.contains(&byte);
    let has_other_delimiter = rows
        .iter()
        .flatten()
        .any(|cell| cell.bytes().any(is_other_delimiter));
    let style = if has_other_delimiter {
        csv::QuoteStyle::Always
    } else {
        csv::QuoteStyle::Necessary
    };

    let mut writer = csv::WriterBuilder::new()
        .quote_style(style)
        .from_writer(Vec::new());
    writer.write_record(COLUMNS)?;
    rows.iter().try_for_each(|row| writer.write_record(row))?;
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Returns a row's escaped cells, in the order of [`COLUMNS`].
fn to_cells(row: &Mapping) -> [String; 5] {
    [
        &row.upstream_namespace,
        &row.upstream_name,
        &row.catalog,
        &row.schema,
        &row.name,
    ]
    .map(|text| escape(text))
}

pub fn read(path: &Path) -> Result<Vec<Mapping>> {
    parse(&text_file::read(path)?, &path.display().to_string())
}

/// Parses a mapping. The header row may follow a title, and may have its columns in any order and
/// letter case. The delimiter is the one with which a header is found.
fn parse(text: &str, file: &str) -> Result<Vec<Mapping>> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let table = DELIMITERS.iter().find_map(|delimiter| {
        let mut reader = csv::ReaderBuilder::new();
        reader
            .delimiter(*delimiter)
            .has_headers(false)
            .flexible(true)
            .trim(csv::Trim::All);
        let mut records = reader.from_reader(text.as_bytes()).into_records().flatten();
        let header = records.find_map(|record| as_header(&record))?;
        Some((header, records))
    });
    let (header, records) = table.with_context(|| {
        format!(
            "{file} has no header row with the columns {}, each once",
            COLUMNS.join(", ")
        )
    })?;

    let read_row = |record: StringRecord| {
        // A record's position is that of the blank lines before it.
        let start = record
            .position()
            .map_or(0, |position| usize::try_from(position.byte()).unwrap_or(0));
        let start = text.len() - text[start..].trim_start_matches('\n').len();
        let source = format!("{file}, line {}", text_file::line_at(&text, start));
        ensure!(
            record.iter().skip(header.len()).all(str::is_empty),
            "{source}: it has more cells than the header. Put quotes around a name that holds the delimiter"
        );

        let cells: StringRecord = (0..header.len())
            .map(|position| unescape(record.get(position).unwrap_or_default()))
            .collect();
        if let Some((column, _)) = header
            .iter()
            .zip(&cells)
            .find(|(title, cell)| cell.is_empty() && COLUMNS.contains(title))
        {
            bail!("{source}: `{column}` is empty");
        }
        Ok(Mapping {
            source,
            ..cells.deserialize(Some(&header))?
        })
    };
    records
        .filter(|record| !record.iter().all(str::is_empty) && as_header(record).is_none())
        .map(read_row)
        .collect()
}

/// Returns the normalized titles of a record that names each column exactly once.
fn as_header(record: &StringRecord) -> Option<StringRecord> {
    let titles: StringRecord = record
        .iter()
        .map(|title| {
            title
                .trim_matches('"')
                .to_lowercase()
                .replace([' ', '-'], "_")
        })
        .collect();
    COLUMNS
        .iter()
        .all(|column| titles.iter().filter(|title| title == column).count() == 1)
        .then_some(titles)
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
        for name in [
            "=cmd()",
            "-1",
            "'",
            "''a'",
            "'=",
            " padded ",
            "a,b;\"c\"",
            "x;=1+1",
            "x|@a",
            "plain",
        ] {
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
            assert_eq!(
                csv.contains(r#""a.b","t""#),
                name.contains([';', '|']),
                "{csv}"
            );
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
