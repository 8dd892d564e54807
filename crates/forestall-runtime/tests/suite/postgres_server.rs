//! A real PostgreSQL server of the test's own, on a free loopback port. The CLI's tests share it.

use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

const SCRIPT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../scripts/scratch-postgres");

pub(crate) struct Postgres {
    folder: TempDir,
    port: u16,
}

impl Postgres {
    /// Starts a server that also offers TLS, with a certificate for `localhost`.
    pub(crate) fn start() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { folder: TempDir::new().unwrap(), port };
        server.run(&["create"]);
        server.resume();
        server
    }

    pub(crate) fn url(&self) -> String {
        format!("postgres://tester:hunter2@127.0.0.1:{}/postgres", self.port)
    }

    pub(crate) fn certificate(&self) -> PathBuf {
        self.folder.path().join("data/server.crt")
    }

    /// Runs SQL, and gives its rows as text.
    pub(crate) fn execute(&self, sql: &str) -> String {
        self.run(&["sql", &self.url(), sql])
    }

    pub(crate) fn stop(&self) {
        self.run(&["stop", "fast"]);
    }

    /// Starts the stopped server, with the same data and port.
    pub(crate) fn resume(&self) {
        self.run(&["start", &self.port.to_string()]);
    }

    #[track_caller]
    fn run(&self, args: &[&str]) -> String {
        let output = Command::new(SCRIPT).args(args).current_dir(&self.folder).output().unwrap();
        assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = Command::new(SCRIPT).args(["stop", "immediate"]).current_dir(&self.folder).output();
    }
}
