//! Programs whose job is to start another.

use std::borrow::Cow;

const SHELLS: [&str; 6] = ["sh", "bash", "zsh", "dash", "ksh", "su"];

struct Wrapper {
    /// The program, and its subcommand if it has one.
    name: &'static str,
    /// Its options that take the next argument as their value.
    valued: &'static str,
    /// How many operands of its own come before the command.
    operands: usize,
}

const fn wrapper(name: &'static str, valued: &'static str, operands: usize) -> Wrapper {
    Wrapper { name, valued, operands }
}

const WRAPPERS: &[Wrapper] = &[
    wrapper("builtin", "", 0),
    wrapper("bun x", "", 0),
    wrapper("bundle exec", "", 0),
    wrapper("bunx", "", 0),
    wrapper("busybox", "", 0),
    wrapper("caffeinate", "-t -w", 0),
    wrapper("command", "", 0),
    wrapper("conda run", "-n --name -p --prefix", 0),
    wrapper("coverage run", "--source --rcfile", 0),
    wrapper("cross-env", "", 0),
    wrapper("direnv exec", "", 1),
    wrapper("doas", "-u", 0),
    wrapper("env", "-u --unset -C --chdir", 0),
    wrapper("exec", "-a", 0),
    wrapper("flock", "-w --timeout -E", 1),
    wrapper("gtimeout", "-s --signal -k --kill-after", 1),
    wrapper("hatch run", "", 0),
    wrapper("ionice", "-c -n", 0),
    wrapper("mise exec", "", 0),
    wrapper("nice", "-n --adjustment", 0),
    wrapper("nohup", "", 0),
    wrapper("npm exec", "-p --package -w --workspace", 0),
    wrapper("npx", "-p --package", 0),
    wrapper("pdm run", "", 0),
    wrapper("pipenv run", "", 0),
    wrapper("pixi run", "-e --environment", 0),
    wrapper("pnpm dlx", "", 0),
    wrapper("pnpm exec", "", 0),
    wrapper("poetry run", "", 0),
    wrapper("setsid", "", 0),
    wrapper("stdbuf", "-i -o -e", 0),
    wrapper("sudo", "-u --user -g --group -h -p -C -D --chdir", 0),
    wrapper("time", "-f --format -o --output", 0),
    wrapper("timeout", "-s --signal -k --kill-after", 1),
    wrapper(
        "uv run",
        "--with --python -p --extra --group --package --project --directory --env-file",
        0,
    ),
    wrapper("uvx", "--with --python -p --from", 0),
    wrapper("xargs", "-I -n -P -L -d -a -s -E", 0),
    wrapper("xvfb-run", "-s -n", 0),
    wrapper("yarn dlx", "", 0),
    wrapper("yarn exec", "", 0),
];

/// What a wrapper starts.
pub(crate) enum Launch<'a> {
    Words {
        words: &'a [String],
        folder: Option<&'a str>,
    },
    /// `options` are those of the shell that runs it.
    Script {
        script: Cow<'a, str>,
        options: &'a [String],
    },
}

/// `/usr/bin/git` and `.venv/bin/pytest` go by their names, but `scripts/test` is not `test`.
pub(crate) fn program_name(word: &str) -> &str {
    let name = match word.rsplit_once('/') {
        Some((folder, name)) if folder.ends_with("bin") || folder == "." => name,
        _ => word.trim_start_matches("./"),
    };
    name.strip_suffix(".exe").unwrap_or(name)
}

/// `None` if the program does its own work.
pub(crate) fn launch<'a>(
    program: &str,
    args: &'a [String],
    input: Option<&str>,
) -> Option<Launch<'a>> {
    match program {
        "eval" => Some(Launch::Script { script: args.join(" ").into(), options: &[] }),
        _ if SHELLS.contains(&program) => script_of_shell(args, input),
        // It only says where the program is.
        "command" if args.first().is_some_and(|it| it.eq_ignore_ascii_case("-v")) => None,
        _ if program.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.') == "python" => {
            let mut options = args.iter().take_while(|arg| arg.starts_with('-'));
            let words = args.get(options.position(|option| option == "-m")? + 1..)?;
            (!words.is_empty()).then_some(Launch::Words { words, folder: None })
        }
        _ => WRAPPERS.iter().find_map(|wrapper| wrapper.launch(program, args)),
    }
}

fn script_of_shell<'a>(args: &'a [String], input: Option<&str>) -> Option<Launch<'a>> {
    let has_letter = |arg: &str, letter| {
        arg.starts_with(['-', '+']) && !arg.starts_with("--") && arg.contains(letter)
    };
    let mut first_operand = 0;
    while let Some(option) = args.get(first_operand).filter(|arg| arg.starts_with(['-', '+'])) {
        first_operand += if has_letter(option, 'o') { 2 } else { 1 };
    }
    let (options, operands) = args.split_at_checked(first_operand)?;
    let is_given = options.iter().any(|option| has_letter(option, 'c'));
    match operands {
        [script, ..] if is_given => Some(Launch::Script { script: script.into(), options }),
        // As in `su user -c script`.
        [_, option, script, ..] if option == "-c" => {
            Some(Launch::Script { script: script.into(), options })
        }
        [] => Some(Launch::Script { script: input?.to_owned().into(), options }),
        words => Some(Launch::Words { words, folder: None }),
    }
}

impl Wrapper {
    fn launch<'a>(&self, program: &str, args: &'a [String]) -> Option<Launch<'a>> {
        let mut words = match self.name.split_once(' ') {
            Some((name, subcommand)) if name == program && args.first()? == subcommand => {
                args.get(1..)?
            }
            None if self.name == program => args,
            _ => return None,
        };
        let mut folder = None;
        let mut operands = self.operands;
        while let Some((word, rest)) = words.split_first() {
            let is_assignment = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
            if self.valued.split(' ').any(|option| option == word) {
                if ["--chdir", "--directory", "-D"].contains(&word.as_str())
                    || (program, &**word) == ("env", "-C")
                {
                    folder = rest.first().map(String::as_str);
                }
                words = rest.get(1..)?;
            } else if word.starts_with('-') || is_assignment {
                words = rest;
            } else if operands > 0 {
                operands -= 1;
                words = rest;
            } else {
                return Some(Launch::Words { words, folder });
            }
        }
        None
    }
}
