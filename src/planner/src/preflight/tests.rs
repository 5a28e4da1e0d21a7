use std::{sync::Arc, time::Duration};

use zoneflip_model::{
    Capabilities, Claim, DesiredRecord, Endpoint, Location, ObjectRef, OwnerId, Policy, RecordRef,
    RecordSet, RecordType, RoutingSupport, Snapshot, Switch, Verdict,
    state::{Beacon, Freeze, FreezeScope, Quarantine, State, Timestamp},
};

use super::*;
use crate::{
    Identity, Inputs, Ledger, Memory, OrphanGrace, Patience, Survey, ZoneStatus,
    fixtures::{self, apex},
    readiness,
};

const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

fn group(id: &str) -> Group {
    Group::parse(id).unwrap()
}

/// A line may start with a geo-code and a colon.
fn endpoint(line: &str) -> Endpoint {
    let Some((code, line)) = line.split_once(": ") else { return fixtures::endpoint(line) };
    let mut endpoint = fixtures::endpoint(line);
    endpoint.key.id = Some(code.into());
    endpoint.routing = Some(Arc::new(Policy::Geo(Location::parse(code).unwrap()).into()));
    endpoint
}

/// A zone in which `east` is active.
struct World(Snapshot);

impl World {
    fn with_east(lines: &[impl AsRef<str>]) -> Self {
        Self(fixtures::zone([])).published("east", lines)
    }

    fn published(mut self, id: &str, lines: &[impl AsRef<str>]) -> Self {
        for endpoint in lines.iter().map(|line| endpoint(line.as_ref())) {
            let owner = OwnerId::from_uid(id);
            self.0.insert(Claim::write(&apex(), &owner, Group::parse(id).ok().as_ref(), &endpoint));
            self.0.insert(endpoint.to_set());
        }
        self
    }

    fn with(mut self, set: RecordSet) -> Self {
        self.0.insert(set);
        self
    }

    /// The agent `west-1` is of group `west`. One whose name ends in `sick` has no healthy target,
    /// and one whose name ends in `dead` wrote its beacon an hour ago.
    fn agent(self, name: &str, lines: &[impl AsRef<str>]) -> Self {
        let group = group(name.split('-').next().unwrap());
        let (id, secret) = (RecordRef::local("a", "b"), ObjectRef::new("a", "b"));
        let verdict = if name.ends_with("sick") { Verdict::Unhealthy } else { Verdict::Healthy };
        let record = DesiredRecord {
            group: Some(group.clone()),
            verdicts: [(Value::text("192.0.2.1"), verdict)].into(),
            endpoints: lines.iter().map(|line| endpoint(line.as_ref())).collect(),
            ..DesiredRecord::new(id, OwnerId::from_uid(name), apex(), secret)
        };
        let ledger = Ledger::read(&self.0);
        let inputs = Inputs {
            ledger: &ledger,
            switch: &Switch::read(&self.0),
            capabilities: &Capabilities {
                routing: RoutingSupport::PerSet,
                ..Capabilities::unlimited("test")
            },
            identity: &Identity::default(),
            records: &[Arc::new(record)],
            owners_elsewhere: &BTreeSet::new(),
            in_doubt: false,
            patience: Patience { orphan_grace: OrphanGrace::Never, question: Duration::ZERO },
            memory: &Memory::default(),
            now: Duration::ZERO,
        };
        let readiness = Some(readiness(inputs, &Survey::of(&ledger), &group));
        let time = if name.ends_with("dead") { NOW - Duration::from_secs(3600) } else { NOW };
        let beacon = Beacon { readiness, ..Beacon::new(name, Some(group), time) };
        self.with(beacon.to_set(Beacon::place(&apex(), name, None)))
    }

    fn judge<T>(&self, judge: impl FnOnce(Situation) -> T) -> T {
        let (survey, state) = (Survey::of(&Ledger::read(&self.0)), State::read(&self.0));
        judge(Situation {
            survey: &survey,
            state: &state,
            switch: &Switch::read(&self.0),
            now: NOW,
        })
    }

    fn flip(&self, to: &str, quota: usize) -> Preflight {
        self.judge(|zone| preflight(zone, &to.split(' ').map(group).collect(), quota))
    }

    /// Each cause's label, with the names that it is about.
    fn causes(&self, to: &str) -> Vec<String> {
        let shown = |cause: &Cause| format!("{} {}", cause.label(), cause.names().join(" "));
        let causes = self.flip(to, usize::MAX).causes;
        causes.iter().map(|cause| shown(cause).replace(".example.test", "").trim().into()).collect()
    }
}

fn hosts(numbers: impl Iterator<Item = usize>) -> Vec<String> {
    numbers.map(|number| format!("h{number} A 192.0.2.1")).collect()
}

fn chain(site: &str, codes: &[&str]) -> Vec<String> {
    let geo = codes.iter().map(|code| format!("{code}: lb.app CNAME {site}.lb.app.example.test"));
    let ends = ["app CNAME lb.app.example.test".into(), format!("{site}.lb.app A 192.0.2.1")];
    geo.chain(ends).collect()
}

