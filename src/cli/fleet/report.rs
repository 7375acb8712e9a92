//! How the fleet commands show their findings and their progress.

use std::collections::BTreeMap;

use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use crate::client::output::{Exit, Output, columns, plain_cells, print};
use crate::fleet::{Finding, Verdict};

plain_cells!(Verdict);

/// People get the findings that say something, and a count of each kind. `all` shows the good ones too.
pub fn show_findings(output: Output, findings: &[Finding], all: bool) -> Exit {
    output.either(&json!({"findings": findings}), || {
        let notable: Vec<_> = findings
            .iter()
            .filter(|one| all || one.verdict != Verdict::Ok)
            .collect();
        if !notable.is_empty() {
            columns!(notable; verdict, topic, dataset, upstream, detail)
                .without_empty()
                .as_table();
        }
        let mut counts = BTreeMap::new();
        for one in findings.iter().filter(|_| !all) {
            *counts.entry((one.verdict, one.topic)).or_insert(0) += 1;
        }
        for ((verdict, topic), count) in counts {
            print(&format!("{count} {topic} ({verdict})"));
        }
        if findings.is_empty() {
            print("Nothing to do.");
        } else if findings.iter().any(|one| one.verdict == Verdict::Planned) {
            eprintln!("This is a plan. Nothing was changed; add --apply to carry it out.");
        }
    });
    match findings.iter().map(|one| one.verdict).max() {
        Some(Verdict::Wrong) => Exit::Wrong,
        Some(Verdict::CouldNotTell) => Exit::CouldNotTell,
        _ => Exit::Fine,
    }
}

/// A bar on a terminal, and elsewhere a line for each tenth of long work. It is cleared when it is dropped.
pub fn progress(doing: &'static str) -> impl Fn(usize, usize) + Sync {
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent}% {eta}")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::no_length()
        .with_style(style)
        .with_message(doing)
        .with_finish(indicatif::ProgressFinish::AndClear);
    move |done, total| {
        bar.set_length(total as u64);
        bar.set_position(done as u64);
        if bar.is_hidden() && total >= 100 && done.is_multiple_of(total / 10) {
            eprintln!("{doing}: {}%", 100 * done / total);
        }
    }
}
