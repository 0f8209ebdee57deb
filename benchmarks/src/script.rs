//! A peer in Python, which runs as a process of its own. `python/peer.py` gives the interface.

use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use tempfile::TempDir;

pub struct Script {
    /// It ends once its input is closed.
    process: Child,
    answers: BufReader<ChildStdout>,
    kernels: Vec<String>,
    /// Triton reads a kernel's source when it is first run.
    _folder: TempDir,
}

impl Script {
    /// Runs `source` with the `python3` on `PATH`, and waits until it is ready.
    pub fn start(source: &str) -> Result<Self> {
        let folder = tempfile::tempdir()?;
        for (file, text) in [("peer.py", include_str!("../python/peer.py")), ("main.py", source)] {
            std::fs::write(folder.path().join(file), text)?;
        }
        let mut command = Command::new("python3");
        command.arg(folder.path().join("main.py")).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = command.spawn().context("cannot run python3")?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        let mut script = Self { process, answers, kernels: Vec::new(), _folder: folder };
        script.kernels = script.line()?.split_whitespace().map(str::to_owned).collect();
        Ok(script)
    }

    fn line(&mut self) -> Result<String> {
        let mut line = String::new();
        ensure!(self.answers.read_line(&mut line)? > 0, "python3 ended with {}", self.process.wait()?);
        Ok(line)
    }

    /// As [`crate::peer::Peer::run`].
    pub fn run(
        &mut self,
        name: &str,
        buffers: &[&[u8]],
        numbers: &[usize],
        output: Option<&mut [u8]>,
        count: usize,
    ) -> Result<Option<Vec<f64>>> {
        if !self.kernels.iter().any(|kernel| kernel == name) {
            return Ok(None);
        }
        let numbers: String = numbers.iter().map(|number| format!(" {number}")).collect();
        let sizes: String = buffers.iter().map(|buffer| format!(" {}", buffer.len())).collect();
        let requests = self.process.stdin.as_mut().context("python3 has ended")?;
        writeln!(requests, "{name} {count} {}{numbers} |{sizes}", output.is_some())?;
        buffers.iter().try_for_each(|buffer| requests.write_all(buffer))?;
        let answer = self.line()?;
        ensure!(!answer.starts_with("error"), "{}", answer.trim());
        self.answers.read_exact(output.unwrap_or_default())?;
        Ok(Some(answer.split_whitespace().map(str::parse).collect::<Result<_, _>>()?))
    }
}
