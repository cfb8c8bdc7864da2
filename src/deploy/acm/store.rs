//! The inventory of managed certificates. ACM cannot search by tag, so each certificate's tags are read once.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use lbc_aws::{Aws, Certificate, CertificateBundle, CertificateDetail, Error, ErrorKind, Operation, Tags};
use lbc_core::facts::Unavailable;
use lbc_core::managed_certificate::{CertificateOrigin, WantedCertificate};
use lbc_core::model::{CLUSTER_TAG, StackId};
use lbc_core::plan::ChangeKind;
use lbc_core::settings::{Gate, Settings};

use super::PlannedCertificate;
use crate::runtime::lock;

/// How long a certificate that we made may be missing from AWS's answers.
const ACM_READ_LAG: Duration = Duration::from_secs(120);

pub struct Certificates {
    pub(super) aws: Aws,
    pub(super) cluster: String,
    pub(super) enabled: bool,
    max_age: Duration,
    /// Held across calls, so that two stacks never decide about one validation record at once.
    pub(super) index: tokio::sync::Mutex<CertificateIndex>,
    /// Where nothing may be written: what would have been.
    planned: Option<Mutex<Vec<PlannedCertificate>>>,
}

#[derive(Default)]
pub(super) struct CertificateIndex {
    pub listed: Option<Instant>,
    /// This cluster's, by ARN.
    pub own: BTreeMap<String, OwnCertificate>,
    /// Everyone else's, and whether another cluster's controller manages it.
    others: BTreeMap<String, bool>,
}

pub(super) struct OwnCertificate {
    pub stack: StackId,
    pub resource: String,
    /// Kept while nothing about it is expected to change.
    pub detail: Option<CertificateDetail>,
    /// Whether it is the current one of those with its resource tag.
    pub chosen: bool,
    pub made: Option<Instant>,
    pub records_written: bool,
    /// What this process imported last. ACM's details do not show a changed chain.
    pub imported: Option<CertificateBundle>,
}

impl OwnCertificate {
    fn new(stack: StackId, resource: String) -> Self {
        Self { stack, resource, detail: None, chosen: false, made: None, records_written: false, imported: None }
    }

    pub fn is_fresh(&self) -> bool {
        self.made.is_some_and(|at| at.elapsed() < ACM_READ_LAG)
    }
}

impl CertificateIndex {
    /// The ARNs of the stack's certificates with this resource tag, the chosen one first.
    pub fn candidates(&self, stack: &StackId, resource: &str) -> Vec<String> {
        let mut found: Vec<_> =
            self.own.iter().filter(|(_, own)| own.stack == *stack && own.resource == resource).collect();
        found.sort_by_key(|(_, own)| !own.chosen);
        found.into_iter().map(|(arn, _)| arn.clone()).collect()
    }

    /// Makes this the current certificate for `wanted`, and enters it if it is new.
    pub fn choose(&mut self, stack: &StackId, wanted: &WantedCertificate, arn: &str) -> &mut OwnCertificate {
        for own in self.own.values_mut().filter(|own| own.stack == *stack && own.resource == wanted.resource) {
            own.chosen = false;
        }
        let made = || OwnCertificate {
            made: Some(Instant::now()),
            ..OwnCertificate::new(stack.clone(), wanted.resource.clone())
        };
        let own = self.own.entry(arn.into()).or_insert_with(made);
        own.chosen = true;
        own
    }
}

impl Certificates {
    pub fn new(aws: &Aws, settings: &Settings) -> Self {
        Self {
            aws: aws.clone(),
            cluster: settings.cluster_name.clone(),
            enabled: settings.gates.on(Gate::EnableCertificateManagement)
                || settings.gates.on(Gate::ImportCertificates),
            max_age: settings.sync_period,
            index: Default::default(),
            planned: None,
        }
    }

    /// Writes nothing, and answers as if each write had succeeded at once.
    pub fn for_dry_run(self) -> Self {
        Self { planned: Some(Mutex::default()), ..self }
    }

    pub fn take_planned(&self, stack: &StackId) -> Vec<PlannedCertificate> {
        self.planned
            .as_ref()
            .map(|all| lock(all).extract_if(.., |one| one.stack == *stack).collect())
            .unwrap_or_default()
    }

