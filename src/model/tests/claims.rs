#![allow(clippy::unwrap_used, clippy::panic)]

use zoneflip_model::{
    Claim, Endpoint, FoundClaim, Group, Name, OwnerId, RecordSet, RecordType, SetKey, Value,
};

fn name(text: &str) -> Name {
    Name::parse(text).unwrap()
}

fn claim_for(host: &str, kind: RecordType, targets: &[&str]) -> RecordSet {
    let targets = targets.iter().map(|target| Value::parse(kind, target).unwrap());
    let endpoint = Endpoint::new(SetKey::new(name(host), kind), 60, targets);
    let owner = OwnerId::from_uid("9c8f876c-4ddc-44a3-9842-460f97e6c037");
    Claim::write(&name("example.com"), &owner, Some(&Group::parse("east").unwrap()), &endpoint)
}

fn read(set: &RecordSet) -> Claim<'_> {
    match FoundClaim::read(set) {
        Some(FoundClaim::Current(claim)) => claim,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_grouped_claim_is_byte_for_byte_dns_operators() {
    let set = claim_for("app.example.com", RecordType::A, &["192.0.2.2", "192.0.2.1"]);
    let text = "heritage=external-dns,external-dns/group=east,external-dns/owner=32ah7xkb,\
                external-dns/targets=192.0.2.2;192.0.2.1,external-dns/version=1";
    assert_eq!(set, RecordSet::text(name("kuadrant-r7ywdbza-a-app.example.com"), 300, text));

    let wildcard = claim_for("*.example.com", RecordType::CNAME, &["lb.example.net"]);
    assert_eq!(wildcard.key.name, name("kuadrant-r7ywdbza-cname-wildcard.example.com"));
}

#[test]
fn the_stored_forms_of_our_own_additions_are_these() {
    let set = claim_for("example.com", RecordType::TXT, &["a b;é"]);
    let place = "kuadrant-r7ywdbza-txt-1jbcyj4zlotjvplx._zoneflip-claims.example.com";
    let text = "heritage=external-dns,external-dns/group=east,external-dns/owner=32ah7xkb,\
                external-dns/targets=a%20b%3B%C3%A9,external-dns/version=1,\
                external-dns/zoneflip-name=example.com";
    let stored = |text: String| RecordSet::text(name(place), 300, text);
    assert_eq!(set, stored(text.into()));

    let claim = read(&set);
    assert_eq!(claim.questioned(), stored(format!("{text},external-dns/zoneflip-questioned=1")));
    assert_eq!(claim.in_group(Some(Group::RETIRED)), stored(text.replace("=east", "=&&retired")));
}

#[test]
fn every_host_gets_a_legal_claim_of_its_own_inside_the_zone() {
    let longest = format!("{}a.example.com", "abcdefghi.".repeat(24));
    assert_eq!(longest.len(), 253);
    let hosts = [
        "example.com".to_string(),
        "*.apps.example.com".into(),
        "any.apps.example.com".into(),
        "wildcard.apps.example.com".into(),
        "wildcard-api.apps.example.com".into(),
        format!("{}.example.com", "a".repeat(43)),
        format!("{}.example.com", "a".repeat(44)),
        format!("{}.example.com", "a".repeat(63)),
        longest,
    ];
    let mut places = std::collections::BTreeSet::new();
    for host in &hosts {
        let set = claim_for(host, RecordType::A, &["192.0.2.1"]);
        assert!(name(set.key.name.as_str()).is_below(&name("example.com")), "{host}");
        assert_eq!(read(&set).key, SetKey::new(name(host), RecordType::A));
        assert!(places.insert(set.key.name));
    }
}

#[test]
fn text_targets_cannot_break_out_of_their_label() {
    let text = "v=1; a,external-dns/owner=intruder \"q\" \\ 100% é";
    let set = claim_for("note.example.com", RecordType::TXT, &[text, ""]);
    let claim = read(&set);
    assert_eq!(claim.owner, "32ah7xkb");
    assert_eq!(*claim.targets.unwrap(), [Value::text(text), Value::text("")]);
}

#[test]
fn legacy_claims_are_read() {
    let text = "\"heritage=external-dns,external-dns/owner=aaaaaaaa&&bbbbbbbb\"";
    for (stored, kind, host) in [
        ("kuadrant-cname-wildcard.example.com", Some(RecordType::CNAME), "*.example.com"),
        ("kuadrant-my-app.example.com", None, "my-app.example.com"),
    ] {
        let set = RecordSet::text(name(stored), 300, text);
        let Some(FoundClaim::Legacy(claim)) = FoundClaim::read(&set) else { panic!("{stored}") };
        assert_eq!((claim.kind, claim.name), (kind, name(host)));
        assert_eq!(claim.owners, ["aaaaaaaa", "bbbbbbbb"]);
    }
}

#[test]
fn a_future_claim_is_unreadable_and_other_text_is_no_claim() {
    let at = |stored, text: &str| RecordSet::text(name(stored), 300, text);
    let future = "heritage=external-dns,external-dns/owner=aaaaaaaa,external-dns/version=2";
    let future = at("kuadrant-x-a-app.example.com", future);
    assert!(matches!(FoundClaim::read(&future), Some(FoundClaim::Unreadable { .. })));

    let stock = at("a-app.example.com", "heritage=external-dns,external-dns/owner=default");
    assert_eq!(FoundClaim::read(&stock), None);
    assert_eq!(FoundClaim::read(&at("kuadrant-a-app.example.com", "hello")), None);
}
