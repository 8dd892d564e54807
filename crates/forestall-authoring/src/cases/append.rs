//! Adding a case to a file, whose comments and layout stay as they are.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use forestall_core::LoadError;
use forestall_core::diagnostic::Source;
use forestall_core::document::{Document, Place};
use forestall_store::files::replace;
use serde_json::Value as Json;

use super::StoredCase;

#[derive(Debug, thiserror::Error)]
pub enum AppendError {
    #[error("cannot read `{file}`: {why}")]
    Unreadable { file: PathBuf, why: io::Error },
    #[error(transparent)]
    Invalid(LoadError),
    #[error("cannot add to `{0}`: it needs `cases:` with a `- ` before each case")]
    UnknownLayout(PathBuf),
    #[error("cannot write `{file}`: {why}")]
    Unwritable { file: PathBuf, why: io::Error },
}

impl StoredCase<'_> {
    /// Makes this the last case of the file, which is created if need be.
    pub fn append_to(&self, path: &Path) -> Result<(), AppendError> {
        let case = self.to_string();
        let written = match fs::read_to_string(path) {
            Ok(text) if !text.trim().is_empty() => rewrite(path, &merged(path, &text, &case)?),
            Err(why) if why.kind() != ErrorKind::NotFound => {
                return Err(AppendError::Unreadable { file: path.into(), why });
            }
            _ => fs::write(path, case),
        };
        written.map_err(|why| AppendError::Unwritable { file: path.into(), why })
    }
}

fn rewrite(path: &Path, text: &str) -> io::Result<()> {
    // Replacing a file would get past its being read-only.
    fs::File::options().append(true).open(path)?;
    replace(path, text)
}

/// `text` with the `case` added, if reading it back shows that nothing else has changed.
fn merged(path: &Path, text: &str, case: &str) -> Result<String, AppendError> {
    let parse = |text: &str| {
        let source = Source::new(&path.to_string_lossy(), text);
        Document::parse(source).map_err(|why| AppendError::Invalid(why.into()))
    };
    let before = parse(text)?;
    let added = parse(case)?;
    let expected = || {
        let mut root = before.root().json.clone();
        let cases = [&before, &added].map(|it| it.root().field("cases").json.as_array());
        *root.get_mut("cases")? = cases.into_iter().flatten().flatten().cloned().collect::<Json>();
        Some(root)
    };
    inserted(text, before.root(), case)
        .filter(|text| {
            parse(text).is_ok_and(|after| Some(after.root().json) == expected().as_ref())
        })
        .ok_or_else(|| AppendError::UnknownLayout(path.into()))
}

fn inserted(text: &str, root: Place<'_>, case: &str) -> Option<String> {
    let key_line = |place: Place<'_>| place.key_error(String::new()).line().saturating_sub(1);
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let start = key_line(root.field("cases"));
    let next_key = root.fields().map(|(_, place)| key_line(place)).filter(|at| *at > start).min();
    let (head, tail) = lines.split_at_checked(next_key.unwrap_or(lines.len()))?;
    let (head, block) = head.split_at_checked(start)?;
    let (key, items) = block.split_first()?;
    let indent = items.iter().find_map(|line| {
        line.split_once('-').map(|(indent, _)| indent).filter(|it| it.trim().is_empty())
    });
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut result = [head.concat(), key.replacen(" []", "", 1), items.concat()].concat();
    if !result.ends_with('\n') {
        result.push_str(newline);
    }
    for line in case.lines().skip(1) {
        result.extend([indent.unwrap_or("  "), line.strip_prefix("  ")?, newline]);
    }
    Some(result + &tail.concat())
}
