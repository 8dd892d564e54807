//! `+`, `-`, `*`, `/` and `%`.

use std::fmt;

use rust_decimal::Decimal;

use crate::failure::{Failure, FailureKind, Outcome};
use crate::kinds::Kinds;
use crate::value::Value;
use crate::workspace::Workspace;
use crate::{number, time};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

/// The same five checked operations exist on integers and on decimals, under no shared trait.
macro_rules! checked {
    ($operator:expr, $left:expr, $right:expr) => {
        match $operator {
            Arithmetic::Add => $left.checked_add($right),
            Arithmetic::Subtract => $left.checked_sub($right),
            Arithmetic::Multiply => $left.checked_mul($right),
            Arithmetic::Divide => $left.checked_div($right),
            Arithmetic::Remainder => $left.checked_rem($right),
        }
    };
}

impl Arithmetic {
    pub(crate) fn apply<'a>(
        self,
        left: Value<'a>,
        right: Value<'a>,
        workspace: &mut Workspace<'a>,
    ) -> Outcome<Value<'a>> {
        use Value::{Bytes, Duration, String, Timestamp};
        let over_data = workspace.over_data;
        match (left, self, right) {
            _ if left.kind().or(right.kind()) == Kinds::NUMBER => {
                self.on_numbers(left, right, over_data)
            }
            (Timestamp(left), Self::Subtract, Timestamp(right))
            | (Duration(left), Self::Subtract, Duration(right)) => {
                time::duration(left.checked_sub(right), over_data)
            }
            (Duration(left), Self::Add, Duration(right)) => {
                time::duration(left.checked_add(right), over_data)
            }
            (Timestamp(left), Self::Add, Duration(right))
            | (Duration(left), Self::Add, Timestamp(right)) => {
                time::timestamp(left.checked_add(right))
            }
            (Timestamp(left), Self::Subtract, Duration(right)) => {
                time::timestamp(left.checked_sub(right))
            }
            (String(left), Self::Add, String(right)) => workspace.string(&[left, right].concat()),
            (Bytes(left), Self::Add, Bytes(right)) => {
                workspace.spend_bytes(left.len() + right.len())?;
                Ok(Bytes(workspace.arena.alloc_slice_copy(&[left, right].concat())))
            }
            (_, Self::Add, _) if left.kind().or(right.kind()) == Kinds::LIST => {
                workspace.list(left.items()?.chain(right.items()?))
            }
            _ => Err(self.undefined(left, right)),
        }
    }

    fn on_numbers<'a>(self, left: Value<'a>, right: Value<'a>, mix: bool) -> Outcome<Value<'a>> {
        let failed = |divisor_is_zero: bool, overflow: fn() -> Failure| match self {
            Self::Divide | Self::Remainder if divisor_is_zero => Failure::error("division by zero"),
            _ => overflow(),
        };
        match (left, right) {
            (Value::Int(left), Value::Int(right)) => checked!(self, left, right)
                .map(Value::Int)
                .ok_or_else(|| failed(right == 0, overflow)),
            (Value::Uint(left), Value::Uint(right)) => checked!(self, left, right)
                .map(Value::Uint)
                .ok_or_else(|| failed(right == 0, overflow)),
            (Value::Double(a), Value::Double(b)) => match self {
                Self::Add => Ok(Value::Double(a + b)),
                Self::Subtract => Ok(Value::Double(a - b)),
                Self::Multiply => Ok(Value::Double(a * b)),
                Self::Divide => Ok(Value::Double(a / b)),
                Self::Remainder => Err(self.undefined(left, right)),
            },
            _ if mix => {
                let left = operand(left)?;
                let right = operand(right)?;
                checked!(self, left, right)
                    .map(Value::Decimal)
                    .ok_or_else(|| failed(right.is_zero(), || number::too_wide("the result")))
            }
            _ => Err(Failure::error(format!(
                "`{self}` does not mix `{}` and `{}` literals",
                left.type_name(),
                right.type_name()
            ))),
        }
    }

    #[cold]
    fn undefined(self, left: Value<'_>, right: Value<'_>) -> Failure {
        let left = left.describe();
        let right = right.describe();
        Failure::mismatch(format!("`{self}` does not apply to {left} and {right}"))
    }
}

fn operand(value: Value<'_>) -> Outcome<Decimal> {
    number::decimal(value).ok_or_else(|| number::too_wide(&value.describe()))
}

#[cold]
pub(crate) fn overflow() -> Failure {
    Failure::new(FailureKind::Limit, "the number does not fit in 64 bits")
}

pub(crate) fn negate(value: Value<'_>) -> Outcome<Value<'_>> {
    match value {
        Value::Int(number) => number.checked_neg().map(Value::Int).ok_or_else(overflow),
        Value::Double(number) => Ok(Value::Double(-number)),
        Value::Decimal(number) => Ok(Value::Decimal(-number)),
        Value::Duration(length) => time::duration(length.checked_neg(), true),
        other => Err(other.unexpected("a signed number")),
    }
}

impl fmt::Display for Arithmetic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        })
    }
}
