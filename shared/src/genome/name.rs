//! The names of genes, and the columns that they have in a table.

use std::ops::Range;

use serde_json::Value;

use super::Space;

/// A longer vector would bury a table under its columns.
const MOST_ITEM_COLUMNS: usize = 100;

/// The name of one gene, or of a vector of genes that lie in a row.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub text: String,
    /// The length of a vector, which is written as a list even if that is 1.
    pub length: Option<usize>,
}

impl Name {
    pub fn of_one(text: impl Into<String>) -> Self {
        Self { text: text.into(), length: None }
    }
}

/// A table's column for a named gene, or for one item of a vector.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GeneColumn {
    name: String,
    item: Option<usize>,
}

impl GeneColumn {
    /// `speed`, or `weights.0` for the first item of a vector.
    pub fn heading(&self) -> String {
        self.item.map_or_else(|| self.name.clone(), |item| format!("{}.{item}", self.name))
    }

    /// Its value in a genome as [`Space::write`] gives it.
    pub fn value<'a>(&self, genome: &'a Value) -> Option<&'a Value> {
        let whole = genome.get(&self.name)?;
        self.item.map_or(Some(whole), |item| whole.get(item))
    }
}

impl Space {
    /// The names of the genes, if they have any.
    pub fn names(&self) -> &[Name] {
        match self {
            Self::Genes { names, .. } => names,
            _ => &[],
        }
    }

    /// A column for each name, and after that of a vector one for each of its items.
    pub fn columns(&self) -> impl Iterator<Item = GeneColumn> {
        self.names().iter().flat_map(|Name { text, length }| {
            let items = 0..length.filter(|length| *length <= MOST_ITEM_COLUMNS).unwrap_or(0);
            let column = |item| GeneColumn { name: text.clone(), item };
            std::iter::once(None).chain(items.map(Some)).map(column)
        })
    }

    /// Each name, with the places of its genes.
    pub(super) fn spans(&self) -> impl Iterator<Item = (&Name, Range<usize>)> {
        self.names().iter().scan(0, |end, name| {
            let start = *end;
            *end += name.length.unwrap_or(1);
            Some((name, start..*end))
        })
    }

    /// What a message calls the gene at `index`.
    pub fn gene_name(&self, index: usize) -> String {
        match self.spans().find(|(_, span)| span.contains(&index)) {
            Some((Name { text, length: None }, _)) => text.clone(),
            Some((Name { text, .. }, span)) => format!("{text}.{}", index - span.start),
            None => (index + 1).to_string(),
        }
    }
}
