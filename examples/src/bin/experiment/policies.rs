//! What each scheduling policy gains and costs, in virtual time.

use crate::scenario::{Results, Scenario, Setup, Timeline};
use crate::virtual_time::{self, LAUNCH, PARTIAL_LOAD};
use kernel_scheduler::Policy;

pub fn print(scenarios: &[Scenario], seeds: &[u32]) {
    let neither = Policy { prefer_loaded: false, ..Policy::default() };
    let nearly_finished = PARTIAL_LOAD + LAUNCH;
    let policies = [
        ("prefer loaded", Policy { prefer_loaded: true, ..neither }),
        ("nearly finished", Policy { nearly_finished, ..neither }),
        ("both", Policy { prefer_loaded: true, nearly_finished, ..neither }),
        ("no preemption", Policy { preemption: false, ..neither }),
    ];
    let measures = |results: &Results| {
        [
            results.mean(Timeline::throughput),
            results.mean(|timeline| timeline.mean_wait(0)),
            results.mean(Timeline::mean_turnaround),
            results.mean(|timeline| timeline.loads as f64),
        ]
    };
    println!("Change against preemption with neither policy, in virtual time, over {} seeds.", seeds.len());
    println!("A task is nearly finished within a load and a launch of its end ({nearly_finished:?}).");
    for &scenario in scenarios {
        let run = |policy| {
            let scenario = Scenario { setup: Setup { policy, ..scenario.setup }, ..scenario };
            measures(&virtual_time::run_seeds(scenario, seeds.iter().copied()))
        };
        let base = run(neither);
        println!("\nsize {}, window {:?}, {}", scenario.size, scenario.window, scenario.setup);
        println!("{:18}{:>12}{:>12}{:>12}{:>12}", "", "tasks/s", "wait at 0", "turnaround", "loads");
        for (name, policy) in policies {
            let changes = run(policy).into_iter().zip(base).map(|(new, old)| 100.0 * (new / old - 1.0));
            println!("  {name:16}{}", changes.map(|change| format!("{change:>+11.1}%")).collect::<String>());
        }
    }
}
