package sandbox

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/proc"
)

const (
	waitLimit = 30 * time.Second
	secret    = "made-up-5d1c7b2e"
)

// helpers are the programs that this binary acts as when a script starts it as `"$SELF" NAME ARGUMENT`.
var helpers = map[string]func(argument string) error{
	"get": func(address string) error { return printBody(http.Get(address)) },
	"dial": func(socket string) error {
		_, err := net.Dial("unix", socket)
		return err
	},
	"get-by-proxy": func(address string) error {
		proxy, _ := url.Parse(os.Getenv("HTTP_PROXY"))
		client := http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}
		return printBody(client.Get(address))
	},
	"listen-and-dial": func(socket string) error {
		listener, err := net.Listen("unix", socket)
		if err != nil {
			return err
		}
		defer listener.Close()
		_, err = net.Dial("unix", socket)
		return err
	},
	"send": func(socket string) error {
		fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0)
		if err != nil {
			return err
		}
		to := &syscall.SockaddrUnix{Name: socket}
		if syscall.Sendto(fd, []byte("x"), 0, to) == nil {
			return nil
		}
		return syscall.Sendmsg(fd, []byte("x"), nil, to, 0)
	},
	"serve": func(address string) error {
		listener, err := net.Listen("tcp", address)
		if err != nil {
			return err
		}
		fmt.Println(listener.Addr())
		return http.Serve(listener, replyWith("inside"))
	},
}

// printBody prints the body of a response. A status other than 200 is an error.
func printBody(response *http.Response, err error) error {
	if err != nil {
		return err
	}
	defer response.Body.Close()
	_, err = io.Copy(os.Stdout, response.Body)
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d", response.StatusCode)
	}
	return err
}

// signalTestScript returns a script that passes if it may signal this process. In a PID namespace, the same
// number may belong to the script or to its parent, and the script then fails.
func signalTestScript() string {
	return fmt.Sprintf(`[ $$ != %d -a $PPID != %[1]d ] && kill -0 %[1]d`, os.Getpid())
}

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && helpers[os.Args[1]] != nil {
		if err := helpers[os.Args[1]](os.Args[2]); err != nil {
			fmt.Println(err)
			syscall.Exit(1)
		}
		syscall.Exit(0)
	}
	m.Run()
}

func replyWith(text string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, text) })
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// forceMechanism makes the sandbox use a mechanism, and skips the test if that does not work here.
func forceMechanism(t testing.TB, mechanism string) Support {
	t.Helper()
	t.Setenv(mechanismVariable, mechanism)
	const sandboxOff = false
	support, err := Probe(sandboxOff)
	if err != nil {
		t.Skip(err)
	}
	return support
}

// forEachMechanism runs a test once for each mechanism of confinement, with a new fixture each time.
func forEachMechanism(t *testing.T, mechanisms []string, test func(t *testing.T, f *fixture)) {
	for _, mechanism := range mechanisms {
		t.Run(mechanism, func(t *testing.T) { test(t, newFixture(t, mechanism)) })
	}
}

var (
	confining     = []string{proc.Namespace, proc.Landlock}
	allMechanisms = []string{proc.Namespace, proc.Landlock, proc.Unconfined}
)

// A fixture is a scratch home with a checkout and one workspace.
type fixture struct {
	testing.TB
	*Sandbox
	support        Support
	home, checkout string
	request        Request
}

func newFixture(t testing.TB, mechanism string) *fixture {
	t.Helper()
	f := &fixture{TB: t, support: forceMechanism(t, mechanism)}
	root, err := os.MkdirTemp("", "") // The path of t.TempDir is too long for a socket.
	must(t, err)
	root = proc.ResolveSymlinks(root)
	t.Cleanup(func() { must(t, removeTree(root)) })
	f.home = filepath.Join(root, "home")
	f.checkout = filepath.Join(root, "home/src/app")
	self, err := os.Executable()
	must(t, err)
	f.request = Request{Kind: Check, Env: []string{"HOME=" + f.home, "PATH=/usr/bin:/bin", "SELF=" + self}}
	f.request.Settings.Read = []string{self}
	f.write("src/app/file", "the user's")
	f.Sandbox = f.newSandbox("1")
	return f
}

