//! Answers to what builds ask, shared between stacks for as long as each can be trusted.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::{BoxFuture, FutureExt, join_all};
use lbc_aws::Aws;
use lbc_core::facts::{Fact, Facts, Live, Question, Unavailable};
use lbc_core::managed_certificate::WantedCertificate;
use lbc_core::settings::Settings;

use super::acm::Certificates;
use crate::runtime::{self, ApiError, lock};

/// Answers the questions whose answers stacks do not share.
pub trait FactSources: Sync {
    fn secret<'a>(
        &'a self,
        namespace: &'a str,
        name: &'a str,
    ) -> BoxFuture<'a, Result<Option<Arc<runtime::SecretContents>>, ApiError>>;

    /// The ARN of a managed certificate, which is made if need be.
    fn certificate<'a>(&'a self, wanted: &'a WantedCertificate) -> BoxFuture<'a, Result<String, Unavailable>>;

    /// The answer to a question about writes that were only recorded, of which AWS knows nothing.
    fn recorded(&self, question: &Question) -> Option<Fact>;
}

/// What a build has asked for.
#[derive(Default)]
pub struct UsedFacts {
    pub secrets: Vec<(String, String)>,
    /// The resource tags of managed certificates.
    pub certificates: BTreeSet<String>,
}

impl UsedFacts {
    fn of(facts: &Facts) -> Self {
        let mut used = Self::default();
        for question in facts.answered() {
            match question {
                Question::Secret { namespace, name } => used.secrets.push((namespace.clone(), name.clone())),
                Question::ManagedCertificate(wanted) => {
                    used.certificates.insert(wanted.resource.clone());
                }
                _ => {}
            }
        }
        used
    }
}

/// An answer with its expiry. Whoever holds the lock is fetching it, and the others wait for that.
type CachedFact = Arc<tokio::sync::Mutex<Option<(Fact, Instant)>>>;

pub struct FactCache {
    aws: Aws,
    vpc_id: String,
    /// Whether discovery needs to know who has issued each certificate.
    needs_authorities: bool,
    required_secrets_label: Option<(String, String)>,
    certificates: Arc<Certificates>,
    answers: Mutex<BTreeMap<Question, CachedFact>>,
}

fn lifetime(question: &Question, fact: &Fact) -> Duration {
    Duration::from_secs(match (question, fact) {
        // Something that is missing is usually about to be created.
        (_, Fact::Ids(ids)) if ids.is_empty() => 1,
        _ if goes_by_tags(question) => 2,
        // The controller's own writes change these.
        (Question::AttachedWebAcl(_) | Question::AttachedClassicWebAcl(_) | Question::AttachedCertificates(_), _) => 0,
        (Question::Zones, _) => 3600,
        (Question::Vpc, _) => 300,
        _ => 60,
    })
}

/// People retag these and edit the manifest in one go, so only a burst of builds shares an answer.
fn goes_by_tags(question: &Question) -> bool {
    matches!(question, Question::Subnets | Question::RouteTables | Question::SecurityGroup(_) | Question::Inbound(_))
}

impl FactCache {
    pub(super) fn new(aws: &Aws, vpc_id: &str, settings: &Settings, certificates: Arc<Certificates>) -> Self {
        Self {
            aws: aws.clone(),
            vpc_id: vpc_id.into(),
            needs_authorities: !settings.allowed_certificate_authority_arns.is_empty(),
            required_secrets_label: settings.required_secrets_label.clone(),
            certificates,
            answers: Mutex::default(),
        }
    }

    /// Builds until nothing is left to ask. Without `sources`, there are no Secrets and no managed certificates.
    pub async fn build<T>(
        &self,
        live: Live,
        sources: Option<&dyn FactSources>,
        build: impl Fn(&Facts) -> T,
    ) -> (T, UsedFacts) {
        let mut facts = Facts::new(&self.vpc_id, live);
        loop {
            let built = build(&facts);
            let open = facts.take_open_questions();
            if open.is_empty() {
                return (built, UsedFacts::of(&facts));
            }
            let answers = join_all(open.iter().map(|question| self.answer(question, sources))).await;
            open.into_iter().zip(answers).for_each(|(question, answer)| facts.learn(question, answer));
        }
    }

