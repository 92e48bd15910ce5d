package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	requestTimeout = 2 * time.Minute
	maxRedirects   = 10
	maxReply       = 32 << 20 // A JSON reply of more bytes than this is an error.
	// rateLimitPause is how long GitHub asks a client to wait when a refusal names no time.
	rateLimitPause = time.Minute
)

// TemporaryError is a failure that is worth retrying: a network failure, a server error or a rate limit.
type TemporaryError struct {
	Err error
	// RetryAt is when a rate limit ends. It is zero for any other failure.
	RetryAt time.Time
}

func (e *TemporaryError) Error() string { return e.Err.Error() }
func (e *TemporaryError) Unwrap() error { return e.Err }

// transport turns failures that are worth retrying into a [*TemporaryError]. If the reply to a GET is cached, it
// repeats the GET as a conditional request. GitHub does not count that against the rate limit if nothing has changed.
type transport struct {
	mu      sync.Mutex
	replies map[string]cachedReply // replies holds what readAndCache has cached, by URL.
}

type cachedReply struct {
	header http.Header
	body   []byte
}

func newHTTPClient() *http.Client {
	return &http.Client{
		Timeout:       requestTimeout,
		Transport:     &transport{replies: map[string]cachedReply{}},
		CheckRedirect: keepTokenAtForge,
	}
}

// keepTokenAtForge drops the token when a redirect leads away from the forge, as to the storage that has a log.
// By itself, net/http would send it to a subdomain, to another port, and from HTTPS to HTTP.
func keepTokenAtForge(req *http.Request, via []*http.Request) error {
	if len(via) >= maxRedirects {
		return fmt.Errorf("stopped after %d redirects", maxRedirects)
	}
	from, to := via[0].URL, req.URL
	leavesHost := !strings.EqualFold(to.Host, from.Host)
	dropsTLS := to.Scheme != from.Scheme && to.Scheme != "https"
	if leavesHost || dropsTLS {
		req.Header.Del("Authorization")
	}
	return nil
}

func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	cached, isCached := t.lookUp(req)
	if isCached {
		req = req.Clone(req.Context())
		req.Header.Set("If-None-Match", cached.header.Get("ETag"))
	}
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return nil, &TemporaryError{Err: err}
	}
	if err := temporaryFailure(resp); err != nil {
		resp.Body.Close()
		return nil, err
	}
	if isCached && resp.StatusCode == http.StatusNotModified {
		resp.Body.Close()
		resp.StatusCode, resp.Header = http.StatusOK, cached.header.Clone()
		resp.Body = io.NopCloser(bytes.NewReader(cached.body))
		return resp, nil
	}
	if !strings.Contains(resp.Header.Get("Content-Type"), "json") {
		return resp, nil // A log can be large, so it is streamed.
	}
	return t.readAndCache(req, resp)
}

func (t *transport) lookUp(req *http.Request) (cachedReply, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	cached, found := t.replies[req.URL.String()]
	return cached, found && req.Method == http.MethodGet
}

// readAndCache reads a whole reply into memory. It caches the reply if a conditional request could reuse it.
func (t *transport) readAndCache(req *http.Request, resp *http.Response) (*http.Response, error) {
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxReply+1))
	if err != nil {
		return nil, &TemporaryError{Err: err}
	}
	if len(body) > maxReply {
		return nil, fmt.Errorf("the forge's reply is over the limit of %d MiB", maxReply>>20)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	isCacheable := req.Method == http.MethodGet && resp.StatusCode == http.StatusOK && resp.Header.Get("ETag") != ""
	if isCacheable && !isFullLastPage(req, resp, body) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.replies[req.URL.String()] = cachedReply{header: resp.Header.Clone(), body: body}
	}
	return resp, nil
}

// isFullLastPage reports whether a reply ends a list and has no room for another item. Such a page must not be asked
// for conditionally. A new item changes neither its body nor its ETag, so the link to the next page would be missed.
func isFullLastPage(req *http.Request, resp *http.Response, body []byte) bool {
	size, err := strconv.Atoi(req.URL.Query().Get("per_page"))
	if err != nil || strings.Contains(resp.Header.Get("Link"), `rel="next"`) {
		return false
	}
	var items []json.RawMessage
	return json.Unmarshal(body, &items) == nil && len(items) >= size
}

// temporaryFailure returns the error for a reply that is worth another try later, and nil for any other.
func temporaryFailure(resp *http.Response) error {
	if resp.StatusCode >= http.StatusInternalServerError {
		return &TemporaryError{Err: fmt.Errorf("the forge answered %s", resp.Status)}
	}
	// GitHub reports a rate limit with either of these statuses. A 403 without a rate limit's headers is passed on, and
	// gitHubError may still find a rate limit in its body.
	if resp.StatusCode != http.StatusForbidden && resp.StatusCode != http.StatusTooManyRequests {
		return nil
	}
	if seconds, err := strconv.Atoi(resp.Header.Get("Retry-After")); err == nil {
		return rateLimited(time.Now().Add(time.Duration(seconds) * time.Second))
	}
	reset, err := strconv.ParseInt(resp.Header.Get("X-RateLimit-Reset"), 10, 64)
	if err == nil && resp.Header.Get("X-RateLimit-Remaining") == "0" {
		return rateLimited(time.Unix(reset, 0))
	}
	if resp.StatusCode == http.StatusTooManyRequests {
		return rateLimited(time.Now().Add(rateLimitPause))
	}
	return nil
}

func rateLimited(until time.Time) error {
	err := fmt.Errorf("the forge's rate limit is reached until %s", until.UTC().Format("15:04:05 MST"))
	return &TemporaryError{Err: err, RetryAt: until}
}

// download fetches a log from outside the API. It sends no token.
func download(ctx context.Context, address *url.URL) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, err
	}
	resp, err := newHTTPClient().Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // The outer error repeats the address, which may be signed.
	}
	isSignInPage := strings.Contains(resp.Header.Get("Content-Type"), "html")
	if resp.StatusCode != http.StatusOK || isSignInPage {
		resp.Body.Close()
		return nil, fmt.Errorf("%s answered %s, and gave no log", address.Host, resp.Status)
	}
	return resp.Body, nil
}

func emptyLog() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }
