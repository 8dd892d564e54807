//! One command with its words and redirections, and what it does to the shell.

use brush_parser::ast::{
    CommandPrefixOrSuffixItem as Item, IoFileRedirectKind, IoFileRedirectTarget, IoRedirect,
    SimpleCommand,
};

use crate::state::{Read, Reader, Shell, Succeeded, path_from};
use crate::wrappers::{self, Launch};
use crate::{Command, ShellError, arguments, files};

impl Reader {
    /// `source` is the command that is piped into it.
    pub(crate) fn simple(
        &mut self,
        simple: &SimpleCommand,
        source: Option<usize>,
        shell: &mut Shell,
    ) -> Read<Succeeded> {
        let source = source.and_then(|number| self.commands.get(number));
        let found = source.filter(|it| it.program == "find").map(files::found_by);
        let mut command = Command { input: source.and_then(printed_by), ..Command::default() };
        let mut assignments = Vec::new();
        let mut words = Vec::new();
        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut assignments, &mut command, shell)?;
        }
        if let Some(name) = &simple.word_or_name {
            words.extend(self.fields(&name.value, shell)?);
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut words, &mut command, shell)?;
        }
        if words.is_empty() {
            assign_all(&assignments, shell);
            self.add_redirects(command, shell)?;
            return Ok(Succeeded::new());
        }
        let has_place = words.iter().any(|word| word.starts_with("-I"));
        if words.first().is_some_and(|program| program == "xargs") && !has_place {
            words.extend(found.unwrap_or_else(|| vec![files::FOUND.to_owned()]));
        }
        self.run(&words, command, shell)
    }

    /// The redirections of a block, which stand as a command with no program.
    pub(crate) fn redirects_alone(&mut self, redirects: &[IoRedirect], shell: &Shell) -> Read<()> {
        let mut command = Command::default();
        redirects.iter().try_for_each(|redirect| self.redirect(redirect, &mut command, shell))?;
        self.add_redirects(command, shell)
    }

    fn add_redirects(&mut self, mut command: Command, shell: &Shell) -> Read<()> {
        if !command.redirects.is_empty() {
            command.folder = shell.folder.to_string();
            command.files = files::of(&command);
            self.add(command)?;
        }
        Ok(())
    }

    fn item(
        &mut self,
        item: &Item,
        words: &mut Vec<String>,
        command: &mut Command,
        shell: &Shell,
    ) -> Read<()> {
        match item {
            Item::Word(word) => words.extend(self.fields(&word.value, shell)?),
            Item::AssignmentWord(_, word) => {
                let (name, value) = word.value.split_once('=').unwrap_or_default();
                words.push(format!("{name}={}", self.word(value, shell)?));
            }
            Item::IoRedirect(redirect) => self.redirect(redirect, command, shell)?,
            Item::ProcessSubstitution(_, inner) => {
                self.list(&inner.list.0, &mut shell.clone())?;
                words.push("/dev/fd/63".to_owned());
            }
        }
        Ok(())
    }

    fn redirect(
        &mut self,
        redirect: &IoRedirect,
        command: &mut Command,
        shell: &Shell,
    ) -> Read<()> {
        let (operator, file) = match redirect {
            IoRedirect::File(_, kind, IoFileRedirectTarget::Filename(file)) => match kind {
                IoFileRedirectKind::Read => ("<", file),
                IoFileRedirectKind::Append => (">>", file),
                _ => (">", file),
            },
            IoRedirect::OutputAndError(file, appends) => (if *appends { ">>" } else { ">" }, file),
            IoRedirect::File(_, _, IoFileRedirectTarget::ProcessSubstitution(_, inner)) => {
                return self.list(&inner.list.0, &mut shell.clone()).map(drop);
            }
            IoRedirect::File(..) => return Ok(()),
            IoRedirect::HereString(_, word) => {
                command.input = Some(self.word(&word.value, shell)?);
                return Ok(());
            }
            IoRedirect::HereDocument(_, document) => {
                self.spend(document.doc.value.len())?;
                if document.requires_expansion {
                    self.substitutions_in(&document.doc.value, shell)?;
                }
                command.input = Some(document.doc.value.clone());
                return Ok(());
            }
        };
        let path = path_from(&shell.folder, &self.word(&file.value, shell)?);
        self.spend(path.len())?;
        command.redirects.push((operator, path));
        Ok(())
    }

    /// Looks through wrappers for the program that the words run.
    fn run(
        &mut self,
        words: &[String],
        mut command: Command,
        shell: &mut Shell,
    ) -> Read<Succeeded> {
        let Some((program, args)) = words.split_first() else { return Ok(Succeeded::new()) };
        let program = wrappers::program_name(program);
        let Some(launch) = wrappers::launch(program, args, command.input.as_deref()) else {
            program.clone_into(&mut command.program);
            command.args = args.to_vec();
            return self.run_directly(command, shell);
        };
        command.wrappers.push(program.to_owned());
        let mut inner = shell.clone();
        match launch {
            Launch::Words { words, folder } => {
                if let Some(folder) = folder {
                    inner.enter(folder);
                }
                let shell =
                    if ["command", "builtin"].contains(&program) { shell } else { &mut inner };
                self.deeper(|reader| reader.run(words, command, shell))
            }
            Launch::Script { script, options } => {
                if program != "eval" {
                    (inner.exits_on_error, inner.pipes_fail) = (false, false);
                    set_options(options, &mut inner);
                }
                let wrappers = std::mem::take(&mut command.wrappers);
                self.add_redirects(command, shell)?;
                let first = self.commands.len();
                let implied = match self.script(&script, &mut inner) {
                    // What the script really is, is known only when it runs.
                    Err(ShellError::Syntax(_)) if script.contains('$') => Succeeded::new(),
                    outcome => outcome?,
                };
                for started in self.commands.iter_mut().skip(first) {
                    started.wrappers.splice(..0, wrappers.iter().cloned());
                }
                Ok(implied)
            }
        }
    }

    fn run_directly(&mut self, mut command: Command, shell: &mut Shell) -> Read<Succeeded> {
        command.folder = shell.folder.to_string();
        command.needs = shell.succeeded.iter().copied().collect();
        arguments::sort(&mut command);
        self.spend(command.folder.len() * (1 + command.args.len()) + command.needs.len())?;
        command.files = files::of(&command);
        change_shell(&command, shell);
        let on_each_file = files::run_on_each(&command);
        let implied = self.add(command)?;
        for words in on_each_file {
            let command = Command { wrappers: vec!["find".to_owned()], ..Command::default() };
            self.deeper(|reader| reader.run(&words, command, &mut shell.clone()))?;
        }
        Ok(implied)
    }
}

