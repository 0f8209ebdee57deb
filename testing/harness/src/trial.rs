//! The runs of one call on one target.

use crate::argument::{Argument, Scalars, Uploader, scalars_of};
use crate::compare::{Outcome, Returned};
use crate::disturb::disturb;
use crate::{Panic, Target, interpreted};
use kernel_runtime::{Error, Launch};
use std::sync::atomic::Ordering;

/// The macro's loop asks it whether to launch, and gives it each launch.
pub struct Trial<'a> {
    target: &'a Target,
    name: &'static str,
    source: &'static str,
    returned: Returned,
    /// What the last launch returned, until its buffers have been compared too.
    unjudged: Option<Result<Vec<u64>, Error>>,
    /// The outcome of the first launch, which is never disturbed.
    calm: Option<Outcome>,
}

impl<'a> Trial<'a> {
    /// A trial of the kernel `name` in `source`, whose plain function has just given `expected`.
    pub fn new<R: Scalars>(
        target: &'a Target,
        name: &'static str,
        source: &'static str,
        expected: &Result<R, Panic>,
    ) -> Self {
        let returned = expected.as_ref().map(|value| scalars_of(value)).map_err(Panic::clone);
        Self { target, name, source, returned, unjudged: None, calm: None }
    }

    /// Judges the last launch, and if another is wanted gives the arguments fresh buffers.
    #[track_caller]
    pub fn wants_launch(&mut self, arguments: &mut [&mut dyn Argument]) -> bool {
        match self.judge(arguments) {
            Ok(false) => false,
            Ok(true) => {
                let (runtime, device) = self.target.device().expect("only devices launch");
                // A stop is aimed at the run, which may be far shorter than the transfers.
                let uploader = Uploader(runtime, self.calm.is_some().then_some(device));
                arguments.iter_mut().for_each(|argument| argument.upload(uploader));
                true
            }
            Err(difference) => panic!("`{}` on {}: {difference}", self.name, self.target.name),
        }
    }

    fn judge(&mut self, arguments: &[&mut dyn Argument]) -> Result<bool, String> {
        let forms: Vec<_> = arguments.iter().map(|argument| argument.form()).collect();
        let target = self.target;
        let compare = |outcome: &Outcome| target.allowances.compare(outcome, &self.returned, &forms);
        if target.route.is_empty() {
            let stops = interpreted::check(self.source, self.name, &forms, target.every_pass, &compare)?;
            target.stops.fetch_add(stops, Ordering::Relaxed);
            return Ok(false);
        }
        let outcome = match self.unjudged.take() {
            None => {
                // Flushing may change anything that follows from it, so there is nothing to compare with.
                let left_out =
                    target.skips_subnormals && interpreted::meets_subnormal(self.source, self.name, &forms);
                target.left_out.fetch_add(left_out.into(), Ordering::Relaxed);
                return Ok(!left_out);
            }
            Some(Ok(results)) => {
                Ok((results, arguments.iter().map(|argument| argument.download()).collect()))
            }
            Some(Err(Error::Fault { kernel, file, line, message, .. })) if kernel == self.name => {
                Err(Panic { file, line, message })
            }
            Some(Err(error)) => return Err(error.to_string()),
        };
        let Some(calm) = &self.calm else {
            compare(&outcome)?;
            self.calm = Some(outcome);
            return Ok(target.disturbance.is_some());
        };
        compare(&outcome).map_err(|difference| format!("with stops, {difference}"))?;
        if target.route.len() == 1
            && outcome.is_ok()
            && outcome != *calm
            && !target.allowances.ulps.is_empty()
        {
            return Err("its floats have other bits when it is stopped than when it is not".into());
        }
        Ok(false)
    }

    /// Runs a launch to its end.
    pub fn run<R: Scalars>(&mut self, launch: Launch<'_, R>) {
        let target = self.target;
        let (runtime, _) = target.device().expect("only devices launch");
        let result = runtime.submit(launch.on(&target.route[0])).and_then(|task| {
            if let (Some(seed), Some(_)) = (target.disturbance, &self.calm) {
                target.stops.fetch_add(disturb(&task, &target.route, seed), Ordering::Relaxed);
            }
            task.wait()
        });
        self.unjudged = Some(result.map(|value| bits_of(&value)));
    }
}

fn bits_of(value: &dyn Scalars) -> Vec<u64> {
    scalars_of(value).into_iter().map(|(_, bits)| bits).collect()
}
