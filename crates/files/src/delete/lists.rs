//! Deletes manifest lists that a live table does not have, and never will.

use std::collections::BTreeSet;

use futures_util::{StreamExt, stream};
use icefront_core::catalog::Location;
use icefront_core::protocol::metadata::History;
use icefront_runtime::concurrency::blocking;
use icefront_upstream::Presence;

use super::could_not_ask;
use super::raw::AT_ONCE;
use crate::{Fault, Result, TableFiles};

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

impl TableFiles<'_> {
    /// Deletes those of `candidates` that are proved unused, with one load for all. Returns those of which that
    /// cannot be told yet, or which the store could not delete now.
    pub async fn delete_unused(&self, candidates: &[UnusedList]) -> Result<Vec<UnusedList>> {
        // The ledger first: a commit that lands in between then shows in the metadata.
        let mut awaited = Reached::default();
        for entry in self.commits_that_may_land(self.permit.dataset().id).await? {
            entry
                .evidence
                .snapshots
                .iter()
                .for_each(|snapshot| awaited.add(&snapshot.manifest_list));
        }
        let reply = match self.files.upstream.find(self.permit).await {
            Presence::Present(reply) => reply,
            Presence::Absent => return Ok(Vec::new()),
            Presence::Unknown(failure) => return Err(could_not_ask(failure)),
        };
        let read = move || {
            let history = reply.metadata::<History>().map_err(could_not_ask)?.metadata;
            let mut reached = Reached::default();
            for list in history
                .snapshots
                .iter()
                .filter_map(|snapshot| snapshot.manifest_list.as_deref())
            {
                reached.add(list);
            }
            Ok((reached, history.last_sequence_number))
        };
        let (reached, last_sequence_number) = blocking(read).await?;
        // Format 1 numbers every snapshot 0, which proves nothing.
        let can_still_land = |list: &UnusedList| {
            awaited.has(&list.file)
                || list
                    .sent_as
                    .is_some_and(|number| number == 0 || number > last_sequence_number)
        };
        let unreached = candidates
            .iter()
            .filter(|list| !reached.has(&list.file))
            .cloned();
        let (mut undecided, unused): (Vec<_>, Vec<_>) = unreached.partition(can_still_land);
        let deletions = stream::iter(unused).map(|list| async move {
            let fault = self.delete_file(&list.file).await.err()?;
            tracing::warn!(dataset = %self.permit.dataset().id, "an unused manifest list stays: {fault}");
            matches!(fault, Fault::Failed(_)).then_some(list)
        });
        undecided.extend(
            deletions
                .buffer_unordered(AT_ONCE)
                .collect::<Vec<_>>()
                .await
                .into_iter()
                .flatten(),
        );
        Ok(undecided)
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
