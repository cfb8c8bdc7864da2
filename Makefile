# Every cargo command builds the same workspace members: another set would compile the EC2 SDK again.
CARGO ?= cargo
TARGET := $(or $(CARGO_TARGET_DIR),target)
BINARY := aws-load-balancer-controller
SANDBOX := $(TARGET)/debug/sandbox
DEBUG := --controller $(TARGET)/debug/$(BINARY)

.PHONY: help build demo sandbox unit test walk bench bench-group test-upgrade conformance test-moto test-terraform test-aws

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "make %-14s %s\n", $$1, $$2 }' Makefile

build: ## Build the controller and the sandbox
	$(CARGO) build --locked

demo: build ## Take the examples from creation to deletion, in a local cluster and a local AWS
	$(SANDBOX) demo $(DEBUG) $(ARGS)

sandbox: build ## Keep that cluster and that AWS running, until Ctrl-C
	$(SANDBOX) up $(DEBUG) --flag=--dns-delay=2m $(ARGS)

# The one exception to the rule above. These packages do not depend on the SDK, so its build stays as it is.
unit: ## Run the golden, planner and property tests, without compiling the AWS SDK
	$(CARGO) test --locked --no-fail-fast --package lbc-core --package lbc-aws-types $(ARGS)

# End-to-end tests mostly wait, so more of them run at once than a small machine has cores.
test: export RUST_TEST_THREADS ?= 4
test: ## Run the unit, golden, property and end-to-end tests
	$(CARGO) test --locked --no-fail-fast $(ARGS)

SEEDS ?= 1-200
walk: export WALK_SEEDS := $(SEEDS)
walk: export WALK_JOBS ?= 8
walk: ## Search for faults with random edits, kills, lost replies and lagging reads [SEEDS=1-200]
	$(CARGO) test --locked --test e2e walk:: -- --nocapture

CONTROLLER ?= $(TARGET)/release/$(BINARY)
SCALE ?= 1
SOAK ?= 0
bench: ## Measure a controller on a fleet [CONTROLLER=path SCALE=1 SOAK=minutes]
	$(CARGO) build --locked --release
	$(TARGET)/release/sandbox bench --controller $(CONTROLLER) --scale $(SCALE) --soak $(SOAK) $(ARGS)

bench-group: ## Measure a controller on one group of 100 and of 1,000 Ingresses [CONTROLLER=path]
	$(CARGO) build --locked --release
	$(TARGET)/release/sandbox bench-group --controller $(CONTROLLER) $(ARGS)

test-upgrade: export UPGRADE_CHART := $(FROM_CHART)
test-upgrade: export UPGRADE_CONTROLLER := $(FROM_CONTROLLER)
test-upgrade: ## Upgrade from upstream or an earlier release, and roll back [FROM_CHART=folder FROM_CONTROLLER=path]
	$(if $(and $(FROM_CHART),$(FROM_CONTROLLER)),,$(error give both FROM_CHART and FROM_CONTROLLER))
	$(CARGO) test --locked --test e2e chart::upgrade -- --nocapture

GO ?= go
SUITE := $(abspath $(TARGET))/conformance
conformance: build ## Run the Gateway API project's conformance suite in the sandbox (needs Go)
	$(GO) -C tests/conformance test -c -o $(SUITE)
	$(SANDBOX) up $(DEBUG) --flag=--default-target-type=ip --flag=--handover-delay=0s --flag=--dns-delay=0s \
		--flag=--feature-gates=ImportCertificates=true \
		--policy iam_policy.json --policy iam/optional/certificate-import.json \
		--apply "$$($(GO) -C tests/conformance list -m -f '{{.Dir}}' sigs.k8s.io/gateway-api)/config/crd/standard" \
		-- $(SUITE) -test.v $(ARGS)

test-moto: build ## Test against moto's emulation of AWS (needs Python)
	$(SANDBOX) test-moto $(DEBUG) $(ARGS)

test-terraform: build ## Test that OpenTofu's plan for a borrowed ALB stays empty (needs tofu and the AWS provider)
	$(SANDBOX) test-terraform $(DEBUG) $(ARGS)

test-aws: build ## Test against the current kube context and AWS account, after asking (needs the AWS CLI)
	$(SANDBOX) test-aws $(ARGS)
