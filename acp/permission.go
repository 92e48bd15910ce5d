package acp

import (
	"cmp"
	"context"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// responder reads a request in its place among the updates, and returns how to
// answer it, or nil if muster offers no such method.
func (c *Conn) responder(method string, params gjson.Result) responder {
	var respond responder
	switch method {
	case sdk.ClientMethodSessionRequestPermission:
		request := c.reader.request(c.reader.calls.merge(params.Get("toolCall")))
		respond = func(ctx context.Context) (any, *sdk.RequestError) {
			return sdk.RequestPermissionResponse{Outcome: c.permit(ctx, request, params.Get("options"))}, nil
		}
	case sdk.ClientMethodElicitationCreate:
		respond = func(ctx context.Context) (any, *sdk.RequestError) {
			if cmp.Or(params.Get("mode").Str, "form") != "form" {
				return nil, sdk.NewInvalidParams("muster offers only the form mode")
			}
			return c.elicit(ctx, params), nil
		}
	default:
		return nil
	}
	if c.turn == nil {
		return respond
	}
	return during(c.turn, respond)
}

// during withdraws a request when its turn ends.
func during(turn context.Context, respond responder) responder {
	return func(ctx context.Context) (any, *sdk.RequestError) {
		both, cancel := context.WithCancel(turn)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		return respond(both)
	}
}

// permit chooses only among the options for this once. The others are saved in
// the agent's settings, which for some are in the repository.
func (c *Conn) permit(ctx context.Context, request Request, options gjson.Result) sdk.RequestPermissionOutcome {
	kinds := []sdk.PermissionOptionKind{sdk.PermissionOptionKindAllowOnce, sdk.PermissionOptionKindRejectOnce}
	if ctx.Err() != nil || !c.handler.Permit(ctx, request) {
		kinds = kinds[1:]
	}
	for _, kind := range kinds {
		for _, option := range options.Array() {
			if option.Get("kind").Str == string(kind) && ctx.Err() == nil {
				return sdk.NewRequestPermissionOutcomeSelected(sdk.PermissionOptionId(option.Get("optionId").Str))
			}
		}
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}