    /// Logs a write, and says whether to make it.
    pub(super) fn may_write(
        &self,
        stack: &StackId,
        (change, operation): (ChangeKind, Operation),
        resource: &str,
        cause: String,
    ) -> bool {
        match &self.planned {
            Some(all) => {
                let write = PlannedCertificate::new(stack, (change, operation), resource, cause);
                let mut all = lock(all);
                // Each pass of a dry run finds the same writes still to be made.
                if !all.contains(&write) {
                    all.push(write);
                }
            }
            None => tracing::info!(%stack, %operation, resource, cause, "changing a certificate"),
        }
        self.planned.is_none()
    }

    /// The ARN of the certificate, once a listener can use it.
    pub async fn provide(&self, stack: &StackId, wanted: &WantedCertificate) -> Result<String, Unavailable> {
        let mut index = self.index.lock().await;
        self.refresh(&mut index).await?;
        match &wanted.source {
            CertificateOrigin::Requested { names, authority_arn } => {
                self.request(&mut index, stack, wanted, names, authority_arn.as_deref()).await
            }
            CertificateOrigin::Imported(material) => Ok(self.import(&mut index, stack, wanted, material).await?),
        }
    }

    /// Takes the managed ones out: a listener that had discovered one would keep its owner from deleting it.
    pub async fn discoverable(&self, mut issued: Vec<Certificate>) -> Result<Vec<Certificate>, Error> {
        if self.enabled {
            let mut index = self.index.lock().await;
            match self.learn(&mut index, &issued).await {
                // Without this permission nothing can have been made.
                Err(error) if error.is(ErrorKind::Denied) => {}
                learnt => learnt?,
            }
            issued.retain(|one| !index.own.contains_key(&one.arn) && index.others.get(&one.arn) != Some(&true));
        }
        Ok(issued)
    }

    pub(super) fn tags(&self, stack: &StackId, wanted: &WantedCertificate) -> Tags {
        wanted.tags.clone().into_iter().chain(stack.tracking_tags(&self.cluster, &wanted.resource)).collect()
    }

    /// `None` if AWS does not know it, or not yet.
    pub(super) async fn detail(&self, index: &CertificateIndex, arn: &str) -> Result<Option<CertificateDetail>, Error> {
        match index.own.get(arn).and_then(|own| own.detail.clone()) {
            Some(known) => Ok(Some(known)),
            None => self.aws.certificate(arn).await,
        }
    }

    pub(super) async fn refresh(&self, index: &mut CertificateIndex) -> Result<(), Error> {
        if index.listed.is_some_and(|at| at.elapsed() < self.max_age) {
            return Ok(());
        }
        let all = self.aws.all_certificates().await?;
        let listed: std::collections::BTreeSet<_> = all.iter().map(|certificate| &certificate.arn).collect();
        index.others.retain(|arn, _| listed.contains(arn));
        index.own.retain(|arn, own| listed.contains(arn) || own.is_fresh());
        for own in index.own.values_mut().filter(|own| !own.is_fresh()) {
            own.detail = None;
            own.records_written = false;
        }
        self.learn(index, &all).await?;
        index.listed = Some(Instant::now());
        Ok(())
    }

    async fn learn(&self, index: &mut CertificateIndex, certificates: &[Certificate]) -> Result<(), Error> {
        let arns = certificates.iter().map(|certificate| certificate.arn.clone());
        let new: Vec<_> = arns.filter(|arn| !index.own.contains_key(arn) && !index.others.contains_key(arn)).collect();
        for (arn, tags) in self.aws.certificate_tags(&new).await? {
            let stack = StackId::from_tags(&tags, &self.cluster);
            match stack.and_then(|stack| Some((tags.get(&stack.resource_tag())?.clone(), stack))) {
                Some((resource, stack)) => {
                    index.own.insert(arn, OwnCertificate::new(stack, resource));
                }
                None => {
                    let stack = tags.get(CLUSTER_TAG).and_then(|cluster| StackId::from_tags(&tags, cluster));
                    index.others.insert(arn, stack.is_some());
                }
            }
        }
        Ok(())
    }
}
