use std::fs::File;
use std::io::Write;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::cli::flags::Subject;
use crate::cli::place::{Need, Place};
use crate::cli::{Context, Exit, output};
use crate::client::{Client, Download, Text};

/// Writes an experiment's results as one HTML file that needs nothing else
#[derive(clap::Args, serde::Serialize)]
pub(in crate::cli) struct Report {
    /// The file to write, or - for stdout
    #[arg(long, short, value_name = "FILE.html")]
    #[serde(skip)]
    output: PathBuf,
    #[command(flatten)]
    #[serde(flatten)]
    subject: Subject,
}

impl Report {
    pub(super) async fn execute(self, context: &Context) -> Result<Exit, Error> {
        let out = if self.output == Path::new("-") {
            Download::new(output::data)
        } else {
            to_file(&self.output)
        };
        let report = async |client: &Client, id| client.download(id, Text::Report, &out).await;
        let place = Place::new(&context.settings, &self.subject.place)?;
        place.ask_about(self.subject.experiment, Need::Read, report).await.map(|()| Exit::Done)
    }
}

/// Makes the file at the first piece, so that a refusal leaves an earlier report as it was.
fn to_file(path: &Path) -> Download<'_> {
    let cause = move |error| format!("cannot write {}: {error}", path.display());
    let mut opened = None;
    Download::new(move |piece| {
        let file = match &mut opened {
            Some(file) => file,
            None => opened.insert(File::create(path).map_err(|error| Error::Input(cause(error)))?),
        };
        file.write_all(piece.as_bytes()).map_err(|error| Error::Failed(cause(error)))?;
        Ok(ControlFlow::Continue(()))
    })
}
