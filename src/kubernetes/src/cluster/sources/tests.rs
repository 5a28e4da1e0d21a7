use std::sync::Arc;

use itertools::Itertools;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use zoneflip_model::ObjectRef;

use super::{
    SourceKind,
    edits::{Edit, Made, Survey},
    origin::Origin,
    route::{Entrance, Gateways},
};

const HOSTNAME: &str = "external-dns.kubernetes.io/hostname";
const TARGET: &str = "external-dns.kubernetes.io/target";
const TTL: &str = "external-dns.kubernetes.io/ttl";

fn object<K: DeserializeOwned>(annotations: Value, spec: Value, status: Value) -> K {
    let metadata = json!({
        "namespace": "shop", "name": "web", "uid": "u1", "generation": 2, "annotations": annotations,
    });
    serde_json::from_value(json!({"metadata": metadata, "spec": spec, "status": status})).unwrap()
}

fn balanced(addresses: &str) -> Value {
    let point = |it: &str| match it.parse::<std::net::IpAddr>() {
        Ok(_) => json!({"ip": it}),
        Err(_) => json!({"hostname": it}),
    };
    json!({"loadBalancer": {"ingress": addresses.split_whitespace().map(point).collect_vec()}})
}

fn service(annotations: Value, addresses: &str) -> Option<Origin> {
    Origin::of_service(object(annotations, json!({"type": "LoadBalancer"}), balanced(addresses)))
}

/// The sets, then each warning's reason, then `...` if the wish is partial.
fn wish_at(origin: Option<Origin>, gateways: &Gateways) -> String {
    let Some(origin) = origin else { return "ignored".into() };
    let wish = origin.wish("shop", gateways);
    let sets = wish.hosts.values().flatten().map(|it| {
        let ttl = it.record_ttl.unwrap_or_default();
        format!("{} {ttl} {} {}", it.dns_name, it.record_type, it.targets.join(" "))
    });
    let warnings = wish.warnings.iter().map(|note| note.reason.into());
    sets.chain(warnings).chain(wish.is_partial.then(|| "...".into())).join("; ")
}

fn wish(origin: Option<Origin>) -> String {
    wish_at(origin, &Gateways::default())
}

#[test]
fn a_service_gets_the_sets_that_its_addresses_allow() {
    for (addresses, expected) in [
        (
            "192.0.2.2 2001:DB8::1 192.0.2.1",
            "a.test 60 A 192.0.2.1 192.0.2.2; a.test 60 AAAA 2001:db8::1",
        ),
        ("lb.test", "a.test 60 CNAME lb.test"),
        ("lb.test 192.0.2.1", "a.test 60 A 192.0.2.1"),
        ("lb2.test lb1.test", "a.test 60 CNAME lb1.test; SeveralNames"),
        ("", "NoAddress; ..."),
    ] {
        assert_eq!(wish(service(json!({HOSTNAME: "a.test"}), addresses)), expected);
    }
}

#[test]
fn annotations_are_read_as_people_type_them() {
    let alpha = "external-dns.alpha.kubernetes.io/hostname";
    let controller = "external-dns.alpha.kubernetes.io/controller";
    for (annotations, expected) in [
        (json!({}), "ignored"),
        (json!({HOSTNAME: "a.test", controller: "another"}), "ignored"),
        (json!({alpha: " A.Test. ,\r\nb.test,"}), "a.test 60 A 192.0.2.1; b.test 60 A 192.0.2.1"),
        (json!({alpha: "old.test", HOSTNAME: "new.test"}), "new.test 60 A 192.0.2.1"),
        (json!({HOSTNAME: "a.test", TTL: "1m30s", TARGET: "cdn.test"}), "a.test 90 CNAME cdn.test"),
        (json!({HOSTNAME: "a.test", TTL: " 5 ", TARGET: ""}), "a.test 5 A 192.0.2.1"),
        (json!({HOSTNAME: "a.test,b..test"}), "a.test 60 A 192.0.2.1; InvalidSource; ..."),
    ] {
        assert_eq!(wish(service(annotations, "192.0.2.1")), expected);
    }
}

