//! Running Vitis HLS and Vivado. A step is skipped if it has run on the same inputs before.

use crate::Error;
use hls_emit::{BASELINE, BLANK_CORE, REGISTER_HEADER};
use kernel_abi::fpga::{Shell, files};
use sha2::{Digest, Sha256};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// In a form's folder once Vitis has run there.
pub(super) const STAMP: &str = "hls.stamp";
/// Each full bitstream takes Vivado minutes.
const MOST_FULL_BITSTREAMS: usize = 64;

/// How far to go. Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Goal {
    Hls,
    Bitstreams,
    Full,
}

/// The commands that run a Tcl script, up to the script's path.
pub(super) struct Tools {
    pub vitis: Vec<OsString>,
    pub vivado: Vec<OsString>,
}

impl Goal {
    pub fn parse(text: &str) -> Result<Self, Error> {
        match text.trim().to_lowercase().as_str() {
            "hls" => Ok(Self::Hls),
            "bitstreams" => Ok(Self::Bitstreams),
            "full" => Ok(Self::Full),
            _ => Err(Error::new(format!(
                "{} must be `hls`, `bitstreams` or `full`, not {text:?}",
                super::BUILD_VARIABLE
            ))),
        }
    }
}

impl Default for Tools {
    fn default() -> Self {
        let words = |command: &str| command.split(' ').map(Into::into).collect();
        Self { vitis: words("vitis_hls -f"), vivado: words("vivado -nojournal -nolog -mode batch -source") }
    }
}

/// One run of one script.
struct Step<'a> {
    /// The script's name in `tcl`, which also names the log and the stamp.
    script: &'a str,
    /// Where it runs.
    folder: &'a Path,
    arguments: Vec<PathBuf>,
    /// What it depends on, besides the scripts and the shared headers.
    inputs: Vec<PathBuf>,
    outputs: Vec<PathBuf>,
}

pub(super) fn build(
    tools: &Tools,
    root: &Path,
    shell: &Shell,
    kernels: &[PathBuf],
    goal: Goal,
) -> Result<(), Error> {
    let fitting = || kernels.iter().filter(|kernel| !kernel.join(files::REFUSAL).exists());
    let generated = fitting().filter(|kernel| !kernel.join(files::OWN).exists());
    let forms: Vec<PathBuf> = generated.map(|kernel| files::generated_form(kernel, shell.stop).0).collect();
    let baselines = fitting().map(|kernel| kernel.join(BASELINE)).filter(|_| shell.baseline);
    let combinations =
        (forms.len() + 1).checked_pow(shell.regions).filter(|&count| count - 1 <= MOST_FULL_BITSTREAMS);
    if goal == Goal::Full && combinations.is_none() {
        return Err(Error::new(format!(
            "{} kernels in {} regions need more than {MOST_FULL_BITSTREAMS} full bitstreams; build `bitstreams`, \
             with which a full reconfiguration loads the shell and then each region",
            forms.len(),
            shell.regions
        )));
    }

    let blank = root.join(BLANK_CORE);
    for form in forms.iter().cloned().chain(baselines).chain((goal > Goal::Hls).then(|| blank.clone())) {
        let header = form.join(REGISTER_HEADER);
        let inputs = [files::SOURCE, files::CONTEXT_HEADER].map(|name| form.join(name));
        let inputs = inputs.into_iter().filter(|input| input.exists()).collect();
        Step { script: "hls", folder: &form, arguments: Vec::new(), inputs, outputs: vec![header.clone()] }
            .run(&tools.vitis, root)?;
        let text = fs::read_to_string(&header).map_err(Error::cannot("read", &header))?;
        hls_emit::check_register_header(&text, shell).map_err(|reason| {
            Error::new(format!("Vitis made another register map, in {}: {reason}", header.display()))
        })?;
    }
    if goal == Goal::Hls {
        return Ok(());
    }

    let shell_bitstream = root.join(files::SHELL_BITSTREAM);
    let folder = shell_bitstream.parent().expect("it is in a folder");
    // Routing the shell again gives it a new number, and all that was placed into it must follow.
    let routing = folder.join("routing.txt");
    let outputs = vec![shell_bitstream.clone(), routing.clone()];
    Step { script: "shell", folder, arguments: Vec::new(), inputs: vec![blank.join(STAMP)], outputs }
        .run(&tools.vivado, root)?;
    for form in &forms {
        let outputs =
            (0..shell.regions as usize).map(|region| form.join(files::partial_bitstream(region))).collect();
        let inputs = vec![routing.clone(), form.join(STAMP)];
        Step { script: "partial", folder: form, arguments: vec![form.clone()], inputs, outputs }
            .run(&tools.vivado, root)?;
    }
    for number in 1..combinations.filter(|_| goal == Goal::Full).unwrap_or(0) {
        let digit = |region| number / (forms.len() + 1).pow(region) % (forms.len() + 1);
        let chosen: Vec<_> =
            (0..shell.regions).map(|region| Some(forms[digit(region).checked_sub(1)?].as_path())).collect();
        let output = root.join(files::full_bitstream(&chosen));
        let cores = chosen.iter().map(|form| form.unwrap_or(&blank));
        let inputs = cores.clone().map(|core| core.join(STAMP)).chain([routing.clone()]).collect();
        let arguments = [output.clone()].into_iter().chain(cores.map(Into::into)).collect();
        let folder = output.parent().expect("it is in a folder");
        Step { script: "full", folder, arguments, inputs, outputs: vec![output.clone()] }
            .run(&tools.vivado, root)?;
    }
    Ok(())
}

