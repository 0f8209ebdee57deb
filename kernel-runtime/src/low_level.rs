//! Each step of running a kernel as a call of its own, for those who want to decide when it happens.
//!
//! | step | call |
//! | --- | --- |
//! | get the compiled form | [`Launch::compiled`] |
//! | install it | [`Device::install`] |
//! | allocate | [`Device::allocate`] |
//! | copy in | [`Buffer::write`], or [`Device::copy_in`] for a buffer that is elsewhere |
//! | launch | [`Installed::launch`] |
//! | copy out | [`Buffer::read_into`] |
//!
//! A launch runs on the calling thread and never moves or allocates a buffer. It takes its turn in the device's slot
//! by its priority, so it is safe beside scheduled tasks, and the same buffers serve both.
//!
//! ```
//! use kernel_runtime::prelude::*;
//!
//! #[kernel]
//! fn negate(values: &mut [i32]) {
//!     #[parallel]
//!     for i in 0..values.len() {
//!         values[i] = -values[i];
//!     }
//! }
//!
//! # fn main() -> Result<(), kernel_runtime::Error> {
//! let rt = Runtime::new()?;
//! let device = &rt.devices()[0];
//! let mut values = device.allocate::<i32>(2)?;
//! let installed = device.install(&negate_task(&mut values).compiled()?)?;
//! values.write(&[1, -2])?;
//! installed.launch(negate_task(&mut values))?;
//! assert_eq!(values.to_vec()?, [-1, 2]);
//! # Ok(())
//! # }
//! ```

use crate::memory::{Lease, Pace};
use crate::work::{Step, Work};
use crate::{Buffer, Device, Element, Error, Launch};

/// A kernel's compiled forms, with a launch's values for its `#[specialize]` parameters.
#[derive(Clone)]
pub struct Compiled {
    step: Step,
}

impl Compiled {
    /// The kernel's name.
    pub fn name(&self) -> &str {
        &self.step.kernel.info().name
    }

    /// The compiler's intermediate form, for people to read. Its syntax may change.
    pub fn ir(&self) -> &str {
        self.step.kernel.code.ir
    }

    /// The PTX for CUDA, before it is fitted to a card and specialised; empty without the `cuda` feature. Its entry
    /// points and their inputs are internal.
    pub fn ptx(&self) -> &str {
        self.step.kernel.ptx()
    }

    /// The SPIR-V module for Vulkan, in little-endian bytes; empty without the `vulkan` feature. Its entry points and
    /// their inputs are internal.
    pub fn vulkan_spirv(&self) -> &[u8] {
        self.step.kernel.code.vulkan.module
    }

    /// The same for Level Zero; empty without the `level-zero` feature.
    pub fn level_zero_spirv(&self) -> &[u8] {
        self.step.kernel.code.level_zero.module
    }

    /// The HLS C that the package's `build.rs` wrote for it.
    pub fn hls(&self) -> Result<String, Error> {
        let kernel = self.step.kernel;
        kernel_abi::fpga::files::read_source(kernel.artefacts(), kernel.info()).map_err(|reason| {
            Error::Unsupported { kernel: self.name().into(), device: "fpga".into(), reason }
        })
    }
}

impl std::fmt::Debug for Compiled {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Compiled({})", self.name())
    }
}

/// A kernel that one device has compiled for itself.
#[derive(Clone, Debug)]
pub struct Installed {
    compiled: Compiled,
    device: Device,
}

impl Installed {
    /// Runs a launch of this kernel on this device, and returns its result. Its buffers must already be there.
    ///
    /// Other values for `#[specialize]` parameters than those installed are compiled first.
    pub fn launch<R>(&self, launch: Launch<'_, R>) -> Result<R, Error> {
        let (request, device) = (&launch.request, &self.device);
        if !matches!(&request.work.steps[..], [step] if std::ptr::eq(step.kernel, self.compiled.step.kernel))
        {
            let (given, installed) = (request.work.name(), self.compiled.name());
            return Err(Error::usage(format!("the launch is of `{given}`, but `{installed}` was installed")));
        }
        if let Some((engine, index)) = &request.device
            && device.engine.own_device(engine, *index)? != device.index
        {
            let other = &engine.devices[*index].name;
            return Err(Error::usage(format!(
                "the launch is for {other}, but the kernel was installed on {device}"
            )));
        }
        let launch = launch.on(device);
        device.engine.run_directly(launch.request).map(|bits| (launch.decode)(&bits))
    }
}

impl<R> Launch<'_, R> {
    /// The compiled form of its kernel. A graph of several launches has none.
    pub fn compiled(&self) -> Result<Compiled, Error> {
        match &self.request.work.steps[..] {
            [step] => Ok(Compiled { step: step.clone() }),
            _ => Err(Error::usage(
                "a graph has no one compiled form; `Runtime::install` installs all its kernels".into(),
            )),
        }
    }
}

impl Device {
    /// Has the device's driver compile a kernel, or fetch it from the code cache.
    pub fn install(&self, compiled: &Compiled) -> Result<Installed, Error> {
        self.engine
            .install_on(self.index, &Work { steps: vec![compiled.step.clone()], ..Work::default() })?;
        Ok(Installed { compiled: compiled.clone(), device: self.clone() })
    }

    /// A buffer of `length` zeros in this device's memory. It is never evicted, and host writes go straight to it.
    pub fn allocate<T: Element>(&self, length: usize) -> Result<Buffer<T>, Error> {
        let buffer = Buffer::zeros(&self.engine, length, Some(self.open().place))?;
        self.copy_in(&buffer).map(|()| buffer)
    }

    /// Brings a buffer's contents to this device now, after the tasks that write it, unless they are here already.
    pub fn copy_in<T: Element>(&self, buffer: &Buffer<T>) -> Result<(), Error> {
        let storage = &buffer.storage;
        self.check_own(buffer)?;
        self.engine.on_host(storage, false, |pace: Pace<'_>| {
            storage.check_poison()?;
            self.open().place().lost().cloned().map_or(Ok(()), Err)?;
            Lease::new(storage, self.open().place).fetch(pace).map(drop)
        })
    }

    pub(crate) fn check_own<T>(&self, buffer: &Buffer<T>) -> Result<(), Error> {
        if std::sync::Arc::ptr_eq(&buffer.storage.heap, &self.engine.heap) {
            return Ok(());
        }
        Err(Error::usage("the buffer belongs to another runtime".into()))
    }
}
