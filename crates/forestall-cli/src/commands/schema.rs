//! `forestall schema`: the JSON Schema of a policy file.

use std::io::Write;

use anyhow::Result;
use forestall_core::policy::policy_schema;

use crate::exit::Exit;
use crate::terminal;

pub(super) fn run() -> Result<Exit> {
    terminal::out().write_all(policy_schema().as_bytes())?;
    Ok(Exit::Clean)
}
