//! The files of tool definitions that a policy names, joined into one list.

use std::collections::HashMap;
use std::path::PathBuf;

use crate::diagnostic::Diagnostic;
use crate::document::Place;
use crate::tool_definitions::ToolDefinitions;

/// The file that an item of `tools` names.
pub(super) fn path(item: Place<'_>) -> PathBuf {
    item.document().folder.join(item.json.as_str().unwrap_or_default())
}

/// `None` if there are no files. Several may define one tool, if they agree on its arguments.
pub(super) fn read(files: Place<'_>) -> Result<Option<ToolDefinitions>, Diagnostic> {
    let mut joined: Option<ToolDefinitions> = None;
    let mut defined_in = HashMap::new();
    for file in files.items() {
        let read = ToolDefinitions::read(&path(file)).map_err(|why| file.error(why.to_string()))?;
        let joined = joined.get_or_insert_default();
        let mut new = Vec::new();
        for tool in read.0 {
            match joined.get(&tool.name).zip(defined_in.get(&tool.name)) {
                None => new.push(tool),
                Some((earlier, _)) if earlier.input == tool.input => {}
                Some((_, other)) => {
                    let mistake =
                        file.error(format!("two files define `{}` differently", tool.name));
                    return Err(mistake.with_related(Place::error(*other, "the other is this")));
                }
            }
        }
        defined_in.extend(new.iter().map(|tool| (tool.name.clone(), file)));
        joined.0.append(&mut new);
    }
    Ok(joined)
}
