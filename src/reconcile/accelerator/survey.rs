//! Everything up to the plan. It only reads.

use lbc_aws::{Accelerator, Aws, Error};
use lbc_core::accelerator::{
    AcceleratorStep, EndpointResolver, LiveAccelerator, LiveListener, build, endpoint_to_discover, is_owned_by, plan,
    plan_deletion,
};
use lbc_core::annotations::own;
use lbc_core::cluster::{GlobalAccelerator, Object};
use lbc_core::diagnostic::{Code, Diagnostic, Field};
use lbc_core::settings::Settings;

use crate::runtime::is_wanted;

#[derive(Default)]
pub struct Survey {
    pub live: Option<Accelerator>,
    pub steps: Vec<AcceleratorStep>,
    /// With an error among them there are no steps.
    pub diagnostics: Vec<Diagnostic>,
}

/// `endpoints` is what [`EndpointResolver::locate`] found for this object.
pub async fn survey(
    object: &GlobalAccelerator,
    mut endpoints: EndpointResolver,
    settings: &Settings,
    aws: &Aws,
) -> Result<Survey, Error> {
    let live = observe(object, settings, aws).await?;
    let mut survey = Survey { live: live.as_ref().map(|live| live.accelerator.clone()), ..Survey::default() };
    if let Some(hold) = hold(object) {
        survey.diagnostics.push(hold);
    } else if object.meta.is_deleting() {
        survey.steps = live.as_ref().map(plan_deletion).unwrap_or_default();
    } else {
        let unwatched = |namespace: &str| settings.watch_namespace.as_deref().is_some_and(|only| only != namespace);
        endpoints.distrust(|kind, namespace| !is_wanted(kind, settings) || unwatched(namespace));
        if endpoints.name_objects() {
            endpoints.balancers = aws.load_balancers().await?;
        }
        if let Some(arn) = endpoint_to_discover(&object.spec).and_then(|only| endpoints.arn_of(only, &object.meta)) {
            endpoints.listeners = aws.listeners(&arn).await?;
        }
        let (desired, diagnostics) = build(object, &endpoints, settings, aws.region());
        survey.diagnostics = diagnostics;
        survey.diagnostics.extend(survey.live.as_ref().and_then(|live| other_addresses(object, live)));
        let external_tags = &settings.external_managed_tags;
        survey.steps =
            desired.map(|desired| plan(&desired, live.as_ref(), &endpoints, external_tags)).unwrap_or_default();
    }
    Ok(survey)
}

/// Why nothing may be written. A switch that cannot be read counts as an error, so that it destroys nothing.
fn hold(object: &GlobalAccelerator) -> Option<Diagnostic> {
    let reader = lbc_core::annotations::Reader::new(object.object_ref(), &object.meta.annotations);
    let paused = reader.get(own::PAUSED).or(false);
    let retained = reader.get(own::RETAIN).or(false);
    if retained && object.meta.is_deleting() {
        let fix = "create an object of the same name to take it up again, or delete it in AWS";
        reader.report(Code::Retained, own::RETAIN, "the accelerator stays in AWS", fix);
    } else if paused {
        reader.report(Code::Paused, own::PAUSED, "the accelerator is left as it is", "remove the annotation to go on");
    }
    reader.finish().into_iter().next()
}

fn other_addresses(object: &GlobalAccelerator, live: &Accelerator) -> Option<Diagnostic> {
    let has = |address: &&String| live.addresses.values().flatten().any(|own| own == *address);
    let missing = object.spec.ip_addresses.iter().flatten().find(|address| !has(address))?;
    let cause =
        format!("the accelerator does not have the address {missing:?}, and addresses are set at creation only");
    let fix = "create another GlobalAccelerator with these addresses";
    Some(Diagnostic::new(Code::NotApplied, &object.object_ref(), Field::Path("spec.ipAddresses".into()), cause, fix))
}

/// Tags decide: the status can be lost in a crash, or be a copy from another cluster.
async fn observe(object: &GlobalAccelerator, settings: &Settings, aws: &Aws) -> Result<Option<LiveAccelerator>, Error> {
    let recorded = object.status.as_ref().and_then(|status| status.accelerator_arn.as_ref());
    let mut all = aws.accelerators().await?;
    all.sort_by_key(|accelerator| Some(&accelerator.arn) != recorded);
    for accelerator in all {
        let tags = aws.accelerator_tags(&accelerator.arn).await?.unwrap_or_default();
        if is_owned_by(&tags, Some(&accelerator.arn) == recorded, &object.meta, &settings.cluster_name, aws.region()) {
            let mut listeners = Vec::new();
            for listener in aws.accelerator_listeners(&accelerator.arn).await? {
                listeners.push(LiveListener { groups: aws.endpoint_groups(&listener.arn).await?, listener });
            }
            return Ok(Some(LiveAccelerator { accelerator, tags, listeners }));
        }
    }
    Ok(None)
}
