//! The Linux layer and the driver above it, against a fake sysfs, device tree and `/dev` of plain files.

use super::manager::IMAGE_NAME;
use super::uio::Interrupt;
use super::*;
use crate::device::backend::{Backend, Memory, Reconfiguration};
use crate::device::fpga::bitstream::{self, Bitstream};
use crate::device::fpga::driver::Driver;
use crate::kernel::Kernel;
use crate::prelude::kernel;
use kernel_abi::fpga::registers::{self, core, interrupts, lines};
use kernel_abi::fpga::{Shell, Stamp};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;

#[kernel]
fn double(a: u32) -> u32 {
    2 * a
}

const MANAGER: &str = "sys/class/fpga_manager/fpga0";
const MEMORY: &str = "sys/class/u-dma-buf/kernel-memory";
const CLOCK: &str = "sys/class/uio/uio3/device/of_node/assigned-clock-rates";
const ROUTING: u32 = 5;

struct Fake(tempfile::TempDir);

/// A plain file cannot block as a UIO device does, so the driver gets no interrupts.
struct Silent(Box<dyn Hardware>);

impl Hardware for Silent {
    fn read(&self, offset: u32) -> io::Result<u32> {
        self.0.read(offset)
    }
    fn write(&self, offset: u32, word: u32) -> io::Result<()> {
        self.0.write(offset, word)
    }
    fn wait_for_interrupt(&self) -> io::Result<bool> {
        Ok(false)
    }
    fn close(&self) {}
    fn configure(&self, image: &[u8], partial: bool) -> io::Result<()> {
        self.0.configure(image, partial)
    }
}

fn the_kernel() -> &'static Kernel {
    double_task(1).request.work.steps[0].kernel
}

fn bit_file(shell: &Shell, routing: u32, region: u32, content: u32) -> Vec<u8> {
    bitstream::assemble(
        shell.part(),
        Stamp { shell: Stamp::hash(shell), routing, region },
        &[(0, vec![content])],
    )
}

fn form(name: &str) -> String {
    let info = the_kernel().info();
    format!("fpga/kernels/{}/{name}", files::kernel_name(&info.name, &info.fingerprint))
}

impl Fake {
    fn new() -> Self {
        let (fake, shell) = (Self(tempfile::tempdir().unwrap()), Shell::default());
        for (path, text) in [
            ("sys/firmware/devicetree/base/compatible", "tul,pynq-z2\0xlnx,zynq-7000\0"),
            ("sys/class/uio/uio0/name", "fabric\n"),
            ("sys/class/uio/uio3/name", "kernel-shell\n"),
            ("sys/class/uio/uio3/maps/map0/addr", "0x40000000\n"),
            ("sys/class/uio/uio3/maps/map0/size", "0x00600000\n"),
            (&format!("{MANAGER}/state"), "operating\n"),
            (&format!("{MANAGER}/flags"), ""),
            (&format!("{MANAGER}/firmware"), ""),
            (&format!("{MEMORY}/phys_addr"), "0x0000000018100000\n"),
            (&format!("{MEMORY}/size"), "4096\n"),
            (&format!("{MEMORY}/sync_for_cpu"), ""),
            (&format!("{MEMORY}/sync_for_device"), ""),
            ("lib/firmware/other.bin", ""),
            ("fpga/shell.toml", ""),
        ] {
            fake.put(path, text);
        }
        fake.put(CLOCK, 100_000_000u32.to_be_bytes());
        fake.put("dev/kernel-memory", [0; 4096]);
        let mut window = vec![0; 0x60_0000];
        for region in 0..2 {
            window[(registers::region(region) + lines::BLOCK + lines::INPUTS) as usize] =
                lines::DRAINED as u8;
            fake.put(
                &format!("{}/region_{region}.bit", form("cooperative")),
                bit_file(&shell, ROUTING, region as u32, 1),
            );
        }
        fake.put("dev/uio3", window);
        fake.put("fpga/shell/shell.bit", bit_file(&shell, ROUTING, Stamp::WHOLE, 0));
        fake
    }

    fn path(&self, path: &str) -> PathBuf {
        self.0.path().join(path)
    }

