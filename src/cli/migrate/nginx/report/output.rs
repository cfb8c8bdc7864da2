//! The report as a table, as JSON and as Markdown.

use super::{HostReport, IngressReport, Report, Totals, Verdict};
use crate::cli::migrate::nginx::convert::Fate;
use crate::cli::terminal::count;
use crate::runtime::visible;

const COLUMNS: [&str; 4] = ["Ingress", "Class", "Verdict", "Hosts"];

impl Report {
    pub fn to_json(&self) -> Result<String, String> {
        serde_json::to_string_pretty(self)
            .map(|text| text + "\n")
            .map_err(|error| format!("cannot write JSON: {error}"))
    }

    pub fn to_table(&self) -> String {
        let mut lines = Vec::new();
        if !self.ingresses.is_empty() {
            let header = COLUMNS.map(str::to_uppercase);
            let rows: Vec<_> = [header].into_iter().chain(self.ingresses.iter().map(IngressReport::cells)).collect();
            let [first, second, third] =
                [0, 1, 2].map(|column| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(100));
            lines.extend(rows.iter().map(|[name, class, verdict, hosts]| {
                format!("{name:first$}  {class:second$}  {verdict:third$}  {hosts}")
            }));
            lines.push(String::new());
        }
        for ingress in self.ingresses.iter().filter(|one| one.verdict != Verdict::Same) {
            lines.push(ingress.heading());
            for (finding, details) in ingress.findings() {
                lines.push(format!("  {finding}"));
                lines.extend(details.iter().map(|(label, text)| format!("    {:8} {text}", format!("{label}:"))));
            }
            lines.push(String::new());
        }
        lines.extend(self.notes.iter().map(|note| format!("note: {note}")));
        lines.push(self.totals.sentence());
        lines.iter().map(|line| visible(line) + "\n").collect()
    }

    pub fn to_markdown(&self) -> String {
        let mut lines =
            vec!["# From ingress-nginx to ALBs".into(), String::new(), self.totals.sentence(), String::new()];
        lines.extend([format!("| {} |", COLUMNS.join(" | ")), "|---|---|---|---|".into()]);
        lines.extend(
            self.ingresses.iter().map(|one| format!("| {} |", one.cells().map(|cell| escaped(&cell)).join(" | "))),
        );
        for ingress in self.ingresses.iter().filter(|one| one.verdict != Verdict::Same) {
            lines.extend([String::new(), format!("## {}", escaped(&ingress.heading())), String::new()]);
            for (finding, details) in ingress.findings() {
                lines.push(format!("- {}", escaped(&finding)));
                lines.extend(details.iter().map(|(label, text)| format!("  - {label}: {}", escaped(text))));
            }
        }
        if !self.notes.is_empty() {
            lines.extend([String::new(), "## Notes".into(), String::new()]);
            lines.extend(self.notes.iter().map(|note| format!("- {}", escaped(note))));
        }
        lines.join("\n") + "\n"
    }
}

fn escaped(text: &str) -> String {
    let escape = |letter: char| r"\`*_[]<>|&~$#@".contains(letter).then_some('\\').into_iter().chain([letter]);
    visible(text).chars().flat_map(escape).collect()
}

impl Totals {
    fn sentence(&self) -> String {
        let Self { same, differs, blocked, checked_requests } = *self;
        format!(
            "Same: {same}. Differs: {differs}. Blocked: {blocked}. Checked with {}.",
            count(checked_requests, "request")
        )
    }
}

impl IngressReport {
    fn cells(&self) -> [String; 4] {
        let host = |HostReport { host, fate, .. }: &HostReport| match fate {
            Fate::Converted => host.clone(),
            Fate::Proxied => format!("{host} (through nginx)"),
            Fate::LeftOut => format!("{host} (left out)"),
        };
        let verdict = match self.verdict {
            Verdict::Same => "same",
            Verdict::Differs => "differs",
            Verdict::Blocked => "blocked",
        };
        [self.name.clone(), self.class.clone(), verdict.into(), Vec::from_iter(self.hosts.iter().map(host)).join(", ")]
    }

    fn heading(&self) -> String {
        format!("{} {}", self.name, if self.verdict == Verdict::Blocked { "is blocked" } else { "differs" })
    }

    /// Each with its labelled details.
    fn findings(&self) -> Vec<(String, Vec<(&str, String)>)> {
        let can_be_proxied =
            self.hosts.iter().any(|one| one.fate == Fate::LeftOut && one.not_proxied_because.is_none());
        let proxy = if can_be_proxied { "; or keep the host on nginx with --keep-proxy" } else { "" };
        let obstacles = self.obstacles.iter().map(|one| {
            (
                format!("{}, {}: {}", one.object, one.field, one.reason),
                vec![("choices", format!("{}{proxy}", one.choices))],
            )
        });
        let refusals = self.hosts.iter().filter_map(|one| {
            Some((
                format!("--keep-proxy cannot forward {}: {}", one.host, one.not_proxied_because.as_ref()?),
                Vec::new(),
            ))
        });
        let differences = self.differences.iter().map(|one| {
            (
                one.cause.clone(),
                vec![("request", one.request.clone()), ("nginx", one.nginx.clone()), ("ALB", one.alb.clone())],
            )
        });
        obstacles.chain(refusals).chain(differences).collect()
    }
}
