//! Carrying the shell's one interrupt to the threads that wait on its regions.

use super::Fabric;
use kernel_abi::fpga::registers::interrupts;
use std::io;
use std::sync::{Condvar, Mutex};
use std::time::Duration;

/// What has happened to a region since its thread last looked.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Mail {
    /// Its interrupt was pending, and is now disabled at the controller.
    pub interrupt: bool,
    /// Its run's control has changed.
    pub stop: bool,
    /// Why no more interrupts will come.
    pub broken: Option<String>,
}

#[derive(Default)]
pub(super) struct Mailbox {
    mail: Mutex<Mail>,
    arrived: Condvar,
}

impl Mailbox {
    pub fn post(&self, change: impl FnOnce(&mut Mail)) {
        change(&mut self.mail.lock().unwrap());
        self.arrived.notify_one();
    }

    /// Takes the mail as soon as there is any, or gives `None` after `timeout`.
    pub fn wait(&self, timeout: Duration) -> Option<Mail> {
        let is_empty = |mail: &mut Mail| *mail == Mail::default();
        let (mut mail, _) =
            self.arrived.wait_timeout_while(self.mail.lock().unwrap(), timeout, is_empty).unwrap();
        let lasting = Mail { broken: mail.broken.clone(), ..Mail::default() };
        (!is_empty(&mut mail)).then(|| std::mem::replace(&mut *mail, lasting))
    }
}

/// Runs until the hardware is closed. It never touches a region, which may be in the middle of a load.
pub(super) fn dispatch(fabric: &Fabric) {
    let serve = || -> io::Result<()> {
        while fabric.hardware.wait_for_interrupt()? {
            let configured = fabric.configured.lock().unwrap();
            if !*configured {
                // A design from before ours may hold the line high, and only our first load can lower it.
                drop(configured);
                std::thread::sleep(Duration::from_millis(10));
                continue;
            }
            let pending = fabric.hardware.read(interrupts::PENDING)?;
            fabric.hardware.write(interrupts::CLEAR_ENABLE, pending)?;
            // Reading back makes sure that the line has fallen before it is unmasked.
            fabric.hardware.read(interrupts::ENABLE)?;
            let raised = fabric.mailboxes.iter().enumerate().filter(|(region, _)| pending >> region & 1 != 0);
            raised.for_each(|(_, mailbox)| mailbox.post(|mail| mail.interrupt = true));
        }
        Ok(())
    };
    if let Err(error) = serve() {
        for mailbox in &fabric.mailboxes {
            mailbox.post(|mail| mail.broken = Some(format!("waiting for its interrupt failed: {error}")));
        }
    }
}