    fn put(&self, path: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), bytes).unwrap();
    }

    fn text(&self, folder: &str, name: &str) -> String {
        fs::read_to_string(self.path(folder).join(name)).unwrap()
    }

    fn register(&self, offset: u32) -> u32 {
        let mut word = [0; 4];
        File::open(self.path("dev/uio3")).unwrap().read_exact_at(&mut word, offset.into()).unwrap();
        u32::from_le_bytes(word)
    }

    fn open(&self, reconfiguration: Reconfiguration) -> Result<Driver, String> {
        let folder = Some(self.path("fpga"));
        let settings = Settings {
            shell_folder: folder.clone(),
            moved_folder: folder,
            reconfiguration,
            ..Settings::new(Shell::default())
        };
        let mut platform = open(self.0.path(), &settings)?;
        platform.hardware = Box::new(Silent(platform.hardware));
        Driver::new(platform, settings, 0, KIND.into())
    }

    /// Loads the kernel into region 1, and gives the flags of the last load and the image of the first.
    fn load(&self, driver: &Driver) -> (String, Vec<u8>) {
        // The driver removes its file, but a second link keeps the bytes.
        let handed_over = self.path("lib/firmware").join(IMAGE_NAME);
        fs::hard_link(self.path("lib/firmware/other.bin"), &handed_over).unwrap();
        driver.load(&[(1, the_kernel())]).unwrap();
        assert!(self.text(MANAGER, "firmware") == IMAGE_NAME && !handed_over.exists());
        (self.text(MANAGER, "flags"), fs::read(self.path("lib/firmware/other.bin")).unwrap())
    }
}

fn image(region: u32, content: u32) -> Vec<u8> {
    Bitstream::parse(&bit_file(&Shell::default(), ROUTING, region, content)).unwrap().image()
}

#[test]
fn the_first_buffer_brings_the_shell_and_each_load_brings_its_region_up() {
    let fake = Fake::new();
    let driver = fake.open(Reconfiguration::Partial).unwrap();
    assert_eq!(fake.text(MANAGER, "firmware"), "");
    drop(driver.allocate(1).unwrap());
    assert_eq!(fake.text(MANAGER, "flags"), "0");
    assert_eq!(fake.load(&driver), ("1".into(), image(1, 1)));
    assert_eq!(fake.register(interrupts::MASTER), interrupts::MASTER_ON);
    let offsets = [lines::BLOCK + lines::OUTPUTS, core::GLOBAL_ENABLE, core::INTERRUPT_ENABLE];
    assert_eq!(offsets.map(|offset| fake.register(registers::region(1) + offset)), [0, 1, 1]);

    fake.put(&format!("{MANAGER}/state"), "write error\n");
    let error = driver.load(&[(0, the_kernel())]).unwrap_err().to_string();
    assert!(error.contains("loading region 0 failed") && error.contains("`write error`"), "{error}");
    assert_eq!(fake.register(registers::region(0) + lines::BLOCK + lines::OUTPUTS), lines::PARKED);

    fs::remove_file(fake.path(MANAGER).join("firmware")).unwrap();
    let error = driver.load(&[(0, the_kernel())]).unwrap_err().to_string();
    assert!(error.contains("fpga0/firmware: ") && error.contains("`write error`"), "{error}");
}

#[test]
fn a_full_load_uses_the_full_bitstream_if_it_was_built() {
    let fake = Fake::new();
    let driver = fake.open(Reconfiguration::Full).unwrap();
    assert_eq!(fake.load(&driver), ("1".into(), image(Stamp::WHOLE, 0)));
    let full = Path::new("fpga").join(files::full_bitstream(&[None, Some(&fake.path(&form("cooperative")))]));
    fake.put(full.to_str().unwrap(), bit_file(&Shell::default(), ROUTING, Stamp::WHOLE, 2));
    assert_eq!(fake.load(&driver), ("0".into(), image(Stamp::WHOLE, 2)));
}

#[test]
fn the_users_own_bitstream_stands_in() {
    let fake = Fake::new();
    for region in 0..2 {
        fake.put(
            &format!("{}/region_{region}.bit", form("own")),
            bit_file(&Shell::default(), ROUTING, region, 9),
        );
    }
    let driver = fake.open(Reconfiguration::Partial).unwrap();
    fake.load(&driver);
    assert_eq!(fake.load(&driver).1, image(1, 9));
}