const APP: &[&str] = &["app A 192.0.2.1"];
const PASSES: [&str; 0] = [];

#[test]
fn a_quarantined_group_may_stay_beside_a_new_one_but_never_take_over() {
    let quarantined = |id: &str| {
        let text = format!("version=1;group={id};opsmanager=mongodb/om;setversion=9");
        let world = World::with_east(APP).agent("east-1", APP).agent("west-1", APP);
        world.with(RecordSet::text(Quarantine::key(&apex()).name, 60, text))
    };
    assert_eq!(quarantined("east").causes("west"), PASSES);
    assert_eq!(quarantined("east").causes("east west"), PASSES);
    assert_eq!(quarantined("west").causes("east west"), ["quarantined"]);
    assert!(quarantined("west").flip("west", usize::MAX).causes[0].is_binding());
}

#[test]
fn one_missing_name_of_200_is_named() {
    let world =
        World::with_east(&hosts(0..200)).agent("west-1", &hosts((0..200).filter(|&n| n != 77)));
    assert_eq!(world.causes("west"), ["namesGoDark h77"]);
    assert_eq!(
        world.flip("west", usize::MAX).causes[0].to_string(),
        "1 of 200 names would go dark"
    );

    let status = world.judge(|zone| ZoneStatus::of(zone, usize::MAX));
    let coverage = status.groups[1].coverage.unwrap();
    assert_eq!((coverage.served, coverage.names), (199, 200));
    let lacking = status.names.iter().filter(|name| name.not_ready == [group("west")]);
    assert!(lacking.map(|name| &name.name).eq(["h77.example.test"]));
}

#[test]
fn the_clusters_of_a_group_add_up_while_they_live() {
    let half = || World::with_east(&hosts(0..4)).agent("west-1", &hosts(0..2));
    assert_eq!(half().agent("west-2", &hosts(2..4)).causes("west"), PASSES);
    assert_eq!(half().agent("north-1", &hosts(2..4)).causes("west north"), PASSES);
    let one_down = half().agent("west-dead", &hosts(2..4));
    assert_eq!(one_down.causes("west"), ["namesGoDark h2 h3"]);
    assert!(matches!(one_down.flip("west", 99).warnings[..], [Warning::StaleAgent { .. }]));
}

#[test]
fn inner_links_do_not_count_and_a_lost_default_does() {
    let east = || World::with_east(&chain("e", &["*", "GEO-EU"]));
    let whole = east().agent("west-1", &chain("w", &["*", "US"]));
    assert_eq!(whole.causes("west"), PASSES);
    assert_eq!(whole.flip("west", 99).moves.len(), 1);

    let regional = east().agent("west-1", &chain("w", &["US"]));
    assert_eq!(regional.causes("west"), ["defaultGeoLost app"]);
    assert_eq!(regional.agent("west-2", &chain("w2", &["*"])).causes("west"), PASSES);
    let never_had_one =
        World::with_east(&chain("e", &["US"])).agent("west-1", &chain("w", &["US"]));
    assert_eq!(never_had_one.causes("west"), PASSES);
}

#[test]
fn a_link_that_others_lead_to_is_a_name_that_clients_use() {
    let world = World::with_east(&chain("e", &["*"]))
        .with(fixtures::set("status CNAME e.lb.app.example.test"))
        .agent("west-1", &chain("w", &["*"]));
    assert_eq!(world.causes("west"), ["namesGoDark e.lb.app"]);
}

#[test]
fn a_name_counts_as_served_only_if_it_could_be_published() {
    let causes = |world: World, wanted: &str| world.agent("west-1", &[wanted]).causes("west");
    let east = || World::with_east(APP);
    assert_eq!(causes(east(), "app CNAME lb.elsewhere.test"), PASSES);
    assert_eq!(causes(east(), "* A 192.0.2.2"), PASSES);
    assert_eq!(causes(east(), "app CNAME nothing.example.test"), ["namesGoDark app"]);
    assert_eq!(causes(east(), "app CNAME app.example.test"), ["namesGoDark app"]);
    assert_eq!(causes(east(), "app TXT hello"), ["namesGoDark app"]);
    let beside_mail = || east().with(fixtures::set("app TXT v=spf1"));
    assert_eq!(causes(beside_mail(), "app CNAME lb.elsewhere.test"), ["namesGoDark app"]);
    assert_eq!(causes(beside_mail(), "* A 192.0.2.2"), ["namesGoDark app"]);
    assert_eq!(causes(east().published("", APP), "other A 192.0.2.2"), PASSES);
}

#[test]
fn a_group_with_no_live_agent_is_refused_and_a_typo_gets_a_hint() {
    let world = World::with_east(APP).agent("west-1", APP).agent("north-dead", APP);
    let said = |to| world.flip(to, 99).causes.iter().map(Cause::to_string).collect::<Vec<_>>();
    assert_eq!(said("wset"), ["group wset has no agent in this zone; did you mean west?"]);
    assert_eq!(said("WEST"), ["group WEST has no agent in this zone; did you mean west?"]);
    assert_eq!(said("tokyo"), ["group tokyo has no agent in this zone"]);
    assert_eq!(said("east"), ["group east has no agent in this zone"]);
    assert!(said("north")[0].starts_with("group north has no live agent"));
}

