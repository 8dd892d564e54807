//! The commands of a shell line. Nothing is run, and no file is looked at.
//!
//! This crate is internal to Forestall and changes without notice. Depend on `forestall`.

mod arguments;
mod files;
mod flow;
mod simple;
mod state;
mod syntax;
mod words;
mod wrappers;

use self::state::{Reader, Shell};
pub use self::syntax::ShellError;

/// One program that a line may run.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// Its name, without the folder if that is one of programs, such as `/usr/bin`.
    pub program: String,
    /// All of its arguments, unquoted.
    pub args: Vec<String>,
    /// The names of its options: `-rf` gives `-r` and `-f`, and `--depth=1` gives `--depth`.
    pub options: Vec<String>,
    /// The arguments that are neither options nor their values.
    pub operands: Vec<String>,
    /// The programs that start it, the outermost first.
    pub wrappers: Vec<String>,
    /// Where it runs.
    pub folder: String,
    /// Each operator with its file, as in `> log`.
    pub redirects: Vec<(&'static str, String)>,
    /// The text on its standard input, where the line gives it.
    pub input: Option<String>,
    /// What it is known to do to files.
    pub files: Files,
    /// The numbers of the earlier commands that must have succeeded for it to run.
    pub needs: Vec<usize>,
    /// Whether the line goes on without waiting for it.
    pub is_background: bool,
    /// Whether the line can succeed only if this command has.
    pub exit_code_counts: bool,
}

/// Paths, joined to their command's folder but not tidied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Files {
    /// Those whose contents it shows or copies.
    pub reads: Vec<String>,
    /// Those that it makes or changes.
    pub writes: Vec<String>,
    /// Those that it removes or moves away.
    pub deletes: Vec<String>,
}

/// The commands of `line` in the order in which they start, for a shell in `folder` whose user's
/// home is `home`.
pub fn commands(line: &str, folder: &str, home: &str) -> Result<Vec<Command>, ShellError> {
    syntax::with_stack_for(line, || {
        let mut reader = Reader::default();
        let implied = reader.script(line, &mut Shell::new(folder, home))?;
        let mut commands = reader.commands;
        for (number, command) in commands.iter_mut().enumerate() {
            command.exit_code_counts = implied.contains(&number);
        }
        Ok(commands)
    })
}

/// The path of each file that a patch in the format of `apply_patch` changes, after what is done
/// to it: `add`, `update` or `delete`.
pub fn patched_files(patch: &str) -> impl Iterator<Item = (&'static str, &str)> {
    const HEADERS: [(&str, &str); 4] = [
        ("*** Add File:", "add"),
        ("*** Update File:", "update"),
        ("*** Delete File:", "delete"),
        ("*** Move to:", "update"),
    ];
    patch.lines().filter_map(|line| {
        let mut headers = HEADERS.iter();
        headers.find_map(|(header, kind)| Some((*kind, line.trim().strip_prefix(header)?.trim())))
    })
}
