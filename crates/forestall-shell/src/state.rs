//! What is known at one point of a line.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use crate::Command;
use crate::syntax::{self, MAX_DEPTH, ShellError, TOO_DEEP};

const MAX_COMMANDS: usize = 1000;
/// Loops and variables can make a short line stand for much text.
const MAX_EXPANDED_BYTES: usize = 8 << 20;
/// What each word counts for, besides its text.
const BYTES_PER_WORD: usize = 32;

/// Commands, by their numbers, that are sure to have succeeded.
pub(crate) type Succeeded = BTreeSet<usize>;
pub(crate) type Read<T> = Result<T, ShellError>;

/// Collects the commands of one line.
#[derive(Default)]
pub(crate) struct Reader {
    pub(crate) commands: Vec<Command>,
    depth: usize,
    bytes: usize,
}

/// The state of one shell. A subshell gets a copy.
#[derive(Clone)]
pub(crate) struct Shell {
    pub(crate) folder: Rc<str>,
    /// For `cd -` and `popd`.
    pub(crate) earlier_folder: Rc<str>,
    pub(crate) variables: Rc<BTreeMap<String, Rc<str>>>,
    /// The commands without whose success the shell would not be here.
    pub(crate) succeeded: Succeeded,
    /// `set -e`
    pub(crate) exits_on_error: bool,
    /// `set -o pipefail`
    pub(crate) pipes_fail: bool,
}

impl Reader {
    /// Like each method that reads commands, it gives those that have succeeded if the whole has.
    pub(crate) fn script(&mut self, script: &str, shell: &mut Shell) -> Read<Succeeded> {
        self.spend(script.len())?;
        let program = syntax::program(script)?;
        self.list(program.complete_commands.iter().flat_map(|list| &list.0), shell)
    }

    pub(crate) fn deeper<T>(&mut self, read: impl FnOnce(&mut Self) -> Read<T>) -> Read<T> {
        if self.depth == MAX_DEPTH {
            return Err(TOO_DEEP);
        }
        self.spend(0)?;
        self.depth += 1;
        let outcome = read(self);
        self.depth -= 1;
        outcome
    }

    pub(crate) fn spend(&mut self, bytes: usize) -> Read<()> {
        self.bytes += bytes + BYTES_PER_WORD;
        if self.bytes > MAX_EXPANDED_BYTES {
            return Err(ShellError::Limit("8 MiB, once it is expanded"));
        }
        Ok(())
    }

    pub(crate) fn add(&mut self, command: Command) -> Read<Succeeded> {
        if self.commands.len() == MAX_COMMANDS {
            return Err(ShellError::Limit("1,000 commands"));
        }
        self.commands.push(command);
        Ok([self.commands.len() - 1].into())
    }
}

impl Shell {
    pub(crate) fn new(folder: &str, home: &str) -> Self {
        let known = [("HOME", home), ("TMPDIR", "/tmp")];
        Self {
            folder: folder.into(),
            earlier_folder: "$OLDPWD".into(),
            variables: Rc::new(known.map(|(name, value)| (name.to_owned(), value.into())).into()),
            succeeded: Succeeded::new(),
            exits_on_error: false,
            pipes_fail: false,
        }
    }

    pub(crate) fn variable(&self, name: &str) -> Option<&str> {
        if name == "PWD" { Some(&self.folder) } else { self.variables.get(name).map(|it| &**it) }
    }

    pub(crate) fn assign(&mut self, name: &str, value: &str) {
        Rc::make_mut(&mut self.variables).insert(name.to_owned(), value.into());
    }

    pub(crate) fn enter(&mut self, folder: &str) {
        let folder = path_from(&self.folder, folder).into();
        self.earlier_folder = std::mem::replace(&mut self.folder, folder);
    }
}

/// A path that starts with something unknown, such as `$OUT/a`, could be anywhere. It is put under
/// the root, so that it is inside no real folder.
pub(crate) fn path_from(folder: &str, path: &str) -> String {
    match path.as_bytes() {
        [b'$' | b'`', ..] => format!("/${}", path.trim_start_matches('$')),
        [b'/' | b'\\' | b'~', ..] => path.to_owned(),
        [drive, b':', b'/' | b'\\', ..] if drive.is_ascii_alphabetic() => path.to_owned(),
        _ => format!("{folder}/{path}"),
    }
}
