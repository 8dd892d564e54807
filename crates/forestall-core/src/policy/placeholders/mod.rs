//! The placeholders in a lookup's source: `:name` in a query, `{name}` in a URL or a body, and
//! `${NAME}`.

mod body;
mod check;
mod sql;
mod url;

pub(super) use self::check::check_source;
pub use self::sql::NumberedQuery;

/// A lookup's source that cannot be filled in, or used as it is written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum SourceError {
    #[error("`{{` must be followed by a name and `}}`")]
    MalformedPlaceholder,
    #[error("the environment variable `{0}` is not set")]
    UnsetVariable(String),
    #[error("`{0}` is not a parameter; add it to `params`")]
    UnknownParameter(String),
    #[error("`{0}` has no value")]
    NoArgument(String),
    #[error("the URL must start with `http://` or `https://` and a host")]
    NotHttp,
    #[error("`{{{0}}}` must stand in the URL's path, or in a query value")]
    Misplaced(String),
    #[error("`{0}` must be a string, a number or a boolean")]
    NotScalar(String),
    #[error("`{0}` must be one path segment: not empty, `.` or `..`, and with no slash")]
    NotOneSegment(String),
    #[error("`{0}` is not bound; write `:name`, with a name from `params`")]
    DriverPlaceholder(String),
    #[error("`{{{0}}}` is not filled in within other text; make it the whole value")]
    WithinText(String),
    #[error(
        "nothing is filled in within a GraphQL query; write `${0}` there, and give it in `variables`"
    )]
    WithinQuery(String),
    #[error("YAML reads `{{{0}}}` as a map; put it in double quotes")]
    Unquoted(String),
    /// The location is not quoted, since it may hold a password.
    #[error("`database` must be a SQLite file's path or a `postgres://` URL")]
    UnknownDatabase,
}

/// Gives the text that stands for a name, or why there is none.
type Resolve<'r> = &'r dyn Fn(&str) -> Result<String, SourceError>;

/// The value of `${NAME}`.
pub fn environment_variable(name: &str) -> Result<String, SourceError> {
    let value = std::env::var(name).ok().map(|value| value.trim().to_owned());
    let value = value.filter(|value| !value.is_empty());
    value.ok_or_else(|| SourceError::UnsetVariable(name.to_owned()))
}

/// Replaces each `${NAME}`.
pub fn expand_variables(mut text: &str, variable: Resolve<'_>) -> Result<String, SourceError> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        let (name, after) = braced(rest)?;
        expanded.extend([before, &variable(name)?]);
        text = after;
    }
    Ok(expanded + text)
}

fn braced(text: &str) -> Result<(&str, &str), SourceError> {
    let named =
        text.split_once('}').filter(|(name, _)| !name.is_empty() && name.chars().all(is_word));
    named.ok_or(SourceError::MalformedPlaceholder)
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}
