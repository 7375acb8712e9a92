//! Deletes manifest lists that a live table does not have, and never will.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};

use super::raw::AT_ONCE;
use crate::concurrency::blocking;
use crate::files::{Fault, Result, TableFiles};
use crate::index::LedgerFilter;
use crate::model::{Error, Location};
use crate::upstream::Presence;
use crate::wire::metadata::History;

/// With this many of a table's commits unsettled, its files wait for a quieter time.
const MAX_UNSETTLED: u32 = 10_000;

/// A manifest list that seems to be of no use.
#[derive(Clone)]
pub struct UnusedList {
    pub file: String,
    /// The sequence number of the snapshot that has it, if that was sent and the upstream has not refused it.
    pub sent_as: Option<i64>,
}

/// The files that some addresses may mean, however those are spelt.
#[derive(Default)]
struct Reached {
    places: BTreeSet<Location>,
    /// The last segments of the addresses that could lead into any folder.
    names: BTreeSet<String>,
}

fn last_segment(file: &str) -> &str {
    file.rsplit(['/', '\\']).next().unwrap_or(file)
}

impl Reached {
    fn add(&mut self, file: &str) {
        match Location::readings_of(file) {
            Some(readings) if !readings.is_empty() => self.places.extend(readings),
            _ => drop(self.names.insert(last_segment(file).to_owned())),
        }
    }

    fn has(&self, file: &str) -> bool {
        self.names.contains(last_segment(file))
            || Location::readings_of(file)
                .is_none_or(|readings| readings.iter().any(|place| self.places.contains(place)))
    }
}

fn could_not_ask(error: impl Into<Error>) -> Fault {
    Fault::Failed(error.into().message)
}

impl TableFiles<'_> {
    /// Deletes those of `candidates` that are proved unused, with one load for all. Returns those of which that
    /// cannot be told yet, or which the store could not delete now.
    pub async fn delete_unused(&self, candidates: &[UnusedList]) -> Result<Vec<UnusedList>> {
        // The ledger first: a commit that lands in between then shows in the metadata.
        let awaited = self.lists_of_unsettled_commits().await?;
        let reply = match self.files.upstream.find(self.permit).await {
            Presence::Present(reply) => reply,
            Presence::Absent => return Ok(Vec::new()),
            Presence::Unknown(failure) => return Err(could_not_ask(failure)),
        };
        let read = move || {
            let history = reply.metadata::<History>().map_err(could_not_ask)?.metadata;
            let mut reached = Reached::default();
            for list in history.snapshots.iter().filter_map(|snapshot| snapshot.manifest_list.as_deref()) {
                reached.add(list);
            }
            Ok((reached, history.last_sequence_number))
        };
        let (reached, last_sequence_number) = blocking(read).await?;
        // Format 1 numbers every snapshot 0, which proves nothing.
        let can_still_land = |list: &UnusedList| {
            awaited.has(&list.file)
                || list.sent_as.is_some_and(|number| number == 0 || number > last_sequence_number)
        };
        let unreached = candidates.iter().filter(|list| !reached.has(&list.file)).cloned();
        let (mut undecided, unused): (Vec<_>, Vec<_>) = unreached.partition(can_still_land);
        let deletions = stream::iter(unused).map(|list| async move {
            let fault = self.delete_file(&list.file).await.err()?;
            tracing::warn!(dataset = %self.permit.dataset().id, "an unused manifest list stays: {fault}");
            matches!(fault, Fault::Failed(_)).then_some(list)
        });
        undecided.extend(deletions.buffer_unordered(AT_ONCE).collect::<Vec<_>>().await.into_iter().flatten());
        Ok(undecided)
    }

    async fn lists_of_unsettled_commits(&self) -> Result<Reached> {
        let dataset = self.permit.dataset();
        let filter = LedgerFilter {
            datasets: vec![dataset.id],
            open_only: true,
            with_watched: true,
            ..LedgerFilter::of(dataset.workspace, MAX_UNSETTLED)
        };
        let entries = self.files.index.entries(filter).await.map_err(could_not_ask)?;
        if entries.len() >= MAX_UNSETTLED as usize {
            return Err(Fault::Failed("too many of the table's commits are unsettled".to_owned()));
        }
        let mut lists = Reached::default();
        for snapshot in entries.iter().flat_map(|entry| &entry.evidence.snapshots) {
            lists.add(&snapshot.manifest_list);
        }
        Ok(lists)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_reached_by_any_spelling_of_its_place() {
        let cases = [
            ("s3a://Lake/t/m/a.avro", "s3://lake/t/m/a.avro", true),
            ("s3://lake/t//m/a.avro", "s3://lake/t/m/a.avro", true),
            ("s3://lake/t/m/%61.avro", "s3://lake/t/m/a.avro", true),
            ("s3://lake/t/x/../m/a.avro", "s3://lake/t/m/a.avro", true),
            ("m/a.avro", "s3://lake/t/m/a.avro", true),
            ("file:/t/m/a.avro", "/t/m/a.avro", true),
            ("s3://lake/t/m/b.avro", "s3://lake/t/m/a.avro", false),
            ("s3://lake/t/n/a.avro", "s3://lake/t/m/a.avro", false),
        ];
        for (named, file, is_reached) in cases {
            let mut reached = Reached::default();
            reached.add(named);
            assert_eq!(reached.has(file), is_reached, "{named}");
        }
    }
}
