//! The traits of `std` that the compiler knows.

use super::TRAITS;
use crate::ir::{BinaryOp, UnaryOp};

/// Where one of them is.
#[derive(Clone, Copy)]
pub(in crate::front) struct StandardTrait {
    pub module: &'static str,
    pub in_prelude: bool,
    /// Arguments that make its path a valid bound.
    pub arguments: &'static str,
}

const BINARY: [&str; 10] = ["Add", "Sub", "Mul", "Div", "Rem", "BitAnd", "BitOr", "BitXor", "Shl", "Shr"];
const SIGNS: [&str; 10] = ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>"];

pub(in crate::front) fn is_operator(name: &str) -> bool {
    BINARY.contains(&name.strip_suffix("Assign").unwrap_or(name)) || name == "Neg" || name == "Not"
}

pub(in crate::front) fn standard_trait(name: &str) -> Option<StandardTrait> {
    let (module, in_prelude, arguments) = match name {
        "Copy" | "Send" | "Sized" | "Sync" | "Unpin" => ("marker", true, ""),
        "Clone" => ("clone", true, ""),
        "Default" => ("default", true, ""),
        "Eq" | "Ord" | "PartialEq" | "PartialOrd" => ("cmp", true, ""),
        "From" | "Into" | "TryFrom" | "TryInto" | "AsRef" | "AsMut" => ("convert", true, "<u8>"),
        "Iterator" | "IntoIterator" | "DoubleEndedIterator" | "ExactSizeIterator" => ("iter", true, ""),
        "FromIterator" | "Extend" => ("iter", true, "<u8>"),
        "Sum" | "Product" => ("iter", false, ""),
        "Fn" | "FnMut" | "FnOnce" => ("ops", true, "()"),
        "Index" | "IndexMut" => ("ops", false, "<u8>"),
        "Deref" | "DerefMut" => ("ops", false, ""),
        "Debug" => ("fmt", false, ""),
        "Hash" => ("hash", false, ""),
        _ if is_operator(name) => ("ops", false, ""),
        _ => return None,
    };
    Some(StandardTrait { module, in_prelude, arguments })
}

/// The trait that has a function with this name.
pub(in crate::front) fn trait_with(function: &str) -> Option<&'static str> {
    const ASSIGNING: [&str; 10] = [
        "AddAssign",
        "SubAssign",
        "MulAssign",
        "DivAssign",
        "RemAssign",
        "BitAndAssign",
        "BitOrAssign",
        "BitXorAssign",
        "ShlAssign",
        "ShrAssign",
    ];
    let (operator, names) =
        function.strip_suffix("_assign").map_or((function, BINARY), |own| (own, ASSIGNING));
    if let Some(index) = BINARY.iter().position(|own| own.eq_ignore_ascii_case(operator)) {
        return Some(names[index]);
    }
    let start = TRAITS
        .text
        .find(&format!("    fn {function}("))
        .or(TRAITS.text.find(&format!("    fn {function}<")))?;
    TRAITS.text[..start].rsplit("\ntrait ").next()?.split([' ', '<', ':']).next()
}

/// The trait's declaration. A function's body there is what `std`'s own types and derives do, or else the default.
pub(in crate::front) fn trait_item(name: &str) -> Option<syn::ItemTrait> {
    standard_trait(name)?;
    let plain = name.strip_suffix("Assign").unwrap_or(name);
    let text = match BINARY
        .iter()
        .position(|own| *own == plain)
        .map(|index| (SIGNS[index], plain.to_lowercase()))
    {
        Some((sign, method)) if plain == name => format!(
            "{name}<Rhs = Self> {{ type Output; fn {method}(self, other: Rhs) -> Self::Output {{ self {sign} other }} }}"
        ),
        Some((sign, method)) => {
            format!(
                "{name}<Rhs = Self> {{ fn {method}_assign(&mut self, other: Rhs) {{ *self {sign}= other; }} }}"
            )
        }
        None => {
            let declares =
                |text: &&str| text.strip_prefix(name).is_some_and(|rest| rest.starts_with([' ', '<', ':']));
            TRAITS.text.split("\ntrait ").find(declares).map_or(format!("{name} {{}}"), str::to_owned)
        }
    };
    Some(syn::parse_str(&format!("trait {text}")).expect("the library is valid"))
}

/// The trait of an operator, and its method.
pub(in crate::front) fn unary_trait(op: UnaryOp) -> (String, String) {
    let name = if op == UnaryOp::Not { "Not" } else { "Neg" };
    (name.to_owned(), name.to_lowercase())
}

/// The trait of an arithmetic operator or of its assignment form, and its method.
pub(in crate::front) fn binary_trait(op: BinaryOp, assigns: bool) -> (String, String) {
    let name = match op {
        BinaryOp::Add => "Add",
        BinaryOp::Subtract => "Sub",
        BinaryOp::Multiply => "Mul",
        BinaryOp::Divide => "Div",
        BinaryOp::Remainder => "Rem",
        BinaryOp::And => "BitAnd",
        BinaryOp::Or => "BitOr",
        BinaryOp::Xor => "BitXor",
        BinaryOp::ShiftLeft => "Shl",
        _ => "Shr",
    };
    let method = name.to_lowercase();
    if assigns { (format!("{name}Assign"), format!("{method}_assign")) } else { (name.to_owned(), method) }
}
