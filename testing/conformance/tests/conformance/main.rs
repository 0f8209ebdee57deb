//! The conformance suite: one corpus of kernels, run on every device and compared with the plain functions.
//!
//! A test's name is `TARGET::FILE::FUNCTION`. The binary needs no other file, except on `fpga-emu` and `fpga-sim`.

mod atomics;
mod bulk;
mod causal;
mod control;
mod data;
mod faults;
mod first_fault;
mod giving_way;
mod half_done;
mod halves;
mod inputs;
mod known_control;
mod known_launches;
mod known_numbers;
mod large_arrays;
mod meeting;
mod operators;
mod optimised;
mod parallel;
mod parts;
mod pauses;
mod preemption;
mod printing;
mod programs;
mod reductions;
mod saving;
mod scans;
mod schedules;
mod settings;
mod sorting;
mod spellings;
mod tensors;
mod totals;
mod validation;
mod views;

use harness::Target;
use std::sync::{Mutex, PoisonError};

/// Tests take turns on a real GPU: its tasks are so short that a stop would else find them waiting or finished.
fn run_on(name: &str, test: impl FnOnce(&Target)) {
    static REAL_GPU: Mutex<()> = Mutex::new(());
    if let Some(target) = Target::open(name) {
        let _turn = target.has_real_gpu().then(|| REAL_GPU.lock().unwrap_or_else(PoisonError::into_inner));
        test(&target);
    }
}

/// A module for each file, with a test on `$target` for each function.
macro_rules! tests {
    ($target:literal: $($file:ident { $($function:ident)* })*) => {$(
        mod $file {$(
            #[test]
            fn $function() {
                crate::run_on($target, crate::$file::$function);
            }
        )*}
    )*};
}

/// A function that is missing here is reported as dead code.
macro_rules! corpus {
    ($($module:ident $target:literal,)*) => {$(
        mod $module {
            tests! { $target:
                atomics { every_method claims_stop between_and_in_lanes }
                control {
                    match_patterns options labelled_jumps range_headers iterator_headers order_of_evaluation
                    loops_that_never_repeat loops_that_never_start
                }
                data {
                    structs arguments_and_results nested_arrays_and_tables local_arrays sub_slices
                    narrow_elements specialised_arguments fast_math
                }
                faults {
                    every_kind just_out_of_range loops_end_after_a_fault checks_between_levels
                    fault_in_a_later_pass
                }
                first_fault { among_woven_iterations among_tiles among_lanes after_a_long_loop }
                halves { conversions arithmetic_in_generic_code fields_and_arguments }
                known_control {
                    short_circuit literal_arms shadowed_context_variable shadowing locals_in_loops
                    return_from_helper_loop body_that_never_ends load_before_store reserved_names
                }
                known_launches {
                    start_and_step index_out_of_bounds unused_arguments empty_buffers odd_sizes
                    more_than_65535_groups same_body_and_name long_loops
                }
                known_numbers {
                    negative_remainders signed_and_narrow_shifts saturating_casts comparisons_with_nan
                    literal_types extreme_constants
                }
                large_arrays { in_iterations in_sequential_code_and_lanes tables }
                meeting {
                    reductions_by_data_flow the_last_store_wins slots_and_links checked_loops_stop
                    checked_loops_are_saved iterations_that_depend_on_others lanes_that_meet unordered sparse_rows
                    wide_extremes tiny_terms
                }
                operators {
                    of_i8 of_i16 of_i32 of_i64 of_isize of_u8 of_u16 of_u32 of_u64 of_usize of_f32 of_f64
                    fused_f32 fused_f64 from_f32 from_f64 library_of_f32 library_of_f64
                    idioms_of_i16 idioms_of_i32 idioms_of_u64 idioms_of_f32 idioms_of_f64
                }
                optimised {
                    packed_elements runs_of_divisions inner_loops_in_steps borders floats_added_twice
                    truncated_conversions overflow_tests
                }
                parallel {
                    elementwise stencil_in_one_dimension stencil_in_two_dimensions images_with_channels
                    stencil_in_three_dimensions indices_from_data checks_that_cannot_be_settled
                    nests_that_cannot_merge loops_until_convergence captured_scalars_and_arrays
                }
                parts { at_every_offset in_graphs moved_and_saved absent_buffers }
                preemption {
                    additions_in_place running_sums histogram float_reductions blur_of_one_iteration
                    blur_of_several_iterations ping_pong_buffers state_of_every_type
                    checkpoints_inside_iterations workgroups urgent_arrivals
                }
                printing {
                    format_specifications in_the_plain_order once_across_stops past_the_cap before_a_fault
                }
                programs { enums_in_buffers iterators_that_keep_state chosen_buffers }
                reductions {
                    of_integers of_floats over_several_axes histograms into_elements_of_every_type
                    tiled_matrix_product lanes_that_share_arrays lanes_that_cannot_merge fault_in_one_lane
                    wide_histograms
                }
                scans {
                    of_several_operators compaction places_of_extremes that_depend_on_themselves scans_stop
                    float_scans_stop
                }
                schedules {
                    products_in_every_spelling large_products products_with_other_operators batches_of_products
                    sums_of_rows_and_columns rows_in_several_passes transposes windows_of_any_size short_operands
                    stops_between_tiles products_in_blocks
                }
                spellings {
                    products three_axes steps_that_load_what_others_left whole_rows_and_planes stops_between_planes
                    what_only_a_branch_knows
                }
                sorting { by_digits by_merging sorts_stop in_graphs_and_snapshots searches_keep_their_ties }
                tensors { layers_in_every_layout large_layers other_sums operands_that_are_computed parts_of_buffers stops }
                causal {
                    rows_that_differ_in_length products_of_triangles rows_that_carry_a_vector totals_in_any_order
                    steps_that_store_what_they_carry
                }
                bulk { moves_and_folds stops_among_them }
                totals { products_of_few_rows rows_in_several_passes columns steps_that_must_keep_their_order stops }
                views { two_dimensions }
            }
        }
    )*};
}

