//! Finding the statuses that a JSON Schema offers.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use forestall_core::Diagnostic;
use forestall_core::document::{Document, Place};
use forestall_core::json::unquoted_text;
use percent_encoding::percent_decode_str;

use super::drift::TaughtStatus;

const MAX_DEPTH: usize = 64;

/// The values that the schema in `file` names for the field at the dotted `status_path`.
pub(super) fn offers(file: &Path, status_path: &str) -> Result<Vec<TaughtStatus>, Diagnostic> {
    let path: Vec<_> = status_path.split('.').collect();
    let document = Document::read(file)?;
    Ok(Reader::default().read(document.root(), &path, 0)?.named)
}

/// The values that a schema names.
#[derive(Clone, Default)]
struct Offer {
    named: Vec<TaughtStatus>,
    /// Whether it admits no others.
    closed: bool,
}

impl Offer {
    fn of<'d>(values: impl Iterator<Item = Place<'d>>) -> Self {
        // To the gate, `null` and the empty string are missing statuses, which it does not reject.
        let values = values.filter(|value| !value.json.is_null() && value.json != "");
        let taught_status = |value: Place<'_>| TaughtStatus {
            status: unquoted_text(value.json),
            source: value.document().source.clone(),
            span: value.span(),
        };
        Self { named: values.map(taught_status).collect(), closed: true }
    }

    /// What meets both: a shared list that one agent narrows offers only what is left.
    fn and(mut self, other: Self) -> Self {
        match (self.closed, other.closed) {
            (true, true) => {
                let kept: HashSet<_> =
                    other.named.iter().map(|taught_status| &taught_status.status).collect();
                self.named.retain(|taught_status| kept.contains(&taught_status.status));
                self
            }
            (true, false) => self,
            (false, true) => other,
            (false, false) => self.or(other),
        }
    }

    fn or(mut self, other: Self) -> Self {
        let mut seen = HashSet::new();
        self.named.extend(other.named);
        self.named.retain(|one| seen.insert((one.source.name.clone(), one.span.start)));
        Self { closed: self.closed && other.closed, ..self }
    }
}

#[derive(Default)]
struct Reader {
    documents: HashMap<PathBuf, Rc<Document>>,
    /// By file, pointer and the keys still to follow. A reference to itself finds nothing new.
    followed: HashMap<(PathBuf, String, usize), Offer>,
}

impl Reader {
    fn read(
        &mut self,
        schema: Place<'_>,
        path: &[&str],
        depth: usize,
    ) -> Result<Offer, Diagnostic> {
        if !schema.json.is_object() {
            return Ok(Offer::default());
        }
        if depth > MAX_DEPTH {
            return Err(schema.error(format!("the schema passes the limit of {MAX_DEPTH} levels")));
        }
        let mut offer = Offer::default();
        for (keyword, value) in schema.fields() {
            let part = match (keyword, path) {
                ("enum", []) => Offer::of(value.items()),
                ("const", []) => Offer::of(std::iter::once(value)),
                ("properties", [key, rest @ ..]) => self.read(value.field(key), rest, depth + 1)?,
                ("$ref", _) => self.follow(value, path, depth + 1)?,
                ("allOf", _) => self.combine(value.items(), Offer::and, path, depth)?,
                ("anyOf" | "oneOf", _) => self.combine(value.items(), Offer::or, path, depth)?,
                ("if", _) => {
                    let branches = ["then", "else"].map(|branch| schema.field(branch));
                    self.combine(branches.into_iter(), Offer::or, path, depth)?
                }
                _ => continue,
            };
            offer = offer.and(part);
        }
        Ok(offer)
    }

    fn combine<'d>(
        &mut self,
        schemas: impl Iterator<Item = Place<'d>>,
        join: fn(Offer, Offer) -> Offer,
        path: &[&str],
        depth: usize,
    ) -> Result<Offer, Diagnostic> {
        let offers = schemas.map(|schema| self.read(schema, path, depth + 1));
        Ok(offers.collect::<Result<Vec<_>, _>>()?.into_iter().reduce(join).unwrap_or_default())
    }

    fn follow(&mut self, at: Place<'_>, path: &[&str], depth: usize) -> Result<Offer, Diagnostic> {
        let written: String = at.parse()?;
        let broken = |why: &str| at.error(format!("cannot follow `{written}`: {why}"));
        let (file, pointer) = written.split_once('#').unwrap_or((&written, ""));
        let [file, pointer] =
            [file, pointer].map(|part| percent_decode_str(part).decode_utf8_lossy());
        if file.contains("://") {
            return Err(broken("only files are read, so refer to a copy by its path"));
        }
        let here = at.document();
        let file = match &*file {
            "" => PathBuf::from(&*here.source.name),
            other => here.folder.join(other),
        };
        let identity = file.canonicalize().map_err(|why| broken(&why.to_string()))?;
        let key = (identity.clone(), pointer.to_string(), path.len());
        if let Some(known) = self.followed.get(&key) {
            return Ok(known.clone());
        }
        self.followed.insert(key.clone(), Offer::default());
        let document = match self.documents.get(&identity) {
            Some(document) => Rc::clone(document),
            None => Rc::new(Document::read(&file)?),
        };
        self.documents.insert(identity, Rc::clone(&document));
        let target = find(document.root(), &pointer).ok_or_else(|| broken("nothing is there"))?;
        let offer = self.read(target, path, depth)?;
        self.followed.insert(key, offer.clone());
        Ok(offer)
    }
}

/// The place that a fragment names: a JSON Pointer, or else an `$anchor`.
fn find<'d>(root: Place<'d>, fragment: &str) -> Option<Place<'d>> {
    if !fragment.is_empty() && !fragment.starts_with('/') {
        return anchored(root, fragment);
    }
    root.json.pointer(fragment)?;
    fragment.split('/').skip(1).try_fold(root, |place, step| {
        if place.json.is_array() {
            return Some(place.item(step.parse().ok()?));
        }
        Some(place.field(&step.replace("~1", "/").replace("~0", "~")))
    })
}

fn anchored<'d>(place: Place<'d>, name: &str) -> Option<Place<'d>> {
    if place.field("$anchor").json == name {
        return Some(place);
    }
    let items = place.items().filter(|_| place.json.is_array());
    items.chain(place.fields().map(|(_, field)| field)).find_map(|child| anchored(child, name))
}
