//! Small changes to one expression, which a good test would notice.
//!
//! A change is left out where every test that notices another one must notice it too. So `x <= 5`
//! becomes `x < 5` and `x <= 6`, but not `x <= 4`.

use rust_decimal::Decimal;

use super::tokens::Token;
use super::{Syntax, SyntaxKind, SyntaxNode, Word};
use crate::arithmetic::Arithmetic;
use crate::compare::Comparison;
use crate::problem::Span;
use crate::time::parse_duration;
use crate::tree::Literal;

/// An expression with one small change.
#[derive(Clone, Debug)]
pub struct Mutation {
    /// The whole expression, as it is after the change.
    pub source: String,
    /// The operator, value or clause that changes, in the original.
    pub span: Span,
    /// That part as it was, with enough around it to be recognised.
    pub from: String,
    /// What it becomes, or `None` if it is dropped.
    pub to: Option<String>,
}

/// Gives another value of an enumeration that holds this one.
type OtherValue<'f> = &'f dyn Fn(&str) -> Option<String>;

impl Syntax {
    /// The changes to an expression that gives any value.
    pub fn mutations(&self, other_value: OtherValue<'_>) -> Vec<Mutation> {
        let mut mutator = Mutator { source: &self.source, other_value, made: Vec::new() };
        mutator.visit(&self.root, &self.root, Role::Other);
        mutator.made
    }

    /// The change that makes a condition always hold, unless dropping its clauses says more.
    pub fn dropped(&self) -> Option<Mutation> {
        dropped(&self.source, &self.root)
    }

    /// The strings of each list that the expression writes out.
    pub fn string_lists(&self) -> Vec<Vec<String>> {
        let mut lists = Vec::new();
        let mut nodes = vec![&self.root];
        while let Some(node) = nodes.pop() {
            if matches!(node.kind, SyntaxKind::List { .. }) {
                lists.push(node.parts.iter().filter_map(as_string).map(str::to_owned).collect());
            }
            nodes.extend(node.parts.iter().rev());
        }
        lists
    }
}

/// A number or a duration, one less and one more. What is not negative does not become so.
pub fn neighbours(text: &str) -> Vec<String> {
    let both = [Decimal::NEGATIVE_ONE, Decimal::ONE].into_iter();
    let both = both.filter_map(|step| moved(text, step));
    both.filter(|other| text.starts_with('-') || !other.starts_with('-')).collect()
}

/// It moves by one in its last digit, as from `0.25` to `0.26`, or from `1h30m` to `1h31m`.
fn moved(text: &str, step: Decimal) -> Option<String> {
    let through_number = text.trim_end_matches(char::is_alphabetic);
    let unit = text.strip_prefix(through_number)?;
    let larger_units = through_number.trim_end_matches(|last: char| !last.is_alphabetic());
    let number: Decimal = through_number.strip_prefix(larger_units)?.parse().ok()?;
    let step = step * Decimal::new(1, number.scale());
    let other = format!("{larger_units}{}{unit}", number.checked_add(step)?);
    let is_number = larger_units.is_empty() && ["", "u", "U"].contains(&unit);
    (is_number || parse_duration(&other).is_ok()).then_some(other)
}

/// What a value is to the operation that takes it.
#[derive(Clone, Copy)]
enum Role {
    /// One side of `<` or its kin, which is worth moving only by this step. Changing the operator
    /// moves the bound the other way, and by less.
    Bound(Decimal),
    /// One side of `==` or `!=`, or what `in` looks for.
    Compared,
    /// An item of a list, which is dropped and not changed.
    Item,
    Other,
}

struct Mutator<'s> {
    source: &'s str,
    other_value: OtherValue<'s>,
    made: Vec<Mutation>,
}

