//! Lists and maps that an expression spells out.

use bumpalo::collections::Vec as ArenaVec;

use crate::compare;
use crate::failure::{Failure, Outcome};
use crate::kinds::Kinds;
use crate::value::Value;
use crate::workspace::Workspace;

pub(crate) fn list<'a>(
    items: &'a [Value<'a>],
    optional: &[bool],
    workspace: &mut Workspace<'a>,
) -> Outcome<Value<'a>> {
    if !optional.contains(&true) {
        return Ok(Value::List(items));
    }
    let items = items.iter().zip(optional);
    workspace.list(items.filter_map(|(item, optional)| present(*item, *optional).transpose()))
}

pub(crate) fn map<'a>(
    keys_and_values: &[Value<'a>],
    optional: &[bool],
    workspace: &mut Workspace<'a>,
) -> Outcome<Value<'a>> {
    let (pairs, _) = keys_and_values.as_chunks();
    let mut entries = ArenaVec::with_capacity_in(pairs.len(), workspace.arena);
    for (&[key, value], &optional) in pairs.iter().zip(optional) {
        let is_key = key.kind().overlaps(Kinds::STRING.or(Kinds::NUMBER).or(Kinds::BOOL));
        if !is_key || matches!(key, Value::Double(_)) {
            return Err(key.unexpected("a string, a whole number or a bool as a key"));
        }
        workspace.spend(entries.len())?;
        for &(earlier, _) in &entries {
            if compare::same_key(key, earlier, workspace)? {
                return Err(Failure::error(format!("the key `{}` is repeated", key.quoted(40))));
            }
        }
        entries.extend(present(value, optional)?.map(|value| (key, value)));
    }
    Ok(Value::Map(entries.into_bump_slice()))
}

/// An item written `?x` is left out where `x` is absent.
fn present(item: Value<'_>, optional: bool) -> Outcome<Option<Value<'_>>> {
    if optional { item.option() } else { Ok(Some(item)) }
}
