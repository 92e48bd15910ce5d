package a2a

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	sdk "github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
)

const (
	maxRequest = 8 << 20 // room for a goal of 1 MiB, however JSON escapes it
	partDepth  = 4       // params, message, parts, a part
)

// rejection turns a request away before the SDK sees it.
type rejection struct {
	status, rpcCode int
	message         string
}

var (
	noToken  = rejection{http.StatusUnauthorized, -31401, "send the server's token, as `Authorization: Bearer TOKEN`"}
	tooLarge = rejection{http.StatusRequestEntityTooLarge, -32600, "the request was cut off, or is over the limit of 8 MiB"}
	notJSON  = rejection{http.StatusUnsupportedMediaType, -32005, "send `Content-Type: application/json`"}
)

func (j rejection) write(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(j.status)
	if r.URL.Path == "/" {
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":null,"error":{"code":%d,"message":%q}}`+"\n", j.rpcCode, j.message)
	} else {
		fmt.Fprintf(w, `{"error":{"code":%d,"message":%q}}`+"\n", j.status, j.message)
	}
}

// guard admits a request that has the token, and JSON of a bounded size.
func (s Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || !s.Lock.opens(strings.TrimSpace(token)) {
			w.Header().Set("WWW-Authenticate", `Bearer realm="muster"`)
			noToken.write(w, r)
			return
		}
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
		switch media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); {
		case err != nil:
			tooLarge.write(w, r)
		case len(body) > 0 && media != "application/json" && media != "application/a2a+json":
			notJSON.write(w, r)
		default:
			r = r.Clone(r.Context())
			r.Body = io.NopCloser(bytes.NewReader(camelCase(body, partDepth)))
			// Without this, the SDK refuses a stream by opening it, and a client takes that for success.
			if strings.Contains(r.Header.Get("Accept"), "text/event-stream") {
				r.Header.Add("Accept", "application/json")
			}
			next.ServeHTTP(w, r)
		}
	})
}

// camelCase renames the fields of a request that have their protobuf names, as
// history_length. ProtoJSON allows those, and the SDK would pass over them in
// silence. Data and metadata are the caller's own, and bad JSON is the SDK's to refuse.
func camelCase(value json.RawMessage, depth int) json.RawMessage {
	var (
		fields map[string]json.RawMessage
		items  []json.RawMessage
	)
	switch {
	case depth < 0:
	case json.Unmarshal(value, &items) == nil && items != nil:
		for i, item := range items {
			items[i] = camelCase(item, depth-1)
		}
		value, _ = json.Marshal(items) // what was just parsed cannot fail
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

func jsonName(protoName string) string {
	words := strings.Split(protoName, "_")
	for i, word := range words {
		if i > 0 && word != "" {
			words[i] = strings.ToUpper(word[:1]) + word[1:]
		}
	}
	return strings.Join(words, "")
}

// versionCheck refuses every protocol version but 1.0. A request that names none means 0.3.
type versionCheck struct {
	a2asrv.PassthroughCallInterceptor
}

func (versionCheck) Before(ctx context.Context, call *a2asrv.CallContext, _ *a2asrv.Request) (context.Context, any, error) {
	asked, _ := call.ServiceParams().Get(sdk.SvcParamVersion)
	if len(asked) == 0 || !strings.HasPrefix(asked[0]+".", string(sdk.Version)+".") {
		return ctx, nil, refusal(sdk.ErrVersionNotSupported, "this agent speaks A2A %s only: send the header `A2A-Version: %[1]s`", sdk.Version)
	}
	return ctx, nil, nil
}

func refusal(kind error, format string, args ...any) error {
	return sdk.NewError(kind, fmt.Sprintf(format, args...))
}
