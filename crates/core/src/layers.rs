//! Keeps the modules in layers: no circle of imports at the top level of a crate, and none between front ends.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::generated::project_path;

/// The modules that each module imports.
type Imports = BTreeMap<String, BTreeSet<String>>;

struct SourceFile {
    /// Its module's path from the crate's root.
    module: Vec<String>,
    /// Without comments and tests.
    code: String,
}

impl SourceFile {
    fn new(module: Vec<String>, text: &str) -> Self {
        let before_tests = text.split("#[cfg(test)]\nmod tests {").next().unwrap_or(text);
        let lines = before_tests.lines().filter(|line| !line.trim_start().starts_with("//"));
        Self { module, code: lines.collect::<Vec<_>>().join("\n") }
    }

    /// Every path that starts with `crate` or `super`, from the crate's root.
    fn paths(&self) -> Vec<Vec<String>> {
        let start = Regex::new(r"\b(crate::|(?:super::)+)").unwrap();
        let mut paths = Vec::new();
        for found in start.find_iter(&self.code) {
            let levels_up = found.as_str().matches("super").count();
            let depth = if levels_up == 0 { 0 } else { self.module.len().saturating_sub(levels_up) };
            read_tree(&self.code[found.end()..], self.module[..depth].to_vec(), &mut paths);
        }
        paths
    }
}

/// Adds the paths of a tree such as `a::{b, c::d}`, and returns the text after it.
fn read_tree<'a>(text: &'a str, mut path: Vec<String>, paths: &mut Vec<Vec<String>>) -> &'a str {
    if let Some(mut rest) = text.strip_prefix('{') {
        loop {
            rest = read_tree(rest.trim_start(), path.clone(), paths);
            let end = rest.find([',', '}']).unwrap();
            if rest[end..].starts_with('}') {
                return &rest[end + 1..];
            }
            rest = &rest[end + 1..];
        }
    }
    let end = text.find(|character: char| !character.is_alphanumeric() && character != '_').unwrap_or(text.len());
    path.push(text[..end].into());
    if let Some(rest) = text[end..].strip_prefix("::") {
        return read_tree(rest, path, paths);
    }
    paths.push(path);
    &text[end..]
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let files = entries.flat_map(|path| if path.is_dir() { rust_files(&path) } else { vec![path] });
    files.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

/// The files of a crate's modules, less those of tests.
fn source_files(folder: &str) -> Vec<SourceFile> {
    let root = project_path(folder);
    let read = |path: PathBuf| {
        let relative = path.strip_prefix(&root).unwrap().with_extension("");
        let parts = relative.iter().map(|part| part.to_str().unwrap().to_owned());
        let module = parts.filter(|part| !matches!(part.as_str(), "mod" | "lib" | "main")).collect();
        SourceFile::new(module, &fs::read_to_string(&path).unwrap())
    };
    let is_test = |part: &String| matches!(part.as_str(), "tests" | "golden" | "layers");
    let files = rust_files(&root).into_iter().map(read);
    files.filter(|file| !file.module.is_empty() && !file.module.iter().any(is_test)).collect()
}

/// Between the modules that lie directly in `parent`. An item that the parent re-exports counts as its module's.
fn imports(files: &[SourceFile], parent: &[&str]) -> Imports {
    let child = |path: &[String]| {
        let is_within = path.len() > parent.len() && path.iter().zip(parent).all(|(part, expected)| part == expected);
        is_within.then(|| path[parent.len()].clone())
    };
    let members = || files.iter().filter_map(|file| Some((child(&file.module)?, file)));
    let definition = Regex::new(r"(?m)^pub (?:struct|enum|trait|type|const|fn) (\w+)").unwrap();
    let mut homes = BTreeMap::new();
    for (module, file) in members() {
        homes.extend(definition.captures_iter(&file.code).map(|found| (found[1].to_owned(), module.clone())));
    }
    homes.extend(members().map(|(module, _)| (module.clone(), module)));

    let mut imports = Imports::new();
    for (module, file) in members() {
        let imported = file.paths().into_iter().filter_map(|path| homes.get(&child(&path)?).cloned());
        imports.entry(module.clone()).or_default().extend(imported.filter(|other| *other != module));
    }
    imports
}

/// What is left after taking away, again and again, the modules that import none of the rest or that none imports.
fn circles(mut imports: Imports) -> Imports {
    loop {
        let imported: BTreeSet<String> = imports.values().flatten().cloned().collect();
        let mut rest = imports.clone();
        rest.retain(|module, others| !others.is_empty() && imported.contains(module));
        let left: BTreeSet<String> = rest.keys().cloned().collect();
        rest.values_mut().for_each(|others| others.retain(|other| left.contains(other)));
        if rest == imports {
            return imports;
        }
        imports = rest;
    }
}

#[test]
fn no_top_level_modules_import_each_other_in_a_circle() {
    let mut found = BTreeMap::new();
    for folder in ["src", "crates/core/src", "crates/aws/src", "crates/aws-types/src"] {
        let imports = imports(&source_files(folder), &[]);
        assert!(imports.values().any(|others| !others.is_empty()), "found no imports in {folder}");
        found.insert(folder, circles(imports));
    }
    found.retain(|_, circles| !circles.is_empty());
    assert!(found.is_empty(), "these modules import each other: {found:#?}");
}

#[test]
fn no_front_end_imports_another() {
    let imports = imports(&source_files("crates/core/src"), &["frontend"]);
    let front_ends = ["ingress", "service", "gateway"];
    for front_end in front_ends {
        let others: Vec<_> = front_ends.into_iter().filter(|other| imports[front_end].contains(*other)).collect();
        assert!(others.is_empty(), "the front end {front_end} imports {others:?}");
    }
}

#[test]
fn the_assembler_does_not_know_the_kinds_of_stack() {
    for file in source_files("crates/core/src").iter().filter(|file| file.module[0] == "assemble") {
        assert!(!file.code.contains("StackKind"), "{} names a kind of stack", file.module.join("::"));
    }
}

#[test]
fn a_circle_is_found_however_its_imports_are_written() {
    let file = |module: &str, text| SourceFile::new(module.split("::").map(Into::into).collect(), text);
    let files = [
        file("a", "use crate::{\n    b::{One, Two},\n    leaf,\n};"),
        file("b::inner", "fn f() { super::super::c::g() }"),
        file("c", "use crate::Thing;"),
        file("a::more", "pub struct Thing;"),
        file("leaf", "// use crate::a;"),
        file("top", "use crate::a::Thing;"),
    ];
    assert_eq!(Vec::from_iter(circles(imports(&files, &[])).into_keys()), ["a", "b", "c"]);
}
