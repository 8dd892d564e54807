//! The names that a policy's expressions see, and the order in which they are compiled.

use std::collections::BTreeMap;
use std::sync::Arc;

use forestall_expr::{Expression, Problem, Scope, Symbol, Syntax, Uses};
use jiff::tz::TimeZone;

use super::load::Loader;
use crate::document::Place;

/// The variables of a decision, numbered by their order in [`Variable::ALL`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variable {
    Tool,
    Args,
    Now,
    Session,
    Context,
    History,
    Conversation,
    Reply,
}

impl Variable {
    pub(crate) const ALL: [(&str, Self); 8] = [
        ("tool", Self::Tool),
        ("args", Self::Args),
        ("now", Self::Now),
        ("session", Self::Session),
        ("context", Self::Context),
        ("history", Self::History),
        ("conversation", Self::Conversation),
        ("reply", Self::Reply),
    ];

    pub(crate) fn is_in(self, uses: &Uses) -> bool {
        uses.variables.contains(&(self as usize))
    }
}

/// The numbers of the built-in host functions. Lookups, then totals, are numbered from 0.
pub(crate) const CALLED: usize = usize::MAX;
pub(crate) const RETURNED: usize = usize::MAX - 1;
pub(crate) const USER_SAID: usize = usize::MAX - 2;

pub(crate) fn reads_history(uses: &Uses) -> bool {
    Variable::History.is_in(uses) || [CALLED, RETURNED].iter().any(|id| uses.functions.contains(id))
}

pub(crate) fn reads_conversation(uses: &Uses) -> bool {
    Variable::Conversation.is_in(uses) || uses.functions.contains(&USER_SAID)
}

/// What `name` stands for, unless that is a built-in which a policy's own name hides. Those are all
/// but the first release's, so that a new one breaks no policy.
fn fixed_meaning<'s>(name: &str, scope: &'s Scope<'_>) -> Option<&'s Symbol> {
    scope.get(name).filter(|symbol| match symbol {
        Symbol::Variable(id) => *id <= Variable::History as usize,
        Symbol::Function(id, _) => ![RETURNED, USER_SAID].contains(id),
        _ => true,
    })
}

pub(crate) fn decision_scope(zone: &TimeZone) -> Scope<'static> {
    let mut scope = Scope::new(zone.clone());
    for (id, (name, _)) in Variable::ALL.iter().enumerate() {
        scope.define(name, Symbol::Variable(id));
    }
    scope.define("called", Symbol::Function(CALLED, 1..=3));
    scope.define("returned", Symbol::Function(RETURNED, 1..=2));
    scope.define("user_said", Symbol::Function(USER_SAID, 1..=1));
    scope
}

/// A definition or a `let` name, before it is compiled.
pub(super) struct Named<'d> {
    pub(super) name: &'d str,
    pub(super) params: &'d [String],
    pub(super) source: &'d str,
    pub(super) key: Place<'d>,
    pub(super) body: Place<'d>,
}

impl Named<'_> {
    fn undefined_names<'s>(
        &self,
        syntax: &'s Syntax,
        scope: &Scope<'_>,
    ) -> impl Iterator<Item = &'s str> {
        let is_param = |name: &str| self.params.iter().any(|param| param == name);
        let free = syntax.free_names().into_iter();
        free.filter(move |name| fixed_meaning(name, scope).is_none() && !is_param(name))
    }
}

impl Loader {
    /// Gives `name` a meaning, unless it has one.
    pub(super) fn define(
        &mut self,
        scope: &mut Scope<'_>,
        name: &str,
        symbol: Symbol,
        key: Place<'_>,
    ) {
        let is_function = matches!(symbol, Symbol::Function(..) | Symbol::Definition(_));
        if !Syntax::is_name(name) {
            let mistake =
                key.key_error(format!("`{name}` cannot be used as a name in expressions"));
            let help = "use letters, digits and `_`, and none of CEL's reserved words";
            self.report(mistake.with_help(help.to_owned()));
        } else if fixed_meaning(name, scope).is_some() || (is_function && Scope::is_built_in(name))
        {
            self.report(key.key_error(format!("the name `{name}` is already taken")));
        } else {
            scope.define(name, symbol);
        }
    }

    pub(super) fn check_params(&mut self, params: &[String], place: Place<'_>) {
        for (index, param) in params.iter().enumerate() {
            if !Syntax::is_name(param) || params.iter().take(index).any(|earlier| earlier == param)
            {
                self.report(
                    place.item(index).error(format!("`{param}` cannot name this parameter")),
                );
            }
        }
    }

    /// Compiles names that may use each other in any order, but not in a circle.
    pub(super) fn define_all<'d>(
        &mut self,
        scope: &mut Scope<'_>,
        all: impl Iterator<Item = Named<'d>>,
        symbol: impl Fn(usize, Arc<Expression>) -> Symbol,
    ) -> BTreeMap<String, Arc<Expression>> {
        let mut waiting: BTreeMap<_, _> =
            all.map(|named| (named.name, (Syntax::parse(named.source), named))).collect();
        let mut compiled = BTreeMap::new();
        // The names that wait for each other, each for the next.
        let mut path: Vec<&str> = Vec::new();
        while let Some(name) = path.pop().or_else(|| waiting.keys().next().copied()) {
            let needed = waiting.get(name).and_then(|(syntax, named)| {
                let mut undefined = named.undefined_names(syntax.as_ref().ok()?, scope);
                undefined.find_map(|used| waiting.get_key_value(used).map(|(key, _)| *key))
            });
            if let Some(needed) = needed.filter(|needed| *needed != name && !path.contains(needed))
            {
                path.extend([name, needed]);
                continue;
            }
            let Some((syntax, named)) = waiting.remove(name) else { continue };
            let expression = Arc::new(self.compile_named(&named, syntax, needed.is_some(), scope));
            self.define(scope, name, symbol(compiled.len(), Arc::clone(&expression)), named.key);
            compiled.insert(name.to_owned(), expression);
        }
        compiled
    }

    fn compile_named(
        &mut self,
        named: &Named<'_>,
        syntax: Result<Syntax, Problem>,
        is_circular: bool,
        scope: &Scope<'_>,
    ) -> Expression {
        let mut problems = Vec::new();
        let invalid = |why| Expression::invalid(named.source, named.params.len(), why);
        let expression = match syntax {
            Ok(_) if is_circular => {
                self.report(named.key.key_error(format!("`{}` depends on itself", named.name)));
                invalid("it depends on itself")
            }
            Ok(syntax) => syntax.compile(named.params, scope, &mut problems),
            Err(problem) => {
                problems.push(problem);
                invalid("it has a syntax error")
            }
        };
        self.report_all(problems, named.body);
        expression
    }
}
