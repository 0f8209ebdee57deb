//! Translates a kernel to WGSL, MSL and HLSL with naga, or says why it cannot.

use kernel_abi::ParameterKind;
use kernel_abi::gpu::{Area, Input};
use kernel_compiler::gpu;
use kernel_compiler::ir::{GpuModule, Program};
use kernel_compiler::legalize::{Legal, legalize};
use naga::back::{hlsl, msl, wgsl};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{Module, ResourceBinding};
use spirv_emit::{Flavour, binding};
use std::error::Error;
use std::panic::catch_unwind;

type Translation = Result<String, Box<dyn Error + Send + Sync>>;
type Language = (&'static str, fn(&Module) -> Translation);

const LANGUAGES: [Language; 3] = [("wgsl", to_wgsl), ("metal", to_msl), ("hlsl", to_hlsl)];

pub(crate) fn legal(program: &Program) -> Legal {
    let target = Flavour::VulkanDescriptors.target();
    legalize(&gpu::lower(program, &target.workgroups), &target.instructions)
}

/// For each language an extension and its source, or else that extension with `.refused.txt` and the reason.
pub(crate) fn files(kernel: &Legal) -> Vec<(String, Vec<u8>)> {
    let (bytes, _) = spirv_emit::emit(kernel, Flavour::VulkanDescriptors);
    let export = |(extension, write): Language| {
        let translate = || write(&naga::front::spv::parse_u8_slice(&bytes, &Default::default())?);
        match catch_unwind(translate).unwrap_or_else(|_| Err("naga panicked".into())) {
            Ok(source) => (extension.to_owned(), (header(&kernel.module) + &source).into_bytes()),
            Err(error) => {
                let causes = std::iter::successors(Some(&*error as &dyn Error), |&error| error.source());
                let reason = causes.map(|cause| format!("{cause}\n")).collect::<String>();
                (format!("{extension}.refused.txt"), reason.into_bytes())
            }
        }
    };
    LANGUAGES.map(export).into()
}

/// What whoever dispatches the shader must know.
fn header(kernel: &GpuModule) -> String {
    let mut text = String::from("// Translated by naga. Floats are not bit-exact here.\n");
    text += &format!(
        "// Binding {} holds an entry point's inputs, at these byte offsets.\n",
        binding(Area::Inputs)
    );
    for entry in &kernel.program.entries {
        text += &format!("//\n// {}, in workgroups of {}:\n", entry.name, entry.group_size);
        for field in &entry.inputs {
            text += &match field.input {
                Input::Address(area) => format!("//   {area:?} is binding {}\n", binding(area)),
                input => format!("//   {}..{}: {input:?}\n", field.offset, field.offset + field.bytes),
            };
        }
    }
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let kind = if matches!(parameter.kind, ParameterKind::Buffer { .. }) { "the length of " } else { "" };
        text += &format!("// Argument({index}) is {kind}`{}`.\n", parameter.name);
    }
    text + "\n"
}

fn validate(module: &Module, capabilities: Capabilities) -> Result<ModuleInfo, Box<dyn Error + Send + Sync>> {
    Ok(Validator::new(ValidationFlags::all(), capabilities).validate(module)?)
}

/// naga would put each constant's default in its place, which gives wrong results.
fn refuse_specialization(module: &Module) -> Result<(), &'static str> {
    match module.overrides.is_empty() {
        true => Ok(()),
        false => {
            Err("naga writes no specialisation constants in this language: remove #[specialize] to export it")
        }
    }
}

/// Each binding, and whether it is written.
fn bindings(module: &Module) -> impl Iterator<Item = (ResourceBinding, bool)> {
    module.global_variables.iter().filter_map(|(_, variable)| {
        Some((variable.binding?, variable.space.access().contains(naga::StorageAccess::STORE)))
    })
}

fn to_wgsl(module: &Module) -> Translation {
    Ok(wgsl::write_string(module, &validate(module, Capabilities::all())?, wgsl::WriterFlags::empty())?)
}

