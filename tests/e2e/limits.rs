//! Input past the limits of `docs/limits.md`, given to the binary under a cap on its memory.

use std::{
    fs::{self, File},
    io::{self, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::Path,
    process::Command,
    thread,
};

use itertools::Itertools;
use tempfile::TempDir;
use zoneflip_model::{Change, RecordType, Zone};
use zoneflip_servers::{Daemon, PATIENCE, TsigKey, answers, free_address, wait_until};

use crate::harness::{Agent, BINARY, Lab, Run, ZONE, name, program, record, set};

const CAP_MIB: usize = 256;
const READ_PROVIDER_FILE: &str = "get-active-groups --domain example.test --provider-file";

/// The binary, which aborts if it allocates past the cap.
fn capped(args: &str) -> Command {
    let mut command = program(Path::new("/bin/sh"), "-c");
    command.arg(format!(r#"ulimit -d {} && exec "$@""#, CAP_MIB << 10)).args(["sh", BINARY]);
    // Each thread's stack counts.
    command.args(args.split_whitespace()).env("TOKIO_WORKER_THREADS", "2");
    command
}

fn capped_agent(lab: &Lab, records: &str) -> Agent {
    fs::write(lab.folder.path().join("records.yaml"), records).unwrap();
    let mut command = capped("agent --name solo --manifests");
    command.arg(lab.folder.path());
    let mut agent = Agent::spawn(command);
    agent.wait_until_ready();
    agent
}

/// What the server sends before it closes the connection.
#[track_caller]
fn read_until_closed(mut stream: &TcpStream) -> String {
    let mut reply = Vec::new();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    if let Err(error) = stream.read_to_end(&mut reply) {
        assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
    }
    String::from_utf8_lossy(&reply).into()
}

fn idle_clients(server: SocketAddr, count: usize) -> Vec<TcpStream> {
    (0..count).map(|_| TcpStream::connect(server).unwrap()).collect()
}

#[test]
fn a_yaml_file_past_a_limit_is_refused() {
    let doubling = (1..40).map(|n| format!("  a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1)).join("");
    let aliases = |of: &str, count| format!("spec: [&a {of}{}]", ", *a".repeat(count));
    // Of all nodes, a map with one key takes the most memory.
    let maps = format!("{}b{}", "{a: ".repeat(55), "}".repeat(55));
    let anchors = (0..=50_000).map(|n| format!("&a{n} x")).join(",");
    let folder = TempDir::new().unwrap();
    let file = folder.path().join("secret.yaml");
    let run = |command| Run::of(capped(&format!("{command} {}", file.display())));
    let read = || run(READ_PROVIDER_FILE);
    for (yaml, problem) in [
        (format!("spec: {}", "[".repeat(100_000)), "secret.yaml:1"),
        (format!("spec: {}{}", "[".repeat(65), "]".repeat(65)), "too complex"),
        (format!("spec:\n  a0: &a0 x\n{doubling}"), "200000 nodes"),
        (aliases("x", 50_001), "too complex"),
        (aliases(&"x".repeat(100_000), 10_000), "text is past the limit of 8 MiB"),
        (aliases(&maps, 10_000), "200000 nodes"),
        (format!("spec:\n{}", format!("- {maps}\n").repeat(40_000)), "200000 nodes"),
        (format!("--- {{{}}}\n", aliases(&maps, 1000)).repeat(40), "4000000 nodes"),
        ("--- {}\n".repeat(2_000_000), "100000 objects"),
        (format!("items:\n{}", "- {}\n".repeat(2_000_000)), "100000 objects"),
        (format!("[{anchors}]"), "50000 anchors"),
        (
            format!("x: &a [{}]\nstatus: &b [&c [&d [&e [&f [*a]]]]]", ["x"; 99_990].join(",")),
            "too complex",
        ),
    ] {
        fs::write(&file, yaml).unwrap();
        read().exits(1).says(problem);
        // It keeps every node, and so has a limit of its own.
        let problem = if problem.ends_with("nodes") { "of 500000 nodes" } else { problem };
        run("fleet check").exits(3).says(problem);
    }
    fs::write(&file, "#\n".repeat(4_000_000)).unwrap();
    read().exits(1).says("it holds no Secret");
    File::create(&file).unwrap().set_len(1 << 30).unwrap();
    read().exits(1).says("past the limit of 64 MiB");

    fs::write(&file, format!("--- {{{}}}\n", aliases(&maps, 1000)).repeat(5)).unwrap();
    run("opsmanager check -f").exits(1).says("of 500000 nodes");

    fs::write(&file, format!("clusters: [{}]", ["{}"; 1001].join(","))).unwrap();
    run("fleet check").exits(3).says("past the limit of 1000 entries");
}

#[test]
fn a_record_past_a_limit_is_refused_and_the_others_are_published() {
    let addresses = |count| (0..count).map(|n| format!("10.0.{}.{}", n / 256, n % 256)).join(" ");
    let one = |id: &str, labels: &str, data: &str| record(id, &[format!("{labels}.{ZONE} {data}")]);
    let endpoints = (0..=1000).map(|n| format!("{n}.many.{ZONE} A 192.0.2.1")).collect_vec();
    let cases = [
        (one("label", &"x".repeat(64), "A 192.0.2.1"), "longer than 63 bytes"),
        (one("name", &["label"; 42].join("."), "A 192.0.2.1"), "longer than 253 bytes"),
        (one("text", "text", &format!("TXT {}", "x".repeat(4001))), "past the limit of 4000"),
        (one("targets", "targets", &format!("A {}", addresses(1001))), "give 1 to 1000"),
        (one("values", "values", &format!("A {}", addresses(101))), "101 values"),
        (one("id", "id", &format!("A 192.0.2.1 setIdentifier={}", "x".repeat(129))), "128 bytes"),
        (record("endpoints", &endpoints), "past the limit of 1000"),
    ];
    let records = cases.iter().map(|(yaml, _)| yaml).join("") + &one("app", "app", "A 192.0.2.1");
    let lab = Lab::embedded(&[ZONE]);
    let agent = capped_agent(&lab, &records);
    lab.wait_for_addresses("app.example.test", &["192.0.2.1"]);
    for (_, problem) in cases {
        wait_until(problem, || agent.daemon.log().contains(problem));
    }
    let zone = lab.snapshot();
    let hosts = zone.sets().filter(|set| set.key.kind == RecordType::A);
    assert_eq!(hosts.map(|set| set.key.name.first_label()).collect_vec(), ["app", "ns"]);
}

#[test]
fn http_clients_cannot_crowd_out_a_probe() {
    let lab = Lab::embedded(&[ZONE]);
    let mut agent = capped_agent(&lab, "# No records.");
    let mut endless = TcpStream::connect(agent.metrics).unwrap();
    endless.write_all(b"GET /metrics HTTP/1.1\r\nCookie: ").unwrap();
    // The server hangs up before the end.
    _ = endless.write_all(&[b'x'; 100_000]);
    assert!(read_until_closed(&endless).starts_with("HTTP/1.1 431"));

    let idle = idle_clients(agent.health, 100);
    agent.wait_until_ready();
    let is_open = |mut stream: &TcpStream| {
        _ = stream.write_all(b"GET /healthz HTTP/1.1\r\n\r\n");
        read_until_closed(stream).ends_with("ok")
    };
    assert!(!idle[..36].iter().any(is_open));
    assert_eq!(read_until_closed(&idle[99]), "", "a silent client is dropped");
}

#[test]
fn dns_clients_cannot_crowd_out_a_query() {
    let (folder, address) = (TempDir::new().unwrap(), free_address());
    let serve = || {
        let flags = format!("--zone {ZONE} --listen {address} --data data --tsig-key-file key");
        let mut command = capped(&format!("serve {flags}"));
        command.current_dir(&folder);
        command
    };
    File::create(folder.path().join("key")).unwrap().set_len(1 << 30).unwrap();
    Run::of(serve()).exits(1).says("the limit of 64 KiB");

    fs::write(folder.path().join("key"), TsigKey::LAB.bind_file()).unwrap();
    let serves = || !answers(address, ZONE, RecordType::SOA).is_empty();
    let mut server = Daemon::start(serve());
    server.wait_until("it serves", serves);
    let mut idle = idle_clients(address, 300);
    // Each announces the largest message, and sends none of it.
    idle.iter_mut().for_each(|stream| _ = stream.write_all(&[0xff, 0xff]));
    assert!(serves());
    assert_eq!(read_until_closed(&idle[0]), "");
}

#[test]
fn an_api_reply_with_no_end_is_given_up() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            _ = client.read(&mut [0; 4096]);
            let mut reply = b"HTTP/1.1 200 OK\r\n\r\n".chain(io::repeat(b' '));
            _ = io::copy(&mut reply, &mut client);
        }
    });
    let folder = TempDir::new().unwrap();
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: dns}, \
                  type: zoneflip.io/cloudflare, stringData: {API_TOKEN: token}}";
    fs::write(folder.path().join("secret.yaml"), secret).unwrap();
    let mut command = capped(&format!("{READ_PROVIDER_FILE} secret.yaml"));
    command.current_dir(&folder).env("ZONEFLIP_CLOUDFLARE_API_URL", url);
    Run::of(command).exits(1).says("past the limit of 32 MiB");
}

