//! The suite again under other settings of a device. Those come from the environment, so each gets a process.

use harness::Target;
use std::process::Command;

fn run_again(filters: &[&str], variable: &str, value: &str) {
    let mut command = Command::new(std::env::current_exe().unwrap());
    // More tasks at once than any shell here has regions.
    command.args(filters).args([
        "--skip",
        "migration::",
        "--skip",
        "settings::",
        "--skip",
        "65535",
        "--test-threads",
        "5",
    ]);
    let output = command.env(variable, value).output().unwrap();
    let (out, errors) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let has_run = !out.contains(" 0 passed") && !errors.contains("skipped:");
    assert!(output.status.success() && has_run, "with {variable}={value}, {}:\n{out}{errors}", output.status);
}

/// As [`Target::until_stopped`], for loops that a whole GPU would take in one round of claims. There the calling test
/// runs again with few workgroups.
pub fn until_stopped_in_small_loops(on: &Target, test: impl Fn(&Target, usize)) {
    const VARIABLE: &str = "KERNEL_INTERNAL_GPU";
    if on.has_real_gpu() && std::env::var_os(VARIABLE).is_none() {
        run_again(&["--exact", std::thread::current().name().unwrap()], VARIABLE, "groups=2");
    } else {
        on.until_stopped(test);
    }
}

macro_rules! settings {
    ($device:literal, $filters:expr, $variable:literal: $($test:ident $value:literal,)*) => {$(
        #[test]
        fn $test() {
            crate::run_on($device, |_| run_again(&$filters, $variable, $value));
        }
    )*};
}

// The default is two regions, partial reconfiguration and cooperative stops.
settings! { "fpga-emu", ["fpga_emu::"], "KERNEL_FPGA":
    fpga_with_one_region "regions=1",
    fpga_with_four_regions "regions=4",
    fpga_with_one_region_fully_reconfigured "regions=1,reconfiguration=full",
    fpga_with_two_regions_fully_reconfigured "regions=2,reconfiguration=full",
    fpga_with_four_regions_fully_reconfigured "regions=4,reconfiguration=full",
}

settings! { "fpga-emu", ["fpga_emu::preemption::"], "KERNEL_FPGA":
    fpga_stopped_by_reset "stop=reset",
}

// With few workgroups, even a fast GPU has claims left when the stop arrives.
settings! { "vulkan", ["vulkan::preemption::"], "KERNEL_INTERNAL_GPU":
    vulkan_stopped_by_mapped_flag "stop=mapped,groups=4",
    vulkan_stopped_by_short_dispatches "stop=short,groups=4",
}

settings! { "vulkan", ["long_loops::vulkan::"], "KERNEL_INTERNAL_GPU":
    vulkan_pausing_without_a_flag "stop=short,groups=2",
}

// Lavapipe's own division and square root are exact, so it would never take the library's.
settings! { "vulkan", ["vulkan::optimised::runs_of_divisions", "vulkan::operators::of_f"], "KERNEL_INTERNAL_GPU":
    vulkan_with_corrected_division "inexact",
}

settings! { "vulkan", ["vulkan::operators::idioms_of_u64", "vulkan::optimised::borders"], "KERNEL_INTERNAL_GPU":
    vulkan_compiling_on_the_second_try "refuse,as-nvidia",
}

settings! { "vulkan", ["vulkan::operators::idioms_of_f", "vulkan::operators::of_f32"], "KERNEL_INTERNAL_GPU":
    vulkan_without_strict_floats "without=shaderFloatControls2",
}

settings! { "cuda", ["cuda::preemption::"], "KERNEL_INTERNAL_GPU":
    cuda_stopped_by_its_flag "stop=transfer,groups=4",
    cuda_stopped_by_short_dispatches "stop=short,groups=4",
}

/// A software device has one queue, so its flag is written only between batches and never inside a parallel loop.
#[test]
fn vulkan_stopped_by_transfer_queue() {
    crate::run_on("vulkan", |on| {
        let between_dispatches = ["vulkan::preemption::urgent_arrivals", "vulkan::preemption::running_sums"];
        let filters = if on.has_real_gpu() { &["vulkan::preemption::"][..] } else { &between_dispatches };
        run_again(filters, "KERNEL_INTERNAL_GPU", "stop=transfer,groups=4");
    });
}
