//! A mock of `libcuda`. It keeps memory and handles, notes calls, fails when told to, and runs no kernel.
//!
//! A test's thread installs one, and other threads reach it through its contexts, which are current whenever they may
//! call. It aborts on a call outside a context, and on a handle that is not alive.

#![allow(non_snake_case, clippy::undocumented_unsafe_blocks, unsafe_op_in_unsafe_fn)]

use crate::device::cuda::Library;
use crate::device::cuda::api::*;
use crate::sync::lock;
use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char, c_void};
use std::sync::{Mutex, MutexGuard};

#[derive(Default)]
pub struct State {
    pub version: i32,
    /// The PTX that has been compiled.
    pub linked: Vec<String>,
    /// Each card's compute capability.
    pub cards: Vec<(i32, i32)>,
    pub has_pools: bool,
    pub memory_bytes: usize,
    /// Calls that give a status in place of working, each after it has worked so many times more.
    pub failures: HashMap<&'static str, (usize, Status)>,
    /// What every call in a context gives from now on.
    pub sticky: Option<Status>,
    /// Whether events stay unfinished.
    pub is_busy: bool,
    pub calls: Vec<&'static str>,
    /// The grid, the block and whether it may overlap, of each launch.
    pub launches: Vec<(u32, u32, bool)>,
    /// The cards whose contexts are retained, once for each time.
    pub retained: Vec<i32>,
    /// What made each handle that is alive.
    pub handles: HashMap<usize, &'static str>,
    /// By address: whether it is the card's, and its bytes.
    pub memory: HashMap<u64, (bool, Vec<u64>)>,
    /// The launches of each graph, executable or not.
    graphs: HashMap<Handle, Vec<(u32, u32, bool)>>,
    unordered_nodes: usize,
    /// The start and end of each allocation from a pool.
    pooled: HashMap<u64, u64>,
    log: usize,
    last_handle: usize,
}

#[derive(Clone, Copy)]
pub struct Mock(&'static Mutex<State>);

thread_local! {
    static INSTALLED: Cell<Option<Mock>> = const { Cell::new(None) };
    static LIBRARY: RefCell<Option<Result<&'static Library, String>>> = const { RefCell::new(None) };
    pub static CURRENT: RefCell<Vec<Handle>> = const { RefCell::new(Vec::new()) };
    pub static CAPTURE_MODE: Cell<u32> = const { Cell::new(0) };
}

/// The mock that this thread has installed, in place of the system's driver.
pub(in crate::device::cuda) fn library() -> Option<Result<&'static Library, String>> {
    LIBRARY.with_borrow(Clone::clone)
}

impl Mock {
    /// Starts from one card like an H100, with 64 MiB.
    pub fn install(change: impl FnOnce(&mut State)) -> Self {
        let mut state = State {
            version: 13_000,
            cards: vec![(9, 0)],
            has_pools: true,
            memory_bytes: 64 << 20,
            ..State::default()
        };
        change(&mut state);
        let mock = Self(Box::leak(Box::new(Mutex::new(state))));
        INSTALLED.set(Some(mock));
        let api = unsafe { Api::resolve(find) };
        LIBRARY.set(Some(api.map(|api| &*Box::leak(Box::new(Library::from(api))))));
        mock
    }

    pub fn state(self) -> MutexGuard<'static, State> {
        lock(self.0)
    }

    /// The calls since this was last asked, with one of these prefixes.
    pub fn take_calls(self, prefixes: &[&str]) -> Vec<&'static str> {
        let calls = std::mem::take(&mut self.state().calls);
        calls.into_iter().filter(|call| prefixes.iter().any(|prefix| call.starts_with(prefix))).collect()
    }
}

/// Does what all calls have in common around one's own `work`.
fn serve(name: &'static str, work: impl FnOnce(&mut State) -> Status) -> Status {
    let needs_context = !["cuInit", "cuDriver", "cuDevice"].iter().any(|prefix| name.starts_with(prefix));
    let current = CURRENT.with_borrow(|stack| stack.last().copied());
    assert!(
        !needs_context || current.is_some() && CAPTURE_MODE.get() == STREAM_CAPTURE_MODE_RELAXED,
        "{name}"
    );
    let Some(mock) = current.map(|context| Mock(unsafe { &*context.0.cast() })).or(INSTALLED.get()) else {
        // The last holder of a context may be a thread of the runtime's.
        return Status::SUCCESS;
    };
    let state = &mut *mock.state();
    state.calls.push(name);
    match (state.sticky.filter(|_| needs_context), state.failures.get_mut(name)) {
        (Some(status), _) | (_, Some(&mut (0, status))) => return status,
        (_, Some((left, _))) => *left -= 1,
        _ => {}
    }
    work(state)
}

