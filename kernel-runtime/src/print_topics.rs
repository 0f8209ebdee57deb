//! What `KERNEL_PRINT` asks for.

use crate::Error;
use std::sync::LazyLock;

/// Something that can be printed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    Ir,
    Ptx,
    Spirv,
    Hls,
    Launch,
}

static TOPICS: LazyLock<Result<Vec<Topic>, Error>> =
    LazyLock::new(|| parse(&std::env::var_os("KERNEL_PRINT").unwrap_or_default().to_string_lossy()));

fn parse(list: &str) -> Result<Vec<Topic>, Error> {
    let topic = |item: &str| match &*item.to_ascii_lowercase() {
        "ir" => Ok(Topic::Ir),
        "ptx" => Ok(Topic::Ptx),
        "spirv" | "spir-v" => Ok(Topic::Spirv),
        "hls" => Ok(Topic::Hls),
        "launch" => Ok(Topic::Launch),
        _ => Err(Error::usage(format!(
            "KERNEL_PRINT has `{item}`, but it takes a comma list of ir, ptx, spirv, hls, launch"
        ))),
    };
    list.split(',').map(str::trim).filter(|item| !item.is_empty()).map(topic).collect()
}

pub(crate) fn check_setting() -> Result<(), Error> {
    TOPICS.as_ref().map(drop).map_err(Error::clone)
}

pub(crate) fn topics() -> &'static [Topic] {
    TOPICS.as_deref().unwrap_or_default()
}

pub(crate) fn wanted(topic: Topic) -> bool {
    topics().contains(&topic)
}
