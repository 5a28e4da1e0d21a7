mod cluster;
mod enabled;

use std::{fs, path::PathBuf, sync::Arc, time::Duration};

use anyhow::Context;
use clap::builder::NonEmptyStringValueParser;
use tracing::{info, level_filters::LevelFilter};
use zoneflip_agent::{
    Agent, BindAddress, Metrics, Resolver, Settings, health_routes, metrics_routes,
};
use zoneflip_kubernetes::Manifests;
use zoneflip_model::{Group, InvalidGroup};
use zoneflip_opsmanager::Driver;
use zoneflip_planner::OrphanGrace;

use self::{cluster::ClusterArgs, enabled::EnabledProviders};
use crate::{
    exit::Exit,
    operator_flags::Notice,
    process::{exit_on_panic, log_json, log_text, stop_on_signal},
    switch_flag::SwitchFlag,
    wiring::Wiring,
};

/// A shorter interval would only flood the name servers or the provider.
const MIN_INTERVAL: Duration = Duration::from_millis(10);
const MAX_INTERVAL: Duration = Duration::from_secs(7 * 24 * 3600);

#[derive(clap::Args)]
pub struct Args {
    /// Read DNSRecords and Secrets from this folder, in place of a cluster
    #[arg(long, env = "MANIFESTS", value_name = "DIR", requires = "name")]
    manifests: Option<PathBuf>,

    /// A name that no other agent has, and that stays the same after a restart; on Kubernetes,
    /// a hash of the kube-system namespace's UID by default
    #[arg(long, env = "AGENT_NAME", value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,

    /// The agent's group; without one, it always publishes
    #[arg(long, env = "GROUP", default_value = "", hide_default_value = true)]
    #[arg(value_parser = parse_group)]
    group: MaybeGroup,

    /// How often to ask the name servers whether anything has changed
    #[arg(long, env = "POLL_INTERVAL", value_name = "TIME", default_value = "500ms")]
    #[arg(value_parser = parse_interval)]
    poll_interval: Duration,

    /// How often to read each zone although nothing says that it has changed
    #[arg(long, env = "RESYNC_INTERVAL", value_name = "TIME", default_value = "5m")]
    #[arg(value_parser = parse_interval)]
    resync_interval: Duration,

    /// How long to keep a name that no active group serves, or "never" to keep it for good
    #[arg(long, env = "ORPHAN_GRACE", value_name = "TIME", default_value = "60s")]
    orphan_grace: OrphanGrace,

    /// Keep a beacon in each zone, for status and pre-flight
    #[arg(long, env = "BEACONS", switch_with_default = true)]
    beacons: bool,

    /// The region that the agent runs in, which its beacon shows
    #[arg(long, env = "TOPOLOGY_REGION", value_name = "NAME")]
    topology_region: Option<String>,

    /// The availability zone that the agent runs in, which its beacon shows
    #[arg(long, env = "TOPOLOGY_ZONE", value_name = "NAME")]
    topology_zone: Option<String>,

    /// Log the changes instead of making them
    #[arg(long, env = "DRY_RUN", switch_with_default = false)]
    dry_run: bool,

    /// Run the health checks of DNSRecords
    #[arg(long, env = "ENABLE_PROBES", switch_with_default = true)]
    enable_probes: bool,

    /// Let those health checks accept any certificate
    #[arg(long, env = "INSECURE_HEALTH_CHECKS", switch_with_default = true)]
    insecure_health_checks: bool,

    /// Where to serve /metrics and the status page, or 0 for nowhere
    #[arg(long, env = "METRICS_BIND_ADDRESS", value_name = "ADDRESS", default_value = ":8080")]
    metrics_bind_address: BindAddress,

    /// Where to serve /healthz and /readyz, or 0 for nowhere
    #[arg(
        long,
        env = "HEALTH_PROBE_BIND_ADDRESS",
        value_name = "ADDRESS",
        default_value = ":8081"
    )]
    health_probe_bind_address: BindAddress,

    /// error, warn, info or debug
    #[arg(long, env = "LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    log_level: LevelFilter,

    /// The log's format
    #[arg(long, env = "LOG_MODE", value_name = "MODE", value_enum, default_value = "production")]
    log_mode: LogMode,

    #[command(flatten)]
    providers: EnabledProviders,

    #[command(flatten)]
    cluster: ClusterArgs,

    #[arg(skip)]
    pub notices: Vec<Notice>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum LogMode {
    /// JSON lines
    #[value(alias = "debug")]
    Production,
    /// Lines for people
    Development,
}

