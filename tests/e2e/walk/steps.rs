//! The steps of a walk. Each can be taken in any world, so that any part of a walk is a walk too.

use serde::{Deserialize, Serialize};

use super::world::{
    Backend, Borrowed, Certificates, Flaw, Group, HTTPS, Host, Kind, Login, Name, Object, PORTS, Path, Sources, World,
};

/// One `kubectl apply`, and what befalls the controller meanwhile. An object that does not exist is created.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub object: Name,
    pub edits: Vec<Edit>,
    pub then: Then,
    /// AWS carries out the write of this number, and its reply is lost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lost_reply: Option<usize>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub lagging_reads: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub meddling: Option<Meddling>,
}

/// What the owners of the borrowed ALBs do to their own rules.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Meddling {
    /// Add a rule to each listener, just before the controller's first write.
    Add { priority: u64 },
    /// Remove the oldest rule of each listener that can be spared, at the same moment.
    Remove,
    /// Take the priority that the controller asks for, just before its call, this many times.
    Snatch(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Then {
    /// Wait until the controller has done what it can.
    Settle,
    /// Take the next step after this many writes.
    GoOnAfter(usize),
    /// Kill the controller before it hears of the write of this number. It starts again after the next step's edits.
    KillAfter(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Edit {
    Delete,
    Path(Path, Backend),
    RemovePath(Path),
    Host(Option<Host>),
    /// Takes on the shared settings of the group's members.
    Group(Option<Group>),
    /// Takes on the settings of the load balancer's owner.
    Borrow(Option<Borrowed>),
    Ports(Vec<u16>),
    Certificates(Certificates),
    Login(Option<Login>),
    InstanceTargets(bool),
    Tuned(bool),
    Pack(bool),
    PreserveClientIp(Option<bool>),
    EndsTls(bool),
    OtherTargetPort(bool),
    /// Counts only in the step that creates the Service, since AWS cannot change it.
    WithoutSecurityGroups,
    // These five go into the neighbours' manifests too.
    Internal(bool),
    Sources(Sources),
    OwnSecurityGroup(bool),
    SslRedirect(bool),
    MutualTls(bool),
    /// States sources without asking the neighbours.
    DisputeSources(Sources),
    Flaw(Flaw),
    /// Brings or takes the crowd, and with it `aws-lbc/max-load-balancers`.
    Crowd(bool),
    /// Undoes whatever makes the object unsound.
    Mend,
}

impl World {
    pub fn after(&self, step: &Step) -> Self {
        let mut world = self.clone();
        world.unsettled.extend(self.objects.values().filter(|object| object.group.is_some()).cloned());
        if step.edits.contains(&Edit::Delete) {
            world.objects.remove(&step.object);
        } else {
            let is_new = !self.objects.contains_key(&step.object);
            let edits = step.edits.iter().filter(|edit| is_new || **edit != Edit::WithoutSecurityGroups);
            edits.for_each(|edit| world.edit(step.object, edit));
        }
        world.restate_what_leavers_stated();
        if step.then == Then::Settle && world.is_sound(Kind::Ingress) && world.is_sound(Kind::Service) {
            world.unsettled.clear();
        }
        world
    }

    pub fn mended(&self) -> Self {
        // Which load balancer a member has depends on the edits that led there.
        let mut world = Self { crowded: false, ..self.clone() };
        self.objects.keys().for_each(|name| world.edit(*name, &Edit::Mend));
        // How rules are packed depends on the edits that led there, so only unpacked ones compare with a clean run's.
        world.objects.values_mut().for_each(|object| object.packs = false);
        world
    }

    /// A redirect or security group that a member leaves behind stays in force, and has no value that turns it off. The
    /// remaining members have to state it before they can remove it.
    fn restate_what_leavers_stated(&mut self) {
        for old in &self.unsettled {
            if self.objects.get(&old.name).is_some_and(|now| now.group == old.group) {
                continue;
            }
            for member in self.objects.values_mut().filter(|member| member.shares_with(old)) {
                member.shared.own_security_group |= old.shared.own_security_group;
                member.shared.ssl_redirect |= old.shared.ssl_redirect;
                if member.shared.ssl_redirect {
                    add_https(member);
                }
            }
        }
    }

    fn edit(&mut self, name: Name, edit: &Edit) {
        let mut object = self.objects.remove(&name).unwrap_or_else(|| self.newcomer(name));
        let neighbours_have_https = self.neighbours(&object).all(Object::has_https);
        match edit.clone() {
            Edit::Delete => {}
            Edit::Path(path, backend) => drop(object.paths.insert(path, backend)),
            Edit::RemovePath(path) if object.paths.len() > 1 => drop(object.paths.remove(&path)),
            Edit::RemovePath(_) => {}
            Edit::Host(host) => object.host = host,
            Edit::Group(group) => {
                object.group = group;
                object.borrowed = None;
                let of_the_group =
                    self.neighbours(&object).next().map(|member| member.shared_beside(object.shared.sources));
                object.shared = of_the_group.unwrap_or(object.shared);
            }
            Edit::Borrow(borrowed) => {
                object.group = None;
                object.borrowed = borrowed;
                agree_with_the_owner(&mut object);
            }
            Edit::Ports(ports) => {
                object.shared.ssl_redirect &= ports.contains(&HTTPS);
                object.ports = ports;
            }
            Edit::Certificates(certificates) => object.certificates = certificates,
            Edit::Login(login) => object.login = login,
            Edit::InstanceTargets(on) => object.instance_targets = on,
            Edit::Tuned(on) => object.tuned = on,
            Edit::Pack(on) => object.packs = on,
            Edit::PreserveClientIp(value) => object.preserve_client_ip = value,
            Edit::EndsTls(on) => object.ends_tls = on,
            Edit::OtherTargetPort(on) => object.other_target_port = on,
            Edit::WithoutSecurityGroups => object.without_security_groups = true,
            Edit::Internal(on) => object.shared.internal = on,
            Edit::Sources(sources) | Edit::DisputeSources(sources) => object.shared.sources = sources,
            Edit::OwnSecurityGroup(on) => object.shared.own_security_group = on,
            // The redirect is the whole group's, and would leave a member without HTTPS no route.
            Edit::SslRedirect(on) => object.shared.ssl_redirect = on && neighbours_have_https,
            Edit::MutualTls(on) => object.shared.mutual_tls = on,
            Edit::Flaw(flaw) => object.flaw = Some(flaw),
            Edit::Crowd(on) => self.crowded = on,
            Edit::Mend => mend(&mut object),
        }
        // An NLB has security groups for all its Services, or for none.
        object.group.take_if(|_| object.without_security_groups);
        let rival = self.neighbours(&object).find(|other| object.clashes_with(other)).map(|other| other.ports.clone());
        if let Some(taken) = rival.filter(|_| *edit == Edit::Mend) {
            object.ports = PORTS.into_iter().filter(|port| !taken.contains(port)).take(1).collect();
        }
        // A default backend alone would leave it without a route.
        if object.borrowed.is_some() && object.paths.keys().eq([&Path::DefaultBackend]) {
            object.paths.insert(Path::Top, Backend::Blue);
        }
        object.shared.own_security_group &= !object.without_security_groups;
        if object.shared.ssl_redirect {
            add_https(&mut object);
        }
        for neighbour in self.objects.values_mut().filter(|other| other.shares_with(&object)) {
            follow(neighbour, &object, edit);
        }
        self.objects.insert(name, object);
    }

    fn newcomer(&self, name: Name) -> Object {
        let mut object = Object::new(name);
        if let Some(neighbour) = self.neighbours(&Object::new(name)).next() {
            copy_gateway(&mut object, neighbour);
        }
        object
    }
}

fn add_https(object: &mut Object) {
    if !object.has_https() {
        object.ports.push(HTTPS);
    }
}

fn agree_with_the_owner(object: &mut Object) {
    object.shared = object.borrowed.map_or(object.shared, |borrowed| borrowed.shared(object.shared.ssl_redirect));
}

fn mend(object: &mut Object) {
    object.flaw = None;
    agree_with_the_owner(object);
    if !object.has_its_ports() {
        object.ports = vec![80];
    }
    object.paths.values_mut().filter(|backend| backend.pods().is_empty()).for_each(|backend| *backend = Backend::Green);
    if !object.has_https() {
        object.login = None;
    }
    if !object.can_enforce_sources() {
        object.preserve_client_ip = Some(true);
    }
}

fn follow(neighbour: &mut Object, edited: &Object, edit: &Edit) {
    if neighbour.name.kind() == Kind::HttpRoute {
        return copy_gateway(neighbour, edited);
    }
    let own_sources = neighbour.shared.sources;
    neighbour.shared = edited.shared;
    let takes_sources = match edited.name.kind() {
        Kind::Service => !edited.has_its_own_sources(),
        _ => matches!(edit, Edit::Sources(_) | Edit::Mend),
    };
    if !takes_sources {
        neighbour.shared.sources = own_sources;
    }
}

/// What a route has from its Gateway.
fn copy_gateway(route: &mut Object, from: &Object) {
    route.borrowed = from.borrowed;
    route.shared = from.shared;
    route.ports = from.ports.clone();
    route.certificates = from.certificates;
    route.instance_targets = from.instance_targets;
    route.tuned = from.tuned;
}
