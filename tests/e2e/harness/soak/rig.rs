//! The processes of a soak.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use itertools::Itertools;
use zoneflip_model::{Change, RecordType};
use zoneflip_servers::{Proxy, Unbound};

use crate::harness::{Agent, Cluster, Fleet, Lab, RELEASE, Site, ZONE, record, set};

/// Where the fleet's CNAMEs lead.
const OUTSIDE: &str = "invalid";
const POLL_INTERVAL: &str = "100ms";
/// Longer than a resolver keeps a CNAME to an orphan.
const ORPHAN_GRACE: &str = "5s";

/// BIND, with the agents behind a proxy and a resolver in front. `east` is two agents on folders
/// with half of the names each, `west` is two replicas in a cluster, and `solo` has no group.
pub struct Rig {
    pub members: Vec<Member>,
    pub cluster: Cluster,
    pub resolver: Unbound,
    pub proxy: Proxy,
    pub lab: Lab,
}

pub struct Member {
    pub name: &'static str,
    pub agent: Agent,
    /// Some are never killed, so that a leak would show.
    pub is_mortal: bool,
    pub is_replica: bool,
    clock: PathBuf,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    pub megabytes: f64,
    pub open_files: usize,
}

impl Rig {
    /// Returns once `east` serves the fleet.
    pub fn start(fleet: &Fleet) -> Self {
        let mut lab = Lab::bind(&[ZONE, OUTSIDE]);
        lab.bind_server().update(OUTSIDE, &format!("add *.{OUTSIDE} 60 A 203.0.113.9"));
        lab.edit(foreign_records());
        lab.activate("east");

        let proxy = Proxy::to(lab.address);
        let secret =
            lab.secret_in("default").replace(&lab.address.to_string(), &proxy.address.to_string());
        let secret_file = lab.folder.path().join("proxied.yaml");
        fs::write(&secret_file, &secret).unwrap();
        let manifests = |site| fleet.manifests(site).replace("recordTTL: 60", "recordTTL: 1");

        let cluster = Cluster::empty();
        cluster.install(&format!(
            "--set group=west,pollInterval={POLL_INTERVAL},orphanGrace={ORPHAN_GRACE}"
        ));
        cluster.api.apply(&(secret + &manifests(Site::West)));

        let east = manifests(Site::East);
        let half = |skip| east.split("---\n").skip(skip).step_by(2).join("---\n");
        let solo = record("solo", &[format!("solo.{ZONE} A 203.0.113.7")]);
        let member = |(name, is_mortal, folder): (_, _, Option<(&str, String)>)| {
            let clock = lab.folder.path().join(format!("{name}.clock"));
            fs::write(&clock, "+0").unwrap();
            let environment = fake_clock(&clock);
            let is_replica = folder.is_none();
            let mut agent = match folder {
                Some((group, records)) => {
                    let flags = format!(
                        "--name {name} --group={group} --poll-interval {POLL_INTERVAL} \
                         --orphan-grace {ORPHAN_GRACE}"
                    );
                    Agent::start_with(&environment, &secret_file, &flags, &records)
                }
                None => {
                    let mut pod = cluster.pod_command(RELEASE, RELEASE);
                    pod.envs(environment);
                    Agent::spawn(pod)
                }
            };
            agent.wait_until_ready();
            Member { name, agent, is_mortal, is_replica, clock }
        };
        let members = [
            ("solo", true, Some(("", solo))),
            ("east-1", true, Some(("east", half(1)))),
            ("east-2", false, Some(("east", half(2)))),
            ("west-1", true, None),
            ("west-2", false, None),
        ]
        .map(member);

        fleet.wait_until_served_by(&lab, Site::East);
        let resolver = Unbound::start(lab.address, &[ZONE, OUTSIDE]);
        Self { members: members.into(), cluster, resolver, proxy, lab }
    }

    pub fn footprints(&self) -> Vec<(&'static str, Footprint)> {
        let survivors = self.members.iter().filter(|member| !member.is_mortal);
        survivors.map(|member| (member.name, Footprint::of(member.agent.daemon.pid()))).collect()
    }

    pub fn assert_all_run(&mut self) {
        self.members.iter_mut().for_each(Member::assert_runs);
    }
}

impl Member {
    pub fn assert_runs(&mut self) {
        let Self { name, agent, .. } = self;
        assert!(agent.daemon.is_running(), "{name} has ended");
        assert!(!agent.daemon.log().contains("panicked"), "{name} has panicked");
    }

    /// `kill -9`, and the clean-up that libfaketime then misses.
    pub fn kill(&mut self) {
        if self.agent.daemon.is_running() {
            let pid = self.agent.daemon.pid();
            self.agent.daemon.pause();
            for file in ["faketime_shm", "sem.faketime_sem"] {
                _ = fs::remove_file(format!("/dev/shm/{file}_{pid}"));
            }
            self.agent.daemon.kill();
        }
    }

    /// Steps its time of day, within a second.
    pub fn set_clock(&self, seconds_ahead: i32) {
        let next = self.clock.with_extension("next");
        fs::write(&next, format!("{seconds_ahead:+}")).unwrap();
        fs::rename(next, &self.clock).unwrap();
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Footprint {
    pub fn raise_to(&mut self, other: Self) {
        self.megabytes = self.megabytes.max(other.megabytes);
        self.open_files = self.open_files.max(other.open_files);
    }

    fn of(pid: u32) -> Self {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
        // The rest of what is resident is the program's own file.
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        Self {
            megabytes: line.trim().trim_end_matches(" kB").parse::<f64>().unwrap() / 1024.0,
            open_files: fs::read_dir(format!("/proc/{pid}/fd")).unwrap().count(),
        }
    }
}

/// Records that nobody claims, some of them at and below the fleet's names.
fn foreign_records() -> [Change; 4] {
    [
        set(&format!("mail.{ZONE}"), RecordType::A, &["203.0.113.25"]),
        set(&format!("www.{ZONE}"), RecordType::CNAME, &[&format!("app0.{ZONE}")]),
        set(&format!("app0.{ZONE}"), RecordType::TXT, &["v=spf1 -all"]),
        set(&format!("north.app5.{ZONE}"), RecordType::A, &["203.0.113.26"]),
    ]
    .map(Change::Create)
}

/// The environment in which a process takes its clock's offset from `file`.
fn fake_clock(file: &Path) -> [(&'static str, String); 4] {
    [
        ("LD_PRELOAD", env::var("LIBFAKETIME").expect("LIBFAKETIME, which tests/lab sets")),
        ("FAKETIME_TIMESTAMP_FILE", file.display().to_string()),
        ("FAKETIME_CACHE_DURATION", "1".into()),
        ("FAKETIME_DONT_FAKE_MONOTONIC", "1".into()),
    ]
}