/// The alias keeps clap from reading the `Option` as "the flag may be absent".
type MaybeGroup = Option<Group>;

/// An empty value means no group, as `GROUP=""` does for dns-operator.
fn parse_group(id: &str) -> Result<MaybeGroup, InvalidGroup> {
    Some(id.trim()).filter(|id| !id.is_empty()).map(Group::parse).transpose()
}

fn parse_interval(text: &str) -> Result<Duration, String> {
    let interval = humantime::parse_duration(text.trim()).map_err(|error| error.to_string())?;
    let is_sane = (MIN_INTERVAL..=MAX_INTERVAL).contains(&interval);
    is_sane.then_some(interval).ok_or_else(|| "use at least 10ms and at most 7 days".into())
}

impl Args {
    fn settings(&self, name: &str) -> Settings {
        let mut settings = Settings::new(name, self.group.clone());
        settings.poll_interval = self.poll_interval;
        settings.resync_interval = self.resync_interval;
        settings.orphan_grace = self.orphan_grace;
        settings.beacons = self.beacons;
        let given = |name: &Option<String>| name.clone().filter(|name| !name.is_empty());
        settings.failure_domain.region = given(&self.topology_region);
        settings.failure_domain.zone = given(&self.topology_zone);
        settings.dry_run = self.dry_run;
        settings.enable_probes = self.enable_probes;
        settings.insecure_health_checks = self.insecure_health_checks;
        settings
    }
}

pub async fn run(args: Args) -> anyhow::Result<Exit> {
    match args.log_mode {
        LogMode::Production => log_json(args.log_level),
        LogMode::Development => log_text(args.log_level),
    }
    exit_on_panic();
    let stop = stop_on_signal()?;
    // dns-operator's runbooks look for these lines among the first twenty.
    info!(version = env!("CARGO_PKG_VERSION"), "build information");
    info!("using group: {}", args.group.as_ref().map_or("", Group::as_str));
    args.notices.iter().for_each(Notice::log);

    let (metrics, wiring) = (Arc::new(Metrics::new()), Wiring::new(stop.clone()));
    for (flag, address, routes) in [
        ("--metrics-bind-address", &args.metrics_bind_address, metrics_routes(metrics.clone())),
        (
            "--health-probe-bind-address",
            &args.health_probe_bind_address,
            health_routes(wiring.ready()),
        ),
    ] {
        let served = address.serve(routes, stop.clone()).await;
        served.with_context(|| format!("cannot listen on {address}; choose another {flag}"))?;
    }

    let agent = |settings: Settings| {
        info!(name = settings.name, dry_run = settings.dry_run, "starting the agent");
        Agent::new(settings, Arc::new(args.providers.clone()), Arc::new(Resolver::new()), metrics)
            .with_surveyors(Arc::new(|| Box::new(Driver::default())))
    };
    if let (Some(dir), Some(name)) = (&args.manifests, &args.name) {
        // A folder that goes missing later is waited for. One that was never there is a typing error.
        fs::read_dir(dir).with_context(|| format!("cannot read the folder {}", dir.display()))?;
        args.cluster.warn_if_set();
        let source = Manifests { dir: dir.clone(), agent: name.clone(), group: args.group.clone() };
        let agent = agent(args.settings(name).for_manifests());
        wiring.run(agent, |channels| source.run(channels)).await?;
    } else {
        let cluster = args.cluster.connect().await?;
        let name = match &args.name {
            Some(name) => Some(name.clone()),
            None => stop.run_until_cancelled(cluster.default_agent_name()).await,
        };
        if let Some(name) = name {
            let mut settings = args.settings(&name);
            settings.failure_domain = args.cluster.locate(&cluster, settings.failure_domain).await;
            let options = args.cluster.options(args.group.clone(), args.dry_run);
            wiring.run(agent(settings), |channels| cluster.run(options, channels)).await?;
        }
    }
    info!("stopped");
    Ok(Exit::Done)
}
