//! Agents on folders follow flips.

use std::process::Stdio;

use serde_json::json;
use zoneflip_model::{Change, RecordType};
use zoneflip_servers::{free_address, wait_until};

use crate::harness::{Agent, Fleet, Journal, Lab, Site, ZONE, record, set};

const APP: &str = "app.example.test";
const EAST: &str = "192.0.2.1";
const WEST: &str = "198.51.100.1";

fn app(address: &str) -> String {
    record("app", &[format!("{APP} A {address}")])
}

/// Makes `east` active, lets it publish, and kills it.
fn publish_and_lose_east(lab: &Lab, records: &str) {
    lab.activate("east");
    let _east = Agent::in_group(&lab.provider_file(), "east", records);
    lab.wait_for_addresses(APP, &[EAST]);
}

/// Fails over by hand with `east` dead, and back with the CLI.
fn over_and_back(lab: &Lab, fleet: &Fleet, published: impl FnOnce()) {
    lab.activate("east");
    let mut east = Agent::in_group(&lab.provider_file(), "east", &fleet.manifests(Site::East));
    let _west = Agent::in_group(&lab.provider_file(), "west", &fleet.manifests(Site::West));
    fleet.wait_until_served_by(lab, Site::East);
    published();

    east.daemon.kill();
    lab.type_switch(ZONE, &["\"groups = west; version = 1\""]);
    fleet.wait_until_served_by(lab, Site::West);

    east.daemon.restart();
    let report =
        lab.run("failover east --yes --force --wait --timeout 50s -o json").exits(0).json();
    assert_eq!(report[0]["wait"]["moved"], fleet.names);
    assert_eq!(lab.addresses("app0.example.test"), [EAST]);
    fleet.wait_until_served_by(lab, Site::East);
}

#[test]
fn every_shape_fails_over_and_back() {
    over_and_back(&Lab::embedded(&[ZONE]), &Fleet { names: 14 }, || {});
}

#[test]
#[ignore = "needs the lab: run tests/lab"]
fn on_bind_no_name_is_dark_in_any_transaction() {
    let (lab, fleet) = (Lab::bind(&[ZONE]), Fleet { names: 350 });
    let mut journal = None;
    over_and_back(&lab, &fleet, || journal = Some(Journal::begin(lab.address)));
    assert!(journal.unwrap().assert_never_dark(&fleet.hosts()) >= 4);
}

#[test]
#[ignore = "needs the lab: run tests/lab"]
#[should_panic(expected = "dark at serial")]
fn the_journal_check_notices_a_gap() {
    let lab = Lab::bind(&[ZONE]);
    let address = set(APP, RecordType::A, &[EAST]);
    lab.edit([Change::Create(address.clone())]);
    let journal = Journal::begin(lab.address);
    lab.edit([Change::Delete(address.clone())]);
    lab.edit([Change::Create(address)]);
    journal.assert_never_dark(&[APP.into()]);
}

#[test]
fn two_active_groups_share_a_name_and_one_leaves_alone() {
    let lab = Lab::embedded(&[ZONE]);
    publish_and_lose_east(&lab, &app(EAST));
    let _west = Agent::in_group(&lab.provider_file(), "west", &app(WEST));
    lab.run("add-active-group west --yes").exits(0);
    lab.wait_for_addresses(APP, &[EAST, WEST]);
    lab.run("remove-active-group east --yes --force").exits(0);
    lab.wait_for_addresses(APP, &[WEST]);
}

#[test]
fn a_wait_names_what_no_agent_has_moved() {
    let lab = Lab::embedded(&[ZONE]);
    publish_and_lose_east(&lab, &app(EAST));
    let run = lab.run("failover west --yes --force --wait --timeout 1s -o json");
    let report = run.exits(1).says("the flip stays in place").json();
    assert_eq!(report[0]["result"], "changed");
    assert_eq!(report[0]["wait"]["stragglers"], json!([APP]));
}

#[test]
fn a_wait_ends_when_someone_flips_again() {
    let lab = Lab::embedded(&[ZONE]);
    publish_and_lose_east(&lab, &app(EAST));
    let mut waiting =
        zoneflip_servers::Daemon::start(lab.command("failover west -y --force --wait"));
    wait_until("it waits", || waiting.log().contains("Waiting for"));
    lab.activate("east");
    assert_eq!(waiting.wait_for_exit().code(), Some(1));
    assert!(waiting.log().contains("changed the active groups again"));
}

#[test]
fn a_wait_needs_a_lagging_server_and_does_without_a_dead_one() {
    let (lab, secondary) = (Lab::embedded(&[ZONE]), Lab::embedded(&[ZONE]));
    publish_and_lose_east(&lab, &app(EAST));
    let stale = set(APP, RecordType::A, &[EAST]);
    secondary.edit([Change::Create(stale.clone())]);
    let _west = Agent::in_group(&lab.provider_file(), "west", &app(WEST));
    // The port stays reserved for this process, so nothing else answers there.
    let dead = free_address();
    lab.add_to_secret("NAMESERVERS", &format!("{},{},{dead}", lab.address, secondary.address));

    let mut command = lab.command("failover west --yes --force --wait");
    let mut waiting = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    lab.wait_for_addresses(APP, &[WEST]);
    lab.run("failover west --yes --force --wait --timeout 2s").exits(1).says("not yet at each");
    assert_eq!(waiting.try_wait().unwrap(), None, "it did not wait for the secondary");

    secondary.edit([Change::Replace { expected: stale, next: set(APP, RecordType::A, &[WEST]) }]);
    let ended = waiting.wait_with_output().unwrap();
    assert!(ended.status.success());
    assert!(String::from_utf8_lossy(&ended.stderr).contains(&format!("{dead} gives no answers")));
}

#[test]
fn a_wait_reports_a_name_that_the_new_group_does_not_serve() {
    let lab = Lab::embedded(&[ZONE]);
    let only_east = record("old", &[format!("old.{ZONE} A {EAST}")]);
    publish_and_lose_east(&lab, &(app(EAST) + &only_east));
    let flags = "--name west --group west --orphan-grace 1s --beacons=false";
    let _west = Agent::start(&lab.provider_file(), flags, &app(WEST));
    let run = lab.run("failover west --yes --force --wait").exits(0);
    run.says("removed, as no active group serves them (1):\n  old.example.test");
    assert_eq!(lab.addresses("old.example.test"), [""; 0]);
}
