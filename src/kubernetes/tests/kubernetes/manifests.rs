//! Files as people write them.

use std::{fs, time::Duration};

use serde_json::{Value, json};
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use zoneflip_kubernetes::{Channels, Manifests, read_provider_file};
use zoneflip_model::{Endpoint, Inventory, Location, Policy, RecordRef, RecordType};

const SECRET: &str = "\
apiVersion: v1
kind: Secret
metadata:
  name: dns
  labels: {kuadrant.io/default-provider: 'true'}
type: zoneflip.io/rfc2136
data:
  SERVER: MTI3LjAuMC4xCg==
stringData:
  TSIG_SECRET: 0x1F
";

const RECORD: &str = "\
apiVersion: kuadrant.io/v1alpha1
kind: DNSRecord
metadata:
  name: app
  annotations: {zoneflip.io/priority: 7, zoneflip.io/zone-id: Z1}
spec:
  rootHost: app.example.test
  endpoints:
  - {dnsName: app.example.test, recordType: A, recordTTL: 30, targets: [192.0.2.2, 192.0.2.1]}
";

fn folder(text: &str) -> (tempfile::TempDir, Manifests) {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("all.yaml"), text).unwrap();
    let group = "east".parse().ok();
    let source = Manifests { dir: dir.path().into(), agent: "east-1".into(), group };
    (dir, source)
}

fn load(text: &str) -> Result<Inventory, String> {
    let (_dir, source) = folder(text);
    source.load().map_err(|faults| faults.to_string())
}

fn endpoints(endpoints: Value) -> Result<Vec<Endpoint>, String> {
    let record = json!({
        "apiVersion": "kuadrant.io/v1alpha1", "kind": "DNSRecord", "metadata": {"name": "app"},
        "spec": {"rootHost": "app.example.test", "endpoints": endpoints},
    });
    let inventory = load(&format!("{SECRET}---\n{record}"))?;
    Ok(inventory.records.values().next().unwrap().endpoints.clone())
}

