//! Reads and writes bytes in S3 and on this machine's disk, inside the table's locations only.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use http::{Method, StatusCode};
use icefront_core::catalog::Location;
use icefront_core::error::{Blame, ErrorKind};
use icefront_runtime::concurrency::blocking;
use icefront_runtime::config;
use icefront_runtime::telemetry::Wait;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, S3Request};

use crate::TableFiles;
use crate::fault::{FileError, Result, quoted_name};
use crate::services::S3Access;

/// Bytes that count against the memory budget for answers until they are dropped.
struct BudgetedBytes<T> {
    bytes: Bytes,
    _reservation: T,
}

impl<T> AsRef<[u8]> for BudgetedBytes<T> {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A file that has been shown to lie inside the table's locations.
pub(crate) enum ResolvedFile {
    Local(PathBuf),
    S3(Location),
}

impl TableFiles<'_> {
    /// Fails if the gateway can reach none of the table's locations.
    pub async fn check_reachable(&self) -> Result<()> {
        let mut last_fault = FileError::Unreachable("the table has no location".to_owned());
        for location in &self.permit.dataset().locations {
            let reached = match location.local_path() {
                Some(path) => self.allowed_root(path).map(drop),
                None => self.s3_access(location).await.map(drop),
            };
            match reached {
                Err(fault @ FileError::Unreachable(_)) => last_fault = fault,
                other => return other,
            }
        }
        Err(last_fault)
    }

    /// Reads a whole file, or a range that is not empty. Either is at most `files.max_file`.
    pub(crate) async fn read(&self, path: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        self.count_read()?;
        let expected_length = range.as_ref().map(|range| range.end - range.start);

        let reading = async {
            match self.resolve(path).await? {
                ResolvedFile::Local(file) => self.read_local(path, file, range).await,
                ResolvedFile::S3(file) => self.read_s3(path, &file, range).await,
            }
        };
        let bytes = self.with_deadline(Box::pin(reading)).await?;

        if expected_length.is_some_and(|length| length != bytes.len() as u64) {
            return Err(FileError::wrong_length(path));
        }
        Ok(bytes)
    }

    async fn read_s3(
        &self,
        path: &str,
        file: &Location,
        range: Option<Range<u64>>,
    ) -> Result<Bytes> {
        let request = S3Request {
            range,
            max_answer: config::bytes(self.limits().max_file),
            ..S3Request::new(Method::GET, file)
        };
        let reply = self.send_s3(path, request).await?;
        Ok(Bytes::from_owner(BudgetedBytes {
            bytes: reply.body.clone(),
            _reservation: reply,
        }))
    }

    async fn read_local(
        &self,
        path: &str,
        file: PathBuf,
        range: Option<Range<u64>>,
    ) -> Result<Bytes> {
        let io_fault = |error| FileError::from_io(path, &error);
        let metadata = on_disk(tokio::fs::metadata(&file))
            .await
            .map_err(io_fault)?;
        let Range { start, end } = range.unwrap_or(0..metadata.len());
        if end - start > self.limits().max_file.as_u64() {
            return Err(self.too_large(path));
        }
        let size = usize::try_from(end - start).map_err(|_| self.too_large(path))?;

        let reservation = self.files.upstream.http.budget().reserve(size).await;
        let bytes = on_disk(blocking(move || read_at(&file, start, size)))
            .await
            .map_err(io_fault)?;
        Ok(Bytes::from_owner(BudgetedBytes {
            bytes: bytes.into(),
            _reservation: reservation,
        }))
    }

    /// Writes a new file, which is durable once this returns.
    pub async fn write(&self, path: &str, body: Bytes) -> Result<()> {
        let writing = async {
            match self.resolve(path).await? {
                ResolvedFile::S3(file) => {
                    let request = S3Request {
                        body,
                        ..S3Request::new(Method::PUT, &file)
                    };
                    self.send_s3(path, request).await.map(drop)
                }
                ResolvedFile::Local(file) => on_disk(blocking(move || write_new(&file, &body)))
                    .await
                    .map_err(|error| FileError::from_io(path, &error)),
            }
        };
        self.with_deadline(Box::pin(writing)).await
    }

    /// Finds where a file is. Fails if that is outside the table's locations, or behind a link.
    pub(crate) async fn resolve(&self, path: &str) -> Result<ResolvedFile> {
        let Some((location, file)) = self.locate(path) else {
            let name = quoted_name(path);
            return Err(FileError::Invalid(format!(
                "{name} is outside the table's locations"
            )));
        };
        let (Some(folder), Some(local_file)) = (location.local_path(), file.local_path()) else {
            return Ok(ResolvedFile::S3(file));
        };

        let root = self.allowed_root(folder)?.to_owned();
        let folder = PathBuf::from(folder);
        let local_file = PathBuf::from(local_file);
        let check = move || {
            let is_direct = follows_no_link(&root, &folder, &local_file)?;
            Ok(is_direct.then_some(local_file))
        };
        match on_disk(blocking(check)).await {
            Ok(Some(local_file)) => Ok(ResolvedFile::Local(local_file)),
            Ok(None) => Err(FileError::Invalid(format!(
                "{} is behind a link, or no plain file",
                quoted_name(path)
            ))),
            Err(error) => Err(FileError::from_io(path, &error)),
        }
    }

