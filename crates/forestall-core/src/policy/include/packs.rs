//! The policies that are built in, so that whoever includes them gets each release's fixes.

use forestall_expr::did_you_mean;

use crate::diagnostic::{Diagnostic, Source};
use crate::document::Place;

/// Starts the name that a pack has in place of a file's.
const PREFIX: &str = "pack:";

const PACKS: [(&str, &str); 6] = [
    ("coding-agent", include_str!("../../../packs/coding-agent.yaml")),
    ("coding-agent/common", include_str!("../../../packs/coding-agent/common.yaml")),
    ("coding-agent/files", include_str!("../../../packs/coding-agent/files.yaml")),
    ("coding-agent/secrets", include_str!("../../../packs/coding-agent/secrets.yaml")),
    ("coding-agent/git", include_str!("../../../packs/coding-agent/git.yaml")),
    ("coding-agent/tests", include_str!("../../../packs/coding-agent/tests.yaml")),
];

/// Whether the file of a place or a diagnostic is a pack, which its user cannot edit.
pub fn is_pack(file: &str) -> bool {
    file.starts_with(PREFIX)
}

/// The pack that `place` names.
pub(super) fn named(name: &str, place: Place<'_>) -> Result<Source, Diagnostic> {
    let Some((_, text)) = PACKS.iter().find(|(own, _)| *own == name) else {
        let names = PACKS.map(|(name, _)| name);
        let all = || format!("there are: {}", names.join(", "));
        let help = did_you_mean(name, names).unwrap_or_else(all);
        return Err(place.error(format!("no pack is named `{name}`")).with_help(help));
    };
    Ok(Source::new(&format!("{PREFIX}{name}"), text))
}

/// Packs include each other by their files' paths, so that they can also be tested as files.
pub(super) fn name_of(path: &str, from: &str) -> String {
    let folder = from.trim_start_matches(PREFIX).rsplit_once('/').map(|(folder, _)| folder);
    let name = path.trim_end_matches(".yaml");
    folder.map_or_else(|| name.to_owned(), |folder| format!("{folder}/{name}"))
}
