//! Works out from the ledger where a branch or tag was before an operation, and who has moved it
//! since.

use icefront_core::catalog::CommitId;
use icefront_core::error::Result;
use icefront_core::ledger::{CommitStatus, Head, LedgerEntry, MAIN, RefMove};
use icefront_core::protocol::table_state::{Ref, TableState};
use icefront_index::LedgerFilter;

use super::UndoService;
use super::conflicts::describe_authors;
use super::empty::is_emptied;

const MAX_ENTRIES_READ: u32 = 1000;

/// One ref's moves by the operation, oldest first.
pub(super) type Moves<'e> = Vec<(&'e LedgerEntry, RefMove)>;

/// How one ref gets back to where it was.
pub(super) enum Restoration {
    NotNeeded,
    Impossible(String),
    To {
        /// `None` removes the ref.
        earlier: Option<Ref>,
        /// Whether others have moved the ref since the operation first did.
        is_built_on: bool,
    },
}

impl UndoService {
    /// Decides how to take back the moves of the ref `name`. `moves` is not empty.
    pub(super) async fn restoration(
        &self,
        table: &TableState,
        name: &str,
        moves: &Moves<'_>,
    ) -> Result<Restoration> {
        let (entry, first) = &moves[0];
        let now = table.head(name);
        let before = self.head_before(table, entry, first).await?;
        let last = &moves[moves.len() - 1];
        let after = last.1.to;
        let is_empty_again = before == Head::Absent && name == MAIN && is_emptied(table);
        // Maintenance changes no row, so it is neither taken back nor in the way.
        let is_at = |head: Head, snapshot| {
            head != Head::Unknown && table.have_same_rows(head.snapshot(), snapshot)
        };
        if is_at(before, now) || is_at(before, after) || is_empty_again {
            return Ok(Restoration::NotNeeded);
        }

        let earlier = match (before, table.refs.get(name)) {
            (Head::Unknown, _) => {
                return Ok(Restoration::Impossible(format!(
                    "The ledger does not say where {name} was before"
                )));
            }
            (Head::At(id), _) if !table.snapshots.contains_key(&id) => {
                return Ok(Restoration::Impossible(format!(
                    "Snapshot {id}, where {name} was before, has expired"
                )));
            }
            (Head::Absent, _) => None,
            // The ref keeps its retention settings.
            (Head::At(id), Some(now)) => Some(now.at(id)),
            (Head::At(id), None) => {
                let made = self
                    .index
                    .last_move(entry.dataset, name, entry.order())
                    .await?;
                Some(Ref::new(id, made.map_or(first.is_tag, |made| made.is_tag)))
            }
        };

        let mut is_built_on = !self.has_kept_rows(table, last, now.into()).await?;
        for (previous, (entry, next)) in moves.iter().zip(&moves[1..]) {
            let found = self.head_before(table, entry, next).await?;
            is_built_on = is_built_on || !self.has_kept_rows(table, previous, found).await?;
        }
        Ok(Restoration::To {
            earlier,
            is_built_on,
        })
    }

    /// Whether nothing but maintenance lies between a move and a `later` place of its ref. Where the
    /// snapshots between them have expired, only the ledger still shows that.
    async fn has_kept_rows(
        &self,
        table: &TableState,
        (entry, moved): &(&LedgerEntry, RefMove),
        later: Head,
    ) -> Result<bool> {
        let is_later = |head: &Option<i64>| {
            later != Head::Unknown && table.have_same_rows(*head, later.snapshot())
        };
        if is_later(&moved.to) {
            return Ok(true);
        }

        let mut same_rows = vec![moved.to];
        let since = self.moves_since(entry, &moved.name).await?;
        for compaction in since.iter().filter(|entry| entry.is_maintenance()) {
            for next in &compaction.evidence.refs {
                if same_rows.iter().any(|head| next.from == Head::from(*head)) {
                    same_rows.push(next.to);
                }
            }
        }
        Ok(same_rows.iter().any(is_later))
    }

    /// Finds where a ref was before a move. A commit that replaces a table, or removes a ref, does
    /// not say so itself.
    async fn head_before(
        &self,
        table: &TableState,
        entry: &LedgerEntry,
        moved: &RefMove,
    ) -> Result<Head> {
        if moved.from != Head::Unknown {
            return Ok(moved.from);
        }
        let last_move = self
            .index
            .last_move(entry.dataset, &moved.name, entry.order())
            .await?;
        let last = last_move.map(|last| last.to);
        let first = entry
            .evidence
            .snapshots
            .first()
            .filter(|_| moved.name == MAIN);
        Ok(match (first.and_then(|first| first.parent), last) {
            // The snapshots between the two were committed without going through the gateway.
            (Some(parent), Some(Some(last)))
                if table.ancestry(Some(parent)).any(|id| id == last) =>
            {
                Head::At(parent)
            }
            (_, Some(last)) => last.into(),
            (Some(parent), None) => Head::At(parent),
            (None, None) if first.is_some_and(|first| first.sequence_number == 1) => Head::Absent,
            (None, None) => Head::Unknown,
        })
    }

    /// Names who else has moved a ref since the entry `first` did.
    pub(super) async fn others_since(
        &self,
        first: &LedgerEntry,
        name: &str,
    ) -> Result<Vec<String>> {
        let entries = self.moves_since(first, name).await?;
        let others = describe_authors(
            entries
                .iter()
                .filter(|entry| entry.operation != first.operation && !entry.is_maintenance()),
        );
        Ok(if others.is_empty() {
            vec!["a change that is not in the ledger".to_owned()]
        } else {
            others
        })
    }

    /// The commits that may have moved a ref since the entry `first` did, oldest first.
    async fn moves_since(&self, first: &LedgerEntry, name: &str) -> Result<Vec<LedgerEntry>> {
        let filter = LedgerFilter::of(first.workspace, MAX_ENTRIES_READ);
        // A commit that arrived earlier may have been rebased onto `first`.
        let after = Some(CommitId::first_at(
            first.created_at - self.config.commits.wait,
        ));
        let later = LedgerFilter {
            datasets: vec![first.dataset],
            after,
            ..filter
        };
        let mut entries = self.index.entries(later).await?;
        entries.retain(|entry| {
            entry.evidence.refs.iter().any(|moved| moved.name == name)
                && entry.order() > first.order()
                && entry.status != CommitStatus::Rejected
        });
        entries.sort_by_key(LedgerEntry::order);
        Ok(entries)
    }
}
