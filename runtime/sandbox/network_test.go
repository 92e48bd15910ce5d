package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/proc"
)

// hostService starts a server on the host's loopback, and returns it as an entry of sandbox.hosts.
func hostService(t testing.TB, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return fmt.Sprint("localhost:", server.Listener.Addr().(*net.TCPAddr).Port)
}

// getScript returns a script that prints the page at an address.
func getScript(address string) string { return `"$SELF" get http://` + address }

func TestOnlyNamedServicesAreReached(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		named := hostService(t, replyWith("named"))
		other := hostService(t, replyWith("other"))
		f.request.Settings.Hosts = []string{named}
		f.wantOutput(getScript(named), "named")
		f.wantFailure(getScript(other), `"$SELF" get-by-proxy http://`+other)

		// The port stays forwarded for a process of the workspace, but an isolated one must not get through.
		f.start("sleep 60")
		f.request.Isolated = true
		f.wantFailure(getScript(named))
	})
}

func TestAWorkspaceKeepsWhatSetupLeftRunning(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		address := "localhost:0"
		if f.support.Network {
			address = hostService(t, replyWith("host")) // The workspace can use a port that the host uses too.
		}
		f.request.Kind = Setup
		setup, printed := f.startKeepingLeftovers(`cd "$TMPDIR"; "$SELF" serve ` + address + ` >log & echo $! >pid
		until grep -s : log; do sleep 0.01; done`)
		setup.Wait()
		address = printed.String()
		f.Release()
		f.request.Kind = Check
		f.wantOutput(getScript(address), "inside") // This is the reply of the server that setup started.

		first := f.Sandbox
		f.Sandbox = f.newSandbox("2")
		f.wantFailure(getScript(address), `test -e "$TMPDIR/log"`)

		f.Sandbox = first
		f.request.Kind = Teardown
		f.wantFailure(signalTestScript())
		f.wantOutput(
			`cd "$TMPDIR"; kill $(cat pid) && while kill -0 $(cat pid) 2>/dev/null; do sleep 0.01; done && echo stopped`,
			"stopped",
		)
	})
}

func TestOtherHostsAreAskedAboutAndGoThroughTheUsersProxy(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		// The user's proxy answers with the requested host, and with whether it was given a log-in.
		upstream := hostService(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			fmt.Fprint(w, r.Host, " ", r.Header.Get("Proxy-Authorization") != "")
		}))
		f.setenv("http_proxy=http://me:" + secret + "@" + upstream)
		f.write(".npmrc", "registry=http://npm.company.test/\n")
		var mu sync.Mutex
		var asked []string
		f.request.Provider.QuietHosts = []string{"*.telemetry.test"}
		f.request.AskHost = func(_ context.Context, host string) bool {
			mu.Lock()
			defer mu.Unlock()
			asked = append(asked, host)
			return host == "yes.test"
		}
		f.wantOutput(getScript("npm.company.test"), "npm.company.test true")
		f.wantOutput(getScript("yes.test"), "yes.test true")
		f.wantFailure(getScript("no.test"), getScript("a.telemetry.test"), getScript("npm.company.test:8080"),
			"env | grep "+secret)
		if want := []string{"yes.test", "no.test", "npm.company.test:8080"}; !slices.Equal(asked, want) {
			t.Errorf("asked about %q, want %q", asked, want)
		}
	})
}

func TestMustersOwnTrafficAvoidsTheUsersProxy(t *testing.T) {
	forEachMechanism(t, allMechanisms, func(_ *testing.T, f *fixture) {
		f.setenv("http_proxy=http://"+hostService(f, replyWith("proxy")), "NO_PROXY=company.test")
		f.wantOutput(`echo $no_proxy $NO_PROXY | grep -o 127.0.0.1`, "127.0.0.1\n127.0.0.1")
	})
}