impl State {
    unsafe fn create(&mut self, made: *mut Handle, what: &'static str) {
        self.last_handle += 16;
        self.handles.insert(self.last_handle, what);
        *made = Handle(std::ptr::without_provenance_mut(self.last_handle));
    }

    fn expect(&self, handle: Handle, what: &str) {
        assert_eq!(self.handles.get(&handle.0.addr()), Some(&what));
    }

    fn destroy(&mut self, handle: Handle, what: &str) {
        assert_eq!(self.handles.remove(&handle.0.addr()), Some(what));
    }

    pub fn allocate(&mut self, bytes: usize, is_on_card: bool) -> Option<u64> {
        let used: usize =
            self.memory.values().filter(|(on_card, _)| *on_card).map(|(_, words)| 8 * words.len()).sum();
        (!is_on_card || used + bytes <= self.memory_bytes).then(|| {
            let mut words = vec![0; bytes.div_ceil(8)];
            let address = words.as_mut_ptr().expose_provenance() as u64;
            self.memory.insert(address, (is_on_card, words));
            address
        })
    }

    fn free(&mut self, address: u64, is_on_card: bool) {
        assert_eq!(self.memory.remove(&address).map(|(on_card, _)| on_card), Some(is_on_card));
    }

    fn bytes(&self, address: u64, bytes: usize) -> *mut u8 {
        let holds = |(&start, (_, words)): (&u64, &(bool, Vec<u64>))| {
            start <= address && address + bytes as u64 <= start + 8 * words.len() as u64
        };
        assert!(self.memory.iter().any(holds));
        std::ptr::with_exposed_provenance_mut(address as usize)
    }
}

macro_rules! functions {
    ($state:ident; $($name:ident($($parameter:ident: $ty:ty),*) $body:block)*) => {$(
        unsafe extern "system" fn $name($($parameter: $ty),*) -> Status {
            #[allow(unused_variables)]
            serve(stringify!($name), |$state| {
                $body;
                Status::SUCCESS
            })
        }
    )*};
}

macro_rules! finder {
    ($($name:ident($($parameter:ident: $ty:ty),*);)*) => {
        fn find(name: &str) -> Result<*const c_void, String> {
            Ok(match name {
                "cuDriverGetVersion" => cuDriverGetVersion as *const c_void,
                "cuGraphAddDependencies_v2" => cuGraphAddDependencies_v2 as AddEdges as *const c_void,
                $(stringify!($name) => $name as unsafe extern "system" fn($($ty),*) -> Status as *const c_void,)*
                _ => return Err(format!("the mock has no {name}")),
            })
        }
    };
}
with_functions!(finder);

unsafe extern "system" fn cuGetErrorName(status: Status, name: *mut *const c_char) -> Status {
    *name = CString::new(format!("MOCK_ERROR_{}", status.0)).unwrap().into_raw();
    Status::SUCCESS
}

unsafe extern "system" fn cuCtxPushCurrent_v2(context: Handle) -> Status {
    CURRENT.with_borrow_mut(|stack| stack.push(context));
    Status::SUCCESS
}

unsafe extern "system" fn cuCtxPopCurrent_v2(context: *mut Handle) -> Status {
    *context = CURRENT.with_borrow_mut(Vec::pop).unwrap();
    Status::SUCCESS
}

unsafe extern "system" fn cuThreadExchangeStreamCaptureMode(mode: *mut u32) -> Status {
    *mode = CAPTURE_MODE.replace(*mode);
    Status::SUCCESS
}

const CUBIN: &CStr = c"a mock's cubin";

