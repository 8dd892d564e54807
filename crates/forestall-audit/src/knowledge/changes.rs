//! The writes that may have changed a lookup's records. All that is known of one is the ids that it
//! names, in its arguments or its result.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use forestall_core::facts::FactKey;
use forestall_core::json::canonical;
use serde_json::Value as Json;

#[derive(Clone)]
struct Source {
    step: usize,
    by: Rc<str>,
}

pub(super) struct Change {
    source: Source,
    /// `None` stands for all.
    names: Option<HashSet<String>>,
}

impl Change {
    pub(super) fn new(step: usize, by: String, args: &Json, result: Option<&Json>) -> Self {
        let mut names = HashSet::new();
        let mut unread: Vec<_> = result.into_iter().chain([args]).collect();
        while let Some(json) = unread.pop() {
            unread.extend(json.as_array().into_iter().flatten());
            unread.extend(json.as_object().into_iter().flat_map(|fields| fields.values()));
            names.extend(name(json));
            names.extend(json.as_str().into_iter().flat_map(words).map(str::to_lowercase));
        }
        Self { source: Source { step, by: by.into() }, names: Some(names) }
    }

    pub(super) fn of_anything(step: usize, by: String) -> Self {
        Self { source: Source { step, by: by.into() }, names: None }
    }

    pub(super) fn of_anything_if_unnamed(self) -> Self {
        Self { names: self.names.filter(|names| !names.is_empty()), ..self }
    }
}

#[derive(Clone, Default)]
pub(super) struct Changes {
    /// The last change that named each id.
    by_name: HashMap<String, Source>,
    last_of_anything: Option<Source>,
}

impl Changes {
    pub(super) fn is_empty(&self) -> bool {
        self.by_name.is_empty() && self.last_of_anything.is_none()
    }

    pub(super) fn add(&mut self, Change { source, names }: &Change) {
        match names {
            Some(names) => self.by_name.extend(names.iter().map(|it| (it.clone(), source.clone()))),
            None => self.last_of_anything = Some(source.clone()),
        }
    }

    /// What has named the fact's record since `step`, or one of the records that it lists.
    pub(super) fn after(&self, step: usize, key: &FactKey, fact: Option<&Json>) -> Option<&str> {
        let named = |json: &Json| self.by_name.get(&name(json)?).filter(|it| it.step > step);
        let own = match key.args.as_slice() {
            [] => None,
            [first, others @ ..] => {
                named(first).filter(|_| others.iter().all(|it| named(it).is_some()))
            }
        };
        let listed =
            fact.and_then(Json::as_array).into_iter().flatten().filter_map(Json::as_object);
        let ids = listed.flatten().filter(|(field, _)| field.to_lowercase().ends_with("id"));
        let sources = own
            .into_iter()
            .chain(&self.last_of_anything)
            .chain(ids.filter_map(|(_, id)| named(id)));
        sources.filter(|source| source.step > step).map(|source| &*source.by).next()
    }
}

fn name(json: &Json) -> Option<String> {
    match json {
        Json::String(text) => Some(text.to_lowercase()),
        Json::Number(_) => Some(canonical(json).to_string()),
        _ => None,
    }
}

/// Each both with and without a `#`, which may or may not be part of an id.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|it: char| !it.is_alphanumeric() && !"_-#@./".contains(it));
    let words = words.map(|word| word.trim_end_matches('.')).filter(|word| !word.is_empty());
    words.flat_map(|word| [word, word.trim_start_matches('#')])
}
