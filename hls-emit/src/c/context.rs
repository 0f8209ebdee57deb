//! `struct context`: a kernel's context layout as a C header.

use super::literal::type_name;
use super::names::Namer;
use super::text::comment;
use kernel_abi::KernelInfo;
use kernel_abi::ScalarType;
use kernel_abi::context::{Slot, stored_element, stored_scalar};

/// A kernel's context, with a field name for each slot.
pub(crate) struct Context<'a> {
    info: &'a KernelInfo,
    fields: Vec<String>,
}

fn stored(slot: &Slot) -> ScalarType {
    if slot.length.is_some() { stored_element(slot.ty) } else { stored_scalar(slot.ty) }
}

impl<'a> Context<'a> {
    pub fn new(info: &'a KernelInfo) -> Self {
        let mut namer = Namer::default();
        namer.name("position");
        Self { info, fields: info.context.slots.iter().map(|slot| namer.name(&slot.name)).collect() }
    }

    /// The field that an access of type `ty` at this index is the start of.
    pub(super) fn field(&self, ty: ScalarType, index: u64) -> Option<&str> {
        let offset = index * u64::from(ty.bytes());
        if (offset, ty) == (0, ScalarType::U32) {
            return Some("position");
        }
        let is_it =
            |slot: &Slot| u64::from(slot.offset) == offset && slot.length.is_none() && stored(slot) == ty;
        self.info.context.slots.iter().position(is_it).map(|index| self.fields[index].as_str())
    }

    pub fn header(&self) -> String {
        let layout = &self.info.context;
        // Padding is spelled out, so that the layout is the same whatever a compiler aligns 64-bit fields to.
        let padding = |from: u32, to: u32| match to - from {
            0 => String::new(),
            bytes => format!("    uint8_t rs_padding_{from}[{bytes}];\n"),
        };
        let (mut fields, mut end) = (String::new(), 4);
        for (slot, name) in layout.slots.iter().zip(&self.fields) {
            let dimension = slot.length.map_or(String::new(), |length| format!("[{length}]"));
            fields += &padding(end, slot.offset);
            fields += &format!("    {} {name}{dimension};\n", type_name(stored(slot)));
            end = slot.offset + stored(slot).bytes() * slot.length.unwrap_or(1);
        }
        fields += &padding(end, layout.bytes);

        let list = |slots: &[u32]| match slots {
            [] => "nothing".into(),
            _ => slots.iter().map(|&slot| self.fields[slot as usize].as_str()).collect::<Vec<_>>().join(", "),
        };
        let points = (1..)
            .zip(&layout.points)
            .map(|(position, point)| format!(" *   {position}: {}\n", list(&point.live)));
        format!(
            "{title}
#ifndef CONTEXT_H
#define CONTEXT_H

#include <stdint.h>

/* Laid over the words of the context RAM, and the same on every device. What each position needs of it:
 *   0, the start: nothing
{points} *   POSITION_DONE: {results}
 */
struct context {{
    uint32_t position;
{fields}}};

_Static_assert(sizeof(struct context) == {bytes}, \"the driver expects this size\");

#endif
",
            title = comment(&format!("The context of kernel `{}`. Generated.", self.info.name)),
            points = points.collect::<String>(),
            results = list(&layout.results),
            bytes = layout.bytes,
        )
    }
}
