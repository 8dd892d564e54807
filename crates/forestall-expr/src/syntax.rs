//! Parsing. This is the only module that knows the `cel` crate.

use cel::common::ast::{self, EntryExpr, Expr, IdedExpr, LiteralValue, SourceInfo, operators};

use crate::arithmetic::Arithmetic;
use crate::compare::Comparison;
use crate::extent::Brackets;
use crate::problem::{Problem, Span};
use crate::tree::Literal;

const MAX_BYTES: usize = 16 * 1024;
const MAX_NESTING: u16 = 40;
/// Unoptimized, the generated parser overflows a 2 MB stack at about 20 levels of nesting.
const PARSER_STACK_BYTES: usize = 16 << 20;

/// A parsed expression whose names are not yet resolved.
#[derive(Debug)]
pub struct Syntax {
    pub(crate) source: String,
    pub(crate) root: Phrase,
}

#[derive(Debug)]
pub(crate) struct Phrase {
    pub(crate) form: Form,
    /// Operands, arguments or items. A method's receiver comes first, and a map's keys and values
    /// alternate.
    pub(crate) parts: Vec<Phrase>,
    pub(crate) span: Span,
}

#[derive(Debug)]
pub(crate) enum Form {
    Literal(Literal),
    Name(String),
    Field { name: Word, optional: bool },
    Index { optional: bool },
    Call { name: Word, method: bool },
    List { optional: Vec<bool> },
    Map { optional: Vec<bool> },
    Not,
    Negate,
    And,
    Or,
    Conditional,
    Compare(Comparison),
    Arithmetic(Arithmetic),
}

#[derive(Clone, Debug)]
pub(crate) struct Word {
    pub(crate) text: String,
    pub(crate) span: Span,
}

impl Syntax {
    /// Parses `source`, or reports its first syntax error.
    pub fn parse(source: &str) -> Result<Self, Problem> {
        if source.trim().is_empty() {
            return Err(Problem::new(&(0..source.len()), "the expression is empty"));
        }
        if source.len() > MAX_BYTES {
            let message = format!("the expression passes the limit of {MAX_BYTES} bytes");
            return Err(Problem::new(&(0..1), message));
        }
        // Optimised, the parser needs a fraction of that, and a new stack costs page faults.
        let needed =
            if cfg!(debug_assertions) { PARSER_STACK_BYTES } else { PARSER_STACK_BYTES / 4 };
        stacker::maybe_grow(needed, PARSER_STACK_BYTES, || Self::read(source))
    }

    fn read(source: &str) -> Result<Self, Problem> {
        // An empty environment has no macros, so `all` and `has` arrive as plain calls.
        let (root, offsets) = cel::Env::default()
            .parser()
            .max_recursion_depth(MAX_NESTING)
            .enable_optional_syntax(true)
            .enable_ident_escape_syntax(true)
            .parse_with_source_info(source)
            .map_err(|errors| syntax_error(source, &errors))?;
        let root = Reader { source, offsets, brackets: Brackets::of(source) }.phrase(root)?;
        Ok(Self { source: source.to_owned(), root })
    }

    /// The names and global functions that the expression takes from its scope.
    pub fn free_names(&self) -> Vec<&str> {
        let mut names = Vec::new();
        self.root.collect_names(&mut names);
        names
    }
}

impl Phrase {
    /// The names that a macro call such as `xs.all(x, …)` binds for its later arguments.
    pub(crate) fn bound_names(&self) -> &[Phrase] {
        let Form::Call { name, method: true } = &self.form else { return &[] };
        let count = match (name.text.as_str(), self.parts.len()) {
            ("all" | "exists" | "exists_one", 4) => 2,
            ("all" | "exists" | "exists_one" | "filter" | "optMap" | "optFlatMap", 3)
            | ("map", 3 | 4)
            | ("bind", 4) => 1,
            _ => 0,
        };
        self.parts.get(1..=count).unwrap_or_default()
    }

