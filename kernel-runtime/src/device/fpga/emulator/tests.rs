//! The emulated registers behave as the real ones were seen to, traps included.

use super::registers::{Effect, Registers};
use kernel_abi::fpga::Shell;
use kernel_abi::fpga::registers::{self, core, interrupts, lines};

const RETURN: u32 = 0xcc;

fn at(offset: u32) -> u32 {
    registers::region(1) + offset
}

fn set_lines(registers: &mut Registers, outputs: u32) -> std::io::Result<Effect> {
    registers.write(at(lines::BLOCK + lines::OUTPUTS), outputs)
}

/// A shell whose region 1 is running, with its interrupt enabled.
fn running() -> Registers {
    let mut registers = Registers::default();
    registers.configure(&Shell::default());
    set_lines(&mut registers, 0).unwrap();
    assert_eq!(registers.read(at(core::CONTROL)).unwrap(), core::IDLE);
    for (offset, word) in [
        (interrupts::MASTER, interrupts::MASTER_ON),
        (interrupts::SET_ENABLE, 2),
        (at(core::GLOBAL_ENABLE), 1),
        (at(core::INTERRUPT_ENABLE), 1),
    ] {
        registers.write(offset, word).unwrap();
    }
    assert!(matches!(registers.write(at(core::CONTROL), core::START), Ok(Effect::Start { region: 1, .. })));
    registers
}

#[test]
fn done_clears_on_read_and_the_interrupt_status_toggles() {
    let mut registers = running();
    assert!(!registers.interrupt());
    registers.finish(1, RETURN, 7 << 32 | 9);
    let reads =
        [core::CONTROL, core::CONTROL, core::INTERRUPT_STATUS, core::INTERRUPT_STATUS, RETURN, RETURN + 4];
    assert_eq!(reads.map(|offset| registers.read(at(offset)).unwrap()), [6, 4, 1, 1, 9, 7]);

    // The controller latches a level again until the core's status is cleared, and clearing that twice sets it.
    for still_high in [true, false, true] {
        registers.write(interrupts::ACKNOWLEDGE, 2).unwrap();
        assert_eq!(registers.interrupt(), still_high);
        registers.write(at(core::INTERRUPT_STATUS), 1).unwrap();
    }
}

#[test]
fn reset_clears_the_enables() {
    let mut registers = running();
    assert_eq!(set_lines(&mut registers, lines::ISOLATE).unwrap(), Effect::Isolate { region: 1 });
    registers.drain(1);
    set_lines(&mut registers, lines::PARKED).unwrap();
    set_lines(&mut registers, 0).unwrap();
    let reads = [core::CONTROL, core::GLOBAL_ENABLE, core::INTERRUPT_ENABLE];
    assert_eq!(reads.map(|offset| registers.read(at(offset)).unwrap()), [core::IDLE, 0, 0]);
    registers.write(at(core::CONTROL), core::START).unwrap();
    registers.finish(1, RETURN, 0);
    assert_eq!((registers.interrupt(), registers.read(at(core::INTERRUPT_STATUS)).unwrap()), (false, 0));
}

#[test]
fn what_would_hang_a_board_is_an_error() {
    for (result, what) in [
        (Registers::default().read(interrupts::STATUS).map(drop), "no shell is loaded"),
        (running().read(registers::region(0) + core::CONTROL).map(drop), "decoupled or in reset"),
        (running().read(registers::region(2)).map(drop), "no register"),
        (set_lines(&mut running(), lines::PARKED).map(drop), "transfers open"),
        (running().check_parked(1), "not decoupled"),
        (running().clear(), "over a running core"),
    ] {
        assert!(result.unwrap_err().to_string().contains(what), "{what}");
    }
}
