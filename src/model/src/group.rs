use std::{collections::BTreeSet, fmt, str::FromStr};

use serde::Serialize;
use smol_str::SmolStr;

use crate::{Name, Value};

/// The id of a group of clusters. Case matters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Group(SmolStr);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a group id: use 1 to 16 bytes, without spaces, quotes or any of ; & , =")]
pub struct InvalidGroup(String);

impl Group {
    /// The label of a claim whose owner is gone. Lists are split at `&&`, so none can hold it.
    pub const RETIRED: &str = "&&retired";

    pub fn parse(id: &str) -> Result<Self, InvalidGroup> {
        let forbidden = |c: char| c.is_whitespace() || c.is_control() || ";&,=\"'“”".contains(c);
        if id.is_empty() || id.len() > 16 || id.contains(forbidden) {
            return Err(InvalidGroup(id.chars().take(64).collect()));
        }
        Ok(Self(id.into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Group {
    type Err = InvalidGroup;

    fn from_str(id: &str) -> Result<Self, InvalidGroup> {
        Self::parse(id)
    }
}

impl fmt::Display for Group {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// The groups that an active-groups record lists.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct ActiveGroups(BTreeSet<Group>);

/// Why the active groups are not known. This is never the same as an empty list.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnknownGroups {
    #[error("the record has {0} values; keep exactly one")]
    Doubled(usize),
    #[error("the record has version {0:?}, and this zoneflip reads only version 1")]
    Version(String),
    #[error("the record {text:?} is malformed: {problem}; write version=1;groups=east&&west")]
    Malformed { text: String, problem: String },
    #[error("the record is a CNAME to {target}, which could not be read: {problem}")]
    Elsewhere { target: Name, problem: String },
}

impl ActiveGroups {
    /// Reads the values of the record. No value at all is the empty list.
    pub fn from_values(values: &[Value]) -> Result<Self, UnknownGroups> {
        match values {
            [] => Ok(Self::default()),
            [value] => Self::parse(value.as_str()),
            _ => Err(UnknownGroups::Doubled(values.len())),
        }
    }

    /// Reads one value as people type it: with spaces, in any key order, or in literal quotes.
    pub fn parse(text: &str) -> Result<Self, UnknownGroups> {
        let malformed = |problem: String| UnknownGroups::Malformed {
            text: text.chars().take(300).collect(),
            problem,
        };
        let unquoted = text.replace("\\\"", "").replace(['"', '\'', '“', '”'], "");
        let mut lists = Vec::new();
        for field in unquoted.split(';').map(str::trim).filter(|field| !field.is_empty()) {
            let (key, value) =
                field.split_once('=').ok_or_else(|| malformed(format!("{field:?} has no '='")))?;
            match (key.trim().to_ascii_lowercase().as_str(), value.trim()) {
                ("version", "1") => {}
                ("version", other) => return Err(UnknownGroups::Version(other.into())),
                ("groups", list) => lists.push(list),
                _ => {}
            }
        }
        let [list] = lists[..] else {
            return Err(malformed("it needs exactly one 'groups' key".into()));
        };
        let ids = list.split("&&").map(str::trim).filter(|id| !id.is_empty());
        ids.map(|id| Group::parse(id).map_err(|error| malformed(error.to_string()))).collect()
    }

    /// The value to store, as dns-operator's CLI writes it.
    pub fn to_value(&self) -> Value {
        Value::text(format!("version=1;groups={}", self.join("&&")))
    }

    pub fn contains(&self, group: &Group) -> bool {
        self.0.contains(group)
    }

    /// Whether a claim with this group label counts. One without a label always does.
    pub fn is_live(&self, label: Option<&str>) -> bool {
        label.is_none_or(|label| self.iter().any(|group| group.as_str() == label))
    }

    /// Whether this list has every group of `earlier`, and more.
    pub fn only_adds_to(&self, earlier: &Self) -> bool {
        self != earlier && earlier.iter().all(|group| self.contains(group))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Group> + Clone {
        self.0.iter()
    }

    pub fn join(&self, separator: &str) -> String {
        self.iter().map(Group::as_str).collect::<Vec<_>>().join(separator)
    }
}

impl FromIterator<Group> for ActiveGroups {
    fn from_iter<I: IntoIterator<Item = Group>>(groups: I) -> Self {
        Self(groups.into_iter().collect())
    }
}

impl fmt::Display for ActiveGroups {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() { f.pad("(none)") } else { f.pad(&self.join(", ")) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hand_typed_value_reads_like_a_clean_one() {
        for typed in [
            "version=1;groups=east&&west",
            " version = 1 ; groups = west && east ;\r\n",
            "groups=east&&west;version=1",
            "\"version=1;groups=east&&west\"",
            "\\\"version=1;groups=east&&west\\\"",
            "“Version=1;Groups=east&&west&&east&&”",
            "groups=east&&west",
        ] {
            let value = ActiveGroups::parse(typed).unwrap().to_value();
            assert_eq!(value.as_str(), "version=1;groups=east&&west", "{typed}");
        }
    }

    #[test]
    fn a_doubtful_value_is_unknown_and_not_empty() {
        for typed in [
            "",
            "west",
            "version=1",
            "version=1;group=west",
            "version=1;groups=east,west",
            "version=1;groups=east&west",
            "version=1;groups=east;west",
            "groups=east;groups=west",
            "version=1;groups=&&retired&",
            "version=2;groups=west",
        ] {
            assert!(ActiveGroups::parse(typed).is_err(), "{typed}");
        }
        let two = ["version=1;groups=east", "version=1;groups=west"].map(Value::text);
        assert_eq!(ActiveGroups::from_values(&two), Err(UnknownGroups::Doubled(2)));
        assert_eq!(ActiveGroups::parse("version=1;groups="), Ok(ActiveGroups::default()));
    }

    #[test]
    fn group_ids_follow_dns_operators_rules_and_refuse_equals() {
        assert!(Group::parse("Us-East_1.sixteen").is_err());
        assert!(Group::parse("Us-East_1.sixtee").is_ok());
        for id in ["", "a;b", "a&b", "a,b", "a b", "a\"b", "a'b", "“a”", "a=b", Group::RETIRED]
        {
            assert!(Group::parse(id).is_err(), "{id}");
        }
    }
}
