//! Shell lines and patches, as the commands and the changes that they stand for.

use std::collections::HashSet;

use forestall_shell::{Command, ShellError, commands, patched_files};

use super::paths::tidy;
use super::{Function, first, global, one_or_many};
use crate::failure::{Failure, FailureKind, Outcome};
use crate::kinds::Kinds;
use crate::value::Value;
use crate::workspace::Workspace;

const NAMES: Kinds = Kinds::STRING.or(Kinds::LIST);

pub(super) const ALL: &[Function] = &[
    global("shell.commands", &[Kinds::STRING; 3], Kinds::LIST, |workspace, arguments| {
        let text = |index: usize, default| arguments.get(index).map_or(Ok(default), |it| it.str());
        let commands =
            commands(text(0, "")?, text(1, ".")?, text(2, "~")?).map_err(|why| failure(&why))?;
        let commands: Outcome<Vec<_>> = commands.iter().map(|it| value(it, workspace)).collect();
        workspace.list(commands?.into_iter().map(Ok))
    })
    .last_optional()
    .last_optional(),
    global("shell.isValid", &[Kinds::STRING], Kinds::BOOL, |_, arguments| {
        let [line] = first(arguments)?;
        Ok(Value::Bool(commands(line.str()?, ".", "~").is_ok()))
    }),
    global("shell.runs", &[Kinds::MAP, NAMES], Kinds::BOOL, runs),
    global("shell.patched", &[Kinds::STRING; 2], Kinds::LIST, |workspace, arguments| {
        let [patch, folder] = first(arguments)?;
        let mut changes = Vec::new();
        for (kind, path) in patched_files(patch.str()?) {
            let path = workspace.string(&tidy(path, folder.str()?))?;
            changes.push(Ok(map([("kind", Value::String(kind)), ("path", path)], workspace)));
        }
        workspace.list(changes)
    }),
];

fn failure(error: &ShellError) -> Failure {
    match error {
        ShellError::Limit(_) => Failure::new(FailureKind::Limit, error.to_string()),
        ShellError::Syntax(_) => Failure::error(error.to_string()),
    }
}

fn value<'a>(command: &Command, workspace: &mut Workspace<'a>) -> Outcome<Value<'a>> {
    let mut redirects = Vec::new();
    for (operator, path) in &command.redirects {
        let path = workspace.string(&tidy(path, "."))?;
        redirects.push(Ok(map([("operator", Value::String(operator)), ("path", path)], workspace)));
    }
    let input = command.input.as_ref().map_or(Ok(Value::Null), |text| workspace.string(text))?;
    let fields = [
        ("program", workspace.string(&command.program)?),
        ("arguments", texts(&command.args, workspace)?),
        ("options", texts(&command.options, workspace)?),
        ("operands", texts(&command.operands, workspace)?),
        ("wrappers", texts(&command.wrappers, workspace)?),
        ("folder", workspace.string(&tidy(&command.folder, "."))?),
        ("redirects", workspace.list(redirects)?),
        ("input", input),
        ("reads", paths(&command.files.reads, workspace)?),
        ("writes", paths(&command.files.writes, workspace)?),
        ("deletes", paths(&command.files.deletes, workspace)?),
        ("needs", workspace.list(command.needs.iter().map(|&it| Ok(Value::from_count(it))))?),
        ("is_background", Value::Bool(command.is_background)),
        ("exit_code_counts", Value::Bool(command.exit_code_counts)),
    ];
    Ok(map(fields, workspace))
}

fn map<'a, const N: usize>(
    fields: [(&'a str, Value<'a>); N],
    workspace: &Workspace<'a>,
) -> Value<'a> {
    Value::Map(workspace.arena.alloc(fields.map(|(name, value)| (Value::String(name), value))))
}

fn texts<'a>(texts: &[String], workspace: &mut Workspace<'a>) -> Outcome<Value<'a>> {
    let values: Vec<_> = texts.iter().map(|text| workspace.string(text)).collect();
    workspace.list(values)
}

fn paths<'a>(paths: &[String], workspace: &mut Workspace<'a>) -> Outcome<Value<'a>> {
    texts(&paths.iter().map(|path| tidy(path, ".")).collect::<Vec<_>>(), workspace)
}

/// Whether a command is the program that one of the names gives, with its operands and options.
fn runs<'a>(workspace: &mut Workspace<'a>, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
    let [command, names] = first(arguments)?;
    let fields = command.entries(workspace)?;
    let field = |name| {
        let found = fields.iter().find(|(key, _)| key.str().is_ok_and(|key| key == name));
        found.map(|field| field.1).ok_or_else(|| command.unexpected("one of `shell.commands(…)`"))
    };
    let program = field("program")?.str()?;
    let names = one_or_many(names)?;
    workspace.spend_bytes(names.iter().map(|name| name.len() + 1).sum())?;
    for name in names {
        let mut words = name.split_whitespace();
        if !is_program(program, words.next().unwrap_or_default()) {
            continue;
        }
        let [args, options, operands] =
            ["arguments", "options", "operands"].map(|name| field(name).and_then(one_or_many));
        let (args, options, operands) = (args?, options?, operands?);
        workspace.spend(args.len())?;
        let (wanted_options, words): (Vec<_>, Vec<_>) = words.partition(|it| it.starts_with('-'));
        // Git's options are known, so none of their values is among its operands.
        let args = if program == "git" { &[] } else { args.as_slice() };
        if wanted_options.iter().all(|it| options.contains(it))
            && begins_with(&operands, &words, args)
        {
            return Ok(Value::Bool(true));
        }
    }
    Ok(Value::Bool(false))
}

/// A script is the same one from any folder.
fn is_program(program: &str, wanted: &str) -> bool {
    let wanted = wanted.trim_start_matches("./");
    let is_in_folder = program.strip_suffix(wanted).is_some_and(|folder| folder.ends_with('/'));
    !wanted.is_empty() && (is_in_folder || fits(program, wanted))
}

/// It passes over an operand that follows an option in `args`, and so may be its value.
fn begins_with(operands: &[&str], words: &[&str], args: &[&str]) -> bool {
    let takes_value = |arg: &str| arg.starts_with('-') && arg != "--" && !arg.contains('=');
    let values = args.array_windows().filter(|[arg, _]| takes_value(arg)).map(|[_, next]| *next);
    let values: HashSet<_> = values.collect();
    let mut operands = operands.iter();
    let mut skips_any = false;
    words.iter().all(|word| {
        let may_skip = std::mem::replace(&mut skips_any, *word == "**");
        let mut candidates =
            operands.by_ref().filter(|it| fits(it, word) || !(may_skip || values.contains(**it)));
        skips_any || candidates.next().is_some_and(|operand| fits(operand, word))
    })
}

fn fits(operand: &str, word: &str) -> bool {
    word.strip_suffix('*').map_or(operand == word, |start| operand.starts_with(start))
}
