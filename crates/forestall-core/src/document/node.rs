//! A value taken out of its document, to build another that still points into each file.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use super::{Document, Layout, Place};

#[derive(Clone, Debug)]
pub(crate) struct Node {
    file: Arc<Document>,
    json: Json,
    layout: Layout,
}

impl Node {
    /// A copy of a place in `file`.
    pub(crate) fn of(place: Place<'_>, file: &Arc<Document>) -> Self {
        Self { file: Arc::clone(file), json: place.json.clone(), layout: place.layout.clone() }
    }

    /// An empty list that stands where `place` does.
    pub(crate) fn list_at(place: Place<'_>, file: &Arc<Document>) -> Self {
        Self::empty_at(place, file, Json::Array(Vec::new()))
    }

    /// Likewise for a map.
    pub(crate) fn map_at(place: Place<'_>, file: &Arc<Document>) -> Self {
        Self::empty_at(place, file, Json::Object(Map::new()))
    }

    fn empty_at(place: Place<'_>, file: &Arc<Document>, json: Json) -> Self {
        let key = place.layout.key.clone();
        let layout = Layout { key, span: place.span(), ..Layout::default() };
        Self { file: Arc::clone(file), json, layout }
    }

    pub(crate) fn place(&self) -> Place<'_> {
        Place { document: &self.file, joined: &self.file, layout: &self.layout, json: &self.json }
    }

    /// Copies of a list's items.
    pub(crate) fn items(&self) -> impl Iterator<Item = Self> {
        self.place().items().map(|it| Self::of(it, it.layout.file.as_ref().unwrap_or(&self.file)))
    }

    /// Adds to a list.
    pub(crate) fn push(&mut self, Self { file, json, layout }: Self) {
        if let Json::Array(items) = &mut self.json {
            items.push(json);
            self.layout.items.push(Layout { file: Some(file), ..layout });
        }
    }

    /// Sets a key of a map.
    pub(crate) fn insert(&mut self, key: &str, Self { file, json, layout }: Self) {
        if let Json::Object(fields) = &mut self.json {
            fields.insert(key.to_owned(), json);
            self.layout.fields.insert(key.to_owned(), Layout { file: Some(file), ..layout });
        }
    }

    pub(crate) fn remove(&mut self, key: &str) {
        if let Json::Object(fields) = &mut self.json {
            fields.shift_remove(key);
            self.layout.fields.remove(key);
        }
    }

    /// A document that goes by the name and the folder of this value's file.
    pub(crate) fn into_document(self) -> Document {
        Document {
            source: self.file.source.clone(),
            folder: self.file.folder.clone(),
            absolute_folder: self.file.absolute_folder.clone(),
            included: Vec::new(),
            json: self.json,
            layout: self.layout,
        }
    }
}
