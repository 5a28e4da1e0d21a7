//! Plans one name: which sets it should have, and which claims.

mod draft;

use zoneflip_model::{Claim, Hold, Name, RecordSet, SetKey};

pub(crate) use self::draft::Draft;
use crate::{
    Few, Holdings,
    merge::Merge,
    orphans::Orphans,
    plan::Findings,
    roles::{Cast, Role, Want},
    shape::{Shape, Slot},
    stakes::{Fate, Judge, Stake, Standing},
};

struct NamePlan<'a> {
    cast: &'a Cast<'a>,
    name: &'a Name,
    holdings: &'a Holdings<'a>,
    current: Few<&'a RecordSet>,
    stakes: Vec<Stake<'a>>,
    /// The wants that can be served, each with its claim.
    accepted: Few<(Want<'a>, RecordSet)>,
    /// The records with a want here that cannot.
    held: Vec<usize>,
    /// The sets that held records give up all the same.
    leaving: Vec<(usize, Slot<'a>)>,
    next: Few<RecordSet>,
    drops_a_stray: bool,
}

/// What the zone has at one name, and what our records want there.
pub(crate) struct Subject<'a> {
    pub name: &'a Name,
    pub sets: Few<&'a RecordSet>,
    pub holdings: &'a Holdings<'a>,
    pub wants: &'a [Want<'a>],
    /// The publishing records with an endpoint here that the provider cannot serve.
    pub unadmitted: &'a [usize],
}

pub(crate) fn plan_name<'a>(
    cast: &'a Cast<'a>,
    orphans: &Orphans,
    subject: Subject<'a>,
    findings: &mut Findings,
) -> Option<Draft<'a>> {
    let Subject { name, sets: current, holdings, wants, unadmitted } = subject;
    let stakes = Judge { cast, name, sets: &current, wants, findings }.stakes(holdings);
    if let Some(claim) = holdings.unreadable {
        let records = wants.iter().map(|want| want.record);
        for record in records.chain(stakes.iter().filter_map(|stake| stake.record)) {
            findings.hold(record, Hold::UnreadableClaim(claim.key.name.clone()));
        }
        return None;
    }
    let mut wants: Few<_> =
        wants.iter().copied().filter(|want| cast.role(want.record) == Role::Publishing).collect();
    if wants.is_empty() && stakes.iter().all(|stake| stake.holds_on() && stake.fate == Fate::Stays)
    {
        return None;
    }
    // Between two of our records that exclude each other, the one in place stays.
    wants.sort_by_key(|want| current.iter().all(|set| Slot::of_set(set) != want.shape().slot()));

    let mut plan = NamePlan {
        cast,
        name,
        holdings,
        current,
        stakes,
        accepted: Few::new(),
        held: unadmitted.to_vec(),
        leaving: Vec::new(),
        next: Few::new(),
        drops_a_stray: false,
    };
    wants.into_iter().for_each(|want| plan.consider(want, findings));
    plan.keep_what_is_in_doubt();
    plan.settle_sets(orphans, findings);
    Some(plan.into_draft())
}

impl<'a> NamePlan<'a> {
    fn consider(&mut self, want: Want<'a>, findings: &mut Findings) {
        let record = self.cast.record(want.record);
        let apex = self.cast.inputs.ledger.zone().apex();
        let claim = Claim::write(apex, &record.owner, record.group.as_ref(), want.endpoint);
        match self.identity_obstacle(want, &claim).or_else(|| self.set_obstacle(want)) {
            Some(hold) => {
                if let Hold::TypeConflict { existing, .. } = &hold {
                    self.give_way(want.record, existing);
                }
                findings.hold(want.record, hold);
                self.held.push(want.record);
            }
            None => self.accepted.push((want, claim)),
        }
    }

