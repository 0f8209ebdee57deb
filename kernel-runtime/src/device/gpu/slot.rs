//! What one run has to itself. A device may have two, so that an urgent task starts while its victim is stopping.

use super::driver::Purpose;
use super::spares::Spares;
use super::stop::{StopFlag, StopMethod};
use super::stream::Stream;
use super::tuning::Tuning;
use crate::Error;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

pub(super) struct Slot {
    /// First, so that its queue finishes before the flag is freed.
    pub stream: Mutex<Stream>,
    pub flag: Arc<StopFlag>,
}

impl Slot {
    pub fn new(
        spares: &Arc<Spares>,
        purpose: Purpose,
        method: StopMethod,
        tuning: Tuning,
    ) -> Result<Self, Error> {
        Ok(Self {
            stream: Mutex::new(Stream::new(spares.clone(), purpose, tuning.most_invocations())?),
            flag: Arc::new(StopFlag::new(spares.driver.as_ref(), method)?),
        })
    }
}

/// Says when a run that is stopping has the other slot's paused. That may have filled the device, and left no room for
/// the dispatches that must return before this one ends.
#[derive(Default)]
pub(super) struct Overdue {
    /// When it was first asked, and how long after that it is next overdue.
    clock: Option<(Instant, Duration)>,
}

impl Overdue {
    /// True after 1 ms, after 2, after 4, and so on.
    pub fn is_again(&mut self) -> bool {
        let (began, patience) = self.clock.get_or_insert_with(|| (Instant::now(), Duration::from_millis(1)));
        let is_overdue = began.elapsed() >= *patience;
        if is_overdue {
            *patience *= 2;
        }
        is_overdue
    }
}