    /// The table's location that holds a file, and then the file's own.
    fn locate(&self, path: &str) -> Option<(&Location, Location)> {
        let file = Location::parse(path).ok()?;
        let locations = &self.permit.dataset().locations;
        let location = locations
            .iter()
            .find(|location| location.contains(&file) && **location != file)?;
        Some((location, file))
    }

    /// The folder of `files.local` that holds a local path.
    pub(crate) fn allowed_root(&self, path: &str) -> Result<&Path> {
        let roots = &self.limits().local;
        match roots.iter().find(|root| Path::new(path).starts_with(root)) {
            Some(root) => Ok(root),
            None => Err(FileError::Unreachable(
                "the table is in a local folder that is not in icefront's files.local".to_owned(),
            )),
        }
    }

    /// The gateway's keys or signer for the table. Fails if `location` is not in S3.
    pub(crate) async fn s3_access(&self, location: &Location) -> Result<&Arc<dyn S3Access>> {
        if location.in_s3().is_none() {
            return Err(FileError::Unreachable(
                "icefront reads only local files and S3".to_owned(),
            ));
        }
        let storage = &self.files.storage;
        let get = || async {
            match storage.cached_access(self.permit) {
                Some(access) => Ok(access),
                None => storage.fetch_access(self.permit).await,
            }
        };
        let access = self.s3_access.get_or_try_init(get).await;
        let access = access.map_err(FileError::from_service)?;
        check_can_sign(access.as_ref())?;
        Ok(access)
    }

    /// Sends a request to S3 with the table's own access. `path` names the file in messages.
    pub(crate) async fn send_s3(&self, path: &str, request: S3Request<'_>) -> Result<Reply> {
        let access = self.s3_access(request.file).await?;
        self.send_s3_with(access.as_ref(), path, request).await
    }

    /// Sends a request to S3 with `access`. Any answer but success is a fault, except that a
    /// delete may find nothing.
    pub(crate) async fn send_s3_with(
        &self,
        access: &dyn S3Access,
        path: &str,
        request: S3Request<'_>,
    ) -> Result<Reply> {
        let is_delete = request.method == Method::DELETE;
        let settings = access.settings_for(request.file);
        let signer = access.upstream_signer();
        let upstream = &self.files.upstream;
        let outcome = upstream
            .send_to_s3(self.permit, request, &settings, signer)
            .await
            .map_err(|error| cannot_sign(&error))?;

        let reply = match outcome {
            Ok(reply) => reply,
            Err(Failure::TooLarge(status)) if status.is_success() => {
                return Err(self.too_large(path));
            }
            Err(failure) => {
                let cause = format!("a request to S3 failed: {failure:?}");
                return Err(FileError::storage("the store does not answer", cause));
            }
        };

        let status = reply.status;
        if status.is_success() || (is_delete && status == StatusCode::NOT_FOUND) {
            return Ok(reply);
        }
        let message = format!("the store answers {status} for {}", quoted_name(path));
        let may_pass = status.is_server_error()
            || status == StatusCode::TOO_MANY_REQUESTS
            || status == StatusCode::REQUEST_TIMEOUT;
        if may_pass {
            // The body stays out of the cause, since S3's errors can quote a key id or a signature.
            Err(FileError::storage(message, format!("S3 answered {status}")))
        } else {
            Err(FileError::Invalid(message))
        }
    }

    fn too_large(&self, path: &str) -> FileError {
        FileError::Invalid(format!(
            "{} is larger than {} (icefront's files.max_file)",
            quoted_name(path),
            self.limits().max_file
        ))
    }
}

/// Fails if `access` has neither keys nor a remote signer.
pub(crate) fn check_can_sign(access: &dyn S3Access) -> Result<()> {
    if access.has_keys() || access.upstream_signer().is_some() {
        return Ok(());
    }
    let reason = "the upstream neither vends keys nor signs for the table, \
                  and icefront has no storage keys of its own";
    Err(FileError::Unreachable(reason.to_owned()))
}

/// A request was not signed, as when the upstream's remote signer fails.
fn cannot_sign(error: &anyhow::Error) -> FileError {
    let cause = format!("{error:#}");
    let error = ErrorKind::Unavailable.with(format!("a request cannot be signed: {cause}"));
    FileError::Transient(error.caused_by(Blame::Upstream, cause))
}

/// Counts work on this machine's disk as a wait for the store.
pub(crate) async fn on_disk<T>(work: impl Future<Output = T>) -> T {
    let _waiting = Wait::Store.begin();
    work.await
}

fn read_at(path: &Path, start: u64, size: usize) -> io::Result<Vec<u8>> {
    let mut file = File::open(path)?;
    let mut bytes = vec![0; size];
    file.seek(SeekFrom::Start(start))?;
    file.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn write_new(path: &Path, body: &[u8]) -> io::Result<()> {
    let mut file = File::create_new(path)?;
    file.write_all(body)?;
    file.sync_all()
}

/// Whether `file` is a plain file or does not exist yet, no link lies between it and the table's
/// `folder`, and that folder is truly below `root`.
fn follows_no_link(root: &Path, folder: &Path, file: &Path) -> io::Result<bool> {
    match file.symlink_metadata() {
        Ok(found) if !found.is_file() => return Ok(false),
        Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
        _ => {}
    }
    let parents = file.ancestors().skip(1);
    for parent in parents.take_while(|parent| parent.starts_with(folder)) {
        if !parent.symlink_metadata()?.is_dir() {
            return Ok(false);
        }
    }
    Ok(folder.canonicalize()?.starts_with(root.canonicalize()?))
}
