//! Every link of the manual leads somewhere, and so does every page that the code or the chart names.

use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use crate::support::project_file;

fn files_below(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_below(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

fn files_of(names: &[&str]) -> Vec<PathBuf> {
    names.iter().flat_map(|name| files_below(project_file(name))).collect()
}

/// A page without its blocks of code.
fn prose(page: &Path) -> String {
    fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// As GitHub makes them of the headings.
fn anchors(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let kept = heading.trim_start_matches('#').trim().chars().filter(|c| c.is_alphanumeric() || " -_".contains(*c));
        kept.collect::<String>().to_lowercase().replace(' ', "-")
    };
    prose(page).lines().filter(|line| line.starts_with('#')).map(anchor).collect()
}

/// `from` is the file beside which a relative path starts.
fn leads_somewhere(link: &str, from: &Path) -> bool {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { from.to_owned() } else { from.with_file_name(path) };
    target.exists() && (anchor.is_empty() || anchors(&target).iter().any(|known| known == anchor))
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let link = Regex::new(r"\]\(([^)\s:]+)\)").unwrap();
    let mut broken = Vec::new();
    let pages = files_of(&["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "docs"]);
    for page in &pages {
        let text = prose(page);
        let links = link.captures_iter(&text).map(|found| found[1].to_owned());
        broken.extend(links.filter(|link| !leads_somewhere(link, page)).map(|link| format!("{page:?}: {link}")));
    }
    assert!(pages.len() > 20);
    assert_eq!(broken, [""; 0]);
}

#[test]
fn every_page_that_the_product_names_exists() {
    let mention = Regex::new(r"\bdocs/[a-z/-]+\.md(#[a-z-]+)?").unwrap();
    let root = project_file("README.md");
    let mut mentions = Vec::new();
    for file in files_of(&["src", "crates", "charts", "examples", "gitops"]) {
        let text = String::from_utf8_lossy(&fs::read(&file).unwrap()).into_owned();
        mentions.extend(mention.find_iter(&text).map(|found| (file.clone(), found.as_str().to_owned())));
    }
    assert!(mentions.len() > 20);
    mentions.retain(|(_, page)| !leads_somewhere(page, &root));
    assert_eq!(mentions, []);
}

#[test]
fn the_readme_leads_to_every_page() {
    let readme = prose(&project_file("README.md"));
    let mut pages = files_of(&["docs"]);
    pages.retain(|page| !readme.contains(&format!("({}", page.strip_prefix(project_file("")).unwrap().display())));
    assert_eq!(pages, Vec::<PathBuf>::new());
}
