//! A whole program: the example path tracer.

use crate::bench::{Bench, Work, bytes};
use crate::line::Line;
use anyhow::Result;
use examples::path_tracer::{Material, Node, Vec3, field_of_balls, hierarchy, render, render_task};

fn words(vector: Vec3) -> [u32; 3] {
    vector.0.map(f32::to_bits)
}

/// A node as the tagged union that the peer has.
fn node_words(node: &Node) -> Vec<u32> {
    match *node {
        Node::Bounds { corners: [low, high], end } => [&[0][..], &words(low), &words(high), &[end]].concat(),
        Node::Leaf(ball) => {
            [&[1][..], &words(ball.centre), &[ball.radius.to_bits(), ball.material, 0, 0]].concat()
        }
    }
}

fn material_words(material: &Material) -> Vec<u32> {
    let (kind, colour, number) = match *material {
        Material::Matte(colour) => (0, colour, 0.0),
        Material::Metal { colour, roughness } => (1, colour, roughness),
        Material::Glass(index) => (2, Vec3::splat(1.0), index),
        Material::Lamp(light) => (3, light, 0.0),
    };
    [&[kind][..], &words(colour), &[f32::to_bits(number)]].concat()
}

pub fn row(bench: &Bench) -> Result<Vec<Line>> {
    let (width, samples) = (bench.size(1920, 48), bench.size(16, 2) as u32);
    let ((balls, materials, camera), initial) = (field_of_balls(16), vec![[0; 3]; width * (width * 9 / 16)]);
    let (rt, nodes) = (&bench.rt, hierarchy(balls));
    let (scene, surfaces) = (rt.buffer(&nodes)?, rt.buffer(&materials)?);
    let (found, times) = bench
        .run(&initial, |image| rt.submit(render_task(&scene, &surfaces, &camera, image, width, samples)))?;

    let inputs: [Vec<u32>; 3] = [
        nodes.iter().flat_map(node_words).collect(),
        materials.iter().flat_map(material_words).collect(),
        [&words(camera.eye)[..], &[camera.rise, camera.span].map(f32::to_bits)].concat(),
    ];
    let work = Work {
        kernel: "path_tracer",
        inputs: &inputs.each_ref().map(|words| bytes(words)),
        initial: initial.as_flattened(),
        numbers: &[width, samples as usize],
        tolerance: 0.0,
    };
    let plain =
        |image: &mut [u8]| render(&nodes, &materials, &camera, image.as_chunks_mut().0, width, samples);
    Ok(vec![bench.compare("path tracer", work, (found.into_flattened(), times), plain)])
}
