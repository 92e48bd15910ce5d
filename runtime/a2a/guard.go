package a2a

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"
)

const (
	maxRequest = 8 << 20 // This has room for a goal of 1 MiB, however JSON escapes it.
	// partDepth is how many levels a message's part lies below the top of a request: params, message, parts, the part.
	partDepth = 4

	requestBurst      = 1000
	requestsPerSecond = 100
)

// rejection is the response to a request that is refused before the SDK sees it.
type rejection struct {
	status  int   // status is the HTTP status.
	rpcCode int   // rpcCode is the error code for a JSON-RPC request.
	kind    error // kind is the SDK's error that gives the reason.
	message string
}

var (
	noToken = rejection{
		status:  http.StatusUnauthorized,
		rpcCode: -31401,
		kind:    sdk.ErrUnauthenticated,
		message: "send the server's token, as `Authorization: Bearer TOKEN`",
	}
	tooFast = rejection{
		status:  http.StatusTooManyRequests,
		rpcCode: -32000,
		kind:    sdk.ErrServerError,
		message: "this server takes 100 requests a second: try again in one",
	}
	tooLarge = rejection{
		status:  http.StatusRequestEntityTooLarge,
		rpcCode: -32600,
		kind:    sdk.ErrInvalidRequest,
		message: "the request was cut off, or is over the limit of 8 MiB",
	}
	notJSON = rejection{
		status:  http.StatusUnsupportedMediaType,
		rpcCode: -32005,
		kind:    sdk.ErrUnsupportedContentType,
		message: "send `Content-Type: application/json`",
	}
)

func (e rejection) write(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.status)
	details := fmt.Sprintf(
		`[{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":%q,"domain":"a2a-protocol.org"}]`,
		sdk.ErrorReason(e.kind),
	)
	if r.URL.Path == "/" { // JSON-RPC is served at the root, and REST at the other paths.
		fmt.Fprintf(
			w,
			`{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q,"data":%s}}`+"\n",
			e.rpcCode,
			e.message,
			details,
		)
	} else {
		fmt.Fprintf(w, `{"error":{"code":%d,"message":%q,"details":%s}}`+"\n", e.status, e.message, details)
	}
}

// guard lets a request through if it has the token and is within the rate limit. A body must be within maxRequest and
// have a JSON content type. Only requests with the token count toward the rate limit, or else a stranger could use it
// up.
func (s Server) guard(next http.Handler) http.Handler {
	limiter := rate.NewLimiter(requestsPerSecond, requestBurst)
	warnings := &rate.Sometimes{First: 10, Interval: time.Minute}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || !s.TokenHash.matches(strings.TrimSpace(token)) {
			warnings.Do(func() { slog.Warn("refused a request that lacks the token", "from", r.RemoteAddr) })
			w.Header().Set("WWW-Authenticate", `Bearer realm="muster"`)
			noToken.write(w, r)
			return
		}
		if !limiter.Allow() {
			w.Header().Set("Retry-After", "1")
			tooFast.write(w, r)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
		switch media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
		case err != nil:
			tooLarge.write(w, r)
		case len(body) > 0 && media != "application/json" && media != "application/a2a+json":
			notJSON.write(w, r)
		default:
			next.ServeHTTP(w, rewriteForSDK(r, body))
		}
	})
}

// rewriteForSDK returns a copy of a request, changed so that the SDK handles it as the A2A specification says. body is
// the request's body, which has been read already.
func rewriteForSDK(r *http.Request, body []byte) *http.Request {
	// ListTasks needs the status filter as it was written. REST has it in the query, and JSON-RPC in the body.
	status := cmp.Or(r.URL.Query().Get("status"), gjson.GetBytes(body, "params.status").Str)
	r = r.Clone(context.WithValue(r.Context(), statusFilterKey{}, status))
	r.Body = io.NopCloser(bytes.NewReader(camelCase(body, partDepth)))
	dropPatchVersion(r)
	// Unless the client accepts JSON, the SDK reports an error inside an opened stream, which a client takes for success.
	if strings.Contains(r.Header.Get("Accept"), "text/event-stream") {
		r.Header.Add("Accept", "application/json")
	}
	return r
}

// camelCase renames the fields of a request that have their protobuf names, such as history_length. ProtoJSON allows
// those names, but the SDK would silently ignore them. Data and metadata are left as they are, and so is invalid JSON,
// which the SDK refuses. depth is how many levels below value are renamed as well.
func camelCase(value json.RawMessage, depth int) json.RawMessage {
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
	)
	switch {
	case depth < 0: // The value is left as it is.
	case json.Unmarshal(value, &items) == nil && items != nil:
		for i, item := range items {
			items[i] = camelCase(item, depth-1)
		}
		value, _ = json.Marshal(items) // What was just parsed can always be encoded.
	case json.Unmarshal(value, &fields) == nil && fields != nil:
		renamed := make(map[string]json.RawMessage, len(fields))
		for name, field := range fields {
			if slices.Contains([]string{"params", "message", "configuration", "parts"}, name) {
				field = camelCase(field, depth-1)
			}
			renamed[jsonName(name)] = field
		}
		value, _ = json.Marshal(renamed)
	}
	return value
}

// jsonName turns a protobuf name such as history_length into historyLength.
func jsonName(protoName string) string {
	words := strings.Split(protoName, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// dropPatchVersion rewrites the protocol version that a request asks for, such as 1.0.2, as 1.0. The SDK compares
// whole versions, but A2A says that the patch number must not count.
func dropPatchVersion(r *http.Request) {
	asked := cmp.Or(r.Header.Get(sdk.SvcParamVersion), r.URL.Query().Get(sdk.SvcParamVersion))
	if strings.HasPrefix(asked, string(sdk.Version)+".") {
		r.Header.Set(sdk.SvcParamVersion, string(sdk.Version))
	}
}

// errorLogger logs the errors that the server caused, and not those that the request caused.
type errorLogger struct {
	a2asrv.PassthroughCallInterceptor
}

func (errorLogger) After(ctx context.Context, call *a2asrv.CallContext, resp *a2asrv.Response) error {
	isInternal := resp.Err != nil && sdk.ErrorReason(resp.Err) == sdk.ErrorReason(sdk.ErrInternalError)
	if isInternal && ctx.Err() == nil {
		slog.Error("a request failed", "method", call.Method(), "err", resp.Err)
	}
	return nil
}

// refusal returns an error for the caller. kind is one of the SDK's errors, and decides the error's code.
func refusal(kind error, format string, args ...any) error {
	return sdk.NewError(kind, fmt.Sprintf(format, args...))
}
