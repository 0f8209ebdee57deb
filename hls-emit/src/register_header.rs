//! Checking the register map that Vitis really generated against the one that the driver uses.

use kernel_abi::fpga::Shell;
use kernel_abi::fpga::registers::core;

/// Where `hls.tcl` leaves the generated header, relative to a form's folder.
pub const REGISTER_HEADER: &str = "hls/solution/impl/ip/drivers/kernel_top_v1_0/src/xkernel_top_hw.h";

/// Says which register is missing, elsewhere or of another width in the header's text, if any is.
pub fn check_register_header(header: &str, shell: &Shell) -> Result<(), String> {
    let value_of = |name: &str| {
        header.lines().find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            ["#define", defined, value, ..] if defined == name => match value.strip_prefix("0x") {
                Some(hex) => u32::from_str_radix(hex, 16).ok(),
                None => value.parse().ok(),
            },
            _ => None,
        })
    };
    let control = [
        ("AP_CTRL", core::CONTROL),
        ("GIE", core::GLOBAL_ENABLE),
        ("IER", core::INTERRUPT_ENABLE),
        ("ISR", core::INTERRUPT_STATUS),
    ];
    let control = control.map(|(name, offset)| (format!("ADDR_{name}"), offset));
    let arguments = shell.signature().ports().flat_map(|(port, offset)| {
        let name = port.to_string().to_uppercase();
        [(format!("ADDR_{name}_DATA"), offset), (format!("BITS_{name}_DATA"), 32 * port.words())]
    });
    control.into_iter().chain(arguments).try_for_each(|(name, expected)| {
        let name = format!("XKERNEL_TOP_CONTROL_{name}");
        match value_of(&name) {
            Some(value) if value == expected => Ok(()),
            Some(value) => Err(format!("{name} is {value:#x}, but the driver expects {expected:#x}")),
            None => Err(format!("{name} is missing")),
        }
    })
}
