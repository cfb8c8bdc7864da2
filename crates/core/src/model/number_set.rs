//! A set of rule priorities or of ports.

use std::fmt;
use std::ops::RangeInclusive;

/// Its ranges rise, and neither overlap nor touch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NumberSet(Vec<RangeInclusive<u32>>);

impl FromIterator<RangeInclusive<u32>> for NumberSet {
    fn from_iter<I: IntoIterator<Item = RangeInclusive<u32>>>(ranges: I) -> Self {
        let mut sorted: Vec<_> = ranges.into_iter().filter(|range| !range.is_empty()).collect();
        sorted.sort_by_key(|range| *range.start());
        let mut joined: Vec<RangeInclusive<u32>> = Vec::new();
        for range in sorted {
            match joined.last_mut().filter(|last| *range.start() <= last.end() + 1) {
                Some(last) => *last = *last.start()..=*last.end().max(range.end()),
                None => joined.push(range),
            }
        }
        Self(joined)
    }
}

impl From<RangeInclusive<u32>> for NumberSet {
    fn from(range: RangeInclusive<u32>) -> Self {
        Self::from_iter([range])
    }
}

impl NumberSet {
    pub fn ranges(&self) -> impl DoubleEndedIterator<Item = RangeInclusive<u32>> {
        self.0.iter().cloned()
    }

    pub fn contains(&self, number: u32) -> bool {
        self.0.iter().any(|range| range.contains(&number))
    }

    pub fn count(&self) -> u32 {
        self.0.iter().map(size).sum()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.without(other) != *self
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut left = Vec::new();
        for range in &self.0 {
            let mut start = *range.start();
            for gap in other.0.iter().filter(|gap| gap.end() >= range.start() && gap.start() <= range.end()) {
                left.extend(gap.start().checked_sub(1).map(|end| start..=end));
                start = gap.end() + 1;
            }
            left.push(start..=*range.end());
        }
        left.into_iter().collect()
    }

    /// A number's place in the set, counted from 1.
    pub fn rank(&self, number: u32) -> Option<u32> {
        let place = self.0.iter().position(|range| range.contains(&number))?;
        Some(self.0[..place].iter().map(size).sum::<u32>() + number - self.0[place].start() + 1)
    }

    /// The reverse of [`Self::rank`].
    pub fn at_rank(&self, rank: u32) -> Option<u32> {
        let mut skipped = rank.checked_sub(1)?;
        for range in &self.0 {
            match skipped.checked_sub(size(range)) {
                Some(rest) => skipped = rest,
                None => return Some(range.start() + skipped),
            }
        }
        None
    }
}

fn size(range: &RangeInclusive<u32>) -> u32 {
    range.end() - range.start() + 1
}

/// As a load balancer's tag has it: `80 6000-6010`.
impl fmt::Display for NumberSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = |range: &RangeInclusive<u32>| match size(range) {
            1 => range.start().to_string(),
            _ => format!("{}-{}", range.start(), range.end()),
        };
        f.write_str(&self.0.iter().map(text).collect::<Vec<_>>().join(" "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_count_only_the_numbers_that_are_left() {
        let set =
            NumberSet::from_iter([20..=30, 1..=9, 10..=12]).without(&NumberSet::from_iter([1..=1, 5..=5, 11..=28]));
        assert_eq!(set.to_string(), "2-4 6-10 29-30");
        let numbers: Vec<u32> = set.ranges().flatten().collect();
        assert_eq!(set.count(), 10);
        for (number, rank) in numbers.into_iter().zip(1..) {
            assert_eq!((set.rank(number), set.at_rank(rank)), (Some(rank), Some(number)));
        }
        assert_eq!((set.rank(5), set.at_rank(0), set.at_rank(11)), (None, None, None));
    }
}
