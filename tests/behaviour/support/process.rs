//! The `icefront` binary, as a child process.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use serde_json::Value;

/// Builds a command for the binary with only these settings. A key is one such as `commits.wait`,
/// or a variable of AWS's.
pub fn command(settings: &[(String, String)]) -> Command {
    let mut command = Command::new(crate::binary());
    let variable = |key: &str| {
        if key.starts_with("AWS_") {
            key.to_owned()
        } else {
            format!("ICEFRONT__{}", key.replace('.', "__").to_uppercase())
        }
    };
    command
        .env_clear()
        .env("ICEFRONT__LOG__FORMAT", "json")
        // No test trusts a public authority, and a debug build is slow to read them all.
        .env("SSL_CERT_FILE", "/dev/null")
        .env("AWS_EC2_METADATA_DISABLED", "true");
    // So that it finds no sign-in of whoever runs the tests.
    command.env("XDG_CONFIG_HOME", "/nonexistent");
    command.envs(settings.iter().map(|(key, value)| (variable(key), value)));
    command
}

/// Starts `dev` on a free port, with its data in `dir`.
pub async fn dev(dir: &Path, settings: &[(String, String)]) -> Replica {
    let mut command = command(settings);
    command
        .args(["dev", "--listen", "127.0.0.1:0", "--data-dir"])
        .arg(dir);
    let dev = Replica::start(command).await;
    super::eventually("dev is ready", async || {
        dir.join("connection.json").exists()
    })
    .await;
    dev
}

/// Runs a command to its end, off the thread that serves the test's upstream. Returns whether it succeeded, and
/// its output and its errors.
pub async fn finish(mut command: Command) -> (bool, String, String) {
    let output = tokio::task::spawn_blocking(move || command.output())
        .await
        .unwrap()
        .unwrap();
    (
        output.status.success(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// A running gateway. Dropping it kills the process.
pub struct Replica {
    child: Child,
    log: Arc<Mutex<String>>,
    pub base: String,
    /// The line of its log that says where it listens.
    pub listening: Value,
}

impl Replica {
    pub async fn start(command: Command) -> Self {
        let started = Self::try_start(command).await;
        started.unwrap_or_else(|log| panic!("icefront ended: {log}"))
    }

    /// Fails with the log, if it ends before it listens.
    pub async fn try_start(mut command: Command) -> Result<Self, String> {
        let mut child = command
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let log = Arc::<Mutex<String>>::default();
        let lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let writing = log.clone();
        let reader = std::thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                writing.lock().unwrap().push_str(&(line + "\n"));
            }
        });
        let mut replica = Self {
            child,
            log,
            base: String::new(),
            listening: Value::Null,
        };
        super::eventually("icefront listens", async || {
            reader.is_finished() || replica.log().contains("\"listening\"")
        })
        .await;
        if !replica.log().contains("\"listening\"") {
            return Err(replica.log());
        }
        replica.listening = serde_json::from_str(
            replica
                .log()
                .lines()
                .find(|line| line.contains("\"listening\""))
                .unwrap(),
        )
        .unwrap();
        // A worker has only an operators' address.
        let mut addresses = ["address", "operator_address"].into_iter();
        let address = addresses.find_map(|key| replica.listening[key].as_str());
        replica.base = format!("http://{}", address.unwrap());
        Ok(replica)
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> u64 {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let kibibytes = |key: &str| {
            let line = status.lines().find(|line| line.starts_with(key)).unwrap();
            line.split_whitespace()
                .nth(1)
                .unwrap()
                .parse::<u64>()
                .unwrap()
        };
        // The program's own pages are left out, since a debug build has many.
        (kibibytes("VmHWM") - kibibytes("RssFile")) << 10
    }

    pub fn kill(&mut self) {
        let _ = self.child.kill();
        self.child.wait().unwrap();
    }

    pub fn terminate(&self) {
        self.signal("TERM");
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.child.id())])
                .status()
                .unwrap()
                .success()
        );
        // On a busy machine, its other threads run on until one has taken the signal.
        while cfg!(target_os = "linux") && name == "STOP" && !self.is_stopped() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }

    fn is_stopped(&self) -> bool {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id()));
        status.unwrap().contains("State:\tT")
    }

    pub async fn exit(&mut self) -> ExitStatus {
        super::eventually("icefront exits", async || {
            self.child.try_wait().unwrap().is_some()
        })
        .await;
        self.child.wait().unwrap()
    }
}

impl Drop for Replica {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            let log = self.log();
            let last: Vec<_> = log.lines().rev().take(15).collect();
            eprintln!(
                "the end of icefront's log, newest first:\n{}",
                last.join("\n")
            );
        }
    }
}
