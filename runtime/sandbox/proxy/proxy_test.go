package proxy

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start serves a proxy, and returns its URL.
func start(t *testing.T, c Config) *url.URL {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	if c.Upstream == nil {
		c.Upstream = func(*url.URL) (*url.URL, error) { return nil, nil }
	}
	go Serve(t.Context(), listener, c)
	return &url.URL{Scheme: "http", Host: listener.Addr().String()}
}

func alwaysRoute(route Route) func(context.Context, string, string) Route {
	return func(context.Context, string, string) Route { return route }
}

// secureSite starts a TLS server for example.com. It returns the server's address, and a function that fetches a URL
// through a proxy.
func secureSite(t *testing.T) (address string, get func(through *url.URL, target string) (string, error)) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "hello from ", r.Host)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String(), func(through *url.URL, target string) (string, error) {
		transport := server.Client().Transport.(*http.Transport).Clone()
		transport.Proxy = http.ProxyURL(through)
		defer transport.CloseIdleConnections()
		response, err := (&http.Client{Transport: transport}).Get(target)
		if err != nil {
			return "", err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		return string(body), err
	}
}

// usersProxy starts a proxy that requires the log-in me:pw, and connects every tunnel to one address.
func usersProxy(t *testing.T, address string) *url.URL {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") != "Basic bWU6cHc=" { // This is me:pw in base64.
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		site, err := net.Dial("tcp", address)
		if err != nil {
			t.Error(err)
			return
		}
		defer site.Close()
		client, _, _ := http.NewResponseController(w).Hijack()
		defer client.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		relay(t.Context(), client, site)
	}))
	t.Cleanup(server.Close)
	return &url.URL{Scheme: "http", Host: server.Listener.Addr().String(), User: url.UserPassword("me", "pw")}
}

func TestTLSGoesThroughTheUsersProxy(t *testing.T) {
	address, get := secureSite(t)
	upstream := usersProxy(t, address)
	var asked string
	proxy := start(t, Config{
		Route: func(_ context.Context, host, port string) Route {
			asked = host + " " + port
			return Public
		},
		Upstream: func(*url.URL) (*url.URL, error) { return upstream, nil },
	})
	body, err := get(proxy, "https://EXAMPLE.com/")
	if body != "hello from EXAMPLE.com" || asked != "example.com 443" {
		t.Errorf("got %q, %v, after a question about %q", body, err, asked)
	}

	anonymous := &url.URL{Scheme: "http", Host: upstream.Host}
	proxy = start(t,
		Config{Route: alwaysRoute(Public), Upstream: func(*url.URL) (*url.URL, error) { return anonymous, nil }})
	_, err = get(proxy, "https://example.com/")
	if err == nil || !strings.Contains(err.Error(), "Bad Gateway") {
		t.Errorf("without a log-in: got %v, want Bad Gateway", err)
	}
}

func TestARefusedHostIsForbidden(t *testing.T) {
	_, get := secureSite(t)
	proxy := start(t, Config{Route: alwaysRoute(Refused)})
	_, err := get(proxy, "https://refused.test/")
	if err == nil || !strings.Contains(err.Error(), "Forbidden") {
		t.Errorf("got %v, want Forbidden", err)
	}
	body, err := get(proxy, "http://refused.test/")
	if !strings.Contains(body, "refused.test: muster's sandbox does not allow this host") {
		t.Errorf("got %q, %v, want a page that says that the host is not allowed", body, err)
	}
}

func TestLoopbackMeansTheSandboxsOwn(t *testing.T) {
	address, get := secureSite(t)
	var dialled string
	proxy := start(t,
		Config{Route: alwaysRoute(Refused), DialLoopback: func(_ context.Context, port string) (net.Conn, error) {
			dialled = port
			return net.Dial("tcp", address)
		}})
	body, err := get(proxy, "https://127.0.0.1:8443/")
	if body != "hello from 127.0.0.1:8443" || dialled != "8443" {
		t.Errorf("got %q, %v, from port %q", body, err, dialled)
	}
}

func TestAPublicNameMayNotHaveALocalAddress(t *testing.T) {
	cases := map[string]bool{
		"127.0.0.2:80": true, "[::ffff:127.0.0.1]:80": true, "0.0.0.0:80": true, "169.254.0.1:80": true,
		"[fe80::1]:80": true, "203.0.113.77:80": false,
	}
	own, err := net.InterfaceAddrs()
	if err != nil {
		t.Fatal(err)
	}
	for _, address := range own {
		ip, _, _ := strings.Cut(address.String(), "/")
		cases[net.JoinHostPort(ip, "80")] = true
	}
	for address, refused := range cases {
		if err := refuseLocalAddresses("tcp", address, nil); (err != nil) != refused {
			t.Errorf("%s: got %v, want a refusal: %v", address, err, refused)
		}
	}
}
