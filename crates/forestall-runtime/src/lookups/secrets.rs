//! `${NAME}`: values from the environment, which no error may repeat.

pub(super) fn variable(name: &str) -> Result<String, String> {
    let value = std::env::var(name).ok().map(|value| value.trim().to_owned());
    let value = value.filter(|value| !value.is_empty());
    value.ok_or_else(|| format!("the environment variable `{name}` is not set"))
}

/// Puts `${NAME}` back wherever another's message quotes a variable of the templates.
pub(super) fn conceal(message: String, templates: &[&String]) -> String {
    let openings = templates.iter().flat_map(|template| template.split("${").skip(1));
    let names = openings.filter_map(|rest| Some(rest.split_once('}')?.0));
    names.fold(message, |message, name| match variable(name) {
        Ok(secret) => message.replace(&secret, &format!("${{{name}}}")),
        Err(_) => message,
    })
}
