//! What people and programs read. Colour is dropped where the output is not a terminal.

use std::fmt::{self, Display};
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use forestall_core::engine::Part;
use forestall_core::{Diagnostic, GateError, LoadError, Verdict};
use serde::Serialize;

pub(crate) const BOLD: Style = Style::new().bold();
pub(crate) const DIM: Style = Style::new().dimmed();
pub(crate) const GOOD: Style = AnsiColor::Green.on_default().bold();
pub(crate) const CAUTION: Style = AnsiColor::Yellow.on_default().bold();
pub(crate) const BAD: Style = AnsiColor::Red.on_default().bold();

/// Standard output, flushed at each line's end.
pub(crate) fn out() -> impl Write {
    anstream::stdout().lock()
}

/// Writes one line of JSON. It bypasses [`out`], which would drop some characters.
pub(crate) fn json_line(value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    io::stdout().write_all(&line)
}

/// Text from an agent or a file, with control characters shown and not obeyed.
pub(crate) struct Plain<'t>(pub(crate) &'t str);

impl Display for Plain<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut shown = String::with_capacity(self.0.len());
        for character in self.0.chars() {
            match character {
                '\n' => shown.push(' '),
                control if control.is_control() => shown.extend(control.escape_default()),
                other => shown.push(other),
            }
        }
        out.pad(&shown)
    }
}

/// A verdict in its colour, padded to the longest.
pub(crate) fn verdict(verdict: Verdict) -> String {
    let style = match verdict {
        Verdict::Allow => GOOD,
        Verdict::Warn | Verdict::Hold => CAUTION,
        _ => BAD,
    };
    format!("{style}{verdict:8}{style:#}")
}

/// Writes a table with the first column to the left, and the others to the right.
pub(crate) fn table(
    out: &mut impl Write,
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = impl AsRef<[String]>>,
) -> io::Result<()> {
    let shown = |cell: &str| Plain(cell).to_string();
    let header: Vec<_> = header.iter().map(|cell| shown(cell.as_ref())).collect();
    let rows = rows.into_iter().map(|row| row.as_ref().iter().map(|cell| shown(cell)).collect());
    let rows: Vec<Vec<_>> = rows.collect();
    let mut widths = vec![0; header.len()];
    for row in rows.iter().chain([&header]) {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.chars().count().max(*width);
        }
    }
    let line = |cells: &[String]| {
        let padded = cells.iter().zip(&widths).enumerate().map(|(column, (cell, width))| {
            // Padding by `format!` would panic on a very long cell.
            let padding = " ".repeat(width - cell.chars().count());
            if column == 0 { format!("{cell}{padding}") } else { format!("{padding}{cell}") }
        });
        padded.collect::<Vec<_>>().join("  ")
    };
    writeln!(out, "{BOLD}{}{BOLD:#}", line(&header))?;
    rows.iter().try_for_each(|row| writeln!(out, "{}", line(row)))
}

/// Writes an expression's parts: a list of siblings, each followed by those that it encloses.
pub(crate) fn tree(out: &mut impl Write, mut parts: &[Part], indent: &str) -> io::Result<()> {
    while let Some((part, after)) = parts.split_first() {
        let enclosed = after.iter().take_while(|it| it.depth > part.depth).count();
        let (inner, siblings) = after.split_at(enclosed);
        parts = siblings;
        let (branch, stem) =
            if parts.is_empty() { ("└─ ", "   ") } else { ("├─ ", "│  ") };
        let text = Plain(&part.text);
        let value = Plain(&part.value);
        writeln!(out, "{indent}{branch}{text}  →  {BOLD}{value}{BOLD:#}")?;
        tree(out, inner, &format!("{indent}{stem}"))?;
    }
    Ok(())
}

pub(crate) fn findings(findings: &[Diagnostic], out: &mut impl Write) -> io::Result<()> {
    findings.iter().try_for_each(|finding| writeln!(out, "{}\n", finding.render(true)))
}

/// The end of a report: what was not checked, and how much was found.
pub(crate) fn notes_and_count(
    notes: &[String],
    findings: usize,
    out: &mut impl Write,
) -> io::Result<()> {
    for note in notes {
        writeln!(out, "{DIM}note{DIM:#}: {}", Plain(note))?;
    }
    match findings {
        0 => writeln!(out, "{GOOD}no findings{GOOD:#}"),
        1 => writeln!(out, "{BAD}1 finding{BAD:#}"),
        count => writeln!(out, "{BAD}{count} findings{BAD:#}"),
    }
}

pub(crate) fn warn(message: impl Display) {
    complain(format_args!("{CAUTION}warning{CAUTION:#}: {}", Plain(&message.to_string())));
}

pub(crate) fn report_failure(error: &anyhow::Error) {
    let reader_left = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    if let Some(error) = error.downcast_ref::<LoadError>() {
        error.diagnostics().iter().for_each(|one| complain(one.render(true) + "\n"));
    } else if let Some(diagnostic) = error.downcast_ref::<Diagnostic>() {
        complain(diagnostic.render(true));
    } else if !error.downcast_ref().is_some_and(reader_left) {
        complain(format_args!("{BAD}error{BAD:#}: {}", Plain(&format!("{error:#}"))));
    }
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub(crate) fn complain(message: impl Display) {
    let _ = writeln!(anstream::stderr(), "{message}");
}

/// An evaluation error on one line, with whose fault it is.
pub(crate) fn with_cause(error: &GateError) -> String {
    format!("{error} (cause: {})", error.cause.as_str())
}
