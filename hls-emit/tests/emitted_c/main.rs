//! Compiles and runs the emitted C, and compares it with the interpreter.

mod floats;
mod harness;
mod lines;
mod meaning;
mod reset;
mod shell;
mod widths;
