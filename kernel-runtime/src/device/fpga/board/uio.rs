//! The UIO device that maps the shell's window and delivers its interrupt.

use super::sysfs;
use kernel_abi::fpga::Shell;
use kernel_abi::fpga::registers::{self, UIO_NAME};
use memmap2::{MmapOptions, MmapRaw};
use std::fs::{File, TryLockError};
use std::io::{self, PipeReader, PipeWriter, Read, Write};
use std::os::fd::AsRawFd;
use std::path::Path;
use std::sync::Mutex;

pub(super) struct Uio {
    window: MmapRaw,
    pub interrupt: Interrupt,
}

/// An interrupt that masks itself each time that it is delivered.
pub(super) struct Interrupt {
    device: File,
    /// Becomes readable when its other end is dropped.
    closed: PipeReader,
    open: Mutex<Option<PipeWriter>>,
}

impl Uio {
    /// Finds the device by name, and locks it against other processes for as long as it is open.
    pub fn open(root: &Path, shell: &Shell) -> io::Result<Self> {
        let entries = std::fs::read_dir(root.join("sys/class/uio")).into_iter().flatten().flatten();
        let mut named = entries
            .filter(|entry| sysfs::read(&entry.path().join("name")).is_ok_and(|name| name == UIO_NAME));
        let entry = named.next().ok_or_else(|| {
            io::Error::other(format!(
                "no UIO device is named `{UIO_NAME}`; apply the overlay shell/shell.dts"
            ))
        })?;
        let address = sysfs::read_number(&entry.path().join("maps/map0/addr"))?;
        let size = sysfs::read_number(&entry.path().join("maps/map0/size"))?;
        let needed = registers::window_bytes(shell.regions);
        if address != u64::from(registers::WINDOW) || size < u64::from(needed) {
            return Err(io::Error::other(format!(
                "`{UIO_NAME}` maps {size:#x} bytes at {address:#x}, but the shell needs {needed:#x} at {:#x}; \
                 apply this shell's overlay",
                registers::WINDOW
            )));
        }
        check_clock(&entry.path(), shell.clock_mhz)?;
        let path = root.join("dev").join(entry.file_name());
        let device = sysfs::open_device(&path)?;
        let locked = device.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::Error::other("another runtime is using the FPGA"),
            TryLockError::Error(error) => error,
        });
        sysfs::at(&path, locked)?;
        let window = sysfs::at(&path, MmapOptions::new().len(needed as usize).map_raw(&device))?;
        Ok(Self { window, interrupt: Interrupt::new(device)? })
    }

    fn word(&self, offset: u32) -> *mut u32 {
        assert!(offset.is_multiple_of(4) && (offset as usize) < self.window.len(), "outside the window");
        self.window.as_mut_ptr().wrapping_add(offset as usize).cast()
    }

    pub fn read(&self, offset: u32) -> u32 {
        // SAFETY: `word` gives an aligned word of the mapping.
        unsafe { self.word(offset).read_volatile() }
    }

    pub fn write(&self, offset: u32, word: u32) {
        // SAFETY: as for `read`.
        unsafe { self.word(offset).write_volatile(word) }
    }
}

/// The overlay sets the fabric's clock, and a design that runs faster than it was routed for goes wrong silently.
fn check_clock(device: &Path, most_mhz: u32) -> io::Result<()> {
    let property = std::fs::read(device.join("device/of_node/assigned-clock-rates")).unwrap_or_default();
    let found = match property.first_chunk().map(|&cell| u32::from_be_bytes(cell)) {
        Some(hertz) if (1..=most_mhz * 1_000_000).contains(&hertz) => return Ok(()),
        Some(hertz @ 1..) => format!("sets the fabric's clock to {} MHz", f64::from(hertz) / 1e6),
        _ => "does not set the fabric's clock".into(),
    };
    Err(io::Error::other(format!(
        "the overlay of `{UIO_NAME}` {found}, but the shell is for {most_mhz} MHz; apply this shell's overlay"
    )))
}

impl Interrupt {
    pub fn new(device: File) -> io::Result<Self> {
        let (closed, open) = io::pipe()?;
        Ok(Self { device, closed, open: Mutex::new(Some(open)) })
    }

    /// Unmasks the interrupt and sleeps until it comes, or gives `false` once closed.
    pub fn wait(&self) -> io::Result<bool> {
        (&self.device).write_all(&1u32.to_ne_bytes())?;
        let readable = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        let mut files = [readable(self.device.as_raw_fd()), readable(self.closed.as_raw_fd())];
        // SAFETY: the array has two entries, and both descriptors are open.
        while unsafe { libc::poll(files.as_mut_ptr(), 2, -1) } < 0 {
            let error = io::Error::last_os_error();
            if error.kind() != io::ErrorKind::Interrupted {
                return Err(error);
            }
        }
        if files[1].revents != 0 {
            return Ok(false);
        }
        // UIO refuses a read of any other size than that of its event count.
        (&self.device).read_exact(&mut [0; 4]).map(|()| true)
    }

    pub fn close(&self) {
        self.open.lock().unwrap().take();
    }
}