impl Step<'_> {
    fn key(&self, root: &Path) -> Result<String, Error> {
        let mut inputs = self.inputs.clone();
        for folder in ["tcl", files::INCLUDE].map(|name| root.join(name)) {
            inputs.extend(
                folder
                    .read_dir()
                    .map_err(Error::cannot("read", &folder))?
                    .flatten()
                    .map(|entry| entry.path()),
            );
        }
        inputs.sort();
        let mut hash = Sha256::new();
        for input in inputs {
            hash.update(Sha256::digest(fs::read(&input).map_err(Error::cannot("read", &input))?));
        }
        Ok(format!("{:x}\n", hash.finalize()))
    }

    fn run(&self, tool: &[OsString], root: &Path) -> Result<(), Error> {
        let [stamp, log] =
            ["stamp", "log"].map(|extension| self.folder.join(format!("{}.{extension}", self.script)));
        let key = self.key(root)?;
        let has_outputs = || self.outputs.iter().all(|output| output.exists());
        if has_outputs() && fs::read_to_string(&stamp).is_ok_and(|old| old == key) {
            return Ok(());
        }
        // Nothing from an earlier run may pass for this one's.
        for old in self.outputs.iter().chain([&stamp]).filter(|old| old.exists()) {
            fs::remove_file(old).map_err(Error::cannot("remove", old))?;
        }
        let open = fs::create_dir_all(self.folder).and_then(|()| fs::File::create(&log));
        let (out, error) =
            open.and_then(|file| Ok((file.try_clone()?, file))).map_err(Error::cannot("write", &log))?;
        let mut command = Command::new(&tool[0]);
        command.args(&tool[1..]).arg(root.join("tcl").join(format!("{}.tcl", self.script)));
        if !self.arguments.is_empty() {
            command.arg("-tclargs").args(&self.arguments);
        }
        let name = tool[0].display();
        let status = command.current_dir(self.folder).stdin(Stdio::null()).stdout(out).stderr(error).status();
        let status = status.map_err(|cause| {
            Error::new(format!(
                "cannot run `{name}` ({cause}); source AMD's settings64.sh, or unset {}",
                super::BUILD_VARIABLE
            ))
        })?;
        if !status.success() || !has_outputs() {
            let text = String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()).into_owned();
            let reason = text
                .lines()
                .find(|line| line.starts_with("ERROR"))
                .or(text.lines().last())
                .unwrap_or_default();
            return Err(Error::new(format!("`{name}` failed ({status}); see {}: {reason}", log.display())));
        }
        fs::write(&stamp, key).map_err(Error::cannot("write", &stamp))
    }
}
