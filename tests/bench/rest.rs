//! What agents cost on BIND while nothing changes.

use std::time::Duration;

use crate::{
    Options,
    bind::{ready, wait_for_rest},
    harness::{Agent, Fleet, Lab, Site, ZONE},
    logs::full_transfers,
    measure::{Target::AtMost, print_figure, print_memory, print_target, processor_shares},
};

/// It holds a beacon of each agent, and at least two resyncs.
pub const WINDOW: Duration = Duration::from_secs(60);

/// An active agent and a standby on a server of their own.
struct Pair {
    names: usize,
    agents: [Agent; 2],
    lab: Lab,
}

pub fn agents(options: &Options) {
    // An agent with one record is the floor.
    let sizes = options.names.map_or(vec![1, 1000, 10_000], |names| vec![1, names]);
    let pairs: Vec<_> = sizes.into_iter().map(Pair::start).collect();
    let agents = || pairs.iter().flat_map(|pair| &pair.agents);
    let counts = || {
        let resyncs = agents().map(resyncs).sum::<f64>();
        (resyncs, pairs.iter().map(|pair| full_transfers(&pair.lab)).sum::<usize>())
    };
    pairs.last().into_iter().for_each(|pair| wait_for_rest(&pair.lab));

    let before = counts();
    let shares = processor_shares(&Vec::from_iter(agents().map(|it| it.daemon.pid())), WINDOW);
    let after = counts();

    for (pair, shares) in pairs.iter().zip(shares.chunks(2)) {
        println!("{} records", pair.names);
        for ((role, agent), &share) in ["active", "standby"].iter().zip(&pair.agents).zip(shares) {
            print_target(&format!("  {role}: processor"), share, "% of a core", AtMost(1.0));
            print_memory(&format!("  {role}: peak memory"), agent.daemon.pid(), pair.names);
        }
    }
    assert!(after.0 > before.0, "no agent has read its zone again");
    print_figure(&format!("resyncs in {WINDOW:?}"), after.0 - before.0, "");
    print_target("full transfers among them", (after.1 - before.1) as f64, "", AtMost(0.0));
}

impl Pair {
    fn start(names: usize) -> Self {
        let (lab, fleet) = (Lab::bind(&[ZONE]), Fleet { names });
        lab.activate("east");
        let east = ready(&lab, &fleet, Site::East);
        fleet.wait_until_served_by(&lab, Site::East);
        Self { names, agents: [east, ready(&lab, &fleet, Site::West)], lab }
    }
}

fn resyncs(agent: &Agent) -> f64 {
    let metrics = agent.scrape();
    let line = metrics.lines().find(|line| line.contains(r#"operation="catch_up""#));
    line.map_or(0.0, |line| line.rsplit(' ').next().unwrap().parse().unwrap())
}
