//! Finds the store and the key of a file's path. For a table, that must be inside its locations.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use futures_util::future::BoxFuture;
use icefront_core::access::Permit;
use icefront_core::catalog::{Location, Properties};
use icefront_runtime::concurrency::blocking;
use icefront_runtime::config::Config;
use icefront_runtime::telemetry::Wait;
use icefront_upstream::{SignerRoute, Upstream};
use object_store::ObjectStore;
use object_store::local::LocalFileSystem;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::buckets::{Bucket, Buckets};
use super::errors::SendError;
use super::keys;
use super::s3::RemoteSigner;
use crate::fault::{FileError, Result, quoted_name};
use crate::services::{StoreAccess, StoreAccessSource};

/// Says where the paths in a table's metadata lead.
pub trait Locator: Send + Sync {
    fn locate<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<StoredFile>>;
}

/// A file, as `object_store` addresses it.
pub struct StoredFile {
    pub objects: Arc<dyn ObjectStore>,
    pub key: object_store::path::Path,
    /// Whether the store can be asked for a file's last bytes without its size.
    pub takes_suffix_ranges: bool,
}

impl StoredFile {
    fn on_disk(path: &str) -> Result<Self> {
        let key = object_store::path::Path::parse(path)
            .map_err(|_| FileError::unreadable(path, "its name is no plain one"))?;
        Ok(Self {
            objects: Arc::new(LocalFileSystem::new().with_fsync(true)),
            key,
            takes_suffix_ranges: true,
        })
    }

    fn in_bucket(bucket: Bucket, key: &str) -> Self {
        Self {
            objects: bucket.objects,
            key: keys::to_path(key),
            takes_suffix_ranges: bucket.takes_suffix_ranges,
        }
    }
}

/// Reaches any path with one set of storage settings. It is for operators' commands, and not for
/// paths that a writer chose.
pub struct FixedAccess {
    pub buckets: Buckets,
    pub settings: Properties,
    pub signer: Option<Arc<dyn RemoteSigner>>,
}

impl Locator for FixedAccess {
    fn locate<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<StoredFile>> {
        Box::pin(async move {
            let (file, key) = Location::of_file(path)
                .ok_or_else(|| FileError::unreadable(path, "its path is no location"))?;
            if let Some(local_file) = file.local_path() {
                return StoredFile::on_disk(local_file);
            }
            let signer = self.signer.clone();
            let bucket = self.buckets.open(&file, &self.settings, signer)?;
            Ok(StoredFile::in_bucket(bucket, key))
        })
    }
}

/// Reaches the files in one table's locations, with the gateway's access to that table.
pub(crate) struct TableLocator {
    pub config: Arc<Config>,
    pub buckets: Buckets,
    pub upstream: Arc<Upstream>,
    pub source: Arc<dyn StoreAccessSource>,
    pub permit: Permit,
    /// Fetched when the first file in an object store needs it. A job outlasts its keys, and so
    /// keeps none.
    pub access: Option<OnceCell<Arc<dyn StoreAccess>>>,
}

impl Locator for TableLocator {
    fn locate<'a>(&'a self, path: &'a str) -> BoxFuture<'a, Result<StoredFile>> {
        Box::pin(async move {
            let Some((location, file, key)) = self.find_inside(path) else {
                let name = quoted_name(path);
                return Err(FileError::Invalid(format!(
                    "{name} is outside the table's locations"
                )));
            };
            if let Some((folder, local_file)) = location.local_path().zip(file.local_path()) {
                self.check_no_link(folder, local_file).await?;
                return StoredFile::on_disk(local_file);
            }
            Ok(StoredFile::in_bucket(self.own_bucket(&file).await?, key))
        })
    }
}

impl TableLocator {
    pub fn is_inside(&self, path: &str) -> bool {
        self.find_inside(path).is_some()
    }

