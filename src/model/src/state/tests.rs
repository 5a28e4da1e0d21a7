use fastrand::Rng;

use super::*;
use crate::{ActiveGroups, Batch, Group, Value};

const EVERY_SERVICE: [Service; 4] =
    [Service::Missing, Service::Unhealthy, Service::Regional, Service::Full];

fn apex() -> Name {
    Name::parse("example.test").unwrap()
}

fn noon() -> Timestamp {
    "2026-03-01T12:00:00Z".parse().unwrap()
}

fn groups(ids: &str) -> ActiveGroups {
    ids.split_whitespace().map(|id| Group::parse(id).unwrap()).collect()
}

fn read(sets: impl IntoIterator<Item = RecordSet>) -> State {
    State::read(&Snapshot::new(apex(), sets))
}

fn text(labels: &str, text: &str) -> RecordSet {
    RecordSet::text(root(&apex()).child(labels).unwrap(), TTL, text)
}

fn hostile_text(rng: &mut Rng) -> String {
    let parts =
        [";", "=", ",", "%", "%3B", "\"", "\\", " ", "\n", "é", "\u{1b}", ";version=2", "a"];
    (0..rng.usize(1..12)).map(|_| rng.choice(parts).unwrap()).collect()
}

fn readiness(services: Vec<Service>) -> Readiness {
    Readiness { digest: "0123456789ab".into(), services, adds: 20_000, frees: 10_000 }
}

fn scattered(rng: &mut Rng, count: usize) -> Vec<Service> {
    (0..count).map(|_| rng.choice(EVERY_SERVICE).unwrap()).collect()
}

fn samples(rng: &mut Rng) -> (Beacon, Entry, Freeze) {
    let count = rng.usize(..120);
    let beacon = Beacon {
        domain: FailureDomain { region: Some(hostile_text(rng)), zone: None },
        active: rng.choice([None, Some(groups("")), Some(groups("a%b é"))]).unwrap(),
        flip: Some("7-abcdef".parse().unwrap()),
        readiness: Some(readiness(scattered(rng, count))),
        facts: [("appdb.primary".into(), hostile_text(rng))].into(),
        ..Beacon::new(hostile_text(rng), Group::parse("west").ok().filter(|_| rng.bool()), noon())
    };
    let entry = Entry {
        forced: rng.bool(),
        votes: vec![hostile_text(rng), hostile_text(rng)],
        reason: Some(hostile_text(rng)),
        ..Entry::new(noon(), beacon.active.clone(), groups("west"), How::Automatic)
    };
    let reason = Some(hostile_text(rng));
    (beacon, entry, Freeze { scope: FreezeScope::Automatic, time: Some(noon()), reason })
}

fn sets((beacon, entry, freeze): &(Beacon, Entry, Freeze)) -> [RecordSet; 3] {
    let place = Beacon::place(&apex(), &beacon.name, None);
    [beacon.to_set(place), entry.to_set(&apex(), 7), freeze.to_set(&apex())]
}

#[test]
fn the_stored_forms_are_these() {
    let services = [vec![Service::Full; 120], vec![Service::Missing], vec![Service::Full; 79]];
    let beacon = Beacon {
        release: "1.2.3".into(),
        active: Some(groups("east north")),
        readiness: Some(readiness(services.concat())),
        ..Beacon::new("west-1", Group::parse("west").ok(), noon())
    };
    let entry = Entry {
        reason: Some("fire drill".into()),
        ..Entry::new(noon(), Some(groups("east")), groups("west"), How::Cli)
    };
    let freeze = Freeze { scope: FreezeScope::Writes, time: Some(noon()), reason: None };
    assert_eq!(
        sets(&(beacon, entry, freeze)).map(|set| set.values.to_string()),
        [
            "version=1;name=west-1;group=west;release=1.2.3;time=2026-03-01T12:00:00Z;\
             active=east,north;adds=20000;frees=10000;list=0123456789ab;names=200;runs=120f1m79f",
            "version=1;time=2026-03-01T12:00:00Z;from=east;to=west;how=cli;reason=fire%20drill",
            "version=1;scope=writes;time=2026-03-01T12:00:00Z",
        ]
    );
}

