//! File paths, as text. Nothing here touches a disk, so symbolic links are not followed.

use super::{Function, global, texts};
use crate::kinds::Kinds;
use crate::value::Value;

const TWO: &[Kinds] = &[Kinds::STRING, Kinds::STRING];

pub(super) const ALL: &[Function] = &[
    global("paths.resolve", TWO, Kinds::STRING, |workspace, arguments| {
        let (path, folder) = texts(arguments)?;
        let joined = resolve(path, folder).join("/");
        workspace.string(if joined.is_empty() { "/" } else { &joined })
    }),
    global("paths.inside", TWO, Kinds::BOOL, |_, arguments| {
        let (path, folder) = texts(arguments)?;
        let path = resolve(path, folder);
        let folder = resolve(folder, ".");
        let rest = path.strip_prefix(folder.as_slice());
        Ok(Value::Bool(rest.is_some_and(|rest| !rest.contains(&".."))))
    }),
];

/// Tools expand `~` and accept drive letters, so neither is relative to the folder.
fn has_root(path: &str) -> bool {
    match path.as_bytes() {
        [b'/' | b'\\' | b'~', ..] => true,
        [drive, b':', ..] => drive.is_ascii_alphabetic(),
        _ => false,
    }
}

/// The segments of `path` seen from `folder`. The first is the root: empty for `/`, or `.` where
/// there is none.
fn resolve<'p>(path: &'p str, folder: &'p str) -> Vec<&'p str> {
    let pieces: &[&str] = match (has_root(path), has_root(folder)) {
        (true, _) => &[path],
        (false, true) => &[folder, path],
        (false, false) => &[".", folder, path],
    };
    let mut steps = pieces.iter().flat_map(|piece| piece.split(['/', '\\']));
    let mut segments = Vec::from_iter(steps.next());
    for step in steps {
        match (step, segments.as_slice()) {
            ("" | ".", _) | ("..", [""]) => {}
            ("..", [_, .., last]) if *last != ".." => drop(segments.pop()),
            _ => segments.push(step),
        }
    }
    segments
}