func TestTheHostReachesWhatAPersonTries(t *testing.T) {
	f := newFixture(t, proc.Namespace)
	published := make(chan int, 1)
	f.request.Kind = Try
	f.request.Published = func(_, hostPort int) { published <- hostPort }
	// The sandbox's server takes a port that is in use on the host, so it must be published on another.
	f.start(`"$SELF" serve ` + hostService(t, replyWith("host")))
	response, err := http.Get(fmt.Sprint("http://127.0.0.1:", <-published))
	must(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if string(body) != "inside" {
		t.Errorf("got %q, %v, want \"inside\" from the sandbox's server", body, err)
	}
}

func TestAFailureSaysWhatWasRefused(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		database := hostService(t, replyWith("rows"))
		f.write("data/set", "")
		f.setenv("DATABASE_URL=postgres://me:"+secret+"@"+database+"/db", "SHOP_API_KEY="+secret, "OTHER_TOKEN="+secret,
			"http_proxy=http://"+hostService(t, replyWith("proxy")))
		script := strings.Join([]string{getScript(database) + " >/dev/null", getScript("docs.test") + " >/dev/null",
			"echo SHOP_API_KEY is not set", "cat $REAL/data/set /usr/missing"}, "\n")
		p, printed := f.start(script)
		p.Wait()
		// OTHER_TOKEN is left out because the output does not name it, and /usr/missing because it does not exist.
		want := core.Sandbox{
			Hosts: []string{"docs.test", database},
			Env:   []string{"DATABASE_URL", "SHOP_API_KEY"},
			Read:  []string{f.home + "/data/set"},
		}
		if got := p.Refused("", printed.String()); !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, want %+v\n%s", got, want, printed)
		}
	})
}

func TestDatagramsStayInside(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		socket, err := net.ListenPacket("unixgram", f.home+"/log.sock")
		must(t, err)
		defer socket.Close()
		f.wantFailure(`"$SELF" send "$REAL/log.sock"`)
		f.request.Settings.Read = append(f.request.Settings.Read, "~/log.sock")
		f.wantOutput(`"$SELF" send "$REAL/log.sock"`, "")
	})
}

func TestAProcessReachesItsOwnUnixSockets(t *testing.T) {
	forEachMechanism(t, confining, func(t *testing.T, f *fixture) {
		name := "@" + f.home // The "@" makes it an abstract socket, which has no file.
		listener, err := net.Listen("unix", name)
		must(t, err)
		defer listener.Close()
		f.wantFailure(`"$SELF" dial ` + name)
		f.wantOutput(`"$SELF" listen-and-dial own.sock && "$SELF" listen-and-dial `+name+"/own", "")
	})
}

func TestAHostWithAPortIsListedOnlyForThatPort(t *testing.T) {
	policy := Policy{Hosts: []string{"plain.test:80", "secure.test:443"}}
	if !policy.Lists("Plain.test.", "80") || policy.Lists("plain.test", "443") || policy.Lists("secure.test", "80") {
		t.Errorf("the entries %q must allow only their own ports", policy.Hosts)
	}
}

func TestAWildcardStandsOnlyForSubdomains(t *testing.T) {
	for _, c := range []struct {
		pattern, host string
		want          bool
	}{
		{"*.example.test", "a.b.example.test", true},
		{"*.example.test", "example.test", false},
		{"*.example.test", "badexample.test", false},
		{"*example.test", "badexample.test", false},
		{"*", "localhost", false},
	} {
		policy := Policy{Hosts: []string{c.pattern}}
		if got := policy.Lists(c.host, "80"); got != c.want {
			t.Errorf("with %s, Lists(%s) is %v, want %v", c.pattern, c.host, got, c.want)
		}
	}
}

func TestAnExactHostIsFoundBeforeAWildcard(t *testing.T) {
	entries := []string{"*.corp.test", "db.corp.test", "web.corp.test:8080"}
	for name, want := range map[string]string{"db.corp.test": "db.corp.test", "web.corp.test": "*.corp.test"} {
		if got := findHost(entries, name, "443"); got != want {
			t.Errorf("%s is allowed by %q, want %q", name, got, want)
		}
	}
}

func TestASummaryWithoutHostsHasAnEmptyList(t *testing.T) {
	policy := Policy{Support: forceMechanism(t, proc.Namespace)}
	if policy.Summary().Hosts == nil {
		t.Error("the hosts are nil, which is null in JSON")
	}
}

func TestARefusedDNSPortIsNotRecorded(t *testing.T) {
	f := newFixture(t, proc.Namespace)
	if !f.support.Network {
		t.Skip("the sandbox has no loopback of its own")
	}
	p, printed := f.start(getScript("127.0.0.1:53") + "; " + getScript("127.0.0.1:54"))
	p.Wait()
	p.Refused("", "") // This fills p.refusedPorts from the process's log of refusals.
	if want := []int{54}; !slices.Equal(p.refusedPorts, want) {
		t.Errorf("the refused ports are %v, want %v\n%s", p.refusedPorts, want, printed)
	}
}
