package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// permit answers an agent's request for permission. It asks the handler, and picks the one of the agent's options that
// allows or rejects just this call. If the call must be rejected and no option does that, or if ctx has ended, the
// outcome is "cancelled".
//
// It never picks an "always" option, because agents save those in their settings, and some keep their settings in the
// repository.
func (c *Conn) permit(ctx context.Context, request Request, options gjson.Result) sdk.RequestPermissionOutcome {
	if ctx.Err() != nil {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	allowed := c.handler.Permit(ctx, request)
	if ctx.Err() != nil {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	if id, found := findPermissionOption(options, sdk.PermissionOptionKindAllowOnce); allowed && found {
		return sdk.NewRequestPermissionOutcomeSelected(id)
	}
	// An allowed call is rejected too, if it cannot be allowed just once.
	if id, found := findPermissionOption(options, sdk.PermissionOptionKindRejectOnce); found {
		return sdk.NewRequestPermissionOutcomeSelected(id)
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}

// findPermissionOption returns the id of the first option of that kind.
func findPermissionOption(options gjson.Result, kind sdk.PermissionOptionKind) (id sdk.PermissionOptionId, found bool) {
	for _, option := range options.Array() {
		if option.Get("kind").Str == string(kind) {
			return sdk.PermissionOptionId(option.Get("optionId").Str), true
		}
	}
	return "", false
}
