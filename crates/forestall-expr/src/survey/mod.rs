//! How much of one item of a list an expression can read, found without the data.
//!
//! The expression is walked with guesses for values, and with one field of the item known. In
//! `list.exists(x, x.kind == 'a' && x.size > 1)`, an item of kind `a` has its `size` read, and any
//! other could be left out of the list. Wherever the walk cannot tell, the answer is "more".

mod fields;
mod guess;
mod macros;

use std::collections::HashMap;

pub use self::fields::Fields;
pub use self::guess::Guess;
use crate::arithmetic::Arithmetic;
use crate::compare::Comparison;
use crate::evaluate::apply::apply;
use crate::tree::{Access, Expression, Node, Operation};
use crate::value::Value;
use crate::workspace::Workspace;

/// What the host knows of the item and of its surroundings.
pub trait Subject<'a> {
    /// The guess for a variable. That for the list is a [`Guess::ListWith`] the [`Guess::Item`].
    fn variable(&self, id: usize) -> Guess<'a>;

    /// The item's field of this name, if that is known.
    fn field(&self, name: &str) -> Option<Value<'a>>;

    /// What a host function reads of the item by itself.
    fn read_by(&self, id: usize, arguments: &[Guess<'a>]) -> Option<Fields>;
}

/// A survey of expressions that share their `let` names.
pub struct Survey<'s, 'a, S> {
    subject: &'s S,
    workspace: &'s mut Workspace<'a>,
    /// `None` for as long as the item makes no difference.
    read: Option<Fields>,
    lets: HashMap<usize, (Guess<'a>, Option<Fields>)>,
    gave_up: bool,
}

struct Frame<'f, 'a> {
    locals: &'f [Guess<'a>],
    outer: Option<&'f Frame<'f, 'a>>,
}

impl<'f, 'a> Frame<'f, 'a> {
    fn root(locals: &'f [Guess<'a>]) -> Self {
        Self { locals, outer: None }
    }

    fn with(&'f self, locals: &'f [Guess<'a>]) -> Self {
        Self { locals, outer: Some(self) }
    }

    fn get(&self, frames: usize, index: usize) -> Guess<'a> {
        let frame = (0..frames).try_fold(self, |frame, _| frame.outer);
        frame.and_then(|frame| frame.locals.get(index)).cloned().unwrap_or(Guess::Unknown)
    }
}

