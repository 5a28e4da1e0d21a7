use std::fmt;

use num_bigint::BigUint;
use serde::Serialize;
use sha2::{Digest, Sha224};
use smol_str::SmolStr;

/// The first `length` characters of dns-operator's hash: SHA-224 as a number in base 36, after
/// one `0` for each leading zero byte.
pub fn hash36(text: &str, length: usize) -> String {
    let digest = Sha224::digest(text);
    let mut hash = "0".repeat(digest.iter().take_while(|&&byte| byte == 0).count());
    hash.push_str(&BigUint::from_bytes_be(&digest).to_str_radix(36));
    hash.truncate(length);
    hash
}

/// Identifies one owner, which is one `DNSRecord`, in its claims.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(transparent)]
pub struct OwnerId {
    id: SmolStr,
    /// Every claim's name holds this, so it is worked out once.
    #[serde(skip)]
    hash: SmolStr,
}

impl OwnerId {
    /// Reads a `spec.ownerID` or `status.ownerID`.
    pub fn parse(id: &str) -> Result<Self, String> {
        let fits_a_label = |byte: u8| byte.is_ascii_graphic() && !b",=&\"\\".contains(&byte);
        if !(6..=36).contains(&id.len()) || !id.bytes().all(fits_a_label) {
            return Err(format!(
                "{id:?} is not an owner id: use 6 to 36 ASCII characters, without spaces or , = & \" \\"
            ));
        }
        Ok(Self::new(id))
    }

    /// The id that dns-operator gives an object.
    pub fn from_uid(uid: &str) -> Self {
        Self::new(&hash36(uid, 8))
    }

    /// The id of an object in an agent's manifests folder. It starts with
    /// [`OwnerId::agent_prefix`], by which the agent knows its claims after a restart.
    pub fn for_manifest(agent: &str, object: &str) -> Self {
        Self::new(&format!("{}{}", Self::agent_prefix(agent), hash36(object, 12)))
    }

    pub fn agent_prefix(agent: &str) -> String {
        format!("{}-", hash36(agent, 8))
    }

    fn new(id: &str) -> Self {
        Self { id: id.into(), hash: hash36(id, 8).into() }
    }

    pub fn as_str(&self) -> &str {
        &self.id
    }

    pub(crate) fn name_hash(&self) -> &str {
        &self.hash
    }
}

impl fmt::Display for OwnerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_is_dns_operators() {
        let uid = "9c8f876c-4ddc-44a3-9842-460f97e6c037";
        assert_eq!(hash36(uid, 99), "32ah7xkbrefse005knttdnvhaybhyeezwh0d6cln7r6l");
        assert_eq!(hash36("foo.example.com", 8), "qtn4u6on", "a short number is not padded");
        assert_eq!(hash36("owner595", 8), "0fw14ls8", "a leading zero byte gives a 0");
    }

    #[test]
    fn an_id_that_would_break_a_claim_is_refused() {
        for id in ["short", "has,comma", "has=equals", "one&&other", "has space"] {
            assert!(OwnerId::parse(id).is_err(), "{id}");
        }
    }
}
