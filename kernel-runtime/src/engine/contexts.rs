//! How far a task has come: the contexts of its steps, and the first step that is not done.

use crate::Progress;
use crate::element::bytes_of;
use crate::work::Work;
use kernel_abi::context;
use kernel_abi::halves::Halves;

pub(crate) struct Contexts {
    /// Of all steps, end to end.
    pub words: Vec<u64>,
    /// The iterations of the first step that is not done which have stopped at a checkpoint.
    pub halves: Halves,
    /// The first step that is not done.
    pub step: usize,
    /// Where its context begins.
    first_word: usize,
}

impl Contexts {
    pub fn new(words: Vec<u64>) -> Self {
        Self { words, halves: Halves::default(), step: 0, first_word: 0 }
    }

    /// The context of the first step that is not done, if there is one.
    pub fn current(&self, work: &Work) -> Option<&[u64]> {
        work.steps.get(self.step).map(|step| &self.words[self.first_word..][..step.context_words()])
    }

    /// The contexts from that one on.
    pub fn rest(&mut self) -> &mut [u64] {
        &mut self.words[self.first_word..]
    }

    /// Moves past the steps that a run has finished.
    pub fn skip_done(&mut self, work: &Work) {
        while let Some(done) =
            self.current(work).filter(|words| context::position(bytes_of(words)) == context::DONE)
        {
            self.first_word += done.len();
            self.step += 1;
        }
    }

    pub fn has_begun(&self, work: &Work) -> bool {
        self.step > 0 || self.current(work).is_some_and(|words| words.iter().any(|&word| word != 0))
    }

    /// That of the parallel loop at which it stands, if it stands at one.
    pub fn progress(&self, work: &Work) -> Option<Progress> {
        let context = bytes_of(self.current(work)?);
        let layout = &work.steps[self.step].kernel.info().context;
        let at = &layout.loops[layout.loop_at(context::position(context))?];
        Some(Progress {
            finished: at.finished(context).saturating_sub(self.halves.count(context)),
            total: at.total(context),
        })
    }
}
