use super::dlpack::{self, Layout};
use super::*;
use crate::prelude::*;
use std::sync::Arc;

#[kernel]
fn accumulate(from: &[u32], to: &mut [u32]) {
    #[parallel]
    for i in 0..to.len() {
        to[i] += from[i];
    }
}

fn cpu() -> Runtime {
    Runtime::builder().devices("cpu").build().unwrap()
}

/// Another library's tensor over `numbers`, which it keeps alive.
fn theirs(
    numbers: &Arc<[u32]>,
    shape: &[i64],
    strides: &[i64],
    change: impl FnOnce(&mut Layout, &mut u64),
) -> Tensor {
    let (shape, strides, mut flags) = (shape.to_vec(), strides.to_vec(), 0);
    let mut layout = Layout {
        data: Arc::as_ptr(numbers).cast_mut().cast(),
        device_type: dlpack::CPU,
        device_id: 0,
        axes: shape.len() as i32,
        data_type: u32::DATA_TYPE,
        shape: shape.as_ptr(),
        strides: if strides.is_empty() { std::ptr::null() } else { strides.as_ptr() },
        byte_offset: 0,
    };
    change(&mut layout, &mut flags);
    // SAFETY: it holds all three.
    unsafe { Tensor::holding(layout, flags, (numbers.clone(), shape, strides)) }
}

#[test]
fn a_tensor_is_used_in_place_and_deleted_after_its_tasks() {
    let (rt, numbers) = (cpu(), Arc::<[u32]>::from([1, 2, 3, 10, 20, 30]));
    let from =
        rt.borrow::<u32>(theirs(&numbers, &[3], &[], |_, flags| *flags = dlpack::READ_ONLY), Stream::NONE);
    let to = rt
        .borrow_mut(theirs(&numbers, &[1, 3], &[7, 1], |layout, _| layout.byte_offset = 12), Stream::DEFAULT);
    let (from, mut to, mut graph) = (from.unwrap(), to.unwrap(), Graph::new());
    graph.add(accumulate_task(&from, &mut to)).unwrap();
    for _ in 0..1000 {
        rt.submit(graph.launch()).unwrap();
    }
    drop((from, to));
    assert_eq!((Arc::strong_count(&numbers), &numbers[3..]), (1, &[1010, 2020, 3030][..]));
    let error = rt.submit(graph.launch()).unwrap().wait().unwrap_err();
    assert!(error.to_string().contains("given back to its owner"), "{error}");
}

#[test]
fn tensors_hold_floats_of_16_bits() {
    use crate::half::{bf16, f16};
    let (rt, numbers) = (cpu(), Arc::<[u32]>::from([0xc000_3f80]));
    let tensor = || theirs(&numbers, &[2], &[], |layout, _| layout.data_type = bf16::DATA_TYPE);
    let borrowed = rt.borrow::<bf16>(tensor(), Stream::NONE).unwrap();
    assert_eq!(borrowed.to_vec().unwrap(), [1.0, -2.0].map(bf16::from_f32));
    let error = rt.borrow::<f16>(tensor(), Stream::NONE).unwrap_err().to_string();
    assert!(error.contains("holds bfloat16, but float16 is needed"), "{error}");
}

#[test]
fn a_tensor_that_does_not_fit_is_refused_with_the_cause_and_deleted() {
    let (rt, numbers) = (cpu(), Arc::<[u32]>::from([0; 6]));
    let refusal = |shape, strides, change: fn(&mut Layout, &mut u64)| {
        rt.borrow_mut::<[u32; 3]>(theirs(&numbers, shape, strides, change), Stream::NONE)
            .unwrap_err()
            .to_string()
    };
    for (message, expected) in [
        (
            refusal(&[2, 3], &[], |layout, _| layout.data_type = f64::DATA_TYPE),
            "holds float64, but uint32 is needed",
        ),
        (refusal(&[3, 2], &[], |_, _| ()), "must end in [3]"),
        (refusal(&[], &[], |_, _| ()), "must end in [3]"),
        (refusal(&[2, 3], &[1, 2], |_, _| ()), "has strides [1, 2]"),
        (refusal(&[2, 3], &[0, 1], |_, _| ()), "must be contiguous"),
        (refusal(&[-2, 3], &[], |_, _| ()), "cannot exist"),
        (refusal(&[1, 3], &[], |layout, _| layout.byte_offset = 2), "a multiple of 4"),
        (refusal(&[2, 3], &[], |_, flags| *flags = dlpack::READ_ONLY), "read-only"),
        (refusal(&[2, 3], &[], |_, flags| *flags = dlpack::IS_COPIED), "a copy"),
        (refusal(&[2, 3], &[], |layout, _| layout.device_type = 10), "type 10"),
        (refusal(&[2, 3], &[], |layout, _| layout.device_type = dlpack::CUDA), "the open devices are cpu"),
    ] {
        assert!(message.contains(expected), "{message}");
    }
    let future = theirs(&numbers, &[6], &[], |_, _| ()).into_raw();
    // SAFETY: the tensor is ours, and starts with its major version.
    let error = unsafe {
        future.cast().write(2u32);
        Tensor::from_raw(future).unwrap_err()
    };
    assert!(error.to_string().contains("DLPack 2.0"));
    assert_eq!(Arc::strong_count(&numbers), 1);
}

