//! The report of a run, in the form that `--json` prints.

use std::time::Instant;

use poisson_solve::frontend::{Outcome, report_fields, summary_fields};
use poisson_solve::poisson::{Conductances, Flows};
use poisson_solve::{Field, Report, Result, Solution};
use serde::Serialize;
use serde_json::{Map, Value, json};

use crate::args::List;
use crate::print::{self, Lines};
use crate::ranks::Ranks;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Seconds {
    pub read: f64,
    pub assemble: f64,
    pub setup: f64,
    pub solve: f64,
    pub write: f64,
    pub total: f64,
}

impl Seconds {
    pub fn phases(&self) -> [(&'static str, f64); 5] {
        [
            ("read", self.read),
            ("assemble", self.assemble),
            ("setup", self.setup),
            ("solve", self.solve),
            ("write", self.write),
        ]
    }
}

/// Cuts a run into phases with no gaps between them.
pub struct Clock {
    pub began: Instant,
    last_lap: Instant,
    pub seconds: Seconds,
}

impl Clock {
    pub fn start() -> Self {
        let began = Instant::now();
        Self { began, last_lap: began, seconds: Seconds::default() }
    }

    pub fn lap(&mut self) -> f64 {
        let before = std::mem::replace(&mut self.last_lap, Instant::now());
        (self.last_lap - before).as_secs_f64()
    }

    /// A preconditioner that `auto` turned to on the way counts as set-up.
    pub fn end_solve(&mut self, late_setup: f64) {
        self.seconds.solve = self.lap() - late_setup;
        self.seconds.setup += late_setup;
    }

    /// The phases up to now.
    pub fn finish(&self) -> Seconds {
        let seconds = Seconds { write: self.last_lap.elapsed().as_secs_f64(), ..self.seconds };
        Seconds { total: seconds.phases().iter().map(|phase| phase.1).sum(), ..seconds }
    }
}

pub struct Record {
    pub outcome: Outcome,
    pub unknowns: usize,
    pub nonzeros: usize,
    pub ranks: usize,
    pub description: Lines,
    pub seconds: Seconds,
    /// The extremes, and on a grid the integral.
    pub solution: Vec<(&'static str, f64)>,
    pub error: Vec<(&'static str, f64)>,
    pub flows: Option<Flows>,
    pub peak_flux: Vec<(String, f64)>,
    pub floating: Vec<(String, f64)>,
    pub conductances: Option<Conductances>,
    pub probes: Vec<(Vec<f64>, f64)>,
    /// Each right-hand side's own report, if there are several.
    pub columns: Vec<Report>,
}

impl Record {
    pub fn new(
        outcome: Outcome,
        [unknowns, nonzeros]: [usize; 2],
        description: Lines,
        ranks: &Ranks,
    ) -> Self {
        let (seconds, solution, error, flows, probes, columns) = Default::default();
        Self {
            outcome,
            unknowns,
            nonzeros,
            ranks: ranks.count(),
            description,
            seconds,
            solution,
            error,
            flows,
            peak_flux: Vec::new(),
            floating: Vec::new(),
            conductances: None,
            probes,
            columns,
        }
    }

    pub fn add_field(
        &mut self,
        solution: &Solution,
        exact: Option<Field>,
        probes: &[List],
    ) -> Result<()> {
        let statistics = solution.statistics();
        self.solution = vec![
            ("min", statistics.min),
            ("max", statistics.max),
            ("integral", statistics.integral),
        ];
        if let Some(error) = exact.map(|exact| solution.error(exact)).transpose()? {
            self.error = vec![("max", error.max), ("rms", error.rms)];
        }
        self.flows = Some(solution.flows());
        (self.peak_flux, self.floating) = (solution.peak_flux(), solution.floating());
        self.probes = probes
            .iter()
            .map(|List(at)| Ok((at.clone(), solution.probe(at)?)))
            .collect::<Result<_>>()?;
        Ok(())
    }

    pub fn add_vector(&mut self, x: &[f64]) {
        let (min, max) = x
            .iter()
            .fold((f64::NAN, f64::NAN), |(min, max), &value| (value.min(min), value.max(max)));
        self.solution = vec![("min", min), ("max", max)];
    }

    pub fn add_columns(&mut self, reports: &[Report]) {
        if reports.len() > 1 {
            self.columns = reports.to_vec();
        }
    }
}

fn object<K: ToString>(pairs: &[(K, impl Serialize)]) -> Value {
    pairs.iter().map(|(key, value)| (key.to_string(), json!(value))).collect::<Map<_, _>>().into()
}

impl Serialize for Record {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let summary = &self.outcome.summary;
        let levels = summary.levels.iter().map(|level| json!({"unknowns": level.unknowns, "entries": level.entries, "grid": level.grid}));
        let mut analysis = print::object(summary_fields(summary));
        analysis["negative"] = json!(summary.is_negative);
        analysis["removed_source"] = json!(summary.removed_source);
        analysis["levels"] = levels.collect();
        let mut all = print::object(self.outcome.fields());
        all["unknowns"] = json!(self.unknowns);
        all["nonzeros"] = json!(self.nonzeros);
        all["threads"] = json!(rayon::current_num_threads());
        all["ranks"] = json!(self.ranks);
        all["seconds"] = json!(self.seconds);
        all["input"] = print::lines(&self.description);
        all["analysis"] = analysis;
        for (key, pairs) in [("solution", &self.solution), ("error", &self.error)]
            .into_iter()
            .filter(|part| !part.1.is_empty())
        {
            all[key] = object(pairs);
        }
        if let Some(flows) = &self.flows {
            all["flows"] = object(&flows.through);
            all["balance"] = json!({"source": flows.source, "absorbed": flows.absorbed, "imbalance": flows.imbalance()});
            all["peak_flux"] = object(&self.peak_flux);
            all["floating"] = object(&self.floating);
            all["probes"] =
                self.probes.iter().map(|(at, value)| json!({"at": at, "value": value})).collect();
        }
        if let Some(Conductances { names, matrix }) = &self.conductances {
            let rows: Vec<_> = matrix.outer_iter().map(|row| row.to_vec()).collect();
            all["conductances"] = json!({"names": names, "matrix": rows});
        }
        if !self.columns.is_empty() {
            let column = |own| print::object(report_fields(own));
            all["columns"] = self.columns.iter().map(column).collect();
        }
        all.serialize(serializer)
    }
}
