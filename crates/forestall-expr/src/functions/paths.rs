//! File paths, as text. Nothing here touches a disk, so symbolic links are not followed.

use super::{Function, first, global, one_or_many, texts};
use crate::kinds::Kinds;
use crate::value::Value;

const TWO: &[Kinds] = &[Kinds::STRING, Kinds::STRING];
const ONE_AND_ANY: &[Kinds] = &[Kinds::STRING, Kinds::STRING.or(Kinds::LIST)];

pub(super) const ALL: &[Function] = &[
    global("paths.resolve", TWO, Kinds::STRING, |workspace, arguments| {
        let (path, folder) = texts(arguments)?;
        workspace.string(&tidy(path, folder))
    }),
    global("paths.inside", ONE_AND_ANY, Kinds::BOOL, |workspace, arguments| {
        let [path, folders] = first(arguments)?;
        let path = path.str()?;
        for folder in one_or_many(folders)? {
            workspace.spend_bytes(path.len() + folder.len())?;
            if is_inside(path, folder) {
                return Ok(Value::Bool(true));
            }
        }
        Ok(Value::Bool(false))
    }),
    global("paths.matches", ONE_AND_ANY, Kinds::BOOL, |workspace, arguments| {
        let [path, patterns] = first(arguments)?;
        let path = path.str()?;
        for pattern in one_or_many(patterns)? {
            workspace.spend_bytes(path.len() * pattern.len().isqrt())?;
            if matches(path, pattern) {
                return Ok(Value::Bool(true));
            }
        }
        Ok(Value::Bool(false))
    }),
];

pub(super) fn tidy(path: &str, folder: &str) -> String {
    let joined = resolve(path, folder).join("/");
    if joined.is_empty() { "/".to_owned() } else { joined }
}

fn is_inside(path: &str, folder: &str) -> bool {
    let path = resolve(path, folder);
    let folder = resolve(folder, ".");
    let Some((start, rest)) = path.split_at_checked(folder.len()) else { return false };
    let ignores_case = has_drive(&path);
    let is_same =
        |(a, b): (&&str, &&str)| a == b || ignores_case && a.to_lowercase() == b.to_lowercase();
    start.iter().zip(&folder).all(is_same) && !rest.contains(&"..")
}

/// As in `.gitignore`: a pattern with no root fits anywhere, and a folder's stands for its contents.
fn matches(path: &str, pattern: &str) -> bool {
    if has_drive(&resolve(path, ".")) && [path, pattern].iter().any(|it| it.to_lowercase() != *it) {
        return matches(&path.to_lowercase(), &pattern.to_lowercase());
    }
    let path = resolve(path, ".");
    let is_rooted = has_root(pattern);
    let pattern = resolve(pattern, ".");
    let pattern = pattern.get(usize::from(!is_rooted)..).unwrap_or_default();
    let places = path.windows(pattern.len().max(1)).take(if is_rooted { 1 } else { usize::MAX });
    let fits_at = |place: &[&str]| place.iter().zip(pattern).all(|(name, part)| fits(name, part));
    !pattern.is_empty() && places.into_iter().any(fits_at)
}

/// Whether a name fits a pattern in which `*` stands for any text.
fn fits(name: &str, pattern: &str) -> bool {
    let Some((start, others)) = pattern.split_once('*') else { return name == pattern };
    let (middle, end) = others.rsplit_once('*').unwrap_or(("", others));
    let rest = name.strip_prefix(start).and_then(|rest| rest.strip_suffix(end));
    rest.and_then(|rest| {
        middle.split('*').try_fold(rest, |rest, part| Some(rest.split_once(part)?.1))
    })
    .is_some()
}

fn has_drive(segments: &[&str]) -> bool {
    matches!(segments.first().map(|root| root.as_bytes()), Some([b'a'..=b'z' | b'A'..=b'Z', b':']))
}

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
            // Editors write `c:\a` as `/c:/a`.
            (drive, [""]) if has_drive(&[drive]) => segments = vec![drive],
            ("" | ".", _) | ("..", [""]) => {}
            ("..", [_, .., last]) if *last != ".." => drop(segments.pop()),
            _ => segments.push(step),
        }
    }
    segments
}
