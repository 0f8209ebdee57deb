//! What the host makes for the path tracer: a scene, and the hierarchy of boxes around it.

use super::{Ball, Camera, Material, Node, Vec3};
use maths::{Random, Vector};

/// Three large balls among `side` x `side` small ones, on the ground.
pub fn field_of_balls(side: u32) -> (Vec<Ball>, Vec<Material>, Camera) {
    let mut objects = vec![
        ([0.0, -1000.0, 0.0], 1000.0, Material::Matte(Vec3::splat(0.5))),
        ([-2.2, 1.0, 0.0], 1.0, Material::Matte(Vector([0.7, 0.2, 0.1]))),
        ([0.0, 1.0, 0.0], 1.0, Material::Glass(1.5)),
        ([2.2, 1.0, 0.0], 1.0, Material::Metal { colour: Vector([0.8, 0.7, 0.5]), roughness: 0.0 }),
    ];
    let mut random = Random::at(7, 0);
    for cell in 0..side * side {
        let [x, z] =
            [cell % side, cell / side].map(|place| place as f32 - 0.5 * side as f32 + 0.6 * random.uniform());
        let colour = Vector([(); 3].map(|()| random.uniform()));
        let material = match random.bits() % 10 {
            0 => Material::Glass(1.5),
            1 => Material::Lamp(colour * 4.0),
            2 | 3 => Material::Metal { colour: colour * 0.5 + 0.5, roughness: 0.4 * random.uniform() },
            _ => Material::Matte(colour * colour),
        };
        objects.extend((z.abs() > 1.0 || x.abs() > 3.2).then_some(([x, 0.2, z], 0.2, material)));
    }
    let ball = |(&(centre, radius, _), material)| Ball { centre: Vector(centre), radius, material };
    let camera = Camera { eye: Vector([0.0, 2.5, 11.0]), rise: -0.17, span: 0.42 };
    (objects.iter().zip(0..).map(ball).collect(), objects.iter().map(|object| object.2).collect(), camera)
}

/// The nodes over these balls. Each box is halved across its longest side.
pub fn hierarchy(mut balls: Vec<Ball>) -> Vec<Node> {
    let mut nodes = Vec::new();
    add_nodes(&mut balls, &mut nodes);
    nodes
}

fn add_nodes(balls: &mut [Ball], nodes: &mut Vec<Node>) {
    if balls.len() <= 2 {
        return nodes.extend(balls.iter().copied().map(Node::Leaf));
    }
    let corners = balls.iter().fold([Vec3::splat(f32::MAX), Vec3::splat(f32::MIN)], |[low, high], ball| {
        [
            low.zip_with(ball.centre - ball.radius, f32::min),
            high.zip_with(ball.centre + ball.radius, f32::max),
        ]
    });
    let (size, first) = (corners[1] - corners[0], nodes.len());
    let axis = (0..3).max_by(|&a, &b| size[a].total_cmp(&size[b])).unwrap_or(0);
    balls.sort_by(|a, b| a.centre[axis].total_cmp(&b.centre[axis]));
    nodes.push(Node::Bounds { corners, end: 0 });
    let (left, right) = balls.split_at_mut(balls.len() / 2);
    add_nodes(left, nodes);
    add_nodes(right, nodes);
    nodes[first] = Node::Bounds { corners, end: nodes.len() as u32 };
}
