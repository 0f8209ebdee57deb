//! The blocks that stand for a circuit's units, and the wires between them.

use crate::logic::{Logic, constant, identifier, instance, range, vector};
use crate::ports::{same, through};
use kernel_abi::KernelInfo;
use kernel_abi::fpga::{Signature, context_ram};
use kernel_circuit::{Buffer, Circuit, Unit};
use kernel_compiler::ir::{Array, ArrayId, Storage};
use std::fmt::Write;

/// A cache with one port holds 1,024 words. Several ports are a stencil's, and hold twice as many, for its rows.
const INDEX_BITS: [u32; 2] = [6, 7];

pub(crate) struct Units<'a> {
    circuit: &'a Circuit,
    logic: &'a Logic<'a>,
    info: &'a KernelInfo,
    text: String,
    stalls: Vec<String>,
}

/// The wires of one instance.
struct Wires {
    operands: Vec<String>,
    result: String,
}

pub(crate) fn operator_name(unit: Unit) -> String {
    match unit {
        Unit::Multiply { left, right, product } => format!("kernel_multiply_{left}_by_{right}_to_{product}"),
        Unit::FloatAdd(format) => format!("kernel_add_f{}", format.width()),
        Unit::FloatMultiply(format) => format!("kernel_multiply_f{}", format.width()),
        Unit::FloatMulAdd(format) => format!("kernel_mul_add_f{}", format.width()),
        Unit::Normalise(width) => format!("kernel_normalise_{width}"),
        Unit::Pack(format, width) => format!("kernel_round_{width}_to_f{}", format.width()),
        other => unreachable!("{other:?} is no operator"),
    }
}

impl<'a> Units<'a> {
    pub fn print(circuit: &'a Circuit, logic: &'a Logic<'a>, info: &'a KernelInfo) -> String {
        let mut units = Self { circuit, logic, info, text: String::new(), stalls: Vec::new() };
        units.context();
        units.buffers();
        (0..).zip(&circuit.arrays).for_each(|(index, array)| units.array(ArrayId(index), array));
        (0..circuit.instances.len()).for_each(|index| units.arithmetic(index));
        let stalls = units.stalls.into_iter().chain(["1'b0".into()]).collect::<Vec<_>>().join(" | ");
        format!("{}\n    assign go = !({stalls});\n", units.text)
    }

    fn wires(&self, index: usize) -> Wires {
        let operands = self.circuit.instances[index].operands.iter().map(|&operand| self.logic.text(operand));
        Wires { operands: operands.collect(), result: format!("unit{index}_result") }
    }

    fn all(&self, unit: Unit) -> Vec<Wires> {
        let indices =
            (0..self.circuit.instances.len()).filter(|&index| self.circuit.instances[index].unit == unit);
        indices.map(|index| self.wires(index)).collect()
    }

    /// The operands of the one instance of a unit that has no result, or zeros of these widths if there is none.
    fn only(&self, unit: Unit, widths: &[u32]) -> Vec<String> {
        let idle = || widths.iter().map(|&width| constant(width, 0)).collect();
        self.all(unit).pop().map_or_else(idle, |wires| wires.operands)
    }

