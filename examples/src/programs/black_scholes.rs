//! Prices of European options: the float library.

use super::{Report, check, launch, random_values};
use kernel_runtime::prelude::*;

pub use kernels::*;

#[kernel]
mod kernels {
    /// The terms of an option.
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Contract {
        /// The asset's price now.
        pub spot: f32,
        /// The price at which it may be bought or sold.
        pub strike: f32,
        /// The time until then.
        pub years: f32,
    }

    /// The standard normal distribution function, by Abramowitz and Stegun's formula 26.2.17.
    fn normal(x: f32) -> f32 {
        let t = 1.0 / (1.0 + 0.231_641_9 * x.abs());
        let series =
            t * (0.319_381_53 + t * (-0.356_563_78 + t * (1.781_477_9 + t * (-1.821_256 + t * 1.330_274_5))));
        let tail = 0.398_942_3 * (-0.5 * x * x).exp() * series;
        if x > 0.0 { 1.0 - tail } else { tail }
    }

    /// Gives each contract's price as a call and as a put.
    #[kernel]
    pub fn price(contracts: &[Contract], calls: &mut [f32], puts: &mut [f32], rate: f32, volatility: f32) {
        #[parallel]
        for i in 0..contracts.len() {
            let Contract { spot, strike, years } = contracts[i];
            let spread = volatility * years.sqrt();
            let d = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
            let discounted = strike * (-rate * years).exp();
            let call = spot * normal(d) - discounted * normal(d - spread);
            calls[i] = call;
            puts[i] = call + discounted - spot;
        }
    }
}

pub(super) fn run(rt: &Runtime, size: usize) -> anyhow::Result<Report> {
    let (rate, volatility) = (0.02, 0.3);
    let contracts = random_values(size, |random| Contract {
        spot: 5.0 + 25.0 * random.f32(),
        strike: 1.0 + 99.0 * random.f32(),
        years: 0.25 + 9.75 * random.f32(),
    });
    let (mut calls, mut puts) = (rt.zeros(size)?, rt.zeros(size)?);
    let ((), device_time) =
        launch(rt, price_task(&rt.buffer(&contracts)?, &mut calls, &mut puts, rate, volatility))?;

    // `exp` and `ln` may differ between devices in their last bits.
    let (mut expected_calls, mut expected_puts) = (vec![0.0; size], vec![0.0; size]);
    price(&contracts, &mut expected_calls, &mut expected_puts, rate, volatility);
    let close = |found: &f32, expected: &f32| (found - expected).abs() < 1e-4;
    check(&calls.to_vec()?, &expected_calls, close)?;
    check(&puts.to_vec()?, &expected_puts, close)?;
    let mean = expected_calls.iter().map(|&call| f64::from(call)).sum::<f64>() / size as f64;
    Ok(Report { device_time, summary: format!("{size} options; a call costs {mean:.3} on average") })
}
