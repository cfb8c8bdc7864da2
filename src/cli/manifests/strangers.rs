//! The files of a folder that are not manifests: Helm templates, and those of other tools that are not even YAML.

use std::fs;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

use lbc_core::cluster::Cluster;

use super::UnreadableFile;
use super::file::{self, File, MAX_BYTES};

pub struct SkippedFile {
    pub name: String,
    pub is_a_template: bool,
    /// Of a template outside a chart that concerns the controller: the file, and the offset of its faulty line.
    pub doubtful_line: Option<(Rc<File>, usize)>,
}

/// Some templates happen to be valid YAML, and would be checked with their `{{ }}` in place.
pub fn is_in_a_chart(path: &Path) -> bool {
    let is_of_a_chart = |folder: &Path| folder.ends_with("templates") && folder.join("../Chart.yaml").is_file();
    std::path::absolute(path).is_ok_and(|path| path.ancestors().skip(1).any(is_of_a_chart))
}

/// `None` for a file that may be a damaged manifest, which must not be passed over.
pub fn excuse(path: &Path, unreadable: &UnreadableFile) -> Option<SkippedFile> {
    let mut bytes = Vec::new();
    fs::File::open(path).ok()?.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
    // That is enough to find words in UTF-16.
    bytes.retain(|byte| *byte != 0);
    let text = String::from_utf8_lossy(&bytes).to_lowercase();
    let is_of_concern = concerns_the_controller(&text);
    let action = faulty_action(path, unreadable);
    let is_a_template = action.is_some();
    let doubtful_line = action.filter(|_| is_of_concern);
    (is_a_template || !is_of_concern).then(|| SkippedFile {
        name: unreadable.file.clone(),
        is_a_template,
        doubtful_line,
    })
}

/// The faulty line, if it has a template's action. One on another line proves nothing: it may be a ConfigMap's text.
fn faulty_action(path: &Path, unreadable: &UnreadableFile) -> Option<(Rc<File>, usize)> {
    let (number, _) = unreadable.position?;
    let file = file::open(path).ok()?;
    let mut lines = file.text.split_inclusive('\n');
    let offset: usize = lines.by_ref().take(number.saturating_sub(1)).map(str::len).sum();
    let line = lines.next()?;
    let has_an_action = line.contains("{{") && line.contains("}}") && !line.contains("\":");
    has_an_action.then(|| (Rc::new(file), offset))
}

/// `text` is in lower case.
fn concerns_the_controller(text: &str) -> bool {
    let names_a_kind = |after: &str| {
        let mut words = after.split(|one: char| !one.is_ascii_alphabetic()).filter(|word| !word.is_empty());
        let word = words.next().unwrap_or_default();
        Cluster::KINDS.iter().any(|kind| kind.api().1.eq_ignore_ascii_case(word.trim_end_matches("list")))
    };
    text.split("kind").skip(1).any(names_a_kind)
        || ["alb.ingress.kubernetes.io/", "/aws-load-balancer-", "networking.k8s.io/", ".k8s.aws/"]
            .iter()
            .any(|sign| text.contains(sign))
}
