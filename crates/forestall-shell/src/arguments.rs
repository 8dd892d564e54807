//! Telling a program's options from its operands.

use crate::Command;
use crate::state::path_from;

/// Their options have one dash however long they are.
const ONE_DASH: [&str; 6] = ["find", "go", "java", "openssl", "terraform", "tofu"];

/// Programs, each with its subcommand if that matters, and their options that take a value.
const VALUED: &[(&[&str], &str)] = &[
    (&["awk"], "-F -v -f"),
    (&["cargo"], "-C -Z --config --color"),
    (&["cp", "mv", "ln"], "-t --target-directory -S"),
    (&["curl"], "-o --output"),
    (&["cut"], "-d -f -c -b"),
    (&["git"], "-C -c --git-dir --work-tree --namespace"),
    (&["git clean"], "-e --exclude"),
    (&["git commit", "git merge", "git tag", "git stash"], "-m --message -F --file"),
    (&["git push"], "-o --push-option --repo --receive-pack --exec"),
    (&["git restore"], "-s --source"),
    (
        &["grep", "egrep", "fgrep"],
        "-e --regexp -f --file -A -B -C -m --include --exclude --exclude-dir",
    ),
    (&["head", "tail"], "-n -c --lines --bytes"),
    (&["install"], "-t --target-directory -m --mode -o -g"),
    (&["make"], "-C --directory -f --file"),
    (&["mkdir"], "-m --mode"),
    (&["mvn"], "-f -pl -P"),
    (&["npm"], "--prefix -w --workspace"),
    (&["perl", "ruby"], "-e -E -I -M"),
    (&["pnpm"], "-C --dir -F --filter"),
    (&["rg"], "-e --regexp -f --file -A -B -C -m -g --glob --iglob -t --type -T -r"),
    (&["rsync"], "-e --exclude --include --filter"),
    (&["scp"], "-i -P -o -F"),
    (&["sed"], "-e --expression -f --file"),
    (&["shred"], "-n -s"),
    (&["sort"], "-o --output -k -t"),
    (&["touch"], "-d -r -t"),
    (&["truncate"], "-s --size -r"),
    (&["wget"], "-O --output-document"),
    (&["yarn"], "--cwd"),
];

/// The options with which a program runs in another folder.
const FOLDER_OPTIONS: [(&str, &str); 6] = [
    ("git", "-C"),
    ("make", "-C"),
    ("make", "--directory"),
    ("npm", "--prefix"),
    ("pnpm", "-C"),
    ("yarn", "--cwd"),
];

enum Argument<'a> {
    Option { name: String, value: Option<&'a str> },
    Operand(&'a str),
}

/// Fills in the command's options and operands.
pub(crate) fn sort(command: &mut Command) {
    for argument in parse(&command.program, &command.args) {
        match argument {
            Argument::Operand(operand) => command.operands.push(operand.to_owned()),
            Argument::Option { name, value } => {
                // Those before Git's subcommand would be taken for the subcommand's.
                let is_global = command.program == "git" && command.operands.is_empty();
                let moves = FOLDER_OPTIONS.contains(&(&command.program, &name));
                if let Some(folder) =
                    value.filter(|_| moves && (is_global || command.program != "git"))
                {
                    command.folder = path_from(&command.folder, folder);
                }
                if !is_global {
                    command.options.push(name);
                }
            }
        }
    }
}

/// The value of the first option that has one of these names.
pub(crate) fn value_of<'a>(command: &'a Command, names: &[&str]) -> Option<&'a str> {
    parse(&command.program, &command.args).into_iter().find_map(|argument| match argument {
        Argument::Option { name, value } if names.contains(&name.as_str()) => value,
        _ => None,
    })
}

fn parse<'a>(program: &str, args: &'a [String]) -> Vec<Argument<'a>> {
    let mut valued = valued_options(program);
    let mut has_subcommand = program == "git";
    let mut parsed = Vec::new();
    let mut args = args.iter().map(String::as_str);
    while let Some(arg) = args.next() {
        let takes_value = |name: &str| valued.split(' ').any(|option| option == name);
        if arg == "--" {
            parsed.extend(args.by_ref().map(Argument::Operand));
        } else if program == "cargo" && arg.starts_with('+') {
            parsed.push(Argument::Option { name: arg.to_owned(), value: None });
        } else if !arg.starts_with('-') || arg == "-" {
            parsed.push(Argument::Operand(arg));
            if std::mem::take(&mut has_subcommand) {
                valued = valued_options(&format!("{program} {arg}"));
            }
        } else if arg.starts_with("--") || ONE_DASH.contains(&program) || takes_value(arg) {
            let (name, value) = match arg.split_once('=') {
                Some((name, value)) => (name, Some(value)),
                None => (arg, takes_value(arg).then(|| args.next()).flatten()),
            };
            parsed.push(Argument::Option { name: name.to_owned(), value });
        } else {
            for (at, letter) in arg.char_indices().skip(1) {
                let name = format!("-{letter}");
                let rest = arg.get(at + letter.len_utf8()..).filter(|rest| !rest.is_empty());
                // What follows `-i` is the suffix of a backup.
                let ends =
                    takes_value(&name) || letter == 'i' && ["sed", "perl"].contains(&program);
                let value = takes_value(&name).then(|| rest.or_else(|| args.next())).flatten();
                parsed.push(Argument::Option { name, value });
                if ends {
                    break;
                }
            }
        }
    }
    parsed
}

fn valued_options(program: &str) -> &'static str {
    VALUED.iter().find(|(programs, _)| programs.contains(&program)).map_or("", |entry| entry.1)
}
