//! Flips under faults, for long enough that a leak would show.

use crate::{Options, harness::Soak, measure::print_timings};

/// An allocator's arenas still fill up a little once every path has been taken.
const ALLOWED_GROWTH: f64 = 1.15;
/// The pool of connections to the API server grows with the largest burst of status writes so far.
const ALLOWED_FILES: usize = 16;

pub fn flips(options: &Options) {
    let names = options.names.unwrap_or(210);
    let outcome = Soak { seed: options.seed, flips: options.flips, names }.run();

    println!(
        "{} flips of {names} names, seed {}; no promise was broken in {} transactions",
        options.flips, options.seed, outcome.transactions
    );
    for (fault, count) in &outcome.faults {
        println!("{fault:<44} {count}");
    }
    println!("{:<44} {}", "updates that the proxy spoiled", outcome.spoiled_updates);
    let answers = &outcome.answers;
    println!(
        "{:<44} {} answered, {} failed, none dark",
        "Unbound", answers.answered, answers.failed
    );
    print_timings("flip to every answer right, faults and all", &outcome.flips);
    for (agent, [early, late]) in &outcome.footprints {
        println!(
            "{:<44} {:.1} to {:.1} MB of heap, {} to {} open files",
            format!("{agent}, peaks of the two halves"),
            early.megabytes,
            late.megabytes,
            early.open_files,
            late.open_files
        );
    }
    assert!(outcome.spoiled_updates > 0, "the proxy's faults met no update; use more flips");
    for (agent, [early, late]) in outcome.footprints {
        assert!(late.megabytes <= early.megabytes * ALLOWED_GROWTH, "{agent} has grown");
        assert!(late.open_files <= early.open_files + ALLOWED_FILES, "{agent} leaks files");
    }
}
