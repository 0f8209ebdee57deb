//! A module's own wires and registers. Only those that its outputs need are printed.

use kernel_circuit::Module;
use kernel_circuit::graph::{Node, Op, Signal, Value};
use std::collections::BTreeMap;
use std::fmt::Write;

pub(crate) struct Logic<'a> {
    module: &'a Module,
    needed: Vec<bool>,
    /// Names the argument at an offset.
    argument: &'a dyn Fn(u32) -> String,
}

/// The user's name as part of an identifier.
pub(crate) fn identifier(name: &str) -> String {
    let plain = |letter: char| if letter.is_ascii_alphanumeric() { letter } else { '_' };
    name.chars().take(48).map(plain).collect()
}

pub(crate) fn range(width: u32) -> String {
    format!("[{}:0]", width - 1)
}

pub(crate) fn constant(width: u32, number: u128) -> String {
    if number < 256 { format!("{width}'d{number}") } else { format!("{width}'h{number:x}") }
}

impl<'a> Logic<'a> {
    pub fn new(module: &'a Module, outputs: Vec<Value>, argument: &'a dyn Fn(u32) -> String) -> Self {
        let (mut needed, mut next) = (vec![false; module.graph.iter().count()], outputs);
        while let Some(value) = next.pop() {
            if !std::mem::replace(&mut needed[value.index()], true) {
                next.extend(module.graph[value].operands());
                if let Op::Signal(Signal::Register(index)) = module.graph[value].op {
                    next.extend(
                        module.registers[index as usize]
                            .writes
                            .iter()
                            .flat_map(|&(when, value)| [when, value]),
                    );
                }
            }
        }
        Self { module, needed, argument }
    }

    fn nodes(&self) -> impl Iterator<Item = (Value, &Node)> {
        self.module.graph.iter().filter(|(value, _)| self.needed[value.index()])
    }

    /// What it reads.
    pub fn signals(&self) -> impl Iterator<Item = (Value, Signal)> {
        self.nodes().filter_map(
            |(value, node)| if let Op::Signal(signal) = node.op { Some((value, signal)) } else { None },
        )
    }

    pub fn width(&self, value: Value) -> u32 {
        self.module.graph[value].width
    }

    /// An expression that needs no brackets.
    pub fn text(&self, value: Value) -> String {
        let node = &self.module.graph[value];
        let operand = |index: usize| self.text(node.operands()[index]);
        match node.op {
            Op::Constant(number) => constant(node.width, number),
            Op::Signal(Signal::Register(index)) => {
                match self.module.registers[index as usize].name.as_str() {
                    "" => format!("r{index}"),
                    name => format!("r{index}_{}", identifier(name)),
                }
            }
            Op::Signal(Signal::Argument(offset)) => (self.argument)(offset),
            Op::Signal(Signal::Stop) => "stop".into(),
            Op::Signal(Signal::Start) => "start".into(),
            Op::Signal(Signal::Result(index)) => format!("unit{index}_result"),
            Op::Signal(Signal::Operand(index)) => format!("operand_{index}"),
            Op::Slice(low) if node.width == 1 => format!("{}[{low}]", operand(0)),
            Op::Slice(low) => format!("{}[{}:{low}]", operand(0), low + node.width - 1),
            Op::Repeat => format!("{{{}{{{}}}}}", node.width, operand(0)),
            _ => format!("w{}", value.0),
        }
    }

    /// The expression of a node that has a wire of its own.
    fn operation(&self, node: &Node) -> Option<String> {
        let operand = |index: usize| self.text(node.operands()[index]);
        let symbol = match node.op {
            Op::Constant(_) | Op::Signal(_) | Op::Slice(_) | Op::Repeat => return None,
            Op::Use(..) => unreachable!("a module's units are instances"),
            Op::Not => return Some(format!("~{}", operand(0))),
            Op::Select => return Some(format!("{} ? {} : {}", operand(0), operand(1), operand(2))),
            Op::Join => return Some(format!("{{{}, {}}}", operand(0), operand(1))),
            Op::And => "&",
            Op::Or => "|",
            Op::Xor => "^",
            Op::Add => "+",
            Op::Subtract => "-",
            Op::Multiply => "*",
            Op::Equal => "==",
            Op::Less => "<",
            Op::ShiftLeft => "<<",
            Op::ShiftRight => ">>",
        };
        Some(format!("{} {symbol} {}", operand(0), operand(1)))
    }

    /// The declarations, and the one process.
    pub fn body(&self) -> String {
        let mut text = String::new();
        let (mut groups, mut cleared) = (BTreeMap::<Vec<Value>, String>::new(), String::new());
        for (value, signal) in self.signals() {
            let Signal::Register(index) = signal else { continue };
            let (register, name) = (&self.module.registers[index as usize], self.text(value));
            let zero = constant(register.width, 0);
            if register.writes.is_empty() {
                _ = writeln!(text, "    wire {} {name} = {zero};", range(register.width));
                continue;
            }
            _ = writeln!(text, "    reg {} {name};", range(register.width));
            let masked = |&(when, value): &(Value, Value)| {
                format!("{{{}{{{}}}}} & {}", register.width, self.text(when), self.text(value))
            };
            let source = match &register.writes[..] {
                [(_, only)] => self.text(*only),
                several => several.iter().map(masked).collect::<Vec<_>>().join("\n                    | "),
            };
            let group = groups.entry(register.writes.iter().map(|(when, _)| *when).collect()).or_default();
            _ = writeln!(group, "                {name} <= {source};");
            if register.is_control {
                _ = writeln!(cleared, "            {name} <= {zero};");
            }
        }
        for (value, node) in self.nodes() {
            if let Some(operation) = self.operation(node) {
                _ = writeln!(text, "    wire {} {} = {operation};", range(node.width), self.text(value));
            }
        }
        text += "\n    always @(posedge clock) begin\n        if (go) begin\n";
        for (conditions, assignments) in groups {
            let conditions: Vec<_> = conditions.iter().map(|&when| self.text(when)).collect();
            let condition = conditions
                .chunks(4)
                .map(|line| line.join(" | "))
                .collect::<Vec<_>>()
                .join("\n                | ");
            _ = write!(text, "            if ({condition}) begin\n{assignments}            end\n");
        }
        text + "        end\n        if (reset) begin\n" + &cleared + "        end\n    end\n"
    }
}

/// An instance of a module, whose clock and reset need not be named.
pub(crate) fn instance(
    module: &str,
    parameters: &[(&str, String)],
    name: &str,
    ports: &[(&str, String)],
) -> String {
    let list = |pairs: &[(&str, String)]| {
        pairs.iter().map(|(key, value)| format!("        .{key}({value})")).collect::<Vec<_>>().join(",\n")
    };
    let parameters =
        if parameters.is_empty() { String::new() } else { format!("#(\n{}\n    ) ", list(parameters)) };
    format!(
        "    {module} {parameters}{name} (\n        .clock(clock),\n        .reset(reset),\n{}\n    );\n",
        list(ports)
    )
}

/// The concatenation that has the first of these in its lowest bits.
pub(crate) fn vector(parts: impl IntoIterator<Item = String>) -> String {
    let mut parts: Vec<_> = parts.into_iter().collect();
    parts.reverse();
    format!("{{{}}}", parts.join(", "))
}
