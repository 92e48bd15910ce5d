package acp

import (
	"context"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tidwall/gjson"
)

// permit asks the handler, and picks the agent's option that allows or rejects this one call. It never picks an
// "always" option, because agents save those in their settings, and some keep their settings in the repository.
func (c *Conn) permit(ctx context.Context, request Request, options gjson.Result) sdk.RequestPermissionOutcome {
	// The kinds are in order of preference, so an allowed call is rejected if it cannot be allowed just once.
	acceptable := []sdk.PermissionOptionKind{sdk.PermissionOptionKindRejectOnce}
	if ctx.Err() == nil && c.handler.Permit(ctx, request) {
		acceptable = []sdk.PermissionOptionKind{sdk.PermissionOptionKindAllowOnce, sdk.PermissionOptionKindRejectOnce}
	}
	if ctx.Err() != nil {
		return sdk.NewRequestPermissionOutcomeCancelled()
	}
	for _, kind := range acceptable {
		for _, option := range options.Array() {
			if option.Get("kind").Str == string(kind) {
				return sdk.NewRequestPermissionOutcomeSelected(sdk.PermissionOptionId(option.Get("optionId").Str))
			}
		}
	}
	return sdk.NewRequestPermissionOutcomeCancelled()
}
