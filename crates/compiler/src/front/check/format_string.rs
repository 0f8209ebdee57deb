//! The syntax of format strings. rustc reports those that are malformed.

use kernel_abi::print::{Count, Specification};

pub(super) enum Part<'a> {
    Text(&'a str),
    /// What stands between braces: the argument's name or position, if it has one, and what follows the colon.
    Hole(&'a str, &'a str),
}

pub(super) fn parts(mut rest: &str) -> Vec<Part<'_>> {
    let mut parts = Vec::new();
    while let Some(start) = rest.find(['{', '}']) {
        parts.push(Part::Text(&rest[..start]));
        let (brace, after) = rest[start..].split_at(1);
        if let Some(after) = after.strip_prefix(brace) {
            parts.push(Part::Text(brace));
            rest = after;
            continue;
        }
        // A brace may be the character that pads.
        let pads = |at: usize| after[..at].ends_with(':') && after[at + 1..].starts_with(['<', '^', '>']);
        let end = after.match_indices('}').map(|(at, _)| at).find(|&at| !pads(at));
        let (inside, after) = end.map_or((after, ""), |end| (&after[..end], &after[end + 1..]));
        let (name, specification) = inside.split_once(':').unwrap_or((inside, ""));
        parts.push(Part::Hole(name.trim(), specification.trim_end()));
        rest = after;
    }
    parts.push(Part::Text(rest));
    parts
}

/// `argument` gives the index of the value with a name or position, or with neither of the next one.
pub(super) fn specification(
    mut rest: &str,
    argument: &mut dyn FnMut(&str) -> Option<usize>,
) -> Option<Specification> {
    let (mut found, mut letters) = (Specification::default(), rest.chars());
    let aligns = |letter: &char| "<^>".contains(*letter);
    let (first, second) = (letters.next(), letters.next());
    if let Some((fill, alignment)) = first.zip(second.filter(aligns)) {
        (found.alignment, rest) = (Some((fill, alignment)), letters.as_str());
    } else if let Some(alignment) = first.filter(aligns) {
        (found.alignment, rest) = (Some((' ', alignment)), &rest[1..]);
    }
    found.plus = take(&mut rest, "+");
    take(&mut rest, "-");
    found.alternate = take(&mut rest, "#");
    found.zeros = !rest.starts_with("0$") && take(&mut rest, "0");
    found.width = count(&mut rest, argument)?;
    if take(&mut rest, ".*") {
        found.precision = Some(Count::Value(argument("")?));
    } else if take(&mut rest, ".") {
        found.precision = count(&mut rest, argument)?;
    }
    (found.debug, rest) = rest.strip_suffix('?').map_or((false, rest), |rest| (true, rest));
    found.notation = rest.chars().next();
    ["", "x", "X", "o", "b", "e", "E"].contains(&rest).then_some(found)
}

fn take(rest: &mut &str, prefix: &str) -> bool {
    rest.strip_prefix(prefix).map(|after| *rest = after).is_some()
}

fn count(rest: &mut &str, argument: &mut dyn FnMut(&str) -> Option<usize>) -> Option<Option<Count>> {
    if let Some((name, after)) = rest.split_once('$').filter(|(name, _)| !name.contains('.')) {
        *rest = after;
        return argument(name).map(|index| Some(Count::Value(index)));
    }
    let (digits, after) = rest.split_at(rest.find(|own: char| !own.is_ascii_digit()).unwrap_or(rest.len()));
    *rest = after;
    Some(digits.parse().ok().map(Count::Fixed))
}
