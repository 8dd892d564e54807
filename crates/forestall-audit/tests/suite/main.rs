//! What the library keeps of a recording. The formats are tested through `forestall replay`.

#![cfg(test)]

mod advice;
mod recordings;
