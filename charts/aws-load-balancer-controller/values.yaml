# Every value of upstream's chart has the same name and meaning here. Those marked "new" are additions.

# ---- The cluster

# Required. It goes into the tags and names of AWS resources, so never change it.
# This, region and vpcId may hold templates.
clusterName:
# Both are found from a Node when left empty.
region:
vpcId:
# Use the one VPC that has all these tags.
vpcTags: {}
# New: makes this a second release beside the controller in charge, which only reports what it would change. It gets
# one pod and read-only roles, and no webhooks, certificate or IngressClass. See docs/guides/migration.md.
observeOnly: false

image:
  # No image is published yet, so this is required: docs/guides/install.md shows how to push one, whose name goes here.
  repository: ""
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# ---- Identity and permissions

serviceAccount:
  create: true
  # The release's full name if empty.
  name:
  # For IRSA: eks.amazonaws.com/role-arn. May hold templates.
  annotations: {}
  automountServiceAccountToken: true
  imagePullSecrets:
rbac:
  create: true
  # New: with create, an admission policy limits the controller to its own ConfigMaps and Secret, and to the CA bundles.
  confine: true
  # New: without create, says that your roles let the controller issue the webhooks' certificate. See docs/guides/install.md.
  coversCertificate: false
# Secrets are needed only for OIDC and for the ImportCertificates gate. By default none of yours can be read.
clusterSecretsPermissions:
  allowAllSecrets: false
  # New: allow reading them in these namespaces only.
  namespaces: []
# A Secret with the keys key_id and access_key, where neither Pod Identity nor IRSA is available.
envSecretName:

# ---- The IngressClass

createIngressClassResource: true
# Its name, and the value of the kubernetes.io/ingress.class annotation that is served.
ingressClass: alb
ingressClassConfig:
  # Give it to Ingresses that name no class.
  default: false
ingressClassParams:
  create: true
  # The class's name if empty.
  name:
  spec: {}
# New: also serve the classes and kinds of EKS Auto Mode, and install their CRDs, which an uninstall leaves in place.
# Keep it off on a real Auto Mode cluster.
enableAutoModeAPI: false

# ---- The controller's flags
# An empty value leaves the flag's default. docs/reference/configuration.md explains each flag, and templates/_flags.tpl pairs
# them with these names.

controllerConfig:
  # Such as {EnhancedDefaultBehavior: true}.
  featureGates: {}
logLevel:
# Also narrows the webhooks and the roles to that namespace, which must exist.
watchNamespace:
syncPeriod:
metricsBindAddr: ""
webhookBindPort:

# A string: SERVICE=URL,SERVICE=URL
awsApiEndpoints:
# A list of SERVICE:REGEX=RATE:BURST
awsApiThrottle:
awsMaxRetries:

defaultTags: {}
externalManagedTags: []
defaultTargetType: instance
defaultLoadBalancerScheme:
defaultSSLPolicy:
loadBalancerClass:
# New.
handoverDelay:
# New: how long an old address keeps serving after it has changed.
dnsDelay:
# New: how long a change waits for healthy targets before traffic moves regardless. If empty, it waits for good.
handoverTimeout:
lbStabilizationMonitorInterval:
enableShield:
enableWaf:
enableWafv2:
certDiscovery:
  # A string: ARN,ARN
  allowedCertificateAuthorityARNs: ""
certManagement:
  defaultPCAARN:

enableBackendSecurityGroup:
backendSecurityGroup:
enableManageBackendSecurityGroupRules:
disableRestrictedSecurityGroupRules:
# A string: key=value,key=value
serviceTargetENISGTags:

disableIngressClassAnnotation:
disableIngressGroupNameAnnotation:
tolerateNonExistentBackendService:
tolerateNonExistentBackendAction:

# EndpointSlices are always used. Unless this is true, the role lets upstream's pods read Endpoints during a migration.
enableEndpointSlices:
enablePodReadinessGateInject:
maxTargetsPerTargetGroup:
targetgroupbindingRequeueDuration:

ingressMaxConcurrentReconciles:
serviceMaxConcurrentReconciles:
targetgroupbindingMaxConcurrentReconciles:
albGatewayMaxConcurrentReconciles:
nlbGatewayMaxConcurrentReconciles:
globalAcceleratorMaxConcurrentReconciles:
targetgroupbindingMaxExponentialBackoffDelay:
globalAcceleratorMaxExponentialBackoffDelay:

# New: further flags, written out, such as --required-secrets-label=oidc=true.
extraArgs: []

# ---- Webhooks

# Give new LoadBalancer Services without a class to this controller.
enableServiceMutatorWebhook: true
serviceMutatorWebhookConfig:
  failurePolicy: Fail
  # UPDATE only puts back a class that a replacement of the Service left out.
  operations: [CREATE, UPDATE]
  objectSelector:
    matchExpressions: []
    matchLabels: {}
  # A list of match expressions.
  namespaceSelectors:

