//! The ways in which an evaluation ends without a value.

use std::fmt;

use crate::problem::Span;
use crate::render::shorten;

/// The result of evaluating something.
pub type Outcome<T> = Result<T, Failure>;

/// Why there is no value. Of two failures, `Pending` and `Limit` come before any other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum FailureKind {
    /// An index found nothing. A snapshot path reads this as "no such record".
    NoEntry,
    /// An operand is of a kind that the operation does not take.
    Mismatch,
    /// An operand is of the right kind, but its value cannot be used.
    Error,
    /// The expression is wrong, whatever its operands.
    Invalid,
    /// The host could not get a value.
    Unavailable,
    /// A fact is not known yet.
    Pending,
    /// A stated limit was passed. Nothing absorbs this.
    Limit,
}

/// An evaluation that gave no value. Boxed, to keep results small on the common path.
#[derive(Clone, Debug)]
pub struct Failure(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    kind: FailureKind,
    message: String,
    place: Place,
}

#[derive(Clone, Debug)]
enum Place {
    Unknown,
    Span(Span),
    Text(String),
}

impl Failure {
    /// A failure of the given kind.
    #[cold]
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), place: Place::Unknown }))
    }

    /// An ordinary evaluation error.
    #[cold]
    pub fn error(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Error, message)
    }

    #[cold]
    pub(crate) fn mismatch(message: String) -> Self {
        Self::new(FailureKind::Mismatch, message)
    }

    /// Why there is no value.
    pub fn kind(&self) -> FailureKind {
        self.0.kind
    }

    /// The same failure, as one of another kind.
    #[must_use]
    pub fn with_kind(mut self, kind: FailureKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// What went wrong, without the part of the expression where it did.
    pub fn reason(&self) -> &str {
        &self.0.message
    }

    /// The part of the expression where it went wrong.
    pub fn part(&self) -> Option<&str> {
        match &self.0.place {
            Place::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Blames the innermost node that saw the failure.
    #[cold]
    pub(crate) fn at(mut self, span: &Span) -> Self {
        if matches!(self.0.place, Place::Unknown) {
            self.0.place = Place::Span(span.clone());
        }
        self
    }

    /// Quotes the blamed node, before the failure leaves the expression that its span refers to.
    #[cold]
    pub(crate) fn within(mut self, source: &str) -> Self {
        if let Place::Span(span) = &self.0.place {
            self.0.place = Place::Text(excerpt(source, span));
        }
        self
    }

    /// The failure to report of this one and an earlier one.
    pub(crate) fn after(self, earlier: Option<Self>) -> Self {
        match earlier {
            Some(earlier) if earlier.kind().max(FailureKind::Unavailable) >= self.kind() => earlier,
            _ => self,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0.place {
            Place::Text(text) => write!(out, "{} in `{text}`", self.0.message),
            _ => out.write_str(&self.0.message),
        }
    }
}

impl std::error::Error for Failure {}

/// A part of an expression's source, on one line.
pub(crate) fn excerpt(source: &str, span: &Span) -> String {
    let lines: Vec<_> = source.get(span.clone()).unwrap_or(source).lines().map(str::trim).collect();
    shorten(&lines.join(" "), 160).into_owned()
}

/// Holds back failures while sibling nodes are evaluated: one of them may settle the result, or
/// need another fact that can be fetched in the same round.
#[derive(Default)]
pub(crate) struct Deferred(Option<Failure>);

impl Deferred {
    #[inline]
    pub(crate) fn hold<T>(&mut self, outcome: Outcome<T>) -> Outcome<Option<T>> {
        match outcome {
            Ok(value) => Ok(Some(value)),
            Err(failure) if failure.kind() == FailureKind::Limit => Err(failure),
            Err(failure) => {
                self.0 = Some(failure.after(self.0.take()));
                Ok(None)
            }
        }
    }

    #[inline]
    pub(crate) fn finish<T>(self, value: T) -> Outcome<T> {
        self.0.map_or(Ok(value), Err)
    }
}
