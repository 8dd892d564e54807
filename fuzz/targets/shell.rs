//! Any line or patch is read, or gives an error that can be shown.

#![no_main]

use std::panic;

/// The fuzzer aborts at any panic, but those of the parser are caught and become errors.
fn allow_parser_panics() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !info.location().is_some_and(|at| at.file().contains("brush-parser")) {
            abort(info);
        }
    }));
}

libfuzzer_sys::fuzz_target!(init: allow_parser_panics(), |text: &str| {
    drop(forestall_shell::commands(text, "/project", "/home/dev").map_err(|why| why.to_string()));
    forestall_shell::patched_files(text).for_each(drop);
});