    async fn answer(&self, question: &Question, sources: Option<&dyn FactSources>) -> Result<Fact, Unavailable> {
        if let Some(fact) = sources.and_then(|sources| sources.recorded(question)) {
            return Ok(fact);
        }
        let ask = || self.ask(question, sources).boxed();
        // These have caches of their own, which know when they change.
        if matches!(question, Question::Secret { .. } | Question::ManagedCertificate(_)) {
            return ask().await;
        }
        let entry = {
            let mut cache = lock(&self.answers);
            let expired =
                |answer: &Option<(Fact, Instant)>| answer.as_ref().is_none_or(|(_, until)| *until <= Instant::now());
            cache.retain(|_, entry| {
                Arc::strong_count(entry) > 1 || entry.try_lock().is_ok_and(|answer| !expired(&answer))
            });
            cache.entry(question.clone()).or_default().clone()
        };
        let mut answer = entry.lock().await;
        if let Some((fact, _)) = answer.as_ref().filter(|(_, until)| *until > Instant::now()) {
            return Ok(fact.clone());
        }
        let fact = ask().await?;
        *answer = Some((fact.clone(), Instant::now() + lifetime(question, &fact)));
        Ok(fact)
    }

    async fn ask(&self, question: &Question, sources: Option<&dyn FactSources>) -> Result<Fact, Unavailable> {
        let aws = &self.aws;
        let vpc = &self.vpc_id;
        Ok(match question {
            Question::Vpc => Fact::Vpc(Arc::new(aws.vpc(vpc).await?.ok_or_else(|| {
                Unavailable::new(format!("AWS does not know {vpc}"), "check --aws-vpc-id and --aws-region")
            })?)),
            Question::Subnets => Fact::Subnets(aws.subnets(vpc).await?.into()),
            Question::Zones => Fact::Zones(aws.zones().await?.into()),
            Question::RouteTables => Fact::RouteTables(aws.route_tables(vpc).await?.into()),
            Question::Certificates => {
                let issued = aws.certificates(self.needs_authorities).await?;
                Fact::Certificates(self.certificates.discoverable(issued).await?.into())
            }
            Question::SecurityGroup(name) => {
                let names = std::slice::from_ref(name);
                let groups = if name.starts_with("sg-") {
                    aws.security_groups_by_id(names)
                } else {
                    aws.security_groups_named(vpc, names)
                };
                Fact::Ids(groups.await?.into_iter().map(|group| group.id).collect())
            }
            Question::Inbound(id) => {
                let groups = aws.security_groups_by_id(std::slice::from_ref(id)).await?;
                Fact::Permissions(
                    groups.into_iter().flat_map(|group| group.inbound).map(|rule| rule.permission).collect(),
                )
            }
            Question::AttachedWebAcl(arn) => Fact::Ids(aws.web_acl_of(arn).await?.into_iter().collect()),
            Question::AttachedClassicWebAcl(arn) => Fact::Ids(aws.classic_web_acl_of(arn).await?.into_iter().collect()),
            Question::AttachedCertificates(arn) => Fact::Ids(aws.listener_certificates(arn).await?),
            Question::TrustStore(name) => Fact::Ids(aws.trust_store_named(name).await?.into_iter().collect()),
            Question::WebAcl(name) => Fact::Ids(aws.web_acl_named(name).await?.into_iter().collect()),
            Question::TargetGroup(name) => {
                Fact::Ids(aws.target_group_named(name).await?.map(|one| one.arn).into_iter().collect())
            }
            Question::Secret { namespace, name } => match sources {
                Some(sources) => self.secret(namespace, name, sources).await?,
                None => Fact::Secret(None),
            },
            Question::ManagedCertificate(wanted) => match sources {
                Some(sources) => Fact::Ids(vec![sources.certificate(wanted).await?]),
                None => Fact::Ids(Vec::new()),
            },
        })
    }

    /// Makes sure that a build for an edit sees the tags as they were when it was made, or later.
    pub fn forget_tags_from_before(&self, edit: Instant) {
        lock(&self.answers).retain(|question, entry| {
            let is_older = |(fact, until): &(Fact, Instant)| *until < edit + lifetime(question, fact);
            !(goes_by_tags(question) && entry.try_lock().is_ok_and(|answer| answer.as_ref().is_some_and(is_older)))
        });
    }

    async fn secret(&self, namespace: &str, name: &str, sources: &dyn FactSources) -> Result<Fact, Unavailable> {
        let secret = sources.secret(namespace, name).await.map_err(|error| {
            Unavailable::new(
                format!("cannot read Secret {namespace}/{name}: {}", error.message),
                "give the controller's ServiceAccount get, list and watch on that Secret",
            )
        })?;
        let Some(secret) = secret else { return Ok(Fact::Secret(None)) };
        if let Some((key, value)) = &self.required_secrets_label
            && secret.labels.get(key) != Some(value)
        {
            let cause = format!("Secret {namespace}/{name} lacks the label that --required-secrets-label asks for");
            return Err(Unavailable::new(cause, format!("kubectl label secret -n {namespace} {name} {key}={value}")));
        }
        let text =
            |(key, bytes): (&String, &Vec<u8>)| (key.clone(), lbc_aws::Secret::new(String::from_utf8_lossy(bytes)));
        Ok(Fact::Secret(Some(secret.data.iter().map(text).collect())))
    }
}
