//! The proxy's own standard input and output.
//!
//! Tokio hands each read and write of those to another thread, which delays every message. Clients
//! connect them to pipes or sockets, and the event loop can wait on such things by itself.

use std::io;

use tokio::io::{AsyncRead, AsyncWrite};

type Input = Box<dyn AsyncRead + Send + Unpin>;
type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// Leaves the streams as they were found when it is dropped, since a shell may go on using them.
pub(super) struct Streams {
    /// The last to be changed is the first to be restored, as both may be one socket.
    #[cfg(unix)]
    output: Option<unix::Stream>,
    #[cfg(unix)]
    input: Option<unix::Stream>,
}

impl Streams {
    pub(super) fn new() -> Self {
        Self {
            #[cfg(unix)]
            input: unix::Stream::new(io::stdin()),
            #[cfg(unix)]
            output: unix::Stream::new(io::stdout()),
        }
    }

    pub(super) fn input(&self) -> io::Result<Input> {
        #[cfg(unix)]
        if let Some(stream) = &self.input {
            return stream.reader();
        }
        Ok(Box::new(tokio::io::stdin()))
    }

    pub(super) fn output(&self) -> io::Result<Output> {
        #[cfg(unix)]
        if let Some(stream) = &self.output {
            return stream.writer();
        }
        Ok(Box::new(tokio::io::stdout()))
    }
}

#[cfg(unix)]
mod unix {
    use std::io;
    use std::os::fd::{AsFd, OwnedFd};

    use rustix::fs::{FileType, OFlags, fcntl_getfl, fcntl_setfl, fstat};
    use tokio::net::unix::pipe;

    use super::{Input, Output};

    /// A pipe or a socket, which does not block for as long as this lives.
    pub(super) struct Stream {
        descriptor: OwnedFd,
        flags_before: OFlags,
    }

    impl Stream {
        pub(super) fn new(stream: impl AsFd) -> Option<Self> {
            let file = fstat(&stream).ok()?;
            let kind = FileType::from_raw_mode(file.st_mode);
            // The server inherits standard error, and expects its writes there to block.
            let is_also_for_errors = fstat(io::stderr())
                .is_ok_and(|errors| (errors.st_dev, errors.st_ino) == (file.st_dev, file.st_ino));
            if is_also_for_errors || !matches!(kind, FileType::Fifo | FileType::Socket) {
                return None;
            }
            let descriptor = stream.as_fd().try_clone_to_owned().ok()?;
            let flags_before = fcntl_getfl(&descriptor).ok()?;
            fcntl_setfl(&descriptor, flags_before | OFlags::NONBLOCK).ok()?;
            Some(Self { descriptor, flags_before })
        }

        pub(super) fn reader(&self) -> io::Result<Input> {
            Ok(Box::new(pipe::Receiver::from_owned_fd_unchecked(self.descriptor.try_clone()?)?))
        }

        pub(super) fn writer(&self) -> io::Result<Output> {
            Ok(Box::new(pipe::Sender::from_owned_fd_unchecked(self.descriptor.try_clone()?)?))
        }
    }

    impl Drop for Stream {
        fn drop(&mut self) {
            fcntl_setfl(&self.descriptor, self.flags_before).ok();
        }
    }
}
