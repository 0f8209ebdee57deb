//! Whether a run's outcome is the plain function's.

use crate::Panic;
use crate::argument::{Elements, Passed};
use kernel_abi::ScalarType;

/// The return value's bits and, for each argument that is a `&mut` buffer, its bytes; or the fault.
pub(crate) type Outcome = Result<(Vec<u64>, Vec<Option<Vec<u8>>>), Panic>;

/// What the plain function returned.
pub(crate) type Returned = Result<Vec<(ScalarType, u64)>, Panic>;

/// The differences that are allowed, besides that all NaNs are equal.
#[derive(Clone, Debug, Default)]
pub(crate) struct Allowances {
    /// For each scalar of an element or result in turn, repeated as needed: the units in the last place.
    pub ulps: Vec<u64>,
    /// A zero may stand for a subnormal.
    pub flushing: bool,
    /// What to call each scalar of an element.
    pub labels: Vec<&'static str>,
}

impl Allowances {
    pub fn compare(
        &self,
        outcome: &Outcome,
        returned: &Returned,
        forms: &[Passed<'_>],
    ) -> Result<(), String> {
        match (outcome, returned) {
            (Err(fault), Err(panic)) => self.compare_faults(fault, panic),
            (Err(fault), Ok(_)) => Err(format!("it failed with {fault:?}, but the plain function does not")),
            (Ok(_), Err(panic)) => Err(format!("it succeeded, but the plain function gives {panic:?}")),
            (Ok((results, outputs)), Ok(returned)) => {
                assert_eq!(results.len(), returned.len(), "the result has another shape");
                for (index, (&found, &(ty, expected))) in results.iter().zip(returned).enumerate() {
                    if !self.agree(index, ty, found, expected) {
                        return Err(format!(
                            "result {index} is {}, not {}",
                            ty.format(found),
                            ty.format(expected)
                        ));
                    }
                }
                forms.iter().zip(outputs).enumerate().try_for_each(|(index, pair)| match pair {
                    (Passed::Elements(elements @ Elements { expected: Some(expected), .. }), found) => self
                        .compare_elements(elements, found.as_deref().expect("it was read"), expected, forms)
                        .map_err(|differences| format!("argument {index} differs:\n{differences}")),
                    _ => Ok(()),
                })
            }
        }
    }

    /// A fault may add values to the panic's message. A panic inside `std` has no line in the kernel's file.
    fn compare_faults(&self, fault: &Panic, panic: &Panic) -> Result<(), String> {
        let is_in_std = panic.file.contains("/library/");
        let same_place = (fault.file.is_empty() || fault.file == panic.file) && fault.line == panic.line;
        let agree = (is_in_std || same_place) && fault.message.starts_with(&panic.message);
        if agree {
            Ok(())
        } else {
            Err(format!("it failed with {fault:?}, but the plain function with {panic:?}"))
        }
    }

    fn compare_elements(
        &self,
        elements: &Elements<'_>,
        found: &[u8],
        expected: &[u8],
        forms: &[Passed<'_>],
    ) -> Result<(), String> {
        if found == expected {
            return Ok(());
        }
        let (mut count, mut shown, mut fields_shown) = (0, String::new(), Vec::new());
        for index in 0..elements.length {
            let pairs = element(elements, found, index).zip(element(elements, expected, index));
            for (field, ((ty, found), (_, expected))) in pairs.enumerate() {
                if self.agree(field, ty, found, expected) {
                    continue;
                }
                count += 1;
                if fields_shown.iter().filter(|&&shown| shown == field).count() < 3 {
                    fields_shown.push(field);
                    let label =
                        self.labels.get(field).map_or(format!(".{field}"), |label| format!(" `{label}`"));
                    let (found, expected, inputs) =
                        (ty.format(found), ty.format(expected), inputs_at(forms, elements.length, index));
                    shown += &format!(
                        "  [{index}]{label} is {found}, not {expected}; the inputs there are {inputs:?}\n"
                    );
                }
            }
        }
        if count == 0 {
            Ok(())
        } else {
            Err(format!("{shown}  in all, {count} scalars of {} elements", elements.length))
        }
    }

    fn agree(&self, field: usize, ty: ScalarType, found: u64, expected: u64) -> bool {
        if found == expected || !ty.is_float() {
            return found == expected;
        }
        if ty.float(found).is_nan() || ty.float(expected).is_nan() {
            return ty.float(found).is_nan() && ty.float(expected).is_nan();
        }
        let magnitude = |bits| bits & ty.mask() >> 1;
        let smallest_normal = if ty == ScalarType::F32 { 1 << 23 } else { 1 << 52 };
        let is_flushed =
            self.flushing && magnitude(found) == 0 && (1..smallest_normal).contains(&magnitude(expected));
        let ulps = self.ulps.get(field % self.ulps.len().max(1)).copied().unwrap_or(0);
        is_flushed || found.abs_diff(expected) <= ulps
    }
}

fn element<'a>(
    elements: &'a Elements<'_>,
    bytes: &'a [u8],
    index: usize,
) -> impl Iterator<Item = (ScalarType, u64)> + 'a {
    let mut rest = &bytes[index * (bytes.len() / elements.length)..];
    elements.types.iter().map(move |&ty| {
        let (mut bits, size) = ([0; 8], ty.bytes() as usize);
        bits[..size].copy_from_slice(rest.split_off(..size).expect("an element has no padding"));
        (ty, u64::from_le_bytes(bits))
    })
}

/// The elements at `index` of the inputs that have this length.
fn inputs_at(forms: &[Passed<'_>], length: usize, index: usize) -> Vec<String> {
    let inputs = forms.iter().filter_map(|form| match form {
        Passed::Elements(input) if input.expected.is_none() && input.length == length => Some(input),
        _ => None,
    });
    inputs.flat_map(|input| element(input, &input.initial, index)).map(|(ty, bits)| ty.format(bits)).collect()
}
