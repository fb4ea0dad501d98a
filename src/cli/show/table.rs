//! A plain table, built a column at a time.

use comfy_table::{CellAlignment, presets};

use super::words::line;

const WIDEST_CELL: usize = 50;

pub(in crate::cli) struct Table<'a, T> {
    rows: &'a [T],
    columns: Vec<Column>,
}

struct Column {
    title: String,
    alignment: CellAlignment,
    cells: Vec<String>,
}

impl<'a, T> Table<'a, T> {
    pub(in crate::cli) fn new(rows: &'a [T]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    pub(in crate::cli) fn left(self, title: &str, cell: impl Fn(&T) -> String) -> Self {
        self.column(title, CellAlignment::Left, cell)
    }

    pub(in crate::cli) fn right(self, title: &str, cell: impl Fn(&T) -> String) -> Self {
        self.column(title, CellAlignment::Right, cell)
    }

    /// A column with nothing in it is left out.
    fn column(
        mut self,
        title: &str,
        alignment: CellAlignment,
        cell: impl Fn(&T) -> String,
    ) -> Self {
        let cells = Vec::from_iter(self.rows.iter().map(|row| line(&cell(row), WIDEST_CELL)));
        if cells.iter().any(|cell| !cell.is_empty()) {
            self.columns.push(Column { title: line(title, WIDEST_CELL), alignment, cells });
        }
        self
    }

    pub(in crate::cli) fn render(self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_preset(presets::NOTHING).set_header(self.columns.iter().map(|each| &each.title));
        for row in 0..self.rows.len() {
            table.add_row(self.columns.iter().map(|each| &each.cells[row]));
        }
        for (shown, column) in table.column_iter_mut().zip(&self.columns) {
            shown.set_padding((0, 2)).set_cell_alignment(column.alignment);
        }
        table.trim_fmt()
    }
}
