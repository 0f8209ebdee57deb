//! Running Vitis HLS and Vivado. A step is skipped if it has run on the same inputs before, and its outputs are whole.

use super::routed::RoutedShell;
use crate::Error;
use crate::output::remove;
use hls_emit::{BASELINE, BLANK_CORE, REGISTER_HEADER};
use kernel_abi::fpga::{Language, Shell, files};
use sha2::{Digest, Sha256};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

/// In a form's folder once it holds a packaged core, of the C or of the Verilog.
const STAMPS: [&str; 2] = ["hls.stamp", "package.stamp"];
const PACKAGE: &str = "hls/solution/impl/ip/component.xml";
/// Each full bitstream takes Vivado minutes.
const MOST_FULL_BITSTREAMS: usize = 64;

/// How far to go. Each includes the one before.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Goal {
    Hls,
    Bitstreams,
    Full,
}

/// A command that runs a Tcl script, up to the script's path.
type Tool = Vec<OsString>;

/// For each tool, the commands that its releases have. The first that is installed runs.
pub(super) struct Tools {
    pub vitis: Vec<Tool>,
    pub vivado: Vec<Tool>,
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
        Self {
            vitis: vec![words("vitis_hls -f"), words("vitis-run --mode hls --tcl")],
            vivado: vec![words("vivado -nojournal -nolog -mode batch -source")],
        }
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

/// Whether a vendor's tool has run in a form's folder.
pub(super) fn has_run_in(form: &Path) -> bool {
    STAMPS.iter().any(|stamp| form.join(stamp).exists())
}

fn synthesise_c(tools: &Tools, root: &Path, shell: &Shell, form: &Path) -> Result<(), Error> {
    let header = form.join(REGISTER_HEADER);
    let inputs = [files::SOURCE, files::CONTEXT_HEADER].map(|name| form.join(name));
    let inputs = inputs.into_iter().filter(|input| input.exists()).collect();
    Step { script: "hls", folder: form, arguments: Vec::new(), inputs, outputs: vec![header.clone()] }
        .run(&tools.vitis, root)?;
    let text = fs::read_to_string(&header).map_err(Error::cannot("read", &header))?;
    hls_emit::check_register_header(&text, shell).map_err(|reason| {
        Error::new(format!("Vitis made another register map, in {}: {reason}", header.display()))
    })
}

fn package_verilog(tools: &Tools, root: &Path, form: &Path) -> Result<(), Error> {
    let mut inputs = paths_in(&root.join(files::VERILOG_LIBRARY))?;
    inputs.push(form.join(files::VERILOG));
    Step { script: "package", folder: form, arguments: Vec::new(), inputs, outputs: vec![form.join(PACKAGE)] }
        .run(&tools.vivado, root)
}

/// In order.
fn paths_in(folder: &Path) -> Result<Vec<PathBuf>, Error> {
    let entries = folder.read_dir().map_err(Error::cannot("read", folder))?;
    let mut paths: Vec<_> = entries.flatten().map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

pub(super) fn build(
    tools: &Tools,
    root: &Path,
    shell: &Shell,
    routed: &RoutedShell,
    kernels: &[PathBuf],
    goal: Goal,
) -> Result<(), Error> {
    let is_verilog = shell.language == Language::Verilog;
    let stamp = STAMPS[usize::from(is_verilog)];
    let lacks_source = |kernel: &Path| {
        is_verilog && !files::generated_form(kernel, shell.stop).0.join(files::VERILOG).exists()
    };
    let fitting =
        || kernels.iter().filter(|kernel| !kernel.join(files::REFUSAL).exists() && !lacks_source(kernel));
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
        match shell.language {
            Language::C => synthesise_c(tools, root, shell, &form)?,
            Language::Verilog => package_verilog(tools, root, &form)?,
        }
    }
    if goal == Goal::Hls {
        return Ok(());
    }

    let folder = root.join(files::SHELL_FOLDER);
    if !routed.restore(&folder)? {
        let outputs = RoutedShell::FILES.map(|name| folder.join(name)).into();
        Step { script: "shell", folder: &folder, arguments: Vec::new(), inputs: Vec::new(), outputs }
            .run_anew(&tools.vivado, root)?;
        routed.keep(&folder)?;
    }
    // Each routing of the shell has a new number, and all that was placed into it must follow.
    let routing = folder.join(RoutedShell::ROUTING);
    for form in &forms {
        let outputs =
            (0..shell.regions as usize).map(|region| form.join(files::partial_bitstream(region))).collect();
        let inputs = vec![routing.clone(), form.join(stamp)];
        Step { script: "partial", folder: form, arguments: vec![form.clone()], inputs, outputs }
            .run(&tools.vivado, root)?;
    }
    for number in 1..combinations.filter(|_| goal == Goal::Full).unwrap_or(0) {
        let digit = |region| number / (forms.len() + 1).pow(region) % (forms.len() + 1);
        let chosen: Vec<_> =
            (0..shell.regions).map(|region| Some(forms[digit(region).checked_sub(1)?].as_path())).collect();
        let output = root.join(files::full_bitstream(&chosen));
        let cores = chosen.iter().map(|form| form.unwrap_or(&blank));
        let inputs = cores.clone().map(|core| core.join(stamp)).chain([routing.clone()]).collect();
        let arguments = [output.clone()].into_iter().chain(cores.map(Into::into)).collect();
        let folder = output.parent().expect("it is in a folder");
        Step { script: "full", folder, arguments, inputs, outputs: vec![output.clone()] }
            .run(&tools.vivado, root)?;
    }
    Ok(())
}

impl Step<'_> {
    fn own_file(&self, extension: &str) -> PathBuf {
        self.folder.join(format!("{}.{extension}", self.script))
    }

    /// A hash of all that the step reads and writes, so that one whose output was damaged runs again.
    fn key(&self, root: &Path) -> Result<String, Error> {
        let paths = [paths_in(&root.join(files::INCLUDE))?, paths_in(&root.join("tcl"))?].concat();
        let mut hash = Sha256::new();
        for path in paths.iter().chain(&self.inputs).chain(&self.outputs) {
            hash.update(Sha256::digest(fs::read(path).map_err(Error::cannot("read", path))?));
        }
        Ok(format!("{:x}\n", hash.finalize()))
    }

    fn run(&self, tools: &[Tool], root: &Path) -> Result<(), Error> {
        let stamp = self.own_file("stamp");
        if fs::read_to_string(&stamp).is_ok_and(|old| self.key(root).is_ok_and(|key| key == old)) {
            return Ok(());
        }
        remove(&stamp).map_err(Error::cannot("remove", &stamp))?;
        self.run_anew(tools, root)?;
        fs::write(&stamp, self.key(root)?).map_err(Error::cannot("write", &stamp))
    }

    fn run_anew(&self, tools: &[Tool], root: &Path) -> Result<(), Error> {
        // Nothing from an earlier run may pass for this one's.
        self.outputs.iter().try_for_each(|old| remove(old).map_err(Error::cannot("remove", old)))?;
        let log = self.own_file("log");
        for tool in tools {
            let open = fs::create_dir_all(self.folder).and_then(|()| fs::File::create(&log));
            let (out, error) =
                open.and_then(|file| Ok((file.try_clone()?, file))).map_err(Error::cannot("write", &log))?;
            let mut command = Command::new(&tool[0]);
            command.args(&tool[1..]).arg(root.join("tcl").join(format!("{}.tcl", self.script)));
            if !self.arguments.is_empty() {
                command.arg("-tclargs").args(&self.arguments);
            }
            let name = tool[0].display();
            let status = match command
                .current_dir(self.folder)
                .stdin(Stdio::null())
                .stdout(out)
                .stderr(error)
                .status()
            {
                Err(cause) if cause.kind() == io::ErrorKind::NotFound => continue,
                status => status.map_err(Error::cannot("run", Path::new(&tool[0])))?,
            };
            if status.success() && self.outputs.iter().all(|output| output.exists()) {
                return Ok(());
            }
            let text = String::from_utf8_lossy(&fs::read(&log).unwrap_or_default()).into_owned();
            let reason = text
                .lines()
                .find(|line| line.starts_with("ERROR"))
                .or(text.lines().last())
                .unwrap_or_default();
            return Err(Error::new(format!("`{name}` failed ({status}); see {}: {reason}", log.display())));
        }
        let names: Vec<_> = tools.iter().map(|tool| format!("`{}`", tool[0].display())).collect();
        Err(Error::new(format!(
            "cannot find {}; source AMD's settings64.sh, or unset {}",
            names.join(" or "),
            super::BUILD_VARIABLE
        )))
    }
}
