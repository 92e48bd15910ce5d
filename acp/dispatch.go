package acp

import (
	"cmp"
	"context"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// dispatch handles a message other than an update: a reply, a request, or the cancellation of a request. The
// reader calls it with its lock held, after delivering the updates that came before the message.
func (c *Conn) dispatch(message gjson.Result) {
	id, method, params := message.Get("id"), message.Get("method").Str, message.Get("params")
	ctx := c.rpc.ctx
	if c.turn != nil {
		ctx = c.turn.ctx // A request is withdrawn when its turn ends.
	}
	switch method {
	case "":
		c.rpc.receiveReply(message)
	case sdk.ProtocolMethodCancelRequest:
		c.rpc.cancelRequest(params.Get("requestId"))
	case sdk.ClientMethodSessionRequestPermission:
		request := c.reader.permissionRequest(c.reader.mergeToolCall(params.Get("toolCall")))
		c.rpc.serve(ctx, id, func(ctx context.Context) (any, *sdk.RequestError) {
			return sdk.RequestPermissionResponse{Outcome: c.permit(ctx, request, params.Get("options"))}, nil
		})
	case sdk.ClientMethodElicitationCreate:
		c.rpc.serve(ctx, id, func(ctx context.Context) (any, *sdk.RequestError) {
			if cmp.Or(params.Get("mode").Str, "form") != "form" {
				return nil, sdk.NewInvalidParams("muster offers only the form mode")
			}
			return c.elicit(ctx, params), nil
		})
	case qwenSteeringPoll:
		c.rpc.respond(id, c.turn.takeSteeringMessages(), nil)
	default:
		c.rpc.respond(id, nil, sdk.NewMethodNotFound(method))
	}
}
