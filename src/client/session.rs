//! A person's sign-in, which `icefront login` keeps in a file for the commands that follow.

use std::fs;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use icefront_core::time::Millis;
use icefront_runtime::config::text_file;
use serde::{Deserialize, Serialize};

use super::http::http_client;
use super::private_file;
use crate::auth::Flows;
use crate::auth::messages::{Application, SignedIn};

#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub uri: String,
    pub workspace: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub application: Application,
    pub tokens: SignedIn,
    pub received_at: Millis,
}

fn folder() -> Option<PathBuf> {
    let given = std::env::var_os("XDG_CONFIG_HOME")
        .filter(|path| !path.is_empty())
        .map(PathBuf::from);
    Some(
        given
            .or_else(|| Some(std::env::home_dir()?.join(".config")))?
            .join("icefront"),
    )
}

/// The session's file, and a lock on it. An issuer may end a sign-in whose refresh token two commands use.
pub fn locked() -> Result<(PathBuf, File)> {
    let folder =
        folder().context("there is no home folder to keep a sign-in in. Set XDG_CONFIG_HOME")?;
    let lock = fs::create_dir_all(&folder).and_then(|()| File::create(folder.join("login.lock")));
    let lock = lock.and_then(|file| file.lock().map(|()| file));
    Ok((
        folder.join("login.json"),
        lock.with_context(|| format!("cannot write in {}", folder.display()))?,
    ))
}

impl Session {
    pub fn saved() -> Result<Option<Self>> {
        let Some(file) = folder()
            .map(|folder| folder.join("login.json"))
            .filter(|file| file.exists())
        else {
            return Ok(None);
        };
        let session = serde_json::from_str(&text_file::read(&file)?).ok();
        session
            .map(Some)
            .with_context(|| format!("cannot read {}. Run `icefront login` again", file.display()))
    }

    /// A token of the sign-in at `uri`. It is renewed once half of its life has passed, or if it was `refused`.
    pub async fn token(uri: &str, refused: bool) -> Result<String> {
        let (file, _lock) = locked()?;
        let session = Self::saved()?
            .filter(|saved| saved.uri == uri)
            .context("you are signed out. Run `icefront login`")?;
        let life = Duration::from_secs(session.tokens.expires_in);
        if !refused && !(session.received_at + life / 2).has_passed() {
            return Ok(session.tokens.token);
        }
        let renewed = async {
            let refresh_token = session
                .tokens
                .refresh_token
                .clone()
                .context("the issuer gave no refresh token")?;
            let http = http_client(session.ca_file.clone())?;
            anyhow::Ok(
                Flows::new(session.application.clone(), None, &http)?
                    .refresh(refresh_token)
                    .await?,
            )
        };
        match renewed.await {
            Ok(tokens) => {
                private_file::write(
                    &file,
                    &Self {
                        tokens: tokens.clone(),
                        received_at: Millis::now(),
                        ..session
                    },
                )?;
                Ok(tokens.token)
            }
            Err(_) if !(session.received_at + life).has_passed() => Ok(session.tokens.token),
            Err(error) => Err(error.context("your sign-in has ended. Run `icefront login`")),
        }
    }
}
