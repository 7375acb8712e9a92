//! Runs the command line against a world.

use std::process::Command;

use serde_json::Value;

use super::{World, process};

/// The exit code and the output of a command that has ended.
pub struct CommandOutput {
    pub code: i32,
    pub output: String,
    pub errors: String,
}

impl CommandOutput {
    /// Asserts the exit code.
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{}{}", self.output, self.errors);
        self
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.output).unwrap()
    }

    /// Counts the findings of each verdict and topic, as in `wrong absent 2`.
    pub fn finding_counts(&self) -> Vec<String> {
        let mut counts = std::collections::BTreeMap::new();
        for finding in self.json()["findings"].as_array().unwrap() {
            *counts
                .entry(
                    ["verdict", "topic"]
                        .map(|key| finding[key].as_str().unwrap())
                        .join(" "),
                )
                .or_insert(0) += 1;
        }
        counts
            .iter()
            .map(|(kind, count)| format!("{kind} {count}"))
            .collect()
    }
}

impl World {
    /// Builds a command from `line`, split at spaces. It runs in the world's folder, as the admin,
    /// with the gateway's settings.
    pub fn command(&self, line: &str) -> Command {
        self.contract_checker.proxy.point_at(&self.gateway.base);
        let mut command = process::command(&self.settings);
        command
            .args(line.split(' '))
            .current_dir(self.dir.path())
            .env("ICEFRONT_URI", &self.contract_checker.proxy.base)
            .env("ICEFRONT_WORKSPACE", "acme");
        command.envs(["client_id", "client_secret"].map(|key| {
            (
                format!("ICEFRONT_{}", key.to_uppercase()),
                self.admin.credentials[key].as_str().unwrap(),
            )
        }));
        command
    }

    pub async fn run(&self, line: &str) -> CommandOutput {
        let mut command = self.command(line);
        let ended = tokio::task::spawn_blocking(move || command.output())
            .await
            .unwrap()
            .unwrap();
        let [output, errors] =
            [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        CommandOutput {
            code: ended.status.code().unwrap(),
            output,
            errors,
        }
    }

    /// Writes a file in the world's folder, where commands run.
    pub fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.dir.path().join(file), contents).unwrap();
    }
}
