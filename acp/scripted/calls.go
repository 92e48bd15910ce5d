package scripted

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	sdk "github.com/coder/acp-go-sdk"

	"github.com/muster/muster/acp"
)

// denied is the output, and the ${result}, of a call for which permission was refused.
const denied = "denied"

// path returns the absolute path of a file that a step names.
func (t *turn) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(t.dir, name)
}

// begin announces a tool call.
func (t *turn) begin(title string, options ...sdk.ToolCallStartOpt) sdk.ToolCallId {
	id := sdk.ToolCallId(rand.Text())
	t.send(sdk.StartToolCall(id, title, append(options, sdk.WithStartStatus(sdk.ToolCallStatusInProgress))...))
	return id
}

func (t *turn) finish(id sdk.ToolCallId, ok bool, output string) {
	options := []sdk.ToolCallUpdateOpt{sdk.WithUpdateStatus(sdk.ToolCallStatusFailed)}
	if ok {
		options[0] = sdk.WithUpdateStatus(sdk.ToolCallStatusCompleted)
	}
	if output != "" {
		options = append(options, sdk.WithUpdateContent([]sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(output))}))
	}
	t.send(sdk.UpdateToolCall(id, options...))
}

// permitted asks for permission for a call that has begun. If the answer is no, it ends the call.
func (t *turn) permitted(ctx context.Context, id sdk.ToolCallId) bool {
	reply, err := sdk.SendRequest[sdk.RequestPermissionResponse](
		t.agent.rpc,
		ctx,
		sdk.ClientMethodSessionRequestPermission,
		sdk.RequestPermissionRequest{
			SessionId: t.id,
			ToolCall:  sdk.ToolCallUpdate{ToolCallId: id},
			Options: []sdk.PermissionOption{
				{OptionId: "allow", Name: "Allow", Kind: sdk.PermissionOptionKindAllowOnce},
				{OptionId: "deny", Name: "Deny", Kind: sdk.PermissionOptionKindRejectOnce},
			},
		},
	)
	if chosen := reply.Outcome.Selected; err == nil && chosen != nil && chosen.OptionId == "allow" {
		return true
	}
	t.finish(id, false, denied)
	t.vars["result"] = denied
	return false
}

func (t *turn) show(s *Show) {
	options := []sdk.ToolCallStartOpt{sdk.WithStartKind(sdk.ToolKind(cmp.Or(s.Kind, acp.Other)))}
	if s.Path != "" {
		options = append(options, sdk.WithStartLocations([]sdk.ToolCallLocation{{Path: t.path(s.Path)}}))
	}
	t.finish(t.begin(s.Title, options...), true, s.Output)
}

func (t *turn) write(ctx context.Context, w *Write) error {
	path := t.path(w.Path)
	old, _ := os.ReadFile(path) // A new file has no old text.
	id := t.begin("Write "+w.Path, sdk.WithStartKind(sdk.ToolKindEdit),
		sdk.WithStartLocations([]sdk.ToolCallLocation{{Path: path}}),
		sdk.WithStartContent([]sdk.ToolCallContent{sdk.ToolDiffContent(path, w.Text, string(old))}))
	if w.Ask && !t.permitted(ctx, id) {
		return nil
	}
	err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(w.Text), 0o644))
	t.finish(id, err == nil, "")
	return err
}

func (t *turn) run(ctx context.Context, r *Run) {
	id := t.begin(r.Command, sdk.WithStartKind(sdk.ToolKindExecute), sdk.WithStartRawInput(Run{Command: r.Command}))
	if r.Ask && !t.permitted(ctx, id) {
		return
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", r.Command)
	cmd.Dir, cmd.WaitDelay = t.dir, 100*time.Millisecond // A child that is left running would keep the output open.
	output, _ := cmd.CombinedOutput()
	t.vars["result"] = string(output)
	t.finish(id, cmd.ProcessState.ExitCode() == 0, string(output))
}