/// 60,000 bytes of text at one name.
fn bulky(host: usize, version: usize) -> Change {
    let texts = (0..15).map(|n| format!("{version:3990}{n:10}")).collect_vec();
    let texts = texts.iter().map(String::as_str).collect_vec();
    Change::Overwrite(set(&format!("bulk{host}.{ZONE}"), RecordType::TXT, &texts))
}

#[test]
#[ignore = "needs the lab: run tests/lab"]
fn a_zone_of_too_many_bytes_is_not_read() {
    let lab = Lab::bind(&[ZONE]);
    (0..1150).for_each(|host| lab.edit([bulky(host, 0)]));
    Run::of(lab.aim(capped("status"))).exits(1).says("past the limit of 64 MiB");
}

#[test]
#[ignore = "needs the lab: run tests/lab"]
fn a_zone_of_too_many_records_is_not_read() {
    let mut lab = Lab::bind(&[ZONE]);
    let generate = |n| format!("$GENERATE 0-50000 h$ A 10.0.0.{n}\n");
    lab.bind_server().restart_with(ZONE, &(0..10).map(generate).join(""));
    Run::of(lab.aim(capped("status"))).exits(1).says("500000 records");
}

#[test]
#[ignore = "needs the lab: run tests/lab"]
fn a_history_that_is_too_long_to_transfer_calls_for_a_listing() {
    let lab = Lab::bind(&[ZONE]);
    let mut stale = lab.snapshot();
    (0..600).for_each(|version| lab.edit([bulky(0, version)]));
    let zone = Zone::named(name(ZONE));
    assert_eq!(lab.block_on(lab.provider().catch_up(&zone, &mut stale)), Ok(false));
}
