//! `forestall demo`: the real engine, on examples that are built into the binary.

#[path = "../../example-files/airline/demo.rs"]
mod tool_gates;

#[path = "../../example-files/pipeline/demo.rs"]
mod status_gates;

use anyhow::Result;

use crate::exit::Exit;
use crate::terminal;

pub(super) fn run() -> Result<Exit> {
    tool_gates::show(&mut terminal::out())?;
    status_gates::show(&mut terminal::out())?;
    Ok(Exit::Clean)
}
