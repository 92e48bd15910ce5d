package acp

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// piExtension is a JavaScript extension that makes pi ask before it uses any tool but those that only read. pi has no
// permissions of its own. Its adapter turns a call of ctx.ui.confirm into a request for permission. The request's title
// is piRequestTitle, and its message is the tool call as JSON.
//
// The extension also reports a failed model call, which the adapter does not.
const piExtension = `export default function (pi) {
  pi.on("tool_call", async (event, ctx) => {
    if (["read", "grep", "find", "ls"].includes(event.toolName)) return undefined;
    const call = JSON.stringify({ tool: event.toolName, input: event.input });
    if (await ctx.ui.confirm("` + piRequestTitle + `", call)) return undefined;
    return { block: true, reason: "muster did not allow this." };
  });
  let last;
  pi.on("agent_end", (event) => {
    last = event.messages.at(-1);
  });
  pi.on("agent_settled", (event, ctx) => {
    if (last?.stopReason === "error") ctx.ui.notify("Error: " + last.errorMessage, "error");
  });
}
`

// piRequestTitle marks a request for permission as one from [piExtension].
const piRequestTitle = "Permission from muster"

// piPreset is for the agent pi, which speaks ACP through an adapter.
func piPreset() Preset {
	return Preset{
		Name:       "pi",
		Command:    []string{"pi-acp"},
		Packages:   []string{"pi-acp@0.0.34", "@earendil-works/pi-coding-agent@1.11.0"},
		Client:     "pi",
		Helpers:    []string{"pi"},
		Login:      []string{"pi"},
		Unasked:    "It reads files without asking.",
		IgnoresMCP: true,

		Home: Home{
			Moved: []MovedFolder{
				{Path: ".pi/agent/sessions", Variable: "PI_CODING_AGENT_SESSION_DIR"},
				{Path: ".pi/agent", Variable: "PI_CODING_AGENT_DIR"},
			},
			Settings: []string{".pi/agent/settings.json", ".pi/agent/models.json", ".pi/agent/mcp.json"},
			Copied: []string{
				".pi/agent/*.md",
				".pi/agent/{bin,extensions,git,npm,prompts,skills}",
				".agents/skills",
			},
			RotatingLogin:     vendorLogins(".pi/agent/auth.json"),
			Conversations:     ".pi/agent/sessions",
			ConversationFiles: func(session string) []string { return []string{"*/*" + session + ".jsonl"} },
		},
		Access: Access{Variables: []string{"PI_*"}, QuietHosts: []string{"pi.dev"}, Services: modelVendors()},
		Repository: Repository{
			Instructions: []string{"AGENTS.md", ".pi/*.md", ".pi/{prompts,skills}/**"},
			Settings:     []string{".pi/settings.json", ".pi/mcp.json", ".pi/extensions/**"},
			HarmlessKeys: []string{"defaultModel", "defaultProvider", "defaultThinkingLevel", "theme"},
		},

		env:              []string{"PI_OFFLINE=1", "PI_TELEMETRY=0"}, // PI_OFFLINE stops only pi's calls to pi.dev.
		configure:        configurePi,
		ignoreRepository: func(b *launchBuilder) { wrapPi(b, "--no-approve") },
		quirks:           quirks{asksByExtension: true, errorsAreText: true},
	}
}

// configurePi applies the options of one launch. Every role keeps its shell, with which it calls muster's tools. muster
// refuses what the role may not do.
func configurePi(b *launchBuilder) {
	if b.Untrusted == "" { // Otherwise the preset's ignoreRepository calls wrapPi.
		wrapPi(b, "--approve")
	}
	if b.Home == "" {
		return
	}
	// Without quietStartup, the adapter lists the skills and extensions in the first reply.
	const settingsFile = ".pi/agent/settings.json"
	settings := mergeJSON(b.readHomeSettings(settingsFile), `{"quietStartup":true}`)
	b.writeFile(b.Home, settingsFile, settings)
	// pi loads a conversation only in the folder that its records name.
	b.rewriteConversationFiles("*/*.jsonl", func(name, text string) (string, string) {
		return name, withWorkspace(text, b.Dir)
	})
}

// wrapPi has the adapter start pi through a script that adds [piExtension], because the adapter passes on no arguments.
// trustFlag is "--approve" if pi may read the repository's settings, and "--no-approve" if it may not.
func wrapPi(b *launchBuilder, trustFlag string) {
	const variable = "PI_ACP_PI_COMMAND"
	program := cmp.Or(b.getenv(variable), "pi")
	extension := b.writeScratch("muster-permissions.js", piExtension)
	command := shellLine([]string{program, trustFlag, "--extension", extension})
	script := b.writeScratch("start-pi", "#!/bin/sh\nexec "+command+" \"$@\"\n")
	b.recordError(os.Chmod(script, 0o700))
	b.setenv(variable, script)
}

// piToolCall returns the tool call that a request from piExtension is about. Any other call is returned as it is.
func piToolCall(request *toolCallState) *toolCallState {
	isConfirmation := strings.HasPrefix(request.id, "pi-ui-") // The adapter gives such an id to an extension's dialog.
	if !isConfirmation || request.title != piRequestTitle {
		return request
	}
	call := gjson.Parse(request.input.Get("message").Str)
	tool, input := call.Get("tool").Str, call.Get("input")
	state := &toolCallState{id: request.id, title: tool, name: tool, kind: "other", input: input}
	path := input.Get("path").Str
	switch tool {
	case "bash":
		state.kind = "execute"
		state.title = input.Get("command").Str
	case "write":
		state.kind = "edit"
		state.title = "write " + filepath.Base(path)
		state.diffs = []Diff{{Path: path, New: input.Get("content").Str}}
	case "edit":
		state.kind = "edit"
		state.title = "edit " + filepath.Base(path)
		for _, edit := range input.Get("edits").Array() {
			state.diffs = append(state.diffs, Diff{Path: path, Old: edit.Get("oldText").Str, New: edit.Get("newText").Str})
		}
	}
	return state
}
