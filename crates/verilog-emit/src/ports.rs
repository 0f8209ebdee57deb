//! The ports of `kernel_top`, which have the names that Vitis gives those of the HLS C.

use crate::logic::{constant, range};

enum Direction {
    In,
    Out,
    /// An output that never changes.
    Fixed(u128),
}
use Direction::{Fixed, In, Out};

type Ports = &'static [(&'static str, u32, Direction)];

#[rustfmt::skip]
const CONTROL: Ports = &[
    ("AWVALID", 1, In), ("AWREADY", 1, Out), ("AWADDR", 16, In),
    ("WVALID", 1, In), ("WREADY", 1, Out), ("WDATA", 32, In), ("WSTRB", 4, In),
    ("BVALID", 1, Out), ("BREADY", 1, In), ("BRESP", 2, Fixed(0)),
    ("ARVALID", 1, In), ("ARREADY", 1, Out), ("ARADDR", 16, In),
    ("RVALID", 1, Out), ("RREADY", 1, In), ("RDATA", 32, Out), ("RRESP", 2, Fixed(0)),
];

/// What both address channels say of every burst: words at rising addresses, of normal memory that is not cached.
#[rustfmt::skip]
const BURST: Ports = &[
    ("ID", 1, Fixed(0)), ("SIZE", 3, Fixed(2)), ("BURST", 2, Fixed(1)), ("LOCK", 1, Fixed(0)), ("CACHE", 4, Fixed(3)),
    ("PROT", 3, Fixed(0)), ("QOS", 4, Fixed(0)), ("REGION", 4, Fixed(0)), ("VALID", 1, Out), ("READY", 1, In),
    ("ADDR", 64, Out),
];

#[rustfmt::skip]
const MEMORY: Ports = &[
    ("AWLEN", 8, Out), ("WVALID", 1, Out), ("WREADY", 1, In), ("WDATA", 32, Out), ("WSTRB", 4, Out), ("WLAST", 1, Out),
    ("BVALID", 1, In), ("BREADY", 1, Fixed(1)), ("BID", 1, In), ("BRESP", 2, In),
    ("ARLEN", 8, Fixed(15)), ("RVALID", 1, In), ("RREADY", 1, Fixed(1)), ("RID", 1, In), ("RDATA", 32, In),
    ("RRESP", 2, In), ("RLAST", 1, In),
];

#[rustfmt::skip]
const CONTEXT: Ports = &[
    ("EN_A", 1, Out), ("Addr_A", 32, Out), ("WEN_A", 4, Out), ("Din_A", 32, Out), ("Dout_A", 32, In), ("Clk_A", 1, Out),
    ("Rst_A", 1, Out),
];

const GROUPS: [(&str, Ports); 6] = [
    ("", &[("ap_clk", 1, In), ("ap_rst_n", 1, In), ("interrupt", 1, Out)]),
    ("s_axi_control_", CONTROL),
    ("m_axi_gmem_AW", BURST),
    ("m_axi_gmem_AR", BURST),
    ("m_axi_gmem_", MEMORY),
    ("context_ram_", CONTEXT),
];

/// The list of ports, and the assignments of those that never change, which in a blank core all outputs are.
pub(crate) fn declarations(is_blank: bool) -> (String, String) {
    let (mut ports, mut fixed) = (Vec::new(), String::new());
    for (prefix, group) in GROUPS {
        for (name, width, direction) in group {
            let bits = if *width == 1 { String::new() } else { range(*width) + " " };
            ports.push(format!(
                "    {} wire {bits}{prefix}{name}",
                if let In = direction { "input" } else { "output" }
            ));
            let number = match direction {
                Fixed(number) => *number,
                Out if is_blank => 0,
                _ => continue,
            };
            fixed += &format!("    assign {prefix}{name} = {};\n", constant(*width, number));
        }
    }
    (ports.join(",\n"), fixed)
}

/// The connections of a block's ports to those of the core that have their names after `prefix`.
pub(crate) fn through(prefix: &str, names: &'static str) -> impl Iterator<Item = (&'static str, String)> {
    names.split(' ').map(move |name| (name, format!("{prefix}{name}")))
}

/// The connections of a block's ports to the wires of the same names.
pub(crate) fn same(names: &'static str) -> impl Iterator<Item = (&'static str, String)> {
    through("", names)
}
