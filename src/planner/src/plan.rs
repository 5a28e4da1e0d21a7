use std::{
    collections::{BTreeMap, BTreeSet},
    iter,
    time::Duration,
};

use zoneflip_model::{
    ActiveGroups, Change, Fencing, Guard, Hold, Intent, Name, RecordState, SetKey, state::Frozen,
};

use crate::{
    Holdings, Inputs, OrphanGrace, Patience, Phase, Step, admit, chains, health,
    name_plan::{Draft, Subject, plan_name},
    orphans::Orphans,
    roles::{Cast, Role, Want},
};

/// Sets kept free below a zone's quota, for other agents and for zoneflip's own state.
const QUOTA_MARGIN: usize = 20;

/// The next round of writes, and where each record stands.
#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// In order. Answers go in a round of their own; the plan after it has what is left.
    pub steps: Vec<Step>,
    /// What every batch must be conditional on.
    pub fence: Vec<Guard>,
    /// One for each of the input's records.
    pub states: Vec<RecordState>,
    /// The sets that only inactive groups claim, each with the start of its wait if that has begun.
    pub orphans: BTreeMap<SetKey, Option<Duration>>,
    /// Whether a second agent runs under this one's name.
    pub has_twin: bool,
    /// Whether claims of removed records must wait for the list, or for a thaw.
    pub has_leftovers: bool,
    /// Whether some answers wait for the next round, which is then as urgent as this one.
    pub defers_answers: bool,
    /// When the same inputs will give another plan.
    pub expires: Option<Duration>,
    pub(crate) made_at: Duration,
    pub(crate) groups: Option<ActiveGroups>,
    pub(crate) questioned: BTreeMap<SetKey, Duration>,
    /// The names that were refused and still need a change.
    pub(crate) unsettled: BTreeSet<Name>,
}

impl Plan {
    /// Whether this round changes answers, so that clients are waiting for it.
    pub fn is_urgent(&self) -> bool {
        self.steps.first().is_some_and(|step| step.phase == Phase::Answer)
    }

    /// Whether the provider has refused each of this round's names before.
    pub fn only_retries(&self) -> bool {
        self.steps.iter().all(|step| self.unsettled.contains(&step.name))
    }
}

/// A plan in the making.
pub(crate) struct Findings {
    pub plan: Plan,
    holds: Vec<Option<Hold>>,
    pending: Vec<bool>,
}

impl Findings {
    pub fn hold(&mut self, record: usize, hold: Hold) {
        self.holds[record].get_or_insert(hold);
    }

    /// Notes that the record has something in the zone, or to write, that is not yet settled.
    pub fn mark_pending(&mut self, record: usize) {
        self.pending[record] = true;
    }

    /// If `time` is still to come, the plan expires then.
    pub fn has_come(&mut self, time: Duration, now: Duration) -> bool {
        if now < time {
            self.plan.expires = Some(self.plan.expires.map_or(time, |earlier| earlier.min(time)));
        }
        now >= time
    }
}

pub fn plan(inputs: Inputs) -> Plan {
    let zone = inputs.ledger.zone();
    let frozen = Frozen::read(zone);
    if let Some(reason) = frozen.stops_writes() {
        return plan_frozen(inputs, reason);
    }
    let mut plan = plan_freely(inputs);
    // Elsewhere a guard costs a read for each batch.
    if matches!(inputs.capabilities.fencing, Fencing::Assert | Fencing::Rewrite) {
        plan.fence.push(frozen.guard(zone.apex()));
    }
    plan
}

/// No steps, and no waits that would run out while nobody can answer them.
fn plan_frozen(inputs: Inputs, reason: &str) -> Plan {
    let patience = Patience { orphan_grace: OrphanGrace::Never, ..inputs.patience };
    let mut plan = plan_freely(Inputs { patience, ..inputs });
    plan.has_leftovers |= !plan.steps.is_empty() || plan.expires.is_some();
    for state in plan.states.iter_mut().filter(|state| **state == RecordState::Pending) {
        *state = RecordState::Held(Hold::Frozen(reason.into()));
    }
    Plan { steps: Vec::new(), questioned: BTreeMap::new(), expires: None, ..plan }
}

