//! A server that runs as a child process, and speaks over its standard input and output.

mod connection;
pub mod lines;
mod process;
mod server;

pub use self::connection::Connection;
pub use self::process::{Output, Process, command, start};
pub use self::server::Server;
