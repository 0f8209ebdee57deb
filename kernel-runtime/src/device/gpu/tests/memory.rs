//! Sub-allocation and transfers.

use super::*;

#[test]
fn transfers_of_any_size_and_offset_arrive_from_many_threads() {
    for (device, switches) in
        [("vulkan", "stop=short"), ("vulkan", "stop=short,staging,non-coherent"), ("level-zero:0", "")]
    {
        let Some((gpu, _)) = open(device, switches) else { continue };
        std::thread::scope(|scope| {
            for size in [1, 4099, (1 << 20) + 1, (9 << 20) + 3] {
                let gpu = &gpu;
                scope.spawn(move || {
                    let (memory, mut bytes) = (gpu.allocate(size + 10).unwrap(), vec![0; size]);
                    fastrand::Rng::with_seed(size as u64).fill(&mut bytes);
                    memory.write(0, &vec![0xff; size + 10]).unwrap();
                    memory.clear().unwrap();
                    memory.write(7, &bytes).unwrap();
                    memory.write(0, &[]).unwrap();
                    let mut back = vec![1; size + 9];
                    memory.read(1, &mut back).unwrap();
                    assert!(back == [&[0; 6], &bytes[..], &[0; 3]].concat(), "{size} bytes on {device}");
                });
            }
        });
    }
}

#[test]
fn buffers_never_overlap_and_the_heap_stays_near_their_size() {
    let Some((gpu, seen)) = open("level-zero:0", "") else { return };
    let mut random = fastrand::Rng::with_seed(5);
    for (count, sizes) in
        [(20_000, 1..9000), (600, 1 << 20..2 << 20), (60, 17 << 20..30 << 20), (9, 60 << 20..200 << 20)]
    {
        lock(&seen).allocations = 0;
        let mut allocate = || {
            let bytes = random.u64(sizes.clone());
            (bytes, gpu.heap.allocate(bytes).unwrap())
        };
        let mut spans: Vec<_> = (0..count).map(|_| allocate()).collect();
        let wanted: u64 = spans.iter().map(|(bytes, _)| bytes).sum();
        let reserved = gpu.heap.reserved();
        assert!(reserved <= wanted + wanted / 20 + (64 << 20), "{reserved} bytes hold {wanted}");
        assert!(lock(&seen).allocations <= 60);

        (0..count).step_by(3).for_each(|index| spans[index] = allocate());
        spans.sort_by_key(|(_, span)| span.place.address);
        assert!(spans.windows(2).all(|pair| pair[0].1.place.address + pair[0].0 <= pair[1].1.place.address));
        assert!(spans.iter().all(|(bytes, span)| span.place.offset + bytes <= span.block.bytes));
        random.shuffle(&mut spans);
        drop(spans);
        assert!(gpu.heap.reserved() <= 64 << 20);
    }
}

#[test]
fn an_oversized_buffer_is_refused_with_the_limit() {
    if !is_set_up("vulkan") {
        return;
    }
    let (switches, limit) = (Switches::parse("stop=short").unwrap(), (64 << 20) - 128);
    let mut spy = spy_on("vulkan", &switches);
    spy.facts.largest_buffer = (64 << 20) - 1;
    let gpu = Gpu::open(Arc::new(spy), &switches).unwrap();
    assert_eq!(gpu.heap.allocate(limit).unwrap().block.bytes, limit);
    let error = gpu.allocate(limit as usize + 1).err().unwrap();
    assert!(matches!(error, Error::OutOfMemory { .. }));
    assert!(error.to_string().ends_with(&format!("its largest buffer is {limit} bytes")), "{error}");
}

#[kernel]
fn scatter(places: &[u32], out: &mut [u32]) {
    #[parallel]
    for &place in places {
        out[place as usize] = out[place as usize] / 2 + place;
    }
}

/// `level-zero:3` runs out of memory at 64 MiB.
#[test]
fn a_run_takes_the_blocks_of_the_last_unless_buffers_need_their_room() {
    // Another test counts that device's contexts.
    if !is_child() {
        return assert_passed(&in_child(&[]));
    }
    let Some((gpu, seen)) = open("level-zero:3", "") else { return };
    let rt = runtime(gpu);
    let (places, mut out) = (rt.buffer(&[5, 1 << 21]).unwrap(), rt.zeros(3 << 20).unwrap());
    let allocations = [(); 2].map(|()| {
        lock(&seen).allocations = 0;
        rt.submit(scatter_task(&places, &mut out)).unwrap().wait().unwrap();
        lock(&seen).allocations
    });
    assert!(allocations[0] > 0 && allocations[1] == 0, "{allocations:?}");
    // The marks took 16 MiB.
    drop(out);
    let mut large = rt.zeros(50 << 18).unwrap();
    rt.submit(stir_task(&mut large, 0)).unwrap().wait().unwrap();
}
