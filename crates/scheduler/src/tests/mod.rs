//! A seeded simulation under an independent checker, and scenarios for what the invariants leave open.

mod checker;
mod growth;
mod model;
mod promptness;
mod scenarios;
mod simulation;
mod workload;

use crate::rule::Rule;

const WORKLOADS: u64 = 100_000;

#[test]
fn seeded_workloads_keep_the_invariants() {
    for seed in 0..WORKLOADS {
        if let Err(violation) = simulation::run(seed, None, false) {
            _ = simulation::run(seed, None, true);
            panic!("seed {seed}: {violation:?}");
        }
    }
}

#[test]
fn removing_any_rule_breaks_its_invariant() {
    let rules = [
        (Rule::DoneBeatsStop, 1),
        (Rule::IgnoreStaleEvents, 2),
        (Rule::WaitForConflicts, 3),
        (Rule::LoadBeforeLaunch, 3),
        (Rule::OneLoadAtATime, 4),
        (Rule::StopAllForFullLoad, 5),
        (Rule::InheritTransitively, 6),
        (Rule::ReturnLentPriority, 6),
        (Rule::FollowOnlyAGate, 6),
        (Rule::VictimIsLessUrgent, 7),
        (Rule::StoppingSlotIsCapacity, 7),
        (Rule::ReplanAfterEveryEvent, 8),
        (Rule::WakeWhenAWaitEnds, 8),
        (Rule::VictimKeepsItsPlace, 8),
        (Rule::StopCooperativelyAfterReset, 9),
        (Rule::RunAfterLoad, 10),
        (Rule::LengthenFruitlessRuns, 10),
        (Rule::StartBesideVictim, 11),
        (Rule::OvertakeOnlyIfMoreUrgent, 11),
    ];
    for (rule, invariant) in rules {
        // A broken rule can also trip one of the scheduler's own assertions.
        let run = |seed| std::panic::catch_unwind(|| simulation::run(seed, Some(rule), false)).ok()?.err();
        let mut violations = (0..WORKLOADS).filter_map(run);
        assert!(
            violations.any(|found| found.invariant == invariant),
            "{rule:?} is not needed for {invariant}"
        );
    }
}
