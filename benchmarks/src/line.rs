//! One line of the table, and its targets.

/// A measurement beside those of the peers, all in one unit.
#[derive(Default)]
pub struct Line {
    pub name: String,
    pub unit: &'static str,
    pub ours: f64,
    pub cuda: Option<f64>,
    /// CUDA tuned by hand, CUB or cuBLAS.
    pub tuned: Option<f64>,
    pub cubecl: Option<f64>,
    pub rayon: Option<f64>,
    pub targets: Vec<Target>,
    pub notes: Vec<String>,
    /// Whether the output differed from the reference, so that the time means nothing.
    pub is_wrong: bool,
    /// Whether it counts towards the geometric mean, and is drawn in the chart.
    pub is_throughput: bool,
}

/// A figure, and the limit that it should keep.
pub struct Target {
    pub text: String,
    pub is_met: bool,
}

impl Line {
    pub fn new(name: &str, unit: &'static str, ours: f64) -> Self {
        Self { name: name.to_owned(), unit, ours, ..Self::default() }
    }

    /// `unit` follows the figure in the table, as in "x CUDA". Without a figure there is no verdict.
    pub fn at_most(self, figure: Option<f64>, unit: &str, limit: f64) -> Self {
        self.target(figure, unit, "at most", limit, |figure| figure <= limit)
    }

    pub fn at_least(self, figure: Option<f64>, unit: &str, limit: f64) -> Self {
        self.target(figure, unit, "at least", limit, |figure| figure >= limit)
    }

    /// Limits our time as a multiple of plain CUDA's.
    pub fn within_cuda(self, limit: f64) -> Self {
        let ratio = self.cuda.map(|cuda| self.ours / cuda);
        self.at_most(ratio, "x CUDA's time", limit)
    }

    /// Limits the measurement itself.
    pub fn below(self, limit: f64) -> Self {
        let (figure, unit) = (self.ours, format!(" {}", self.unit));
        self.at_most(Some(figure), &unit, limit)
    }

    pub fn note(mut self, note: String) -> Self {
        self.notes.push(note);
        self
    }

    fn target(
        mut self,
        figure: Option<f64>,
        unit: &str,
        bound: &str,
        limit: f64,
        test: impl Fn(f64) -> bool,
    ) -> Self {
        self.targets.extend(figure.map(|figure| Target {
            text: format!("{}{unit}, {bound} {limit}", number(figure)),
            is_met: test(figure) && !self.is_wrong,
        }));
        self
    }
}

/// With at least three significant digits above 1.
pub fn number(value: f64) -> String {
    let decimals = [1000.0, 10.0, 1.0].iter().filter(|&&limit| value.abs() < limit).count();
    format!("{value:.decimals$}")
}

/// Of the throughput rows that gave the right output. A peer has a mean only if it ran all of them.
pub fn geometric_mean(lines: &[Line]) -> Option<Line> {
    let lines: Vec<&Line> = lines.iter().filter(|line| line.is_throughput && !line.is_wrong).collect();
    let mean = |time: fn(&Line) -> Option<f64>| {
        let logarithms: Option<f64> = lines.iter().map(|line| time(line).map(f64::ln)).sum();
        logarithms.map(|sum| (sum / lines.len() as f64).exp())
    };
    let ours = mean(|line| Some(line.ours)).filter(|_| lines.len() > 1)?;
    let (cuda, cubecl) = (mean(|line| line.cuda), mean(|line| line.cubecl));
    let line =
        Line { cuda, cubecl, ..Line::new(&format!("geometric mean of {} rows", lines.len()), "us", ours) };
    let line = line.at_least(cuda.map(|cuda| cuda / ours), "x CUDA's speed", 1.1);
    Some(line.at_least(cubecl.map(|cubecl| cubecl / ours), "x CubeCL's speed", 1.0))
}
