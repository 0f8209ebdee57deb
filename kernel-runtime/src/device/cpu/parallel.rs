//! One run of a parallel loop. Threads claim iterations in order from one counter, and what is claimed finishes or
//! pauses. Once none is paused, the finished iterations are those below the counter.

use super::call::Call;
use super::chain::Chain;
use super::claim::{Claim, PausedPass};
use super::claim_size::ClaimSize;
use super::histogram::{self, Copies};
use super::partials::Partials;
use super::plan::{Code, LoopPlan};
use super::pool::Pool;
use super::turns;
use crate::sync::lock;
use kernel_abi::Fault;
use kernel_abi::context::ReductionLayout;
use kernel_abi::cpu::{Company, Frame, Iterations, is_paused};
use kernel_abi::order::{Step, Verdict};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

/// Work that should end within this many nanoseconds is done without the workers.
const WORTH_SHARING: f32 = 15_000.0;

/// Some of a loop's iterations, and what to do with them.
pub(super) struct Pass<'a> {
    pub code: Code<'a>,
    /// Not empty. It ends on a whole granule, or with the loop.
    pub iterations: Range<u64>,
    pub step: Step,
    /// Calls end at multiples of this, if anything depends on where they do.
    pub block: Option<u64>,
    /// Otherwise claims do, if that is quicker.
    pub band: Option<u64>,
    /// As in [`Iterations`], with the epoch.
    pub marks: (*mut u32, u32),
    /// Those of each block, unless the pass sums them or runs in order.
    pub carries: &'a [u64],
    /// Or else what sums each claim just before it runs, and gives it its carries. Neither form may pause.
    pub chain: Option<(Code<'a>, &'a Chain)>,
    /// As in [`Iterations`], with `halting`.
    pub halves: (*mut u8, u32),
    /// How many partial results each call gives.
    pub results: usize,
    /// Those of the loop.
    pub reductions: &'a [ReductionLayout],
}

/// A fault, and the iterations of the call that met it.
#[derive(Clone)]
pub(super) struct Failure {
    pub fault: Fault,
    pub call: Range<u64>,
}

/// Runs the pass, or its first part if a stop is asked for. Gives the number of the next iteration, and if it finishes
/// none, each call's reductions in order. It goes on from `paused`, and gives `None` if it leaves something there.
///
/// # Safety
///
/// All must belong to one kernel and one of its loops, at whose head the context stands. Nothing else may write
/// the buffers, or read those that the kernel writes. Code that uses marks has as many as it needs.
pub(super) unsafe fn run(
    pool: &Pool,
    plan: &LoopPlan,
    pass: &Pass<'_>,
    call: Call<'_>,
    context: &mut [u8],
    paused: &mut Option<PausedPass>,
) -> Result<Option<(u64, Vec<u64>)>, Failure> {
    let (code, Range { start: first, end }) = (pass.code, pass.iterations.clone());
    let (granule, finishes) = (u64::from(code.form.granule), matches!(pass.step, Step::Run(_)));
    let mut run = Run {
        call,
        code,
        general: plan.general(),
        pass,
        scans: &plan.order().scans,
        // A total that saturated need not be whole granules, and is never reached.
        total: end - end % granule,
        first,
        partials: Partials::new(if finishes { pass.reductions } else { &[] }, context, first),
        findings: (!finishes).then(Mutex::default),
        context: context.as_mut_ptr(),
        next: Counter(AtomicU64::new(first.next_multiple_of(granule))),
        has_ended: AtomicBool::new(false),
        first_failed: AtomicU64::new(u64::MAX),
        fault: Mutex::new(None),
        waiting: Mutex::default(),
        paused: Mutex::default(),
        has_worked: AtomicBool::new(false),
    };
    match paused.take() {
        Some(paused) => run.restore(paused),
        // Another kind of device may have stopped inside a granule.
        None if first % granule != 0 => {
            let iterations = first..first.next_multiple_of(granule);
            let mut claim = Claim { iterations, next: first, is_ragged: true, ..Claim::default() };
            run.execute(call.buffers, Company::Alone, &mut claim);
        }
        None => {}
    }
    let size = ClaimSize::new(code.form.cost.is_some(), plan.expected_cost(code.form, call.arguments));
    let size = if pass.chain.is_some() { size.within_cache() } else { size };
    if let Some(cost) = run.finish(pool, size).filter(|_| finishes) {
        plan.record_cost(call.arguments, cost);
    }
    *paused = run.pause();
    if paused.is_some() {
        return Ok(None);
    }
    if let Some(failure) = lock(&run.fault).take() {
        return Err(failure);
    }
    run.partials.store(context);
    let findings =
        run.findings.iter().flat_map(|found| std::mem::take(&mut *lock(found)).into_values().flatten());
    let next = pass.chain.map_or(run.next.0.load(Relaxed), |(_, chain)| chain.reached());
    Ok(Some((next, findings.collect())))
}

