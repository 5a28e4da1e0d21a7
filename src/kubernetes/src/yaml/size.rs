//! Measures YAML before anything is built from it, since a node of a few bytes can take a
//! kilobyte of memory, and an alias can stand for any number of them.

use std::collections::HashMap;

use serde_saphyr::granit_parser::{Event, Parser, options};

pub const MAX_BYTES: usize = 64 << 20;
const MAX_OBJECTS: usize = 100_000;
const MAX_OBJECT_BYTES: usize = 8 << 20;
/// In one document.
const MAX_ANCHORS: usize = 50_000;

#[derive(Clone, Copy)]
pub struct NodeLimits {
    pub object: usize,
    pub file: usize,
}

impl NodeLimits {
    /// For a reader that keeps every node.
    pub const KEPT_WHOLE: Self = Self { object: 500_000, file: 500_000 };
    /// For a reader that reduces each object before it reads the next.
    pub const REDUCED: Self = Self { object: 200_000, file: 4_000_000 };
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Excess {
    #[error("it is past the limit of {} MiB; split it", MAX_BYTES >> 20)]
    Bytes,
    #[error("with its aliases, its text is past the limit of {} MiB; split it", MAX_BYTES >> 20)]
    Text,
    #[error("it is past the limit of {0} nodes; split it")]
    Nodes(usize),
    #[error("it is past the limit of {MAX_OBJECTS} objects; split it")]
    Objects,
    #[error("an object is past the limit of {0} nodes; make it smaller")]
    ObjectNodes(usize),
    #[error("an object's text is past the limit of {} MiB; make it smaller", MAX_OBJECT_BYTES >> 20)]
    ObjectText,
    #[error("a document is past the limit of {MAX_ANCHORS} anchors; split it")]
    Anchors,
}

/// The first limit that `text` passes, and the line. Bad syntax is left for the reader to explain.
pub fn first_excess(text: &str, nodes: NodeLimits) -> Option<(u64, Excess)> {
    let mut tally = Tally::default();
    let events = Parser::new_from_str_with_options(text, options! { emit_comments: false });
    events.map_while(Result::ok).find_map(|(event, span)| {
        tally.add(&event);
        Some((span.start.line() as u64, tally.excess(nodes)?))
    })
}

/// With aliases counted as what they stand for.
#[derive(Clone, Copy, Default)]
struct Size {
    nodes: usize,
    bytes: usize,
}

impl Size {
    fn since(self, before: Self) -> Self {
        Self { nodes: self.nodes - before.nodes, bytes: self.bytes - before.bytes }
    }
}

/// A map or sequence that has not ended yet.
struct Open {
    anchor: usize,
    before: Size,
    is_list_of_objects: bool,
}

#[derive(Default)]
struct Tally {
    total: Size,
    /// Documents, and the items of `List`s.
    objects: usize,
    /// The total when the latest object began.
    before_object: Size,
    open: Vec<Open>,
    anchors: HashMap<usize, Size>,
    follows_items_key: bool,
}

impl Tally {
    fn add(&mut self, event: &Event) {
        match *event {
            Event::DocumentStart(..) => self.anchors.clear(),
            Event::Alias(anchor) => {
                self.add_node(self.anchors.get(&anchor).copied().unwrap_or_default());
            }
            Event::Scalar(ref text, _, anchor, _) => {
                let size = Size { nodes: 1, bytes: text.len() };
                self.add_node(size);
                self.note_anchor(anchor, size);
                self.follows_items_key = self.open.len() == 1 && text == "items";
            }
            Event::SequenceStart(_, anchor, _) => self.begin(anchor, self.follows_items_key),
            Event::MappingStart(_, anchor, _) => self.begin(anchor, false),
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(Open { anchor, before, .. }) = self.open.pop() else { return };
                self.note_anchor(anchor, self.total.since(before));
            }
            _ => {}
        }
    }

    fn begin(&mut self, anchor: usize, is_list_of_objects: bool) {
        let before = self.total;
        self.add_node(Size { nodes: 1, bytes: 0 });
        self.open.push(Open { anchor, before, is_list_of_objects });
    }

    fn add_node(&mut self, size: Size) {
        if self.open.last().is_none_or(|parent| parent.is_list_of_objects) {
            self.objects += 1;
            self.before_object = self.total;
        }
        self.total.nodes += size.nodes;
        self.total.bytes += size.bytes;
        self.follows_items_key = false;
    }

    /// The parser gives 0 to a node without an anchor.
    fn note_anchor(&mut self, anchor: usize, size: Size) {
        if anchor != 0 {
            self.anchors.insert(anchor, size);
        }
    }

    fn excess(&self, nodes: NodeLimits) -> Option<Excess> {
        let object = self.total.since(self.before_object);
        let limits = [
            (object.nodes, nodes.object, Excess::ObjectNodes(nodes.object)),
            (object.bytes, MAX_OBJECT_BYTES, Excess::ObjectText),
            (self.total.nodes, nodes.file, Excess::Nodes(nodes.file)),
            (self.total.bytes, MAX_BYTES, Excess::Text),
            (self.objects, MAX_OBJECTS, Excess::Objects),
            (self.anchors.len(), MAX_ANCHORS, Excess::Anchors),
        ];
        limits.into_iter().find(|(count, most, _)| count > most).map(|(.., excess)| excess)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn excess(text: &str) -> Option<(u64, Excess)> {
        first_excess(text, NodeLimits::REDUCED)
    }

    /// A sequence of `thousands` times 1,000 nodes, and one for itself.
    fn sequence(thousands: usize) -> String {
        format!("[&a [{}]{}]", ["x"; 999].join(","), ",*a".repeat(thousands - 1))
    }

    #[test]
    fn each_document_and_each_item_of_a_list_is_an_object_of_its_own() {
        let (within, past) = (sequence(199), sequence(200));
        for (text, expected) in [
            (format!("{within}\n---\n{within}"), None),
            (format!("{within}\n---\n{past}"), Some(3)),
            (format!("items:\n- {within}\n- {within}\nkind: List"), None),
            (format!("items:\n- {within}\n- {past}\nkind: List"), Some(3)),
            (format!("other:\n- {within}\n- {within}"), Some(3)),
            (format!("spec:\n  items:\n  - {within}\n  - {within}"), Some(4)),
        ] {
            assert_eq!(excess(&text), expected.map(|line| (line, Excess::ObjectNodes(200_000))));
        }
    }

    #[test]
    fn aliases_add_up_over_the_whole_file() {
        let nodes = format!("--- {}\n", sequence(199));
        assert_eq!(excess(&nodes.repeat(20)), None);
        assert_eq!(excess(&nodes.repeat(21)), Some((21, Excess::Nodes(4_000_000))));

        let text = format!("--- [&a {}{}]\n", "x".repeat(1 << 10), ",*a".repeat((8 << 10) - 1));
        assert_eq!(excess(&text.repeat(8)), None);
        assert_eq!(excess(&text.repeat(9)), Some((9, Excess::Text)));
    }
}
