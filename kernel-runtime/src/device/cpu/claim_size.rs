//! How many iterations a thread claims at once. What is claimed finishes, so a claim's time bounds a stop's.

use std::time::Duration;

/// The time to aim for, in nanoseconds, where every iteration does about the same work.
const STEADY_TARGET: f32 = 100_000.0;
/// The same for a claim that is read twice, and should stay in a core's own cache meanwhile.
const CACHED_TARGET: f32 = 30_000.0;
/// The same where the work depends on values, and a claim may meet iterations far slower than the last.
const VARYING_TARGET: f32 = 25_000.0;
/// The time that a claim may take if all its iterations are as slow as the slowest lately seen.
const WORST_CASE: f32 = 300_000.0;
/// The slowest cost fades by this factor with each claim, as it may only have been a descheduled thread.
const FADE: f32 = 0.99;
const LARGEST_VARYING_CLAIM: u64 = 2048;
/// Once this many claims in a row have each cost about what the one before did, both of those bounds double.
const EVEN_CLAIMS: u32 = 8;
/// The shortest claim worth making to share out the end of a loop.
const SHORTEST: f32 = 3_000.0;
/// How much longer than the one before a claim may be.
const GROWTH: u64 = 4;

/// One thread's estimate.
#[derive(Clone, Copy)]
pub(super) struct ClaimSize {
    steady: bool,
    steady_target: f32,
    /// Nanoseconds for each iteration.
    cost: Option<f32>,
    slowest: f32,
    limit: u64,
    even_claims: u32,
}

impl ClaimSize {
    pub(super) fn new(steady: bool, expected_cost: Option<f32>) -> Self {
        let first = expected_cost.filter(|_| steady).map_or(1, |cost| (SHORTEST / cost) as u64);
        Self {
            steady,
            steady_target: STEADY_TARGET,
            cost: expected_cost,
            slowest: 0.0,
            limit: first.max(1),
            even_claims: 0,
        }
    }

    pub(super) fn within_cache(self) -> Self {
        Self { steady_target: CACHED_TARGET, ..self }
    }

    pub(super) fn cost(&self) -> Option<f32> {
        self.cost
    }

    /// The length of the next claim, with `left` iterations for `threads` threads.
    pub(super) fn next(&self, left: u64, threads: usize) -> u64 {
        let Some(cost) = self.cost else { return 1 };
        let by_time = match self.steady {
            true => (self.steady_target / cost) as u64,
            false => {
                let trust = if self.even_claims < EVEN_CLAIMS { 1 } else { 2 };
                let usual = ((VARYING_TARGET / cost) as u64).min(LARGEST_VARYING_CLAIM);
                (trust * usual).min((WORST_CASE / self.slowest) as u64)
            }
        };
        let share =
            if threads == 1 { left } else { (left / (2 * threads as u64)).max((SHORTEST / cost) as u64) };
        by_time.min(share).min(self.limit).max(1)
    }

    pub(super) fn record(&mut self, iterations: u64, time: Duration) {
        let cost = time.as_nanos().max(1) as f32 / iterations as f32;
        let is_even = self.cost.is_some_and(|earlier| (0.5..2.0).contains(&(cost / earlier)));
        self.even_claims = if is_even { self.even_claims.saturating_add(1) } else { 0 };
        self.cost = Some(cost);
        self.slowest = cost.max(self.slowest * FADE);
        self.limit = iterations.saturating_mul(GROWTH);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The time of each claim over iterations with these costs, in nanoseconds.
    fn claim_times(steady: bool, costs: &[u64]) -> Vec<u64> {
        let (mut size, mut rest, mut times) = (ClaimSize::new(steady, None), costs, Vec::new());
        while !rest.is_empty() {
            let length = size.next(rest.len() as u64, 1).min(rest.len() as u64);
            let time = rest.split_off(..length as usize).unwrap().iter().sum();
            size.record(length, Duration::from_nanos(time));
            times.push(time);
        }
        times
    }

    #[test]
    fn steady_claims_grow_to_the_target() {
        let times = claim_times(true, &vec![2; 1_000_000]);
        assert_eq!(times.iter().max(), Some(&100_000));
        assert!(times.len() < 32, "{} claims", times.len());
    }

    #[test]
    fn claims_of_varying_work_double_while_it_stays_even() {
        assert_eq!(claim_times(false, &vec![20; 100_000]).iter().max(), Some(&50_000));
    }

    #[test]
    fn claims_stay_short_where_cheap_and_dear_iterations_alternate() {
        let row = [vec![5; 3000], vec![4000; 1000]].concat();
        let times = claim_times(false, &row.repeat(50));
        assert!(times.iter().filter(|&&time| time > 1_000_000).count() <= 1);
    }
}
