//! One agent with many zones on one BIND, which all flip together.

use std::{
    collections::BTreeMap,
    fs,
    thread::sleep,
    time::{Duration, SystemTime},
};

use itertools::Itertools;
use zoneflip_servers::wait_for;

use crate::{
    Options,
    harness::{Agent, Lab, record},
    logs::answer_batches,
    measure::{
        Target::AtMost, median, peak_megabytes, print_figure, print_target, print_timings,
        processor_shares,
    },
    relay,
    rest::WINDOW,
};

const ZONES: usize = 200;
const NAMES_PER_ZONE: usize = 5;
const SLOW_LABEL: &str = "sluggish";
const DELAY: Duration = Duration::from_secs(5);
/// For the beacons and history entries that follow a start or a flip.
const SETTLE: Duration = Duration::from_secs(2);
const EAST: (&str, &str) = ("east", "192.0.2.1");
const WEST: (&str, &str) = ("west", "198.51.100.1");

pub fn with_one_slow(_: &Options) {
    let others = (1..ZONES).map(|index| format!("zone{index}.test"));
    let zones = [format!("{SLOW_LABEL}.test")].into_iter().chain(others).collect_vec();
    let lab = Lab::bind(&zones.iter().map(String::as_str).collect_vec());
    lab.add_to_secret("NAMESERVERS", &lab.address.to_string());
    flip(&lab, &zones, &start(&lab, &zones, EAST, Duration::ZERO), EAST);

    println!("{ZONES} zones of {NAMES_PER_ZONE} names; TXT edit to last answer, by zone");
    let west = start(&lab, &zones, WEST, Duration::ZERO);
    let share = processor_shares(&[west.daemon.pid()], WINDOW)[0];
    let floor = flip(&lab, &zones, &west, WEST);
    let megabytes = peak_megabytes(west.daemon.pid());
    drop(west);
    let times = flip(&lab, &zones, &start(&lab, &zones, EAST, DELAY), EAST);

    assert!(times[0] > DELAY, "the slow zone was not slow");
    print_timings("floor: no zone is slow", &floor[1..]);
    print_timings(&format!("while one zone's calls take {DELAY:?} each"), &times[1..]);
    let slowest = times[1..].iter().max().unwrap().as_secs_f64();
    print_target("  the slowest other zone", slowest, "s", AtMost(1.5));
    let ratio = median(&times[1..]).div_duration_f64(median(&floor[1..]));
    print_figure("  the median, against the floor", ratio, "times");
    print_figure("the agent's peak memory", megabytes, "MB");
    print_figure("processor at rest", share, "% of a core");
}

/// An agent whose calls for the first zone each take `delay` longer.
fn start(lab: &Lab, zones: &[String], (group, address): (&str, &str), delay: Duration) -> Agent {
    let relay = relay::stalling(lab.address, SLOW_LABEL, delay).to_string();
    let secret = lab.secret_in("default").replacen(&lab.address.to_string(), &relay, 1);
    let file = lab.folder.path().join("relayed.yaml");
    fs::write(&file, secret).unwrap();
    let objects = hosts(zones).map(|host| record(&host, &[format!("{host} A {address}")]));
    let mut agent = Agent::in_group(&file, group, &objects.collect::<String>());
    agent.wait_until_ready();
    sleep(SETTLE);
    agent
}

/// For each zone, the time from its edit to its answers.
fn flip(
    lab: &Lab,
    zones: &[String],
    agent: &Agent,
    (group, address): (&str, &str),
) -> Vec<Duration> {
    let edit = |zone: &String| {
        let edited = SystemTime::now();
        lab.type_switch(zone, &[&format!("version=1;groups={group}")]);
        edited
    };
    let edits = zones.iter().map(edit).collect_vec();
    sleep(SETTLE);
    let answered = wait_for("every zone has its answers", || {
        let batches = answer_batches(agent).into_iter().map(|batch| (batch.zone, batch.at));
        Some(BTreeMap::from_iter(batches)).filter(|answered| answered.len() == zones.len())
    });
    hosts(zones).for_each(|host| lab.wait_for_addresses(&host, &[address]));
    zones.iter().zip(edits).map(|(zone, at)| answered[zone].duration_since(at).unwrap()).collect()
}

fn hosts(zones: &[String]) -> impl Iterator<Item = String> {
    zones.iter().cartesian_product(0..NAMES_PER_ZONE).map(|(zone, at)| format!("app{at}.{zone}"))
}
