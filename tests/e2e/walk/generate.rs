//! From a seed to its steps.

use fastrand::Rng;

use super::lenders::BAND;
use super::steps::{Edit, Meddling, Step, Then};
use super::world::{
    Backend, Borrowed, Certificates, Flaw, Group, Host, Kind, Login, Name, Object, Path, Sources, World,
};

const STEPS: usize = 10;

/// A walk keeps to a few objects, so that its edits meet each other.
const CASTS: [&[Name]; 8] = {
    use Name::*;
    [
        &[IngressC],
        &[IngressA, IngressC],
        &[IngressA, IngressC],
        &[IngressA, IngressB, IngressC],
        &[HttpRouteX, HttpRouteY],
        &[Service, SecondService],
        &[Service, IngressA],
        &[TcpRoute, HttpRouteX],
    ]
};

/// These borrow load balancers too. Routes rank after Ingresses there, so they keep away from the catch-alls of C.
const BORROWING_CASTS: [&[Name]; 4] = {
    use Name::*;
    [&[IngressA, IngressB, IngressC], &[IngressA, HttpRouteX, HttpRouteY], &[Service], &[TcpRoute, IngressC]]
};

pub fn steps(seed: u64) -> Vec<Step> {
    let index = seed as usize % (CASTS.len() + BORROWING_CASTS.len());
    let mut dice = Dice { rng: Rng::with_seed(seed), borrows: index >= CASTS.len() };
    let cast = [&CASTS[..], &BORROWING_CASTS].concat()[index];
    let mut steps: Vec<Step> = cast.iter().map(|name| dice.creation(*name)).collect();
    let mut world = steps.iter().fold(World::default(), |world, step| world.after(step));
    while steps.len() < cast.len() + STEPS {
        let step = dice.step(cast, &world);
        let next = world.after(&step);
        if next.objects != world.objects {
            steps.push(step);
            world = next;
        }
    }
    add_packing(&mut steps, seed);
    // A crowd takes a low quota, under which the owners of borrowed ALBs would have no room.
    if !dice.borrows {
        add_a_crowd(&mut steps, seed);
    }
    steps
}

/// Switches packing on and off along with the other edits. A second path to the same backend gives it rules to merge.
fn add_packing(steps: &mut [Step], seed: u64) {
    let mut dice = Dice { rng: Rng::with_seed(!seed), borrows: false };
    for step in steps.iter_mut().filter(|step| step.object.kind() == Kind::Ingress && step.edits != [Edit::Delete]) {
        let switch = match dice.rng.u8(..100) {
            0..25 => {
                vec![Edit::Pack(true), Edit::Path(Path::Deep, Backend::Blue), Edit::Path(Path::Top, Backend::Blue)]
            }
            25..45 => vec![Edit::Pack(true)],
            45..60 => vec![Edit::Pack(false)],
            _ => continue,
        };
        step.edits.splice(0..0, switch);
    }
}

/// In half of the walks, it comes with the first Ingress, and then goes and comes again at times.
fn add_a_crowd(steps: &mut [Step], seed: u64) {
    let mut rng = Rng::with_seed(seed.rotate_left(32));
    // The casts take turns by the seed, and each is to have walks of both kinds.
    let round = seed as usize / (CASTS.len() + BORROWING_CASTS.len());
    if (seed as usize + round).is_multiple_of(2) {
        return;
    }
    let edits = steps.iter_mut().filter(|step| step.object.kind() == Kind::Ingress && step.edits != [Edit::Delete]);
    for (index, step) in edits.enumerate() {
        if index == 0 || rng.u8(..100) < 40 {
            step.edits.insert(0, Edit::Crowd(index == 0 || rng.u8(..100) < 70));
        }
    }
}

struct Dice {
    rng: Rng,
    borrows: bool,
}

impl Dice {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn percent(&mut self, chance: u8) -> bool {
        self.rng.u8(..100) < chance
    }

