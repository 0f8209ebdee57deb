//! Breadth-first search. Each level marks the neighbours of its frontier, and compacts the new ones into the next.

use super::{Report, check_equal, launch, random_values};
use kernel_runtime::prelude::*;

/// Gives each vertex that vertex 0 leads to its distance, and returns the greatest. The others keep `u32::MAX`.
/// `reached` starts as zeros, and `frontier` has room for every vertex.
#[kernel]
pub fn search(edges: &[[u32; 4]], distances: &mut [u32], reached: &mut [u32], frontier: &mut [u32]) -> u32 {
    (distances[0], frontier[0]) = (0, 0);
    let (mut level, mut count) = (0, 1);
    loop {
        // Iterations meet in `reached`, but all store the same.
        #[parallel]
        for &vertex in &frontier[..count] {
            for neighbour in edges[vertex as usize] {
                reached[neighbour as usize] = 1;
            }
        }
        count = 0;
        #[parallel]
        for vertex in 0..edges.len() {
            if reached[vertex] == 1 && distances[vertex] == u32::MAX {
                distances[vertex] = level + 1;
                frontier[count] = vertex as u32;
                count += 1;
            }
        }
        if count == 0 {
            return level;
        }
        level += 1;
    }
}

pub(super) fn run(rt: &Runtime, size: usize) -> anyhow::Result<Report> {
    let edges = random_values(size, |random| [(); 4].map(|()| random.u32(..size as u32)));
    let mut expected = vec![u32::MAX; size];
    let (graph, mut distances) = (rt.buffer(&edges)?, rt.buffer(&expected)?);
    let (mut reached, mut frontier) = (rt.zeros(size)?, rt.zeros(size)?);
    let (depth, device_time) = launch(rt, search_task(&graph, &mut distances, &mut reached, &mut frontier))?;

    check_equal(&[depth], &[search(&edges, &mut expected, &mut vec![0; size], &mut vec![0; size])])?;
    check_equal(&distances.to_vec()?, &expected)?;
    let found = expected.iter().filter(|&&distance| distance != u32::MAX).count();
    Ok(Report { device_time, summary: format!("{found} of {size} vertices lie within {depth} steps") })
}