    /// Whether something else has the place of the claim that `want` needs.
    fn identity_obstacle(&self, want: Want, claim: &RecordSet) -> Option<Hold> {
        let inputs = self.cast.inputs;
        let clash = || Hold::IdentityClash(want.endpoint.key.clone());
        if self.accepted.iter().any(|(_, other)| other.key == claim.key) {
            return Some(clash());
        }
        let is_there = |stake: &&Stake| stake.claim.is_some_and(|c| c.stored.key == claim.key);
        match self.stakes.iter().find(is_there) {
            Some(Stake { standing: Standing::Ours, claim: Some(found), .. }) => {
                inputs.memory.keeps_turning_back(found.stored, claim).then(clash)
            }
            Some(_) => Some(clash()),
            None => (inputs.ledger.zone().get(&claim.key))
                .map(|_| Hold::UnreadableClaim(claim.key.name.clone())),
        }
    }

    /// Whether a set that must stay is in the way.
    fn set_obstacle(&self, want: Want) -> Option<Hold> {
        let wanted = want.shape();
        let excludes = |other: Shape| {
            wanted.clashes_with(other)
                || (wanted.slot() == other.slot() && !wanted.can_share_with(other))
        };
        let conflict = |other: Shape| Hold::TypeConflict {
            wanted: wanted.key.clone(),
            existing: other.key.clone(),
        };
        for present in self.current.iter().map(|set| Shape::of_set(set)) {
            let mut stakes = self.stakes_in(present.slot()).peekable();
            if stakes.peek().is_none() && (present.slot() == wanted.slot() || excludes(present)) {
                return Some(Hold::Unowned(present.key.clone()));
            }
            if excludes(present) && stakes.any(Stake::holds_on) {
                return Some(conflict(present));
            }
        }
        self.accepted.iter().map(|(other, _)| other.shape()).find(|&s| excludes(s)).map(conflict)
    }

    /// Owners that all want another type would each wait for the others to leave the set in place.
    /// So all leave but the one with the lowest id, which keeps the name answering.
    fn give_way(&mut self, record: usize, existing: &SetKey) {
        let Some(set) = self.current.iter().find(|set| set.key == *existing) else { return };
        let (slot, owner) = (Slot::of_set(set), self.cast.record(record).owner.as_str());
        if self.stakes_in(slot).any(|other| other.standing == Standing::Live && other.owner < owner)
        {
            self.leaving.push((record, slot));
        }
    }

    /// A record gives up a set only when it is known not to want it, and all else here works out.
    fn keep_what_is_in_doubt(&mut self) {
        for stake in self.stakes.iter_mut().filter(|stake| stake.standing == Standing::Ours) {
            let Some(record) = stake.record else { continue };
            let mut accepted = self.accepted.iter().map(|(want, _)| want);
            let is_held =
                self.held.contains(&record) && !self.leaving.contains(&(record, stake.slot));
            if self.cast.role(record) == Role::Publishing
                && (self.cast.inputs.in_doubt || is_held)
                && !accepted.any(|want| want.record == record && want.shape().slot() == stake.slot)
            {
                stake.standing = Standing::Kept;
            }
        }
    }

    fn settle_sets(&mut self, orphans: &Orphans, findings: &mut Findings) {
        let wanted = self.accepted.iter().map(|(want, _)| want.shape().slot());
        let mut slots: Few<_> = wanted.chain(self.stakes.iter().map(|stake| stake.slot)).collect();
        slots.sort_unstable();
        slots.dedup();

        let mut orphaned = Vec::new();
        for slot in slots {
            let current = self.current.iter().copied().find(|set| Slot::of_set(set) == slot);
            let is_wanted = self.accepted.iter().any(|(want, _)| want.shape().slot() == slot);
            let is_in_the_way = current.is_some_and(|set| {
                self.accepted.iter().any(|(want, _)| want.shape().clashes_with(Shape::of_set(set)))
            });
            let is_orphan = self.stakes_in(slot).all(|stake| stake.standing == Standing::Inactive);
            match current {
                _ if is_wanted => self.merge(slot, current, findings),
                Some(_) if is_in_the_way => self.drop_claims(slot),
                Some(set) if is_orphan => orphaned.push(set),
                _ => self.merge(slot, current, findings),
            }
        }
        let live = self.next.len();
        for orphan in orphaned {
            if Orphans::is_superseded(orphan, &self.next[..live])
                || (orphans.is_due(orphan, !self.held.is_empty(), findings)
                    && !orphans.is_needed(orphan, &self.next[..live]))
            {
                self.drop_claims(Slot::of_set(orphan));
            } else {
                self.next.push(orphan.clone());
            }
        }
        self.align_weighted_ttls();
    }

