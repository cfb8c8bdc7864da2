//! What `plan`, `doctor` and `explain` find out about objects, with the controller's own build and plan.

use futures::StreamExt;
use lbc_aws::Aws;
use lbc_core::cluster::Cluster;
use lbc_core::diagnostic::{Code, ObjectRef};
use lbc_core::frontend;
use lbc_core::model::StackId;

use super::connect::Session;
use super::terminal::Progress;
use crate::deploy::{Deployer, Preview};

mod complaints;
mod finding;
mod path;
mod targets;

use complaints::Complaints;
pub use finding::{Finding, kubectl};
pub use targets::Picture;

pub const READS_AT_ONCE: usize = 8;

pub struct Inspector<'a> {
    pub session: &'a Session,
    pub cluster: &'a Cluster,
    pub aws: Aws,
    pub vpc_id: String,
    pub deployer: Deployer,
    pub complaints: Complaints,
}

impl<'a> Inspector<'a> {
    pub async fn new(session: &'a Session, cluster: &'a Cluster) -> Result<Self, String> {
        let (aws, vpc_id) = session.connect_aws(cluster).await?;
        let deployer = Deployer::new(&aws, &vpc_id, &session.settings, &session.kube, session.controller_namespace());
        Ok(Self { session, cluster, aws, vpc_id, deployer, complaints: Complaints::default() })
    }

    /// Also reads what the controller has reported.
    pub async fn with_complaints(self) -> Self {
        Self { complaints: Complaints::read(&self.session.kube).await, ..self }
    }

    pub async fn preview(&self, id: &StackId) -> Result<Preview, Finding> {
        let secrets = |namespace, name| self.session.secret(namespace, name);
        let preview = self.deployer.preview(id, self.cluster, &secrets).await;
        let mut preview = preview
            .map_err(|failure| Finding::broken(format!("cannot read {id}: {}", failure.message)).fix(failure.fix))?;
        // These tell of writes as if they had been made.
        preview.diagnostics.retain(|one| !matches!(one.code, Code::DriftRepaired | Code::ForeignRemoved));
        Ok(preview)
    }

    /// Of every stack, or why it cannot be read.
    pub async fn previews(&self, progress: &Progress) -> (Vec<Preview>, Vec<Finding>) {
        let ids = frontend::stacks(self.cluster, &self.session.settings);
        let mut previews = Vec::new();
        let mut unread = Vec::new();
        let mut reads = futures::stream::iter(&ids).map(|id| self.preview(id)).buffered(READS_AT_ONCE).enumerate();
        while let Some((done, read)) = reads.next().await {
            progress.set(&format!("Reading load balancer {} of {}", done + 1, ids.len()));
            match read {
                Ok(preview) => previews.push(preview),
                Err(finding) => unread.push(finding),
            }
        }
        (previews, unread)
    }

    /// The diagnostics of a preview, and what the controller has last said about the objects that they do not explain.
    pub fn findings(&self, preview: &Preview, wanted: impl Fn(&ObjectRef) -> bool) -> Vec<Finding> {
        let mut diagnostics = preview.diagnostics.clone();
        diagnostics.extend(preview.stack.diagnostics.iter().cloned());
        let mut findings: Vec<_> = diagnostics.iter().filter(|one| wanted(&one.object)).map(Finding::from).collect();
        let unexplained = |member: &&ObjectRef| !diagnostics.iter().any(|one| one.is_error() && one.object == **member);
        let members = preview.stack.members.iter().filter(|member| wanted(member)).filter(unexplained);
        findings.extend(members.filter_map(|member| self.complaints.about(member)));
        findings
    }
}