    /// The table's location that holds a file, the file's own, and its key as it is spelt.
    fn find_inside<'p>(&self, path: &'p str) -> Option<(&Location, Location, &'p str)> {
        let (file, key) = Location::of_file(path)?;
        let holds_file = |location: &&Location| {
            // In a bucket, `a//t/x` does not lie under `a/t`.
            let (_, _, prefix) = location.parts();
            let is_spelt_alike = file.local_path().is_some() || key.starts_with(prefix);
            location.contains(&file) && **location != file && is_spelt_alike
        };
        let location = self.permit.dataset().locations.iter().find(holds_file)?;
        Some((location, file, key))
    }

    async fn check_no_link(&self, folder: &str, file: &str) -> Result<()> {
        let root = self.allowed_root(folder)?.to_owned();
        let paths = (PathBuf::from(folder), PathBuf::from(file));
        let check = move || follows_no_link(&root, &paths.0, &paths.1);
        match on_disk(blocking(check)).await {
            Ok(true) => Ok(()),
            Ok(false) => Err(FileError::Invalid(format!(
                "{} is behind a link, or no plain file",
                quoted_name(file)
            ))),
            Err(error) => Err(FileError::from_io(file, &error)),
        }
    }

    /// The folder of `files.local` that holds a local path.
    pub fn allowed_root(&self, path: &str) -> Result<&Path> {
        let roots = &self.config.files.local;
        match roots.iter().find(|root| Path::new(path).starts_with(root)) {
            Some(root) => Ok(root),
            None => Err(FileError::Unreachable(
                "the table is in a local folder that is not in icefront's files.local".to_owned(),
            )),
        }
    }

    /// The gateway's keys or signer for the table. Fails if `location` is in no known object store.
    pub async fn access(&self, location: &Location) -> Result<Arc<dyn StoreAccess>> {
        Buckets::check_known(location)?;
        let get = || async {
            match self.source.cached_access(&self.permit) {
                Some(access) => Ok(access),
                None => self.source.fetch_access(&self.permit).await,
            }
        };
        let access = match &self.access {
            Some(kept) => kept.get_or_try_init(get).await.cloned(),
            None => get().await,
        };
        access.map_err(FileError::from_service)
    }

    /// A client for the bucket of `location`, with the gateway's access to the table.
    pub async fn own_bucket(&self, location: &Location) -> Result<Bucket> {
        self.bucket(self.access(location).await?.as_ref(), location)
    }

    /// A client for the bucket of `location`. Fails if `access` does not open it.
    pub fn bucket(&self, access: &dyn StoreAccess, location: &Location) -> Result<Bucket> {
        let settings = access.settings_for(location);
        self.buckets.open(location, &settings, self.signer(access))
    }

    /// The upstream's remote signer, if `access` names one.
    pub fn signer(&self, access: &dyn StoreAccess) -> Option<Arc<dyn RemoteSigner>> {
        Some(Arc::new(UpstreamSigner {
            route: access.upstream_signer()?,
            upstream: self.upstream.clone(),
            permit: self.permit.clone(),
        }))
    }
}

struct UpstreamSigner {
    upstream: Arc<Upstream>,
    permit: Permit,
    route: SignerRoute,
}

impl RemoteSigner for UpstreamSigner {
    fn sign(&self, request: Value) -> BoxFuture<'_, anyhow::Result<Bytes>> {
        Box::pin(async move {
            match self.upstream.sign(&self.permit, &self.route, request).await {
                Ok(reply) => Ok(reply.body),
                Err(failure) if matches!(failure.refusal_status(), Some(400 | 403)) => {
                    Err(SendError::SignerRefused(failure.into_report().to_string()).into())
                }
                Err(failure) => Err(failure.into_report()),
            }
        })
    }
}

/// Counts work on this machine's disk as a wait for the store.
pub(crate) async fn on_disk<T>(work: impl Future<Output = T>) -> T {
    let _waiting = Wait::Store.begin();
    work.await
}

/// Whether `file` is a plain file or does not exist yet, no link lies between it and the table's
/// `folder`, and that folder is truly below `root`.
fn follows_no_link(root: &Path, folder: &Path, file: &Path) -> io::Result<bool> {
    for path in file.ancestors().take_while(|path| path.starts_with(folder)) {
        match path.symlink_metadata() {
            Ok(found) if path == file && !found.is_file() => return Ok(false),
            Ok(found) if path != file && !found.is_dir() => return Ok(false),
            Err(error) if error.kind() == io::ErrorKind::NotADirectory => return Ok(false),
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(folder.canonicalize()?.starts_with(root.canonicalize()?))
}
