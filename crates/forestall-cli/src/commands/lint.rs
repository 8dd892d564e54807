//! `forestall lint`: a policy's mistakes, before it runs.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use forestall_authoring::coverage::Citations;
use forestall_core::diagnostic::Source;
use forestall_core::document::Document;
use forestall_core::policy::include;
use forestall_core::tool_definitions::ToolDefinitions;
use forestall_core::{LoadError, lint};

use crate::exit::Exit;
use crate::flags::{SourceFlag, read_state};
use crate::terminal;

#[derive(Debug, Args)]
pub(crate) struct Lint {
    /// The policy file
    policy: PathBuf,
    /// A snapshot in JSON, YAML or TOML that shows what the lookups give
    #[arg(long, value_name = "FILE")]
    state: Option<PathBuf>,
    /// Tool definitions, in place of the policy's `tools` file
    #[arg(long, value_name = "FILE")]
    tools: Option<PathBuf>,
    #[command(flatten)]
    source: SourceFlag,
    /// Print the findings and notes as JSON
    #[arg(long)]
    json: bool,
}

impl Lint {
    pub(crate) fn run(self) -> Result<Exit> {
        let source = Source::read(&self.policy).map_err(LoadError::from)?;
        let state = self.state.as_deref().map(read_state).transpose()?;
        let tools = self.tools.as_deref().map(ToolDefinitions::read).transpose()?;
        let copies = self.source.read()?;
        let document = Document::of_file(source, &self.policy);
        let lint = match document.and_then(|it| include::join(it, &Source::read)) {
            Ok(document) => {
                let Citations { findings, unread, .. } = Citations::of(document.root(), &copies);
                let unchecked =
                    |url| format!("quotations of {url} were not checked: pass `--source`");
                let notes: Vec<_> = unread.into_iter().map(unchecked).collect();
                let mut lint = lint::Lint::with_tools(document, state.as_ref(), tools);
                lint.add(findings);
                lint.notes.extend(notes);
                lint
            }
            Err(mistake) => mistake.into(),
        };
        if self.json {
            terminal::json_line(&lint)?;
        } else {
            let out = &mut terminal::out();
            terminal::findings(&lint.findings, out)?;
            terminal::notes_and_count(&lint.notes, lint.findings.len(), out)?;
        }
        Ok(if lint.findings.is_empty() { Exit::Clean } else { Exit::Findings })
    }
}
