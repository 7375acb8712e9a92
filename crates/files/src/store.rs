//! Bytes to and from S3 and this machine's disk.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use http::{Method, StatusCode};
use icefront_core::catalog::Location;
use icefront_runtime::concurrency::blocking;
use icefront_runtime::config;
use icefront_upstream::http::Reply;
use icefront_upstream::{Failure, S3Request};

use super::{Fault, Result, TableFiles, short};
use crate::services::S3Access;

/// Bytes that count against the budget for answers, for as long as they last.
struct Held<T>(Bytes, T);

impl<T> AsRef<[u8]> for Held<T> {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

pub(super) enum Place {
    Local(PathBuf),
    S3(Location),
}

impl TableFiles<'_> {
    /// Fails if the gateway can reach none of the table's locations.
    pub async fn check_reach(&self) -> Result<()> {
        let mut fault = Fault::OutOfReach("the table has no location".to_owned());
        for location in &self.permit.dataset().locations {
            let reached = match location.local_path() {
                Some(path) => self.allowed_root(path).map(drop),
                None => self.access_to(location).await.map(drop),
            };
            match reached {
                Err(out @ Fault::OutOfReach(_)) => fault = out,
                other => return other,
            }
        }
        Err(fault)
    }

    pub(super) fn allowed_root(&self, path: &str) -> Result<&Path> {
        let root = self
            .limits()
            .local
            .iter()
            .find(|root| Path::new(path).starts_with(root));
        let why = "the table is in a local folder that is not in icefront's files.local";
        root.map(PathBuf::as_path)
            .ok_or_else(|| Fault::OutOfReach(why.to_owned()))
    }

    pub(super) async fn access_to(&self, location: &Location) -> Result<&Arc<dyn S3Access>> {
        if location.in_s3().is_none() {
            return Err(Fault::OutOfReach(
                "icefront reads only local files and S3".to_owned(),
            ));
        }
        let asking = || async {
            match self.files.storage.cached_access(self.permit) {
                Some(access) => Ok(access),
                None => self.files.storage.fetch_access(self.permit).await,
            }
        };
        let access = self
            .access
            .get_or_try_init(asking)
            .await
            .map_err(|error| Fault::Failed(error.message))?;
        check_usable(&**access).map(|()| access)
    }

    /// The table's location that holds a file.
    pub(super) fn home_of(&self, file: &str) -> Result<(&Location, Location)> {
        let found = Location::parse(file).ok().and_then(|file| {
            let home = self
                .permit
                .dataset()
                .locations
                .iter()
                .find(|home| home.contains(&file) && **home != file)?;
            Some((home, file))
        });
        found.ok_or_else(|| Fault::Bad(format!("{} is outside the table's locations", short(file))))
    }

    pub(super) async fn place_of(&self, name: &str) -> Result<Place> {
        let (home, file) = self.home_of(name)?;
        let Some((home, path)) = home.local_path().zip(file.local_path()) else {
            return Ok(Place::S3(file));
        };
        let root = self.allowed_root(home)?.to_owned();
        let home = PathBuf::from(home);
        let path = PathBuf::from(path);
        match blocking(move || {
            follows_no_link(&root, &home, &path).map(|is_direct| is_direct.then_some(path))
        })
        .await
        {
            Ok(Some(path)) => Ok(Place::Local(path)),
            Ok(None) => Err(Fault::Bad(format!(
                "{} is behind a link, or no plain file",
                short(name)
            ))),
            Err(error) => Err(on_disk(name, &error)),
        }
    }

    pub(super) async fn ask(&self, name: &str, request: S3Request<'_>) -> Result<Reply> {
        self.ask_with(&**self.access_to(request.file).await?, name, request)
            .await
    }

    pub(super) async fn ask_with(
        &self,
        access: &dyn S3Access,
        name: &str,
        request: S3Request<'_>,
    ) -> Result<Reply> {
        let deletes = request.method == Method::DELETE;
        let settings = access.settings_for(request.file);
        let signer = access.upstream_signer();
        let asked = self
            .files
            .upstream
            .ask_s3(self.permit, request, &settings, signer)
            .await;
        let reply = match asked
            .map_err(|why| Fault::Failed(format!("a request cannot be signed: {why:#}")))?
        {
            Ok(reply) => reply,
            Err(Failure::TooLarge(status)) if status.is_success() => {
                return Err(self.too_large(name));
            }
            Err(_) => return Err(Fault::Failed("the store does not answer".to_owned())),
        };
        let answered = format!("the store answers {} for {}", reply.status, short(name));
        match reply.status {
            status if status.is_success() => Ok(reply),
            StatusCode::NOT_FOUND if deletes => Ok(reply),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => {
                Err(Fault::Failed(answered))
            }
            status if status.is_server_error() => Err(Fault::Failed(answered)),
            _ => Err(Fault::Bad(answered)),
        }
    }

