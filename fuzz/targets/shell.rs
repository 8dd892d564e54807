//! Any line or patch is read, or gives an error that can be shown.

#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    drop(forestall_shell::commands(text, "/project", "/home/dev").map_err(|why| why.to_string()));
    forestall_shell::patched_files(text).for_each(drop);
});