#[test]
fn a_record_gets_its_owner_group_and_default_secret() {
    let inventory = load(&format!("{SECRET}---\n{RECORD}")).unwrap();
    let app = &inventory.records[&RecordRef::local("default", "app")];
    assert_eq!(app.owner.as_str(), "9qwam277-1kqcyh897kpi");
    assert_eq!(app.group.as_ref().unwrap().as_str(), "east");
    assert_eq!((app.priority, app.zone_id.as_deref()), (7, Some("Z1")));
    assert_eq!(format!("{:?}", app.endpoints[0].targets), r#"["192.0.2.2", "192.0.2.1"]"#);
    let secret = &inventory.secrets[&app.secret];
    assert_eq!(secret.optional("SERVER"), Some("127.0.0.1"));
    assert_eq!(secret.optional("TSIG_SECRET"), Some("0x1F"));
}

#[test]
fn untidy_files_read_like_a_clean_one() {
    let clean = format!("{SECRET}---\n{RECORD}");
    let item = |text: &str| format!("- {}\n", text.trim_end().replace('\n', "\n  "));
    let exported = RECORD.replace("  name: app\n", "  name: app\n  uid: 1-2\n  generation: 9\n")
        + "status:\n  ownerID: abcdefgh\n  zoneID: Z9\n";
    for text in [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")),
        format!("---\n# note\n---\n{SECRET}---\n\n---\n{RECORD}...\n---\n"),
        clean.trim_end().into(),
        clean.replace("app.example.test", "App.Example.TEST.").replace("Type: A", "Type: a"),
        clean.replace("recordTTL: 30", "recordTTL: 30, labels: null, providerSpecific: "),
        format!("{clean}---\n{RECORD}"),
        format!("{clean}---\napiVersion: v1\nkind: Service\nspec: {{ports: [{{port: 80}}]}}\n"),
        format!("{clean}---\napiVersion: ingress.operator.openshift.io/v1\nkind: DNSRecord\n"),
        format!("apiVersion: v1\nitems:\n{}{}kind: List\n", item(SECRET), item(&exported)),
    ] {
        assert_eq!(load(&text), load(&clean), "{text}");
    }
}

#[test]
fn a_doubtful_file_is_refused_with_its_line() {
    for (from, to, expected) in [
        (
            "kind: DNSRecord",
            "kind: DnsRecord",
            ":12: \"kuadrant.io/v1alpha1\" \"DnsRecord\" is unk",
        ),
        ("io/v1alpha1", "io/v1", ":12: \"kuadrant.io/v1\" \"DNSRecord\" is unknown"),
        ("kind: DNSRecord\n", "", ":12: a document needs apiVersion and kind"),
        ("  name: app\n", "", ":12: a DNSRecord needs metadata.name"),
        ("  name: app\n", "  name: app\u{200b}\n", ":12: metadata.name \"app\\u{200b}\" must be"),
        (
            "  name: app\n",
            "  name: app\n  namespace: Shop\n",
            "metadata.namespace \"Shop\" must be",
        ),
        ("recordTTL", "ttl", "spec.endpoints.0.ttl is not a known field"),
        ("  name: app\n", "  name: app\n  name: two\n", ":16: duplicate"),
        ("MTI3LjAuMC4xCg==", "hunter2!", ":1: Secret default/dns: data.SERVER is not base64"),
        ("TTL: 30", "TTL: 30s", "spec.endpoints[0].recordTTL: invalid type: string \"30s\""),
        ("  rootHost: app.example.test\n", "", "spec: missing field `rootHost`"),
        (
            "  name: app\n  annotations: {zoneflip.io/priority: 7, zoneflip.io/zone-id: Z1}",
            "  name:app",
            ":15: expected mapping start; check the indentation",
        ),
        ("'true'", "'false'", "No default provider secret"),
        ("priority: 7", "priority: high", "\"high\" is not a whole number"),
        ("spec:\n", "spec:\n  healthCheck: {interval: soon}\n", "healthCheck.interval"),
    ] {
        let fault = load(&format!("{SECRET}---\n{RECORD}").replace(from, to)).unwrap_err();
        assert!(fault.contains(expected) && !fault.contains("hunter2"), "{fault}");
    }
}

#[test]
fn every_fault_of_a_record_is_named_at_once() {
    let fault = endpoints(json!([
        {"dnsName": "xapp.example.test", "recordType": "A", "targets": ["::1"], "recordTTL": -1},
        {"dnsName": "app.example.test", "recordType": "MX", "targets": ["10 mail.test"]},
        {"dnsName": "app.example.test", "recordType": "CNAME", "targets": ["a.test", "b.test"]},
        {"dnsName": "app.example.test", "recordType": "A", "labels": {"a": "b,c"}},
        {"dnsName": "app.example.test", "recordType": "A", "targets": ["192.0.2.1"],
         "providerSpecific": [{"name": "weight", "value": "1"}, {"name": "aws/wieght"}]},
    ]))
    .unwrap_err();
    for expected in [
        "[0]: recordTTL -1",
        "[0]: \"::1\" is not an IPv4",
        "[0]: xapp.example.test is neither the rootHost",
        "[1]: MX records cannot",
        "[2]: a CNAME or alias has one target",
        "[3]: label \"a\"",
        "[3]: it has 0 targets",
        "[4]: \"aws/wieght\"",
        "[4]: a routing policy needs a setIdentifier",
        "[4]: app.example.test A is listed twice",
        "app.example.test has a CNAME",
    ] {
        assert!(fault.contains(expected), "{expected} in {fault}");
    }
}

#[test]
fn routing_and_aliases_are_read_in_terms_of_no_provider() {
    let with = |name: &str, value: Value| {
        let list = json!([{
            "dnsName": "app.example.test", "recordType": "CNAME", "targets": ["lb.test"],
            "setIdentifier": 1, "providerSpecific": [{"name": name, "value": value}],
        }]);
        endpoints(list).unwrap().remove(0)
    };
    for (name, value, policy) in [
        ("weight", json!(120), Policy::Weighted(120)),
        ("aws/weight", json!("0"), Policy::Weighted(0)),
        ("geo-code", json!("no"), Policy::Geo(Location::Country("NO".into()))),
        ("geo-code", json!("*"), Policy::Geo(Location::Default)),
        (
            "aws/geolocation-continent-code",
            json!("EU"),
            Policy::Geo(Location::Continent("EU".into())),
        ),
        ("aws/region", json!("eu-west-1"), Policy::Latency { region: "eu-west-1".into() }),
        ("aws/multi-value-answer", json!(""), Policy::MultiValue),
    ] {
        assert_eq!(with(name, value).routing.unwrap().policy, policy);
    }
    let alias = with("alias", json!(true));
    assert_eq!((alias.key.kind, alias.ttl, alias.alias.is_some()), (RecordType::A, 0, true));
    let plain = with("alias", json!("false"));
    assert_eq!((plain.key.kind, plain.ttl, plain.alias), (RecordType::CNAME, 300, None));
}

#[test]
fn utf_16_is_read_and_latin_1_is_refused_by_name() {
    let text = format!("# café\n{SECRET}---\n{RECORD}");
    let (dir, source) = folder("");
    let utf_16 = "\u{feff}".encode_utf16().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    fs::write(dir.path().join("all.yaml"), Vec::from_iter(utf_16)).unwrap();
    assert_eq!(source.load().unwrap().records.len(), 1);

    fs::write(dir.path().join("all.yaml"), Vec::from_iter(text.chars().map(|c| c as u8))).unwrap();
    assert!(source.load().unwrap_err().to_string().contains("UTF-8"));
}

#[test]
fn input_past_a_limit_is_refused() {
    let doubling: String =
        (1..40).map(|n| format!("  a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).collect();
    let bomb = format!("status:\n  a0: &a0 x\n{doubling}");
    let deep = format!("spec: {}{}", "[".repeat(100), "]".repeat(100));
    for (text, problem) in [(bomb, "past the limit of 200000 nodes"), (deep, "too complex")] {
        let fault = load(&text).unwrap_err();
        assert!(fault.contains(problem), "{fault}");
    }
    let (dir, source) = folder("");
    fs::File::create(dir.path().join("all.yaml")).unwrap().set_len(65 << 20).unwrap();
    assert!(source.load().unwrap_err().to_string().contains("past the limit of 64 MiB"));
}

#[test]
fn one_file_holds_ten_thousand_records() {
    let records = (0..10_000).map(|n| format!("---\n{}", RECORD.replace("app", &format!("a{n}"))));
    let inventory = load(&(SECRET.to_owned() + &records.collect::<String>())).unwrap();
    assert_eq!(inventory.records.len(), 10_000);
}

#[test]
fn a_provider_file_holds_exactly_one_provider_secret() {
    let read = |text: &str| read_provider_file(&folder(text).0.path().join("all.yaml"));
    assert_eq!(read(&format!("{RECORD}---\n{SECRET}")).unwrap().kind, "zoneflip.io/rfc2136");
    for (text, expected) in [
        (RECORD.into(), "holds no Secret"),
        (SECRET.replace("type: zoneflip.io/rfc2136\n", ""), "has type Opaque"),
        (format!("{SECRET}---\n{}", SECRET.replace("dns", "two")), "default/dns, default/two"),
    ] {
        assert!(read(&text).unwrap_err().problem.contains(expected), "{text}");
    }
}

#[tokio::test]
async fn a_running_source_leads_follows_edits_and_stops() {
    let (dir, source) = folder(SECRET);
    let (inventory, mut inventories) = watch::channel(None);
    let (leader, leads) = watch::channel(false);
    let (reports, shutdown) = (watch::channel(Default::default()).1, CancellationToken::new());
    let task = tokio::spawn(source.run(Channels {
        checks: watch::channel(Default::default()).1,
        inventory,
        reports,
        leader,
        shutdown: shutdown.clone(),
    }));
    for count in [0, 1] {
        let read =
            inventories.wait_for(|it| it.as_ref().is_some_and(|it| it.records.len() == count));
        drop(tokio::time::timeout(Duration::from_secs(60), read).await.unwrap().unwrap());
        fs::write(dir.path().join("app.YML"), RECORD).unwrap();
    }
    assert!(*leads.borrow());
    shutdown.cancel();
    task.await.unwrap();
}
