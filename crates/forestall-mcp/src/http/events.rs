//! Finding the messages in a server's response, as its chunks go by.

use crate::MAX_SERVER_MESSAGE_BYTES;

/// Reads server-sent events. It only looks: the chunks themselves are what is relayed.
#[derive(Default)]
pub struct Events {
    line: Vec<u8>,
    data: Vec<u8>,
    after_return: bool,
}

impl Events {
    /// The data of each event that `chunk` completes. One past the limit is cut short.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<Vec<u8>> {
        let mut completed = Vec::new();
        for &byte in chunk {
            match (byte, std::mem::replace(&mut self.after_return, byte == b'\r')) {
                (b'\n', true) => {}
                (b'\r' | b'\n', _) => completed.extend(self.end_line()),
                _ if self.line.len() + self.data.len() < MAX_SERVER_MESSAGE_BYTES => {
                    self.line.push(byte);
                }
                // With nothing kept, the line would look blank and end the event early.
                _ if self.line.is_empty() => self.line.push(b':'),
                _ => {}
            }
        }
        completed
    }

    fn end_line(&mut self) -> Option<Vec<u8>> {
        if self.line.is_empty() {
            return Some(std::mem::take(&mut self.data));
        }
        let line = self.line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.line);
        if let Some(data) = line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
            self.data.push(b'\n');
        }
        self.line.clear();
        None
    }
}
