//! Reading and writing one message a line.

use std::io;

use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::Mutex;

/// How much of each end of an oversized line is kept, to find its id.
const EDGE_BYTES: usize = 1024;
const CHUNK_BYTES: u64 = 1 << 16;

pub enum Line {
    /// With its line end, as it came.
    Whole(Vec<u8>),
    TooLong {
        head: Vec<u8>,
        tail: Vec<u8>,
    },
}

/// `None` at the end of the input.
pub async fn read(
    input: &mut (impl AsyncBufRead + Unpin),
    limit: usize,
) -> io::Result<Option<Line>> {
    let mut bytes = Vec::new();
    input.take((limit as u64).saturating_add(1)).read_until(b'\n', &mut bytes).await?;
    if bytes.len() <= limit || bytes.ends_with(b"\n") {
        return Ok((!bytes.is_empty()).then_some(Line::Whole(bytes)));
    }
    let head = bytes.iter().copied().take(EDGE_BYTES).collect();
    loop {
        bytes = bytes.split_off(bytes.len().saturating_sub(EDGE_BYTES));
        if bytes.ends_with(b"\n")
            || input.take(CHUNK_BYTES).read_until(b'\n', &mut bytes).await? == 0
        {
            return Ok(Some(Line::TooLong { head, tail: bytes }));
        }
    }
}

/// An output that tasks share, a whole line at a time.
pub struct Outlet(Mutex<Option<Box<dyn AsyncWrite + Send + Unpin>>>);

impl Outlet {
    pub fn new(output: impl AsyncWrite + Send + Unpin + 'static) -> Self {
        Self(Mutex::new(Some(Box::new(output))))
    }

    pub async fn send(&self, mut line: Vec<u8>) -> io::Result<()> {
        if !line.ends_with(b"\n") {
            line.push(b'\n');
        }
        let mut output = self.0.lock().await;
        let output = output.as_mut().ok_or(io::ErrorKind::BrokenPipe)?;
        output.write_all(&line).await?;
        output.flush().await
    }

    /// Closes the output, unless a line is being written.
    pub(super) fn close_if_idle(&self) {
        if let Ok(mut output) = self.0.try_lock() {
            output.take();
        }
    }
}
