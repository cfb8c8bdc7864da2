//! Generates `docs/reference/configuration.md`.

use super::Gate;
use super::flags::FLAGS;
use crate::generated::assert_current;

const INTRODUCTION: &str = r#"<!-- Generated from crates/core/src/settings. Do not edit. -->
# Configuration

The controller is configured by flags, which the [chart](../guides/install.md) sets from its values. They are written as in Go:

| Kind | Examples |
|---|---|
| Any flag | `--name=value` or `--name value`. If a flag is repeated, the last value applies. |
| Boolean | `--name` or `--name=false`, never `--name false` |
| Duration | `90s`, `1h30m`, `1.5h` |
| List | `a,b`, or `a,"b,c"` for an item with a comma. Repeating the flag adds items. |
| Map | `a=1,b=2`, quoted like a list. Repeating the flag adds pairs. |

With an unknown flag or a bad value, the controller does not start, and says what to write instead.
"#;

const ENVIRONMENT: &str = "
## Environment variables

| Variable | Meaning |
|---|---|
| `AWS_DEFAULT_REGION`, `AWS_REGION` | Without `--aws-region`, the first of these that is set gives the region. |
| `AWS_*` | The AWS SDK reads its usual variables, for keys, profiles, Pod Identity, IRSA, FIPS and `AWS_ENDPOINT_URL`. |
| `NODENAME` | If it is an instance ID and no flag names the VPC, the controller uses that instance's VPC. |
| `KUBECONFIG` | Without `--kubeconfig`, it names the kubeconfig file. The default is `~/.kube/config`. |
| `KUBERNETES_SERVICE_HOST`, `KUBERNETES_SERVICE_PORT` | Without a kubeconfig, they give the address of the API server. |
";

#[test]
fn the_reference_is_current() {
    let mut page = INTRODUCTION.to_owned();
    for section in FLAGS.chunk_by(|a, b| a.section == b.section) {
        page += &format!("\n## {}\n\n| Flag | Default | Meaning |\n|---|---|---|\n", section[0].section);
        for flag in section {
            let default = if flag.default.is_empty() { String::new() } else { format!("`{}`", flag.default) };
            let placeholder = flag.placeholder.replace('|', r"\|");
            page += &format!("| `--{}={placeholder}` | {default} |{} |\n", flag.name(), flag.help);
        }
    }
    page += "\n## Feature gates\n\n| Gate | Default | When on |\n|---|---|---|\n";
    for gate in Gate::ALL {
        page += &format!("| `{}` | `{}` | {} |\n", gate.name(), gate.on_by_default(), gate.help());
    }
    assert_current("docs/reference/configuration.md", &(page + ENVIRONMENT));
}
