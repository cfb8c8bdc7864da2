//! Generates `docs/reference/annotations.md` from the table.

use super::{Entry, Scope, alb, nlb, own};

const INTRODUCTION: &str = r#"# Annotations

<!-- Generated from crates/core/src/annotations/ by `REGENERATE=1 cargo test --lib`. -->

Every value is a string, so quote numbers and booleans. [`lint`](commands.md#lint) checks manifests before they are
applied. A key that is misspelt, or that has no effect where it stands, gets a warning.

| Type of value | How to write it |
|---|---|
| boolean | Write `"true"` or `"false"`. `1`, `t`, `0` and `f` work too. |
| list | Write `a, b`. Empty items are dropped. |
| map | Write `a=1, b=2`, or one pair on each line. Write a comma inside a value as `\,`. |
| JSON | Field names can be in any letter case. Unknown fields are ignored, with a warning. |
| one of several words | The word can be in any letter case, unless its row says "exactly". |

The default "left alone" means that without the annotation, AWS keeps whatever value it has.

## Ingress

The prefix is `alb.ingress.kubernetes.io/`. A class's IngressClassParams override annotations. The scope says what
happens when several Ingresses share an ALB as a [group](ingress.md#groups):

| Scope | Meaning |
|---|---|
| Ingress | It applies to this Ingress only. |
| group | The Ingresses that set it must agree. |
| port | The Ingresses that set it and share a port must agree. |
| merged | The values of all Ingresses are combined. |
| backend | It applies to this Ingress's backends. The same annotation on a backend Service overrides it. |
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
    page += "\n## This controller's own\n\nThe upstream controller ignores these. [Guarantees](guarantees.md) explains retained, paused and held objects.\n";
    page += &rows(own::TABLE, "", false);
    crate::generated::assert_current("docs/reference/annotations.md", &page);
}
