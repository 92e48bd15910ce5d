// Package a2a serves a repository's team as one agent of the Agent2Agent protocol (A2A).
//
// A caller is a client of that protocol. In this package, a task is an A2A task, which is a whole run. Its id is the
// run's trace_id. A context is A2A's name for a series of related tasks.
//
// The server is a client of the daemon, and stores only the hash of its token. It reads all that it says about a task
// from the run's log. The actor of the log's first event shows that a caller started the run, and holds the id of the
// task's context.
package a2a

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"

	"github.com/muster/muster/runtime/a2a/internal/wire"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/internal/loopback"
	"github.com/muster/muster/runtime/workspace"
)

const (
	keepAlive         = 15 * time.Second // A silent stream is sent a keep-alive this often.
	connectionTimeout = 30 * time.Second // This limits both idle time and the time to send a request's headers.
)

// Server serves a repository as an A2A agent. Client, Repo, TokenHash, MaxTasks and Caveats are required.
type Server struct {
	Client    *api.Client
	Repo      *workspace.Repo
	TokenHash TokenHash
	Version   string
	// MaxTasks is how many tasks may be unfinished at once.
	MaxTasks int
	// Caveats lists what a caller should know before trusting a run's result, with one line for each point.
	Caveats func(core.Status) []string
}

// Listen opens an address, and returns its URL. An address other than loopback needs a certificate and its key, since
// every request carries the token.
func Listen(addr, certFile, keyFile string) (l net.Listener, url string, err error) {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return nil, "", core.Invalidf("%q is not an address to listen on: give one such as 127.0.0.1:7420", addr)
	}
	var tlsConfig *tls.Config
	switch {
	case certFile != "" && keyFile != "":
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, "", core.Invalidf("reading the certificate and its key: %v", err)
		}
		tlsConfig = &tls.Config{Certificates: []tls.Certificate{pair}}
	case certFile != "" || keyFile != "":
		return nil, "", core.Invalidf("give both --tls-cert and --tls-key")
	case !loopback.IsHost(host):
		return nil, "", core.Invalidf(
			"%s is not on loopback, so the token would cross the network in the clear: give --tls-cert and --tls-key",
			addr,
		)
	}
	l, err = net.Listen("tcp", addr)
	if err != nil {
		return nil, "", fmt.Errorf("%w; --listen takes another address", err)
	}
	if tlsConfig != nil {
		return tls.NewListener(l, tlsConfig), "https://" + l.Addr().String(), nil
	}
	return l, "http://" + l.Addr().String(), nil
}

// Serve answers requests on l until ctx ends. The runs continue after that.
func (s Server) Serve(ctx context.Context, l net.Listener) error {
	server := &http.Server{
		Handler:           s.routes(),
		ReadHeaderTimeout: connectionTimeout,
		IdleTimeout:       connectionTimeout,
		MaxHeaderBytes:    64 << 10,
	}
	stopWatchingCtx := context.AfterFunc(ctx, func() { server.Close() })
	defer stopWatchingCtx()
	if err := server.Serve(l); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func (s Server) routes() http.Handler {
	agent := &a2asrv.InterceptedHandler{
		Handler:      &handler{Server: s, records: map[core.TraceID]*record{}},
		Interceptors: []a2asrv.CallInterceptor{errorLogger{}},
		Logger:       slog.New(slog.DiscardHandler),
	}
	withKeepAlive := a2asrv.WithTransportKeepAlive(keepAlive)
	bindings := http.NewServeMux() // A2A calls its two forms, JSON-RPC and REST, protocol bindings.
	bindings.Handle("POST /{$}", a2asrv.NewJSONRPCHandler(agent, withKeepAlive))
	bindings.Handle("/", a2asrv.NewRESTHandler(agent, withKeepAlive))
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+a2asrv.WellKnownAgentCardPath, s.serveCard)
	mux.Handle("/", s.guard(bindings))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// This header is not sent for loopback, because a browser would apply it to every port of localhost.
		if r.TLS != nil && !loopback.IsHost(r.TLS.ServerName) {
			w.Header().Set("Strict-Transport-Security", "max-age=31536000")
		}
		mux.ServeHTTP(w, r)
	})
}

// serveCard serves the agent card. That needs no token, so the card says nothing about the repository. Its URLs use the
// address of the request, which may be a proxy's.
func (s Server) serveCard(w http.ResponseWriter, r *http.Request) {
	url := "http://" + r.Host
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		url = "https://" + r.Host
	}
	card, err := json.Marshal(s.card(url))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "private, max-age=300")
	w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(card)))
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(card))
}

func (s Server) card(url string) *sdk.AgentCard {
	return &sdk.AgentCard{
		Name: "muster",
		Description: "A team of coding agents that works on one git repository. " +
			"It plans a goal, builds it, runs the checks and reviews the result.",
		Version: s.Version,
		SupportedInterfaces: []*sdk.AgentInterface{
			sdk.NewAgentInterface(url, sdk.TransportProtocolJSONRPC),
			sdk.NewAgentInterface(url, sdk.TransportProtocolHTTPJSON),
		},
		Capabilities:         sdk.AgentCapabilities{Streaming: true},
		DefaultInputModes:    []string{"text/plain", "application/json"},
		DefaultOutputModes:   []string{"text/plain", "application/json", wire.PatchType},
		SecuritySchemes:      sdk.NamedSecuritySchemes{"bearer": sdk.HTTPAuthSecurityScheme{Scheme: "Bearer"}},
		SecurityRequirements: sdk.SecurityRequirementsOptions{{"bearer": {}}},
		Skills: []sdk.AgentSkill{{
			ID:   "change",
			Name: "Change the repository",
			Tags: []string{"code", "git", "review"},
			Description: "Send a goal as text. Answer any questions, and approve the plan. " +
				"The result is a summary and a patch.",
			Examples: []string{"Add rate limiting to the API"},
		}},
	}
}