/// On a cache line of its own, as every claim writes it.
#[repr(align(128))]
struct Counter(AtomicU64);

/// Made only by [`run`], whose contract covers the pointers.
struct Run<'a> {
    call: Call<'a>,
    code: Code<'a>,
    general: Code<'a>,
    context: *mut u8,
    total: u64,
    /// The iterations that earlier runs finished.
    first: u64,
    pass: &'a Pass<'a>,
    /// As in [`kernel_abi::order::Order`].
    scans: &'a [u32],
    partials: Partials<'a>,
    /// If the pass finishes no iteration: each claim's reductions, by its start.
    findings: Option<Mutex<BTreeMap<u64, Vec<u64>>>>,
    next: Counter,
    has_ended: AtomicBool,
    /// Where the earliest call that failed starts. As all before it finish, its `fault` is the plain function's.
    first_failed: AtomicU64,
    fault: Mutex<Option<Failure>>,
    /// The claims that an earlier run left, the first of them last, and those that this one leaves.
    waiting: Mutex<Vec<Claim>>,
    paused: Mutex<Vec<Claim>>,
    has_worked: AtomicBool,
}

// SAFETY: only generated code follows the pointers, and it uses atomics wherever iterations may share a place.
unsafe impl Sync for Run<'_> {}

impl Run<'_> {
    fn restore(&mut self, paused: PausedPass) {
        *self.next.0.get_mut() = paused.next;
        if self.call.settles || paused.fault.is_some() {
            self.total = paused.next;
        }
        if let Some(failure) = paused.fault {
            (self.first_failed, self.fault) = (failure.call.start.into(), Some(failure).into());
        }
        (self.waiting, self.findings) = (paused.claims.into(), paused.findings.map(Mutex::new));
        self.partials.restore(paused.folded);
        self.call.control.progress[0].store(paused.finished, Relaxed);
    }

    /// What is left of the pass, if some claim must go on. None after a fault need.
    fn pause(&self) -> Option<PausedPass> {
        let mut claims = std::mem::take(&mut *lock(&self.paused));
        claims.append(&mut lock(&self.waiting));
        let first_failed = self.first_failed.load(Relaxed);
        claims.retain(|claim| claim.next < first_failed);
        claims.sort_by_key(|claim| std::cmp::Reverse(claim.next));
        (!claims.is_empty()).then(|| PausedPass {
            next: self.next.0.load(Relaxed),
            claims,
            folded: self.partials.take(),
            findings: self.findings.as_ref().map(|found| std::mem::take(&mut *lock(found))),
            fault: lock(&self.fault).clone(),
            finished: self.call.control.progress[0].load(Relaxed),
        })
    }

    /// Works alone while the rest looks short, and then with the pool. Returns the last cost that was measured.
    fn finish(&self, pool: &Pool, mut size: ClaimSize) -> Option<f32> {
        let is_short = |size: &ClaimSize| {
            let left = self.left();
            let is_brief = size.cost().is_some_and(|cost| cost * (left as f32) < WORTH_SHARING);
            self.pass.step == Step::Run(Verdict::Depends)
                || (is_brief || left <= self.unit()) && lock(&self.waiting).len() <= 1
                || pool.threads() == 1
        };
        self.work(&mut size, self.call.buffers, Company::Alone, 1, is_short);
        if self.is_over() {
            return size.cost();
        }

        let histograms = &self.code.form.histograms;
        let copied = histogram::are_worthwhile(histograms, self.call, self.left() / pool.threads() as u64);
        let is_contended = self.code.form.has_atomic_updates && !copied;
        if !is_contended || self.left() < turns::FEWEST_ITERATIONS * pool.threads() as u64 {
            return self.share(pool, size, copied, || true).cost();
        }
        let mut together = size;
        turns::take(|is_together, length| {
            let (began, left) = (Instant::now(), self.left());
            let go_on = || began.elapsed() < length;
            match is_together {
                true => together = self.share(pool, together, false, go_on),
                false => self.work(&mut size, self.call.buffers, Company::Alone, 1, |_| go_on()),
            }
            (!self.is_over()).then(|| left - self.left())
        });
        size.cost()
    }

    /// Works with the pool while `go_on` holds, on copies of the histograms if they are `copied`. Returns some thread's estimate.
    fn share(
        &self,
        pool: &Pool,
        size: ClaimSize,
        copied: bool,
        go_on: impl Fn() -> bool + Sync,
    ) -> ClaimSize {
        let (turn, last) = (Mutex::new(()), Mutex::new(size));
        pool.share(&|| {
            let mut size = size;
            let copies = copied.then(|| Copies::new(&self.code.form.histograms, self.call));
            let buffers = copies.as_ref().map_or(self.call.buffers, |copies| &copies.buffers);
            let company = if copied { Company::OwnHistograms } else { Company::Shared };
            self.work(&mut size, buffers, company, pool.threads(), |_| go_on());
            if let Some(copies) = copies {
                // SAFETY: every thread works on copies, so only these calls touch the real buffers.
                unsafe { copies.fold_back(&turn) };
            }
            if let (Ok(mut last), Some(_)) = (last.try_lock(), size.cost()) {
                *last = size;
            }
        });
        *lock(&last)
    }

    fn is_over(&self) -> bool {
        self.left() == 0 && lock(&self.waiting).is_empty() || self.should_end()
    }

    fn left(&self) -> u64 {
        self.total - self.next.0.load(Relaxed)
    }

    /// Claims end at multiples of this.
    fn unit(&self) -> u64 {
        self.pass.block.or(self.pass.band).unwrap_or(self.code.form.granule.into())
    }

    /// A stop counts only after the first claim, so that every run makes progress.
    fn should_end(&self) -> bool {
        let is_stopped = self.call.control.stop.load(Relaxed) != 0 && self.has_worked.load(Relaxed);
        is_stopped || self.has_ended.load(Relaxed)
    }

    /// Claims and runs iterations while there are any and `go_on` holds.
    fn work(
        &self,
        size: &mut ClaimSize,
        buffers: &[*mut u8],
        company: Company,
        threads: usize,
        go_on: impl Fn(&ClaimSize) -> bool,
    ) {
        let (mut claim, mut may_wait) = (Claim::default(), true);
        while !self.should_end() && go_on(size) {
            let waiting = if may_wait { lock(&self.waiting).pop() } else { None };
            may_wait = waiting.is_some();
            match waiting {
                Some(waiting) => claim = waiting,
                None if let Some(iterations) = self.claim(size, threads) => claim.renew(iterations),
                None => return,
            }
            let (started, length) = (Instant::now(), claim.iterations.end - claim.iterations.start);
            if !self.execute(buffers, company, &mut claim) {
                return;
            }
            if !may_wait {
                size.record(length, started.elapsed());
            }
            self.call.control.progress[0]
                .fetch_add(if self.findings.is_some() { 0 } else { length }, Relaxed);
        }
    }

    fn claim(&self, size: &ClaimSize, threads: usize) -> Option<Range<u64>> {
        let mut end = 0;
        let advance = |start: u64| {
            let wanted = start.saturating_add(size.next(self.total - start, threads));
            end = wanted.checked_next_multiple_of(self.unit()).map_or(self.total, |end| end.min(self.total));
            (start < end).then_some(end)
        };
        let start = self.next.0.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(start..end)
    }

    /// Runs the rest of a claim, and says whether it finished.
    fn execute(&self, buffers: &[*mut u8], company: Company, claim: &mut Claim) -> bool {
        if !self.has_worked.load(Relaxed) {
            self.has_worked.store(true, Relaxed);
        }
        let code = if claim.is_ragged { self.general } else { self.code };
        let unfinished = Unfinished(self, claim.iterations.start);
        let mut chained = Vec::new();
        if let Some((sums, chain)) = self.pass.chain {
            let mut summed = Claim::default();
            summed.renew(claim.iterations.clone());
            let has_sums = self.call_blocks(sums, (buffers, company), chain.stride(), &mut summed, |_, _| {});
            let carries = has_sums.then(|| chain.carries(summed.iterations, summed.results));
            let Some(carries) = carries.flatten() else { return false };
            chained = carries;
        }
        let first = claim.iterations.start;
        let carries = |start: u64, carries: &mut Vec<u64>| match (self.pass.chain, self.pass.block) {
            _ if self.pass.step == Step::Sum => {}
            (_, None) => carries.extend(self.scans.iter().map(|&index| self.partials.so_far(index))),
            (Some((_, chain)), Some(block)) => {
                let number = (start / block - first / block) as usize;
                carries.extend(&chained[number * chain.stride()..][1..chain.stride()]);
            }
            (None, Some(block)) => {
                let number = (start / block - self.first / block) as usize;
                carries.extend(&self.pass.carries[number * self.scans.len()..][..self.scans.len()]);
            }
        };
        if !self.call_blocks(code, (buffers, company), self.pass.results, claim, carries) {
            return false;
        }
        match &self.findings {
            Some(findings) => _ = lock(findings).insert(claim.iterations.start, claim.results.clone()),
            None => self.partials.add(claim.iterations.clone(), &claim.results),
        }
        std::mem::forget(unfinished);
        true
    }

    /// Calls a form that gives so many `results` for each of a claim's remaining blocks, and says whether all finished.
    /// `find_carries` gives the values of the scans before an iteration.
    fn call_blocks(
        &self,
        code: Code<'_>,
        (buffers, company): (&[*mut u8], Company),
        results: usize,
        claim: &mut Claim,
        find_carries: impl Fn(u64, &mut Vec<u64>),
    ) -> bool {
        let (control, mut carries) = (self.call.control, Vec::new());
        while claim.next < claim.iterations.end {
            let frame = Frame {
                arguments: self.call.arguments.as_ptr(),
                buffers: buffers.as_ptr(),
                context: self.context,
                stop: &control.stop,
                pause: &control.stop,
                paused: &mut claim.state,
                progress: &control.progress,
            };
            let (start, rest) = (claim.next, claim.iterations.end - claim.next);
            let end = start + self.pass.block.map_or(rest, |block| rest.min(block - start % block));
            let earlier = claim.results.len();
            claim.results.resize(earlier + results, 0);
            let partials = claim.results[earlier..].as_mut_ptr();
            let ((marks, epoch), first_failed) = (self.pass.marks, &raw const self.first_failed);
            carries.clear();
            find_carries(start, &mut carries);
            let carries = carries.as_mut_ptr();
            let (halves, halting) = self.pass.halves;
            let iterations = Iterations {
                start,
                end,
                partials,
                company,
                first_failed,
                marks,
                epoch,
                carries,
                halves,
                halting,
            };
            // SAFETY: these iterations are this thread's alone, in whole granules of a form whose guard holds. Any state
            // is from a call of that form with them.
            if let Err(fault) = unsafe { (code.function)(&frame, &iterations) } {
                let mut earliest = lock(&self.fault);
                if start < self.first_failed.fetch_min(start, Relaxed) {
                    *earliest = Some(Failure { fault, call: start..end });
                }
                return false;
            }
            if is_paused(&claim.state) {
                claim.results.truncate(earlier);
                lock(&self.paused).push(std::mem::take(claim));
                return false;
            }
            claim.next = end;
        }
        true
    }
}

/// Ends the run when the claim that starts here is left by a pause, a fault or a panic, so that no thread waits for its results.
struct Unfinished<'a, 'b>(&'a Run<'b>, u64);

impl Drop for Unfinished<'_, '_> {
    fn drop(&mut self) {
        self.0.has_ended.store(true, Relaxed);
        self.0.partials.abandon();
        self.0.pass.chain.into_iter().for_each(|(_, chain)| chain.break_at(self.1));
    }
}