    fn merge(&mut self, slot: Slot<'a>, current: Option<&'a RecordSet>, findings: &mut Findings) {
        let wants = self.accepted.iter().map(|(want, _)| *want);
        let wants: Few<_> = wants.filter(|want| want.shape().slot() == slot).collect();
        let stakes: Few<_> = self.stakes.iter().filter(|stake| stake.slot == slot).collect();
        let merge = Merge { cast: self.cast, current, wants: &wants, stakes: &stakes };
        let is_abandoned = wants.is_empty() && !stakes.iter().any(|stake| stake.holds_on());
        let next = if is_abandoned { None } else { merge.next() };

        let provider = self.cast.inputs.capabilities;
        if let Some(next) = &next {
            if next.values.len() > provider.max_values_per_set && Some(next) != current {
                let (count, most) = (next.values.len(), provider.max_values_per_set);
                let reason =
                    format!("it needs {count} values, and {} allows {most}", provider.name);
                let hold = Hold::Unsupported { key: next.key.clone(), reason };
                wants.iter().for_each(|want| findings.hold(want.record, hold.clone()));
                self.held.extend(wants.iter().map(|want| want.record));
                self.accepted.retain(|(want, _)| want.shape().slot() != slot);
                self.next.extend(current.cloned());
                return;
            }
            for &want in &wants {
                merge.conflict(want, next).into_iter().for_each(|h| findings.hold(want.record, h));
            }
            self.drops_a_stray |= merge.drops_a_stray(next);
        }

        // Unlike a `Vec`, it keeps its borrow for as long as it lives.
        drop(stakes);
        let set_goes = current.is_some() && next.is_none();
        self.next.extend(next);
        for stake in self.stakes.iter_mut().filter(|stake| stake.slot == slot) {
            match stake.standing {
                Standing::Ours => stake.fate = Fate::Goes,
                Standing::Inactive if set_goes => stake.fate = Fate::Goes,
                Standing::Inactive => stake.fate = Fate::GoesAfterwards,
                Standing::Kept | Standing::Live | Standing::Bystander => {}
            }
        }
    }

    fn drop_claims(&mut self, slot: Slot) {
        let stakes = self.stakes.iter_mut().filter(|stake| stake.slot == slot);
        stakes.for_each(|stake| stake.fate = Fate::Goes);
    }

    /// The weighted sets of one name and type must share a TTL. As in a shared set, another
    /// owner's stays, and else our lowest wins.
    fn align_weighted_ttls(&mut self) {
        let is_weighted = |set: &RecordSet| Shape::of_set(set).is_weighted() && set.alias.is_none();
        let ttls: Vec<_> = (self.next.iter().filter(|set| is_weighted(set)))
            .map(|set| (set.key.kind, self.is_only_ours(Slot::of_set(set)), set.ttl))
            .collect();
        let weighted = self.next.iter_mut().filter(|set| is_weighted(set));
        for (set, &(kind, is_ours, _)) in weighted.zip(&ttls) {
            if let Some(&(.., ttl)) = ttls.iter().filter(|other| is_ours && other.0 == kind).min() {
                set.ttl = ttl;
            }
        }
    }

    fn is_only_ours(&self, slot: Slot) -> bool {
        self.accepted.iter().any(|(want, _)| want.shape().slot() == slot)
            && !self.stakes_in(slot).any(Stake::holds_on)
    }

    fn stakes_in<'s>(&'s self, slot: Slot<'s>) -> impl Iterator<Item = &'s Stake<'a>> {
        self.stakes.iter().filter(move |stake| stake.slot == slot)
    }
}
