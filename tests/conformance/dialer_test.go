package conformance

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"
)

type dialer = func(ctx context.Context, network, address string) (net.Conn, error)

// sandboxDialer connects to the loopback port that stands for a load balancer's name and port.
func sandboxDialer(t *testing.T) dialer {
	endpoint := os.Getenv("AWS_ENDPOINT_URL")
	if !strings.HasPrefix(endpoint, "http://127.0.0.1:") {
		t.Fatal("this runs only in the sandbox: use `make conformance`")
	}
	// The load balancers' names are made up, and some parts of the suite bring their own dialer.
	net.DefaultResolver = &net.Resolver{
		PreferGo: true,
		Dial: func(context.Context, string, string) (net.Conn, error) {
			return nil, errors.New("the sandbox has no DNS")
		},
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		listener, err := locate(endpoint, address)
		if err != nil {
			return nil, err
		}
		return new(net.Dialer).DialContext(ctx, network, listener)
	}
}

func locate(endpoint, address string) (string, error) {
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", err
	}
	reply, err := http.Get(fmt.Sprintf("%s/_sandbox/address/%s/%s", endpoint, name, port))
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(string(body))
	if reply.StatusCode != http.StatusOK {
		return "", errors.New(text)
	}
	return text, nil
}