#[test]
fn the_stored_names_and_the_rarer_keys_are_these() {
    let beacon = Beacon {
        release: "1.2.3".into(),
        domain: FailureDomain { region: Some("eu".into()), zone: Some("eu-a".into()) },
        flip: Some("7-z4zzce".parse().unwrap()),
        readiness: Some(readiness(EVERY_SERVICE.into())),
        ..Beacon::new("west-1", None, noon())
    };
    let entry = Entry {
        forced: true,
        overrode: vec!["a".into(), "b".into()],
        votes: vec!["north-1".into(), "west-1".into()],
        ..Entry::new(noon(), Some(groups("")), groups("north west"), How::Automatic)
    };
    let freeze = Freeze { scope: FreezeScope::Automatic, time: None, reason: Some("drill".into()) };
    let stored = [
        text(
            "1awi3zocckvq.agents",
            "version=1;name=west-1;release=1.2.3;region=eu;zone=eu-a;time=2026-03-01T12:00:00Z;\
             flip=7-z4zzce;adds=20000;frees=10000;list=0123456789ab;names=4;runs=1m1u1r1f",
        ),
        text(
            "7.history",
            "version=1;time=2026-03-01T12:00:00Z;from=;to=north,west;how=automatic;\
             forced=true;overrode=a,b;votes=north-1,west-1",
        ),
        text("freeze", "version=1;scope=automatic;reason=drill"),
    ];
    assert_eq!(Some(&read(stored.clone()).history.entries()[0].id), beacon.flip.as_ref());
    assert_eq!(sets(&(beacon, entry, freeze)), stored);

    let delegated = Beacon::place(&apex(), "west-1", Group::parse("north").ok().as_ref());
    assert_eq!(delegated.as_str(), "12sxop11auxs.agents._zoneflip.example.test");
    let packed = readiness(EVERY_SERVICE.repeat(9)).write(Fields::default()).to_text();
    assert!(packed.ends_with(";names=36;packed=5OTk5OTk5OTk"), "{packed}");
}

#[test]
fn any_text_comes_back_as_it_was_and_is_stored_as_plain_ascii() {
    let mut rng = Rng::with_seed(1);
    for _ in 0..500 {
        let written = samples(&mut rng);
        for set in sets(&written) {
            let is_plain = |byte: u8| byte.is_ascii_graphic() && !b"\"\\".contains(&byte);
            assert!(set.values[0].as_str().bytes().all(is_plain) && holds(&apex(), &set), "{set}");
        }
        let state = read(sets(&written));
        assert_eq!(state.beacons[0].beacon, Ok(written.0));
        assert_eq!(state.history.entries()[0].entry, Ok(written.1));
        assert_eq!(state.frozen.freeze, Some(written.2));
    }
}

#[test]
fn a_damaged_record_never_passes_for_an_absent_one() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..3000 {
        let damaged = sets(&samples(&mut rng)).map(|set| {
            let mut text = set.values[0].to_string();
            let at = rng.usize(..text.len());
            let end = rng.usize(at..text.len().min(at + 6));
            let insert = [hostile_text(&mut rng), u64::MAX.to_string(), String::new()];
            text.replace_range(at..end, &rng.choice(insert).unwrap());
            RecordSet::text(set.key.name, TTL, text)
        });
        let state = read(damaged);
        assert_eq!((state.beacons.len(), state.history.entries().len()), (1, 1));
        assert!(state.frozen.stops_automatic_failover());
    }
}

#[test]
fn unknown_keys_are_ignored_and_a_later_version_is_unknown() {
    let typed = read([text("freeze", " \"Version = 1; colour=red; Scope=Automatic;\"\r\n")]);
    assert!(typed.frozen.stops_automatic_failover() && typed.frozen.stops_writes().is_none());

    let later = ["freeze", "x.agents", "3.history"].map(|at| text(at, "version=2;scope=automatic"));
    let later = read(later);
    assert!(later.frozen.stops_writes().unwrap().contains("version \"2\""));
    assert_eq!(later.beacons[0].beacon, Err(Unreadable::Version("2".into())));
    assert_eq!(later.history.flip_to(&groups("west")).unwrap().number, 3);
}

#[test]
fn ten_thousand_scattered_names_fit_and_far_more_are_unknown() {
    for (count, fits) in [(10_000, true), (20_000, false)] {
        let readiness = Some(readiness(scattered(&mut Rng::with_seed(3), count)));
        let beacon = Beacon { readiness, ..Beacon::new("w".repeat(63), None, noon()) };
        let set = beacon.to_set(Beacon::place(&apex(), "w", None));
        assert!(set.values[0].as_str().len() <= Value::MAX_TEXT_BYTES);
        let found = read([set]).agents().next().unwrap().readiness.clone();
        assert_eq!(found, beacon.readiness.filter(|_| fits));
    }
}

#[test]
fn history_is_bounded_and_a_second_writer_of_one_flip_loses() {
    let mut zone = Snapshot::new(apex(), []);
    for _ in 0..30 {
        let entry = Entry::new(noon(), None, groups("west"), How::Hand);
        let batch = Batch::of(History::read(&zone).append(&apex(), &[entry]));
        assert!(zone.admits(&batch));
        zone.apply(&batch.changes);
        assert!(!zone.admits(&batch));
    }
    let history = History::read(&zone);
    assert!(history.entries().iter().map(|stored| stored.number).eq(11..=30));
    assert!(history.flip_to(&groups("east")).is_none());
}