    fn creation(&mut self, object: Name) -> Step {
        let mut edits: Vec<Edit> = (0..3).map(|_| self.setting(object)).collect();
        match object.kind() {
            Kind::Ingress if self.percent(70) => edits.push(Edit::Group(Some(Group::Red))),
            Kind::Service if object == Name::SecondService || self.percent(50) => {
                edits.push(Edit::Group(Some(Group::Red)))
            }
            Kind::Service if self.percent(60) => edits.push(Edit::WithoutSecurityGroups),
            _ => {}
        }
        if self.borrows && self.percent(75) {
            edits.push(self.borrow());
        }
        edits.push(Edit::Mend);
        Step { object, edits, then: Then::Settle, lost_reply: None, lagging_reads: false, meddling: self.meddling() }
    }

    fn step(&mut self, cast: &[Name], world: &World) -> Step {
        let unsound = world.objects.values().find(|object| !world.is_sound(object.name.kind()) && !object.is_sound());
        let clashes = |object: &&Object| world.neighbours(object).any(|other| object.clashes_with(other));
        let to_mend = unsound.or_else(|| world.objects.values().rfind(clashes)).filter(|_| self.percent(50));
        let object = to_mend.map_or_else(|| self.pick(cast), |object| object.name);
        let count = self.pick(&[1, 1, 2, 3]);
        let mut edits: Vec<Edit> = (0..count).map(|_| self.setting(object)).collect();
        if self.borrows && self.percent(30) {
            let is_attached = world.objects.get(&object).is_some_and(|object| object.borrowed.is_some());
            edits.push(if is_attached && self.rng.bool() { Edit::Borrow(None) } else { self.borrow() });
        }
        match self.rng.u8(..100) {
            _ if to_mend.is_some() => edits[0] = Edit::Mend,
            0..6 => edits = vec![Edit::Delete],
            6..26 => edits.extend(self.slip(object)),
            _ => {}
        }
        let then = match self.rng.u8(..100) {
            0..15 => Then::KillAfter(self.rng.usize(1..=6)),
            15..40 => Then::GoOnAfter(self.rng.usize(..=6)),
            _ => Then::Settle,
        };
        let lost_reply = self.percent(25).then(|| self.rng.usize(1..=5));
        Step { object, edits, then, lost_reply, lagging_reads: self.percent(30), meddling: self.meddling() }
    }

    fn borrow(&mut self) -> Edit {
        Edit::Borrow(Some(self.pick(&[Borrowed::Open, Borrowed::Open, Borrowed::Guarded])))
    }

    fn meddling(&mut self) -> Option<Meddling> {
        if !self.borrows || self.percent(50) {
            return None;
        }
        let priority = self.rng.u64(BAND.start() - 10..=BAND.end() + 10);
        let times = self.rng.usize(1..=2);
        Some(self.pick(&[Meddling::Add { priority }, Meddling::Remove, Meddling::Snatch(times)]))
    }

    fn path(&mut self, object: Name) -> Path {
        match object {
            // It ranks last in a group, so its catch-alls hide no neighbour.
            Name::IngressC => self.pick(&[Path::Deep, Path::Top, Path::Root, Path::DefaultBackend]),
            _ if object.kind().speaks_http() => self.pick(&[Path::Deep, Path::Top]),
            _ => Path::Top,
        }
    }