podMutatorWebhookConfig:
  # With Fail, no pod starts without its readiness gates, and none starts in those namespaces while the controller is down.
  failurePolicy: Ignore
# Match expressions that choose the namespaces for readiness gates and QUIC server IDs, instead of the usual labels.
webhookNamespaceSelectors:
# Narrows those two webhooks to some pods.
objectSelector:
  matchExpressions:
  matchLabels:

webhookConfig:
  disableIngressValidation:
  # Spelt as upstream spells it.
  ingressValdationFailurePolicy: Fail
  ingressValidationObjectSelector:
    matchExpressions:
    matchLabels:
  ingressValidationNamespaceSelector:
    matchExpressions:
    matchLabels:

# The controller issues and rotates the webhooks' certificate, unless one of the next two is chosen.
# Your own, as PEM. Give all three.
webhookTLS:
  caCert:
  cert:
  key:
  # New: for a migration under Argo CD, the ca.crt of the Secret that exists, in base64. See docs/guides/migration.md.
  existingCABundle:
# One from cert-manager.
enableCertManager: false
certManager:
  # An issuer of yours. If empty, the chart makes a self-signed root.
  issuerRef:
  duration: 8760h0m0s
  renewBefore: 720h0m0s
  revisionHistoryLimit:
  # cert-manager's spec.privateKey for both certificates, such as {algorithm: ECDSA, size: 256}.
  privateKey: {}
  rootCert:
    duration: 43800h0m0s
    # If empty, the root is named by a URI.
    commonName: ca.webhook.aws-load-balancer-controller
cluster:
  # The suffix of one of the names in cert-manager's certificate.
  dnsDomain: cluster.local
# Has no effect: an upgrade always keeps the certificate.
keepTLSSecret: false

# ---- The Deployment

replicaCount: 2
revisionHistoryLimit: 10
updateStrategy: {}
# Such as {maxUnavailable: 1} or {minAvailable: 50%}. Applied only with more than one replica.
podDisruptionBudget: {}
# Only the leader reconciles, so more replicas only add webhook capacity.
autoscaling:
  enabled: false
  minReplicas: 1
  maxReplicas: 5
  targetCPUUtilizationPercentage: 80
  autoscaleBehavior: {}
# Annotations of the HorizontalPodAutoscaler.
annotations: {}

# If empty, requests of 50m and 96Mi. They are not merged into yours, whose limits might be lower.
resources: {}
podSecurityContext:
  fsGroup: 65534
  seccompProfile:
    type: RuntimeDefault
securityContext:
  runAsNonRoot: true
  readOnlyRootFilesystem: true
  allowPrivilegeEscalation: false
  capabilities:
    drop: [ALL]
livenessProbe:
  httpGet: {path: /healthz, port: 61779, scheme: HTTP}
  initialDelaySeconds: 30
  timeoutSeconds: 10
  failureThreshold: 2
readinessProbe:
  httpGet: {path: /readyz, port: 61779, scheme: HTTP}
  periodSeconds: 5
  timeoutSeconds: 4
  failureThreshold: 2
terminationGracePeriodSeconds: 10

priorityClassName: system-cluster-critical
runtimeClassName: ""
nodeSelector: {}
tolerations: []
topologySpreadConstraints: []
affinity: {}
# Where affinity is empty, prefer a different node for each replica.
configureDefaultAffinity: true
# Needed where the API server cannot reach pod addresses, as with overlay networks.
hostNetwork: false
dnsPolicy:

# A map of names to values.
env:
envFrom:
extraVolumes:
extraVolumeMounts:

# ---- Names and metadata

nameOverride: ""
fullnameOverride: ""
# Anything but helm leaves out the labels that name Helm and the chart.
creator: helm
additionalLabels: {}
podLabels: {}
podAnnotations: {}
deploymentAnnotations: {}
serviceAnnotations: {}

# ---- Monitoring

# For the Prometheus Operator. Without it the pods carry prometheus.io annotations.
serviceMonitor:
  enabled: false
  namespace:
  additionalLabels: {}
  interval: 1m
  scrapeTimeout:
  relabelings:
  metricRelabelings:
# New: monitoring/alerts.yaml as a PrometheusRule.
prometheusRule:
  enabled: false
  namespace:
  additionalLabels: {}
  # The job label of the controller's metrics. The release's name if empty, which is what the ServiceMonitor gives.
  job:
  # Where your copy of docs/ is served, for the alerts' runbook links.
  docsUrl: docs
# New: monitoring/dashboard.json in a ConfigMap, for Grafana's sidecar.
grafanaDashboard:
  enabled: false
  namespace:
  labels:
    grafana_dashboard: "1"
  annotations: {}
