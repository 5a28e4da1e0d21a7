//! The edits that make a kind's `DNSRecord`s match its objects.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use itertools::Itertools;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::{ResourceExt, core::ObjectMeta};
use serde_json::{Value, json};
use zoneflip_model::{Name, ObjectRef, OwnerId, RecordRef, hash36};

use super::{
    annotations::PASSED_ON,
    kinds::SourceKind,
    origin::{Origin, Wish},
    route::Gateways,
};
use crate::{
    DnsRecord, DnsRecordSpec, EndpointSpec, LocalRef, cluster::events::Note, record::Draft,
};

/// Marks a record as made from a source, and names the source's kind.
pub const SOURCE_LABEL: &str = "zoneflip.io/source";

/// The parts of a record that its source decides. People may edit the others.
#[derive(Clone, Debug, PartialEq)]
pub struct Shape {
    pub owner: Option<OwnerReference>,
    pub annotations: BTreeMap<String, String>,
    pub spec: DnsRecordSpec,
}

impl Shape {
    pub fn to_record(&self, kind: SourceKind, id: &ObjectRef) -> DnsRecord {
        let metadata = ObjectMeta {
            namespace: Some(id.namespace.to_string()),
            name: Some(id.name.to_string()),
            labels: Some([(SOURCE_LABEL.into(), kind.to_string())].into()),
            annotations: Some(self.annotations.clone()),
            owner_references: Some(Vec::from_iter(self.owner.clone())),
            ..ObjectMeta::default()
        };
        DnsRecord { metadata, spec: self.spec.clone(), status: None }
    }

    /// A merge patch for the record with that UID.
    pub fn to_patch(&self, uid: &str) -> Value {
        let annotations = BTreeMap::from(PASSED_ON.map(|key| (key, self.annotations.get(key))));
        json!({
            "metadata": {"uid": uid, "annotations": annotations, "ownerReferences": [self.owner]},
            "spec": {"providerRef": self.spec.provider_ref, "endpoints": self.spec.endpoints},
        })
    }
}

/// What is kept of a record that has the [`SOURCE_LABEL`].
#[derive(Debug, PartialEq)]
pub struct Made {
    pub uid: String,
    pub is_deleting: bool,
    pub shape: Shape,
}

