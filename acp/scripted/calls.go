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

// absolutePath returns the absolute path of a file that a step names.
func (t *turn) absolutePath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(t.dir, name)
}

// beginCall tells the client that a tool call has started, and returns the call's id.
func (t *turn) beginCall(title string, options ...sdk.ToolCallStartOpt) sdk.ToolCallId {
	id := sdk.ToolCallId(rand.Text())
	options = append(options, sdk.WithStartStatus(sdk.ToolCallStatusInProgress))
	t.send(sdk.StartToolCall(id, title, options...))
	return id
}

// endCall tells the client that a tool call has ended, with its status and its output.
func (t *turn) endCall(id sdk.ToolCallId, succeeded bool, output string) {
	status := sdk.ToolCallStatusFailed
	if succeeded {
		status = sdk.ToolCallStatusCompleted
	}
	options := []sdk.ToolCallUpdateOpt{sdk.WithUpdateStatus(status)}
	if output != "" {
		options = append(options, sdk.WithUpdateContent([]sdk.ToolCallContent{sdk.ToolContent(sdk.TextBlock(output))}))
	}
	t.send(sdk.UpdateToolCall(id, options...))
}

// askPermission reports whether the client allows a call that has begun. If not, it ends the call.
func (t *turn) askPermission(ctx context.Context, id sdk.ToolCallId) bool {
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
	t.endCall(id, false, denied)
	t.vars["result"] = denied
	return false
}

func (t *turn) show(s *Show) {
	options := []sdk.ToolCallStartOpt{sdk.WithStartKind(sdk.ToolKind(cmp.Or(s.Kind, acp.Other)))}
	if s.Path != "" {
		options = append(options, sdk.WithStartLocations([]sdk.ToolCallLocation{{Path: t.absolutePath(s.Path)}}))
	}
	id := t.beginCall(s.Title, options...)
	t.endCall(id, true, s.Output)
}

func (t *turn) write(ctx context.Context, w *Write) error {
	path := t.absolutePath(w.Path)
	old, _ := os.ReadFile(path) // A new file has no old text.
	id := t.beginCall("Write "+w.Path, sdk.WithStartKind(sdk.ToolKindEdit),
		sdk.WithStartLocations([]sdk.ToolCallLocation{{Path: path}}),
		sdk.WithStartContent([]sdk.ToolCallContent{sdk.ToolDiffContent(path, w.Text, string(old))}))
	if w.Ask && !t.askPermission(ctx, id) {
		return nil
	}
	err := os.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = os.WriteFile(path, []byte(w.Text), 0o644)
	}
	t.endCall(id, err == nil, "")
	return err
}

func (t *turn) run(ctx context.Context, r *Run) {
	id := t.beginCall(r.Command, sdk.WithStartKind(sdk.ToolKindExecute), sdk.WithStartRawInput(Run{Command: r.Command}))
	if r.Ask && !t.askPermission(ctx, id) {
		return
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", r.Command)
	cmd.Dir = t.dir
	cmd.WaitDelay = 100 * time.Millisecond // A child that is left running would keep the output open.
	output, _ := cmd.CombinedOutput()
	t.vars["result"] = string(output)
	t.endCall(id, cmd.ProcessState.ExitCode() == 0, string(output))
}
