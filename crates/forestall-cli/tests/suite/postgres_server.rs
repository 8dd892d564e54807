//! A real PostgreSQL server of the test's own, on a free loopback port.

use std::net::TcpListener;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

pub(crate) struct Postgres {
    folder: TempDir,
    port: u16,
}

impl Postgres {
    /// Starts a server that also offers TLS, with a certificate for `localhost`.
    pub(crate) fn start() -> Self {
        let folder = TempDir::new().unwrap();
        std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o777)).unwrap();
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let server = Self { folder, port };
        run(server
            .command("initdb")
            .args("-D data -U tester -A trust -E UTF8 --no-locale -N".split(' ')));
        let certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost \
            -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE \
            -keyout data/server.key -out data/server.crt";
        run(server.command("openssl").args(certify.split(' ')));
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
        run(self.command("psql").args(["-XAt", "-d", &self.url(), "-c", sql]))
    }

    pub(crate) fn stop(&self) {
        run(self.command("pg_ctl").args(["stop", "-D", "data", "-m", "fast"]));
    }

    /// Starts the stopped server, with the same data and port.
    pub(crate) fn resume(&self) {
        let options = format!("-h 127.0.0.1 -p {} -k '' -F -l", self.port);
        run(self.command("pg_ctl").args(["start", "-D", "data", "-l", "log", "-o", &options]));
    }

    fn command(&self, program: &str) -> Command {
        // Debian keeps the server's programs off the PATH.
        let versions = Path::new("/usr/lib/postgresql").read_dir().into_iter().flatten().flatten();
        let found =
            versions.map(|it| it.path().join("bin").join(program)).filter(|it| it.exists()).max();
        let program = found.unwrap_or_else(|| program.into());
        // PostgreSQL does not run as root.
        let mut command = if self.folder.path().metadata().unwrap().uid() == 0 {
            let mut command = Command::new("setpriv");
            command.args(["--reuid=nobody", "--regid=65534", "--clear-groups"]).arg(program);
            command
        } else {
            Command::new(program)
        };
        command.current_dir(&self.folder);
        command
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        let _ = self.command("pg_ctl").args(["stop", "-D", "data", "-m", "immediate"]).output();
    }
}

#[track_caller]
fn run(command: &mut Command) -> String {
    let output = command.output().expect("run scripts/install-postgres");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().trim().to_owned()
}