functions! { state;
    cuDriverGetVersion(version: *mut i32) { *version = state.version }
    cuInit(_flags: u32) { if state.cards.is_empty() { return Status::NO_DEVICE } }
    cuDeviceGetCount(count: *mut i32) { *count = state.cards.len() as i32 }
    cuDeviceGet(device: *mut i32, ordinal: i32) { *device = ordinal }
    cuDeviceGetName(name: *mut u8, _length: i32, _device: i32) { name.copy_from(c"a mock".as_ptr().cast(), 7) }
    cuDeviceGetUuid_v2(uuid: *mut [u8; 16], device: i32) { *uuid = [device as u8; 16] }
    cuDeviceGetAttribute(value: *mut i32, attribute: u32, device: i32) {
        *value = match attribute {
            attribute::COMPUTE_CAPABILITY_MAJOR => state.cards[device as usize].0,
            attribute::COMPUTE_CAPABILITY_MINOR => state.cards[device as usize].1,
            attribute::MEMORY_POOLS_SUPPORTED => state.has_pools.into(),
            attribute::MAX_SHARED_MEMORY_PER_BLOCK_OPTIN => 227 << 10,
            attribute::MULTIPROCESSOR_COUNT => 132,
            _ => 1024,
        }
    }
    cuDeviceTotalMem_v2(bytes: *mut usize, _device: i32) { *bytes = 1 << 30 }
    cuDevicePrimaryCtxRetain(context: *mut Handle, device: i32) {
        state.retained.push(device);
        *context = Handle(std::ptr::from_ref(INSTALLED.get().unwrap().0).cast_mut().cast());
    }
    cuDevicePrimaryCtxRelease_v2(device: i32) {
        state.retained.remove(state.retained.iter().position(|&card| card == device).unwrap());
    }
    cuCtxSynchronize() {}
    cuCtxGetStreamPriorityRange(least: *mut i32, greatest: *mut i32) { (*least, *greatest) = (0, -5) }
    cuMemAlloc_v2(address: *mut u64, bytes: usize) {
        let Some(start) = state.allocate(bytes, true) else { return Status::OUT_OF_MEMORY };
        *address = start;
    }
    cuMemFree_v2(address: u64) { state.free(address, true) }
    cuMemHostAlloc(start: *mut *mut u8, bytes: usize, _flags: u32) {
        *start = std::ptr::with_exposed_provenance_mut(state.allocate(bytes, false).unwrap() as usize);
    }
    cuMemFreeHost(start: *mut u8) { state.free(start.addr() as u64, false) }
    cuMemPoolCreate(pool: *mut Handle, _properties: *const PoolProperties) { state.create(pool, "pool") }
    cuMemPoolDestroy(pool: Handle) { state.destroy(pool, "pool") }
    cuMemAllocFromPoolAsync(address: *mut u64, bytes: usize, pool: Handle, _stream: Handle) {
        state.expect(pool, "pool");
        let Some(start) = state.allocate(bytes, true) else { return Status::OUT_OF_MEMORY };
        *address = start;
        state.pooled.insert(start, start + bytes as u64);
    }
    cuMemFreeAsync(address: u64, _stream: Handle) {
        state.pooled.remove(&address).unwrap();
        state.free(address, true);
    }
    cuPointerGetAttribute(value: *mut c_void, _attribute: u32, address: u64) {
        if !state.memory.contains_key(&address) { return Status::INVALID_VALUE }
        *value.cast() = 0i32;
    }
    cuMemcpyAsync(to: u64, from: u64, bytes: usize, stream: Handle) {
        state.expect(stream, "stream");
        state.bytes(to, bytes).copy_from(state.bytes(from, bytes), bytes);
    }
    cuMemsetD32Async(to: u64, value: u32, words: usize, _stream: Handle) {
        std::slice::from_raw_parts_mut(state.bytes(to, 4 * words).cast(), words).fill(value);
    }
    cuStreamWriteValue32_v2(_stream: Handle, to: u64, value: u32, _flags: u32) {
        if state.pooled.iter().any(|(&start, &end)| (start..end).contains(&to)) { return Status::INVALID_VALUE }
        state.bytes(to, 4).cast::<u32>().write_volatile(value);
    }
    cuStreamCreateWithPriority(stream: *mut Handle, flags: u32, _priority: i32) {
        assert_eq!(flags, STREAM_NON_BLOCKING);
        state.create(stream, "stream");
    }
    cuStreamDestroy_v2(stream: Handle) { state.destroy(stream, "stream") }
    cuStreamQuery(_stream: Handle) { if state.is_busy { return Status::NOT_READY } }
    cuStreamSynchronize(stream: Handle) {
        if stream.0.addr() == 1 { state.calls.push("the default stream") } else { state.expect(stream, "stream") }
    }
    cuEventCreate(event: *mut Handle, _flags: u32) { state.create(event, "event") }
    cuEventDestroy_v2(event: Handle) { state.destroy(event, "event") }
    cuEventRecord(event: Handle, _stream: Handle) { state.expect(event, "event") }
    cuEventQuery(event: Handle) {
        state.expect(event, "event");
        if state.is_busy { return Status::NOT_READY }
    }
    cuEventElapsedTime(milliseconds: *mut f32, _start: Handle, _end: Handle) { *milliseconds = 250.0 }
    cuLinkCreate_v2(count: u32, options: *const u32, values: *mut *mut c_void, linker: *mut Handle) {
        let options = std::slice::from_raw_parts(options, count as usize);
        let value = |wanted| *values.add(options.iter().position(|&option| option == wanted).unwrap());
        assert_eq!(value(jit::GENERATE_LINE_INFO).addr(), 1);
        state.log = value(jit::ERROR_LOG_BUFFER).expose_provenance();
        state.create(linker, "linker");
    }
    cuLinkAddData_v2(
        _linker: Handle, _kind: u32, data: *const u8, bytes: usize, _name: *const c_char, _count: u32,
        _options: *const u32, _values: *mut *mut c_void
    ) {
        let text = CStr::from_bytes_with_nul(std::slice::from_raw_parts(data, bytes)).unwrap();
        state.linked.push(text.to_string_lossy().into());
        if text.to_bytes().starts_with(b".version 99") {
            let said = b"Unsupported .version 99.0\0";
            std::ptr::with_exposed_provenance_mut::<u8>(state.log).copy_from(said.as_ptr(), said.len());
            return Status::UNSUPPORTED_PTX_VERSION;
        }
    }
    cuLinkComplete(_linker: Handle, cubin: *mut *const u8, bytes: *mut usize) {
        (*cubin, *bytes) = (CUBIN.as_ptr().cast(), CUBIN.count_bytes() + 1);
    }
    cuLinkDestroy(linker: Handle) { state.destroy(linker, "linker") }
    cuModuleLoadData(module: *mut Handle, image: *const u8) {
        assert_eq!(CStr::from_ptr(image.cast()), CUBIN);
        state.create(module, "module");
    }
    cuModuleUnload(module: Handle) { state.destroy(module, "module") }
    cuModuleGetFunction(function: *mut Handle, module: Handle, _name: *const c_char) { *function = module }
    cuFuncSetAttribute(_function: Handle, _attribute: u32, _value: i32) {}
    cuOccupancyMaxActiveBlocksPerMultiprocessor(groups: *mut i32, _function: Handle, _size: i32, _shared: usize) {
        *groups = 3;
    }
    cuGraphCreate(graph: *mut Handle, _flags: u32) {
        state.create(graph, "graph");
        state.graphs.insert(*graph, Vec::new());
    }
    cuGraphDestroy(graph: Handle) { state.destroy(graph, "graph") }
    cuGraphAddKernelNode_v2(
        node: *mut Handle, graph: Handle, _after: *const Handle, count: usize, kernel: *const KernelNode
    ) {
        let nodes = state.graphs.get_mut(&graph).unwrap();
        *node = Handle(std::ptr::without_provenance_mut(nodes.len()));
        nodes.push(((*kernel).grid[0], (*kernel).block[0], false));
        state.unordered_nodes += usize::from(count == 0 && nodes.len() > 1);
    }
    cuGraphAddDependencies_v2(graph: Handle, from: *const Handle, to: *const Handle, _edge: *const EdgeData, _count: usize) {
        assert_eq!((*from).0.addr() + 1, (*to).0.addr());
        state.graphs.get_mut(&graph).unwrap()[(*to).0.addr()].2 = true;
        state.unordered_nodes -= 1;
    }
    cuGraphInstantiateWithFlags(executable: *mut Handle, graph: Handle, _flags: u64) {
        assert_eq!(state.unordered_nodes, 0);
        state.create(executable, "executable");
        state.graphs.insert(*executable, state.graphs[&graph].clone());
    }
    cuGraphExecDestroy(executable: Handle) { state.destroy(executable, "executable") }
    cuGraphExecKernelNodeSetParams_v2(executable: Handle, node: Handle, kernel: *const KernelNode) {
        state.graphs.get_mut(&executable).unwrap()[node.0.addr()].0 = (*kernel).grid[0];
    }
    cuGraphLaunch(executable: Handle, _stream: Handle) {
        state.expect(executable, "executable");
        state.launches.extend(&state.graphs[&executable]);
    }
    cuLaunchKernelEx(
        config: *const LaunchConfig, function: Handle, _parameters: *const *const u8, _extra: *mut *mut c_void
    ) {
        state.expect(function, "module");
        state.launches.push(((*config).grid[0], (*config).block[0], (*config).attribute_count == 1));
    }
}
