//! Turns what a name should have into the changes that get it there.

use zoneflip_model::{Change, RecordSet};

use super::NamePlan;
use crate::{
    Few, Phase, Step,
    shape::Slot,
    stakes::{Fate, Stake, Standing},
};

/// A step, and the old claims that could go with it.
pub(crate) struct Draft<'a> {
    pub step: Step,
    pub afterwards: Few<&'a RecordSet>,
}

impl Draft<'_> {
    pub fn has_work(&self) -> bool {
        !self.step.changes.is_empty() || !self.afterwards.is_empty()
    }
}

impl<'a> NamePlan<'a> {
    pub(super) fn into_draft(mut self) -> Draft<'a> {
        let mut changes = self.set_changes();
        let answer_changes = changes.iter().any(|change| match change {
            Change::Replace { expected, next } => {
                (&expected.values, &expected.routing, &expected.alias)
                    != (&next.values, &next.routing, &next.alias)
            }
            // A name that goes altogether can wait until nothing leads to it.
            _ => !self.next.is_empty(),
        });
        let changes_sets = !changes.is_empty();
        let mut records: Few<_> = self.accepted.iter().map(|(want, _)| want.record).collect();
        changes.extend(self.legacy_changes());

        let mut afterwards = Few::new();
        let mut wanted: Few<_> = self.accepted.drain(..).map(|(_, claim)| claim).collect();
        for stake in self.stakes {
            let stored = stake.claim.map(|claim| claim.stored);
            let rewritten =
                wanted.iter().position(|claim| Some(&claim.key) == stored.map(|s| &s.key));
            if stake.fate != Fate::Stays && stake.standing != Standing::Inactive {
                records.extend(stake.record);
            }
            match (rewritten.map(|at| wanted.swap_remove(at)), stake.fate) {
                (Some(mut claim), _) | (None, Fate::Becomes(mut claim)) => {
                    claim.ttl = stored.map_or(claim.ttl, |stored| stored.ttl);
                    changes.extend(Change::between(stored, Some(claim)));
                }
                // A legacy claim is edited once for all its owners, so they leave together.
                (None, Fate::GoesAfterwards) if self.holdings.legacy.is_empty() => {
                    afterwards.extend(stored);
                }
                (None, Fate::Goes | Fate::GoesAfterwards) => {
                    changes.extend(Change::between(stored, None));
                }
                (None, Fate::Stays) => {}
            }
        }
        changes.reserve_exact(wanted.len());
        changes.splice(..0, wanted.into_iter().map(Change::Create));

        let phase = match changes.iter().any(|change| change.next().is_some()) {
            _ if answer_changes => Phase::Answer,
            true if !(changes_sets && self.next.is_empty()) => Phase::Quiet,
            _ => Phase::Tidy,
        };
        let needs_revision = phase != Phase::Answer
            || self.drops_a_stray
            || changes.iter().any(|change| change.next().is_none());
        records.sort_unstable();
        records.dedup();
        let records = if changes.is_empty() { Vec::new() } else { records.into_vec() };
        let step = Step { needs_revision, records, ..Step::new(self.name.clone(), phase, changes) };
        Draft { step, afterwards }
    }

    /// Sets with no claim take no part.
    fn set_changes(&self) -> Vec<Change> {
        let find = |next: &RecordSet| self.current.iter().copied().find(|set| set.key == next.key);
        let written = self.next.iter().filter(|next| find(next) != Some(next));
        let written = written.filter_map(|next| Change::between(find(next), Some(next.clone())));
        let removed = self.current.iter().filter(|set| {
            self.stakes_in(Slot::of_set(set)).next().is_some()
                && self.next.iter().all(|next| next.key != set.key)
        });
        written.chain(removed.map(|&set| Change::Delete(set.clone()))).collect()
    }

    /// An owner whose claim goes leaves the legacy claim too, which would else count again.
    fn legacy_changes(&self) -> Vec<Change> {
        let leaves = |stake: &Stake| {
            matches!(stake.fate, Fate::Goes | Fate::GoesAfterwards)
                && !self.accepted.iter().any(|(want, _)| {
                    stake.record == Some(want.record) && want.shape().slot() == stake.slot
                })
        };
        let edits = self.holdings.legacy.iter().filter_map(|legacy| {
            let next = legacy.retaining(|owner| {
                let mut stakes = self.stakes.iter().filter(|stake| {
                    stake.owner == owner
                        && stake.slot.id == legacy.stored.key.id.as_deref()
                        && legacy.kind.is_none_or(|kind| kind == stake.slot.kind)
                });
                !(stakes.next().is_some_and(leaves) && stakes.all(leaves))
            });
            Change::between(Some(legacy.stored), next)
        });
        edits.collect()
    }
}
