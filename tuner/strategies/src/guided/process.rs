//! A Gaussian process: what measured points say about the others, and how surely.

/// The variance of the level that all points share.
const LEVEL: f32 = 0.25;

/// The variance of the factor by which the prior is to be believed.
const TRUST: f32 = 0.05;

/// The logarithm of a feature's weight before anything is known, and how far it may stray.
const WEIGHT: (f32, f32) = (-0.8, 1.5);
const SIGNAL: (f32, f32) = (-2.6, 0.5);
const NOISE: (f32, f32) = (-6.5, 1.0);

/// Keeps the factorisation sound in single precision.
const LEAST_NOISE: f32 = 1e-4;

/// How many numbers one vector instruction takes.
const LANES: usize = 4;

/// A point as the process sees it.
#[derive(Clone)]
pub(super) struct Input {
    /// Padded with zeros to a multiple of `LANES`.
    features: Vec<f32>,
    /// The value expected before any measurement.
    pub expected: f32,
}

impl Input {
    pub fn new(mut features: Vec<f32>, expected: f32) -> Self {
        features.resize(features.len().next_multiple_of(LANES), 0.0);
        Self { features, expected }
    }
}

/// How quickly values change along each feature, by how much in all, and the noise.
#[derive(Clone)]
pub(super) struct Kernel {
    /// The largest difference that counts in each feature: all labels are equally far apart.
    reach: Vec<f32>,
    /// The logarithms of the features' weights, then those of the signal and the noise.
    logs: Vec<f32>,
    values: Vec<f32>,
    /// The running mean of each gradient, and of its square.
    moments: Vec<(f32, f32)>,
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    // Separate sums let the compiler use vector instructions.
    let length = a.len().min(b.len());
    let ((a, a_rest), (b, b_rest)) = (a[..length].as_chunks::<8>(), b[..length].as_chunks::<8>());
    let mut sums = [0.0; 8];
    for (a, b) in a.iter().zip(b) {
        for lane in 0..8 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

impl Kernel {
    pub fn new(features: usize, labels: usize) -> Self {
        let features = features.next_multiple_of(LANES);
        let reach = (0..features).map(|at| if at < labels { 1.0 } else { f32::MAX }).collect();
        let logs: Vec<_> = Self::beliefs(features).map(|(mean, _)| mean).collect();
        let values = logs.iter().map(|log| log.exp()).collect();
        Self { reach, moments: vec![(0.0, 1.0); logs.len()], logs, values }
    }

    fn beliefs(features: usize) -> impl Iterator<Item = (f32, f32)> {
        std::iter::repeat_n(WEIGHT, features).chain([SIGNAL, NOISE])
    }

    fn signal(&self) -> f32 {
        self.values[self.values.len() - 2]
    }

    fn noise(&self) -> f32 {
        self.values[self.values.len() - 1] + LEAST_NOISE
    }

    /// The weighted difference in each feature, some at a time.
    fn gaps<'a>(&'a self, a: &'a Input, b: &'a Input) -> impl Iterator<Item = [f32; LANES]> {
        let lanes = |numbers: &'a [f32]| numbers.as_chunks::<LANES>().0.iter();
        let settings = lanes(&self.values).zip(lanes(&self.reach));
        lanes(&a.features).zip(lanes(&b.features)).zip(settings).map(
            |((a, b), (weights, reach))| {
                std::array::from_fn(|lane| {
                    let gap = (a[lane] - b[lane]).abs();
                    weights[lane] * if gap < reach[lane] { gap } else { reach[lane] }
                })
            },
        )
    }

    /// Falls exponentially with the sum of the gaps. Unlike a smooth kernel this allows for the
    /// cliffs and ridges that a GPU's times have.
    fn likeness(&self, a: &Input, b: &Input) -> f32 {
        let add = |sums: [f32; LANES], gaps: [f32; LANES]| {
            std::array::from_fn(|lane| sums[lane] + gaps[lane])
        };
        let distance: f32 = self.gaps(a, b).fold([0.0; LANES], add).iter().sum();
        self.signal() * (-distance).exp()
    }

    fn covariance(&self, a: &Input, b: &Input) -> f32 {
        self.likeness(a, b) + LEVEL + TRUST * a.expected * b.expected
    }

    /// Moves the settings towards those that best explain the data.
    pub fn fit(&mut self, data: &[(Input, f32)], steps: usize) {
        for _ in 0..steps {
            let gradient = self.gradient(data);
            for (at, slope) in
                gradient.into_iter().enumerate().filter(|(_, slope)| slope.is_finite())
            {
                let (mean, square) = &mut self.moments[at];
                *mean = 0.5 * *mean + 0.5 * slope;
                *square = 0.9 * *square + 0.1 * slope * slope;
                self.logs[at] += 0.2 * *mean / (square.sqrt() + 0.3);
                self.values[at] = self.logs[at].exp();
            }
        }
    }

    /// Of the logarithm of the settings' posterior probability.
    fn gradient(&self, data: &[(Input, f32)]) -> Vec<f32> {
        let process = Process::new(self.clone(), data);
        let (count, features) = (data.len(), self.logs.len() - 2);
        // Column `i` of the factor's inverse, from row `i` down.
        let columns: Vec<Vec<f32>> = (0..count)
            .map(|i| {
                let mut column = Vec::with_capacity(count - i);
                for row in &process.rows[i..] {
                    let unit = if column.is_empty() { 1.0 } else { 0.0 };
                    column.push((unit - dot(&row.weights[i..], &column)) / row.pivot);
                }
                column
            })
            .collect();
        let pulls: Vec<f32> =
            (0..count).map(|i| dot(&columns[i], &process.surprises[i..])).collect();

        let mut gradient: Vec<f32> = (Self::beliefs(features).zip(&self.logs))
            .map(|((mean, spread), log)| (mean - log) / (spread * spread))
            .collect();
        for i in 0..count {
            for j in 0..=i {
                let excess = pulls[i] * pulls[j] - dot(&columns[i], &columns[j][i - j..]);
                if i == j {
                    gradient[features] += 0.5 * excess * self.signal();
                    gradient[features + 1] += 0.5 * excess * (self.noise() - LEAST_NOISE);
                    continue;
                }
                let (a, b) = (&data[i].0, &data[j].0);
                let slope = excess * self.likeness(a, b);
                gradient[features] += slope;
                for (sums, gaps) in
                    gradient.as_chunks_mut::<LANES>().0.iter_mut().zip(self.gaps(a, b))
                {
                    *sums = std::array::from_fn(|lane| sums[lane] - slope * gaps[lane]);
                }
            }
        }
        gradient
    }
}

/// A row of the Cholesky factor of the known points' covariance.
struct Row {
    input: Input,
    weights: Vec<f32>,
    pivot: f32,
}

pub(super) struct Process {
    kernel: Kernel,
    rows: Vec<Row>,
    /// How far each value was from what the rows before it predicted, in standard deviations.
    surprises: Vec<f32>,
}

/// What the process believes of one point.
pub(super) struct Belief {
    input: Input,
    weights: Vec<f32>,
    pub mean: f32,
    variance: f32,
}

impl Belief {
    /// The mean less so many standard deviations.
    pub fn lowered(&self, deviations: f32) -> f32 {
        self.mean - deviations * self.variance.max(0.0).sqrt()
    }
}

impl Process {
    pub fn new(kernel: Kernel, data: &[(Input, f32)]) -> Self {
        let mut process = Self { kernel, rows: Vec::new(), surprises: Vec::new() };
        for (input, value) in data {
            process.learn(&process.belief(input.clone()), *value);
        }
        process
    }

