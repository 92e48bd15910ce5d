package tools

import (
	"context"
	"fmt"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// These environment variables give `muster mcp` the server's address and the agent's token.
const (
	URLVar   = "MUSTER_MCP_URL"
	TokenVar = "MUSTER_MCP_TOKEN"
)

// Bridge serves an agent's tools over a pair of streams, for a provider that cannot use MCP over HTTP. It passes the
// requests to list and call tools on to the server at url, and returns when the input ends.
func Bridge(ctx context.Context, url, token string, in io.Reader, out io.Writer) error {
	upstream, err := dialAsAgent(ctx, url, token)
	if err != nil {
		return err
	}
	defer upstream.Close()

	version := ""
	if info := upstream.InitializeResult().ServerInfo; info != nil {
		version = info.Version
	}
	server := newMCPServer(version)
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			switch req := req.(type) {
			case *mcp.ListToolsRequest:
				return upstream.ListTools(ctx, nil)
			case *mcp.CallToolRequest:
				return upstream.CallTool(ctx, &mcp.CallToolParams{Name: req.Params.Name, Arguments: req.Params.Arguments})
			}
			return next(ctx, method, req)
		}
	})
	streams := &mcp.IOTransport{Reader: io.NopCloser(in), Writer: nopCloser{out}, MaxLineLength: maxRequestBytes}
	return server.Run(ctx, streams)
}

// Dial connects to the server at url, with the value of an Authorization header.
func Dial(ctx context.Context, url, authorization string) (*mcp.ClientSession, error) {
	transport := &mcp.StreamableClientTransport{
		Endpoint:             url,
		HTTPClient:           &http.Client{Transport: authorizingTransport(authorization)},
		DisableStandaloneSSE: true,
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "muster-bridge"}, nil)
	session, err := client.Connect(ctx, transport, nil)
	if err != nil {
		return nil, fmt.Errorf("reach muster's tools at %s: %w", url, err)
	}
	return session, nil
}

// noProxyTransport ignores the proxy variables in the environment, which the default transport would obey.
var noProxyTransport = &http.Transport{}

// An authorizingTransport sends its value as the Authorization header of every request.
type authorizingTransport string

func (a authorizingTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", string(a))
	return noProxyTransport.RoundTrip(r)
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }
