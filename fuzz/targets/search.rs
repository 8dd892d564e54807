//! Any text is a search, or gives an error that can be shown.

#![no_main]

use forestall_store::Search;

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop(text.parse::<Search>().map_err(|why| why.to_string()));
});
