//! Which tokens are drawn, and how often.

use llm::sampling::Sampler;

#[test]
fn greedy_takes_the_first_of_the_greatest() {
    let mut logits = vec![-3.0; 1000];
    (logits[70], logits[701], logits[999]) = (-2.0, -1.0, -1.0);
    assert_eq!(Sampler::greedy().choose(&logits).unwrap(), 701);
}

#[test]
fn the_likeliest_are_drawn_in_proportion() {
    let mut logits = vec![0.0; 300];
    for (token, odds) in [(299, 2f32), (5, 1.5), (130, 5.0), (64, 3.0)] {
        logits[token] = 0.5 * odds.ln();
    }
    let (mut sampler, mut counts) =
        (Sampler { top_k: 3, temperature: 0.5, ..Sampler::greedy() }, [0u32; 300]);
    (0..10_000).for_each(|_| counts[sampler.choose(&logits).unwrap() as usize] += 1);
    assert_eq!(counts[299] + counts[130] + counts[64], 10_000);
    assert!(counts[299].abs_diff(2000) < 150 && counts[130].abs_diff(5000) < 150, "{counts:?}");
    assert!(Sampler { top_k: usize::MAX, ..sampler }.choose(&logits).is_ok());
}
