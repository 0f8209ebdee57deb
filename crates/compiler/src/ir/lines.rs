//! Which line of the source each statement came from, for profilers.
//!
//! Statements hold no line, so that no pass need carry one. A variable has the line that was current when it was made, and
//! checks, stores to buffers and later assignments are looked up in tables. Any other statement goes with the one before.

use super::{Area, Function, Memory, Place, Statement};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A line of source.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Line {
    /// An index into [`Lines::files`].
    pub file: u32,
    /// Counted from 1, or 0 if it is not known.
    pub number: u32,
}

/// Where a variable was declared. Any two are equal, since lines are no part of a function's meaning.
#[derive(Clone, Copy, Debug, Default)]
pub struct Origin {
    line: Line,
    is_reassigned: bool,
}

/// What a function knows of its source. Any two are equal.
#[derive(Clone, Debug, Default)]
pub struct Lines {
    /// What new variables get. Between passes it is the line of the kernel, or of the parallel loop.
    pub current: Line,
    tables: Arc<Tables>,
}

#[derive(Clone, Debug, Default)]
struct Tables {
    files: Vec<String>,
    /// By fault site.
    checks: FxHashMap<u32, Line>,
    /// In order: each line, with that of the statement before it.
    writes: FxHashMap<Written, Vec<[Line; 2]>>,
    /// That of the statement which was noted last.
    latest: Line,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
enum Written {
    Buffer(u32),
    /// The variables that were declared on this line.
    Variables(Line),
}

impl PartialEq for Origin {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl PartialEq for Lines {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl Origin {
    /// The line of the declaration.
    pub fn line(self) -> Line {
        self.line
    }
}

impl Lines {
    /// The paths of the source files, as rustc was given them.
    pub fn files(&self) -> &[String] {
        &self.tables.files
    }

    /// That of a variable which is made now.
    pub(crate) fn origin(&self) -> Origin {
        Origin { line: self.current, is_reassigned: false }
    }

    /// Makes this the current line.
    pub(crate) fn enter(&mut self, path: String, number: u32) {
        let file = self.files().iter().position(|known| *known == path).unwrap_or_else(|| {
            Arc::make_mut(&mut self.tables).files.push(path);
            self.files().len() - 1
        });
        self.current = Line { file: file as u32, number };
    }

    fn add_write(&mut self, written: Written, lines: [Line; 2]) {
        let writes = Arc::make_mut(&mut self.tables).writes.entry(written).or_default();
        if let Err(place) = writes.binary_search(&lines) {
            writes.insert(place, lines);
        }
    }
}

impl Function {
    /// Records that a statement of the source stands on the current line.
    pub(crate) fn note_line(&mut self, statement: &Statement) {
        let line = self.lines.current;
        let before = std::mem::replace(&mut Arc::make_mut(&mut self.lines.tables).latest, line);
        match *statement {
            Statement::Check { site, .. } => {
                _ = Arc::make_mut(&mut self.lines.tables).checks.insert(site, line)
            }
            Statement::Assign(variable, _) | Statement::Reduce(variable, ..) => {
                let origin = &mut self.variables[variable.0 as usize].origin;
                if origin.line != line {
                    origin.is_reassigned = true;
                    [[origin.line; 2], [line, before]]
                        .into_iter()
                        .for_each(|at| self.lines.add_write(Written::Variables(origin.line), at));
                }
            }
            _ => stored_buffer(statement)
                .into_iter()
                .for_each(|buffer| self.lines.add_write(buffer, [line, before])),
        }
    }

    /// The line of a statement that follows one on line `previous`. Of several that write the same, it is the one that
    /// did so in the source, or else the next.
    pub fn line_of(&self, statement: &Statement, previous: Line) -> Line {
        let next_write = |written| {
            let writes = self.lines.tables.writes.get(&written)?;
            let same = writes.iter().find(|[_, before]| *before == previous);
            same.or_else(|| writes.iter().find(|[line, _]| *line >= previous))
                .or(writes.last())
                .map(|[line, _]| *line)
        };
        let variable = match statement {
            Statement::Assign(variable, _)
            | Statement::Reduce(variable, ..)
            | Statement::For { counter: variable, .. }
            | Statement::Atomic { result: Some(variable), .. } => Some(variable),
            Statement::LoadWords { words, .. } => words.first(),
            _ => None,
        };
        let line = match (variable.map(|&variable| self[variable].origin), statement) {
            (Some(Origin { line, is_reassigned: true }), _) => next_write(Written::Variables(line)),
            (Some(origin), _) => Some(origin.line),
            (None, Statement::Check { site, .. }) => self.lines.tables.checks.get(site).copied(),
            (None, _) => stored_buffer(statement).and_then(next_write),
        };
        line.unwrap_or(previous)
    }

    /// Makes a statement's line the current one.
    pub(crate) fn follow(&mut self, statement: &Statement) {
        self.lines.current = self.line_of(statement, self.lines.current);
    }
}

fn stored_buffer(statement: &Statement) -> Option<Written> {
    match statement {
        Statement::Store(Place { memory: Memory::Area(Area::Buffer(buffer)), .. }, _)
        | Statement::Update(Place { memory: Memory::Area(Area::Buffer(buffer)), .. }, ..) => {
            Some(Written::Buffer(*buffer))
        }
        _ => None,
    }
}
