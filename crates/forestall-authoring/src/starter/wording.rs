//! What the words in the name of a tool or an argument suggest.

use heck::ToSnakeCase;

/// What a tool does to the record that it names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Read,
    /// Reads many records.
    List,
    Create,
    CreateOrReplace,
    /// Changes a record that exists.
    Change,
    /// May do anything, which is the safer guess where a name has no known verb.
    Unknown,
}

const VERBS: [(Action, &str); 6] = [
    (Action::Read, "get read fetch retrieve lookup describe show view calculate"),
    (Action::List, "list search find query"),
    (Action::Create, "create new insert make register book"),
    (Action::CreateOrReplace, "add write put save set store upload upsert import"),
    (
        Action::Change,
        "archive assign cancel clear close delete disable drop edit enable mark merge modify move \
         patch refresh remove rename reset transition update",
    ),
    (Action::Unknown, "execute run send trigger"),
];

/// Verbs that are hardly ever nouns, and that no read starts with.
const WRITING_VERBS: &str = "cancel create delete edit remove update write";

/// The system gives out such ids, so a call that has one is about a record that exists.
const ISSUED_IDS: &str = "id uuid number";
/// The caller may choose such an id, for a record that does not exist yet.
const CHOSEN_IDS: &str = "key path uri slug sku name filename";

const CONTENT_WORDS: &str = "read content text";
const METADATA_WORDS: &str = "info metadata";
/// Like the two lists above, these do not tell one kind of record from another.
const FILLER_WORDS: &str = "a all an the for from in of on to with detail single multiple";

const OPERATION_WORDS: &str = "action command method mode op operation";

/// A tool's name, taken apart. All words are in the singular.
#[derive(Debug)]
pub(super) struct ToolName {
    pub(super) action: Action,
    /// What comes before the verb, if nouns follow it: `jira` in `jira_get_issue`.
    pub(super) prefix: Vec<String>,
    /// The kind of record: `order` in `get_order_details`, `order_read` and `get_order_by_id`.
    pub(super) nouns: Vec<String>,
    pub(super) is_about_many: bool,
    pub(super) shows: Shows,
    pub(super) plainly_writes: bool,
}

/// How much of its record a read says that it shows, from the most to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Shows {
    Content,
    Unsaid,
    Metadata,
}

impl ToolName {
    pub(super) fn new(name: &str) -> Self {
        let words = words(name);
        let mut verbs = Vec::new();
        let mut before = Vec::new();
        let mut after = Vec::new();
        // Only the first verb of a clause is one: `get_workflow_run` runs nothing.
        for clause in words.split(|word| word == "or" || word == "and") {
            let mut has_verb = false;
            for word in clause.iter().take_while(|word| *word != "by") {
                if !has_verb && verb(word).is_some() {
                    has_verb = true;
                    verbs.push(word.as_str());
                } else if is_noun(word) {
                    let side = if verbs.is_empty() { &mut before } else { &mut after };
                    side.push(word.clone());
                }
            }
        }
        let (prefix, nouns) = if after.is_empty() { (after, before) } else { (before, after) };
        let action = action(&verbs);
        let has = |list| words.iter().any(|word| is_among(&singular(word), list));
        Self {
            action,
            is_about_many: action == Action::List || nouns.iter().any(|noun| is_plural(noun)),
            prefix: prefix.iter().map(|word| singular(word)).collect(),
            nouns: nouns.iter().map(|word| singular(word)).collect(),
            shows: if has(METADATA_WORDS) {
                Shows::Metadata
            } else if has(CONTENT_WORDS) {
                Shows::Content
            } else {
                Shows::Unsaid
            },
            plainly_writes: verbs.iter().any(|verb| is_among(verb, WRITING_VERBS)),
        }
    }

    pub(super) fn reads(&self) -> bool {
        self.action.reads()
    }

    pub(super) fn mentions(&self, noun: &String) -> bool {
        self.prefix.contains(noun) || self.nouns.contains(noun)
    }
}

impl Action {
    fn reads(self) -> bool {
        matches!(self, Self::Read | Self::List)
    }
}

/// What the verbs of a name such as `get_or_create` come to.
fn action(verbs: &[&str]) -> Action {
    let actions: Vec<_> = verbs.iter().filter_map(|word| verb(word)).collect();
    match actions.as_slice() {
        [first, rest @ ..] if rest.iter().all(|other| other == first) => *first,
        [_, ..] if actions.iter().all(|action| action.reads()) => Action::List,
        several if several.contains(&Action::Create) => Action::CreateOrReplace,
        _ => Action::Unknown,
    }
}

pub(super) fn words(name: &str) -> Vec<String> {
    name.to_snake_case().split('_').map(str::to_owned).collect()
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

fn verb(word: &str) -> Option<Action> {
    VERBS.iter().find(|(_, verbs)| is_among(word, verbs)).map(|(action, _)| *action)
}

fn is_noun(word: &str) -> bool {
    let word = singular(word);
    ![CONTENT_WORDS, METADATA_WORDS, FILLER_WORDS].iter().any(|list| is_among(&word, list))
}

fn is_plural(word: &str) -> bool {
    word.ends_with('s') && !["ss", "us", "is"].iter().any(|ending| word.ends_with(ending))
}

pub(super) fn singular(word: &str) -> String {
    match (word.strip_suffix("ies"), word.strip_suffix('s')) {
        (Some(stem), _) => format!("{stem}y"),
        (_, Some(stem)) if is_plural(word) => stem.to_owned(),
        _ => word.to_owned(),
    }
}

fn ends_among(argument: &str, list: &str) -> bool {
    words(argument).last().is_some_and(|word| is_among(word, list))
}

/// Whether the argument picks out a record, as `order_id` and `path` do.
pub(super) fn is_id(argument: &str) -> bool {
    is_issued_id(argument) || ends_among(argument, CHOSEN_IDS)
}

pub(super) fn is_issued_id(argument: &str) -> bool {
    ends_among(argument, ISSUED_IDS)
}

/// Whether it is an id that does not say what it is of, as `id` and `path` are.
pub(super) fn is_bare_id(argument: &str) -> bool {
    argument_nouns(argument).is_empty()
}

/// The kind of record that an argument names: `order` in `order_id` and in `order`.
pub(super) fn argument_nouns(argument: &str) -> Vec<String> {
    let mut nouns: Vec<_> = words(argument).iter().map(|word| singular(word)).collect();
    nouns.pop_if(|last| is_id(last));
    nouns
}

/// Whether the argument chooses among the things that one tool can do.
pub(super) fn is_operation(argument: &str) -> bool {
    is_among(&argument.to_lowercase(), OPERATION_WORDS)
}