#[test]
fn an_output_may_not_overlap_another_argument_and_an_empty_one_is_never_touched() {
    let (rt, numbers) = (cpu(), Arc::<[u32]>::from([0; 6]));
    let part = |start: u64, length| {
        let tensor = theirs(&numbers, &[length], &[], |layout, _| layout.byte_offset = 4 * start);
        rt.borrow_mut::<u32>(tensor, Stream::NONE).unwrap()
    };
    let error = rt.submit(accumulate_task(&part(0, 3), &mut part(2, 3))).unwrap_err();
    assert!(error.to_string().contains("output `to` overlaps `from`"), "{error}");
    rt.submit(accumulate_task(&part(0, 3), &mut part(1, 0))).unwrap().wait().unwrap();
    let empty = rt.borrow::<u32>(
        theirs(&numbers, &[0], &[], |layout, _| layout.data = std::ptr::null_mut()),
        Stream::NONE,
    );
    let outcome = rt.submit(accumulate_task(&empty.unwrap(), &mut part(0, 1))).unwrap().wait();
    assert!(matches!(outcome, Err(Error::Fault { .. })));
}

#[test]
fn a_lent_buffer_keeps_its_memory_and_outlives_its_runtime() {
    let rt = cpu();
    let (from, mut to) = (rt.buffer(&[1, 2, 3, 4]).unwrap(), rt.zeros::<u32>(4).unwrap());
    let mut graph = Graph::new();
    graph.add(accumulate_task(&from, &mut to)).unwrap();
    rt.submit(graph.launch()).unwrap();
    let error = to.lend(&rt.devices()[0], &[3]).unwrap_err();
    assert!(error.to_string().contains("cannot have shape [3]"));
    let tensor = to.lend(&rt.devices()[0], &[2, 2]).unwrap();
    assert!(rt.submit(graph.launch()).unwrap().wait().unwrap_err().to_string().contains("lent"));
    to.write(&[9; 4]).unwrap();
    drop((rt, graph));
    assert_eq!((tensor.shape(), tensor.device().unwrap()), (&[2, 2][..], "cpu".into()));
    assert_eq!(cpu().borrow::<[u32; 2]>(tensor, Stream::NONE).unwrap().to_vec().unwrap(), [[1, 2], [3, 4]]);
}

#[cfg(all(feature = "vulkan", feature = "level-zero"))]
#[test]
fn a_task_stays_on_the_device_of_the_memory_that_it_borrows() {
    if !crate::device::gpu::tests::is_set_up("vulkan") {
        return;
    }
    let (rt, numbers) = (Runtime::builder().devices("vulkan,cpu").build().unwrap(), Arc::<[u32]>::from([1]));
    let (mut from, gpu) = (rt.buffer(&[2]).unwrap(), &rt.devices()[0]);
    let mut to = rt.borrow_mut(theirs(&numbers, &[], &[], |_, _| ()), Stream::NONE).unwrap();
    let error = rt.submit(accumulate_task(&from, &mut to).on(gpu)).unwrap_err();
    assert!(error.to_string().contains("`to` borrows memory of cpu"), "{error}");
    rt.submit(accumulate_task(&from, &mut to)).unwrap().wait().unwrap();
    assert_eq!(numbers[0], 3);
    assert!(from.lend(gpu, &[1]).unwrap_err().to_string().contains("only cpu and cuda"));
}
