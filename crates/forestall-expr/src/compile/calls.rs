//! Compiling calls: macros, the scope's functions and the built-in ones.

use std::ops::RangeInclusive;
use std::sync::Arc;

use bumpalo::Bump;

use super::Compiler;
use crate::functions::{self, Function};
use crate::pattern::Pattern;
use crate::problem::{Problem, did_you_mean};
use crate::scope::Symbol;
use crate::syntax::{SyntaxNode, Word};
use crate::tree::{Access, Literal, Macro, MacroKind, Node, Operation};
use crate::value::Value;
use crate::workspace::Workspace;

const NAMESPACES: [&str; 6] = ["cel", "math", "optional", "paths", "shell", "strings"];

const MACROS: [(&str, MacroKind); 9] = [
    ("all", MacroKind::All),
    ("exists", MacroKind::Exists),
    ("exists_one", MacroKind::ExistsOne),
    ("map", MacroKind::Map),
    ("transformList", MacroKind::Map),
    ("filter", MacroKind::Filter),
    ("findLast", MacroKind::FindLast),
    ("optMap", MacroKind::OptMap),
    ("optFlatMap", MacroKind::OptFlatMap),
];

impl Compiler<'_> {
    pub(super) fn call(
        &mut self,
        syntax: &SyntaxNode,
        name: &Word,
        method: bool,
    ) -> Result<Operation, Problem> {
        let Some((receiver, arguments)) = syntax.parts.split_first().filter(|_| method) else {
            return self.global_call(name, &syntax.parts);
        };
        let namespace = self.qualified_name(receiver);
        if let Some(namespace) = namespace.filter(|name| NAMESPACES.contains(&name.as_str())) {
            let text = format!("{namespace}.{}", name.text);
            let name = Word { text, span: receiver.span.start..name.span.end };
            return self.global_call(&name, arguments);
        }
        if let Some((_, kind)) = MACROS.iter().find(|(known, _)| *known == name.text) {
            let names = syntax.bound_names();
            return match arguments.get(names.len()..).filter(|_| !names.is_empty()) {
                Some([body]) => self.bind(*kind, receiver, names, None, body),
                Some([filter, body]) => self.bind(*kind, receiver, names, Some(filter), body),
                _ => Err(misused(name, &format!("list.{}(x, …)", name.text))),
            };
        }
        match (name.text.as_str(), arguments) {
            ("or" | "orValue", [fallback]) => Ok(Operation::Otherwise {
                operands: self.boxed([receiver, fallback]),
                unwrap: name.text == "orValue",
            }),
            ("or" | "orValue", _) => Err(misused(name, &format!("x.?field.{}(…)", name.text))),
            _ => self.built_in(name, true, &syntax.parts),
        }
    }

    fn global_call(&mut self, name: &Word, arguments: &[SyntaxNode]) -> Result<Operation, Problem> {
        match (name.text.as_str(), arguments) {
            ("has", _) => {
                return match self.nodes(arguments).pop().map(|node| node.operation) {
                    Some(Operation::Field { of, name, seen_at, .. }) if arguments.len() == 1 => {
                        Ok(Operation::Field { of, name, access: Access::Presence, seen_at })
                    }
                    _ => Err(misused(name, "has(x.field)")),
                };
            }
            ("cel.bind", [variable, value, body]) => {
                return self.bind(
                    MacroKind::Bind,
                    value,
                    std::slice::from_ref(variable),
                    None,
                    body,
                );
            }
            ("cel.bind", _) => return Err(misused(name, "cel.bind(x, value, …)")),
            _ => {}
        }
        match self.scope.get(&name.text) {
            Some(symbol @ Symbol::Definition(body)) => {
                self.note_use(&name.text, symbol);
                let arguments = self.nodes(arguments);
                check_count(name, &(body.parameters..=body.parameters), arguments.len())?;
                Ok(Operation::Definition(Arc::clone(body), arguments))
            }
            Some(symbol @ Symbol::Function(id, takes)) => {
                self.note_use(&name.text, symbol);
                let arguments = self.nodes(arguments);
                check_count(name, takes, arguments.len())?;
                Ok(Operation::Host(*id, arguments))
            }
            _ => self.built_in(name, false, arguments),
        }
    }

    fn bind(
        &mut self,
        kind: MacroKind,
        subject: &SyntaxNode,
        names: &[SyntaxNode],
        filter: Option<&SyntaxNode>,
        body: &SyntaxNode,
    ) -> Result<Operation, Problem> {
        let names = names
            .iter()
            .map(|name| {
                let text = name.as_name().map(str::to_owned);
                text.ok_or_else(|| Problem::new(&name.span, "expected a new name, such as `x`"))
            })
            .collect::<Result<Vec<_>, _>>()?;
        let subject = self.node(subject);
        self.frames.push(names.clone());
        let filter = filter.map(|filter| self.node(filter));
        let body = self.node(body);
        self.frames.pop();
        Ok(Operation::Macro(Box::new(Macro { kind, subject, names, filter, body })))
    }

    fn built_in(
        &mut self,
        name: &Word,
        method: bool,
        parts: &[SyntaxNode],
    ) -> Result<Operation, Problem> {
        let Some(function) = functions::find(&name.text, method) else {
            // A method may be a misspelt macro, whose arguments use names that it would bind.
            self.nodes(if method { parts.get(..1).unwrap_or_default() } else { parts });
            return Err(self.unknown_function(name, method));
        };
        let mut arguments = self.nodes(parts);
        let takes = function.arity();
        let receiver = usize::from(method);
        let takes = takes.start() - receiver..=takes.end() - receiver;
        check_count(name, &takes, arguments.len() - receiver)?;
        match (function.name, arguments.as_slice()) {
            ("matches", [_, written]) if let Some(pattern) = Pattern::of(written) => {
                // Only a plain one is checked here. `lint` checks the others.
                if written.constant().is_some() {
                    pattern.regex().map_err(|why| Problem::new(&written.span, why.to_string()))?;
                }
                return Ok(Operation::Matches(Box::new(arguments.swap_remove(0)), pattern.into()));
            }
            ("duration" | "timestamp", [argument]) => {
                if let Some(time) = self.constant_time(function, argument)? {
                    return Ok(Operation::Literal(time));
                }
            }
            _ => {}
        }
        Ok(Operation::Function(function, arguments))
    }

    fn constant_time(&self, parse: &Function, text: &Node) -> Result<Option<Literal>, Problem> {
        let arena = Bump::new();
        let Some(constant) = text.constant() else { return Ok(None) };
        match (parse.run)(&mut Workspace::new(&arena, &self.scope.zone, usize::MAX), &[constant]) {
            Ok(Value::Timestamp(instant)) => Ok(Some(Literal::Timestamp(instant))),
            Ok(Value::Duration(length)) => Ok(Some(Literal::Duration(length))),
            Ok(_) => Ok(None),
            Err(failure) => Err(Problem::new(&text.span, failure.to_string())),
        }
    }

    fn unknown_function(&self, name: &Word, method: bool) -> Problem {
        let text = name.text.as_str();
        let built_in = functions::names(method);
        let help = if functions::find(text, !method).is_some() {
            let usage = if method { format!("{text}(x)") } else { format!("x.{text}(…)") };
            Some(format!("write it as `{usage}`"))
        } else if let Some(ours) = functions::known_elsewhere_as(text) {
            Some(ours.to_owned())
        } else if method {
            did_you_mean(text, built_in.chain(MACROS.map(|(name, _)| name)).chain(["orValue"]))
        } else if self.scope.get(text).is_some() {
            Some(format!("`{text}` is a value: leave out the brackets"))
        } else {
            did_you_mean(text, built_in.chain(self.scope.names()).chain(["has", "cel.bind"]))
        };
        Problem::new(&name.span, format!("unknown function `{text}`")).with_help(help)
    }
}

fn check_count(name: &Word, takes: &RangeInclusive<usize>, given: usize) -> Result<(), Problem> {
    if takes.contains(&given) {
        return Ok(());
    }
    let wanted = match (*takes.start(), *takes.end()) {
        (1, 1) => "1 argument".to_owned(),
        (least, most) if least == most => format!("{least} arguments"),
        (least, most) => format!("{least} to {most} arguments"),
    };
    Err(Problem::new(&name.span, format!("`{}` takes {wanted}, not {given}", name.text)))
}

fn misused(name: &Word, usage: &str) -> Problem {
    Problem::new(&name.span, format!("wrong arguments for `{}`", name.text))
        .with_help(format!("write it as `{usage}`"))
}
