//! Reading a snapshot. The whole file is checked first, and nothing is sized by a number that it has not backed with
//! bytes.

use super::header::{CHECKSUM_BYTES, HEADER_BYTES, Header};
use super::{BLOCK_BYTES, GRAPH, blocks};
use crate::Error;
use crate::element::{bytes_of, bytes_of_mut};
use crate::engine::{Contexts, Engine};
use crate::kernel::Kernel;
use crate::memory::{Lease, Storage};
use crate::work::{Step, Work};
use kernel_abi::cpu::CpuLoop;
use kernel_abi::{Former, KernelInfo, LaunchValues, ParameterKind, ScalarType, saved};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// The saved task's work and context, on the `&mut` buffers of `given`. `engine` is that of its buffers.
pub(crate) fn restore(path: &Path, engine: Option<&Engine>, given: &Work) -> Result<(Work, Contexts), Error> {
    let refuse = |reason: String| Error::snapshot(path, reason);
    let [given_step] = &given.steps[..] else { return Err(refuse(GRAPH.into())) };
    engine.map_or(Ok(()), |engine| engine.check_buffers(given))?;
    let (mut reader, code, former) = Reader::open(path, given_step.kernel)?;
    let present = code.info();
    let kernel = former.map_or(present, |former| &former.info);

    let mut saved = vec![0; 8 * kernel.parameters.len() + kernel.context.saved_bytes() as usize];
    reader.read(&mut saved)?;
    let (arguments, context) = saved.split_at(8 * kernel.parameters.len());
    let records = reader.halves(kernel.context.bytes)?;
    let other_bytes = reader.file_bytes - if reader.has_halves { 8 + records.len() as u64 } else { 0 };
    let arguments = check_arguments(kernel, given_step, arguments, other_bytes).map_err(refuse)?;
    let mut context = saved::for_running(kernel, &arguments, context).map_err(refuse)?;
    if let Some(former) = former {
        if !records.is_empty() {
            return Err(refuse(
                "it has half-done iterations, which no snapshot without scratch memory can".into(),
            ));
        }
        let all = [&arguments, &given_step.arguments[arguments.len()..]].concat();
        context =
            saved::for_running(present, &all, &former.upgrade(&present.context, &context)).map_err(refuse)?;
    }
    let mut words = vec![0; context.len() / 8];
    bytes_of_mut(&mut words).copy_from_slice(&context);

    if !records.is_empty() {
        let loops: Vec<CpuLoop> = kernel_abi::decode(code.code.cpu);
        let values = LaunchValues { arguments: &arguments, context: bytes_of(&words) };
        saved::check_halves(kernel, values, &records, |index| loops[index].finishing.is_some())
            .map_err(refuse)?;
    }
    let mut contexts = Contexts::new(words);
    contexts.halves.records = records;

    let given_storage = |index: usize| Some(&given.buffers[given_step.buffers[index]?].storage);
    let mut starts = given_step.starts.clone();
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let ParameterKind::Buffer { mutable, .. } = parameter.kind else { continue };
        match (engine, given_storage(index)) {
            (None, _) if !mutable && arguments[index] != 0 => {
                let name = &parameter.name;
                return Err(refuse(format!("its `{name}` needs a buffer, so pass one, which may be empty")));
            }
            // Writing a part lifts no poison.
            (Some(engine), Some(storage)) if mutable && given_step.bytes(index).len() != storage.bytes => {
                engine.on_host(storage, false, |_| Ok(storage.check_poison()?))?;
            }
            _ => {}
        }
    }

    let mut work = Work::default();
    let mut load_buffers = || {
        let mut buffers = vec![None; arguments.len()];
        for (index, parameter) in kernel.parameters.iter().enumerate() {
            let ParameterKind::Buffer { element_bytes, mutable } = parameter.kind else { continue };
            let (bytes, same_length) =
                (given_step.bytes(index), arguments[index] == given_step.arguments[index]);
            let Some(engine) = engine else { continue };
            let storage = match given_storage(index) {
                None if same_length => continue,
                Some(storage) if mutable => reader.load(engine, storage, bytes).map(|()| storage.clone())?,
                Some(storage) if same_length && reader.skip_if_equal(engine, storage, bytes)? => {
                    storage.clone()
                }
                _ => {
                    let own =
                        Storage::new(&engine.heap, arguments[index] as usize, element_bytes as usize, None)?;
                    starts[index] = 0;
                    reader.load(engine, &own, 0..own.bytes).map(|()| own)?
                }
            };
            let place = work.add_buffer(&storage, mutable);
            work.buffers[place].scratch =
                given_step.buffers[index].and_then(|own| given.buffers[own].scratch.clone());
            buffers[index] = Some(place);
        }
        reader.finish().map(|()| buffers)
    };
    // Only a failing disk, or a file that is changed in place meanwhile, gets this far.
    let buffers = load_buffers().inspect_err(|error| {
        work.buffers.iter().filter(|used| used.writes).for_each(|used| used.storage.poison(error));
    })?;
    let mut step = Step { kernel: code, arguments, buffers, starts };
    if former.is_some() {
        work.add_scratch(&mut step);
    }
    work.steps.push(step);
    Ok((work, contexts))
}