    pub(crate) fn as_name(&self) -> Option<&str> {
        match &self.form {
            Form::Name(name) => Some(name),
            _ => None,
        }
    }

    fn collect_names<'s>(&'s self, names: &mut Vec<&'s str>) {
        match &self.form {
            Form::Name(name) | Form::Call { name: Word { text: name, .. }, method: false } => {
                names.push(name);
            }
            _ => {}
        }
        let bound: Vec<_> = self.bound_names().iter().filter_map(Self::as_name).collect();
        let is_bind = matches!(&self.form, Form::Call { name, .. } if name.text == "bind");
        for (index, part) in self.parts.iter().enumerate() {
            let mut inner = Vec::new();
            part.collect_names(&mut inner);
            let outside = index == 0 || (is_bind && index == 2);
            names.extend(inner.into_iter().filter(|name| outside || !bound.contains(name)));
        }
    }
}

struct Reader<'s> {
    source: &'s str,
    offsets: SourceInfo,
    brackets: Brackets,
}

impl Reader<'_> {
    fn phrase(&self, node: IdedExpr) -> Result<Phrase, Problem> {
        let token = self.token(node.id);
        let (form, parts) = match node.expr {
            Expr::Literal(value) => (Form::Literal(literal(value)), Vec::new()),
            Expr::Ident(name) => (Form::Name(name.trim_start_matches('.').to_owned()), Vec::new()),
            Expr::Select(select) => {
                let name = self.word_after(&token, select.field);
                (Form::Field { name, optional: false }, vec![*select.operand])
            }
            Expr::Call(call) => self.call(call, &token),
            Expr::List(list) => {
                let optional = (0..list.elements.len()).map(|i| list.optional_indices.contains(&i));
                (Form::List { optional: optional.collect() }, list.elements)
            }
            Expr::Map(map) => {
                let (mut optional, mut parts) = (Vec::new(), Vec::new());
                for entry in map.entries {
                    if let EntryExpr::MapEntry(entry) = entry.expr {
                        optional.push(entry.optional);
                        parts.extend([entry.key, entry.value]);
                    }
                }
                (Form::Map { optional }, parts)
            }
            _ => return Err(Problem::new(&token, "message literals are not supported")),
        };
        let parts =
            parts.into_iter().map(|part| self.phrase(part)).collect::<Result<Vec<_>, _>>()?;
        let word = match &form {
            Form::Field { name, .. } | Form::Call { name, .. } => Some(&name.span),
            _ => None,
        };
        let spans = parts.iter().map(|part| &part.span).chain(word);
        let span = spans.fold(token, |all, one| all.start.min(one.start)..all.end.max(one.end));
        Ok(Phrase { form, parts, span: self.brackets.balance(span) })
    }

    fn call(&self, call: ast::CallExpr, token: &Span) -> (Form, Vec<IdedExpr>) {
        let method = call.target.is_some();
        let mut parts: Vec<_> =
            call.target.map(|target| *target).into_iter().chain(call.args).collect();
        let form = match call.func_name.as_str() {
            operators::LOGICAL_NOT => Form::Not,
            operators::NEGATE => Form::Negate,
            operators::LOGICAL_AND => Form::And,
            operators::LOGICAL_OR => Form::Or,
            operators::CONDITIONAL => Form::Conditional,
            operators::EQUALS => Form::Compare(Comparison::Equal),
            operators::NOT_EQUALS => Form::Compare(Comparison::NotEqual),
            operators::LESS => Form::Compare(Comparison::Less),
            operators::LESS_EQUALS => Form::Compare(Comparison::LessOrEqual),
            operators::GREATER => Form::Compare(Comparison::Greater),
            operators::GREATER_EQUALS => Form::Compare(Comparison::GreaterOrEqual),
            operators::IN => Form::Compare(Comparison::In),
            operators::ADD => Form::Arithmetic(Arithmetic::Add),
            operators::SUBSTRACT => Form::Arithmetic(Arithmetic::Subtract),
            operators::MULTIPLY => Form::Arithmetic(Arithmetic::Multiply),
            operators::DIVIDE => Form::Arithmetic(Arithmetic::Divide),
            operators::MODULO => Form::Arithmetic(Arithmetic::Remainder),
            operators::INDEX => Form::Index { optional: false },
            operators::OPT_INDEX => Form::Index { optional: true },
            operators::OPT_SELECT => {
                let field = match parts.pop().map(|field| field.expr) {
                    Some(Expr::Literal(LiteralValue::String(field))) => field.into_inner(),
                    _ => String::new(),
                };
                Form::Field { name: self.word_after(token, field), optional: true }
            }
            name => {
                let text = name.trim_start_matches('.').to_owned();
                let before = self.source.get(..token.start).unwrap_or_default();
                let span = before.rfind(&text).map_or(token.clone(), |at| at..at + text.len());
                Form::Call { name: Word { text, span }, method }
            }
        };
        (form, parts)
    }

    fn token(&self, id: u64) -> Span {
        let (first, last) = self.offsets.offset_for(id).unwrap_or_default();
        let end = self.source.ceil_char_boundary(last as usize + 1);
        self.source.floor_char_boundary(first as usize).min(end)..end
    }

    fn word_after(&self, token: &Span, text: String) -> Word {
        let after = self.source.get(token.start..).unwrap_or_default();
        let start = token.start + after.find(&text).unwrap_or_default();
        Word { span: start..self.source.ceil_char_boundary(start + text.len()), text }
    }
}