#[test]
fn a_bad_annotation_changes_nothing() {
    for (key, value) in [
        (TTL, "soon"),
        (TTL, "0"),
        (TTL, "-5"),
        (TTL, "99999999999"),
        (TARGET, "192.0.2.300"),
        (TARGET, "https://lb.test"),
        (TARGET, "192.0.2.1,lb.test"),
        ("zoneflip.io/delegate", "perhaps"),
        ("external-dns.kubernetes.io/ingress-hostname-source", "both"),
    ] {
        let origin = service(json!({HOSTNAME: "a.test", key: value}), "192.0.2.1");
        assert_eq!(wish(origin), "InvalidSource; ...", "{key}: {value}");
    }
}

#[test]
fn a_source_past_the_limit_on_hosts_changes_nothing() {
    let hosts = |count| json!({HOSTNAME: (0..count).map(|n| format!("h{n}.test")).join(",")});
    assert_eq!(wish(service(hosts(1000), "192.0.2.1")).matches(" A ").count(), 1000);
    assert_eq!(wish(service(hosts(1001), "192.0.2.1")), "InvalidSource; ...");
}

#[test]
fn another_type_of_service_needs_a_target() {
    let of = |it| wish(Origin::of_service(object(it, json!({"type": "ClusterIP"}), json!({}))));
    assert_eq!(of(json!({HOSTNAME: "a.test"})), "InvalidSource");
    assert_eq!(of(json!({HOSTNAME: "a.test", TARGET: "192.0.2.9"})), "a.test 60 A 192.0.2.9");
}

#[test]
fn an_ingress_has_the_hosts_of_its_rules_certificates_and_annotation() {
    let spec = json!({"rules": [{"host": "a.test"}, {}], "tls": [{"hosts": ["a.test", "b.test"]}]});
    for (source, expected) in [
        ("", "a.test b.test c.test"),
        ("annotation-only", "c.test"),
        ("defined-hosts-only", "a.test b.test"),
    ] {
        let key = "external-dns.kubernetes.io/ingress-hostname-source";
        let annotations = json!({HOSTNAME: "c.test", key: source});
        let origin = Origin::of_ingress(object(annotations, spec.clone(), balanced("lb.test")));
        assert_eq!(
            origin.unwrap().wish("shop", &Gateways::default()).hosts.keys().join(" "),
            expected
        );
    }
}

fn gateways(namespace: &str, listeners: Value, addresses: Value) -> Gateways {
    let gateway =
        object(json!({}), json!({"listeners": listeners}), json!({"addresses": addresses}));
    let entry = (ObjectRef::new(namespace, "edge"), Arc::new(Entrance::of(gateway)));
    Gateways { entrances: [entry].into(), ..Gateways::default() }
}

fn route(hostnames: &[&str], parent: &Value, mut accepted: Value) -> Option<Origin> {
    accepted["type"] = "Accepted".into();
    let status = json!({"parents": [{"parentRef": parent, "conditions": [accepted]}]});
    Origin::of_route(object(
        json!({}),
        json!({"hostnames": hostnames, "parentRefs": [parent]}),
        status,
    ))
}

fn hosts_at(hostnames: &[&str], parent: Value, gateways: &Gateways) -> String {
    let origin = route(hostnames, &parent, json!({"status": "True"})).unwrap();
    origin.wish("shop", gateways).hosts.keys().map(ToString::to_string).sorted().join(" ")
}

#[test]
fn a_route_has_the_names_that_it_shares_with_a_listener() {
    for (listener, hostnames, expected) in [
        (None, &["a.test"][..], "a.test"),
        (None, &[], ""),
        (Some("*.a.test"), &[], "*.a.test"),
        (Some("*.a.test"), &["a.test", "x.a.test", "y.x.a.test", "xa.test"], "x.a.test y.x.a.test"),
        (Some("x.a.test"), &["*.a.test"], "x.a.test"),
        (Some("*.x.a.test"), &["*.a.test"], "*.x.a.test"),
        (Some("*.a.test"), &["*.x.a.test", "*.a.test"], "*.a.test *.x.a.test"),
        (Some("a.test"), &["b.test", "*.a.test"], ""),
    ] {
        let listeners = json!([{"name": "web", "protocol": "HTTPS", "hostname": listener}]);
        let gateways = gateways("shop", listeners, json!([{"value": "192.0.2.1"}]));
        assert_eq!(
            hosts_at(hostnames, json!({"name": "edge"}), &gateways),
            expected,
            "{listener:?}"
        );
    }
}

