package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// dispatch handles a message other than an update: a reply, a request, or the cancellation of a request. The
// reader calls it with its lock held, after delivering the updates that came before the message.
func (c *Conn) dispatch(message gjson.Result) {
	id := message.Get("id")
	method := message.Get("method").Str
	params := message.Get("params")
	ctx := c.rpc.ctx
	if c.turn != nil {
		ctx = c.turn.ctx // A request is withdrawn when its turn ends.
	}
	switch method {
	case "": // Only a reply has no method.
		c.rpc.receiveReply(message)
	case sdk.ProtocolMethodCancelRequest:
		c.rpc.cancelRequest(params.Get("requestId"))
	case sdk.ClientMethodSessionRequestPermission:
		call := c.reader.mergeToolCall(params.Get("toolCall"))
		request := c.reader.permissionRequest(call)
		c.rpc.serve(ctx, id, func(ctx context.Context) (any, *sdk.RequestError) {
			outcome := c.permit(ctx, request, params.Get("options"))
			return sdk.RequestPermissionResponse{Outcome: outcome}, nil
		})
	case sdk.ClientMethodElicitationCreate: // The agent has a question for a person.
		c.rpc.serve(ctx, id, func(ctx context.Context) (any, *sdk.RequestError) {
			if mode := params.Get("mode").Str; mode != "" && mode != "form" {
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
