//! Joins a policy and all that it includes into one document, whose values still know their files.

mod entry;
mod packs;
mod parts;

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

pub(crate) use self::entry::Includes;
use self::entry::Target;
pub use self::packs::is_pack;
use self::parts::Parts;
use super::load::read;
use crate::diagnostic::{Diagnostic, MAX_FILE_BYTES, Source};
use crate::document::{Document, Node, Place};

const MAX_FILES: usize = 100;

/// Gives an included file's text.
pub type Reader<'r> = &'r dyn Fn(&Path) -> Result<Source, Diagnostic>;

/// Files, by their numbers in the order in which they were reached.
type Files = BTreeSet<usize>;

/// The result has no `include`, and one that has none is left as it is.
pub fn join(document: Document, reader: Reader<'_>) -> Result<Document, Diagnostic> {
    if document.root().field("include").json.is_null() {
        return Ok(document);
    }
    let main = Arc::new(document);
    let mut joiner = Joiner {
        reader,
        parts: Parts::new(&main),
        sources: Vec::new(),
        entries: Vec::new(),
        seen: HashMap::from([(identity(&main.source.name), Visit::Open)]),
    };
    joiner.add(&main)?;
    joiner.check_shared_constants()?;
    let mut whole = joiner.parts.into_document()?;
    whole.included = joiner.sources.split_off(1);
    Ok(whole)
}

struct Joiner<'r> {
    reader: Reader<'r>,
    parts: Parts,
    sources: Vec<Source>,
    seen: HashMap<PathBuf, Visit>,
    entries: Vec<Followed>,
}

/// An entry of some file's `include`.
struct Followed {
    entry: Node,
    /// The file that has it.
    from: usize,
    /// The file that it names, and all that that includes.
    files: Files,
}

enum Visit {
    /// What it includes is being read.
    Open,
    Joined {
        /// Itself and all that it includes.
        files: Files,
        /// The entry that included it, if that brought gates.
        with_gates: Option<Box<Node>>,
    },
}

impl Joiner<'_> {
    /// Adds what a file includes, and then the file. Gives all those files.
    fn add(&mut self, file: &Arc<Document>) -> Result<Files, Diagnostic> {
        read(file.root())?;
        let number = self.sources.len();
        self.sources.push(file.source.clone());
        let first_gate = self.parts.gate_count();
        let mut files = Files::from([number]);
        for entry in file.root().field("include").items() {
            let first_of_entry = self.parts.gate_count();
            let included = self.follow(entry, file)?;
            self.parts.change_constants(entry, file, number, &included)?;
            self.parts.change_gates(entry, file, first_of_entry)?;
            files.extend(&included);
            self.entries.push(Followed {
                entry: Node::of(entry, file),
                from: number,
                files: included,
            });
        }
        self.parts.add(file, number, first_gate)?;
        Ok(files)
    }

    /// A change that is written on one team's entry must not reach another's gates unseen.
    fn check_shared_constants(&self) -> Result<(), Diagnostic> {
        for own in &self.entries {
            let entry = own.entry.place();
            for (name, change) in entry.field("set").fields().chain(entry.field("add").fields()) {
                let Some(defining) = self.parts.file_of(name) else { continue };
                let reaches = |other: &&Followed| other.files.contains(&defining);
                let (within, beside): (Vec<_>, Vec<_>) = self
                    .entries
                    .iter()
                    .filter(reaches)
                    .partition(|it| own.files.contains(&it.from));
                let is_sibling =
                    |it: &&Followed| !std::ptr::eq(*it, own) && !it.files.contains(&own.from);
                // With nothing in between, the entry names the defining file itself.
                if let Some(other) =
                    beside.into_iter().find(is_sibling).filter(|_| !within.is_empty())
                {
                    let source = self.sources.get(defining).map_or("", |it| &it.name);
                    return Err(change
                        .key_error(format!(
                            "`{name}` is shared, so this would change it for others too"
                        ))
                        .with_related(other.entry.place().error("this has it as well"))
                        .with_help(format!(
                            "to do so, include `{source}` itself, and change it there"
                        )));
                }
            }
        }
        Ok(())
    }

    fn follow(&mut self, entry: Place<'_>, from: &Arc<Document>) -> Result<Files, Diagnostic> {
        let (target, place) = Target::of(entry)?;
        let source = self.read(target, place)?;
        let name = Arc::clone(&source.name);
        let key = identity(&name);
        match self.seen.get(&key) {
            Some(Visit::Open) => return Err(place.error(format!("`{name}` includes itself"))),
            // Its gates would have two places in the order, and perhaps two modes.
            Some(Visit::Joined { with_gates: Some(first), .. }) => {
                return Err(place
                    .error(format!("`{name}` has gates, and is included twice"))
                    .with_related(first.place().error("it is first included here")));
            }
            Some(Visit::Joined { files, .. }) => return Ok(files.clone()),
            None => self.check_limits(&source, place)?,
        }
        self.seen.insert(key.clone(), Visit::Open);
        let gates_before = self.parts.gate_count();
        let files = self.add(&Arc::new(Document::of_file(source, Path::new(&*name))?))?;
        let has_gates = self.parts.gate_count() > gates_before;
        let with_gates = has_gates.then(|| Box::new(Node::of(place, from)));
        self.seen.insert(key, Visit::Joined { files: files.clone(), with_gates });
        Ok(files)
    }

    fn read(&self, target: Target<'_>, place: Place<'_>) -> Result<Source, Diagnostic> {
        let from = place.document();
        match target {
            Target::Pack(name) => packs::named(name, place),
            Target::File(path) if is_pack(&from.source.name) => {
                packs::named(&packs::name_of(path, &from.source.name), place)
            }
            Target::File(path) => (self.reader)(&from.folder.join(path)).map_err(|why| {
                let help = if path.contains('*') {
                    Some("list each file, so that their order is stated".to_owned())
                } else {
                    let pack = path.trim_start_matches("pack:");
                    packs::named(pack, place).ok().map(|_| format!("write `pack: {pack}`"))
                };
                place.error(why.message()).with_help(help)
            }),
        }
    }

    fn check_limits(&self, next: &Source, place: Place<'_>) -> Result<(), Diagnostic> {
        let bytes: usize = self.sources.iter().chain([next]).map(|it| it.text.len()).sum();
        if self.sources.len() >= MAX_FILES {
            Err(place.error(format!("the policy passes the limit of {MAX_FILES} files")))
        } else if bytes > MAX_FILE_BYTES {
            Err(place.error("together, the policy's files pass the limit of 4 MiB"))
        } else {
            Ok(())
        }
    }
}

/// One spelling for a file's paths, so that `teams/../common.yaml` is `common.yaml`.
pub fn identity(path: &str) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in std::path::absolute(path).unwrap_or_else(|_| path.into()).components() {
        match part {
            Component::ParentDir => _ = plain.pop(),
            other => plain.push(other),
        }
    }
    plain
}
