//! Lists the files of each example that has a policy, for `forestall init --example` to embed.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// Policies, tests, data, prompts and servers. Caches and the sources of `demo` are left behind.
const EMBEDDED: [&str; 5] = ["yaml", "json", "jsonl", "md", "py"];

fn main() -> Result<(), Box<dyn Error>> {
    // A link to `examples`, which `cargo package` copies into the crate.
    let examples = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("example-files");
    println!("cargo::rerun-if-changed={}", examples.display());
    let mut table = String::new();
    for folder in entries(&examples)?.iter().filter(|entry| entry.is_dir()) {
        let files = files(folder)?;
        if !files.iter().any(|file| file.extension().is_some_and(|kind| kind == "yaml")) {
            continue;
        }
        writeln!(table, "({}, &[", literal(folder.strip_prefix(&examples)?))?;
        for file in files {
            let name = literal(file.strip_prefix(folder)?);
            writeln!(table, "({name}, include_str!({})),", literal(&file))?;
        }
        writeln!(table, "]),")?;
    }
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("examples.rs"), format!("&[{table}]"))?)
}

fn literal(path: &Path) -> String {
    format!("{:?}", path.to_string_lossy())
}

fn entries(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| {
        path.file_name().is_some_and(|name| !name.to_string_lossy().starts_with('.'))
    });
    paths.sort();
    Ok(paths)
}

/// A README is left out, because the user's project has one of its own.
fn is_embedded(file: &Path) -> bool {
    !file.ends_with("README.md")
        && file.extension().is_some_and(|own| EMBEDDED.iter().any(|kind| own == *kind))
}

fn files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    for path in entries(folder)? {
        if path.is_dir() {
            found.extend(files(&path)?);
        } else if is_embedded(&path) {
            found.push(path);
        }
    }
    Ok(found)
}