fn literal(value: LiteralValue) -> Literal {
    match value {
        LiteralValue::Null => Literal::Null,
        LiteralValue::Boolean(value) => Literal::Bool(*value.inner()),
        LiteralValue::Int(number) => Literal::Int(*number.inner()),
        LiteralValue::UInt(number) => Literal::Uint(*number.inner()),
        LiteralValue::Double(number) => Literal::Double(*number.inner()),
        LiteralValue::String(text) => Literal::String(text.into_inner()),
        LiteralValue::Bytes(bytes) => Literal::Bytes(bytes.into_inner()),
    }
}

/// Restates the parser's first error without the names of its grammar's tokens.
fn syntax_error(source: &str, errors: &cel::ParseErrors) -> Problem {
    let Some(error) = errors.errors.first() else {
        return Problem::new(&(0..source.len()), "syntax error");
    };
    let mut all = errors.errors.iter().map(|error| error.msg.to_lowercase());
    if all.any(|message| message.contains("recursion")) {
        let message = format!("the expression passes the limit of {MAX_NESTING} levels of nesting");
        return Problem::new(&(0..source.len()), message);
    }
    let [line, column] =
        [error.pos.0, error.pos.1].map(|n| usize::try_from(n - 1).unwrap_or_default());
    let line_start: usize = source.split_inclusive('\n').take(line).map(str::len).sum();
    let line = source.get(line_start..).unwrap_or_default();
    let start = line_start + line.char_indices().nth(column).map_or(line.len(), |(at, _)| at);
    let rest = source.get(start..).unwrap_or_default();
    let Some(first) = rest.trim_end().chars().next() else {
        let end = source.trim_end().len();
        let last = source.floor_char_boundary(end.saturating_sub(1))..end;
        return Problem::new(&last, "the expression ends too early");
    };
    let word = rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let found = if word.is_empty() { first.to_string() } else { word.to_owned() };
    let help = match found.as_str() {
        "=" => Some("compare with `==`"),
        "and" | "&" => Some("write `&&`"),
        "or" | "|" => Some("write `||`"),
        "not" => Some("write `!`, as in `!(x in list)`"),
        "'" | "\"" => Some("close the string, and write a backslash in it as `\\\\`"),
        "‘" | "’" | "“" | "”" => Some("use straight quotes"),
        _ if source.trim_start().starts_with("not ") => Some("write `!` for `not`"),
        _ => None,
    };
    Problem::new(&(start..start + found.len()), format!("syntax error at `{found}`"))
        .with_help(help.map(str::to_owned))
}
