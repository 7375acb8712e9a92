//! Restricted copies: serving one in a table's place, and keeping it as fresh as the table.
//!
//! | File | Its job |
//! |---|---|
//! | `state` | what the Index keeps of a copy |
//! | `refresh` | brings a copy up to date, within a load or as a job |
//! | `spark` | leaves a large copy to Spark, and takes its files over |
//! | `upkeep` | begins copies, follows commits, and deletes what is no longer used |
//!
//! Any replica may work on a copy at any time. Files get new names, and only a compare-and-set of the
//! state makes them the copy's, so the loser of a race has only written garbage.

mod refresh;
mod spark;
mod state;
mod upkeep;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use icefront_core::access::{Access, Permit};
use icefront_core::catalog::{Ident, Kind, ObjectId};
use icefront_core::error::{Error, ErrorKind, Result};
use icefront_core::mounts::At;
use icefront_core::time::Millis;
use icefront_files::Files;
use icefront_index::Index;
use icefront_runtime::concurrency::{Cache, cache};
use icefront_runtime::config::Config;
use icefront_upstream::DatasetSingleFlight;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};
use uuid::Uuid;

use self::refresh::Refreshed;
use crate::auth::Keys;
use crate::authorize::{Authorizer, Call};
use crate::datasets::Datasets;
use crate::jobs::Workers;
use crate::load::{CachedTable, LoadResponse, Loader};

pub use self::spark::CopyOrder;

const CACHE_BYTES: u64 = 32 << 20;
/// How long a replica serves a version before it looks at the copy's state again, and notes its use.
const RECHECK: Duration = Duration::from_mins(1);
/// How often a load that waits for a job looks at it.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Copies {
    config: Arc<Config>,
    index: Arc<Index>,
    authorizer: Arc<Authorizer>,
    loader: Arc<Loader>,
    datasets: Arc<Datasets>,
    files: Arc<Files>,
    workers: Arc<Workers>,
    keys: Arc<Keys>,
    /// What this replica last served of each copy.
    served: Cache<ObjectId, Served>,
    /// Lets concurrent loads of one copy share a refresh.
    refreshes: DatasetSingleFlight<(), Refreshed>,
    /// The restrictions whose copies this replica has begun, each with when it was set.
    begun: Mutex<HashSet<(ObjectId, Millis)>>,
}

#[derive(Clone)]
struct Served {
    table: CachedTable,
    /// The version of the table that it is a copy of.
    source: Option<Uuid>,
    /// When a load last looked at the copy's state.
    used_at: Millis,
}

/// What a caller reads under a table's name.
pub(crate) enum Readable {
    Table(Permit),
    Copy(Permit, CachedTable),
}

impl Copies {
    #[expect(clippy::too_many_arguments, reason = "one for each component")]
    pub(crate) fn new(
        config: Arc<Config>,
        index: Arc<Index>,
        authorizer: Arc<Authorizer>,
        loader: Arc<Loader>,
        datasets: Arc<Datasets>,
        files: Arc<Files>,
        workers: Arc<Workers>,
        keys: Arc<Keys>,
    ) -> Self {
        Self {
            config,
            index,
            authorizer,
            loader,
            datasets,
            files,
            workers,
            keys,
            served: cache(CACHE_BYTES, |_, served| served.table.size()),
            refreshes: DatasetSingleFlight::default(),
            begun: Mutex::default(),
        }
    }

    /// Answers a restricted reader's load. `table` is the table behind the copy, as it is now.
    pub(crate) async fn load(
        &self,
        call: &Call,
        ident: &Ident,
        refs_only: bool,
        reader: &Permit,
        table: &CachedTable,
    ) -> Result<LoadResponse> {
        let response = self
            .load_of_main(call, ident, refs_only, reader, table)
            .await?;
        // This is asked afterwards, since `main` may move on while the copy is made.
        self.loader.require_like_main(reader).await?;
        Ok(response)
    }

