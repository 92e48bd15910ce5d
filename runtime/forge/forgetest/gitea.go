//go:build gitea

package forgetest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/muster/muster/runtime/core"
)

// Password is that of every user.
const Password = "made-up-password-1"

// giteaConfig keeps the server on loopback, and off the network. It is a format whose arguments are the server's
// folder, its port and the proxy's URL. Pages hold two items, so that every list needs paging.
const giteaConfig = `WORK_PATH = %[1]s
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = %[2]s
ROOT_URL = %[3]s/
LOCAL_ROOT_URL = http://127.0.0.1:%[2]s/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
PATH = %[1]s/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 20000
[security]
INSTALL_LOCK = true
[api]
MAX_RESPONSE_ITEMS = 2
[picture]
DISABLE_GRAVATAR = true
[cron]
ENABLED = false
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
`

// Gitea is a real Gitea server on loopback. It has the users [Owner], [Writer] and [Outsider], and an empty repository
// of Owner's, to which Writer may write.
type Gitea struct {
	// URL is that of a proxy in front of the server, through which a test can intercept requests.
	URL string

	t         testing.TB
	dir       string
	intercept atomic.Pointer[func(http.ResponseWriter, *http.Request, http.Handler)]
}

// NewGitea starts the gitea that is on the PATH.
func NewGitea(t testing.TB) *Gitea {
	t.Helper()
	g := &Gitea{t: t}
	// The folder is not under t.TempDir, which another user cannot enter.
	dir, err := os.MkdirTemp("", "gitea-")
	g.must(err)
	t.Cleanup(func() { g.must(os.RemoveAll(dir)) })
	g.dir = dir

	port := g.freePort()
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: "127.0.0.1:" + port})
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler := g.intercept.Load(); handler != nil {
			(*handler)(w, r, proxy)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	t.Cleanup(front.Close)
	g.URL = front.URL

	config := filepath.Join(dir, "app.ini")
	g.must(os.WriteFile(config, fmt.Appendf(nil, giteaConfig, dir, port, g.URL), 0o600))
	if os.Getuid() == 0 {
		g.must(os.Chown(dir, nobody, nobody))
		g.must(os.Chown(config, nobody, nobody))
	}
	g.Admin("migrate")
	for _, user := range []string{Owner, Writer, Outsider} {
		g.Admin("admin", "user", "create", "--username", user, "--password", Password, "--email", user+"@example.com",
			"--must-change-password=false")
	}
	g.serve()
	g.Call(Owner, "POST", "/user/repos", `{"name": %q, "default_branch": "trunk"}`, Name)
	g.Call(Owner, "PUT", g.Path("/collaborators/"+Writer), `{"permission": "write"}`)
	return g
}

func (g *Gitea) must(err error) {
	g.t.Helper()
	if err != nil {
		g.t.Fatal(err)
	}
}

func (g *Gitea) freePort() string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	g.must(err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// nobody is the user that Gitea runs as when the tests run as root, which Gitea refuses.
const nobody = 65534

func (g *Gitea) command(args ...string) *exec.Cmd {
	cmd := exec.Command("gitea", append([]string{"--config", filepath.Join(g.dir, "app.ini")}, args...)...)
	cmd.Dir = g.dir
	cmd.Env = []string{"HOME=" + g.dir, "GITEA_WORK_DIR=" + g.dir, "PATH=" + os.Getenv("PATH")}
	if os.Getuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Admin runs one of gitea's own commands. It returns the last word of the output, or "none" if there is no output.
func (g *Gitea) Admin(args ...string) string {
	g.t.Helper()
	out, err := g.command(args...).CombinedOutput()
	if err != nil {
		g.t.Fatalf("gitea %s: %v\n%s", args, err, out)
	}
	words := strings.Fields(string(out))
	if len(words) == 0 {
		return "none"
	}
	return words[len(words)-1]
}

func (g *Gitea) serve() {
	var log bytes.Buffer
	server := g.command("web")
	server.Stdout, server.Stderr, server.WaitDelay = &log, &log, time.Second
	g.must(server.Start())
	g.t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
		if g.t.Failed() {
			g.t.Log(&log)
		}
	})
	g.Await("the server", func() bool {
		status, _ := g.Try(Owner, "GET", "/version", "")
		return status == http.StatusOK
	})
}

// Await waits for something that Gitea does in the background.
func (g *Gitea) Await(what string, holds func() bool) {
	g.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			g.t.Fatalf("waited in vain for %s", what)
		}
	}
}

// Repo names the repository.
func (g *Gitea) Repo() core.ForgeRepo {
	return core.ForgeRepo{Kind: core.Gitea, URL: g.URL, Owner: Owner, Name: Name}
}

// CloneURL returns the repository's address, with a user's password in it.
func (g *Gitea) CloneURL(user string) string {
	return strings.Replace(g.Repo().String(), "://", "://"+user+":"+Password+"@", 1) + ".git"
}

// Path returns a path of the API under the repository.
func (g *Gitea) Path(subpath string) string { return "/repos/" + Owner + "/" + Name + subpath }

// NewToken makes a token for a user.
func (g *Gitea) NewToken(user string) string {
	return g.Admin("admin", "user", "generate-access-token", "--username", user, "--raw",
		"--scopes", "write:repository,write:issue,read:organization,read:user")
}

// Intercept sends every request to a function in place of the server. The function may pass the request on to next.
func (g *Gitea) Intercept(handler func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	g.intercept.Store(&handler)
}

// Try makes a request of the API as a user, and returns the status and the body of the reply.
func (g *Gitea) Try(user, method, path, body string) (int, json.RawMessage) {
	g.t.Helper()
	req, err := http.NewRequest(method, g.URL+"/api/v1"+path, strings.NewReader(body))
	g.must(err)
	req.SetBasicAuth(user, Password)
	req.Header.Set("Content-Type", "application/json")
	resp, err := http.DefaultClient.Do(req)
	g.must(err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	g.must(err)
	return resp.StatusCode, reply
}

// Call is Try for a request that must succeed. The body is made by [fmt.Sprintf].
func (g *Gitea) Call(user, method, path, format string, args ...any) json.RawMessage {
	g.t.Helper()
	status, reply := g.Try(user, method, path, fmt.Sprintf(format, args...))
	if status >= http.StatusMultipleChoices {
		g.t.Fatalf("%s %s: %d %s", method, path, status, reply)
	}
	return reply
}