#[test]
fn only_the_listeners_that_take_the_route_count() {
    let listener = |name: &str, port, protocol, allowed| json!({"name": name, "hostname": format!("{name}.test"), "port": port, "protocol": protocol, "allowedRoutes": allowed});
    let all = json!({"namespaces": {"from": "All"}});
    let chosen =
        json!({"namespaces": {"from": "Selector", "selector": {"matchLabels": {"public": "yes"}}}});
    let listeners = json!([
        listener("all", 80, "HTTP", all.clone()),
        listener("chosen", 443, "HTTPS", chosen),
        listener("same", 80, "HTTP", json!({})),
        listener("tcp", 81, "TCP", all),
        listener(
            "grpc",
            82,
            "HTTP",
            json!({"namespaces": {"from": "All"}, "kinds": [{"kind": "GRPCRoute"}]})
        ),
    ]);
    let mut gateways = gateways("infra", listeners, json!([{"value": "192.0.2.1"}]));
    let any = json!({"name": "edge", "namespace": "infra"});
    let by_port = json!({"name": "edge", "namespace": "infra", "port": 443});
    let unsure = wish_at(route(&[], &any, json!({"status": "True"})), &gateways);
    assert_eq!(unsure, "all.test 60 A 192.0.2.1; NoAddress; ...");
    assert_eq!(hosts_at(&[], by_port, &gateways), "chosen.test");
    for (public, expected) in [("no", "all.test"), ("yes", "all.test chosen.test")] {
        let labels = Arc::new([("public".into(), public.into())].into());
        gateways.namespaces.insert(ObjectRef::new("", "shop"), labels);
        assert_eq!(hosts_at(&[], any.clone(), &gateways), expected);
    }
    let by_name = json!({"name": "edge", "namespace": "infra", "sectionName": "all"});
    assert_eq!(hosts_at(&[], by_name, &gateways), "all.test");
}

#[test]
fn only_a_clear_refusal_takes_a_routes_names_away() {
    let (listeners, parent) = (json!([{"protocol": "HTTP"}]), json!({"name": "edge"}));
    let addresses = json!([{"value": "192.0.2.1"}, {"type": "NamedAddress", "value": "pool"}]);
    let serving = gateways("shop", listeners.clone(), addresses);
    let blank = gateways("shop", listeners, json!([]));
    for (accepted, gateways, expected) in [
        (json!({"status": "True", "observedGeneration": 1}), &serving, "a.test 60 A 192.0.2.1"),
        (json!({"status": "False", "observedGeneration": 2}), &serving, "NotAccepted"),
        (json!({"status": "False", "observedGeneration": 1}), &serving, "NoAddress; ..."),
        (json!({"status": "False", "reason": "Pending"}), &serving, "NoAddress; ..."),
        (json!({"status": "Unknown"}), &serving, "NoAddress; ..."),
        (json!({"status": "True"}), &blank, "NoAddress; ..."),
        (json!({"status": "True"}), &Gateways::default(), "NoAddress; ..."),
    ] {
        assert_eq!(wish_at(route(&["a.test"], &parent, accepted), gateways), expected);
    }
    let mesh = json!({"name": "edge", "group": "", "kind": "Service"});
    assert_eq!(wish_at(route(&["a.test"], &mesh, json!({"status": "True"})), &serving), "");
}

#[test]
fn a_dns_endpoint_is_split_by_name() {
    let endpoints = json!({"endpoints": [
        {"dnsName": "a.test", "recordType": "A", "targets": ["192.0.2.1"], "recordTTL": 9},
        {"dnsName": "b.test", "recordType": "A"},
        {"dnsName": "A.test.", "recordType": "TXT", "targets": ["hi"]},
    ]});
    let origin = Origin::of_endpoints(object(json!({}), endpoints, json!({})));
    assert_eq!(wish(origin), "a.test 9 A 192.0.2.1; A.test. 0 TXT hi; NoAddress; ...");
}

fn survey(origin: Option<Origin>, earlier: Option<Survey>) -> Survey {
    let kind = SourceKind::Service;
    let made = earlier.iter().flat_map(|it| it.edits().records).map(|(id, edit)| {
        let Edit::Create(shape) = edit else { unreachable!("nothing was there") };
        let record = shape.to_record(kind, &id);
        (id, Arc::new(Made::of(record)))
    });
    Survey {
        kind,
        origins: origin
            .map(|it| (ObjectRef::new("shop", "web"), Arc::new(it)))
            .into_iter()
            .collect(),
        gateways: Gateways::default(),
        made: made.collect(),
        in_doubt: false,
        delegates_by_default: false,
    }
}

