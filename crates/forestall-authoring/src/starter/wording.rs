//! What the words in the name of a tool or an argument suggest.

use heck::ToSnakeCase;

/// What a tool does to the record that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Read,
    Create,
    CreateOrReplace,
    Change,
}

const VERBS: [(Action, &str); 4] = [
    (Action::Read, "get read list search find fetch lookup query describe show view calculate"),
    (Action::Create, "create new insert make register book"),
    (Action::CreateOrReplace, "add write put save set store upload upsert"),
    (Action::Change, "cancel clear delete edit mark modify move remove run send update"),
];

const ID_WORDS: &str = "id uuid key path uri slug sku number name filename";

pub(super) fn words(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').map(str::to_owned).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn verb(word: &str) -> Option<Action> {
    VERBS.iter().find(|(_, verbs)| is_among(word, verbs)).map(|(action, _)| *action)
}

/// The first verb decides, or each one in a name such as `get_or_create`. A name with no known
/// verb is taken to change something, which is the safer mistake.
pub(super) fn action(tool: &str) -> Action {
    let words = words(tool);
    let clauses = words.split(|word| word == "or" || word == "and");
    let actions: Vec<_> =
        clauses.filter_map(|clause| clause.iter().find_map(|word| verb(word))).collect();
    match actions.as_slice() {
        [first, rest @ ..] if rest.iter().all(|other| other == first) => *first,
        several if several.contains(&Action::Create) => Action::CreateOrReplace,
        _ => Action::Change,
    }
}

/// Whether the argument picks out a record, as `order_id` and `path` do.
pub(super) fn is_id(argument: &str) -> bool {
    words(argument).last().is_some_and(|word| is_among(word, ID_WORDS))
}

/// The words that say which kind of record is meant: `order` in `get_order` and in `order_id`.
pub(super) fn nouns(name: &str) -> Vec<String> {
    let is_noun = |word: &String| verb(word).is_none() && !is_among(word, ID_WORDS);
    words(name).into_iter().filter(is_noun).collect()
}