/// The saved arguments, if each fits its type, the outputs fit `given`'s, and the buffers fill the file.
fn check_arguments(
    kernel: &KernelInfo,
    given: &Step,
    saved: &[u8],
    file_bytes: u64,
) -> Result<Vec<u64>, String> {
    let mut buffer_bytes = 0u64;
    let mut arguments = Vec::new();
    for ((parameter, &bytes), &given) in
        kernel.parameters.iter().zip(saved.as_chunks().0).zip(&given.arguments)
    {
        let (name, saved) = (&parameter.name, u64::from_le_bytes(bytes));
        arguments.push(match parameter.kind {
            ParameterKind::Scalar { ty, .. } => {
                saved::narrow(name, ty, ScalarType::integer(64, ty.is_signed()), saved)?
            }
            ParameterKind::Buffer { .. } if kernel.log() == Some(arguments.len()) && saved == 0 => given,
            ParameterKind::Buffer { mutable: true, .. } if saved != given => {
                return Err(format!("its `{name}` has {saved} elements, but the buffer given has {given}"));
            }
            ParameterKind::Buffer { .. } if usize::try_from(saved).is_err() => {
                return Err(format!("its `{name}` has {saved} elements, which is too many for this host"));
            }
            ParameterKind::Buffer { element_bytes, .. } => {
                buffer_bytes = buffer_bytes.saturating_add(saved.saturating_mul(element_bytes.into()));
                saved
            }
        });
    }
    if Header::new(kernel, buffer_bytes).file_bytes != file_bytes {
        return Err("its buffers' lengths do not add up to its size".into());
    }
    Ok(arguments)
}

/// Reads what follows the header, and sums it.
struct Reader<'a> {
    path: &'a Path,
    file: File,
    file_bytes: u64,
    has_halves: bool,
    checksum: crc32fast::Hasher,
}

fn unreadable(path: &Path, error: io::Error) -> Error {
    Error::snapshot(path, format!("it cannot be read: {error}"))
}

impl<'a> Reader<'a> {
    /// Opens a file that is a whole, unaltered snapshot of `kernel`, or of that without its debug assertions, or of the
    /// former self of either, and says which.
    fn open(
        path: &'a Path,
        kernel: &'static Kernel,
    ) -> Result<(Self, &'static Kernel, Option<&'static Former>), Error> {
        let open = || {
            let (file, mut start) = (File::open(path)?, Vec::new());
            (&file).take(HEADER_BYTES as u64).read_to_end(&mut start)?;
            Ok((file.metadata()?.len(), file, start))
        };
        let (file_bytes, file, start) = open().map_err(|error| unreadable(path, error))?;
        let header = Header::decode(&start).map_err(|reason| Error::snapshot(path, reason))?;
        let former_of = |own: &'static Kernel| {
            own.info().former.as_deref().filter(|former| former.info.identity == header.identity)
        };
        let is_named =
            |own: &&'static Kernel| own.info().identity == header.identity || former_of(own).is_some();
        let kernel = kernel.code.unchecked.filter(is_named).unwrap_or(kernel);
        let former = former_of(kernel);
        let checked = header.check(former.map_or(kernel.info(), |former| &former.info), file_bytes);
        checked.map_err(|reason| Error::snapshot(path, reason))?;