    fn add(
        &mut self,
        module: &str,
        parameters: &[(&str, String)],
        name: &str,
        ports: impl Iterator<Item = (&'static str, String)>,
    ) {
        self.text += &instance(module, parameters, name, &ports.collect::<Vec<_>>());
    }

    fn declare(&mut self, prefix: &str, wires: &[(&str, u32)]) {
        self.text += "\n";
        wires
            .iter()
            .for_each(|(name, width)| _ = writeln!(self.text, "    wire {} {prefix}{name};", range(*width)));
    }

    fn context(&mut self) {
        let words = [
            ("STOP", context_ram::STOP),
            ("STATUS", context_ram::STATUS),
            ("ALIVE", context_ram::ALIVE),
            ("FINISHED", context_ram::FINISHED),
            ("TOTAL", context_ram::TOTAL),
            ("FIRST_COPY", context_ram::copy(0, self.info.context.bytes)),
            ("SECOND_COPY", context_ram::copy(1, self.info.context.bytes)),
        ];
        let access = self.all(Unit::Context).pop().expect("every run writes its status");
        let ports = same("start go stop")
            .chain(["access", "address", "word", "lanes"].into_iter().zip(access.operands))
            .chain([("result", access.result)])
            .chain(["progress", "finished", "total"].into_iter().zip(self.only(Unit::Progress, &[1, 32, 32])))
            .chain(through("context_ram_", "EN Addr WEN Din Dout").map(|(port, wire)| (port, wire + "_A")));
        self.text += "\n";
        self.add(
            "kernel_context",
            &words.map(|(name, word)| (name, constant(18, word.into()))),
            "context_port",
            ports,
        );
    }

    /// The name of the argument that is a buffer's address.
    fn port(&self, buffer: &Buffer) -> String {
        Signature::assign(&self.info.parameters)[buffer.parameter as usize][0].to_string()
    }

    fn buffers(&mut self) {
        let (mut cached, mut written) = (Vec::new(), Vec::new());
        self.declare("", &[("beat_word", 32), ("fencing", 1)]);
        for buffer in &self.circuit.buffers {
            let (loads, port) = (self.all(Unit::Load(buffer.parameter)), self.port(buffer));
            let is_written = !self.all(Unit::Store(buffer.parameter)).is_empty();
            let store = self.only(Unit::Store(buffer.parameter), &[1, 32, 32, 4]);
            let store = ["store", "store_address", "store_word", "store_lanes"].into_iter().zip(store);
            let own = format!("{port}_");
            _ = write!(
                self.text,
                "\n    // `{}`",
                identifier(&self.info.parameters[buffer.parameter as usize].name)
            );
            self.declare(&own, &[("landed", 1)]);
            if !loads.is_empty() {
                self.cache(buffer, &loads, is_written, store.clone());
                cached.push(port.clone());
            }
            if is_written {
                let wires = [
                    ("full", 1),
                    ("empty", 1),
                    ("offered", 1),
                    ("burst", 34),
                    ("take_burst", 1),
                    ("word", 36),
                    ("take_word", 1),
                ];
                self.declare(&own, &wires);
                let flush = if loads.is_empty() { "fencing".into() } else { format!("fencing | {own}flush") };
                let ports =
                    same("go").chain([("stall", format!("{own}full")), ("flush", flush)]).chain(store);
                let ports = ports.chain(through(&own, "empty offered burst take_burst word take_word"));
                self.add("kernel_writer", &[], &format!("{own}writer"), ports);
                self.stalls.push(format!("{own}full"));
                written.push(port);
            } else {
                _ = writeln!(self.text, "    assign {own}landed = 1'b1;");
            }
        }
        self.read_port(&cached);
        self.write_port(&written);
    }

    fn cache(
        &mut self,
        buffer: &Buffer,
        loads: &[Wires],
        is_written: bool,
        store: impl Iterator<Item = (&'static str, String)>,
    ) {
        let port = self.port(buffer);
        let own = format!("{port}_");
        self.declare(
            &own,
            &[
                ("stall", 1),
                ("quiet", 1),
                ("flush", 1),
                ("request", 1),
                ("request_line", 26),
                ("accepted", 1),
                ("beat", 1),
            ],
        );
        let parameters = [
            ("PORTS", loads.len().to_string()),
            ("INDEX", INDEX_BITS[usize::from(loads.len() > 1)].to_string()),
            ("WRITTEN", u32::from(is_written).to_string()),
        ];
        let operand = |index: usize| vector(loads.iter().map(|load| load.operands[index].clone()));
        let ports = [
            ("first_byte", format!("{port}[5:0]")),
            ("bytes", self.logic.text(buffer.bytes)),
            ("load", operand(0)),
            ("load_address", operand(1)),
            ("loaded", vector(loads.iter().map(|load| load.result.clone()))),
        ];
        let ports = same("start running go beat_word").chain(ports).chain(store);
        let ports = ports.chain(through(&own, "stall quiet landed flush request request_line accepted beat"));
        self.add("kernel_cache", &parameters, &format!("{own}cache"), ports);
        self.stalls.push(format!("{own}stall"));
    }

    /// For each port, the vector of each buffer's wire of that name.
    fn gathered<const N: usize>(
        buffers: &[String],
        wires: [(&'static str, &str); N],
    ) -> impl Iterator<Item = (&'static str, String)> + use<N> {
        let bases = vector(buffers.iter().map(|port| format!("{port}_high, {port}[31:6]")));
        let wires =
            wires.map(|(name, wire)| (name, vector(buffers.iter().map(|port| format!("{port}_{wire}")))));
        [("bases", bases)].into_iter().chain(wires)
    }

    fn read_port(&mut self, cached: &[String]) {
        let quiet = cached.iter().map(|port| format!("{port}_quiet & ")).collect::<String>();
        _ = writeln!(self.text, "\n    assign quiet = {quiet}go;");
        if cached.is_empty() {
            return self.text += "    assign {m_axi_gmem_ARVALID, m_axi_gmem_ARADDR, beat_word} = 97'd0;\n";
        }
        let wires =
            [("requests", "request"), ("lines", "request_line"), ("accepted", "accepted"), ("beats", "beat")];
        let bus = through("m_axi_gmem_", "ARVALID ARREADY ARADDR RVALID RDATA RLAST");
        let ports = Self::gathered(cached, wires).chain(same("beat_word")).chain(bus);
        self.add("kernel_read_port", &[("CACHES", cached.len().to_string())], "read_port", ports);
    }

    fn write_port(&mut self, written: &[String]) {
        if written.is_empty() {
            let outputs =
                through("m_axi_gmem_", "AWVALID AWADDR AWLEN WVALID WDATA WSTRB WLAST").map(|(_, wire)| wire);
            _ = writeln!(self.text, "    assign {} = 112'd0;", vector(outputs.chain(["fencing".into()])));
            return;
        }
        let wires = [
            ("empty", "empty"),
            ("offered", "offered"),
            ("bursts", "burst"),
            ("words", "word"),
            ("take_burst", "take_burst"),
            ("take_word", "take_word"),
            ("landed", "landed"),
        ];
        let bus =
            through("m_axi_gmem_", "AWVALID AWREADY AWADDR AWLEN WVALID WREADY WDATA WSTRB WLAST BVALID");
        let fence = ["fence"].into_iter().zip(self.only(Unit::Fence, &[1]));
        let ports = same("go fencing").chain(fence).chain(Self::gathered(written, wires)).chain(bus);
        self.add("kernel_write_port", &[("WRITERS", written.len().to_string())], "write_port", ports);
        self.stalls.push("fencing".into());
    }

    /// A RAM or ROM for each port that reads the array.
    fn array(&mut self, id: ArrayId, array: &Array) {
        let (width, length) = (array.element.bits(), array.length().next_power_of_two().max(2));
        let index = |operands: &[String]| format!("{}{}", operands[1], range(length.ilog2()));
        let write = self.all(Unit::Write(id)).pop().map(|wires| wires.operands);
        for (port, read) in self.all(Unit::Read(id)).into_iter().enumerate() {
            let (name, bits) = (format!("array{}_{port}_{}", id.0, identifier(&array.name)), range(width));
            _ = writeln!(
                self.text,
                "\n    reg {bits} {name}[0:{}];\n    reg {bits} {name}_word, {name}_result;",
                length - 1
            );
            if write.is_none() {
                let table = if let Storage::Constant(table) = &array.storage { &table[..] } else { &[] };
                self.text += "    initial begin\n";
                for at in 0..length as usize {
                    let element = constant(width, table.get(at).copied().unwrap_or(0).into());
                    _ = writeln!(self.text, "        {name}[{at}] = {element};");
                }
                self.text += "    end\n";
            }
            let written = write.as_ref().map_or(String::new(), |write| {
                format!("        if (go & {}) {name}[{}] <= {};\n", write[0], index(write), write[2])
            });
            _ = write!(
                self.text,
                "    always @(posedge clock) begin
        if (go) {name}_result <= {name}_word;
        if (go & {works}) {name}_word <= {name}[{index}];
{written}    end
    assign {result} = {name}_result;
",
                works = read.operands[0],
                index = index(&read.operands),
                result = read.result,
            );
        }
    }

    /// The instance with this index, if it is an operator, a divider or a root.
    fn arithmetic(&mut self, index: usize) {
        let (unit, name) = (self.circuit.instances[index].unit, format!("unit{index}"));
        let (module, parameters, operands): (_, _, &[_]) = match unit {
            Unit::Divide { width, steps } => (
                "kernel_divider".into(),
                vec![("WIDTH", width), ("STEPS", steps)],
                &["works", "high", "low", "divisor"],
            ),
            Unit::Root { steps } => ("kernel_root".into(), vec![("STEPS", steps)], &["works", "radicand"]),
            _ if unit.is_operator() => {
                (operator_name(unit), Vec::new(), &["start", "operand_0", "operand_1", "operand_2"])
            }
            _ => return,
        };
        let stall = (!unit.is_operator()).then(|| format!("{name}_stall"));
        self.declare("", &stall.iter().map(|stall| (stall.as_str(), 1)).collect::<Vec<_>>());
        self.stalls.extend(stall.clone());
        let wires = self.wires(index);
        let ports = same("go")
            .chain(stall.map(|stall| ("stall", stall)))
            .chain(operands.iter().copied().zip(wires.operands));
        let parameters: Vec<_> =
            parameters.into_iter().map(|(name, number)| (name, number.to_string())).collect();
        self.add(&module, &parameters, &name, ports.chain([("result", wires.result)]));
    }
}