fn to_msl(module: &Module) -> Translation {
    /// Metal has 31 buffer slots, and naga wants one for the buffers' sizes.
    const SIZES_SLOT: u8 = 30;
    refuse_specialization(module)?;
    if module.types.iter().any(|(_, ty)| ty.inner.scalar() == Some(naga::Scalar::F64)) {
        return Err("Metal has no f64".into());
    }
    let mut resources = msl::EntryPointResources { sizes_buffer: Some(SIZES_SLOT), ..Default::default() };
    for (resource, mutable) in bindings(module) {
        let slot = u8::try_from(resource.binding).ok().filter(|&slot| slot < SIZES_SLOT);
        let slot =
            slot.ok_or("Metal has too few buffer slots: put the buffers first among the parameters")?;
        resources
            .resources
            .insert(resource, msl::BindTarget { buffer: Some(slot), mutable, ..Default::default() });
    }
    let options = msl::Options {
        lang_version: (2, 4),
        per_entry_point_map: module
            .entry_points
            .iter()
            .map(|entry| (entry.name.clone(), resources.clone()))
            .collect(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        ..Default::default()
    };
    let info = validate(module, msl::supported_capabilities())?;
    let (source, translated) = msl::write_string(module, &info, &options, &Default::default())?;
    translated.entry_point_names.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(source)
}

fn to_hlsl(module: &Module) -> Translation {
    refuse_specialization(module)?;
    let register =
        |resource: ResourceBinding| hlsl::BindTarget { register: resource.binding, ..Default::default() };
    let options = hlsl::Options {
        shader_model: hlsl::ShaderModel::V6_6,
        binding_map: bindings(module).map(|(resource, _)| (resource, register(resource))).collect(),
        fake_missing_bindings: false,
        zero_initialize_workgroup_memory: false,
        ..Default::default()
    };
    let info = validate(module, hlsl::supported_capabilities())?;
    let mut source = String::new();
    let translated =
        hlsl::Writer::new(&mut source, &options, &Default::default()).write(module, &info, None)?;
    translated.entry_point_names.into_iter().collect::<Result<Vec<_>, _>>()?;
    Ok(source)
}

#[cfg(test)]
mod tests {
    use kernel_compiler::{front, resume};
    use std::collections::BTreeMap;

    fn export(source: &str) -> BTreeMap<String, String> {
        let module = super::legal(&resume::program(&front::compile_source(source).unwrap()[0].kernel));
        super::files(&module)
            .into_iter()
            .map(|(name, bytes)| (name, String::from_utf8(bytes).unwrap()))
            .collect()
    }

    fn map_kernel(parameters: &str, value: &str) -> String {
        format!("#[kernel] fn map({parameters}) {{ #[parallel] for i in 0..y.len() {{ y[i] = {value}; }} }}")
    }

    const GAUSSIAN: &str = "#[kernel] fn gaussian(from: &[i32], to: &mut [i32], h: usize, w: usize) {
        #[parallel] for row in 0..h { #[parallel] for col in 0..w {
            let rows = [row.saturating_sub(1), row, (row + 1).min(h - 1)];
            let cols = [col.saturating_sub(1), col, (col + 1).min(w - 1)];
            let mut sum = 8;
            for i in 0..3 { for j in 0..3 { sum += from[rows[i] * w + cols[j]] << (i % 2 + j % 2); } }
            to[row * w + col] = sum >> 4;
        } }
    }";
    const SUM: &str = "#[kernel] fn sum(x: &[f32]) -> f32 {
        let mut total = 0.0;
        #[parallel] for i in 0..x.len() { total += x[i]; }
        total
    }";
    const HISTOGRAM: &str = "#[kernel] fn count(x: &[u8], bins: &mut [u32]) {
        #[parallel] for i in 0..x.len() { bins[x[i] as usize] += 1; }
    }";

    #[test]
    fn common_kernels_reach_all_three_languages() {
        let saxpy = map_kernel("a: f32, x: &[f32], y: &mut [f32]", "a * x[i] + y[i]");
        let gamma =
            map_kernel("y: &mut [u8]", "((y[i] as f32 / 255.0).powf(2.2).sqrt() * 255.0).round() as u8");
        for source in [&saxpy, &gamma, GAUSSIAN, SUM, HISTOGRAM] {
            let files = export(source);
            assert!(files.keys().eq(["hlsl", "metal", "wgsl"]), "{source}: {files:#?}");
            assert!(files["metal"].contains("[[buffer(0)]]") && files["hlsl"].contains("[numthreads("));
            let read_back = naga::front::wgsl::parse_str(&files["wgsl"]);
            let module = read_back.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&files["wgsl"])));
            super::validate(&module, naga::valid::Capabilities::all()).unwrap();
        }
    }

    #[test]
    fn a_refusal_gives_its_reason() {
        let files = export(&map_kernel("y: &mut [f64]", "y[i] * 0.12"));
        assert!(files.keys().eq(["hlsl", "metal.refused.txt", "wgsl"]), "{files:#?}");
        assert_eq!(files["metal.refused.txt"], "Metal has no f64\n");

        let files = export(&map_kernel("#[specialize] k: u32, y: &mut [u32]", "y[i] * k"));
        assert!(files["wgsl"].contains("@id(0) override"), "{files:#?}");
        assert!(files["hlsl.refused.txt"].contains("#[specialize]"));
    }
}
