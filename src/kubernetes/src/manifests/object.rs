//! The objects of one file. To add a kind: a variant of [`Object`], and a row in [`KINDS`].

use std::{collections::BTreeMap, path::Path, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;
use serde_saphyr::Spanned;
use zoneflip_model::{ObjectRef, OwnerId, ProviderSecret, RecordRef};

use crate::{
    failover::PolicyDraft,
    record::{DEFAULT_PROVIDER_LABEL, DnsRecordSpec, Draft},
    yaml::{self, Document, FileError},
};

pub enum Object {
    Record(Box<Record>),
    Policy(ObjectRef, Box<PolicyDraft>),
    Secret { secret: Arc<ProviderSecret>, is_default: bool },
}

pub struct Record {
    pub id: RecordRef,
    pub draft: Draft,
    /// Whether `spec.ownerID` is set. If not, the draft's owner is yet to be given.
    pub has_owner: bool,
}

type Reader = fn(ObjectRef, Manifest) -> Result<Object, String>;

/// The `apiVersion` and `kind` of everything that is read.
const KINDS: [(&str, &str, Reader); 3] = [
    ("kuadrant.io/v1alpha1", "DNSRecord", record),
    ("zoneflip.io/v1alpha1", "FailoverPolicy", policy),
    ("v1", "Secret", secret),
];

/// A file's objects, with Lists opened and other kinds left out.
pub fn read_objects(path: &Path) -> Result<Vec<Document<Object>>, FileError> {
    let mut objects = Vec::new();
    let mut entries = yaml::read_reduced::<Entry>(path)?;
    entries.reverse();
    while let Some(Document { line, value }) = entries.pop() {
        match value {
            Entry::Object(value) => objects.push(Document { line, value }),
            Entry::List(items) => entries.extend(items.into_iter().rev().map(Document::from)),
            Entry::Foreign => {}
            Entry::Fault(fault) => return Err(FileError::new(path, Some(line), fault)),
        }
    }
    Ok(objects)
}

/// One object that is parsed already. `None` for another kind.
pub fn read_object(object: &Value) -> Result<Option<Object>, String> {
    match serde_path_to_error::deserialize(object).map_err(|error| error.to_string())? {
        Entry::Object(object) => Ok(Some(object)),
        Entry::List(_) | Entry::Foreign => Ok(None),
        Entry::Fault(fault) => Err(fault),
    }
}

/// Each item of a List shrinks to this as it is parsed, so that a long List takes little memory.
#[derive(Deserialize)]
#[serde(from = "Manifest")]
enum Entry {
    Object(Object),
    List(Vec<Spanned<Entry>>),
    Foreign,
    Fault(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Manifest {
    api_version: String,
    kind: String,
    metadata: Metadata,
    spec: Value,
    items: Option<Vec<Spanned<Entry>>>,
    #[serde(rename = "type")]
    secret_type: Value,
    data: Value,
    string_data: TextMap,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Metadata {
    name: Option<String>,
    namespace: Option<String>,
    labels: TextMap,
    annotations: TextMap,
}

/// A map whose values stay as they were typed, quoted or not.
#[derive(Default, Deserialize)]
#[serde(from = "Option<BTreeMap<String, Option<String>>>")]
struct TextMap(BTreeMap<String, String>);

impl From<Option<BTreeMap<String, Option<String>>>> for TextMap {
    fn from(map: Option<BTreeMap<String, Option<String>>>) -> Self {
        let entries = map.into_iter().flatten();
        Self(entries.map(|(key, value)| (key, value.unwrap_or_default())).collect())
    }
}

impl From<Manifest> for Entry {
    fn from(manifest: Manifest) -> Self {
        manifest.into_entry().unwrap_or_else(Self::Fault)
    }
}

impl Manifest {
    fn into_entry(self) -> Result<Entry, String> {
        let (api_version, kind) = (self.api_version.as_str(), self.kind.as_str());
        if api_version.is_empty() || kind.is_empty() {
            return Err("a document needs apiVersion and kind; is the file complete?".into());
        }
        if !api_version.is_ascii() || !kind.is_ascii() {
            return Err(format!("{api_version:?} {kind:?} is not plain ASCII; type it again"));
        }
        if kind.ends_with("List") && self.items.is_some() {
            return Ok(Entry::List(self.items.unwrap_or_default()));
        }
        for (our_version, our_kind, read) in KINDS {
            if (api_version, kind) == (our_version, our_kind) {
                let Metadata { name, namespace, .. } = &self.metadata;
                let name = name.as_deref().filter(|name| !name.is_empty());
                let name = name.ok_or_else(|| format!("a {kind} needs metadata.name"))?;
                let namespace = namespace.as_deref().filter(|namespace| !namespace.is_empty());
                let id = ObjectRef::new(namespace.unwrap_or("default"), name);
                return read(id, self).map(Entry::Object);
            }
            // Passing over a mistyped record as a foreign one would withdraw it.
            if resembles(group(api_version), group(our_version)) && resembles(kind, our_kind) {
                return Err(format!(
                    "{api_version:?} {kind:?} is unknown; write apiVersion: {our_version} and \
                     kind: {our_kind}"
                ));
            }
        }
        Ok(Entry::Foreign)
    }
}

/// A record's owner id comes from its name, so a stray character would make it another record.
fn check_name(field: &str, name: &str) -> Result<(), String> {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.');
    if name.len() <= 253 && name.bytes().all(is_allowed) {
        return Ok(());
    }
    Err(format!("metadata.{field} {name:?} must be at most 253 of a-z, 0-9, '-' and '.'"))
}

/// The API group; for the core group, which has no name, the version.
fn group(api_version: &str) -> &str {
    api_version.split_once('/').map_or(api_version, |(group, _)| group)
}

fn resembles(typed: &str, ours: &str) -> bool {
    let (typed, ours) = (typed.to_ascii_lowercase(), ours.to_ascii_lowercase());
    ours.starts_with(&typed) || strsim::osa_distance(&typed, &ours) <= 2
}

/// Reads a spec as strictly as `kubectl` does: a mistyped field is a fault, not an absent one.
fn strict_spec<T: DeserializeOwned>(
    mut spec: Value,
    faults: &mut Vec<String>,
) -> Result<T, String> {
    drop_nulls(&mut spec);
    let mut unknown = |path: serde_ignored::Path<'_>| {
        faults.push(format!("spec.{} is not a known field", path.to_string().replace(".?", "")));
    };
    serde_path_to_error::deserialize(serde_ignored::Deserializer::new(spec, &mut unknown)).map_err(
        |error| match error.path().iter().next() {
            Some(_) => format!("spec.{error}"),
            None => format!("spec: {error}"),
        },
    )
}

/// The API server takes a key with no value as absent.
fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

fn record(object: ObjectRef, manifest: Manifest) -> Result<Object, String> {
    check_name("name", &object.name)?;
    check_name("namespace", &object.namespace)?;
    let id = RecordRef { cluster: None, object };
    let mut faults = Vec::new();
    let (draft, has_owner) = match strict_spec::<DnsRecordSpec>(manifest.spec, &mut faults) {
        Ok(spec) => {
            let given = spec.owner_id.as_deref().filter(|owner| !owner.is_empty());
            let owner = OwnerId::parse(given.unwrap_or("to-be-given"));
            let annotations = &manifest.metadata.annotations.0;
            (Draft::new(&id, owner, &spec, annotations, faults), given.is_some())
        }
        Err(fault) => (Draft::unusable(fault), false),
    };
    Ok(Object::Record(Box::new(Record { id, draft, has_owner })))
}

fn policy(id: ObjectRef, manifest: Manifest) -> Result<Object, String> {
    let mut faults = Vec::new();
    let draft = match strict_spec(manifest.spec, &mut faults) {
        Ok(spec) => PolicyDraft::new(&id.namespace, &spec, faults),
        Err(fault) => PolicyDraft(Err(fault)),
    };
    Ok(Object::Policy(id, Box::new(draft)))
}

fn secret(id: ObjectRef, manifest: Manifest) -> Result<Object, String> {
    let encoded = match &manifest.data {
        Value::Null => None,
        Value::Object(entries) => Some(entries),
        _ => return Err(format!("Secret {id}: data must be a map of keys to base64")),
    };
    let mut data = BTreeMap::new();
    for (key, value) in encoded.into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        // `base64` wraps its output, and YAML keeps the breaks.
        let text = value.as_str().map(|text| text.split_whitespace().collect::<String>());
        let bytes = text.and_then(|text| BASE64_STANDARD.decode(text).ok()).ok_or_else(|| {
            format!("Secret {id}: data.{key} is not base64; plain text goes under stringData")
        })?;
        data.insert(key.clone(), String::from_utf8_lossy(&bytes).into_owned());
    }
    data.extend(manifest.string_data.0);
    let kind = manifest.secret_type.as_str().unwrap_or("Opaque");
    let label = manifest.metadata.labels.0.get(DEFAULT_PROVIDER_LABEL);
    Ok(Object::Secret {
        secret: Arc::new(ProviderSecret::new(id, kind, data)),
        is_default: label.is_some_and(|value| value.eq_ignore_ascii_case("true")),
    })
}

/// Whether a Secret's type is in one of the families that providers use.
pub fn is_provider(secret: &ProviderSecret) -> bool {
    ["kuadrant.io/", "zoneflip.io/"].iter().any(|family| secret.kind.starts_with(family))
}