fn plan_freely(inputs: Inputs) -> Plan {
    let records = health::screen(inputs);
    let inputs = Inputs { records: &records, ..inputs };
    let cast = Cast::new(inputs);
    let count = inputs.records.len();
    let is_grouped =
        inputs.identity.group.is_some() || inputs.records.iter().any(|r| r.group.is_some());
    let plan = Plan {
        // Under an unknown list only ungrouped records are written, and they need no fence.
        fence: if is_grouped && cast.groups.is_some() { inputs.switch.fence() } else { Vec::new() },
        groups: cast.groups.cloned(),
        made_at: inputs.now,
        has_twin: inputs.memory.has_twin(),
        ..Plan::default()
    };
    let mut findings = Findings { plan, holds: vec![None; count], pending: vec![false; count] };

    await_late_claims(inputs, &mut findings);
    let mut steps = steps_by_name(&cast, &mut findings);
    steps.retain(|step| !is_refused(&cast, step, &mut findings));
    let mut steps = chains::order(&cast, steps, &mut findings);
    // What a held record no longer wants may be the rest of the chain that it still serves.
    steps.retain(|step| {
        let is_held = |&at: &usize| {
            findings.holds[at].is_some()
                && cast.role(at) == Role::Publishing
                && cast.record(at).endpoints.iter().all(|wanted| wanted.key.name != step.name)
        };
        step.phase != Phase::Tidy || !step.records.iter().any(is_held)
    });
    if findings.plan.has_twin {
        findings.plan.questioned.clear();
    }
    steps.iter().flat_map(|step| &step.records).for_each(|&at| findings.mark_pending(at));
    if steps.iter().any(|step| step.phase == Phase::Answer) {
        steps.retain(|step| step.phase == Phase::Answer);
    }
    if inputs.capabilities.staggers_batches {
        // In one batch, a CNAME could be served before its target. It waits for the next round.
        findings.plan.defers_answers = steps.iter().any(|step| !step.needs.is_empty());
        steps.retain(|step| step.needs.is_empty());
    }

    let Findings { plan, holds, pending } = findings;
    let outcomes = holds.into_iter().zip(pending).enumerate();
    let states = outcomes.map(|(at, (hold, pending))| state(&cast, at, hold, pending)).collect();
    Plan { steps, states, ..plan }
}

/// Once a record is reported as withdrawn it is gone, and a claim that came late would stay for good.
fn await_late_claims(inputs: Inputs, findings: &mut Findings) {
    let records = inputs.records.iter().enumerate();
    for (at, record) in records.filter(|(_, record)| record.intent == Intent::Withdraw) {
        let until = inputs.memory.in_flight_until(&record.owner);
        if until.is_some_and(|until| !findings.has_come(until, inputs.now)) {
            findings.mark_pending(at);
        }
    }
}

fn steps_by_name(cast: &Cast, findings: &mut Findings) -> Vec<Step> {
    let Inputs { ledger, switch, capabilities, records, .. } = cast.inputs;
    let admitted: Vec<_> = (records.iter())
        .map(|record| admit(&record.endpoints, ledger.zone().apex(), switch, capabilities))
        .collect();
    let mut wants = Vec::with_capacity(records.len());
    let mut unadmitted = BTreeMap::<&Name, Vec<usize>>::new();
    for (record, admitted) in admitted.iter().enumerate() {
        wants.extend(admitted.endpoints.iter().map(|endpoint| Want { record, endpoint }));
        for (name, hold) in &admitted.refused {
            if records[record].intent == Intent::Publish {
                findings.hold(record, hold.clone());
            }
            if cast.role(record) == Role::Publishing {
                unadmitted.entry(name).or_default().push(record);
            }
        }
    }
    wants.sort_by_cached_key(|want| want.name().clone());

    // The lists are sorted, so one pass pairs them.
    let unclaimed = Holdings::default();
    let mut wanted = wants.chunk_by(|a, b| a.name() == b.name()).peekable();
    let mut sets = ledger.zone().sets().peekable();
    let (orphans, mut drafts, mut new_names) = (Orphans::new(cast), Vec::new(), Vec::new());
    let mut draft = |name, sets, holdings, wants| {
        let unadmitted = unadmitted.get(name).map_or(&[][..], Vec::as_slice);
        let subject = Subject { name, sets, holdings, wants, unadmitted };
        drafts.extend(plan_name(cast, &orphans, subject, findings).filter(Draft::has_work));
    };
    for (name, holdings) in ledger.names() {
        new_names.extend(iter::from_fn(|| wanted.next_if(|wants| wants[0].name() < name)));
        let wants = wanted.next_if(|wants| wants[0].name() == name).unwrap_or_default();
        while sets.next_if(|set| set.key.name < *name).is_some() {}
        let sets = iter::from_fn(|| sets.next_if(|set| set.key.name == *name));
        draft(name, sets.collect(), holdings, wants);
    }
    for wants in new_names.into_iter().chain(wanted) {
        let name = wants[0].name();
        draft(name, ledger.zone().at(name).collect(), &unclaimed, wants);
    }
    finish_drafts(cast, drafts)
}

