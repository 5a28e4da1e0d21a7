use serde::Serialize;
use zoneflip_model::{Group, Name, state::Timestamp};
use zoneflip_planner::app_db::{Gate, Objection};

use super::{
    quarantine::{self, read_state},
    refused,
};
use crate::{
    consent::Consent,
    exit::Exit,
    output::{Output, note},
    verdict::Verdict,
    zones::ZoneArgs,
};

#[derive(clap::Args)]
pub struct Args {
    /// The group whose old members are wiped, or gone for good
    #[arg(value_name = "GROUP")]
    group: Group,

    /// Release it although an agent sees a second primary or an outdated one
    #[arg(long)]
    force: bool,

    #[command(flatten)]
    consent: Consent,

    #[command(flatten)]
    zones: ZoneArgs,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Report<'a> {
    zone: &'a Name,
    zone_id: &'a str,
    group: &'a Group,
    result: Verdict,
}

pub async fn run(args: Args, output: Output) -> anyhow::Result<Exit> {
    let ((account, zones), group) = (args.zones.open().await?, &args.group);
    let mut holding = Vec::new();
    for zone in &zones {
        let state = read_state(&account.client, zone).await?;
        if state.quarantine.entries()?.iter().all(|entry| entry.group != *group) {
            continue;
        }
        let alarms = Gate::of(&state, Timestamp::now()).alarms();
        let rival = alarms.iter().find(|alarm| !matches!(alarm, Objection::AllFailing(_)));
        if let Some(rival) = rival.filter(|_| !args.force) {
            return Err(refused(rival));
        }
        note!("{}: {group} may become active again", zone.name);
        holding.push(zone);
    }
    let confirmed = !holding.is_empty() && args.consent.ask("Do you want to proceed?")?;
    let (mut reports, mut lines) = (Vec::new(), Vec::new());
    for zone in &zones {
        let (result, line) = if !holding.contains(&zone) {
            (Verdict::Unchanged, format!("{group} is not quarantined"))
        } else if confirmed {
            quarantine::edit(&account.client, zone, |all| all.retain(|it| it.group != *group))
                .await?;
            (Verdict::Changed, format!("{group} is released"))
        } else {
            (Verdict::Planned, "dry run; nothing was changed".into())
        };
        reports.push(Report { zone: &zone.name, zone_id: &zone.id, group, result });
        lines.push(format!("{}: {line}", zone.name));
    }
    output.show(&reports, || lines.join("\n"))?;
    Ok(Exit::Done)
}
