//go:build realagents

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/muster/muster/acp"
	model "github.com/muster/muster/acp/scriptedmodel"
	"github.com/muster/muster/runtime/core"
)

// Agents refresh a token five minutes before it expires, so each of these is refreshed after a few seconds.
const tokenLifetime = 5*time.Minute + 6*time.Second

// maxGoals ends a test in which the agents never refresh their token again.
const maxGoals = 10

var tokenHosts = []string{"platform.claude.com", "auth.openai.com"}

// oauthServer stands in for a vendor's token endpoint. Each refresh token works once.
type oauthServer struct {
	mu sync.Mutex
	// issued counts the tokens that were issued, and reused the requests that came with an old refresh token. The one
	// valid refresh token is "refresh-N", where N is issued.
	issued, reused int
}

var refreshToken = regexp.MustCompile(`refresh-(\d+)`)

// madeUpJWT returns an unsigned token, from which Codex reads the expiry and the account.
func madeUpJWT(expires time.Time) string {
	claims := fmt.Sprintf(`{"exp":%d,"email":"ada@example.com",`+
		`"https://api.openai.com/auth":{"chatgpt_plan_type":"pro","chatgpt_account_id":"ada"}}`, expires.Unix())
	const emptyObject = "e30" // This is {} in base64. It serves as the header and as the signature.
	return emptyObject + "." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + "." + emptyObject
}

func (s *oauthServer) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Connection", "close") // A real refresh comes hours later, on a new connection.
	s.mu.Lock()
	defer s.mu.Unlock()
	switch token := refreshToken.Find(body); {
	case token == nil:
		w.WriteHeader(http.StatusNotFound)
	case string(token) != fmt.Sprint("refresh-", s.issued):
		s.reused++
		http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
	default:
		s.issued++
		fmt.Fprintf(w, `{"access_token":%q,"id_token":%[1]q,"refresh_token":"refresh-%d","expires_in":%d,`+
			`"token_type":"Bearer","scope":"user:inference"}`,
			madeUpJWT(time.Now().Add(tokenLifetime)), s.issued, int(tokenLifetime.Seconds()))
	}
}

// refreshes returns how many tokens the server has issued.
func (s *oauthServer) refreshes() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.issued
}

// newCertificate returns a certificate for the token hosts, and the authority that signed it in PEM form.
func newCertificate(t *testing.T) (tls.Certificate, string) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	expires := time.Now().Add(time.Hour)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test authority"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: expires,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	server := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test server"}, NotBefore: authority.NotBefore, NotAfter: expires,
		DNSNames: tokenHosts,
	}
	authorityDER, err := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	check(t, err)
	serverDER, err := x509.CreateCertificate(rand.Reader, server, authority, key.Public(), key)
	check(t, err)
	return tls.Certificate{Certificate: [][]byte{serverDER}, PrivateKey: key},
		string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: authorityDER}))
}

// serveOAuth makes the user's proxy lead to the stand-in for the token hosts, and nowhere else.
func (h *realHarness) serveOAuth(t *testing.T) *oauthServer {
	oauth := &oauthServer{}
	certificate, authority := newCertificate(t)
	server := httptest.NewUnstartedServer(oauth)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	server.StartTLS()
	t.Cleanup(server.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if !slices.Contains(tokenHosts, strings.TrimSuffix(request.Host, ":443")) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		upstream, err := net.Dial("tcp", server.Listener.Addr().String())
		client, _, hijackErr := http.NewResponseController(w).Hijack()
		if err != nil || hijackErr != nil {
			t.Error(err, hijackErr)
			return
		}
		defer client.Close()
		defer upstream.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(upstream, client) }()
		_, _ = io.Copy(client, upstream)
	}))
	t.Cleanup(proxy.Close)
	h.must(h.write("authority.pem", authority))
	h.env = append(h.env, "HTTPS_PROXY="+proxy.URL, "NO_PROXY=127.0.0.1",
		"NODE_EXTRA_CA_CERTS="+h.path("authority.pem"), "SSL_CERT_FILE="+h.path("authority.pem"))
	return oauth
}

