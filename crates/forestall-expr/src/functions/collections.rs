//! Functions on lists, maps and optionals.

use super::{Function, either, first, global, method};
use crate::arithmetic::Arithmetic;
use crate::failure::{Failure, Outcome};
use crate::kinds::Kinds;
use crate::number;
use crate::value::Value;
use crate::workspace::Workspace;

const SIZED: Kinds = Kinds::STRING.or(Kinds::BYTES).or(Kinds::LIST).or(Kinds::MAP);

pub(super) const ALL: &[Function] = &[
    either("size", &[SIZED], Kinds::NUMBER, |_, arguments| {
        let [value] = first(arguments)?;
        Ok(Value::from_count(size(value).unwrap_or_default()))
    }),
    either("sum", &[Kinds::LIST], Kinds::NUMBER.or(Kinds::DURATION), sum),
    method("flatten", &[Kinds::LIST], Kinds::LIST, flatten),
    method("slice", &[Kinds::LIST, Kinds::NUMBER, Kinds::NUMBER], Kinds::LIST, slice),
    global("optional.none", &[], Kinds::OPTIONAL, |_, _| Ok(Value::Optional(None))),
    global("optional.of", &[Kinds::ANY], Kinds::OPTIONAL, |workspace, arguments| {
        Ok(workspace.optional(arguments.first().copied()))
    }),
    global("optional.ofNonZeroValue", &[Kinds::ANY], Kinds::OPTIONAL, |workspace, arguments| {
        Ok(workspace.optional(arguments.first().copied().filter(|value| !is_zero(*value))))
    }),
    method("hasValue", &[Kinds::OPTIONAL], Kinds::BOOL, |_, arguments| {
        let [optional] = first(arguments)?;
        Ok(Value::Bool(optional.option()?.is_some()))
    }),
    method("value", &[Kinds::OPTIONAL], Kinds::ANY, |_, arguments| {
        let [optional] = first(arguments)?;
        optional.option()?.ok_or_else(|| Failure::error("the value is absent"))
    }),
];

fn size(value: Value<'_>) -> Option<usize> {
    match value {
        Value::String(text) => Some(text.chars().count()),
        Value::Bytes(bytes) => Some(bytes.len()),
        other => other.count(),
    }
}

fn sum<'a>(workspace: &mut Workspace<'a>, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
    const SUMMABLE: Kinds = Kinds::NUMBER.or(Kinds::DURATION);
    let [list] = first(arguments)?;
    let mut total = None;
    for item in list.items()? {
        workspace.spend(1)?;
        let item = item?;
        if !item.kind().overlaps(SUMMABLE) {
            return Err(item.unexpected(SUMMABLE));
        }
        total =
            Some(total.map_or(Ok(item), |total| Arithmetic::Add.apply(total, item, workspace))?);
    }
    Ok(total.unwrap_or(Value::Int(0)))
}

fn flatten<'a>(workspace: &mut Workspace<'a>, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
    let [list] = first(arguments)?;
    let mut flat = Vec::new();
    for item in list.items()? {
        let item = item?;
        workspace.spend(1 + item.count().unwrap_or_default())?;
        if item.kind() == Kinds::LIST { flat.extend(item.items()?) } else { flat.push(Ok(item)) }
    }
    workspace.list(flat)
}

fn slice<'a>(workspace: &mut Workspace<'a>, arguments: &[Value<'a>]) -> Outcome<Value<'a>> {
    let [list, start, end] = first(arguments)?;
    let count = list.count().unwrap_or_default();
    let [start, end] = [start.whole()?, end.whole()?].map(|it| usize::try_from(it).ok());
    let within = start.zip(end).filter(|(start, end)| start <= end && *end <= count);
    let (start, end) =
        within.ok_or_else(|| Failure::error("the slice is out of the list's range"))?;
    workspace.spend(start)?;
    workspace.list(list.items()?.take(end).skip(start))
}

fn is_zero(value: Value<'_>) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Duration(length) => length.is_zero(),
        other => size(other) == Some(0) || number::whole(other) == Some(0),
    }
}