impl Made {
    pub fn of(record: DnsRecord) -> Self {
        let owner =
            record.owner_references().iter().find(|it| it.controller == Some(true)).cloned();
        let annotations = record.metadata.annotations.into_iter().flatten();
        let annotations =
            annotations.filter(|(key, _)| PASSED_ON.contains(&key.as_str())).collect();
        let delegate = record.spec.delegate.filter(|&delegates| delegates);
        let spec = DnsRecordSpec { delegate, owner_id: None, health_check: None, ..record.spec };
        Self {
            uid: record.metadata.uid.unwrap_or_default(),
            is_deleting: record.metadata.deletion_timestamp.is_some(),
            shape: Shape { owner, annotations, spec },
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Edit {
    Create(Shape),
    Update { uid: String, shape: Shape },
    Delete { uid: String },
}

#[derive(Debug, Default)]
pub struct Edits {
    pub records: BTreeMap<ObjectRef, Edit>,
    /// For each source object that has any.
    pub warnings: BTreeMap<ObjectRef, Vec<Note>>,
}

/// All that the edits depend on.
pub struct Survey {
    pub kind: SourceKind,
    pub origins: BTreeMap<ObjectRef, Arc<Origin>>,
    pub gateways: Gateways,
    pub made: BTreeMap<ObjectRef, Arc<Made>>,
    /// Whether any of that may be incomplete or out of date.
    pub in_doubt: bool,
    pub delegates_by_default: bool,
}

impl Survey {
    pub fn edits(&self) -> Edits {
        let mut edits = Edits::default();
        let (mut wanted, mut partial) = (BTreeSet::new(), BTreeSet::new());
        for (source, origin) in &self.origins {
            let mut wish = origin.wish(&source.namespace, &self.gateways);
            for (host, endpoints) in std::mem::take(&mut wish.hosts) {
                let id = record_id(self.kind, source, &host);
                let shape = self.shape(source, origin, &host, endpoints);
                let edit = self.edit(&id, shape, &mut wish);
                edits.records.extend(edit.map(|edit| (id.clone(), edit)));
                wanted.insert(id);
            }
            partial.extend(wish.is_partial.then_some(source));
            if !wish.warnings.is_empty() {
                edits.warnings.insert(source.clone(), wish.warnings);
            }
        }
        for (id, made) in self.made.iter().filter(|_| !self.in_doubt) {
            // One with no owner was orphaned on purpose.
            let Some(owner) = &made.shape.owner else { continue };
            let is_kept = partial.contains(&ObjectRef::new(&id.namespace, &owner.name));
            let is_ours = *id == self.id_of(id, owner, &made.shape.spec.root_host);
            if is_ours && !is_kept && !wanted.contains(id) && !made.is_deleting {
                edits.records.insert(id.clone(), Edit::Delete { uid: made.uid.clone() });
            }
        }
        edits
    }

    /// The id that such a record would have been given. A person's copy of one has another.
    fn id_of(&self, id: &ObjectRef, owner: &OwnerReference, host: &str) -> ObjectRef {
        let source = ObjectRef::new(&id.namespace, &owner.name);
        record_id(self.kind, &source, &Name::from_provider(host))
    }

    fn shape(
        &self,
        source: &ObjectRef,
        origin: &Origin,
        host: &Name,
        endpoints: Vec<EndpointSpec>,
    ) -> Shape {
        let asked = &origin.annotations;
        let by_default = self.delegates_by_default && asked.provider_secret.is_none();
        Shape {
            owner: Some(self.kind.owner(&source.name, &origin.uid)),
            annotations: asked.passed_on.clone(),
            spec: DnsRecordSpec {
                root_host: host.to_string(),
                provider_ref: asked.provider_secret.clone().map(|name| LocalRef { name }),
                delegate: asked.delegate.unwrap_or(by_default).then_some(true),
                endpoints: Some(endpoints),
                ..DnsRecordSpec::default()
            },
        }
    }

    fn edit(&self, id: &ObjectRef, shape: Shape, wish: &mut Wish) -> Option<Edit> {
        let made = self.made.get(id);
        // The successor of one that is being deleted has to wait for its name.
        if made.is_some_and(|made| made.is_deleting || made.shape == shape) {
            return None;
        }
        let record = RecordRef { cluster: None, object: id.clone() };
        let anyone = Ok(OwnerId::from_uid(""));
        let draft = Draft::new(&record, anyone, &shape.spec, &shape.annotations, Vec::new());
        match (draft.invalid, made) {
            (Some(problem), _) => wish.invalid(&format!("{}: {problem}", shape.spec.root_host)),
            (None, None) => return Some(Edit::Create(shape)),
            (None, Some(made)) if made.shape.spec.delegate != shape.spec.delegate => wish.invalid(
                &format!("whether DNSRecord {id} delegates cannot change; delete it to start anew"),
            ),
            (None, Some(made)) => return Some(Edit::Update { uid: made.uid.clone(), shape }),
        }
        None
    }
}

/// Short enough for a label's value, and free of dots, which may not stand beside a `-`.
fn record_id(kind: SourceKind, source: &ObjectRef, host: &Name) -> ObjectRef {
    let hash = hash36(&format!("{kind}/{}/{host}", source.name), 10);
    let name = format!("{:.50}-{hash}", source.name.split('.').join("-"));
    ObjectRef::new(&source.namespace, &name)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A record under any other name would no longer be known as its source's.
    #[test]
    fn the_names_of_made_records_are_these() {
        let (source, host) = (ObjectRef::new("shop", "web.v2"), Name::parse("a.test").unwrap());
        let name = |kind: &str| record_id(kind.parse().unwrap(), &source, &host).name.to_string();
        assert_eq!(
            ["service", "ingress", "gateway-httproute", "crd"].map(name),
            ["web-v2-35t6u09rdw", "web-v2-2x4x1sauic", "web-v2-290xt2s1xh", "web-v2-12ii10pqgq"]
        );
    }
}