        let mut reader = Self {
            path,
            file,
            file_bytes,
            has_halves: header.has_halves,
            checksum: crc32fast::Hasher::new(),
        };
        let mut left = file_bytes - (HEADER_BYTES + CHECKSUM_BYTES) as u64;
        let mut block = vec![0; left.min(BLOCK_BYTES as u64) as usize];
        while left != 0 {
            let length = left.min(BLOCK_BYTES as u64);
            reader.read(&mut block[..length as usize])?;
            left -= length;
        }
        reader.finish()?;
        reader.seek(SeekFrom::Start(HEADER_BYTES as u64))?;
        Ok((reader, kernel, former))
    }

    /// Reads the half-done iterations, if it has any, each of this size.
    fn halves(&mut self, each: u32) -> Result<Vec<u8>, Error> {
        if !self.has_halves {
            return Ok(Vec::new());
        }
        let mut count = [0; 8];
        self.read(&mut count)?;
        let room = self.file_bytes.saturating_sub(self.seek(SeekFrom::Current(0))?);
        let bytes =
            u64::from_le_bytes(count).checked_mul(each.into()).filter(|bytes| (1..room).contains(bytes));
        let bytes = bytes.and_then(|bytes| usize::try_from(bytes).ok());
        let refusal =
            || Error::snapshot(self.path, "its number of half-done iterations does not fit its size");
        let mut records = vec![0; bytes.ok_or_else(refusal)?];
        self.read(&mut records).map(|()| records)
    }

    fn seek(&mut self, to: SeekFrom) -> Result<u64, Error> {
        self.file.seek(to).map_err(|error| unreadable(self.path, error))
    }

    fn read(&mut self, bytes: &mut [u8]) -> Result<(), Error> {
        self.file.read_exact(bytes).map_err(|error| unreadable(self.path, error))?;
        self.checksum.update(bytes);
        Ok(())
    }

    /// Compares the sum so far with the one that ends the file, and begins a new sum.
    fn finish(&mut self) -> Result<(), Error> {
        let (sum, mut saved) = (self.checksum.clone().finalize(), [0; CHECKSUM_BYTES]);
        self.read(&mut saved)?;
        self.checksum.reset();
        if sum == u32::from_le_bytes(saved) {
            return Ok(());
        }
        Err(Error::snapshot(self.path, "it was altered or damaged: its checksum does not match"))
    }

    /// Overwrites these bytes of `storage` with the next buffer.
    fn load(&mut self, engine: &Engine, storage: &Arc<Storage>, bytes: Range<usize>) -> Result<(), Error> {
        let mut block = vec![0; bytes.len().min(BLOCK_BYTES)];
        engine.on_host(storage, true, |pace| {
            Lease::replace(storage, bytes.clone(), pace, |write| {
                blocks(bytes.len()).try_for_each(|(offset, length)| {
                    self.read(&mut block[..length])?;
                    write(offset, &block[..length])
                })
            })
        })
    }

    /// Passes over the next buffer if these bytes of `storage` are the same, so that an input is not in memory twice.
    fn skip_if_equal(
        &mut self,
        engine: &Engine,
        storage: &Arc<Storage>,
        bytes: Range<usize>,
    ) -> Result<bool, Error> {
        let (start, checksum) = (self.seek(SeekFrom::Current(0))?, self.checksum.clone());
        let [mut saved, mut held] = [(); 2].map(|()| vec![0; bytes.len().min(BLOCK_BYTES)]);
        let compared = engine.on_host(storage, false, |pace| {
            storage.check_poison()?;
            let lease = Lease::for_reading(storage)?;
            for (offset, length) in blocks(bytes.len()) {
                self.read(&mut saved[..length])?;
                lease.read(bytes.start + offset, &mut held[..length], pace)?;
                if saved[..length] != held[..length] {
                    return Ok(false);
                }
            }
            Ok(true)
        });
        // A buffer that cannot be read is simply not used. If it was the file that failed, loading will say so.
        let is_equal = compared.unwrap_or(false);
        if !is_equal {
            self.seek(SeekFrom::Start(start))?;
            self.checksum = checksum;
        }
        Ok(is_equal)
    }
}
