//! The names that an expression may use.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use jiff::tz::TimeZone;
use serde_json::Value as Json;

use crate::functions;
use crate::tree::Expression;

/// What a name stands for.
#[derive(Clone, Debug)]
pub enum Symbol {
    /// A value that the host supplies, by number.
    Variable(usize),
    /// A value that is known at load.
    Constant(Arc<Json>),
    /// An expression that is evaluated at most once, when first used. Each has its own slot.
    Let(usize, Arc<Expression>),
    /// An expression with parameters.
    Definition(Arc<Expression>),
    /// A function that the host supplies, by number, and how many arguments it takes.
    Function(usize, RangeInclusive<usize>),
}

/// Names, and the zone of constant timestamps. An inner scope adds to an outer one.
#[derive(Debug)]
pub struct Scope<'outer> {
    symbols: BTreeMap<String, Symbol>,
    outer: Option<&'outer Scope<'outer>>,
    pub(crate) zone: TimeZone,
}

impl Scope<'_> {
    /// A scope with only the built-in functions.
    pub fn new(zone: TimeZone) -> Self {
        Self { symbols: BTreeMap::new(), outer: None, zone }
    }

    /// A scope that sees everything in this one.
    pub fn inner(&self) -> Scope<'_> {
        Scope { symbols: BTreeMap::new(), outer: Some(self), zone: self.zone.clone() }
    }

    /// Gives `name` a meaning.
    pub fn define(&mut self, name: &str, symbol: Symbol) {
        self.symbols.insert(name.to_owned(), symbol);
    }

    /// What `name` stands for.
    pub fn get(&self, name: &str) -> Option<&Symbol> {
        self.symbols.get(name).or_else(|| self.outer?.get(name))
    }

    /// Whether `name` is a function that every expression can call.
    pub fn is_built_in(name: &str) -> bool {
        name == "has" || functions::find(name, false).is_some()
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = &str> + Clone {
        std::iter::successors(Some(self), |scope| scope.outer)
            .flat_map(|scope| scope.symbols.keys().map(String::as_str))
    }
}
