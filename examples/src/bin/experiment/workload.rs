//! The paper's random tasks.

use std::time::Duration;

/// The paper's first seed. Its other nine are this one's first draws.
const FIRST_SEED: u32 = 28_871_727;

/// Priorities run from 0, the most urgent, to one below this.
pub const PRIORITIES: u8 = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    Median { passes: u32 },
    Gaussian,
}

impl Filter {
    /// In the generator's order.
    pub const ALL: [Self; 4] =
        [Self::Median { passes: 1 }, Self::Median { passes: 2 }, Self::Median { passes: 3 }, Self::Gaussian];

    pub fn index(self) -> usize {
        match self {
            Self::Median { passes } => passes as usize - 1,
            Self::Gaussian => 3,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Task {
    pub arrival: Duration,
    pub filter: Filter,
    pub priority: u8,
}

/// L'Ecuyer's LFSR113 as the paper's authors ran it: on 64-bit words that are never cut back to 32 bits.
struct Tausworthe([u64; 4]);

impl Tausworthe {
    fn new(seed: u32) -> Self {
        Self([2, 8, 16, 128].map(|factor| factor * u64::from(seed.wrapping_add(1))))
    }

    fn draw(&mut self) -> u32 {
        const STEPS: [(u32, u32, u64, u32); 4] = [
            (6, 13, 0xFFFF_FFFE, 18),
            (2, 27, 0xFFFF_FFF8, 2),
            (13, 21, 0xFFFF_FFF0, 7),
            (3, 12, 0xFFFF_FF80, 13),
        ];
        for (word, (a, b, mask, d)) in self.0.iter_mut().zip(STEPS) {
            *word = ((*word & mask) << d) ^ (((*word << a) ^ *word) >> b);
        }
        self.0.iter().fold(0, |all, word| all ^ *word as u32)
    }
}

/// The paper's ten seeds, and as many more of the same sequence as are taken.
pub fn seeds() -> impl Iterator<Item = u32> {
    let mut random = Tausworthe::new(FIRST_SEED);
    std::iter::once(FIRST_SEED).chain(std::iter::repeat_with(move || random.draw()))
}

/// Tasks that arrive uniformly over `window`, in order of arrival.
pub fn generate(seed: u32, count: usize, window: Duration) -> Vec<Task> {
    let mut random = Tausworthe::new(seed);
    let draw_task = |_| Task {
        filter: Filter::ALL[random.draw() as usize % Filter::ALL.len()],
        arrival: window.mul_f64(f64::from(random.draw()) / 2f64.powi(32)),
        priority: (random.draw() % u32::from(PRIORITIES)) as u8,
    };
    let drawn: Vec<Task> = (0..count).map(draw_task).collect();
    let mut sorted = drawn.clone();
    sorted.sort_by_key(|task| task.arrival);
    // The authors' sort leaves the priorities in the order drawn.
    sorted.iter().zip(&drawn).map(|(task, drawn)| Task { priority: drawn.priority, ..*task }).collect()
}

/// The tasks that the authors' program really ran. It read the seed as a saturating 32-bit signed number, and its
/// timer counted only a tenth of the fraction of a second in each gap between arrivals.
pub fn generate_as_published(seed: u32, count: usize, window: Duration) -> Vec<Task> {
    let mut tasks = generate(seed.min(i32::MAX as u32), count, window);
    let (mut intended, mut actual) = (Duration::ZERO, Duration::ZERO);
    for task in &mut tasks {
        let gap = task.arrival - std::mem::replace(&mut intended, task.arrival);
        actual += Duration::new(gap.as_secs(), gap.subsec_nanos() / 10);
        task.arrival = actual;
    }
    tasks
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_generator_gives_the_papers_seeds() {
        let printed = [
            28871727, 1368297677, 3968565823, 1120249751, 3706141637, 1838770479, 980516246, 407297508,
            3820789643, 1227911765,
        ];
        assert!(seeds().take(10).eq(printed));
    }

    #[test]
    fn the_first_tasks_are_the_authors() {
        let tasks = generate(FIRST_SEED, 30, Duration::from_secs(6));
        let expected = [(0.035582, 0, 1), (0.455605, 2, 1), (1.098600, 0, 0), (1.192712, 3, 1)];
        for (task, (arrival, filter, priority)) in tasks.iter().zip(expected) {
            assert!((task.arrival.as_secs_f64() - arrival).abs() < 1e-6, "{task:?}");
            assert_eq!((task.filter.index(), task.priority), (filter, priority));
        }
    }
}