#[test]
fn readiness_for_another_list_of_names_is_unknown() {
    let world = World::with_east(APP).agent("west-1", APP).published("east", &hosts(0..1));
    assert_eq!(world.causes("west"), ["readinessUnknown"]);
    assert!(world.flip("west", 99).is_undecided());
}

#[test]
fn unhealthy_endpoints_refuse_unless_a_sibling_is_healthy() {
    let world = World::with_east(APP).agent("west-sick", APP);
    assert_eq!(world.causes("west"), ["unhealthy app"]);
    assert_eq!(world.agent("west-2", APP).causes("west"), PASSES);
}

#[test]
fn the_quota_must_hold_what_the_swap_adds() {
    let even = World::with_east(&hosts(0..5)).agent("west-1", &hosts(0..5));
    assert!(even.flip("west", even.0.sets().len()).passes());

    // Five more claims on the same sets, and three new sets with theirs.
    let larger = even.agent("west-2", &hosts(0..8));
    let quota = larger.0.sets().len() + 10;
    assert_eq!(larger.flip("west", quota).causes, [Cause::NoRoom { needed: 11, free: 10, quota }]);
    assert!(larger.flip("west", quota + 1).passes());
}

#[test]
fn no_beacons_is_a_warning_and_frozen_writes_are_a_cause() {
    let world = World::with_east(APP);
    assert_eq!(world.causes("west"), PASSES);
    assert_eq!(world.flip("west", 99).warnings, [Warning::NoBeacons]);
    let freeze = |scope| Freeze { scope, time: None, reason: None }.to_set(&apex());
    let world = world.with(freeze(FreezeScope::Automatic));
    assert_eq!(world.causes("west"), PASSES);
    assert_eq!(world.with(freeze(FreezeScope::Writes)).causes("west"), ["frozen"]);
}

#[test]
fn after_a_flip_to_a_typo_the_old_groups_names_are_still_at_stake() {
    let world = World::with_east(&hosts(0..2))
        .with(RecordSet::text(Switch::name_in(&apex()), 60, "version=1;groups=wset"))
        .agent("west-1", &hosts(0..1));
    assert_eq!(world.causes("west"), ["namesGoDark h1"]);
}

#[test]
fn the_links_that_a_flip_left_behind_are_not_at_stake() {
    let left = ["lb.app CNAME n.lb.app.example.test", "n.lb.app A 192.0.2.3"];
    let world = World::with_east(APP).published("north", &left).agent("west-1", APP);
    assert_eq!(world.causes("west"), PASSES);
}

#[test]
fn each_address_family_counts_on_its_own() {
    let (v4, v6) = ("app A 192.0.2.1", "app AAAA 2001:db8::1");
    let causes =
        |east: &[&str], west: &[&str]| World::with_east(east).agent("west-1", west).causes("west");
    assert_eq!(causes(&[v4, v6], &[v4]), ["namesGoDark app AAAA"]);
    assert_eq!(causes(&[v4, v6], &[v6]), ["namesGoDark app"]);
    assert_eq!(causes(&[v6], &[v4]), ["namesGoDark app AAAA"]);
    assert_eq!(causes(&[v4], &[v4, v6]), PASSES);
    assert_eq!(causes(&[v6], &[v6]), PASSES);
    assert_eq!(causes(&[v4, v6], &["app CNAME lb.elsewhere.test"]), PASSES);
    assert_eq!(causes(&["app CNAME lb.elsewhere.test"], &[v4]), PASSES);

    let chain = ["app CNAME e.app.example.test", "e.app A 192.0.2.1", "e.app AAAA 2001:db8::1"];
    assert_eq!(causes(&chain, &[v4]), ["namesGoDark app AAAA"]);
    assert_eq!(causes(&[v4, v6], &chain[..2]), ["namesGoDark app AAAA"]);
    assert_eq!(causes(&[v4, v6], &chain), PASSES);
    let split = World::with_east(&[v4, v6]).agent("west-1", &[v4]).agent("west-2", &[v6]);
    assert_eq!(split.causes("west"), PASSES);
}

#[test]
fn the_zones_own_name_servers_are_no_target_of_the_apex() {
    let world = World::with_east(&["@ A 192.0.2.1"]).with(fixtures::set("@ NS ns.provider.test"));
    let moves = world.flip("west", 99).moves;
    assert_eq!(moves[0].targets, [Value::from_provider(RecordType::A, "192.0.2.1")]);
}

/// Agents of different releases must agree on it.
#[test]
fn the_digest_of_the_names_is_this() {
    let lines = ["a AAAA 2001:db8::1", "a A 192.0.2.1", "@ TXT x", "*.b CNAME lb.test"];
    assert_eq!(Survey::of(&Ledger::read(&World::with_east(&lines).0)).digest, "ywi5sjzzhk76");
}
