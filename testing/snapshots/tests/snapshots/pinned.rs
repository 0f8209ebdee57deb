//! The identity and context layout of every kernel in the corpus, which snapshots depend on.

use crate::corpus::{sources, with_stack};
use crate::{blessing, files_in, own, stem};
use kernel_abi::KernelInfo;
use kernel_compiler::ir::{Kernel, PointerWidth};
use kernel_compiler::resume;
use std::collections::BTreeMap;
use std::io::Write;

/// The start of the identity, then the context: its size, its slots, and the slots that are live at each point.
fn describe(info: &KernelInfo) -> String {
    let layout = &info.context;
    let mut words = vec![info.identity.to_string()[..16].to_owned(), layout.saved_bytes().to_string()];
    for slot in &layout.slots[..layout.slots.len() - layout.hidden.slots as usize] {
        let length = slot.length.map_or(String::new(), |length| format!("[{length}]"));
        words.push(format!("{}:{}{length}", slot.offset, slot.ty.name()));
    }
    for point in layout.stop_points() {
        let kind = if point.parallel_loop.is_some() { "loop" } else { "point" };
        words.push(format!("{kind}{:?}", point.live).replace(' ', ""));
    }
    words.join(" ")
}

/// The description of each kernel whose snapshots this one takes, for both widths.
fn selves(name: String, kernels: [Kernel; 2]) -> Vec<(String, [String; 2])> {
    let infos = kernels.each_ref().map(resume::info);
    let present = infos.each_ref().map(describe);
    if kernels[0].sorts.in_place.is_none() {
        return vec![(name, present)];
    }
    let former = infos
        .map(|info| describe(&info.former.unwrap_or_else(|| panic!("{name} lost its former self")).info));
    vec![(format!("{name}, sorting in parallel"), present), (name, former)]
}

#[test]
fn identities_and_layouts_are_as_recorded() {
    with_stack(|| {
        let path = own("pinned.txt");
        let text = std::fs::read_to_string(&path).unwrap();
        let lines = text.lines().filter(|line| !line.starts_with('#'));
        let mut recorded: BTreeMap<_, _> = lines.map(|line| line.split_once(" = ").unwrap()).collect();
        let (mut faults, mut new) = (Vec::new(), Vec::new());
        for source in sources() {
            let [wide, narrow] =
                [PointerWidth::Bits64, PointerWidth::Bits32].map(|width| source.compile(width));
            for ((name, wide), (_, narrow)) in wide.into_iter().zip(narrow) {
                for (name, [wide, narrow]) in selves(name, [wide, narrow]) {
                    let found = if wide == narrow { wide } else { format!("{wide} | 32-bit: {narrow}") };
                    match recorded.remove(name.as_str()) {
                        Some(pinned) if pinned == found => {}
                        Some(pinned) => faults.push(format!("{name}\n   was {pinned}\n    is {found}")),
                        None if text.contains(&format!("\n{name} = ")) => {
                            faults.push(format!("{name} is there twice"))
                        }
                        None => new.push(format!("{name} = {found}\n")),
                    }
                }
            }
        }
        faults.extend(recorded.keys().map(|name| format!("{name} has left the corpus")));
        assert!(
            faults.is_empty(),
            "stored snapshots of {} kernels would no longer restore, and blessing cannot change that:\n{}",
            faults.len(),
            faults[..faults.len().min(20)].join("\n")
        );
        assert!(new.is_empty() || blessing(), "record these with BLESS=1:\n{}", new.concat());
        if !new.is_empty() {
            let mut file = std::fs::File::options().append(true).open(&path).unwrap();
            file.write_all(new.concat().as_bytes()).unwrap();
        }
    });
}

#[test]
fn every_function_of_the_library_has_a_kernel() {
    let (mut functions, mut missing) = (0, Vec::new());
    for path in files_in(&own("../../crates/compiler/src/front/library/std")) {
        let (file, library) = (stem(&path), std::fs::read_to_string(&path).unwrap());
        let corpus = std::fs::read_to_string(own(&format!("corpus/std/{file}.rs"))).unwrap_or_default();
        for function in library.split("\nfn ").skip(1) {
            let name = function.split(['(', '<']).next().unwrap();
            let called = if file == "free" { name.replacen('_', "::", 1) } else { name.to_owned() };
            let mut kernels =
                corpus.split("\nfn ").filter_map(|kernel| kernel.strip_prefix(name)?.strip_prefix('('));
            if !kernels.any(|kernel| kernel.contains(&called)) {
                missing.push(format!("corpus/std/{file}.rs needs a kernel `{name}` that calls `{called}`"));
            }
            functions += 1;
        }
    }
    assert!(functions > 200, "only {functions} functions were found");
    assert!(missing.is_empty(), "{}", missing.join("\n"));
}
