//! Names for the rules behind the invariants, so that tests can remove each one and see the simulation fail.

use crate::Scheduler;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rule {
    DoneBeatsStop,
    IgnoreStaleEvents,
    WaitForConflicts,
    LoadBeforeLaunch,
    OneLoadAtATime,
    StopAllForFullLoad,
    InheritTransitively,
    ReturnLentPriority,
    FollowOnlyAGate,
    VictimIsLessUrgent,
    StoppingSlotIsCapacity,
    ReplanAfterEveryEvent,
    WakeWhenAWaitEnds,
    VictimKeepsItsPlace,
    StopCooperativelyAfterReset,
    RunAfterLoad,
    LengthenFruitlessRuns,
    StartBesideVictim,
    OvertakeOnlyIfMoreUrgent,
}

impl Scheduler {
    #[cfg(not(test))]
    pub(crate) fn keeps(&self, _rule: Rule) -> bool {
        true
    }

    #[cfg(test)]
    pub(crate) fn keeps(&self, rule: Rule) -> bool {
        self.removed_rule != Some(rule)
    }
}
