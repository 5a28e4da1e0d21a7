//! What goes wrong in a soak. Each fault ends after its own time, so they overlap.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    thread::sleep,
    time::{Duration, Instant},
};

use fastrand::Rng;
use zoneflip_servers::Weather;

use super::rig::{Member, Rig};

/// TSIG allows 300 s.
const TOLERATED_SKEW: i32 = 280;
const SHOWN_LINES: usize = 40;

#[derive(Clone, Copy, Debug)]
enum Fault {
    Kill,
    Stop,
    /// For longer than the Lease lasts.
    StopReplica,
    LoseApiServer,
    RestartNameServer,
    Proxy(Weather),
    SkewClock,
    /// So far that the name server refuses the agent's signatures.
    BreakClock,
}

/// Each fault's name, how many of it are in a deck, and how many milliseconds it lasts.
const DECK: [(Fault, &str, usize, Range<u64>); 11] = [
    (Fault::Kill, "kill -9", 9, 0..500),
    (Fault::Stop, "SIGSTOP", 8, 200..1500),
    (Fault::StopReplica, "SIGSTOP past the Lease", 1, 12_000..14_000),
    (Fault::LoseApiServer, "API server killed", 2, 2000..6000),
    (Fault::RestartNameServer, "BIND killed", 5, 0..300),
    (Fault::Proxy(Weather::LostDatagrams), "polls dropped", 2, 200..800),
    (Fault::Proxy(Weather::CutReplies), "replies cut", 5, 400..1200),
    (Fault::Proxy(Weather::LostReplies), "replies dropped", 1, 400..800),
    (Fault::Proxy(Weather::LateUpdates), "updates delivered late", 5, 400..1000),
    (Fault::SkewClock, "clock stepped by up to 280 s", 4, 0..1),
    (Fault::BreakClock, "clock off by hours", 2, 1200..2000),
];

/// What a fault takes hold of. A new fault ends the old one there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Place {
    Process(usize),
    Clock(usize),
    ApiServer,
    Proxy,
    /// The updates that the proxy holds back.
    Backlog,
}

pub struct Faults {
    rng: Rng,
    /// Positions in [`DECK`], drawn from the end.
    to_come: Vec<usize>,
    ongoing: BTreeMap<Place, Instant>,
    /// The members that are down by our doing.
    killed: BTreeSet<usize>,
    struck: BTreeMap<&'static str, usize>,
    started: Instant,
    history: Vec<String>,
}

impl Faults {
    pub fn new(mut rng: Rng) -> Self {
        // One of each comes first, so that a short soak meets them all.
        let mut to_come: Vec<_> = (0..DECK.len()).collect();
        rng.shuffle(&mut to_come);
        let (ongoing, killed, struck, history) = Default::default();
        Self { rng, to_come, ongoing, killed, struck, started: Instant::now(), history }
    }

    pub fn strike(&mut self, rig: &mut Rig) {
        let (fault, name, _, lasts) = DECK[self.draw()].clone();
        let lasts = Duration::from_millis(self.rng.u64(lasts));
        let is_fit = |member: &Member| match fault {
            Fault::Kill => member.is_mortal,
            Fault::StopReplica => member.is_replica,
            _ => true,
        };
        let fit = (0..rig.members.len()).filter(|&at| is_fit(&rig.members[at]));
        let at = self.rng.choice(Vec::from_iter(fit)).unwrap();
        *self.struck.entry(name).or_default() += 1;
        self.note(format!("{name} for {lasts:?} ({})", rig.members[at].name));

        let place = match fault {
            Fault::Kill => {
                if self.killed.insert(at) {
                    rig.members[at].assert_runs();
                }
                rig.members[at].kill();
                Place::Process(at)
            }
            Fault::Stop | Fault::StopReplica => {
                rig.members[at].agent.daemon.pause();
                Place::Process(at)
            }
            Fault::LoseApiServer => {
                rig.cluster.api.daemon.kill();
                Place::ApiServer
            }
            Fault::RestartNameServer => {
                rig.lab.bind_server().daemon.kill();
                sleep(lasts);
                return rig.lab.bind_server().restart();
            }
            Fault::Proxy(weather) => {
                rig.proxy.set(weather);
                self.ongoing.entry(Place::Backlog).or_insert(Instant::now() + lasts * 3);
                Place::Proxy
            }
            Fault::SkewClock => {
                return rig.members[at].set_clock(self.rng.i32(-TOLERATED_SKEW..=TOLERATED_SKEW));
            }
            Fault::BreakClock => {
                rig.members[at].set_clock(if self.rng.bool() { 7200 } else { -7200 });
                Place::Clock(at)
            }
        };
        self.ongoing.insert(place, Instant::now() + lasts);
    }

    pub fn heal_due(&mut self, rig: &mut Rig) {
        let now = Instant::now();
        for (place, _) in Vec::from_iter(self.ongoing.extract_if(.., |_, ends| *ends <= now)) {
            self.note(format!("{place:?} is healed"));
            match place {
                Place::Process(at) if self.killed.remove(&at) => {
                    rig.members[at].agent.daemon.restart();
                }
                Place::Process(at) => {
                    rig.members[at].assert_runs();
                    rig.members[at].agent.daemon.resume();
                }
                Place::Clock(at) => rig.members[at].set_clock(0),
                Place::ApiServer => rig.cluster.api.daemon.restart(),
                Place::Proxy => rig.proxy.set(Weather::Clear),
                Place::Backlog => rig.proxy.deliver_late_updates(),
            }
        }
    }

    pub fn heal_all(&mut self, rig: &mut Rig) {
        self.ongoing.insert(Place::Backlog, self.started);
        self.ongoing.values_mut().for_each(|ends| *ends = self.started);
        self.heal_due(rig);
    }

    pub fn struck(&self) -> BTreeMap<&'static str, usize> {
        self.struck.clone()
    }

    /// Adds a line to the history that a failure shows.
    pub fn note(&mut self, what: String) {
        self.history.push(format!("{:8.3} {what}", self.started.elapsed().as_secs_f64()));
    }

    fn draw(&mut self) -> usize {
        if self.to_come.is_empty() {
            let cards = DECK.iter().enumerate().flat_map(|(at, card)| vec![at; card.2]);
            self.to_come.extend(cards);
            self.rng.shuffle(&mut self.to_come);
        }
        self.to_come.pop().unwrap()
    }
}

impl Drop for Faults {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let shown = &self.history[self.history.len().saturating_sub(SHOWN_LINES)..];
            eprintln!("--- the last flips and faults\n{}", shown.join("\n"));
        }
    }
}
