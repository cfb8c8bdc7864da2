// Package conformance runs the Gateway API project's suite against the sandbox. Start it with `make conformance`.
package conformance

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gateway "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/gateway-api/conformance"
	"sigs.k8s.io/gateway-api/conformance/tests"
	"sigs.k8s.io/gateway-api/conformance/utils/roundtripper"
	"sigs.k8s.io/gateway-api/conformance/utils/suite"
	"sigs.k8s.io/gateway-api/pkg/features"
)

// The extended features of the HTTP profile that are tested. The core ones always are.
var extended = []features.FeatureName{
	features.SupportGatewayPort8080,
	features.SupportGatewayAddressEmpty,
	features.SupportGatewayHTTPListenerIsolation,
	features.SupportHTTPRouteDestinationPortMatching,
	features.SupportHTTPRouteMethodMatching,
	features.SupportHTTPRouteNamedRouteRule,
	features.SupportHTTPRouteParentRefPort,
	features.SupportHTTPRoutePortRedirect,
	features.SupportHTTPRouteSchemeRedirect,
	features.SupportListenerSet,
}

// docs/internals/conformance.md has the reason for each.
var skipped = []string{
	tests.HTTPRouteRequestHeaderModifier.ShortName,
	tests.HTTPRouteRedirectPortAndScheme.ShortName,
	tests.ListenerSetProtocolConflict.ShortName,
}

func TestConformance(t *testing.T) {
	dial := sandboxDialer(t)
	options := conformance.DefaultOptions(t)
	options.GatewayClassName = createClass(t, options.Client)
	options.ConformanceProfiles = []suite.ConformanceProfileName{suite.GatewayHTTPConformanceProfileName}
	options.SupportedFeatures = extended
	options.SkipTests = append(options.SkipTests, skipped...)
	// The sandbox goes away as a whole.
	options.CleanupBaseResources = false
	// The defaults allow for a cloud's minutes, and would only make a failure slow.
	options.TimeoutConfig.GatewayMustHaveAddress = time.Minute
	options.TimeoutConfig.GatewayMustHaveCondition = time.Minute
	options.TimeoutConfig.NamespacesMustBeReady = time.Minute
	options.RoundTripper = &roundtripper.DefaultRoundTripper{
		Debug:             options.Debug,
		TimeoutConfig:     options.TimeoutConfig,
		CustomDialContext: dial,
	}
	run, err := suite.NewConformanceTestSuite(options)
	check(t, err)

	// The suite counts a parallel test as passed before it has run, so the figures hold only if all of this passes.
	passed := t.Run("HTTP", func(t *testing.T) {
		run.Setup(t, tests.ConformanceTests)
		check(t, run.Run(t, tests.ConformanceTests))
	})
	if !passed {
		return
	}
	report, err := run.Report()
	check(t, err)
	for _, profile := range report.ProfileReports {
		t.Logf("core tests: %+v", profile.Core.Statistics)
		if extended := profile.Extended; extended != nil {
			t.Logf("extended tests: %+v, of %d features", extended.Statistics, len(extended.SupportedFeatures))
		}
	}
}

func createClass(t *testing.T, cluster client.Client) string {
	// By default an ALB drops the port from a Host header, and the suite expects to see it.
	attribute := map[string]any{"key": "routing.http.preserve_host_header.enabled", "value": "true"}
	configuration := &unstructured.Unstructured{Object: map[string]any{
		"apiVersion": "gateway.k8s.aws/v1beta1",
		"kind":       "LoadBalancerConfiguration",
		"metadata":   map[string]any{"namespace": "default", "name": "alb"},
		"spec":       map[string]any{"loadBalancerAttributes": []any{attribute}},
	}}
	check(t, cluster.Create(t.Context(), configuration))
	class := &gateway.GatewayClass{
		ObjectMeta: metav1.ObjectMeta{Name: "alb"},
		Spec: gateway.GatewayClassSpec{
			ControllerName: "gateway.k8s.aws/alb",
			ParametersRef: &gateway.ParametersReference{
				Group:     "gateway.k8s.aws",
				Kind:      "LoadBalancerConfiguration",
				Namespace: new(gateway.Namespace("default")),
				Name:      "alb",
			},
		},
	}
	check(t, cluster.Create(t.Context(), class))
	return class.Name
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
