//! Where the settings come from: a file, then the environment, then flags.

use std::path::PathBuf;

use anyhow::Context;

use super::{Config, Limits};

const INVALID: &str = "the configuration is not valid";

// They are kept, so that the policies can be read again.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Sources {
    #[arg(skip)]
    pub data: Option<String>,
    /// The address to listen on [default: 127.0.0.1:7717]
    #[arg(long, value_name = "ADDR")]
    pub listen: Option<String>,
    /// default, manual, every-32, nightly, break-even, or the path of a policy file
    #[arg(long, value_name = "NAME|FILE")]
    pub policy: Option<String>,
    /// A TOML file of settings. REVISOR_* variables and flags override it
    #[arg(long, value_name = "FILE", env = "REVISOR_CONFIG")]
    pub config: Option<PathBuf>,
}

impl Sources {
    /// For commands that need no daemon: the limits that the environment sets.
    pub fn limits() -> anyhow::Result<Limits> {
        let is_set = std::env::vars_os()
            .any(|(name, _)| name.as_encoded_bytes().starts_with(b"REVISOR_LIMITS__"));
        if is_set { Ok(Self::default().load()?.limits) } else { Ok(Limits::default()) }
    }

    pub fn load(&self) -> anyhow::Result<Config> {
        let file = self
            .config
            .iter()
            .map(|path| config::File::from(path.as_path()).format(config::FileFormat::Toml));
        let variables = std::env::vars_os()
            .filter_map(|(k, v)| Some((k.into_string().ok()?, v.into_string().ok()?)));
        let environment = config::Environment::with_prefix("REVISOR")
            .prefix_separator("_")
            .separator("__")
            .source(Some(variables.filter(|(name, _)| is_setting(name)).collect()))
            .try_parsing(true)
            .list_separator(",")
            .with_list_parse_key("allowed_hosts");
        let settings = config::Config::builder()
            .add_source(file.collect::<Vec<_>>())
            .add_source(environment)
            .set_override_option("data", self.data.clone())?
            .set_override_option("listen", self.listen.clone())?
            .set_override_option("policy", self.policy.clone())?;
        let settings = settings.build().context(INVALID)?;
        anyhow::ensure!(
            settings.get_table("inbox.dialects").is_err(),
            "`inbox.dialects` is no setting: put each kb's keys under `[files.\"*\"]` in its schema.toml"
        );
        let config: Config = settings.try_deserialize().context(INVALID)?;
        anyhow::ensure!(!config.inbox.rescan.is_zero(), "`inbox.rescan` must be more than zero");
        anyhow::ensure!(
            config.limits.uploads >= config.limits.file,
            "`limits.uploads` must be at least `limits.file`"
        );
        Ok(config)
    }
}

/// The client's variables are no settings, nor are those that Kubernetes sets for a service that is
/// called `revisor`.
fn is_setting(variable: &str) -> bool {
    let Some(name) = variable.strip_prefix("REVISOR_") else { return false };
    !matches!(name, "CONFIG" | "URL" | "TOKEN" | "CA_CERT")
        && !name.starts_with("SERVICE_")
        && !name.starts_with("PORT")
}
