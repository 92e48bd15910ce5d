package bridge

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"

	"github.com/muster/muster/runtime/internal/loopback"
)

const (
	// maxResponse limits the bytes of one response, of one stream, and of all the files of a result.
	maxResponse = 64 << 20
	callTimeout = time.Minute
	cardPath    = "/.well-known/agent-card.json"
)

var (
	errTokenRefused = errors.New("it did not accept the token: set " + TokenVar + " in the provider's env")
	errTooLarge     = errors.New("what it sent is over the limit of 64 MiB")
)

// remote is the agent at a URL.
type remote struct {
	*a2aclient.Client
	card *a2a.AgentCard
	http *http.Client
}

// dial reads the agent's card, and returns a client for an interface that the card names on the same origin.
func dial(ctx context.Context, address, token string) (*remote, error) {
	agentURL, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil {
		return nil, err
	}
	if token != "" && unencrypted(agentURL) {
		return nil, errors.New("its token is not sent over plain http, except on loopback: give an https URL")
	}
	transport := originTransport{origin: origin(agentURL), token: token}
	r := &remote{http: &http.Client{Transport: transport}}
	if err := r.findCard(ctx, agentURL); err != nil {
		return nil, fmt.Errorf("reading its card: %w", err)
	}
	r.card.SupportedInterfaces = slices.DeleteFunc(
		r.card.SupportedInterfaces,
		func(i *a2a.AgentInterface) bool { return i == nil || !transport.allows(i.URL) },
	)
	if len(r.card.SupportedInterfaces) == 0 {
		return nil, fmt.Errorf(
			"its card names no A2A 1.0 interface on %s: give the URL that the card names",
			transport.origin,
		)
	}
	r.Client, err = a2aclient.NewFromCard(
		ctx,
		r.card,
		a2aclient.WithJSONRPCTransport(r.http),
		a2aclient.WithRESTTransport(r.http),
	)
	return r, err
}

// unencrypted reports whether others on the network can read what is sent to a URL.
func unencrypted(u *url.URL) bool { return u.Scheme != "https" && !loopback.IsHost(u.Hostname()) }

// findCard finds the agent's card, and sets r.card. A URL that ends in .json is the card itself. Otherwise the card is
// at the well-known path below the URL, or else below the root of the host. A card at the root may describe several
// agents, so only its interfaces at or below the URL are used.
func (r *remote) findCard(ctx context.Context, agentURL *url.URL) error {
	if strings.HasSuffix(agentURL.Path, ".json") {
		return r.readCard(ctx, agentURL)
	}
	err := r.readCard(ctx, agentURL.JoinPath(cardPath))
	if err == nil || agentURL.Path == "" {
		return err
	}
	if r.readCard(ctx, agentURL.ResolveReference(&url.URL{Path: cardPath})) != nil {
		return err // The first error is about the URL that the user gave.
	}
	r.card.SupportedInterfaces = slices.DeleteFunc(r.card.SupportedInterfaces, func(i *a2a.AgentInterface) bool {
		return i == nil || !strings.HasPrefix(i.URL+"/", agentURL.String()+"/")
	})
	return nil
}

func (r *remote) readCard(ctx context.Context, cardURL *url.URL) error {
	data, err := r.fetch(ctx, cardURL.String())
	if err != nil {
		return err
	}
	r.card = new(a2a.AgentCard)
	return json.Unmarshal(data, r.card)
}

func (r *remote) fetch(ctx context.Context, address string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	// Without this header the version is 0.3, for which an agent may have a different card.
	req.Header.Set(a2a.SvcParamVersion, string(a2a.Version))
	resp, err := r.http.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", address, resp.Status)
	}
	return io.ReadAll(resp.Body)
}

// originTransport carries every request, including redirects. It refuses requests outside the remote agent's origin,
// adds the token, and limits the size of responses.
type originTransport struct{ origin, token string }

// origin returns a URL's scheme, host and port, in a form that can be compared.
func origin(u *url.URL) string {
	defaultPorts := map[string]string{"http": "80", "https": "443"}
	port := cmp.Or(u.Port(), defaultPorts[u.Scheme])
	return u.Scheme + "://" + strings.ToLower(u.Hostname()) + ":" + port
}

func (t originTransport) allows(address string) bool {
	u, err := url.Parse(address)
	return err == nil && origin(u) == t.origin
}

func (t originTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	if origin(req.URL) != t.origin {
		return nil, fmt.Errorf("muster fetches only from the agent's own origin, %s", t.origin)
	}
	req = req.Clone(req.Context())
	if t.token != "" {
		req.Header.Set("Authorization", "Bearer "+t.token)
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode == http.StatusUnauthorized {
		return nil, errors.Join(errTokenRefused, resp.Body.Close())
	}
	resp.Body = limitedBody{http.MaxBytesReader(nil, resp.Body, maxResponse)}
	return resp, nil
}

// limitedBody is a response body whose error names the size limit.
type limitedBody struct{ io.ReadCloser }

func (b limitedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		err = errTooLarge
	}
	return n, err
}
