//! The commands that start from a config: what they say of settings that are missing or cannot work.

use crate::support::*;

#[tokio::test]
async fn serve_says_what_is_missing_from_its_config() {
    let dir = tempfile::tempdir().unwrap();
    let file = dir.path().join("icefront.toml");
    let mut text = String::new();
    for (complaint, mend) in [
        ("`env` is not set", "env = 'prod'\r\n"),
        (
            "`index.url` is not set",
            "index.url = 'mysql://user:hunter2@127.0.0.1/x'\r\n",
        ),
        (
            "`upstream.uri` is not set",
            "upstream.uri = 'http://127.0.0.1:1'\r\n",
        ),
        (
            "`storage.readers` is not set",
            "storage.readers = 'sign-only'\r\n",
        ),
        (
            "`index.url` must start with sqlite:// or postgres://",
            "commits.wait = 'soon'\r\n",
        ),
        ("icefront.toml, line 5: invalid value", ""),
    ] {
        std::fs::write(&file, &text).unwrap();
        let mut command = process::command(&[]);
        command.args(["serve", "--config"]).arg(&file);
        let (started, _, errors) = process::finish(command).await;
        assert!(
            !started && errors.contains(complaint) && !errors.contains("hunter2"),
            "{errors}"
        );
        text += mend;
    }
}

#[tokio::test]
async fn settings_that_cannot_work_are_refused_by_name_and_show_no_secret() {
    let mut world = World::new().await;
    for (key, value, saying) in [
        (
            "upstream.proxy",
            "socks5://me:hunter2@127.0.0.1",
            "`upstream.proxy` must be like",
        ),
        (
            "upstream.headers",
            "{Host = 'hunter2'}",
            "which icefront sets itself",
        ),
        (
            "upstream.headers",
            "{Authorization = 'hunter2'}",
            "which icefront sets itself",
        ),
        (
            "upstream.headers",
            r#"{X-A = "hunter2\nb"}"#,
            "that no header can",
        ),
        ("upstream.sigv4.service", "glue", "go together"),
        (
            "upstream.sigv4",
            "{service = 'glue', region = 'here'}",
            "not both",
        ),
        (
            "storage.r2.secret_access_key",
            "hunter2",
            "keys for R2 need `storage.r2.account_id`",
        ),
        (
            "auth.issuers",
            "[{name = 'a', issuer = 'http://a', algorithms = ['RS256'], workspaces = ['*']}]",
            "or `authorized_parties`",
        ),
    ] {
        world.settings.push((key.into(), value.into()));
        let ran = world.run("workspace list").await;
        assert!(
            ran.code != 0 && ran.errors.contains(saying) && !ran.errors.contains("hunter2"),
            "{}",
            ran.errors
        );
        world.settings.pop();
    }
}
