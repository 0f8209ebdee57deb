//! Comments and lists.

/// `text` as a comment that it cannot end, continue or hide a trigraph in.
pub(super) fn comment(text: &str) -> String {
    let printable: String =
        text.chars().map(|c| if c == ' ' || c.is_ascii_graphic() { c } else { '_' }).collect();
    format!("/* {} */", printable.replace("*/", "* /").replace("/*", "/ *").replace('?', "? ").trim_end())
}

/// Items with commas between them, on lines that start with `indent` and are not too long.
pub(super) fn wrapped(items: impl IntoIterator<Item = String>, indent: &str) -> String {
    let mut lines: Vec<String> = Vec::new();
    for item in items {
        match lines.last_mut() {
            Some(line) if line.len() + item.len() < 116 => *line += &format!(", {item}"),
            _ => lines.push(format!("{indent}{item}")),
        }
    }
    lines.join(",\n")
}
