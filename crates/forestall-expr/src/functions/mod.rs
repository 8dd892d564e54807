//! The built-in functions, one table for each family.

mod collections;
mod conversions;
mod format;
mod math;
mod paths;
#[cfg(feature = "shell")]
mod shell;
mod strings;
mod times;

use std::ops::RangeInclusive;

pub use self::strings::compile_regex;
use crate::failure::{Failure, Outcome};
use crate::kinds::Kinds;
use crate::value::Value;
use crate::workspace::Workspace;

type Run = for<'a> fn(&mut Workspace<'a>, &[Value<'a>]) -> Outcome<Value<'a>>;

/// The most arguments that a variadic function takes.
const MAX_ARGUMENTS: usize = 64;

#[derive(Debug)]
pub(crate) struct Function {
    pub(crate) name: &'static str,
    style: Style,
    /// The kinds of the arguments, a method's receiver first.
    takes: &'static [Kinds],
    required: usize,
    variadic: bool,
    pub(crate) gives: Kinds,
    pub(crate) run: Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Style {
    Global,
    Method,
    Either,
}

const fn global(name: &'static str, takes: &'static [Kinds], gives: Kinds, run: Run) -> Function {
    Function {
        name,
        style: Style::Global,
        takes,
        required: takes.len(),
        variadic: false,
        gives,
        run,
    }
}

const fn method(name: &'static str, takes: &'static [Kinds], gives: Kinds, run: Run) -> Function {
    Function { style: Style::Method, ..global(name, takes, gives, run) }
}

const fn either(name: &'static str, takes: &'static [Kinds], gives: Kinds, run: Run) -> Function {
    Function { style: Style::Either, ..global(name, takes, gives, run) }
}

impl Function {
    const fn last_optional(self) -> Self {
        Self { required: self.required - 1, ..self }
    }

    const fn variadic(self) -> Self {
        Self { variadic: true, ..self }
    }

    pub(crate) fn arity(&self) -> RangeInclusive<usize> {
        self.required..=if self.variadic { MAX_ARGUMENTS } else { self.takes.len() }
    }

    pub(crate) fn takes(&self, index: usize) -> Kinds {
        self.takes.get(index).or(self.takes.last()).copied().unwrap_or(Kinds::ANY)
    }

    /// Checks the arguments' kinds, and pays for reading their text.
    #[inline]
    pub(crate) fn call<'a>(
        &self,
        workspace: &mut Workspace<'a>,
        arguments: &[Value<'a>],
    ) -> Outcome<Value<'a>> {
        for (index, argument) in arguments.iter().enumerate() {
            if !self.takes(index).overlaps(argument.kind()) {
                return Err(argument.unexpected(self.takes(index)));
            }
            match argument {
                Value::String(text) => workspace.spend_bytes(text.len())?,
                Value::Bytes(bytes) => workspace.spend_bytes(bytes.len())?,
                _ => {}
            }
        }
        (self.run)(workspace, arguments)
    }
}

const FAMILIES: &[&[Function]] = &[
    collections::ALL,
    conversions::ALL,
    math::ALL,
    paths::ALL,
    #[cfg(feature = "shell")]
    shell::ALL,
    strings::ALL,
    times::ALL,
];

fn all(as_method: bool) -> impl Iterator<Item = &'static Function> {
    let excluded = if as_method { Style::Global } else { Style::Method };
    FAMILIES.iter().copied().flatten().filter(move |function| function.style != excluded)
}

pub(crate) fn find(name: &str, as_method: bool) -> Option<&'static Function> {
    all(as_method).find(|function| function.name == name)
}

pub(crate) fn names<'n>(as_method: bool) -> impl Iterator<Item = &'n str> {
    all(as_method).map(|function| function.name)
}

/// What to write for a function that other languages have under this name.
pub(crate) fn known_elsewhere_as(name: &str) -> Option<&'static str> {
    Some(match name {
        "len" | "length" | "count" => "did you mean `size`?",
        "min" | "max" => "use `math.least` or `math.greatest`",
        "abs" | "ceil" | "floor" | "round" => "put `math.` before it",
        "str" | "toString" => "use `string(x)`",
        "float" | "Number" => "use `double(x)`",
        "lower" | "toLowerCase" => "did you mean `lowerAscii`?",
        "upper" | "toUpperCase" => "did you mean `upperAscii`?",
        "strip" => "did you mean `trim`?",
        "includes" => "use `x in list`, or `text.contains(x)`",
        "any" | "some" => "write `list.exists(x, …)`",
        "every" => "write `list.all(x, …)`",
        "get" => "write `map[?key].orValue(default)`",
        _ if name.starts_with("shell.") && !cfg!(feature = "shell") => {
            "turn on the feature `shell` of the crate `forestall`"
        }
        _ => return None,
    })
}

/// The first `N` arguments. The compiler has checked that there are that many.
#[inline]
fn first<'a, const N: usize>(arguments: &[Value<'a>]) -> Outcome<[Value<'a>; N]> {
    arguments.first_chunk().copied().ok_or_else(|| Failure::error("an argument is missing"))
}

fn texts<'a>(arguments: &[Value<'a>]) -> Outcome<(&'a str, &'a str)> {
    let [left, right] = first(arguments)?;
    Ok((left.str()?, right.str()?))
}

/// A text, or those of a list.
fn one_or_many(value: Value<'_>) -> Outcome<Vec<&str>> {
    match value {
        Value::String(text) => Ok(vec![text]),
        list => list.items()?.map(|item| item?.str()).collect(),
    }
}
