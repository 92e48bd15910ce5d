package forge

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// giteaClient makes requests of the API of Gitea or Forgejo.
type giteaClient struct {
	http  *http.Client
	base  string // base is the URL of the API.
	token string
}

// giteaError is a reply whose status is not a success.
type giteaError struct {
	request string // request is the method and the URL.
	status  int
	message string
}

func (e *giteaError) Error() string { return fmt.Sprintf("%s: %d %s", e.request, e.status, e.message) }

// giteaStatus returns the HTTP status of a [giteaError], and 0 for nil or any other error.
func giteaStatus(err error) int {
	if refusal, ok := errors.AsType[*giteaError](err); ok {
		return refusal.status
	}
	return 0
}

// request makes a request, and returns the reply if it is a success. The caller must close the reply's body. Any other
// reply becomes a [*giteaError].
func (c giteaClient) request(ctx context.Context, method, path string, body []byte) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "token "+c.token)
	req.Header.Set("Content-Type", "application/json")
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, err
	}
	if resp.StatusCode < http.StatusMultipleChoices {
		return resp, nil
	}
	defer resp.Body.Close()
	reason := struct{ Message string }{Message: http.StatusText(resp.StatusCode)}
	_ = json.NewDecoder(io.LimitReader(resp.Body, maxReply)).Decode(&reason) // A proxy's refusal is not JSON.
	return nil, &giteaError{request: method + " " + req.URL.String(), status: resp.StatusCode, message: reason.Message}
}

// giteaCall makes a request, and decodes the reply.
func giteaCall[Reply any](
	ctx context.Context, c giteaClient, method, path string, body []byte,
) (Reply, http.Header, error) {
	var reply Reply
	resp, err := c.request(ctx, method, path, body)
	if err != nil {
		return reply, nil, err
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&reply); err != nil {
		return reply, nil, fmt.Errorf("reading the reply to %s %s: %w", method, c.base+path, err)
	}
	return reply, resp.Header, nil
}

func giteaGet[Reply any](ctx context.Context, c giteaClient, path string) (Reply, error) {
	reply, _, err := giteaCall[Reply](ctx, c, http.MethodGet, path, nil)
	return reply, err
}

func giteaSend[Reply, Body any](ctx context.Context, c giteaClient, method, path string, body Body) (Reply, error) {
	data, err := json.Marshal(body)
	if err != nil {
		var zero Reply
		return zero, err
	}
	reply, _, err := giteaCall[Reply](ctx, c, method, path, data)
	return reply, err
}

// giteaPageSize is how many items muster asks for on one page of a list.
const giteaPageSize = 50

// giteaList reads every page of a list. A server may give shorter pages than were asked for, and not every list has a
// Link header, so the count in X-Total-Count is used too.
func giteaList[Item any](ctx context.Context, c giteaClient, path string) ([]Item, error) {
	var all []Item
	for page := 1; ; page++ {
		query := fmt.Sprintf("?limit=%d&page=%d", giteaPageSize, page)
		items, header, err := giteaCall[[]Item](ctx, c, http.MethodGet, path+query, nil)
		if err != nil {
			return nil, err
		}
		all = append(all, items...)
		total := 0
		_, _ = fmt.Sscan(header.Get("X-Total-Count"), &total) // Without the header, only the link counts.
		hasMore := len(all) < total || strings.Contains(header.Get("Link"), `rel="next"`)
		if len(items) == 0 || !hasMore {
			return all, nil
		}
	}
}
