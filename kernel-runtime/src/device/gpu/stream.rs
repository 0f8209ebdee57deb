//! Gathers dispatches into batches for the compute queue, with the memory that they share with the host.

mod pauses;

pub(super) use pauses::{Held, Homes, Pausing, Resumption};

use super::block::{Block, Location, Spot};
use super::code::Variant;
use super::driver::{Command, DirectInputs, Driver, Purpose, Queue};
use super::marks::Marks;
use super::partials::Partials;
use super::serials::{Serials, TURNS};
use super::spares::Spares;
use super::tuning::DEPTH;
use crate::Error;
use kernel_abi::gpu::{Area, DIRECT_INPUT_BYTES, Entry, Input, control, fault_record, pause, report};
use rustc_hash::FxHasher;
use std::hash::{Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

const VOID_SPIN: Duration = Duration::from_millis(1);
/// Larger blocks join the spares between runs, where they can be freed.
const MOST_KEPT_ZEROS: u64 = 16 << 20;
const MOST_KEPT_STATES: u64 = 64 << 20;
const REPORT_BYTES: usize = 4 * report::WORDS as usize;

fn record_bytes(records: u32) -> u64 {
    4 * u64::from(fault_record::WORDS) * u64::from(records)
}

pub(super) struct Stream {
    /// First, so that it finishes before any block is freed.
    queue: Box<dyn Queue>,
    control: Block,
    faults: Block,
    /// For large local arrays. It lasts for one run.
    scratch: Scratch,
    marks: Marks,
    /// For [`Area::Pauses`]. A task that pauses takes it along.
    states: Scratch,
    /// What [`Self::read_back`] reads.
    returned: Scratch,
    /// What sequential code last said of a long loop: its counter and its end.
    pub progress: Option<[u64; 2]>,
    /// What a dispatch has as its marks if those start as zero. It is kept while it is small.
    zeros: Scratch,
    /// One for each batch in flight and one for the open batch, used in turn.
    mailboxes: Vec<Mailbox>,
    /// The device's copies of the context and of inputs too large to travel with a dispatch.
    context: Scratch,
    inputs: Scratch,
    carries: Scratch,
    /// What the host reads back. Only the newest dispatch ever uses these.
    returned_context: Scratch,
    pub partials: Partials,
    blocks: Blocks,
    commands: Vec<Command>,
    open: Open,
    submitted: usize,
    collected: usize,
    /// The oldest batches in flight that follow a stop, and so do nothing, with the pipelines that they name.
    void: usize,
    void_variants: Vec<Arc<Variant>>,
    serials: Serials,
    /// Whether the next batch must first clear the fault records.
    stale_faults: bool,
}

/// The open batch, besides its commands.
#[derive(Default)]
struct Open {
    dispatches: u32,
    uploaded: u64,
    draws: bool,
    /// Whether it writes a fault record itself.
    has_fault: bool,
    /// The bytes of `zeros` that have been cleared for the next dispatch.
    zeros: Option<u64>,
    /// If it may come again: a hash of all but its scalars.
    key: Option<FxHasher>,
}

/// The host memory of one batch.
struct Mailbox {
    report: Block,
    uploads: Scratch,
}

/// A block that is made when first needed and replaced when too small.
type Scratch = Option<Block>;

struct Blocks {
    driver: Arc<dyn Driver>,
    spares: Arc<Spares>,
    /// Replaced, but perhaps still named by an unfinished batch.
    outgrown: Vec<Block>,
    made: u64,
}

impl Blocks {
    /// How long to poll for something brief.
    fn spin(&self) -> Duration {
        if self.driver.facts().software { Duration::ZERO } else { VOID_SPIN }
    }

    fn fit<'a>(
        &mut self,
        scratch: &'a mut Scratch,
        bytes: u64,
        location: Location,
    ) -> Result<&'a Block, Error> {
        if scratch.as_ref().is_none_or(|block| block.bytes < bytes) {
            let larger = self.spares.take(bytes.next_power_of_two().max(64 << 10), location)?;
            self.made += 1;
            self.outgrown.extend(scratch.replace(larger));
        }
        Ok(scratch.as_ref().expect("it was just made"))
    }
}

/// One dispatch.
pub(super) struct Request<'a> {
    pub pipeline: u64,
    pub entry: &'a Entry,
    pub groups: u32,
    pub context: &'a [u8],
    /// For [`Area::Carries`].
    pub carries: &'a [u8],
    /// The number of words that it writes to [`Area::Partials`].
    pub partials: u64,
    /// Whether it has more claims than workgroups, and so uses its record.
    pub draws: bool,
    /// Whether a batch that it begins may come again.
    pub may_repeat: bool,
    /// Its job and its kernel's variant, which tell it from dispatches that only look alike.
    pub origin: (usize, u64),
    /// If it goes on from a pause.
    pub resumption: Option<&'a Resumption>,
}

/// What a dispatch that stopped or faulted reported.
pub(super) struct Halt {
    pub serial: u32,
    /// How many of its claims finished, unless all did.
    pub claims: Option<u32>,
    /// If it faulted, how many invocations it had.
    pub fault_records: Option<u32>,
    pub is_paused: bool,
}

impl Stream {
    pub fn new(spares: Arc<Spares>, purpose: Purpose, most_invocations: u32) -> Result<Self, Error> {
        let driver = spares.driver.clone();
        let mailbox = |_| {
            let report = driver.allocate(REPORT_BYTES as u64, Location::Host)?;
            report.zero(0, REPORT_BYTES)?;
            Ok(Mailbox { report, uploads: None })
        };
        Ok(Self {
            queue: driver.queue(purpose, DEPTH)?,
            control: driver.allocate(4 * u64::from(control::WORDS), Location::Device)?,
            faults: driver.allocate(record_bytes(most_invocations), Location::Device)?,
            scratch: None,
            marks: Marks::default(),
            states: None,
            returned: None,
            progress: None,
            zeros: None,
            mailboxes: (0..TURNS).map(mailbox).collect::<Result<_, Error>>()?,
            context: None,
            inputs: None,
            carries: None,
            returned_context: None,
            partials: Partials::new(driver.facts().shows_stores_early),
            blocks: Blocks { driver, spares, outgrown: Vec::new(), made: 0 },
            commands: Vec::new(),
            open: Open::default(),
            submitted: 0,
            collected: 0,
            void: 0,
            void_variants: Vec::new(),
            serials: Serials::default(),
            stale_faults: true,
        })
    }

    /// The unfinished batches that may do something.
    pub fn in_flight(&self) -> usize {
        self.submitted - self.collected - self.void
    }

    /// Whether a batch in flight may clear the marks, and so cannot be abandoned.
    pub fn has_marks(&self) -> bool {
        self.marks.block.is_some()
    }

    /// After a stop, leaves the batches in flight to return by themselves, so that the next run need not wait.
    pub fn abandon(&mut self, variants: &[Arc<Variant>]) {
        self.void = self.submitted - self.collected;
        self.void_variants.extend_from_slice(variants);
    }

    /// Waits for abandoned batches until at most `most` batches are unfinished.
    fn collect_void(&mut self, most: usize) -> Result<(), Error> {
        while self.void > 0 && self.submitted - self.collected > most {
            self.queue.finish(self.blocks.spin())?;
            self.collected += 1;
            self.void -= 1;
        }
        if self.void == 0 {
            self.void_variants.clear();
        }
        Ok(())
    }

    /// Whether the open batch has taken the last record of the control block, and so must end.
    pub fn is_at_last_record(&self) -> bool {
        self.open.key.is_none() && self.serials.are_spent()
    }

    /// Readies this many marks for an inspection, which must be the next dispatch.
    pub fn begin_inspection(&mut self, marks: u64) -> Result<(), Error> {
        let bytes = 4 * marks;
        let to = self.blocks.fit(&mut self.marks.block, bytes, Location::Device)?.place;
        self.commands.extend(self.marks.advance(bytes).then_some(Command::Fill { to, bytes, value: false }));
        Ok(())
    }

    /// Readies this many words of zeros as the marks of the next dispatch.
    pub fn clear_marks(&mut self, words: u64) -> Result<(), Error> {
        let bytes = 4 * words;
        let to = self.blocks.fit(&mut self.zeros, bytes, Location::Device)?.place;
        self.commands.push(Command::Fill { to, bytes, value: false });
        self.open.zeros = Some(bytes);
        Ok(())
    }

    /// Adds a dispatch to the open batch and gives its serial number. `value` supplies the task's own inputs.
    pub fn push(&mut self, request: &Request<'_>, value: impl Fn(Input) -> u64) -> Result<u32, Error> {
        let serial = self.number(request);
        let fields = &request.entry.inputs;
        let size = fields.last().map_or(0, |last| (last.offset + last.bytes).next_multiple_of(8) as usize);
        let mut direct: DirectInputs = [0; _];
        let mut spilled = vec![0; if size > direct.len() { size } else { 0 }];
        let (mut context, mut inputs, mut carries) = (None, None, None);
        for field in fields {
            let mut fit =
                |scratch, bytes, location| self.blocks.fit(scratch, bytes, location).map(|block| block.place);
            let bits = match field.input {
                Input::Serial => serial.into(),
                Input::Resumed => self.serials.resumed.into(),
                Input::Groups => request.groups.into(),
                Input::Address(Area::Control) => self.control.place.address,
                Input::Epoch => self.marks.epoch.into(),
                Input::Address(Area::Marks) if let Some(bytes) = self.open.zeros.take() => {
                    self.open.key.iter_mut().for_each(|key| bytes.hash(key));
                    self.zeros.as_ref().expect("they have been cleared").place.address
                }
                Input::Address(Area::Marks) => {
                    self.open.key.iter_mut().for_each(|key| self.marks.clearing.hash(key));
                    self.marks.block.as_ref().expect("an inspection has begun").place.address
                }
                Input::Address(Area::Faults) => self.faults.place.address,
                Input::Address(Area::Scratch) => {
                    let invocations = u64::from(request.groups * request.entry.group_size);
                    fit(
                        &mut self.scratch,
                        invocations * u64::from(request.entry.scratch_bytes),
                        Location::Device,
                    )?
                    .address
                }
                Input::Address(Area::Pauses) => {
                    let bytes = pause::bytes(request.groups, request.entry.pause_words);
                    let address = fit(&mut self.states, bytes, Location::Device)?.address;
                    // A pause must not fail for want of this.
                    fit(
                        &mut self.returned,
                        4 * u64::from(pause::roster_words(request.groups)),
                        Location::Host,
                    )?;
                    address
                }
                Input::Address(Area::Report) => {
                    self.mailboxes[self.submitted % self.mailboxes.len()].report.place.address
                }
                Input::Address(Area::Partials) => {
                    fit(&mut self.partials.block, 8 * request.partials, Location::Host)?.address
                }
                Input::Address(Area::Context) => {
                    context
                        .insert(fit(&mut self.context, request.context.len() as u64, Location::Device)?)
                        .address
                }
                Input::Address(Area::Carries) => {
                    self.open.key.iter_mut().for_each(|key| request.carries.len().hash(key));
                    carries
                        .insert(fit(&mut self.carries, request.carries.len() as u64, Location::Device)?)
                        .address
                }
                Input::Address(Area::Inputs) => {
                    inputs.insert(fit(&mut self.inputs, size as u64, Location::Device)?).address
                }
                other => value(other),
            };
            if let (Input::Address(_), Some(key)) = (field.input, &mut self.open.key) {
                key.write_u64(bits);
            }
            let all = if field.offset < DIRECT_INPUT_BYTES { &mut direct[..] } else { &mut spilled[..] };
            match &mut all[field.offset as usize..] {
                place if field.bytes == 4 => place[..4].copy_from_slice(&(bits as u32).to_le_bytes()),
                place => place[..8].copy_from_slice(&bits.to_le_bytes()),
            }
        }

        if request.partials > 0 {
            self.partials.expect(request.partials);
        }
        if let Some(to) = inputs.filter(|_| !spilled.is_empty()) {
            spilled[..direct.len()].copy_from_slice(&direct);
            self.upload(&spilled, to)?;
        }
        self.write_pause(request)?;
        if let Some(to) = carries {
            self.upload(request.carries, to)?;
        }
        if let Some(to) = context {
            self.upload(request.context, to)?;
        }
        self.commands.push(Command::Dispatch {
            pipeline: request.pipeline,
            groups: request.groups,
            inputs: direct,
        });
        if request.entry.writes_context {
            let (from, bytes) =
                (context.expect("it has the context's address"), request.context.len() as u64);
            let to = self.blocks.fit(&mut self.returned_context, bytes, Location::Host)?.place;
            self.commands.push(Command::Copy { from, to, bytes });
        }
        Ok(serial)
    }

    fn number(&mut self, request: &Request<'_>) -> u32 {
        let (open, turn) = (&mut self.open, self.submitted % TURNS);
        if open.dispatches == 0 && request.may_repeat {
            turn.hash(open.key.insert(FxHasher::default()));
        }
        (open.dispatches, open.draws) = (open.dispatches + 1, open.draws || request.draws);
        let Some(key) = &mut open.key else { return self.serials.next_rising() };
        (request.origin, request.pipeline).hash(key);
        Serials::fixed(turn, open.dispatches - 1)
    }

    fn upload(&mut self, bytes: &[u8], to: Spot) -> Result<(), Error> {
        let (turn, offset) = (self.submitted % self.mailboxes.len(), self.open.uploaded);
        self.open.uploaded += bytes.len() as u64;
        let uploads =
            self.blocks.fit(&mut self.mailboxes[turn].uploads, self.open.uploaded, Location::Host)?;
        uploads.write(offset, bytes)?;
        self.commands.push(Command::Copy {
            from: uploads.place.advanced(offset),
            to,
            bytes: bytes.len() as u64,
        });
        Ok(())
    }

    /// Starts the open batch.
    ///
    /// # Safety
    ///
    /// The pipelines and buffers of its dispatches live until it has been collected.
    pub unsafe fn submit(&mut self) -> Result<(), Error> {
        self.collect_void(DEPTH - 1)?;
        let turn = self.submitted % TURNS;
        let draws_in = (self.open.key.is_some() && self.open.draws).then_some(turn);
        if let Some(key) =
            self.open.key.as_mut().filter(|_| self.commands.len() > self.open.dispatches as usize)
        {
            // A copy names its blocks by handles, which a driver uses again.
            self.blocks.made.hash(key);
        }
        let in_control = |words: std::ops::Range<u32>| {
            (self.control.place.advanced(4 * u64::from(words.start)), 4 * words.len() as u64)
        };
        let faults = self.stale_faults.then_some((self.faults.place, self.faults.bytes));
        for (to, bytes) in self.serials.stale_words(draws_in).map(in_control).chain(faults) {
            self.commands.insert(0, Command::Fill { to, bytes, value: false });
            self.open.key.iter_mut().for_each(|key| to.address.hash(key));
        }
        // SAFETY: the caller answers for its own memory, and the stream's is freed only while the queue is idle. The
        // key holds the turn, the variants and the blocks.
        let outcome = unsafe {
            match &self.open.key {
                Some(key) => self.queue.submit_again(&self.commands, key.finish()),
                None => self.queue.submit(&self.commands),
            }
        };
        if let Err(error) = outcome {
            // A part of it may have run, and halted.
            (self.serials, self.stale_faults) = (Serials::default(), true);
            return self.mailboxes[turn].report.zero(0, REPORT_BYTES).and(Err(error));
        }
        self.serials.submitted(draws_in);
        self.stale_faults = self.open.has_fault;
        self.marks.clearing = None;
        self.submitted += 1;
        self.discard();
        Ok(())
    }

    /// Forgets the open batch.
    pub fn discard(&mut self) {
        self.commands.clear();
        self.marks.discard();
        self.open = Open::default();
    }

    /// Waits for the oldest batch in flight, and gives its time and its halt, or `None` after `timeout`.
    ///
    /// After a halt, all batches in flight must be collected or abandoned before another is submitted.
    pub fn collect(&mut self, timeout: Duration) -> Result<Option<(Duration, Option<Halt>)>, Error> {
        self.collect_void(0)?;
        let Some(time) = self.queue.wait(timeout)? else { return Ok(None) };
        let block = &self.mailboxes[self.collected % self.mailboxes.len()].report;
        self.collected += 1;
        let mut words = [0u32; report::WORDS as usize];
        block.read(0, bytemuck::cast_slice_mut(&mut words))?;
        let word = |index: u32| words[index as usize];
        if words != [0; _] {
            block.zero(0, REPORT_BYTES)?;
        }
        let progress = [report::FINISHED, report::TOTAL]
            .map(|low| u64::from(word(low)) | u64::from(word(low + 1)) << 32);
        self.progress = Some(progress).filter(|[_, total]| *total != 0);
        if word(report::HALTED) == 0 && word(report::FAULT_RECORDS) == 0 {
            return Ok(Some((time, None)));
        }
        let (serial, claims) = (word(report::HALTED), word(report::LIMIT).checked_sub(1));
        let fault_records = Some(word(report::FAULT_RECORDS)).filter(|&records| records != 0);
        match fault_records {
            Some(_) => (self.serials, self.stale_faults) = (Serials::default(), true),
            None => self.serials.stopped(serial),
        }
        Ok(Some((
            time,
            Some(Halt { serial, claims, fault_records, is_paused: word(report::IS_PAUSED) != 0 }),
        )))
    }

    /// Ends a run: forgets the open batch and waits for the rest, unless the device is lost.
    pub fn settle(&mut self) {
        self.discard();
        while self.in_flight() > 0 {
            if self.collect(Duration::from_secs(60)).is_err() {
                return;
            }
        }
        if self.void == 0 {
            // Each run then takes the same turns.
            (self.submitted, self.collected) = (0, 0);
            self.blocks.outgrown.clear();
            self.blocks.spares.keep(self.zeros.take_if(|block| block.bytes > MOST_KEPT_ZEROS));
        }
        // An abandoned batch touches none of these.
        let states = self.states.take_if(|block| block.bytes > MOST_KEPT_STATES);
        self.blocks
            .spares
            .keep([states, self.scratch.take(), std::mem::take(&mut self.marks).block].into_iter().flatten());
    }

    /// This many fault records, once every batch has been collected.
    pub fn fault_records(&mut self, records: u32) -> Result<Vec<u32>, Error> {
        let words = self.read_back(self.faults.place, record_bytes(records).min(self.faults.bytes));
        self.returned = None;
        words
    }

    /// Reads a part of one of its own blocks, while nothing is in flight.
    fn read_back(&mut self, from: Spot, bytes: u64) -> Result<Vec<u32>, Error> {
        let copy = self.blocks.fit(&mut self.returned, bytes, Location::Host)?;
        // SAFETY: both blocks hold that many bytes, and outlive the batch unless the device is lost.
        unsafe { self.queue.submit(&[Command::Copy { from, to: copy.place, bytes }]) }?;
        self.queue.finish(self.blocks.spin())?;
        let mut words = vec![0; bytes as usize / 4];
        copy.read(0, bytemuck::cast_slice_mut(&mut words))?;
        Ok(words)
    }

    /// The context as the newest dispatch left it.
    pub fn read_context(&self, context: &mut [u8]) -> Result<(), Error> {
        self.returned_context.as_ref().expect("the dispatch returns its context").read(0, context)
    }
}