impl<'s> Mutator<'s> {
    fn visit(&mut self, node: &SyntaxNode, parent: &SyntaxNode, role: Role) {
        match &node.kind {
            SyntaxKind::Literal(literal) => self.literal(literal, node, parent, role),
            SyntaxKind::Call { name, .. } => self.call(name, node, role),
            SyntaxKind::List { .. } => self.drop_each_entry(node),
            SyntaxKind::Conditional => self.fix_condition(node),
            SyntaxKind::And => self.drop_each_clause(node, "true"),
            SyntaxKind::Or => self.drop_each_clause(node, "false"),
            _ => {}
        }
        if let Some((other, operator)) = other_operator(node).zip(self.operator(node)) {
            self.replace(&operator, other, &node.span);
        }
        for (index, part) in node.parts.iter().enumerate() {
            self.visit(part, node, role_of_part(&node.kind, index));
        }
    }

    fn literal(&mut self, literal: &Literal, node: &SyntaxNode, parent: &SyntaxNode, role: Role) {
        let others = match (literal, role) {
            (_, Role::Item) => Vec::new(),
            (Literal::Bool(value), _) => vec![(!value).to_string()],
            (Literal::String(value), Role::Compared) => {
                (self.other_value)(value).iter().map(|other| quoted(other)).collect()
            }
            (Literal::String(_) | Literal::Bytes(_), _) => Vec::new(),
            _ => moved_as(role, self.text(&node.span)),
        };
        for other in others {
            self.replace(&node.span, &other, &parent.span);
        }
    }

    fn call(&mut self, name: &Word, node: &SyntaxNode, role: Role) {
        let names = node.bound_names().len();
        let through_name = node.span.start..name.span.end;
        match (name.text.as_str(), node.parts.as_slice()) {
            ("all" | "exists_one", _) => self.replace(&name.span, "exists", &through_name),
            ("exists", _) => self.replace(&name.span, "all", &through_name),
            ("least", _) => self.replace(&name.span, "greatest", &through_name),
            ("greatest", _) => self.replace(&name.span, "least", &through_name),
            ("filter" | "findLast", [_, _, test]) => self.made.extend(dropped(self.source, test)),
            ("map" | "transformList", [_, bound @ .., test, _]) if bound.len() == names => {
                self.made.extend(dropped(self.source, test));
            }
            ("duration", [length]) => {
                for other in as_string(length).into_iter().flat_map(|text| moved_as(role, text)) {
                    self.replace(&length.span, &quoted(&other), &node.span);
                }
            }
            // Its maps are patterns, in which each entry is a clause.
            ("called", arguments) => {
                let maps = arguments.iter().filter(|it| matches!(it.kind, SyntaxKind::Map { .. }));
                maps.for_each(|map| self.drop_each_entry(map));
            }
            _ => {}
        }
    }

    /// `neutral` is the value that leaves the outcome to the other clauses.
    fn drop_each_clause(&mut self, chain: &SyntaxNode, neutral: &str) {
        let source = self.source;
        self.made.extend(chain.parts.iter().map(|clause| replaced(source, &clause.span, neutral)));
    }

    fn drop_each_entry(&mut self, node: &SyntaxNode) {
        let (optional, width, open, close) = match &node.kind {
            SyntaxKind::List { optional } => (optional, 1, '[', ']'),
            SyntaxKind::Map { optional } => (optional, 2, '{', '}'),
            _ => return,
        };
        let entries = || node.parts.chunks(width).zip(optional);
        let written = entries().map(|(parts, &is_optional)| {
            let parts: Vec<_> = parts.iter().map(|part| self.text(&part.span)).collect();
            format!("{}{}", if is_optional { "?" } else { "" }, parts.join(": "))
        });
        let written: Vec<_> = written.collect();
        for (index, (parts, _)) in entries().enumerate() {
            let mut kept = written.clone();
            let from = kept.remove(index);
            let rest = format!("{open}{}{close}", kept.join(", "));
            let span = parts.first().unwrap_or(node).span.clone();
            self.made.push(Mutation { span, from, ..replaced(self.source, &node.span, &rest) });
        }
    }

    /// Makes `c ? a : b` always take one side, unless dropping the clauses of `c` says more.
    fn fix_condition(&mut self, conditional: &SyntaxNode) {
        let Some(SyntaxNode { kind, span, .. }) = conditional.parts.first() else { return };
        if !matches!(kind, SyntaxKind::And) {
            self.replace(span, "true", span);
        }
        if !matches!(kind, SyntaxKind::Or) {
            self.replace(span, "false", span);
        }
    }

