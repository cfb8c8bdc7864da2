//! Leader election, as the main thread sees it. The Lease itself is taken and renewed on the thread of the [`Vitals`].

use lbc_aws::Aws;
use tokio::sync::{oneshot, watch};
use tokio::task::JoinHandle;
use tokio::time::{Instant, sleep_until};

use super::vitals::{Heartbeat, Vitals};
use crate::runtime::{self, Context, Lease};

#[derive(Clone)]
enum Standing {
    Standby,
    Leader { until: Instant, previous_renewal: Option<jiff::Timestamp> },
    Deposed(String),
}

pub struct Election {
    name: String,
    standing: watch::Receiver<Standing>,
    resignation: oneshot::Sender<()>,
    campaign: JoinHandle<()>,
}

impl Election {
    pub async fn enter(vitals: &Vitals, context: &Context, namespace: &str, host: &str) -> Result<Self, String> {
        let settings = &context.settings;
        let kubeconfig = settings.kubeconfig.clone();
        let client = vitals.run(async move { runtime::connect(kubeconfig.as_deref(), None).await }).await?;
        let name = settings.leader_election_id.clone();
        let mut lease = Lease::new(&client, namespace, &name, host);
        let (announcer, standing) = watch::channel(Standing::Standby);
        let (resignation, resigned) = oneshot::channel();
        let heartbeat = vitals.heartbeat.clone();
        let aws = context.aws.clone();
        let campaign = vitals.spawn(async move {
            tokio::select! {
                cause = campaign(&mut lease, &announcer, &heartbeat, &aws) => drop(announcer.send(Standing::Deposed(cause))),
                // A main thread that fails may still have calls under way, so its Lease is left to expire.
                Ok(()) = resigned => {
                    // The reconcilers have ended, and the webhooks go on reading for a moment.
                    aws.send_until(None);
                    lease.release().await;
                }
            }
        });
        Ok(Self { name, standing, resignation, campaign })
    }

    /// Waits until this process leads. Returns the last renewal of the leader before it, by that one's clock.
    pub async fn won(&mut self) -> Result<Option<jiff::Timestamp>, String> {
        let decided = self.standing.wait_for(|standing| !matches!(standing, Standing::Standby)).await;
        match decided.map(|standing| standing.clone()) {
            Ok(Standing::Leader { previous_renewal, .. }) => Ok(previous_renewal),
            Ok(Standing::Deposed(cause)) => Err(cause),
            Ok(Standing::Standby) | Err(_) => Err("the leader election has ended".into()),
        }
    }

    /// Waits until it leads no longer, and says why. The deadline is watched here too: after a freeze of the whole
    /// process, this thread may be the first to wake.
    pub async fn lost(&mut self) -> String {
        loop {
            let standing = self.standing.borrow_and_update().clone();
            match standing {
                Standing::Leader { until, .. } if Instant::now() < until => tokio::select! {
                    () = sleep_until(until) => {}
                    Ok(()) = self.standing.changed() => {}
                },
                Standing::Deposed(cause) => return cause,
                _ => return format!("could not renew the Lease {} in time", self.name),
            }
        }
    }

    /// Gives the Lease up, if it is ours.
    pub async fn resign(self) {
        if self.resignation.send(()).is_ok() {
            let _ = self.campaign.await;
        }
    }
}

/// Takes the Lease and keeps it. Returns why that has ended.
async fn campaign(lease: &mut Lease, announcer: &watch::Sender<Standing>, heartbeat: &Heartbeat, aws: &Aws) -> String {
    let leading = async {
        lease.acquire().await;
        let previous_renewal = lease.previous_renewal;
        let lead_until = |until: Instant| {
            aws.send_until(Some(until.into_std()));
            drop(announcer.send(Standing::Leader { until, previous_renewal }));
        };
        lease.hold(lead_until).await
    };
    tokio::select! {
        cause = leading => cause,
        () = heartbeat.stopped() => "the main thread was stuck".into(),
    }
}
