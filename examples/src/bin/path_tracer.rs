//! Draws a scene with the kernel of `examples::path_tracer`.

use anyhow::{Context, Result, ensure};
use clap::{Parser, value_parser};
use examples::path_tracer::{field_of_balls, hierarchy, render, render_task};
use kernel_runtime::Runtime;
use std::path::PathBuf;

/// Draws balls of glass, metal and paint, and writes a PNG. KERNEL_DEVICE chooses the device.
#[derive(Parser)]
struct Options {
    /// The PNG file to write
    output: PathBuf,
    /// The picture's width. Its height is 9/16 of that
    #[arg(long, default_value_t = 960, value_parser = value_parser!(u32).range(2..=16384))]
    width: u32,
    /// Paths through each pixel
    #[arg(long, default_value_t = 32, value_parser = value_parser!(u32).range(1..))]
    samples: u32,
    /// Also runs the kernel as plain Rust, and compares
    #[arg(long)]
    check: bool,
}

fn main() -> Result<()> {
    examples::show_warnings();
    let Options { output, width, samples, check } = Options::parse();
    let ((balls, materials, camera), height) = (field_of_balls(16), width * 9 / 16);
    let (nodes, pixels) = (hierarchy(balls), width as usize * height as usize);

    let rt = Runtime::new()?;
    let (scene, surfaces, mut image) = (rt.buffer(&nodes)?, rt.buffer(&materials)?, rt.zeros(pixels)?);
    let device = &rt.devices()[0];
    let task =
        rt.submit(render_task(&scene, &surfaces, &camera, &mut image, width as usize, samples).on(device))?;
    task.wait()?;
    println!(
        "{width}x{height} pixels of {samples} paths took {:.2?} on {}.",
        task.stats().device_time,
        device.model()
    );

    let image = image.to_vec()?;
    image::save_buffer_with_format(
        &output,
        image.as_flattened(),
        width,
        height,
        image::ColorType::Rgb8,
        image::ImageFormat::Png,
    )
    .with_context(|| format!("cannot write {}", output.display()))?;
    if check {
        let mut expected = vec![[0; 3]; pixels];
        render(&nodes, &materials, &camera, &mut expected, width as usize, samples);
        ensure!(image == expected, "the picture differs from the plain function's");
        println!("It is the plain function's picture.");
    }
    Ok(())
}