impl<'s, 'a, S: Subject<'a>> Survey<'s, 'a, S> {
    /// Past the steps of the `workspace`, the whole item counts as read.
    pub fn new(subject: &'s S, workspace: &'s mut Workspace<'a>) -> Self {
        Self { subject, workspace, read: None, lets: HashMap::new(), gave_up: false }
    }

    /// Notes what `expression` reads. Gives its value if that is a known `true` or `false`.
    pub fn add(&mut self, expression: &'a Expression) -> Option<bool> {
        self.workspace.over_data = expression.reads_data();
        let guess = self.node(&expression.root, &Frame::root(&[]));
        self.read_whole(&guess);
        guess.truth()
    }

    /// What is read of the item. `None` if no value changes when it is left out of the list.
    pub fn finish(self) -> Option<Fields> {
        if self.gave_up { Some(Fields::Whole) } else { self.read }
    }

    fn note(&mut self, fields: Fields) {
        self.read.get_or_insert(Fields::NONE).absorb(fields);
    }

    fn read_whole(&mut self, guess: &Guess<'a>) {
        if let Some(path) = guess.path() {
            self.note(Fields::Whole.at(path));
        } else if let Guess::ListWith(item) = guess {
            self.note(Fields::NONE);
            self.read_whole(item);
        }
    }

    fn node(&mut self, node: &'a Node, frame: &Frame<'_, 'a>) -> Guess<'a> {
        if self.workspace.spend(1).is_err() {
            self.gave_up = true;
            return Guess::Unknown;
        }
        match &node.operation {
            Operation::Variable(id) => self.subject.variable(*id),
            Operation::Local { frames, index } => frame.get(*frames, *index),
            Operation::Let(slot, body) => self.named(*slot, body),
            Operation::Logic { decisive, operands } => self.logic(*decisive, operands, frame),
            Operation::Conditional(operands) => {
                let [condition, then, otherwise] = &**operands;
                let condition = self.node(condition, frame);
                self.read_whole(&condition);
                if let Some(holds) = condition.truth() {
                    return self.node(if holds { then } else { otherwise }, frame);
                }
                let branches = [then, otherwise].map(|branch| self.node(branch, frame));
                self.either(&branches)
            }
            Operation::Macro(form) => self.expand(form, frame),
            operation => {
                let operands = node.operands().iter().map(|operand| self.node(operand, frame));
                let operands: Vec<_> = operands.collect();
                self.operation(operation, &operands)
            }
        }
    }

    /// What a name reads counts at each use, since that at one use may be set aside.
    fn named(&mut self, slot: usize, body: &'a Expression) -> Guess<'a> {
        let (guess, read) = self.lets.remove(&slot).unwrap_or_else(|| {
            let outer = self.read.take();
            let guess = self.node(&body.root, &Frame::root(&[]));
            (guess, std::mem::replace(&mut self.read, outer))
        });
        if let Some(fields) = &read {
            self.note(fields.clone());
        }
        self.lets.insert(slot, (guess.clone(), read));
        guess
    }

    /// An operand that settles the result outweighs the others, even where they fail.
    fn logic(&mut self, decisive: bool, operands: &'a [Node], frame: &Frame<'_, 'a>) -> Guess<'a> {
        let before = self.read.clone();
        let mut result = Guess::Known(Value::Bool(!decisive));
        for operand in operands {
            let guess = self.node(operand, frame);
            self.read_whole(&guess);
            match guess.truth() {
                Some(value) if value == decisive => {
                    self.read = before;
                    return guess;
                }
                Some(_) => {}
                None => result = Guess::Unknown,
            }
        }
        result
    }

    /// The guess for a value that is one of these.
    fn either(&mut self, guesses: &[Guess<'a>]) -> Guess<'a> {
        let involved: Vec<_> = guesses.iter().filter(|guess| guess.involves_item()).collect();
        if let [only] = *involved {
            return only.clone().or_another();
        }
        for guess in guesses {
            self.read_whole(guess);
        }
        Guess::Unknown
    }

    /// One whose operands are all evaluated first.
    fn operation(&mut self, operation: &'a Operation, operands: &[Guess<'a>]) -> Guess<'a> {
        match (operation, operands) {
            (Operation::Definition(body, _), _) => self.node(&body.root, &Frame::root(operands)),
            (Operation::Not(_), [operand]) if let Some(holds) = operand.truth() => {
                Guess::Known(Value::Bool(!holds))
            }
            (Operation::Field { name, access, .. }, [of]) if of.path().is_some() => {
                self.field(of, &name.text, *access)
            }
            (Operation::Index { optional, .. }, [of, key])
                if let Some((_, name)) = of.path().zip(key.text()) =>
            {
                self.field(of, name, if *optional { Access::Optional } else { Access::Required })
            }
            (Operation::Compare(Comparison::In, _), [key, of])
                if let Some((_, name)) = of.path().zip(key.text()) =>
            {
                self.field(of, name, Access::Presence)
            }
            (
                Operation::Compare(Comparison::Equal | Comparison::NotEqual, _),
                [Guess::Part(path), Guess::Known(Value::Null)],
            ) => {
                self.note(Fields::NONE.at(path));
                Guess::Unknown
            }
            (Operation::Index { .. }, [Guess::ListWith(item), position]) => {
                self.note(Fields::NONE);
                self.read_whole(position);
                item.clone().or_another()
            }
            (Operation::Function(function, _), [Guess::ListWith(_)]) if function.name == "size" => {
                self.note(Fields::NONE);
                Guess::Unknown
            }
            (Operation::Otherwise { .. }, _)
            | (
                Operation::Arithmetic(Arithmetic::Add, _),
                [Guess::ListWith(_), _] | [_, Guess::ListWith(_)],
            ) => self.either(operands),
            _ => self.opaque(operation, operands),
        }
    }

    fn field(&mut self, of: &Guess<'a>, name: &'a str, access: Access) -> Guess<'a> {
        if let (Guess::Item, Access::Required, Some(value)) = (of, access, self.subject.field(name))
        {
            return Guess::Known(value);
        }
        let path = [of.path().unwrap_or_default(), &[name]].concat();
        self.note(Fields::NONE.at(&path));
        if access == Access::Presence { Guess::Unknown } else { Guess::Part(path) }
    }

    /// One that may look at all of its operands.
    fn opaque(&mut self, operation: &'a Operation, operands: &[Guess<'a>]) -> Guess<'a> {
        for operand in operands {
            self.read_whole(operand);
        }
        if let Operation::Host(id, _) = operation {
            self.subject.read_by(*id, operands).into_iter().for_each(|fields| self.note(fields));
            return Guess::Unknown;
        }
        if let Some(values) = operands.iter().map(Guess::known).collect::<Option<Vec<_>>>() {
            return apply(operation, &values, self.workspace).map_or(Guess::Unknown, Guess::Known);
        }
        let Operation::Map { .. } = operation else { return Guess::Unknown };
        let keys: Option<_> = operands.iter().step_by(2).map(Guess::text).collect();
        keys.map_or(Guess::Unknown, Guess::Map)
    }
}