corpus! { interpreter "interpreter", cpu "cpu", cuda "cuda", vulkan "vulkan", level_zero "level-zero", fpga_emu "fpga-emu", }
#[cfg(feature = "circuits")]
corpus! { fpga_sim "fpga-sim", }

/// An FPGA stops only at stop points.
mod long_loops {
    macro_rules! pausing {
        ($($module:ident $target:literal { $($more:tt)* })*) => {$(
            mod $module {
                tests! { $target:
                    pauses {
                        in_iterations in_while_loops in_sequential_code among_lanes in_staged_forms
                        in_checked_loops_and_scans after_a_fault
                    }
                    half_done { moved first_fault }
                    $($more)*
                }
            }
        )*};
        ($($module:ident $target:literal,)*) => {
            pausing! { $($module $target {
                giving_way { endless_loops dropping_the_runtime progress_in_sequential_loops three_priorities_deep }
            })* }
        };
    }

    pausing! { interpreter "interpreter" {} cpu_to_vulkan "cpu,vulkan" {} vulkan_to_cpu "vulkan,cpu" {} cuda_to_cpu "cuda,cpu" {} }

    macro_rules! saving {
        ($($module:ident $route:literal,)*) => {$(
            mod $module {
                tests! { $route: half_done { saved } }
            }
        )*};
    }

    saving! {
        saved_on_cpu "cpu,vulkan,level-zero,fpga-emu",
        saved_on_vulkan "vulkan,cpu,fpga-emu",
        saved_on_level_zero "level-zero,cpu",
        saved_on_cuda "cuda,vulkan,cpu",
    }
    pausing! { cpu "cpu", cuda "cuda", vulkan "vulkan", level_zero "level-zero", }
}

/// Tasks start on the first device, are stopped there in mid-run, and go back and forth.
mod migration {
    macro_rules! directions {
        ($($module:ident $route:literal,)*) => {$(
            mod $module {
                tests! { $route:
                    atomics { claims_stop }
                    meeting { checked_loops_stop }
                    parts { moved_and_saved }
                    printing { once_across_stops }
                    scans { scans_stop }
                    sorting { sorts_stop }
                    preemption {
                        blur_of_several_iterations checkpoints_inside_iterations float_reductions histogram
                        state_of_every_type
                    }
                }
            }
        )*};
    }

    directions! {
        cpu_to_cuda "cpu,cuda",
        cuda_to_cpu "cuda,cpu",
        cuda_to_vulkan "cuda,vulkan",
        vulkan_to_cuda "vulkan,cuda",
        cuda_to_fpga_emu "cuda,fpga-emu",
        fpga_emu_to_cuda "fpga-emu,cuda",
        cpu_to_vulkan "cpu,vulkan",
        cpu_to_level_zero "cpu,level-zero",
        cpu_to_fpga_emu "cpu,fpga-emu",
        vulkan_to_cpu "vulkan,cpu",
        vulkan_to_level_zero "vulkan,level-zero",
        vulkan_to_fpga_emu "vulkan,fpga-emu",
        level_zero_to_cpu "level-zero,cpu",
        level_zero_to_vulkan "level-zero,vulkan",
        level_zero_to_fpga_emu "level-zero,fpga-emu",
        fpga_emu_to_cpu "fpga-emu,cpu",
        fpga_emu_to_vulkan "fpga-emu,vulkan",
        fpga_emu_to_level_zero "fpga-emu,level-zero",
    }
    #[cfg(feature = "circuits")]
    directions! {
        cpu_to_fpga_sim "cpu,fpga-sim",
        fpga_sim_to_cpu "fpga-sim,cpu",
        fpga_sim_to_vulkan "fpga-sim,vulkan",
        fpga_sim_to_level_zero "fpga-sim,level-zero",
        fpga_sim_to_fpga_emu "fpga-sim,fpga-emu",
        fpga_sim_to_cuda "fpga-sim,cuda",
    }
}
