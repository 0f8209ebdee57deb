//! Gravity among all pairs of bodies: buffers of structs, and methods on them.

use super::{Report, check_equal, launch, random_values};
use kernel_runtime::prelude::*;

pub use kernels::*;

#[kernel]
mod kernels {
    /// Keeps the force between close bodies finite, and a body's force on itself zero.
    const SOFTENING: f32 = 1e-3;

    /// A point mass.
    #[repr(C)]
    #[derive(Clone, Copy, Debug, PartialEq)]
    pub struct Body {
        /// Where it is.
        pub position: [f32; 3],
        /// Its mass times the gravitational constant.
        pub mass: f32,
    }

    impl Body {
        fn add_pull(&self, point: [f32; 3], total: [f32; 3]) -> [f32; 3] {
            let (x, y, z) =
                (self.position[0] - point[0], self.position[1] - point[1], self.position[2] - point[2]);
            let square = x.mul_add(x, y.mul_add(y, z.mul_add(z, SOFTENING)));
            let scale = self.mass / (square * square.sqrt());
            [x.mul_add(scale, total[0]), y.mul_add(scale, total[1]), z.mul_add(scale, total[2])]
        }
    }

    /// Adds `dt` of every body's pull to every velocity.
    #[kernel]
    pub fn accelerate(bodies: &[Body], velocities: &mut [[f32; 3]], dt: f32) {
        #[parallel]
        for (body, velocity) in bodies.iter().zip(velocities.iter_mut()) {
            let mut total = [0.0f32; 3];
            for other in bodies.iter() {
                total = other.add_pull(body.position, total);
            }
            for axis in 0..3 {
                velocity[axis] += total[axis] * dt;
            }
        }
    }

    /// Takes `steps` semi-implicit Euler steps.
    #[kernel]
    pub fn simulate(bodies: &mut [Body], velocities: &mut [[f32; 3]], dt: f32, steps: u32) {
        for _ in 0..steps {
            accelerate(bodies, velocities, dt);
            #[parallel]
            for (body, velocity) in bodies.iter_mut().zip(velocities.iter()) {
                for axis in 0..3 {
                    body.position[axis] += velocity[axis] * dt;
                }
            }
        }
    }
}

pub(super) fn run(rt: &Runtime, size: usize) -> anyhow::Result<Report> {
    let (dt, steps, mass) = (0.01, 10, 1.0 / size as f32);
    let mut expected = random_values(size, |random| Body { position: [(); 3].map(|()| random.f32()), mass });
    let (mut bodies, mut velocities) = (rt.buffer(&expected)?, rt.zeros(size)?);
    let ((), device_time) = launch(rt, simulate_task(&mut bodies, &mut velocities, dt, steps))?;

    simulate(&mut expected, &mut vec![[0.0; 3]; size], dt, steps);
    check_equal(&bodies.to_vec()?, &expected)?;
    Ok(Report { device_time, summary: format!("{size} bodies moved {steps} steps") })
}