fn published() -> Option<Survey> {
    Some(survey(service(json!({HOSTNAME: "a.test"}), "192.0.2.1"), None))
}

fn verbs(survey: &Survey) -> String {
    let verb = |edit: &Edit| match edit {
        Edit::Create(_) => "create",
        Edit::Update { .. } => "update",
        Edit::Delete { .. } => "delete",
    };
    survey.edits().records.values().map(verb).sorted().join(" ")
}

#[test]
fn records_follow_their_source() {
    for (annotations, addresses, expected) in [
        (json!({HOSTNAME: "A.test."}), "192.0.2.1", ""),
        (json!({HOSTNAME: "a.test"}), "lb.test", "update"),
        (json!({HOSTNAME: "a.test", "zoneflip.io/priority": "3"}), "192.0.2.1", "update"),
        (json!({HOSTNAME: "a.test", "zoneflip.io/provider-secret": "dns"}), "192.0.2.1", "update"),
        (json!({HOSTNAME: "b.test"}), "192.0.2.1", "create delete"),
        (json!({}), "192.0.2.1", "delete"),
        (json!({HOSTNAME: "a.test"}), "", ""),
        (json!({HOSTNAME: "a,.test"}), "", ""),
        (json!({HOSTNAME: "b.test", "zoneflip.io/priority": "high"}), "192.0.2.1", ""),
        (json!({HOSTNAME: "a.test", "zoneflip.io/delegate": "true"}), "192.0.2.2", ""),
    ] {
        let next = survey(service(annotations.clone(), addresses), published());
        assert_eq!(verbs(&next), expected, "{annotations} {addresses}");
    }
}

#[test]
fn routing_annotations_reach_the_record_and_a_bad_one_changes_nothing() {
    let made = |pairs: &[(&str, &str)]| {
        let mut annotations = json!({HOSTNAME: "a.test"});
        for (key, value) in pairs {
            annotations[format!("external-dns.alpha.kubernetes.io/{key}")] = json!(value);
        }
        let edits = survey(service(annotations, "lb.test"), None).edits();
        let Some(Edit::Create(shape)) = edits.records.values().next() else {
            return edits.warnings.values().flatten().map(|note| note.reason).join(" ");
        };
        let endpoint = &shape.spec.endpoints.as_ref().unwrap()[0];
        let keys = endpoint.provider_specific.iter().map(|it| format!("{}={}", it.name, it.value));
        format!("{}: {}", endpoint.set_identifier, keys.format(" "))
    };
    assert_eq!(made(&[("set-identifier", "eu"), ("aws-weight", " 10")]), "eu: aws/weight=10");
    assert_eq!(
        made(&[("alias", "true"), ("aws-target-hosted-zone", "Z1")]),
        ": alias=true aws/target-hosted-zone=Z1"
    );
    for bad in [("aws-weight", "10"), ("aws-wieght", "10"), ("alias", "perhaps")] {
        assert_eq!(made(&[bad]), "InvalidSource", "{bad:?}");
    }
}

#[test]
fn a_doubt_an_orphan_and_a_copy_are_not_deleted() {
    assert_eq!(verbs(&survey(None, published())), "delete");
    assert_eq!(verbs(&Survey { in_doubt: true, ..survey(None, published()) }), "");

    let mut orphaned = survey(None, published());
    orphaned.made.values_mut().for_each(|made| Arc::get_mut(made).unwrap().shape.owner = None);
    assert_eq!(verbs(&orphaned), "");

    let mut copied = survey(None, published());
    let (_, made) = copied.made.pop_first().unwrap();
    copied.made.insert(ObjectRef::new("shop", "mine"), made);
    assert_eq!(verbs(&copied), "");
}

#[test]
fn on_a_secondary_a_source_with_no_secret_delegates() {
    for (secret, expected) in [("", Some(true)), ("dns", None)] {
        let origin =
            service(json!({HOSTNAME: "a.test", "zoneflip.io/provider-secret": secret}), "lb.test");
        let edits = Survey { delegates_by_default: true, ..survey(origin, None) }.edits();
        let Some(Edit::Create(shape)) = edits.records.values().next() else { unreachable!() };
        assert_eq!(shape.spec.delegate, expected);
    }
}
