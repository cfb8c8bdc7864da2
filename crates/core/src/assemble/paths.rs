//! Kubernetes' path types as the patterns of an ALB rule.

use super::Fault;

pub fn exact_pattern(path: &str) -> Result<String, Fault> {
    refuse_wildcards(path)?;
    Ok(path.into())
}

/// A prefix matches whole segments: `/a` takes `/a` and `/a/b`, and not `/ab`.
pub fn prefix_patterns(path: &str) -> Result<Vec<String>, Fault> {
    refuse_wildcards(path)?;
    if path == "/" {
        return Ok(vec!["/*".into()]);
    }
    let stem = path.strip_suffix('/').unwrap_or(path);
    Ok(vec![stem.into(), format!("{stem}/*")])
}

fn refuse_wildcards(path: &str) -> Result<(), Fault> {
    let Some((literal, _)) = path.split_once(['*', '?']) else { return Ok(()) };
    let stem = literal.rsplit_once('/').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or("/");
    Err(Fault::invalid(
        format!("the path {path:?} has a wildcard, which exact and prefix paths cannot have"),
        format!(
            "write the prefix {stem:?}, which takes everything below it; in an Ingress, pathType: ImplementationSpecific allows wildcards"
        ),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prefix_matches_whole_segments() {
        assert_eq!(prefix_patterns("/").unwrap(), ["/*"]);
        assert_eq!(prefix_patterns("/a").unwrap(), ["/a", "/a/*"]);
        assert_eq!(prefix_patterns("/a/").unwrap(), ["/a", "/a/*"]);
    }

    #[test]
    fn a_wildcard_is_refused_with_the_prefix_that_was_meant() {
        assert!(prefix_patterns("/*").unwrap_err().fix.contains(r#"prefix "/""#));
        assert!(prefix_patterns("/api/*").unwrap_err().fix.contains(r#"prefix "/api""#));
        assert!(exact_pattern("/a?").is_err());
    }
}
