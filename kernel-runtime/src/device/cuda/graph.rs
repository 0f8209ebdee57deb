//! A run of dispatches as a CUDA graph, which starts them several times as fast as one launch after another.
//!
//! It is built node by node. Capturing a stream would make other threads' waits for the whole card fail.

use super::api::{EdgeData, Failure, Handle, KernelNode, call};
use super::context::{Context, Owned};
use super::module::Function;
use crate::device::gpu::driver::Command;
use std::ptr::{null, null_mut};
use std::sync::Arc;

pub(super) struct Graph {
    executable: Owned,
    /// Keeps the nodes alive.
    _template: Owned,
    /// Each with the dispatch that it holds now.
    nodes: Vec<(Handle, Command)>,
}

/// # Safety
///
/// `command` is a dispatch whose pipeline is alive.
unsafe fn as_node<T>(command: &Command, use_node: impl FnOnce(&KernelNode) -> T) -> T {
    let Command::Dispatch { pipeline, groups, inputs } = command else {
        unreachable!("a graph holds only dispatches")
    };
    // SAFETY: as promised.
    let function = unsafe { Function::of(*pipeline) };
    use_node(&KernelNode {
        function: function.raw,
        grid: [*groups, 1, 1],
        block: [function.group_size, 1, 1],
        shared_bytes: function.shared_bytes,
        parameters: &inputs.as_ptr(),
        unused: [null_mut(); _],
    })
}

impl Graph {
    /// # Safety
    ///
    /// The context has been entered, and the dispatches' pipelines are alive.
    pub unsafe fn new(context: &Arc<Context>, dispatches: &[Command]) -> Result<Self, Failure> {
        let (api, mut nodes) = (context.api, Vec::<(Handle, Command)>::new());
        // SAFETY: the driver copies each node's parameter.
        unsafe {
            let template =
                Owned::new(context, api.cuGraphDestroy, |made| call!(api, cuGraphCreate(made, 0)))?;
            let overlap = api.add_edges.filter(|_| context.overlaps_dispatches());
            for dispatch in dispatches {
                let (mut node, ahead) = (Handle::NULL, nodes.last().map(|(ahead, _)| ahead));
                let plain = ahead.filter(|_| overlap.is_none());
                let (after, count) = plain.map_or((null(), 0), |ahead| (std::ptr::from_ref(ahead), 1));
                as_node(dispatch, |kernel| {
                    call!(api, cuGraphAddKernelNode_v2(&mut node, template.raw, after, count, kernel))
                })?;
                if let Some((add_edges, ahead)) = overlap.zip(ahead) {
                    api.check(
                        "cuGraphAddDependencies",
                        add_edges(template.raw, ahead, &node, &EdgeData::PROGRAMMATIC, 1),
                    )?;
                }
                nodes.push((node, *dispatch));
            }
            let executable = Owned::new(context, api.cuGraphExecDestroy, |made| {
                call!(api, cuGraphInstantiateWithFlags(made, template.raw, 0))
            })?;
            Ok(Self { executable, _template: template, nodes })
        }
    }

    /// Starts `dispatches`, after changing the nodes that differ from them.
    ///
    /// # Safety
    ///
    /// As for [`crate::device::gpu::driver::Queue::submit`], in the context.
    pub unsafe fn launch(
        &mut self,
        context: &Context,
        dispatches: &[Command],
        stream: Handle,
    ) -> Result<(), Failure> {
        assert_eq!(self.nodes.len(), dispatches.len(), "a key stands for one list of pipelines");
        let (api, executable) = (context.api, self.executable.raw);
        // SAFETY: as promised.
        unsafe {
            for ((node, held), dispatch) in
                self.nodes.iter_mut().zip(dispatches).filter(|((_, held), new)| held != *new)
            {
                as_node(dispatch, |kernel| {
                    call!(api, cuGraphExecKernelNodeSetParams_v2(executable, *node, kernel))
                })?;
                *held = *dispatch;
            }
            call!(api, cuGraphLaunch(executable, stream))
        }
    }
}
