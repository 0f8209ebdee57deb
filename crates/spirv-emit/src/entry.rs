//! Whole functions: routines, and entry points with their execution modes.

use crate::flavour::Flavour;
use crate::function::Writer;
use crate::module::{Module, Unique, text};
use crate::statement::Blocks;
use kernel_abi::gpu::{DIRECT_INPUT_BYTES, Entry, Need};
use kernel_compiler::ir::{Function, Routine, ScalarType};
use kernel_compiler::legalize::structured;
use spirv::{Capability, ExecutionMode, ExecutionModel, FunctionControl, Op, Word};

pub(crate) fn routine(module: &mut Module<'_>, routine: &Routine) {
    let (id, globals) = function(module, &routine.function, &routine.parameters, None);
    module.name(id, &routine.name);
    module.routines.push(id);
    module.routine_globals.extend(globals);
}

pub(crate) fn entry_point(module: &mut Module<'_>, entry: &Entry, code: &Function, needs: &[Need]) {
    let arguments = if module.is_opencl() { DIRECT_INPUT_BYTES as usize / 8 } else { 0 };
    let (id, mut interface) = function(module, code, &vec![ScalarType::U64; arguments], Some(entry));
    interface.extend(&module.routine_globals);
    interface.sort_unstable();
    interface.dedup();
    let model = if module.is_opencl() { ExecutionModel::Kernel } else { ExecutionModel::GLCompute };
    module.part().declaration.push(Op::EntryPoint, &[&[model as Word, id], &text(&entry.name), &interface]);
    let mode = |mode: ExecutionMode| [id, mode as Word];
    module
        .part()
        .execution_modes
        .push(Op::ExecutionMode, &[&mode(ExecutionMode::LocalSize), &[entry.group_size, 1, 1]]);
    match module.flavour {
        Flavour::LevelZero => {
            module.part().execution_modes.push(Op::ExecutionMode, &[&mode(ExecutionMode::ContractionOff)])
        }
        Flavour::VulkanDescriptors => {}
        Flavour::Vulkan => needs.iter().for_each(|&need| float_mode(module, id, need)),
    }
}

/// Asks Vulkan for what `need` says of floats, if anything.
fn float_mode(module: &mut Module<'_>, entry: Word, need: Need) {
    let mode = |mode: ExecutionMode, operand| [entry, mode as Word, operand];
    match need {
        Need::Floats(bits) => {
            module.require(Capability::SignedZeroInfNanPreserve);
            module
                .part()
                .float_modes
                .loose
                .push(Op::ExecutionMode, &[&mode(ExecutionMode::SignedZeroInfNanPreserve, bits)]);
            if !module.source.fast_math {
                let ty = module.scalar_type(if bits == 32 { ScalarType::F32 } else { ScalarType::F64 });
                let no_liberties = [module.word(0)];
                let default = mode(ExecutionMode::FPFastMathDefault, ty);
                module.part().float_modes.strict.push(Op::ExecutionModeId, &[&default, &no_liberties]);
            }
        }
        Need::NearestRounding(bits) => {
            module.require(Capability::RoundingModeRTE);
            module
                .part()
                .execution_modes
                .push(Op::ExecutionMode, &[&mode(ExecutionMode::RoundingModeRTE, bits)]);
        }
        Need::Subnormals(bits) => {
            let modes = &mut module.part().float_modes.subnormals[usize::from(bits == 64)];
            modes.push(Op::ExecutionMode, &[&mode(ExecutionMode::DenormPreserve, bits)]);
        }
        _ => {}
    }
}

/// Adds a function to the module, and gives its id and the global variables that it uses.
fn function(
    module: &mut Module<'_>,
    code: &Function,
    parameters: &[ScalarType],
    entry: Option<&Entry>,
) -> (Word, Vec<Word>) {
    let code = structured(code);
    let result = match code.results.first() {
        Some(&result) => module.scalar_type(code[result].ty),
        None => module.once(Unique::Void, |module| module.declare_type(Op::TypeVoid, &[])),
    };
    let types: Vec<_> =
        [result].into_iter().chain(parameters.iter().map(|&ty| module.scalar_type(ty))).collect();
    let signature =
        module.once(Unique::Function(types.clone()), |module| module.declare_type(Op::TypeFunction, &types));

    let mut writer = Writer::new(module, &code, entry);
    let id = writer.result(Op::Function, result, &[FunctionControl::NONE.bits(), signature]);
    writer.parameters =
        parameters.iter().map(|&ty| writer.operation(Op::FunctionParameter, ty, &[])).collect();
    let mut blocks = Blocks::new(&mut writer);
    let head = std::mem::take(&mut blocks.writer.code);
    blocks.block(&code.body);
    writer.effect(Op::FunctionEnd, &[]);
    for section in [head, writer.declarations, writer.prologue, writer.code] {
        writer.module.part().functions.0.extend(section.0);
    }
    (id, writer.interface)
}
