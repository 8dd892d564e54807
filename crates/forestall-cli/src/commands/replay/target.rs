//! The store that `replay --into` fills.

use std::io::{self, Write};

use anyhow::Result;
use forestall_audit::wording::counted;
use forestall_audit::{Replayed, put_in_store};
use forestall_core::Policy;
use forestall_store::Store;
use tokio::runtime::{Builder, Runtime};

use crate::flags::StoreFlags;
use crate::terminal;

pub(super) struct Target {
    store: Store,
    runtime: Runtime,
    objections: usize,
}

impl Target {
    pub(super) fn open(location: &str) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        let store =
            runtime.block_on(async { StoreFlags { store: Some(location.to_owned()) }.open() })?;
        Ok(Self { store, runtime, objections: 0 })
    }

    pub(super) fn add(&mut self, replayed: &Replayed, policy: &Policy) -> Result<()> {
        self.objections += self.runtime.block_on(put_in_store(replayed, policy, &self.store))?;
        Ok(())
    }

    pub(super) fn print(&self) -> io::Result<()> {
        writeln!(
            terminal::out(),
            "Stored {}. To review them, run `forestall serve` on the policy, with that `--store`.",
            counted(self.objections, "new objection"),
        )
    }
}
