//! The inventory of managed certificates. ACM cannot search by tag, so each certificate's tags are read once.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use lbc_aws::{Aws, Certificate, CertificateBundle, CertificateDetail, Error, ErrorKind, Operation, Tags};
use lbc_core::facts::Unavailable;
use lbc_core::managed_certificate::{Source, Wanted};
use lbc_core::model::{CLUSTER_TAG, StackId};
use lbc_core::plan::ChangeKind;
use lbc_core::settings::{Gate, Settings};

use super::PlannedCertificate;
use crate::runtime::lock;

/// How long a certificate that we made may be missing from AWS's answers.
const READ_LAG: Duration = Duration::from_secs(120);

pub struct Certificates {
    pub(super) aws: Aws,
    pub(super) cluster: String,
    pub(super) enabled: bool,
    max_age: Duration,
    /// Held across calls, so that two stacks never decide about one validation record at once.
    pub(super) inventory: tokio::sync::Mutex<Inventory>,
    /// Where nothing may be written: what would have been.
    planned: Option<Mutex<Vec<PlannedCertificate>>>,
}

#[derive(Default)]
pub(super) struct Inventory {
    pub listed: Option<Instant>,
    /// This cluster's, by ARN.
    pub own: BTreeMap<String, Own>,
    /// Everyone else's, and whether another cluster's controller manages it.
    others: BTreeMap<String, bool>,
}

pub(super) struct Own {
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

impl Own {
    fn new(stack: StackId, resource: String) -> Self {
        Self { stack, resource, detail: None, chosen: false, made: None, records_written: false, imported: None }
    }

    pub fn is_fresh(&self) -> bool {
        self.made.is_some_and(|at| at.elapsed() < READ_LAG)
    }
}

impl Inventory {
    /// The ARNs of the stack's certificates with this resource tag, the chosen one first.
    pub fn candidates(&self, stack: &StackId, resource: &str) -> Vec<String> {
        let mut found: Vec<_> =
            self.own.iter().filter(|(_, own)| own.stack == *stack && own.resource == resource).collect();
        found.sort_by_key(|(_, own)| !own.chosen);
        found.into_iter().map(|(arn, _)| arn.clone()).collect()
    }

    /// Makes this the current certificate for `wanted`, and enters it if it is new.
    pub fn choose(&mut self, stack: &StackId, wanted: &Wanted, arn: &str) -> &mut Own {
        for own in self.own.values_mut().filter(|own| own.stack == *stack && own.resource == wanted.resource) {
            own.chosen = false;
        }
        let made = || Own { made: Some(Instant::now()), ..Own::new(stack.clone(), wanted.resource.clone()) };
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
            inventory: Default::default(),
            planned: None,
        }
    }

    /// Writes nothing, and answers as if each write had succeeded at once.
    pub fn rehearsing(self) -> Self {
        Self { planned: Some(Mutex::default()), ..self }
    }

    pub fn take_rehearsed(&self, stack: &StackId) -> Vec<PlannedCertificate> {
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
            Some(all) => lock(all).push(PlannedCertificate::new(stack, (change, operation), resource, cause)),
            None => tracing::info!(%stack, %operation, resource, cause, "changing a certificate"),
        }
        self.planned.is_none()
    }

    /// The ARN of the certificate, once a listener can use it.
    pub async fn provide(&self, stack: &StackId, wanted: &Wanted) -> Result<String, Unavailable> {
        let mut inventory = self.inventory.lock().await;
        self.refresh(&mut inventory).await?;
        match &wanted.source {
            Source::Requested { names, authority_arn } => {
                self.request(&mut inventory, stack, wanted, names, authority_arn.as_deref()).await
            }
            Source::Imported(material) => Ok(self.import(&mut inventory, stack, wanted, material).await?),
        }
    }

    /// Takes the managed ones out: a listener that had discovered one would keep its owner from deleting it.
    pub async fn discoverable(&self, mut issued: Vec<Certificate>) -> Result<Vec<Certificate>, Error> {
        if self.enabled {
            let mut inventory = self.inventory.lock().await;
            match self.learn(&mut inventory, &issued).await {
                // Without this permission nothing can have been made.
                Err(error) if error.is(ErrorKind::Denied) => {}
                learnt => learnt?,
            }
            issued.retain(|one| !inventory.own.contains_key(&one.arn) && inventory.others.get(&one.arn) != Some(&true));
        }
        Ok(issued)
    }

    pub(super) fn tags(&self, stack: &StackId, wanted: &Wanted) -> Tags {
        wanted.tags.clone().into_iter().chain(stack.tracking_tags(&self.cluster, &wanted.resource)).collect()
    }

    /// `None` if AWS does not know it, or not yet.
    pub(super) async fn detail(&self, inventory: &Inventory, arn: &str) -> Result<Option<CertificateDetail>, Error> {
        match inventory.own.get(arn).and_then(|own| own.detail.clone()) {
            Some(known) => Ok(Some(known)),
            None => self.aws.certificate(arn).await,
        }
    }

    pub(super) async fn refresh(&self, inventory: &mut Inventory) -> Result<(), Error> {
        if inventory.listed.is_some_and(|at| at.elapsed() < self.max_age) {
            return Ok(());
        }
        let all = self.aws.all_certificates().await?;
        let listed: std::collections::BTreeSet<_> = all.iter().map(|certificate| &certificate.arn).collect();
        inventory.others.retain(|arn, _| listed.contains(arn));
        inventory.own.retain(|arn, own| listed.contains(arn) || own.is_fresh());
        for own in inventory.own.values_mut().filter(|own| !own.is_fresh()) {
            (own.detail, own.records_written) = (None, false);
        }
        self.learn(inventory, &all).await?;
        inventory.listed = Some(Instant::now());
        Ok(())
    }

    async fn learn(&self, inventory: &mut Inventory, certificates: &[Certificate]) -> Result<(), Error> {
        let arns = certificates.iter().map(|certificate| certificate.arn.clone());
        let new: Vec<_> =
            arns.filter(|arn| !inventory.own.contains_key(arn) && !inventory.others.contains_key(arn)).collect();
        for (arn, tags) in self.aws.certificate_tags(&new).await? {
            let stack = StackId::from_tags(&tags, &self.cluster);
            match stack.and_then(|stack| Some((tags.get(&stack.resource_tag())?.clone(), stack))) {
                Some((resource, stack)) => drop(inventory.own.insert(arn, Own::new(stack, resource))),
                None => {
                    let stack = tags.get(CLUSTER_TAG).and_then(|cluster| StackId::from_tags(&tags, cluster));
                    inventory.others.insert(arn, stack.is_some());
                }
            }
        }
        Ok(())
    }
}
