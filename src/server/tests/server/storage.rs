use std::path::Path;

use redb::{Database, ReadableDatabase, TableDefinition};
use zoneflip_server::{Config, Server, StartError};

use crate::client::{config, ixfr, show, start};

const META: TableDefinition<&str, u32> = TableDefinition::new("meta");

fn config_in(folder: &Path) -> Config {
    Config { data: Some(folder.into()), ..config() }
}

fn write_file(folder: &Path, format: u32, rows: &[(&str, &[u8], &[u8])]) {
    let database = Database::create(folder.join("zones.redb")).unwrap();
    let transaction = database.begin_write().unwrap();
    transaction.open_table(META).unwrap().insert("format", format).unwrap();
    for (table, key, value) in rows {
        let table = TableDefinition::<&[u8], &[u8]>::new(table);
        transaction.open_table(table).unwrap().insert(key, value).unwrap();
    }
    transaction.commit().unwrap();
}

#[test]
fn a_restart_keeps_the_zone_and_its_journal() {
    let data = tempfile::tempdir().unwrap();
    let folder = data.path().join("not/yet/there");
    let (server, client) = start(config_in(&folder));
    let serial = client.serial();
    client.add(&["a.b 60 A 192.0.2.1", "gone 60 TXT x", "@ 60 MX 10 mail.test."]);
    client.apply(&["delete gone"]);
    let before = (client.zone(), client.transfer(ixfr(serial)));
    drop(server);

    // A zone that is left out for a while is kept too.
    drop(start(Config { zones: vec!["other.test".parse().unwrap()], ..config_in(&folder) }));
    let (_server, client) = start(config_in(&folder));
    assert_eq!((client.zone(), client.transfer(ixfr(serial))), before);
    assert_eq!(client.answers("a.b", "A"), ["a.b 60 A 192.0.2.1"]);
}

#[test]
fn format_1_is_read() {
    let soa = |serial: u8| {
        let start = b"\x07example\x04test\0\0\x06\0\0\x0e\x10\0\x01\0\x1a\x01n\0\x01h\0\0\0\0";
        [&start[..], &[serial], b"\0\0\0\x3c\0\0\0\x0a\0\x12\x75\0\0\0\0\x09"].concat()
    };
    let app = b"\x03app\x07example\x04test\0\0\x01\0\0\0\x3c\0\x02\0\x04\xc0\0\x02\x01\0\x04\xc0\0\x02\x02";
    let data = tempfile::tempdir().unwrap();
    write_file(
        data.path(),
        1,
        &[
            ("sets", b"\x07example\x04test\0\x07example\x04test\0\0\x06", &soa(8)),
            ("sets", b"\x07example\x04test\0\x03app\x07example\x04test\0\0\x01", app),
            (
                "journal",
                b"\x07example\x04test\0\0\0\0\0\0\0\x01\0",
                &[&soa(7), &soa(8), &app[..]].concat(),
            ),
        ],
    );

    let (_server, client) = start(config_in(data.path()));
    assert_eq!(client.ask("@", "SOA").answers[0].data.to_string(), "n. h. 8 60 10 1209600 9");
    assert_eq!(client.answers("app", "A"), ["app 60 A 192.0.2.1", "app 60 A 192.0.2.2"]);
    client.apply(&["delete app A 192.0.2.1"]);
    let mut changes = show(&client.transfer(ixfr(7)));
    changes.retain(|record| !record.ends_with("SOA"));
    assert_eq!(changes, ["app 60 A 192.0.2.1", "app 60 A 192.0.2.2", "app 60 A 192.0.2.1"]);
}

/// zoneflip 0.1.0 wrote the file. It catches a redb that no longer opens what users have.
#[test]
fn a_file_of_the_first_release_opens_whole() {
    let data = tempfile::tempdir().unwrap();
    std::fs::write(data.path().join("zones.redb"), include_bytes!("format-1.redb")).unwrap();
    let (_server, client) = start(config_in(data.path()));
    assert_eq!(
        client.zone(),
        ["@ 3600 NS ns", "app 60 CNAME lb.test.", "note 300 TXT hello", "ns 3600 A 127.0.0.1"]
    );
    let serial = client.serial();
    client.apply(&["delete note"]);
    let mut changes = show(&client.transfer(ixfr(serial - 1)));
    changes.retain(|record| !record.ends_with("SOA"));
    assert_eq!(changes, ["app 60 A 192.0.2.1", "app 60 CNAME lb.test.", "note 300 TXT hello"]);
}

#[test]
fn a_later_format_is_refused_and_left_as_it_is() {
    let data = tempfile::tempdir().unwrap();
    write_file(data.path(), 2, &[]);
    let error = Server::start(config_in(data.path())).unwrap_err();
    assert!(matches!(error, StartError::Format { found: 2, .. }), "{error}");

    let database = Database::open(data.path().join("zones.redb")).unwrap();
    let meta = database.begin_read().unwrap().open_table(META).unwrap();
    assert_eq!(meta.get("format").unwrap().unwrap().value(), 2);
}

#[test]
fn damaged_data_is_refused() {
    let [cut_row, cut_file, other_file] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    write_file(cut_file.path(), 1, &[]);
    let file = std::fs::File::options().write(true).open(cut_file.path().join("zones.redb"));
    file.unwrap().set_len(5000).unwrap();
    write_file(cut_row.path(), 1, &[("sets", b"\x07example\x04test\0\x01a", b"\x01a\0\0")]);
    std::fs::write(other_file.path().join("zones.redb"), "not a database").unwrap();
    for data in [cut_row, cut_file, other_file] {
        let error = Server::start(config_in(data.path())).unwrap_err();
        assert!(matches!(error, StartError::Data { .. }), "{error}");
    }
}

#[test]
fn two_servers_cannot_share_a_folder_or_a_port() {
    let data = tempfile::tempdir().unwrap();
    let (server, _) = start(config_in(data.path()));
    let error = Server::start(config_in(data.path())).unwrap_err();
    assert!(matches!(error, StartError::DataInUse { .. }), "{error}");
    let error = Server::start(Config { listen: server.address(), ..config() }).unwrap_err();
    assert!(matches!(error, StartError::Listen { .. }), "{error}");
}