/// What a command prints, where the line gives that.
fn printed_by(command: &Command) -> Option<String> {
    match command.program.as_str() {
        "echo" | "printf" => Some(command.operands.join(" ")),
        "cat" if command.operands.is_empty() => command.input.clone(),
        _ => None,
    }
}

fn change_shell(Command { program, args, operands, .. }: &Command, shell: &mut Shell) {
    match (program.as_str(), operands.first().map(String::as_str)) {
        ("cd", Some("-")) | ("popd", _) => shell.enter(&shell.earlier_folder.clone()),
        ("cd" | "pushd", Some(folder)) => shell.enter(folder),
        ("cd", None) => shell.enter(&shell.variables.get("HOME").cloned().unwrap_or_default()),
        ("export" | "local" | "declare" | "readonly", _) => assign_all(args, shell),
        ("set", _) => set_options(args, shell),
        _ => {}
    }
}

fn assign_all(words: &[String], shell: &mut Shell) {
    for (name, value) in words.iter().filter_map(|word| word.split_once('=')) {
        shell.assign(name, value);
    }
}

/// From the arguments of `set`, or of a new shell.
fn set_options(args: &[String], shell: &mut Shell) {
    let mut turns_on = true;
    for arg in args.iter().filter(|arg| !arg.starts_with("--")) {
        if let Some(letters) = arg.strip_prefix(['-', '+']) {
            turns_on = arg.starts_with('-');
            if letters.contains('e') {
                shell.exits_on_error = turns_on;
            }
        } else if arg == "errexit" {
            shell.exits_on_error = turns_on;
        } else if arg == "pipefail" {
            shell.pipes_fail = turns_on;
        }
    }
}
