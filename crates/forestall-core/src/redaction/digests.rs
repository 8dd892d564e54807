//! Finding a call's secrets in its result, when all that is kept of them is their digests.
//!
//! Tools often repeat their arguments in their text, and another process may report the result. A
//! digest is a rolling hash, so that a search takes one pass, under a pad that only the key gives.

use std::fmt;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::{MAX_SECRETS, REDACTED};
use crate::policy::fingerprint;

const PRIME: u64 = (1 << 61) - 1;

/// Kept outside the store, so that a short secret cannot be guessed against what the store holds.
#[derive(Clone)]
pub struct RedactionKey(String);

impl RedactionKey {
    pub fn new(secret: &str) -> Self {
        Self(fingerprint(secret))
    }

    /// The key has a fixed length and the hash is truncated, so a prefix is enough.
    pub(crate) fn sign(&self, text: &str) -> String {
        fingerprint(&format!("{}{text}", self.0))
    }
}

impl fmt::Debug for RedactionKey {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("RedactionKey")
    }
}

/// A stored format: a field may be added, with a default, and none may change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SecretDigests {
    /// Tells whether another process has the same key.
    key_id: String,
    salt: String,
    /// The length and the digest of each. `None` if there are too many to search for.
    digests: Option<Vec<(usize, u64)>>,
}

impl SecretDigests {
    pub(super) fn new(secrets: &[&String], key: &RedactionKey, at: Timestamp) -> Self {
        let salt = key.sign(&format!("{at} {secrets:?}"));
        let digest = |(number, secret): (usize, &&String)| {
            let hash = RollingHash::new(key, &salt, number);
            (secret.len(), hash.of(secret.as_bytes()) ^ hash.pad)
        };
        let digests = secrets.iter().enumerate().map(digest);
        let digests = (secrets.len() <= MAX_SECRETS).then(|| digests.collect());
        Self { key_id: key.sign(""), salt, digests }
    }

    /// Rules read results, so only whole secrets go. Where those cannot be told, all text goes.
    pub fn remove_from(&self, result: &mut Json, key: &RedactionKey) {
        let digests = self.digests.as_ref().filter(|_| self.key_id == key.sign(""));
        let searches = digests.map(|digests| {
            let search = |(number, &(length, digest))| {
                let hash = RollingHash::new(key, &self.salt, number);
                Search { length, wanted: digest ^ hash.pad, hash }
            };
            digests.iter().enumerate().map(search).collect::<Vec<_>>()
        });
        remove(result, searches.as_deref());
    }
}

fn remove(json: &mut Json, searches: Option<&[Search]>) {
    match (&mut *json, searches) {
        (Json::Array(items), _) => items.iter_mut().for_each(|item| remove(item, searches)),
        (Json::Object(fields), _) => {
            for (name, mut field) in std::mem::take(fields) {
                remove(&mut field, searches);
                let clean = searches.map(|searches| without_secrets(&name, searches));
                fields.insert(clean.unwrap_or(name), field);
            }
        }
        (Json::String(text), Some(searches)) => *text = without_secrets(text, searches),
        (Json::String(_), None) => *json = REDACTED.into(),
        (Json::Number(number), Some(searches)) => {
            let digits = number.as_str();
            if searches
                .iter()
                .any(|it| it.length == digits.len() && !it.starts_in(digits).is_empty())
            {
                *json = REDACTED.into();
            }
        }
        _ => {}
    }
}

fn without_secrets(text: &str, searches: &[Search]) -> String {
    let mut found = Vec::new();
    for search in searches {
        found
            .extend(search.starts_in(text).into_iter().map(|start| (start, start + search.length)));
    }
    found.sort_unstable();
    let mut clean = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, end) in found {
        // A secret that overlaps the one before it shares its mark.
        if let Some(between) = text.get(copied..start) {
            clean.extend([between, REDACTED]);
        }
        copied = copied.max(end);
    }
    clean + text.get(copied..).unwrap_or_default()
}

struct Search {
    length: usize,
    wanted: u64,
    hash: RollingHash,
}

impl Search {
    /// Where the secret starts in `text`, without overlaps.
    fn starts_in(&self, text: &str) -> Vec<usize> {
        let Some((first, rest)) = text.as_bytes().split_at_checked(self.length) else {
            return Vec::new();
        };
        let base = self.hash.base;
        let leaving_weight =
            PRIME - (0..self.length).fold(1, |power, _| multiply_add(power, base, 0));
        let first = self.hash.of(first);
        let later = text.bytes().zip(rest).scan(first, |hash, (leaving, &entering)| {
            let longer = multiply_add(*hash, base, entering.into());
            *hash = multiply_add(leaving.into(), leaving_weight, longer);
            Some(*hash)
        });
        let mut starts = Vec::new();
        for (start, hash) in std::iter::once(first).chain(later).enumerate() {
            if hash == self.wanted && starts.last().is_none_or(|last| start >= last + self.length) {
                starts.push(start);
            }
        }
        starts
    }
}

/// Rabin and Karp's, modulo [`PRIME`]. Each secret has a base and a pad of its own.
struct RollingHash {
    base: u64,
    pad: u64,
}

impl RollingHash {
    fn new(key: &RedactionKey, salt: &str, number: usize) -> Self {
        let draw = |purpose| {
            let signature = key.sign(&format!("{salt} {number} {purpose}"));
            u64::from_str_radix(&format!("{signature:.16}"), 16).unwrap_or_default()
        };
        Self { base: draw("base") % PRIME, pad: draw("pad") }
    }

    fn of(&self, bytes: &[u8]) -> u64 {
        bytes.iter().fold(0, |hash, &byte| multiply_add(hash, self.base, byte.into()))
    }
}

fn multiply_add(factor: u64, other: u64, addend: u64) -> u64 {
    let exact = u128::from(factor) * u128::from(other) + u128::from(addend);
    // 2^61 is 1 modulo the prime, which spares a division of 128 bits.
    let folded = (exact >> 61) + (exact & u128::from(PRIME));
    u64::try_from(folded).unwrap_or_default() % PRIME
}