    pub fn belief(&self, input: Input) -> Belief {
        let (mean, variance) = (input.expected, self.kernel.covariance(&input, &input));
        let mut belief =
            Belief { input, weights: Vec::with_capacity(self.rows.len()), mean, variance };
        self.update(&mut belief);
        belief
    }

    /// Takes in the points that were learnt since the belief was formed.
    pub fn update(&self, belief: &mut Belief) {
        for (row, surprise) in self.rows.iter().zip(&self.surprises).skip(belief.weights.len()) {
            let shared = self.kernel.covariance(&row.input, &belief.input);
            let weight = (shared - dot(&row.weights, &belief.weights)) / row.pivot;
            belief.weights.push(weight);
            belief.mean += weight * surprise;
            belief.variance -= weight * weight;
        }
    }

    /// `belief` must be up to date.
    pub fn learn(&mut self, belief: &Belief, value: f32) {
        let pivot = (belief.variance.max(0.0) + self.kernel.noise()).sqrt();
        self.surprises.push((value - belief.mean) / pivot);
        self.rows.push(Row { input: belief.input.clone(), weights: belief.weights.clone(), pivot });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Values that follow the first feature and not the second.
    fn data() -> Vec<(Input, f32)> {
        let point = |n: u16| {
            let (x, y) = (f32::from(n % 6) / 5.0, f32::from(n * 7 % 11) / 10.0);
            (Input::new(vec![x, y], 0.0), 0.5 * (5.0 * x).sin())
        };
        (0..30).map(point).collect()
    }

    #[test]
    fn a_measured_point_is_known_and_a_distant_one_is_not() {
        let data = data();
        let process = Process::new(Kernel::new(2, 0), &data);
        let near = process.belief(data[7].0.clone());
        let far = process.belief(Input::new(vec![9.0, 9.0], 0.0));
        assert!((near.mean - data[7].1).abs() < 0.05, "{}", near.mean);
        assert!(far.variance > 20.0 * near.variance);
    }

    #[test]
    fn the_gradient_is_that_of_the_posterior() {
        let (kernel, data) = (Kernel::new(2, 0), data());
        let posterior = |at: usize, shift: f32| {
            let mut kernel = kernel.clone();
            kernel.logs[at] += shift;
            kernel.values[at] = kernel.logs[at].exp();
            let (mean, spread) = Kernel::beliefs(LANES).nth(at).unwrap();
            let prior = -0.5 * ((kernel.logs[at] - mean) / spread).powi(2);
            let Process { rows, surprises, .. } = Process::new(kernel, &data);
            prior
                - 0.5 * dot(&surprises, &surprises)
                - rows.iter().map(|row| row.pivot.ln()).sum::<f32>()
        };
        for (at, slope) in kernel.gradient(&data).into_iter().enumerate() {
            let expected = (posterior(at, 0.05) - posterior(at, -0.05)) / 0.1;
            assert!(
                (slope - expected).abs() < 0.1 + 0.02 * expected.abs(),
                "{at}: {slope}, {expected}"
            );
        }
    }

    #[test]
    fn fitting_finds_the_feature_that_matters() {
        let mut kernel = Kernel::new(2, 0);
        kernel.fit(&data(), 30);
        assert!(kernel.values[0] > 20.0 * kernel.values[1], "{:?}", kernel.values);
    }
}