func TestRealLogInsSurviveFourAgentsAndTheUsersOwnClient(t *testing.T) {
	const claudeLogin = `{"claudeAiOauth": {"accessToken": "expired", "refreshToken": "refresh-0", "expiresAt": 1,
		"scopes": ["user:inference"], "subscriptionType": "max"}}`
	codexLogin := fmt.Sprintf(`{"auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00Z", "tokens":
		{"id_token": %q, "access_token": %[1]q, "refresh_token": "refresh-0", "account_id": "ada"}}`,
		madeUpJWT(time.Now().Add(-time.Hour)))
	for name, c := range map[string]struct {
		preset, login string
		client        []string
		// Codex takes no lock, so the user's client can start to refresh while an agent does. Both recover.
		mayCollide bool
	}{
		"claude": {
			preset: "claude", login: claudeLogin, client: []string{"claude-agent-acp", "--cli", "-p", "Hello"},
		},
		"codex": {
			preset: "codex", login: codexLogin, client: []string{"codex-acp", "cli", "exec", "Hello"}, mayCollide: true,
		},
		"codex agents alone": {preset: "codex", login: codexLogin},
	} {
		t.Run(name, func(t *testing.T) {
			preset, _ := acp.Lookup(c.preset)
			file := "home/" + preset.Home.RotatingLogin.File
			plan := []core.TaskSpec{task("a"), task("b"), task("c"), task("d")}
			rules := append(teamRules(), onPrompt(core.Planner, core.Assignment, calling("submit_plan", planJSON(plan))))
			h := newRealHarness(t, "provider: "+c.preset+"\n"+allowWriting, []string{c.preset}, rules...)
			oauth := h.serveOAuth(t)
			h.useLogIn(file, c.login)

			done, ownRuns := make(chan struct{}), make(chan int)
			go func() { ownRuns <- h.runUntil(done, c.client) }()
			func() {
				defer close(done) // This also stops the client if runGoal ends the test.
				const changedFiles = "a.txt\nb.txt\nc.txt\nd.txt"
				// A quick run ends before the first new token is due, so the goal is run until a second one is issued.
				for goals := 0; oauth.refreshes() < 2 && goals < maxGoals; goals++ {
					h.runGoal(changedFiles)
				}
			}()
			runs := <-ownRuns
			h.muster("daemon", "stop")

			login, _ := os.ReadFile(h.path(file))
			t.Logf("%d refreshes, %d reused tokens and %d runs of the user's own client", oauth.issued, oauth.reused, runs)
			reusedWrongly := oauth.reused > 0 && !c.mayCollide
			userHasNewestToken := string(refreshToken.Find(login)) == fmt.Sprint("refresh-", oauth.issued)
			if oauth.issued < 2 || reusedWrongly || !userHasNewestToken {
				t.Errorf("%d tokens were issued and %d reused, and the user has %s", oauth.issued, oauth.reused, login)
			}
		})
	}
}

// useLogIn replaces the API key with a log-in. It also has the scripted model answer the prompt "Hello".
func (h *realHarness) useLogIn(file, login string) {
	h.must(h.write(file, login))
	h.env = slices.DeleteFunc(h.env, func(variable string) bool { return strings.Contains(variable, "API_KEY=") })
	const settingsFile = "home/.codex/config.toml"
	if settings, err := os.ReadFile(h.path(settingsFile)); err == nil {
		h.must(h.write(settingsFile, strings.Replace(string(settings),
			`env_key = "SCRIPTED_API_KEY"`, "requires_openai_auth = true", 1)))
	}
	h.model.Rules = append(h.model.Rules, onWords("Hello", model.Step{Text: "Hello."}))
}

// runUntil runs the user's own client again and again, outside muster, until done is closed. It returns how often
// the client ran. If client is nil, it runs nothing.
func (h realHarness) runUntil(done <-chan struct{}, client []string) (runs int) {
	for client != nil {
		cmd := h.command(client[0], client[1:]...)
		cmd.Env = append(cmd.Env, h.env...)
		if out, err := cmd.CombinedOutput(); err != nil {
			h.tb.Errorf("the user's own client failed: %v\n%s", err, out)
			return runs
		}
		runs++
		select {
		case <-done:
			return runs
		default:
		}
	}
	return 0
}