#[test]
fn a_wrong_bitstream_is_refused_before_any_register_is_touched() {
    let shell = Shell::default();
    let smaller = Shell { part: "xc7z010clg400-1".into(), ..Shell::default() };
    for (file, reason) in [
        (bit_file(&shell, ROUTING, 1, 1)[..100].to_vec(), "truncated"),
        (bit_file(&smaller, ROUTING, 1, 1), "for part"),
        (bit_file(&shell, ROUTING, 0, 1), "for region 0, not region 1"),
        (bit_file(&Shell { integers: 9, ..Shell::default() }, ROUTING, 1, 1), "another shell"),
        (bit_file(&shell, ROUTING + 1, 1, 1), "another build of the shell"),
    ] {
        for reconfiguration in [Reconfiguration::Partial, Reconfiguration::Full] {
            let fake = Fake::new();
            fake.put(&format!("{}/region_1.bit", form("cooperative")), &file);
            let before = fs::read(fake.path("dev/uio3")).unwrap();
            let error =
                fake.open(reconfiguration).unwrap().load(&[(1, the_kernel())]).unwrap_err().to_string();
            assert!(error.contains("region_1.bit is refused") && error.contains(reason), "{error}");
            assert!(
                fs::read(fake.path("dev/uio3")).unwrap() == before && fake.text(MANAGER, "flags").is_empty()
            );
        }
    }
}

#[test]
fn what_a_board_lacks_is_named() {
    for (path, text, reason) in [
        ("sys/firmware/devicetree/base/compatible", Some("xlnx,zynqmp\0"), "not a Zynq-7000"),
        ("sys/class/uio/uio3/name", Some("other"), "no UIO device is named `kernel-shell`"),
        ("sys/class/uio/uio3/maps/map0/size", Some("0x400000"), "apply this shell's overlay"),
        (CLOCK, None, "does not set the fabric's clock"),
        (CLOCK, Some("\x07\x73\x59\x40"), "clock to 125 MHz, but the shell is for 100 MHz"),
        ("fpga/unknown-kernel.txt", Some("what the build found"), "what the build found"),
        (&format!("{MANAGER}/flags"), None, "use AMD's kernel"),
        (&format!("{MEMORY}/phys_addr"), None, "phys_addr"),
        ("fpga/shell/shell.bit", None, "KERNEL_FPGA_BUILD=bitstreams"),
    ] {
        let fake = Fake::new();
        text.map_or_else(|| fs::remove_file(fake.path(path)).unwrap(), |text| fake.put(path, text));
        let error = fake.open(Reconfiguration::Partial).err().unwrap();
        assert!(error.contains(reason), "{error}");
    }
    let fake = Fake::new();
    let driver = fake.open(Reconfiguration::Partial).unwrap();
    assert!(fake.open(Reconfiguration::Partial).err().unwrap().contains("another runtime is using the FPGA"));
    fs::remove_file(fake.path(&form("cooperative")).join("region_1.bit")).unwrap();
    assert!(driver.check(the_kernel()).unwrap_err().to_string().contains("not built for fpga"));
}

#[test]
fn buffers_lie_in_the_contiguous_memory_and_their_cache_lines_are_synchronised() {
    let fake = Fake::new();
    let pool = dma::open(fake.0.path()).unwrap();
    let [first, second, third] = [1, 200, 3776].map(|bytes| pool.allocate(bytes, KIND).unwrap());
    assert_eq!([first.address(), second.address()], [0x1810_0000, 0x1810_0040]);
    second.write(126, b"abcd").unwrap();
    assert_eq!(&fs::read(fake.path("dev/kernel-memory")).unwrap()[190..194], b"abcd");
    assert_eq!(fake.text(MEMORY, "sync_for_device"), "0x0000008000000085");
    first.read(0, &mut [0]).unwrap();
    assert_eq!(fake.text(MEMORY, "sync_for_cpu"), "0x0000000000000049");

    assert!(matches!(pool.allocate(1, KIND), Err(crate::Error::OutOfMemory { .. })));
    drop((first, third, second));
    assert!(pool.allocate(usize::MAX, KIND).is_err() && pool.allocate(4096, KIND).is_ok());
}

#[test]
fn each_wait_unmasks_the_interrupt_and_sleeps_until_it_comes() {
    let (mut linux, device) = UnixStream::pair().unwrap();
    let interrupt = Interrupt::new(OwnedFd::from(device).into()).unwrap();
    std::thread::scope(|scope| {
        let waits = scope.spawn(|| [(); 3].map(|()| interrupt.wait().unwrap()));
        for count in 1..=3u32 {
            let mut unmask = [0; 4];
            linux.read_exact(&mut unmask).unwrap();
            assert_eq!(u32::from_ne_bytes(unmask), 1);
            if count < 3 { linux.write_all(&count.to_ne_bytes()).unwrap() } else { interrupt.close() }
        }
        assert_eq!(waits.join().unwrap(), [true, true, false]);
    });
}
