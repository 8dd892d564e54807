//! `${NAME}`: values from the environment, which no error may repeat.

use std::cmp::Reverse;

use forestall_core::facts::FactError;
use forestall_core::policy::Lookup;
pub(super) use forestall_core::policy::placeholders::environment_variable as variable;
use forestall_expr::shorten;
use serde_json::Value as Json;

/// A source's own words may be as long as any answer.
const MAX_ERROR_BYTES: usize = 2000;

/// Puts `${NAME}` back wherever another's message quotes a variable of the lookup's source.
pub(super) fn conceal(error: FactError, lookup: &Lookup) -> FactError {
    let written = lookup.meaning.to_string();
    let names = written.split("${").skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    let mut secrets: Vec<_> = names.filter_map(|name| Some((name, variable(name).ok()?))).collect();
    // One secret may be part of another, which would then be left half hidden.
    secrets.sort_by_key(|(_, secret)| Reverse(secret.len()));
    error.reworded(|mut text| {
        for (name, secret) in secrets {
            let placeholder = format!("${{{name}}}");
            let in_json = Json::from(secret.as_str()).to_string();
            let escaped = in_json.get(1..in_json.len() - 1).filter(|it| *it != secret);
            for spelling in escaped.into_iter().chain([secret.as_str()]) {
                text = text.replace(spelling, &placeholder);
            }
        }
        shorten(&text, MAX_ERROR_BYTES).into_owned()
    })
}
