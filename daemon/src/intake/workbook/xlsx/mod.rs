//! Excel workbooks (ECMA-376): finds the parts, and what all sheets share.

mod overlays;
mod sheet;
mod strings;
pub(super) mod styles;

use foldhash::HashSet;
use revisor_rules::Fault;

use self::overlays::Overlays;
use self::styles::XlsxStyles;
use super::format::Epoch;
use super::package::{Package, normal};
use super::rich_text::RichText;
use super::sheets::{MOST_SHEETS, Sheets};
use super::xml::DOCUMENT;
use super::{check_count, unreadable};

struct Workbook {
    epoch: Epoch,
    /// Set by programs that write formulas and leave their results to a spreadsheet.
    awaits_calculation: bool,
    strings: Vec<RichText>,
    styles: XlsxStyles,
}

struct Tab {
    name: String,
    is_visible: bool,
    link: String,
}

/// A relationship from one part to another.
struct Link {
    id: String,
    kind: String,
    path: String,
}

pub fn read(package: &mut Package, sheets: &mut Sheets) -> Result<(), Fault> {
    let roots = links(package, "")?;
    let path = path_of(&roots, "officeDocument").unwrap_or("xl/workbook.xml");
    let (mut workbook, tabs) = read_workbook(package, path)?;
    let links = links(package, path)?;
    if let Some(path) = path_of(&links, "sharedStrings").filter(|path| package.has(path)) {
        workbook.strings = strings::read_shared(&mut package.xml(path)?)?;
    }
    if let Some(path) = path_of(&links, "styles").filter(|path| package.has(path)) {
        workbook.styles = XlsxStyles::read(&mut package.xml(path)?)?;
    }
    let mut paths = HashSet::default();
    for tab in tabs {
        let link = links.iter().find(|link| link.id == tab.link);
        let link = link.ok_or_else(|| unreadable("a sheet is missing"))?;
        if link.kind != "worksheet" {
            continue;
        }
        if !paths.insert(normal(&link.path)) {
            return Err(unreadable("two sheets are the same part"));
        }
        sheets.take(&tab.name, tab.is_visible, |rows| {
            let overlays = Overlays::read(package.part(&link.path)?, &workbook.styles)?;
            sheet::read(&mut package.xml(&link.path)?, &workbook, overlays, rows)
        })?;
    }
    Ok(())
}

fn read_workbook(package: &mut Package, path: &str) -> Result<(Workbook, Vec<Tab>), Fault> {
    let mut workbook = Workbook {
        epoch: Epoch::Excel1900,
        awaits_calculation: false,
        strings: Vec::new(),
        styles: XlsxStyles::default(),
    };
    let mut tabs = Vec::new();
    let mut xml = package.xml(path)?;
    while xml.advance(DOCUMENT)? {
        match xml.local_name() {
            "workbookPr" if xml.flag("date1904") == Some(true) => workbook.epoch = Epoch::Excel1904,
            "calcPr" => workbook.awaits_calculation = xml.flag("fullCalcOnLoad") == Some(true),
            "sheet" => tabs.push(Tab {
                name: xml.attribute("name").unwrap_or_default(),
                is_visible: xml.attribute("state").is_none_or(|state| state == "visible"),
                link: xml.attribute("id").unwrap_or_default(),
            }),
            _ => {}
        }
        check_count(tabs.len(), MOST_SHEETS, "sheets")?;
    }
    Ok((workbook, tabs))
}

/// The links of a part or, for the empty path, of the package.
fn links(package: &mut Package, part: &str) -> Result<Vec<Link>, Fault> {
    let (folder, name) = part.rsplit_once('/').unwrap_or(("", part));
    let path = format!("{folder}/_rels/{name}.rels");
    let mut links = Vec::new();
    if !package.has(&path) {
        return Ok(links);
    }
    let mut xml = package.xml(&path)?;
    while xml.advance(DOCUMENT)? {
        let Some(target) = xml.attribute("Target") else { continue };
        let kind = xml.attribute("Type").unwrap_or_default();
        links.push(Link {
            id: xml.attribute("Id").unwrap_or_default(),
            kind: kind.rsplit('/').next().unwrap_or_default().to_owned(),
            path: resolve(folder, &target),
        });
        check_count(links.len(), 2 * MOST_SHEETS, "parts")?;
    }
    Ok(links)
}

fn resolve(folder: &str, target: &str) -> String {
    let base = if target.starts_with('/') { "" } else { folder };
    let mut names = Vec::new();
    for name in base.split('/').chain(target.split('/')) {
        match name {
            "" | "." => {}
            ".." => names.truncate(names.len().saturating_sub(1)),
            name => names.push(name),
        }
    }
    names.join("/")
}

fn path_of<'a>(links: &'a [Link], kind: &str) -> Option<&'a str> {
    links.iter().find(|link| link.kind == kind).map(|link| link.path.as_str())
}
