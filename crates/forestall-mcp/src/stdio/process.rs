//! Starting and stopping a server's process.

use std::ffi::OsStr;
use std::io;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::io::BufReader;

use super::Server;
use super::lines::Outlet;

/// How long a server gets after SIGTERM. Clients give the proxy itself two seconds at each step, so
/// this is shorter.
const LAST_GRACE: Duration = Duration::from_secs(1);
/// How often a running server is looked at. The end of its output is what usually tells first.
const WATCH_INTERVAL: Duration = Duration::from_millis(250);
/// And one that has been asked to stop.
const STOP_INTERVAL: Duration = Duration::from_millis(2);

pub type Output = BufReader<platform::Reader>;

pub struct Process {
    child: Child,
    input: Arc<Outlet>,
}

/// A program and its arguments, to be run with no shell.
pub fn command(words: &[impl AsRef<OsStr>]) -> io::Result<Command> {
    let (program, arguments) =
        words.split_first().ok_or_else(|| io::Error::other("no server is named"))?;
    let mut command = Command::new(program);
    command.args(arguments);
    Ok(command)
}

pub fn start(mut command: Command) -> io::Result<(Server, Process, Output)> {
    command.stdin(Stdio::piped()).stdout(Stdio::piped());
    // Launchers such as `npx` start the real server as their own child; a group reaches it too.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn().map_err(|error| {
        let program = command.get_program().display();
        io::Error::other(format!("cannot start the server `{program}`: {error}"))
    })?;
    let (input, output) =
        child.stdin.take().zip(child.stdout.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let (input, output) = platform::streams(input, output)?;
    let input = Arc::new(Outlet::new(input));
    let server = Server::new(Arc::clone(&input));
    Ok((server, Process { child, input }, BufReader::with_capacity(1 << 16, output)))
}

impl Process {
    pub async fn exited(&mut self) {
        while self.is_running() {
            tokio::time::sleep(WATCH_INTERVAL).await;
        }
    }

    /// Closes the server's input, asks it to stop after `patience`, then makes it. Nothing of its
    /// group is left. This blocks, and needs no runtime.
    pub fn stop(mut self, patience: Duration) -> io::Result<ExitStatus> {
        if !self.exits_within(patience) {
            platform::signal_group(&self.child, Stop::Ask);
            self.exits_within(LAST_GRACE);
        }
        platform::signal_group(&self.child, Stop::Force);
        let _ = self.child.kill();
        self.child.wait()
    }

    fn is_running(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    fn exits_within(&mut self, patience: Duration) -> bool {
        let began = Instant::now();
        loop {
            // Tried each time, since a line may have been on its way.
            self.input.close_if_idle();
            if !self.is_running() {
                return true;
            }
            if began.elapsed() >= patience {
                return false;
            }
            std::thread::sleep(STOP_INTERVAL);
        }
    }
}

#[derive(Clone, Copy)]
enum Stop {
    Ask,
    Force,
}

#[cfg(unix)]
mod platform {
    use std::io;
    use std::process::{Child, ChildStdin, ChildStdout};

    use rustix::process::{Pid, Signal, kill_process_group};
    pub(super) use tokio::net::unix::pipe::Receiver as Reader;
    use tokio::net::unix::pipe::Sender;

    use super::Stop;

    pub(super) fn streams(input: ChildStdin, output: ChildStdout) -> io::Result<(Sender, Reader)> {
        Ok((Sender::from_owned_fd(input.into())?, Reader::from_owned_fd(output.into())?))
    }

    pub(super) fn signal_group(leader: &Child, stop: Stop) {
        let signal = match stop {
            Stop::Ask => Signal::TERM,
            Stop::Force => Signal::KILL,
        };
        // It fails only if the group is already gone.
        let _ = kill_process_group(Pid::from_child(leader), signal);
    }
}

#[cfg(windows)]
mod platform {
    use std::io;
    use std::os::windows::io::OwnedHandle;
    use std::process::{Child, ChildStdin, ChildStdout};

    use tokio::fs::File;
    pub(super) use tokio::fs::File as Reader;

    use super::Stop;

    #[expect(clippy::unnecessary_wraps, reason = "it can fail on Unix")]
    pub(super) fn streams(input: ChildStdin, output: ChildStdout) -> io::Result<(File, Reader)> {
        let file = |handle: OwnedHandle| File::from_std(handle.into());
        Ok((file(input.into()), file(output.into())))
    }

    pub(super) fn signal_group(_: &Child, _: Stop) {}
}
