//! Generates `docs/reference/annotations.md` from the table.

use super::{Entry, Scope, alb, nlb, own};

const INTRODUCTION: &str = r#"# Annotations

<!-- Generated from crates/core/src/annotations/ by `REGENERATE=1 cargo test --lib`. -->

Every value is a string, so quote numbers and booleans. [`lint`](commands.md#lint) checks manifests before they are
applied. A key that is misspelt, or that has no effect where it stands, gets a warning.

| Form | Written as |
|---|---|
| boolean | `"true"` or `"false"`; also `1`, `t`, `0` and `f` |
| list | `a, b`. Empty items are dropped |
| map | `a=1, b=2`, or one pair a line. A comma inside a value is `\,` |
| JSON | Field names in any letter case. Unknown fields are ignored, with a warning |
| one of several words | In any letter case, unless the meaning says "exactly" |

"Left alone" means that without the annotation, AWS keeps whatever value it has.

## Ingress

The prefix is `alb.ingress.kubernetes.io/`. A class's IngressClassParams win over annotations. The scope says what
happens in a [group](ingress.md#groups):

| Scope | Meaning |
|---|---|
| Ingress | Counts for this Ingress alone |
| group | The members that state it must agree |
| port | The members that state it and share a port must agree |
| merged | The members' values are combined |
| backend | Counts for this Ingress's backends. It can also stand on a backend Service, and wins there |
"#;

fn rows(entries: &[&Entry], prefix: &str, with_scope: bool) -> String {
    let row = |entry: &&Entry| {
        let name = entry.pattern.strip_prefix(prefix).unwrap_or(entry.pattern);
        let scope = match entry.scope {
            _ if !with_scope => String::new(),
            Scope::Ingress => " Ingress |".into(),
            other => format!(" {other:?} |").to_lowercase(),
        };
        format!("| `{name}` |{scope} {} | {} | {} |\n", entry.form.summary(), entry.default, entry.meaning)
    };
    let (title, rule) = if with_scope { (" Scope |", "---|") } else { ("", "") };
    let rows: String = entries.iter().filter(|entry| entry.scope != Scope::Legacy).map(row).collect();
    format!("\n| Key |{title} Value | Default | Meaning |\n|---|{rule}---|---|---|\n{rows}")
}

#[test]
fn the_reference_page_is_current() {
    const SERVICE: &str = "service.beta.kubernetes.io/aws-load-balancer-";
    let mut page = INTRODUCTION.to_owned() + &rows(alb::TABLE, "alb.ingress.kubernetes.io/", true);
    page += &format!("\n## Service\n\nThe prefix is `{SERVICE}`.\n{}", rows(nlb::TABLE, SERVICE, false));
    page += "\nThese keys of the legacy cloud provider have no effect:\n\n| Key | What to do |\n|---|---|\n";
    for entry in nlb::TABLE.iter().filter(|entry| entry.scope == Scope::Legacy) {
        page += &format!("| `{}` | {} |\n", entry.pattern.trim_start_matches(SERVICE), entry.meaning);
    }
    page += "\n## This controller's own\n\nUpstream ignores these. [Guarantees](guarantees.md) says more of each.\n";
    page += &rows(own::TABLE, "", false);
    crate::generated::assert_current("docs/reference/annotations.md", &page);
}
