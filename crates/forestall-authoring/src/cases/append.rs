//! Adding a case to a file, whose comments and layout stay as they are.

use std::fs;
use std::io::{self, ErrorKind, Write};
use std::path::Path;

use forestall::LoadError;
use forestall::internal::{Document, Place, Source};
use serde_json::Value as Json;
use tempfile::NamedTempFile;

use super::StoredCase;

impl StoredCase<'_> {
    /// Makes this the last case of the file, which is created if need be.
    pub fn append_to(&self, path: &Path) -> Result<(), String> {
        let (name, own) = (path.to_string_lossy(), self.to_string());
        let written = match fs::read_to_string(path) {
            Ok(text) if !text.trim().is_empty() => replace(path, &merged(&name, &text, &own)?),
            Err(why) if why.kind() != ErrorKind::NotFound => {
                return Err(format!("cannot read `{name}`: {why}"));
            }
            _ => fs::write(path, own),
        };
        written.map_err(|why| format!("cannot write `{name}`: {why}"))
    }
}

/// Writes beside the file and then renames, so that a full disk cannot cost the cases that it had.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let path = path.canonicalize()?;
    // A rename would get past a file's being read-only.
    let permissions = fs::File::options().append(true).open(&path)?.metadata()?.permissions();
    let mut draft = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    draft.as_file_mut().write_all(text.as_bytes())?;
    draft.as_file().set_permissions(permissions)?;
    draft.persist(&path)?;
    Ok(())
}

/// `text` with the case of `own`, if reading it back shows that nothing else has changed.
fn merged(name: &str, text: &str, own: &str) -> Result<String, String> {
    let parse = |text: &str| {
        Document::parse(Source::new(name, text)).map_err(|why| LoadError::from(why).to_string())
    };
    let (before, added) = (parse(text)?, parse(own)?);
    let expected = || {
        let mut root = before.root().json.clone();
        let cases = [&before, &added].map(|it| it.root().field("cases").json.as_array());
        *root.get_mut("cases")? = cases.into_iter().flatten().flatten().cloned().collect::<Json>();
        Some(root)
    };
    inserted(text, before.root(), own)
        .filter(|text| {
            parse(text).is_ok_and(|after| Some(after.root().json) == expected().as_ref())
        })
        .ok_or_else(|| {
            format!("cannot add to `{name}`: it needs `cases:` with a `- ` before each case")
        })
}

fn inserted(text: &str, root: Place<'_>, own: &str) -> Option<String> {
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
    for line in own.lines().skip(1) {
        result.extend([indent.unwrap_or("  "), line.strip_prefix("  ")?, newline]);
    }
    Some(result + &tail.concat())
}