// newSandbox makes a workspace in the folder state/NAME of the home, and returns its sandbox.
func (f *fixture) newSandbox(name string) *Sandbox {
	slot := filepath.Join(f.home, "state", name)
	f.write("state/"+name+"/work/file", "the workspace's")
	s := New(Workspace{
		Dir: slot + "/work", Tmp: slot + "/tmp", State: slot + "/sandbox",
		Checkout: f.checkout, Private: []string{f.home + "/state"},
	})
	f.Cleanup(s.Close)
	return s
}

// write makes an executable file in the home. The checkout is "src/app" there, and the first workspace "state/1/work".
func (f *fixture) write(name, text string) {
	f.Helper()
	path := filepath.Join(f.home, name)
	must(f, os.MkdirAll(filepath.Dir(path), 0o755))
	must(f, os.WriteFile(path, []byte(text), 0o755))
}

func (f *fixture) read(name string) string { return readText(filepath.Join(f.home, name)) }

func (f *fixture) setenv(entries ...string) { f.request.Env = append(f.request.Env, entries...) }

// track makes git track all that is in the checkout now.
func (f *fixture) track() { f.trackIn(f.checkout) }

func (f *fixture) trackIn(dir string) {
	f.Helper()
	git := exec.Command("sh", "-c", "git init -q . && git add -A")
	git.Dir = dir
	git.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + f.home}
	must(f, git.Run())
}

// output collects what a process prints.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.TrimSpace(o.text.String())
}

// start starts a script, in which $REAL is the path that the scratch home has outside the sandbox.
func (f *fixture) start(script string) (*Process, *output) {
	f.Helper()
	return f.startWith(script, proc.Spec{})
}

// startKeepingLeftovers is like start, but the processes that the script leaves behind keep running.
func (f *fixture) startKeepingLeftovers(script string) (*Process, *output) {
	f.Helper()
	return f.startWith(script, proc.Spec{KeepLeftovers: true})
}

// startWith starts a script with the options in spec.
func (f *fixture) startWith(script string, spec proc.Spec) (*Process, *output) {
	f.Helper()
	policy, err := f.Policy(f.request)
	must(f, err)
	printed := &output{}
	spec.Argv = []string{"sh", "-c", script}
	spec.Env = []string{"REAL=" + f.home}
	spec.Output = printed
	p, err := policy.Start(spec)
	must(f, err)
	f.Cleanup(p.Stop)
	return p, printed
}

// run runs a script to its end. It returns what the script printed, and whether it succeeded.
func (f *fixture) run(script string) (printed string, passed bool) {
	f.Helper()
	p, out := f.start(script)
	defer p.Stop()
	ctx, cancel := context.WithTimeout(f.Context(), waitLimit)
	defer cancel()
	exit, err := p.Await(ctx)
	must(f, err)
	return out.String(), exit.Success()
}

func (f *fixture) wantOutput(script, want string) {
	f.Helper()
	got, passed := f.run(script)
	if got != want || !passed {
		f.Errorf("%s\npassed: %v, printed: %q, want: %q", script, passed, got, want)
	}
}

func (f *fixture) wantFailure(scripts ...string) {
	f.Helper()
	for _, script := range scripts {
		printed, passed := f.run(script)
		if passed {
			f.Errorf("allowed: %s\n%s", script, printed)
		}
	}
}

// await waits until a process has printed a text.
func (f *fixture) await(printed *output, text string) {
	f.Helper()
	deadline := time.After(waitLimit)
	tick := time.Tick(time.Millisecond)
	for !strings.Contains(printed.String(), text) {
		select {
		case <-tick:
		case <-deadline:
			f.Fatalf("waited in vain for %q in %q", text, printed)
		}
	}
}