/// Old claims wait for a later round, unless the zone has no room for old and new together.
fn finish_drafts(cast: &Cast, drafts: Vec<Draft>) -> Vec<Step> {
    let changes = drafts.iter().flat_map(|draft| &draft.step.changes);
    let created = changes.filter(|change| matches!(change, Change::Create(_))).count();
    let needed = cast.inputs.ledger.zone().sets().len() + created + QUOTA_MARGIN;
    let is_near_quota = needed > cast.inputs.capabilities.max_sets_per_zone;
    let finish = |Draft { mut step, afterwards }: Draft| {
        if !afterwards.is_empty() && (is_near_quota || step.phase != Phase::Answer) {
            step.changes.reserve_exact(afterwards.len());
            step.changes.extend(afterwards.into_iter().cloned().map(Change::Delete));
            step.needs_revision = true;
        }
        step
    };
    drafts.into_iter().map(finish).collect()
}

fn is_refused(cast: &Cast, step: &Step, findings: &mut Findings) -> bool {
    let Inputs { memory, now, .. } = cast.inputs;
    if memory.was_refused(&step.name) {
        findings.plan.unsettled.insert(step.name.clone());
    }
    let Some((reason, until)) = memory.refusal(&step.name, now) else { return false };
    findings.has_come(until, now);
    for &record in &step.records {
        findings.hold(record, Hold::Provider(format!("{}: {reason}", step.name)));
    }
    true
}

fn state(cast: &Cast, at: usize, hold: Option<Hold>, is_pending: bool) -> RecordState {
    let intent = cast.record(at).intent;
    match (cast.role(at), &cast.inputs.switch.groups, hold) {
        (Role::Still, ..) if intent == Intent::Keep => RecordState::Held(Hold::Kept),
        (Role::Still, _, None) if intent == Intent::Withdraw && !is_pending => {
            RecordState::Withdrawn
        }
        (Role::Still, Err(why), _) => RecordState::Held(Hold::GroupsUnknown(why.to_string())),
        (.., Some(hold)) => RecordState::Held(hold),
        (Role::Standby, ..) => RecordState::Standby,
        (Role::Publishing, ..) if !is_pending => RecordState::Published,
        (Role::Withdrawing | Role::Retiring, ..) if !is_pending => RecordState::Withdrawn,
        _ => RecordState::Pending,
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use zoneflip_model::{
        Capabilities, DesiredRecord, Endpoint, ObjectRef, OwnerId, RecordRef, RecordType, Snapshot,
        Switch, Value,
    };

    use super::*;
    use crate::Ledger;

    #[test]
    fn where_batches_are_staggered_a_cname_waits_a_round_for_its_target() {
        let name = |text| Name::parse(text).unwrap();
        let endpoint = |at, kind, target| {
            Endpoint::new(SetKey::new(name(at), kind), 60, [Value::text(target)])
        };
        let (id, secret) = (RecordRef::local("dns", "app"), ObjectRef::new("dns", "provider"));
        let mut record = DesiredRecord::new(id, OwnerId::from_uid("1"), name("app.test"), secret);
        record.endpoints = vec![
            endpoint("app.test", RecordType::CNAME, "lb.app.test"),
            endpoint("lb.app.test", RecordType::A, "192.0.2.1"),
        ];
        let (zone, records) = (Snapshot::new(name("test"), []), [Arc::new(record)]);

        for (staggers_batches, expected) in
            [(false, &["lb.app.test", "app.test"][..]), (true, &["lb.app.test"])]
        {
            let plan = plan(Inputs {
                ledger: &Ledger::read(&zone),
                switch: &Switch::read(&zone),
                capabilities: &Capabilities { staggers_batches, ..Capabilities::unlimited("test") },
                identity: &Default::default(),
                records: &records,
                owners_elsewhere: &BTreeSet::new(),
                in_doubt: false,
                patience: Patience { orphan_grace: OrphanGrace::Never, question: Duration::ZERO },
                memory: &Default::default(),
                now: Duration::ZERO,
            });
            let names: Vec<_> = plan.steps.iter().map(|step| step.name.as_str()).collect();
            assert_eq!((&names[..], plan.defers_answers), (expected, staggers_batches));
            assert_eq!(plan.states, [RecordState::Pending]);
        }
    }
}
