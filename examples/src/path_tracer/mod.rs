//! A path tracer: enums with data in buffers, a bounding volume hierarchy, and vectors and random numbers from another crate.

mod scene;

pub use kernels::*;
pub use scene::{field_of_balls, hierarchy};

/// Only exact float operations are used, so every device gives the plain function's picture.
#[kernel_runtime::kernel]
mod kernels {
    use maths::{Random, Vector};

    /// A point, a direction or a colour.
    pub type Vec3 = Vector<f32, 3>;

    /// How many surfaces a path meets at most.
    const BOUNCES: u32 = 8;
    /// A hit nearer than this is the surface that the ray started on.
    const NEAR: f32 = 1e-3;

    /// What a surface does to light.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Material {
        /// Scatters it in all directions, tinted with this colour.
        Matte(Vec3),
        /// Reflects it.
        Metal {
            /// Its tint.
            colour: Vec3,
            /// From 0, a mirror, to 1.
            roughness: f32,
        },
        /// Refracts it, with this index.
        Glass(f32),
        /// Gives off light of this colour.
        Lamp(Vec3),
    }

    /// One object.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Ball {
        /// Its centre.
        pub centre: Vec3,
        /// Its radius.
        pub radius: f32,
        /// An index into the materials.
        pub material: u32,
    }

    /// A part of the hierarchy, which lies in a buffer with each node before those inside it.
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub enum Node {
        /// A box around the nodes that follow.
        Bounds {
            /// Its least and greatest corners.
            corners: [Vec3; 2],
            /// The index of the first node that is not inside it.
            end: u32,
        },
        /// An object.
        Leaf(Ball),
    }

    /// A camera that looks along the negative z axis.
    pub struct Camera {
        /// Where it is.
        pub eye: Vec3,
        /// How far up, or for a negative number down, the middle of the picture is, at a distance of one.
        pub rise: f32,
        /// How high the picture is at that distance.
        pub span: f32,
    }

    #[derive(Clone, Copy)]
    struct Ray {
        origin: Vec3,
        /// Of length one.
        direction: Vec3,
    }

    impl Ball {
        /// How far along the ray it is hit.
        fn distance(&self, ray: Ray) -> Option<f32> {
            let to_centre = self.centre - ray.origin;
            let middle = to_centre.dot(ray.direction);
            let square = middle * middle - to_centre.dot(to_centre) + self.radius * self.radius;
            let half = (square > 0.0).then(|| square.sqrt())?;
            Some(if middle - half > NEAR { middle - half } else { middle + half })
                .filter(|&distance| distance > NEAR)
        }
    }

    /// The first ball on the ray, and how far away it is.
    fn nearest(nodes: &[Node], ray: Ray) -> Option<(Ball, f32)> {
        let (inverse, mut found, mut limit, mut index) =
            (Vec3::splat(1.0) / ray.direction, None, f32::MAX, 0);
        while let Some(node) = nodes.get(index) {
            index += 1;
            match *node {
                Node::Bounds { corners: [low, high], end } => {
                    let (low, high) = ((low - ray.origin) * inverse, (high - ray.origin) * inverse);
                    let enters = low.zip_with(high, f32::min).0.into_iter().fold(0.0, f32::max);
                    let leaves = low.zip_with(high, f32::max).0.into_iter().fold(limit, f32::min);
                    if enters > leaves {
                        index = index.max(end as usize);
                    }
                }
                Node::Leaf(ball) => {
                    if let Some(distance) = ball.distance(ray)
                        && distance < limit
                    {
                        (found, limit) = (Some(ball), distance);
                    }
                }
            }
        }
        found.map(|ball| (ball, limit))
    }

    impl Material {
        /// The direction in which a path goes on and its tint, or else the light with which it ends.
        fn scatter(self, direction: Vec3, normal: Vec3, random: &mut Random) -> Result<(Vec3, Vec3), Vec3> {
            let cosine = direction.dot(normal);
            let reflected = direction - normal * (2.0 * cosine);
            match self {
                Self::Lamp(light) => Err(light),
                Self::Matte(colour) => Ok((normal + random.in_ball(), colour)),
                Self::Metal { colour, roughness } => Ok((reflected + random.in_ball() * roughness, colour)),
                Self::Glass(index) => {
                    let (ratio, facing) =
                        if cosine < 0.0 { (1.0 / index, normal) } else { (index, normal * -1.0) };
                    let square = 1.0 - ratio * ratio * (1.0 - cosine * cosine);
                    // Schlick's approximation.
                    let head_on = ((1.0 - index) / (1.0 + index)).powi(2);
                    let reflects = square < 0.0
                        || random.uniform() < head_on + (1.0 - head_on) * (1.0 - cosine.abs()).powi(5);
                    let refracted =
                        direction * ratio + facing * (ratio * cosine.abs() - square.max(0.0).sqrt());
                    Ok((if reflects { reflected } else { refracted }, Vec3::splat(1.0)))
                }
            }
        }
    }

    /// The light that comes back along a ray.
    fn light(nodes: &[Node], materials: &[Material], mut ray: Ray, random: &mut Random) -> Vec3 {
        let mut tint = Vec3::splat(1.0);
        for _ in 0..BOUNCES {
            let Some((ball, distance)) = nearest(nodes, ray) else {
                return tint * (Vec3::splat(0.9) - Vector([0.6, 0.4, 0.0]) * ray.direction[1].max(0.0));
            };
            let origin = ray.origin + ray.direction * distance;
            match materials[ball.material as usize].scatter(
                ray.direction,
                (origin - ball.centre).normalised(),
                random,
            ) {
                Ok((direction, colour)) => {
                    (ray, tint) = (Ray { origin, direction: direction.normalised() }, tint * colour)
                }
                Err(light) => return tint * light,
            }
        }
        Vec3::splat(0.0)
    }

    /// Draws a scene in rows of `width` pixels, with `samples` paths through each.
    #[kernel]
    pub fn render(
        nodes: &[Node],
        materials: &[Material],
        camera: &Camera,
        image: &mut [[u8; 3]],
        width: usize,
        samples: u32,
    ) {
        let height = image.len() / width;
        let step = camera.span / height as f32;
        #[parallel]
        for row in 0..height {
            #[parallel]
            for column in 0..width {
                let (mut random, mut sum) =
                    (Random::at(1, ((row * width + column) as u64) << 32), Vec3::splat(0.0));
                for _ in 0..samples {
                    let x = (column as f32 + random.uniform() - 0.5 * width as f32) * step;
                    let y = (0.5 * height as f32 - row as f32 - random.uniform()) * step + camera.rise;
                    let ray = Ray { origin: camera.eye, direction: Vector([x, y, -1.0]).normalised() };
                    sum = sum + light(nodes, materials, ray, &mut random);
                }
                image[row * width + column] =
                    (sum / samples as f32).0.map(|level| (255.0 * level.sqrt()) as u8);
            }
        }
    }
}
