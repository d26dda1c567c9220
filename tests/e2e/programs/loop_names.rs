// Each loop's row must be named as its comment says, with that comment's line.
use std::hint::black_box;

struct Field(Vec<f64>);

impl Field {
    #[inline(never)]
    fn norm(&self) -> f64 {
        self.0.iter().map(|x| x * x).sum() // Field::norm
    }
}

#[inline(never)]
fn add(a: &mut [f64], b: &[f64]) {
    a.iter_mut().zip(b).for_each(|(a, b)| *a += 0.5 * b) // add
}

#[inline(never)]
fn damp(a: &mut [f64]) {
    for x in a.iter_mut() { // damp
        *x *= 0.5;
        // so that the loop is longer than its code
        //
    } // the end of damp
}

fn main() {
    let mut field = Field(vec![1.0; 4000]);
    let other = vec![2.0; 4000];
    for _ in 0..300 {
        add(black_box(&mut field.0), black_box(&other));
        damp(black_box(&mut field.0));
        black_box(black_box(&field).norm());
    }
}
