//! Prompts beside the background job, and the job across signals and devices.

use crate::fixture::{Folder, assert_close, numbers};
use crate::refusals::refuses;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;
use std::time::Duration;

const STYLE: [&str; 3] = ["--greedy", "--tokens", "3"];

/// Serves one prompt, waits, and sends SIGTERM. Gives the tokens that were scored, unless that was all of them.
fn interrupt(folder: &Folder, device: &str, wait: Duration) -> Option<usize> {
    let (answer, mut command) = (folder.run(&[&STYLE[..], &["Once"]].concat()), folder.command(device));
    command.args(["serve", "text"]).args(STYLE);
    let mut server =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    writeln!(server.stdin.as_ref().unwrap(), "Once").unwrap();
    let mut found = vec![0; answer.len()];
    server.stdout.as_mut().unwrap().read_exact(&mut found).unwrap();
    assert_eq!(found, answer.as_bytes());
    std::thread::sleep(wait);
    // SAFETY: the process is this test's child, and has not been waited for.
    assert_eq!(unsafe { libc::kill(server.id() as i32, libc::SIGTERM) }, 0);
    let lines: Vec<_> = BufReader::new(server.stderr.take().unwrap()).lines().map(Result::unwrap).collect();
    let scored =
        lines.iter().find_map(|line| line.strip_prefix("saved after ")?.split(' ').next()?.parse().ok());
    assert_eq!(server.wait().unwrap().code(), Some(if scored.is_some() { 75 } else { 0 }), "{lines:?}");
    scored
}

/// The tokens scored after each of four runs, unless the job ended meanwhile.
fn carry_between(folder: &Folder, gpu: &str) -> Option<[usize; 4]> {
    let (mut first, mut wait) = (0, Duration::from_millis(50));
    while first == 0 {
        (first, wait) = (interrupt(folder, gpu, wait)?, 2 * wait);
    }
    let second = interrupt(folder, "cpu", Duration::from_millis(100))?;
    Some([first, second, interrupt(folder, gpu, Duration::ZERO)?, interrupt(folder, "cpu", Duration::ZERO)?])
}

/// Every other run is on the device that `LLM_DEVICE` names, or the CPU. Lavapipe would compile for a minute at each start.
#[test]
fn a_job_goes_on_after_sigterm() {
    let (folder, gpu) = (Folder::new(), std::env::var("LLM_DEVICE").unwrap_or("cpu".into()));
    let mut random = fastrand::Rng::with_seed(3);
    let mut attempt = |length| {
        let text: String = (0..length).map(|_| random.alphabetic()).collect();
        folder.write("text", &text);
        Some((text, carry_between(&folder, &gpu)?))
    };
    let (text, scored) = [40_000, 400_000, 4_000_000].into_iter().find_map(&mut attempt).unwrap();
    assert!(scored.is_sorted(), "{scored:?}");

    refuses(&folder, &["serve", "text", "--batch", "3"], &[".snapshot is of another"]);
    folder.write("text", text.replacen('a', "b", 1));
    refuses(&folder, &["serve", "text"], &[".snapshot is of another"]);
    folder.write("text", &text);

    folder.run(&["serve", "text"]);
    folder.run(&["serve", "text", "--out", "undisturbed"]);
    let losses = numbers(&folder.path("text.losses"));
    assert_eq!(losses.len(), text.len());
    assert_close(&losses, &numbers(&folder.path("undisturbed")), 1e-4);
    let mut files = folder.path("").read_dir().unwrap().map(|entry| entry.unwrap().path());
    assert!(files.all(|file| file.extension().is_none_or(|extension| extension != "snapshot")));
}

#[test]
fn line_ends_change_nothing_and_a_bad_line_ends_nothing() {
    let folder = Folder::new();
    folder.write("plain", "One line.\nAnother.\n");
    folder.run(&["serve", "plain"]);
    folder.write("text", "\u{feff}One line.\r\nAnother.\r\n");
    folder.write("input", [&b"\xef\xbb\xbfOnce\r\n\r\n\xff\n"[..], &[b'a'; 49], b"\nTwice"].concat());
    let input = std::fs::File::open(folder.path("input")).unwrap();
    let output = folder.command("cpu").args(["serve", "text"]).args(STYLE).stdin(input).output().unwrap();
    let errors = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{errors}");
    assert!(["is empty", "UTF-8", "49 tokens"].iter().all(|cause| errors.contains(cause)), "{errors}");
    assert_eq!(output.stdout, folder.run(&[&STYLE[..], &["Once", "Twice"]].concat()).as_bytes());
    assert_eq!(numbers(&folder.path("text.losses")), numbers(&folder.path("plain.losses")));
}