    /// The first token after the left operand and its parentheses.
    fn operator(&self, node: &SyntaxNode) -> Option<Span> {
        let start = node.parts.first()?.span.end;
        let token = Token::all(self.source.get(start..)?).find(|token| token.text != ")")?;
        Some(start + token.start..start + token.span().end)
    }

    /// `shown` is the part around `span` by which a reader is told of the change.
    fn replace(&mut self, span: &Span, with: &str, shown: &Span) {
        let before = self.text(&(shown.start..span.start));
        let after = self.text(&(span.end..shown.end));
        self.made.push(Mutation {
            from: self.text(shown).to_owned(),
            to: Some([before, with, after].concat()),
            ..replaced(self.source, span, with)
        });
    }

    fn text(&self, span: &Span) -> &'s str {
        self.source.get(span.clone()).unwrap_or_default()
    }
}

fn other_operator(node: &SyntaxNode) -> Option<&'static str> {
    let joins = |part: &SyntaxNode| {
        matches!(part.kind, SyntaxKind::List { .. }) || as_string(part).is_some()
    };
    Some(match node.kind {
        SyntaxKind::And => "||",
        SyntaxKind::Or => "&&",
        SyntaxKind::Compare(Comparison::Equal) => "!=",
        SyntaxKind::Compare(Comparison::NotEqual) => "==",
        SyntaxKind::Compare(Comparison::Less) => "<=",
        SyntaxKind::Compare(Comparison::LessOrEqual) => "<",
        SyntaxKind::Compare(Comparison::Greater) => ">=",
        SyntaxKind::Compare(Comparison::GreaterOrEqual) => ">",
        SyntaxKind::Arithmetic(Arithmetic::Add) if !node.parts.iter().any(joins) => "-",
        SyntaxKind::Arithmetic(Arithmetic::Subtract) => "+",
        SyntaxKind::Arithmetic(Arithmetic::Multiply) => "/",
        SyntaxKind::Arithmetic(Arithmetic::Divide | Arithmetic::Remainder) => "*",
        _ => return None,
    })
}

fn role_of_part(kind: &SyntaxKind, index: usize) -> Role {
    let step_on_the_right = match kind {
        SyntaxKind::Compare(Comparison::LessOrEqual | Comparison::Greater) => Decimal::ONE,
        SyntaxKind::Compare(Comparison::Less | Comparison::GreaterOrEqual) => Decimal::NEGATIVE_ONE,
        SyntaxKind::Compare(_) => return Role::Compared,
        SyntaxKind::List { .. } => return Role::Item,
        _ => return Role::Other,
    };
    Role::Bound(if index == 0 { -step_on_the_right } else { step_on_the_right })
}

fn moved_as(role: Role, text: &str) -> Vec<String> {
    match role {
        Role::Bound(step) => moved(text, step).into_iter().collect(),
        Role::Compared => moved(text, Decimal::ONE).into_iter().collect(),
        Role::Item | Role::Other => neighbours(text),
    }
}

/// A literal `true` or `false` is flipped in any case.
fn dropped(source: &str, condition: &SyntaxNode) -> Option<Mutation> {
    let is_covered = matches!(condition.kind, SyntaxKind::And | SyntaxKind::Literal(_));
    (!is_covered).then(|| replaced(source, &condition.span, "true"))
}

/// Puts `with` in place of `span`, and reports that part as dropped.
fn replaced(source: &str, span: &Span, with: &str) -> Mutation {
    let [before, from, after] = [0..span.start, span.clone(), span.end..source.len()]
        .map(|part| source.get(part).unwrap_or_default());
    let source = [before, with, after].concat();
    Mutation { source, span: span.clone(), from: from.to_owned(), to: None }
}

fn as_string(node: &SyntaxNode) -> Option<&str> {
    match &node.kind {
        SyntaxKind::Literal(Literal::String(text)) => Some(text),
        _ => None,
    }
}

fn quoted(text: &str) -> String {
    let escaped = text.replace('\\', r"\\").replace('\'', r"\'");
    format!("'{}'", escaped.replace('\n', r"\n").replace('\r', r"\r"))
}
