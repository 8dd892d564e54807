//! What well-known programs do to the files that their arguments name.

use crate::arguments::value_of;
use crate::state::path_from;
use crate::{Command, Files, patched_files};

/// They show the files that they are given.
const VIEWERS: [&str; 21] = [
    "base64", "bat", "cat", "column", "cut", "diff", "head", "hexdump", "less", "more", "nl", "od",
    "paste", "rev", "sort", "strings", "tac", "tail", "uniq", "view", "xxd",
];
/// With these, a search shows nothing of a file.
const QUIET: [&str; 7] =
    ["-q", "--quiet", "-c", "--count", "-l", "--files-with-matches", "--files"];
const STREAMS: [&str; 8] = [
    "/dev/null",
    "/dev/zero",
    "/dev/stdin",
    "/dev/stdout",
    "/dev/stderr",
    "/dev/tty",
    "/dev/random",
    "/dev/urandom",
];
/// Stands for any file that `find` comes to, or that `xargs` is given.
pub(crate) const FOUND: &str = "{}";

pub(crate) fn of(command: &Command) -> Files {
    let Files { reads, writes, deletes } = by_arguments(command);
    let paths = |named: Vec<String>, operators: &[&str]| {
        let named = named.into_iter().filter(|path| !path.is_empty() && path != "-");
        let redirects = command.redirects.iter().filter(|(it, _)| operators.contains(it));
        let named = named.map(|path| path_from(&command.folder, &path));
        let all = named.chain(redirects.map(|(_, path)| path.clone()));
        all.filter(|path| !STREAMS.contains(&path.as_str()) && !path.starts_with("/dev/fd/"))
            .collect()
    };
    Files {
        reads: paths(reads, &["<"]),
        writes: paths(writes, &[">", ">>"]),
        deletes: paths(deletes, &[]),
    }
}

fn by_arguments(command: &Command) -> Files {
    let Command { program, args, options, operands, .. } = command;
    let has = |names: &[&str]| options.iter().any(|option| names.contains(&option.as_str()));
    let from = |first: usize| operands.iter().skip(first).cloned().collect();
    let value = |names: &[&str]| value_of(command, names).map(str::to_owned).into_iter().collect();
    let assigned =
        |key| args.iter().filter_map(|it| Some(it.strip_prefix(key)?.to_owned())).collect();
    // The first operand is a pattern or a script, unless an option gives that.
    let after_script =
        || from(usize::from(!has(&["-e", "-f", "--regexp", "--expression", "--file"])));
    let mut files = Files::default();
    match (program.as_str(), operands.first().map_or("", String::as_str)) {
        ("sort", _) => (files.reads, files.writes) = (from(0), value(&["-o", "--output"])),
        (viewer, _) if VIEWERS.contains(&viewer) => files.reads = from(0),
        ("grep" | "egrep" | "fgrep" | "rg", _) if !has(&QUIET) => {
            files.reads = after_script();
            if files.reads.is_empty() && has(&["-r", "-R", "--recursive"]) {
                files.reads.push(".".to_owned());
            }
        }
        // In BSD's `sed -i ''`, the suffix is an argument of its own.
        ("sed", "") if has(&["-i"]) => files.writes = from(if has(&["-e"]) { 1 } else { 2 }),
        ("sed" | "perl" | "ruby" | "yq", _) if has(&["-i", "--in-place", "--inplace"]) => {
            files.writes = after_script();
        }
        ("sed" | "awk", _) => files.reads = after_script(),
        ("jq" | "yq", _) => files.reads = from(1),
        ("tee" | "touch" | "truncate" | "mkdir", _) => files.writes = from(0),
        ("curl", _) => files.writes = value(&["-o", "--output"]),
        ("wget", _) => files.writes = value(&["-O", "--output-document"]),
        ("dd", _) => (files.reads, files.writes) = (assigned("if="), assigned("of=")),
        ("rm" | "rmdir" | "unlink" | "shred" | "trash" | "rimraf", _) => files.deletes = from(0),
        ("git", "rm") if !has(&["--cached", "-n", "--dry-run"]) => files.deletes = from(1),
        ("git", "mv") => (files.deletes, files.writes) = transfer(command, &from(1)),
        ("mv", _) => (files.deletes, files.writes) = transfer(command, operands),
        ("cp" | "install" | "rsync" | "scp", _) => {
            (files.reads, files.writes) = transfer(command, operands);
        }
        ("ln", _) => (_, files.writes) = transfer(command, operands),
        ("find", _) if has(&["-delete"]) => files.deletes = found_by(command),
        ("apply_patch" | "applypatch", argument) => {
            for (kind, path) in patched_files(command.input.as_deref().unwrap_or(argument)) {
                let list = if kind == "delete" { &mut files.deletes } else { &mut files.writes };
                list.push(path.to_owned());
            }
        }
        _ => {}
    }
    files
}

/// The sources of a copy or a move, and where they land. Those on other hosts are left out.
fn transfer(command: &Command, operands: &[String]) -> (Vec<String>, Vec<String>) {
    let named = value_of(command, &["-t", "--target-directory"]);
    let (target, sources) = match (named, operands.split_last()) {
        (Some(folder), _) => (folder, operands),
        (None, Some((last, sources))) if !sources.is_empty() => (last.as_str(), sources),
        _ => return Default::default(),
    };
    let is_folder = named.is_some() || sources.len() > 1 || target.ends_with(['/', '.']);
    let landing = |source: &String| {
        let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        if is_folder { format!("{target}/{name}") } else { target.to_owned() }
    };
    let is_local = |path: &String| {
        !["rsync", "scp"].contains(&command.program.as_str()) || !path.contains(':')
    };
    let landings = sources.iter().map(landing).filter(is_local).collect();
    (sources.iter().filter(|path| is_local(path)).cloned().collect(), landings)
}

/// A path for what `find` comes to, under each folder in which it starts.
pub(crate) fn found_by(find: &Command) -> Vec<String> {
    let args = find.args.iter().skip_while(|arg| ["-H", "-L", "-P"].contains(&arg.as_str()));
    let starts = args.take_while(|arg| !arg.starts_with(['-', '(', '!']));
    let found: Vec<_> = starts.map(|start| format!("{start}/{FOUND}")).collect();
    if found.is_empty() { vec![FOUND.to_owned()] } else { found }
}

/// The commands after `-exec`, if the program is `find`.
pub(crate) fn run_on_each(find: &Command) -> Vec<Vec<String>> {
    if find.program != "find" {
        return Vec::new();
    }
    let starts_command = |arg: &String| ["-exec", "-execdir", "-ok"].contains(&arg.as_str());
    let commands = find.args.split(starts_command).skip(1).map(|rest| {
        let words = rest.iter().take_while(|arg| *arg != ";" && *arg != "+");
        words
            .flat_map(|word| if word == FOUND { found_by(find) } else { vec![word.clone()] })
            .collect()
    });
    commands.collect()
}