    async fn load_of_main(
        &self,
        call: &Call,
        ident: &Ident,
        refs_only: bool,
        reader: &Permit,
        table: &CachedTable,
    ) -> Result<LoadResponse> {
        if let Some(copy) = reader.copy()
            && let Some(served) = self.served.get(&copy.dataset().id)
            && served.source.is_some()
            && served.source == table.version()
            && !(served.used_at + RECHECK).has_passed()
        {
            return self
                .loader
                .respond_with_copy(call, &copy, &served.table)
                .await;
        }
        let decide = |access: &Access<'_>| match reader.mount() {
            // The name may mean another table today.
            Some(at @ At::Time(_)) => {
                let table = access
                    .live_dataset(reader.dataset().id)?
                    .ok_or_else(|| Kind::Table.not_found(ident))?;
                Ok(access.permit_to_read(table)?.mounted(at))
            }
            _ => access.permit_to_read(access.dataset(ident, Kind::Table)?),
        };
        match Box::pin(self.readable(call, reader.clone(), decide)).await? {
            Readable::Copy(copy, table) => self.loader.respond_with_copy(call, &copy, &table).await,
            Readable::Table(permit) => {
                Box::pin(self.loader.load_permitted(call, &permit, refs_only)).await
            }
        }
    }

    /// Waits until a reader's copy has all that its table had when this was called. `decide` gave the
    /// permit, and is asked again after each wait.
    pub(crate) async fn readable(
        &self,
        call: &Call,
        mut reader: Permit,
        decide: impl Fn(&Access<'_>) -> Result<Permit>,
    ) -> Result<Readable> {
        let deadline = call.deadline(&self.config.commits);
        while reader.restricted().is_some() {
            let percent = match self.refresh_for(&reader).await? {
                (Some(copy), Refreshed::Current(served)) => {
                    let copy = self.authorizer.current(&copy).unwrap_or(copy);
                    self.note_served(&copy, &served).await;
                    return Ok(Readable::Copy(copy, served.table));
                }
                (_, Refreshed::Waiting { percent }) => percent,
                (_, Refreshed::NoColumns) => {
                    return Err(Error::forbidden(format!(
                        "Every column of {} is hidden from you",
                        reader.display_name()
                    )));
                }
                (None, _) => 0,
            };
            if Instant::now() + POLL_INTERVAL > deadline {
                return Err(ErrorKind::NotReady.with(format!(
                    "Your restricted copy of {} is being made, and is {percent}% done. Try again",
                    reader.display_name()
                )));
            }
            sleep(POLL_INTERVAL).await;
            reader = self.authorizer.snapshot_view(call).with_access(&decide)??;
        }
        Ok(Readable::Table(reader))
    }

    /// Gives a reader a copy if it has none, and does what a load can do to bring it up to date.
    async fn refresh_for(&self, reader: &Permit) -> Result<(Option<Permit>, Refreshed)> {
        let copy = match reader.copy() {
            _ if reader
                .restricted()
                .is_some_and(|outcome| outcome.is_pending) =>
            {
                None
            }
            None => self.authorizer.add_copy(reader, &self.config.env).await?,
            known => known,
        };
        let Some(copy) = copy else {
            return Ok((None, Refreshed::NOT_YET));
        };
        let refresh = || self.refresh_in_load(reader, &copy).boxed();
        let refreshed = self.refreshes.fetch_shared(&copy, (), refresh).await;
        Ok((
            Some(copy.clone()),
            refreshed.map_err(|error| in_readers_words(reader, error))?,
        ))
    }

    async fn note_served(&self, copy: &Permit, served: &Served) {
        let id = copy.dataset().id;
        let last_noted = self.served.get(&id).map(|earlier| earlier.used_at);
        let last_noted = last_noted.filter(|at| !(*at + RECHECK).has_passed());
        let used_at = last_noted.unwrap_or_else(Millis::now);
        self.served.insert(
            id,
            Served {
                used_at,
                ..served.clone()
            },
        );
        if last_noted.is_none() && !self.config.server.read_only {
            let _ = self.index.note_copy_used(id).await;
        }
    }
}

/// An error may name the table's own files or quote them, and may come from another reader's load. So
/// only the log has it.
fn in_readers_words(reader: &Permit, error: Error) -> Error {
    let table = reader.display_name();
    let message = format!(
        "Your restricted copy of {table} cannot be made now. A manager finds the cause with `icefront job list`, or in the gateway's log"
    );
    ErrorKind::Unavailable
        .with(message)
        .caused_by(error.blame(), error)
}