    fn too_large(&self, name: &str) -> Fault {
        Fault::Bad(format!(
            "{} is larger than {} (icefront's files.max_file)",
            short(name),
            self.limits().max_file
        ))
    }

    /// A whole file, or a part that is not empty. Either is at most `files.max_file`.
    pub(super) async fn read(&self, name: &str, range: Option<Range<u64>>) -> Result<Bytes> {
        self.count_read()?;
        let most = self.limits().max_file;
        let wanted = range.as_ref().map(|range| range.end - range.start);
        let reading = async {
            let path = match self.place_of(name).await? {
                Place::Local(path) => path,
                Place::S3(file) => {
                    let request = S3Request {
                        range,
                        max_answer: config::bytes(most),
                        ..S3Request::new(Method::GET, &file)
                    };
                    let reply = self.ask(name, request).await?;
                    return Ok(Bytes::from_owner(Held(reply.body.clone(), reply)));
                }
            };
            let length = tokio::fs::metadata(&path)
                .await
                .map_err(|error| on_disk(name, &error))?
                .len();
            let Range { start, end } = range.unwrap_or(0..length);
            let size = Some(end - start)
                .filter(|size| *size <= most.as_u64())
                .and_then(|size| usize::try_from(size).ok());
            let size = size.ok_or_else(|| self.too_large(name))?;
            let charge = self.files.upstream.http.budget().reserve(size).await;
            let read = blocking(move || {
                let mut file = std::fs::File::open(path)?;
                let mut bytes = vec![0; size];
                file.seek(SeekFrom::Start(start))?;
                file.read_exact(&mut bytes).map(|()| bytes)
            });
            Ok(Bytes::from_owner(Held(
                read.await.map_err(|error| on_disk(name, &error))?.into(),
                charge,
            )))
        };
        let bytes = self.in_time(Box::pin(reading)).await?;
        if wanted.is_some_and(|wanted| wanted != bytes.len() as u64) {
            return Err(Fault::Bad(format!(
                "{} is not as long as its manifest says",
                short(name)
            )));
        }
        Ok(bytes)
    }

    /// Makes a new file, which is durable once this returns.
    pub async fn write(&self, name: &str, body: Bytes) -> Result<()> {
        let writing = async {
            match self.place_of(name).await? {
                Place::S3(file) => self
                    .ask(
                        name,
                        S3Request {
                            body,
                            ..S3Request::new(Method::PUT, &file)
                        },
                    )
                    .await
                    .map(drop),
                Place::Local(path) => {
                    let written = blocking(move || {
                        let mut file = std::fs::File::create_new(path)?;
                        file.write_all(&body).and_then(|()| file.sync_all())
                    });
                    written.await.map_err(|error| on_disk(name, &error))
                }
            }
        };
        self.in_time(Box::pin(writing)).await
    }
}

pub(super) fn check_usable(access: &dyn S3Access) -> Result<()> {
    if !access.has_keys() && access.upstream_signer().is_none() {
        let why = "the upstream neither vends keys nor signs for the table, and icefront has no storage keys of its own";
        return Err(Fault::OutOfReach(why.to_owned()));
    }
    Ok(())
}

/// Whether a path is a plain file or nothing yet, in a table's own folder, and that folder truly below `root`.
fn follows_no_link(root: &Path, home: &Path, path: &Path) -> io::Result<bool> {
    for step in path.ancestors().take_while(|step| step.starts_with(home)) {
        match step.symlink_metadata() {
            Ok(found)
                if if step == path {
                    found.is_file()
                } else {
                    found.is_dir()
                } => {}
            Err(error) if step == path && error.kind() == io::ErrorKind::NotFound => {}
            other => return other.map(|_| false),
        }
    }
    Ok(home.canonicalize()?.starts_with(root.canonicalize()?))
}

pub(super) fn on_disk(name: &str, error: &io::Error) -> Fault {
    match error.kind() {
        io::ErrorKind::NotFound => Fault::Bad(format!("{} does not exist", short(name))),
        io::ErrorKind::UnexpectedEof => Fault::Bad(format!(
            "{} is not as long as its manifest says",
            short(name)
        )),
        _ => Fault::Failed(format!("{}: {error}", short(name))),
    }
}
