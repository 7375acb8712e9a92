//! A person's sign-in, which `icefront login` keeps in a file for the commands that follow.

use std::fs;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use icefront_core::time::Millis;
use icefront_runtime::config::text_file;
use serde::{Deserialize, Serialize};

use super::http::http_client;
use super::private_file;
use crate::auth::OAuthClient;
use crate::auth::messages::{Application, Granted, SignedIn};

/// A sign-in to one gateway, as `login.json` holds it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Session {
    pub uri: String,
    pub workspace: Option<String>,
    pub ca_file: Option<PathBuf>,
    pub application: Application,
    pub tokens: SignedIn,
    pub received_at: Millis,
}

/// When to get a new token for a sign-in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Refresh {
    /// Once half of the token's lifetime has passed.
    IfDue,
    /// At once, because the gateway has refused the token.
    Now,
}

fn folder() -> Option<PathBuf> {
    let config_home = match std::env::var_os("XDG_CONFIG_HOME") {
        Some(path) if !path.is_empty() => PathBuf::from(path),
        _ => std::env::home_dir()?.join(".config"),
    };
    Some(config_home.join("icefront"))
}

/// Returns the path of the session's file, and a lock on it. Commands must take turns, since an
/// issuer may end a sign-in whose refresh token is used twice.
pub fn lock_session_file() -> Result<(PathBuf, File)> {
    let folder =
        folder().context("there is no home folder to keep a sign-in in. Set XDG_CONFIG_HOME")?;
    let acquire = || -> std::io::Result<File> {
        fs::create_dir_all(&folder)?;
        let file = File::create(folder.join("login.lock"))?;
        file.lock()?;
        Ok(file)
    };
    let lock = acquire().with_context(|| format!("cannot write in {}", folder.display()))?;
    Ok((folder.join("login.json"), lock))
}

impl Session {
    /// Reads the saved sign-in, if there is one.
    pub fn saved() -> Result<Option<Self>> {
        let Some(file) = folder()
            .map(|folder| folder.join("login.json"))
            .filter(|file| file.exists())
        else {
            return Ok(None);
        };
        // The cause is dropped, since it may quote a token.
        let session = serde_json::from_str(&text_file::read(&file)?).ok();
        session
            .map(Some)
            .with_context(|| format!("cannot read {}. Run `icefront login` again", file.display()))
    }

    /// Returns a token of the sign-in at `uri`. If a refresh fails, the old token is returned for
    /// as long as it lasts.
    pub async fn token(uri: &str, refresh: Refresh) -> Result<String> {
        let (file, _lock) = lock_session_file()?;
        let mut session = Self::saved()?
            .filter(|saved| saved.uri == uri)
            .context("you are signed out. Run `icefront login`")?;
        let lifetime = Duration::from_secs(session.tokens.expires_in);
        if refresh == Refresh::IfDue && !(session.received_at + lifetime / 2).has_passed() {
            return Ok(session.tokens.token);
        }

        let failure = match session.refresh().await {
            Ok(Granted::Token(tokens)) => {
                session.tokens = tokens;
                session.received_at = Millis::now();
                private_file::write(&file, &session)?;
                return Ok(session.tokens.token);
            }
            Ok(Granted::OnlyRefreshToken { refresh_token }) => {
                session.tokens.refresh_token = Some(refresh_token);
                private_file::write(&file, &session)?;
                anyhow!(
                    "the issuer renews no ID token. Its access tokens would last, with `sign_in.token`"
                )
            }
            Err(error) => error,
        };
        if (session.received_at + lifetime).has_passed() {
            return Err(failure.context("your sign-in has ended. Run `icefront login`"));
        }
        Ok(session.tokens.token)
    }

    /// Asks the issuer for new tokens.
    async fn refresh(&self) -> Result<Granted> {
        let refresh_token = self
            .tokens
            .refresh_token
            .clone()
            .context("the issuer gave no refresh token")?;
        let http = http_client(self.ca_file.clone())?;
        let issuer = OAuthClient::new(self.application.clone(), None, &http)?;
        Ok(issuer.refresh(refresh_token).await?)
    }
}
