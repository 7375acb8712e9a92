//! Shows a dataset as a time or a branch has it, and as it was before a publish that is under way.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use icefront_core::access::{Access, Permit};
use icefront_core::branches::Branch;
use icefront_core::catalog::{Digest, Kind, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::ledger::{Head, MAIN};
use icefront_core::mounts::{At, Shown, head_then, schema_then};
use icefront_core::protocol::mounted::{Revision, show_table, show_view};
use icefront_core::protocol::table_state::TableState;
use icefront_core::time::Millis;
use icefront_index::Changing;
use icefront_runtime::concurrency::blocking_if_large;
use tokio::time::{Instant, sleep};

use super::cache::Metadata;
use super::{Load, LoadResponse, Loader};
use crate::authorize::Call;
use crate::storage::StorageMode;

/// How long a load waits for a publish, before it answers with what was there before.
const PUBLISH_PATIENCE: Duration = Duration::from_secs(1);
const PUBLISH_POLL: Duration = Duration::from_millis(5);

pub(super) type MountedKey = (ObjectId, At);

/// One version of a dataset's metadata, as a mount shows it.
pub(crate) struct Mounted {
    pub(super) metadata: Arc<Metadata>,
    /// The digest of the version.
    source: Option<Digest>,
    /// Whether its rows and columns are those of `main`.
    pub is_like_main: bool,
    /// Whether the table has the ref of the mount's branch.
    pub has_ref: bool,
}

impl Mounted {
    fn new(source: &Metadata, answer: &Bytes, is_like_main: bool, has_ref: bool) -> Self {
        let head = answer.slice(..answer.len() - 1);
        let digest = Digest::of(&[&head]);
        Self {
            metadata: Arc::new(Metadata::own(head, digest)),
            source: source.digest,
            is_like_main,
            has_ref,
        }
    }

    pub fn size(&self) -> usize {
        self.metadata.head.len()
    }

    pub async fn state(&self) -> Result<TableState> {
        self.metadata.state().await
    }
}

fn no_longer_kept(permit: &Permit, what: &str, at: Millis) -> Error {
    ErrorKind::Gone.with(format!(
        "{} cannot be shown as of {at}: {what}",
        permit.display_name()
    ))
}

impl Loader {
    /// The snapshot that a branch shows of a table that it has not written to, unless that is gone.
    pub(crate) async fn base_of(
        &self,
        permit: &Permit,
        table: &TableState,
        branch: &Branch,
    ) -> Result<Option<i64>> {
        match self.revision_then(permit, table, branch.created_at).await {
            Err(lost) if lost.kind == ErrorKind::Gone => Ok(None),
            then => Ok(then?.head),
        }
    }

    /// The snapshot and the schema that a table had at a time. The snapshot may have expired.
    pub(crate) async fn revision_then(
        &self,
        permit: &Permit,
        table: &TableState,
        at: Millis,
    ) -> Result<Revision> {
        let moves = self
            .index
            .commits_around(permit.dataset().id, at, Changing::Main)
            .await?;
        let head = match head_then(table, &moves, at) {
            Head::Unknown => {
                return Err(no_longer_kept(
                    permit,
                    "the ledger does not say which snapshot it had",
                    at,
                ));
            }
            known => known.snapshot(),
        };
        Ok(Revision {
            head,
            schema_id: self.schema_then(permit, table, head, at).await?,
        })
    }

    async fn schema_then(
        &self,
        permit: &Permit,
        table: &TableState,
        head: Option<i64>,
        at: Millis,
    ) -> Result<Option<i64>> {
        if table.layout.has_one_schema() {
            return Ok(table.counters.current_schema_id);
        }
        let changes = self
            .index
            .commits_around(permit.dataset().id, at, Changing::Schema)
            .await?;
        Ok(schema_then(table, &changes, head, at))
    }

    /// What a mount shows of a table. It fails if that is no longer kept.
    pub(crate) async fn revision_shown(
        &self,
        permit: &Permit,
        table: &TableState,
    ) -> Result<Revision> {
        let at = match permit.shown() {
            None | Some(Shown::Today) => return Ok(Revision::current(table)),
            Some(Shown::AsOf(at)) => at,
            Some(Shown::OnBranch(branch)) => {
                if let head @ Some(_) = table.head(&branch.ref_name()) {
                    return Ok(Revision {
                        head,
                        schema_id: self
                            .schema_then(permit, table, head, branch.created_at)
                            .await?,
                    });
                }
                branch.created_at
            }
        };
        let then = self.revision_then(permit, table, at).await?;
        match then.head {
            Some(id) if !table.snapshots.contains_key(&id) => Err(no_longer_kept(
                permit,
                "its snapshot has expired or was erased",
                at,
            )),
            _ => Ok(then),
        }
    }

    /// Edits one version of a dataset's metadata for a permit's mount.
    async fn edit_for_mount(&self, permit: &Permit, source: &Metadata) -> Result<Mounted> {
        let answer = source.to_answer();
        let (at, branch) = match permit.shown() {
            Some(Shown::AsOf(at)) => (at, None),
            Some(Shown::OnBranch(branch)) => (branch.created_at, Some(branch.ref_name())),
            None | Some(Shown::Today) => (Millis(i64::MAX), None),
        };
        if permit.dataset().kind == Kind::View {
            let shown = show_view(&answer, at)?;
            let (answer, is_current) =
                shown.ok_or_else(|| no_longer_kept(permit, "its version is no longer kept", at))?;
            return Ok(Mounted::new(source, &answer, is_current, false));
        }

        let table = source.state().await?;
        let revision = self.revision_shown(permit, &table).await?;
        let is_like_main = revision.is_like_main(&table);
        let has_ref = branch.is_some_and(|name| table.refs.contains_key(&name));
        let answer =
            blocking_if_large(answer.len(), move || show_table(&answer, &table, revision)).await?;
        Ok(Mounted::new(source, &answer, is_like_main, has_ref))
    }

    /// Like [`Self::edit_for_mount`], once for each version. `source` must have all snapshots.
    pub(super) async fn for_mount(
        &self,
        permit: &Permit,
        at: At,
        source: &Metadata,
    ) -> Result<Arc<Mounted>> {
        let key = (permit.dataset().id, at);
        if let Some(cached) = self.mounted.get(&key)
            && cached.source.is_some()
            && cached.source == source.digest
        {
            return Ok(cached);
        }
        let mounted = Arc::new(Box::pin(self.edit_for_mount(permit, source)).await?);
        self.mounted.insert(key, mounted.clone());
        Ok(mounted)
    }

    /// A dataset as it is on a mount now. It is for icefront's own use, and opens no storage.
    pub(crate) async fn mounted(&self, permit: &Permit, at: At) -> Result<Arc<Mounted>> {
        let permit = &permit.mounted(at);
        let version = self.table_version(permit).await;
        let current = self
            .current(permit, false, StorageMode::NoAccess, version)
            .await?;
        self.for_mount(permit, at, &current.metadata).await
    }

    /// Refuses a restricted reader whose mount shows anything else than its copy is of.
    pub(crate) async fn require_like_main(&self, reader: &Permit) -> Result<()> {
        let Some(at) = reader.mount().filter(|_| reader.shown().is_some()) else {
            return Ok(());
        };
        match self.mounted(reader, at).await {
            Ok(mounted) if mounted.is_like_main => Ok(()),
            Err(error) if error.kind != ErrorKind::Gone => {
                let message = format!(
                    "The upstream catalog did not give {}",
                    reader.display_name()
                );
                Err(ErrorKind::Unavailable
                    .with(message)
                    .caused_by(error.blame(), error))
            }
            _ => Err(Error::forbidden(format!(
                "You are restricted on {}, and so can read it only as main has it today. Here it differs from that",
                reader.display_name()
            ))),
        }
    }

    /// Edits the answer to a commit that was made on a branch.
    pub(crate) async fn commit_answer_for_mount(
        &self,
        permit: &Permit,
        answer: LoadResponse,
    ) -> Result<LoadResponse> {
        let source = Metadata::own(answer.head, Digest([0; 32]));
        let mounted = self.edit_for_mount(permit, &source).await?;
        Ok(LoadResponse::metadata_only(&mounted.metadata))
    }

    /// Loads a dataset that a publish changes. The upstream may have its new snapshot before the
    /// Index has the new names, and it is the Index that says when a publish has happened.
    pub(super) async fn load_during_publish(
        &self,
        call: &Call,
        decide: &(impl Fn(&Access<'_>) -> Result<Permit> + Sync),
    ) -> Result<Load> {
        let patience = Instant::now() + PUBLISH_PATIENCE;
        loop {
            self.index.refresh().await?;
            let permit = self.authorizer.read(call, decide).await?;
            let Some(before) = permit.before_publish() else {
                let loaded = self.load_decided(call, &permit, false, None).await?;
                if !self.authorizer.is_being_published(permit.dataset().id) {
                    return Ok(loaded);
                }
                continue;
            };
            if Instant::now() < patience {
                sleep(PUBLISH_POLL).await;
                continue;
            }
            if !before.moves {
                return self.load_decided(call, &permit, false, None).await;
            }
            if permit.restricted().is_some() {
                return Err(ErrorKind::NotReady.with(format!(
                    "{} is being published. Try again",
                    permit.display_name()
                )));
            }

            let mode = self.storage.mode_for(&permit, call.delegation());
            let current = self.current(&permit, false, mode, None).await?;
            let table = current.metadata.state().await?;
            let head = if before.has_moved(&table) {
                before.main
            } else {
                table.head(MAIN)
            };
            let answer = show_table(
                &current.metadata.to_answer(),
                &table,
                Revision {
                    head,
                    ..Revision::current(&table)
                },
            )?;
            let shown = Mounted::new(&current.metadata, &answer, false, false);
            return Ok(Load::Answered(self.respond(
                call,
                &permit,
                &shown.metadata,
                &current.access,
            )));
        }
    }
}
