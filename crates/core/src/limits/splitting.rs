//! A rule with too many values, as several rules that together take the same requests.

use lbc_aws_types::{Condition, Patterns};

use super::{Excess, SPLIT_RULES, VALUES_PER_RULE, value_count};

/// AWS's guide allows 5, and some accounts 6. So a user's rule is passed on as it is, and none with more is made.
const MOST_WILDCARDS: usize = 5;

/// Whether AWS is sure to take a rule with this many values and wildcards.
pub fn fits_one_rule(conditions: &[Condition]) -> bool {
    value_count(conditions) <= VALUES_PER_RULE.most && conditions.iter().map(wildcards).sum::<usize>() <= MOST_WILDCARDS
}

/// The conditions of as few rules as it takes. Each has a share of every condition's values.
pub fn split(conditions: &[Condition]) -> Result<Vec<Vec<Condition>>, Excess> {
    if fits_one_rule(conditions) {
        return Ok(vec![conditions.to_vec()]);
    }
    // Each condition needs a value in each rule.
    VALUES_PER_RULE.check_count(conditions.len())?;
    let shares_by = |sizes: Vec<usize>| conditions.iter().zip(sizes).map(|(one, size)| shares(one, size)).collect();
    let count = |shares: &Vec<Vec<Condition>>| shares.iter().map(Vec::len).fold(1, usize::saturating_mul);
    let has_too_many_wildcards = |shares: &Vec<Vec<Condition>>| {
        shares.iter().filter_map(|of_one| of_one.iter().map(wildcards).max()).sum::<usize>() > MOST_WILDCARDS
    };
    let ways = sizes(conditions.len(), VALUES_PER_RULE.most).into_iter().map(shares_by);
    let best = ways.min_by_key(|shares| (has_too_many_wildcards(shares), count(shares))).unwrap_or_default();
    SPLIT_RULES.check_count(count(&best))?;
    let mut rules = vec![Vec::new()];
    for of_one in best {
        let with_each = |rule: &Vec<Condition>| {
            of_one.iter().map(|share| [rule.as_slice(), std::slice::from_ref(share)].concat()).collect::<Vec<_>>()
        };
        rules = rules.iter().flat_map(with_each).collect();
    }
    Ok(rules)
}

/// All ways to give each of `count` conditions at least one of `most` values.
fn sizes(count: usize, most: usize) -> Vec<Vec<usize>> {
    if count == 0 {
        return vec![Vec::new()];
    }
    let with_last =
        |last: usize| sizes(count - 1, most - last).into_iter().map(move |rest| [rest, vec![last]].concat());
    (1..=most).flat_map(with_last).collect()
}

/// The condition, cut into some with `size` values at most.
fn shares(condition: &Condition, size: usize) -> Vec<Condition> {
    let of_patterns = |patterns: &Patterns| -> Vec<Patterns> {
        let plain = patterns.values.chunks(size).map(Patterns::plain);
        let regexes = patterns.regexes.chunks(size).map(|some| Patterns { values: Vec::new(), regexes: some.to_vec() });
        plain.chain(regexes).collect()
    };
    match condition {
        Condition::Host(patterns) => of_patterns(patterns).into_iter().map(Condition::Host).collect(),
        Condition::Path(patterns) => of_patterns(patterns).into_iter().map(Condition::Path).collect(),
        Condition::Header { name, patterns } => of_patterns(patterns)
            .into_iter()
            .map(|patterns| Condition::Header { name: name.clone(), patterns })
            .collect(),
        Condition::Method(methods) => methods.chunks(size).map(|some| Condition::Method(some.to_vec())).collect(),
        Condition::SourceIp(networks) => networks.chunks(size).map(|some| Condition::SourceIp(some.to_vec())).collect(),
        Condition::Query(pairs) => pairs.chunks(size).map(|some| Condition::Query(some.to_vec())).collect(),
        Condition::Unknown(_) => vec![condition.clone()],
    }
}

fn wildcards(condition: &Condition) -> usize {
    let count = |text: &String| text.matches(['*', '?']).count();
    match condition {
        Condition::Host(patterns) | Condition::Path(patterns) | Condition::Header { patterns, .. } => {
            patterns.values.iter().map(count).sum()
        }
        Condition::Query(pairs) => pairs.iter().flat_map(|pair| pair.key.iter().chain([&pair.value])).map(count).sum(),
        Condition::Method(_) | Condition::SourceIp(_) | Condition::Unknown(_) => 0,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::matching::{Request, matches};

    fn rule(hosts: usize, host: &str, paths: usize) -> Vec<Condition> {
        let hosts = Patterns::plain((0..hosts).map(|n| format!("{host}{n}.example.com")));
        vec![Condition::Host(hosts), Condition::Path(Patterns::plain((0..paths).map(|n| format!("/{n}"))))]
    }

    #[test]
    fn the_rules_fit_and_take_the_same_requests() {
        for (hosts, paths) in (1..9).flat_map(|hosts| (1..9).map(move |paths| (hosts, paths))) {
            let whole = rule(hosts, "h", paths);
            let rules = split(&whole).unwrap();
            assert!(rules.iter().all(|one| fits_one_rule(one)), "{rules:?}");
            for (host, path) in (0..10).flat_map(|host| (0..10).map(move |path| (host, path))) {
                let request = Request::get(&format!("h{host}.example.com"), &format!("/{path}"));
                assert_eq!(rules.iter().any(|one| matches(one, &request)), matches(&whole, &request));
            }
        }
    }

    #[test]
    fn it_takes_as_few_rules_as_values_and_wildcards_allow() {
        let count = |conditions: Vec<Condition>| split(&conditions).map(|rules| rules.len()).ok();
        assert_eq!(count(rule(4, "h", 1)), Some(1));
        assert_eq!(count(rule(12, "h", 1)), Some(3));
        assert_eq!(count(rule(6, "h", 4)), Some(4));
        assert_eq!(count(rule(4, "*.*.h", 1)), Some(2));
        assert_eq!(count(rule(1, "??????", 1)), Some(1), "AWS has the last word on what cannot be split");
        assert_eq!(count(rule(401, "h", 1)), None);
    }
}
