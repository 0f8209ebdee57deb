//! Filters an image on the best device.

mod file;

use anyhow::{Result, ensure};
use clap::{Parser, ValueEnum};
use examples::filters;
use file::{Destination, Picture};
use image::{DynamicImage, Rgb, RgbImage};
use kernel_runtime::prelude::*;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// Applies a 3x3 filter to each channel of an image. KERNEL_DEVICE chooses the device.
#[derive(Parser)]
struct Options {
    /// A PNG or JPEG file. Without one, a generated image is filtered and checked
    #[arg(value_name = "IN", requires = "output")]
    input: Option<PathBuf>,
    /// The .png, .jpg or .jpeg file to write, with the same colour type
    #[arg(value_name = "OUT")]
    output: Option<PathBuf>,
    /// The filter
    #[arg(long, default_value = "median", ignore_case = true)]
    filter: Filter,
    /// How often to apply it
    #[arg(long, value_name = "N", default_value_t = 1)]
    iterations: u32,
    /// Compare the result with that of the kernel called as plain Rust
    #[arg(long)]
    check: bool,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
enum Filter {
    Median,
    Gaussian,
}

fn main() -> Result<()> {
    examples::show_warnings();
    let mut options = Options::parse();
    let Some((input, output)) = options.input.as_ref().zip(options.output.as_ref()) else {
        options.check = true;
        return filter_image(&mut noisy_rings().into(), &options);
    };
    let mut picture = Picture::read(input)?;
    let destination = Destination::prepare(output, &picture)?;
    filter_image(&mut picture.image, &options)?;
    destination.write(&picture)?;
    println!("Wrote {}", output.display());
    Ok(())
}

fn noisy_rings() -> RgbImage {
    let mut random = fastrand::Rng::with_seed(1);
    RgbImage::from_fn(1280, 720, |x, y| match random.u8(..20) {
        0 => Rgb([0; 3]),
        1 => Rgb([255; 3]),
        _ => Rgb([(x / 5) as u8, (y / 3) as u8, ((x * x + y * y) / 512) as u8]),
    })
}

fn filter_image(image: &mut DynamicImage, options: &Options) -> Result<()> {
    let (h, w, colour) = (image.height() as usize, image.width() as usize, image.color());
    println!("{w}x{h} {colour:?}, {:?} filter x{}", options.filter, options.iterations);
    match image {
        DynamicImage::ImageLuma8(samples) => filter_channels(samples, h, w, options),
        DynamicImage::ImageLumaA8(samples) => filter_channels(samples, h, w, options),
        DynamicImage::ImageRgb8(samples) => filter_channels(samples, h, w, options),
        DynamicImage::ImageRgba8(samples) => filter_channels(samples, h, w, options),
        DynamicImage::ImageLuma16(samples) => filter_channels(samples, h, w, options),
        DynamicImage::ImageLumaA16(samples) => filter_channels(samples, h, w, options),
        DynamicImage::ImageRgb16(samples) => filter_channels(samples, h, w, options),
        DynamicImage::ImageRgba16(samples) => filter_channels(samples, h, w, options),
        _ => anyhow::bail!("{colour:?} images are not supported: use 8 or 16 bits a channel"),
    }
}

/// Filters each of the interleaved channels as a task.
fn filter_channels<T>(samples: &mut [T], h: usize, w: usize, options: &Options) -> Result<()>
where
    T: Copy + Into<i32> + TryFrom<i32, Error = std::num::TryFromIntError>,
{
    let rt = Runtime::new()?;
    let device = &rt.devices()[0];
    let (channels, iterations) = (samples.len() / (h * w), options.iterations);
    let (mut image, mut scratch) = (rt.zeros(h * w)?, rt.zeros(h * w)?);
    let (mut on_device, mut in_all, mut as_plain_rust) = (Duration::ZERO, Duration::ZERO, Duration::ZERO);
    for channel in 0..channels {
        let mut plane: Vec<i32> = samples[channel..].iter().step_by(channels).map(|&it| it.into()).collect();

        let start = Instant::now();
        image.write(&plane)?;
        let launch = match options.filter {
            Filter::Median => filters::median_blur_task(&mut image, &mut scratch, h, w, iterations),
            Filter::Gaussian => filters::gaussian_blur_task(&mut image, &mut scratch, h, w, iterations),
        };
        let task = rt.submit(launch.on(device))?;
        task.wait()?;
        let filtered = image.to_vec()?;
        in_all += start.elapsed();
        on_device += task.stats().device_time;

        if options.check {
            let start = Instant::now();
            match options.filter {
                Filter::Median => filters::median_blur(&mut plane, &mut vec![0; h * w], h, w, iterations),
                Filter::Gaussian => filters::gaussian_blur(&mut plane, &mut vec![0; h * w], h, w, iterations),
            }
            as_plain_rust += start.elapsed();
            ensure!(
                filtered == plane,
                "channel {channel} on {} differs from the plain function's",
                device.name()
            );
        }
        for (sample, value) in samples[channel..].iter_mut().step_by(channels).zip(filtered) {
            *sample = value.try_into()?;
        }
    }
    println!(
        "Ran on {} ({}) in {on_device:.2?}; {in_all:.2?} with set-up and transfers",
        device.name(),
        device.model()
    );
    if options.check {
        println!("The result equals the plain function's, which took {as_plain_rust:.2?}");
    }
    Ok(())
}