    /// An edit that is valid by itself.
    fn setting(&mut self, object: Name) -> Edit {
        let on = self.rng.bool();
        let backends = [Backend::Blue, Backend::Green, Backend::Green, Backend::Split];
        let ports = [vec![80], vec![443], vec![80, 443], vec![80, 443], vec![8080], vec![80, 8080]];
        let mut choices = vec![
            Edit::Path(self.path(object), self.pick(&backends)),
            Edit::Path(self.path(object), self.pick(&backends)),
            Edit::Ports(self.pick(&ports)),
            Edit::Ports(self.pick(&ports)),
            Edit::Sources(self.pick(&Sources::ALL)),
            Edit::Sources(self.pick(&Sources::ALL)),
            Edit::OwnSecurityGroup(on),
            Edit::Internal(on),
            Edit::InstanceTargets(on),
            Edit::Tuned(on),
        ];
        let both = [Certificates::WwwAndShop, Certificates::ShopAndWww];
        if object.kind().speaks_http() {
            choices.extend([
                Edit::RemovePath(self.path(object)),
                Edit::Host(self.pick(&[None, Some(Host::Www), Some(Host::Shop)])),
                Edit::Login(self.pick(&[None, None, Some(Login::Cognito), Some(Login::Oidc)])),
                Edit::MutualTls(on),
                Edit::Certificates(self.pick(&both)),
            ]);
        } else {
            choices.push(Edit::PreserveClientIp(self.pick(&[None, Some(false), Some(true)])));
        }
        let groups = [None, Some(Group::Red), Some(Group::Black)];
        match object.kind() {
            Kind::Ingress => choices.extend([
                Edit::Group(self.pick(&groups)),
                Edit::Group(self.pick(&groups)),
                Edit::SslRedirect(true),
                Edit::SslRedirect(on),
                Edit::Certificates(self.pick(&[Certificates::Www, Certificates::Shop, Certificates::Discovered])),
            ]),
            Kind::Service => {
                choices.extend([Edit::EndsTls(on), Edit::Certificates(self.pick(&both)), Edit::OtherTargetPort(on)]);
                // Two that swapped groups with the same port would each wait for the other's to be free.
                let groups = if object == Name::SecondService { &groups[..2] } else { &groups };
                choices.extend([Edit::Group(self.pick(groups)), Edit::Group(self.pick(groups))]);
            }
            Kind::HttpRoute | Kind::TcpRoute => {}
        }
        self.pick(&choices)
    }

    /// Edits that cannot be carried out, with what it takes for them to bite.
    fn slip(&mut self, object: Name) -> Vec<Edit> {
        use Flaw::*;
        let kind = object.kind();
        let mut choices: Vec<Vec<Edit>> = [InvalidValue, MistypedClass, MissingSecurityGroup, RefusedAttribute]
            .map(|flaw| vec![Edit::Flaw(flaw)])
            .into();
        let replacement = match kind {
            Kind::Ingress => Edit::Group(self.pick(&[None, Some(Group::Black)])),
            _ => Edit::Internal(self.rng.bool()),
        };
        choices.push(vec![replacement, Edit::Flaw(TakenName)]);
        // With a Service's selector it is Kubernetes that moves the traffic of node ports, at once.
        if kind != Kind::Service {
            choices.extend([Backend::Sick, Backend::Empty].map(|backend| vec![Edit::Path(self.path(object), backend)]));
        }
        let tls = match kind {
            Kind::Ingress if self.rng.bool() => Some(vec![Edit::SslRedirect(true)]),
            Kind::Ingress | Kind::HttpRoute => Some(vec![Edit::Ports(self.pick(&[vec![443], vec![80, 443]]))]),
            Kind::Service => Some(vec![Edit::EndsTls(true)]),
            Kind::TcpRoute => None,
        };
        for flaw in [MistypedCertificate, MistypedSecondCertificate, RefusedTlsPolicy] {
            choices.extend(tls.clone().map(|edits| [edits, vec![Edit::Flaw(flaw)]].concat()));
        }
        if kind.speaks_http() {
            choices.extend([MissingSecret, RefusedRule].map(|flaw| vec![Edit::Flaw(flaw)]));
        }
        if kind == Kind::Ingress {
            // Gateway API demands that a route answer 500 for a backend that does not exist.
            choices.push(vec![Edit::Path(self.path(object), Backend::Missing)]);
            choices.push(vec![Edit::Flaw(InvalidGroupName)]);
            choices.push(vec![Edit::DisputeSources(self.pick(&Sources::ALL))]);
        }
        self.pick(&choices)
    }
}
