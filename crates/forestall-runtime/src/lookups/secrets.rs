//! `${NAME}`: values from the environment, which no error may repeat.

use forestall_core::facts::FactError;
pub(super) use forestall_core::policy::placeholders::environment_variable as variable;

/// Puts `${NAME}` back wherever another's message quotes a variable of the templates.
pub(super) fn conceal(error: FactError, templates: &[&String]) -> FactError {
    let openings = templates.iter().flat_map(|template| template.split("${").skip(1));
    let names = openings.filter_map(|rest| Some(rest.split_once('}')?.0));
    names.fold(error, |error, name| match variable(name) {
        Ok(secret) => error.reworded(|text| text.replace(&secret, &format!("${{{name}}}"))),
        Err(_) => error,
    })
}
