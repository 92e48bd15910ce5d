// Package scripted is an ACP agent that has no model. It follows a script, with real files, real commands and real
// calls of muster's tools. The demo, the end-to-end tests and the benchmarks run it in place of a provider.
package scripted

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/muster/muster/acp"
)

// Script says how to answer prompts. The agent runs the steps of the first rule that matches a prompt. If no rule
// matches, the turn ends at once.
type Script struct {
	// Models are the models that the agent offers. The first is the default. If there are none, it accepts any model.
	Models []string `json:"models,omitempty"`
	// Stdio makes the agent reach muster's tools over standard input and output, and not over HTTP.
	Stdio bool `json:"stdio,omitempty"`
	// Commands are the names of the slash commands that the agent offers.
	Commands []string `json:"commands,omitempty"`
	Rules    []Rule   `json:"rules"`
}

// Rule matches a prompt by its last line, in which muster names the role, the task, the attempt and the reason for the
// prompt. A field that is left empty matches anything.
type Rule struct {
	Role     string `json:"role,omitempty"`
	Task     string `json:"task,omitempty"`
	Attempt  int    `json:"attempt,omitempty"`
	Reason   string `json:"reason,omitempty"`
	Contains string `json:"contains,omitempty"` // This text may be anywhere in the prompt.
	Steps    []Step `json:"steps"`
}

// Step does each thing that is set in it, in the order of its fields. A step
// that goes wrong fails the turn with an error that says how.
//
// Any text in a step may hold ${role}, ${task}, ${attempt}, ${reason}, ${model}, ${dir}, ${prompt} or ${result}.
// ${result} is the output of the last Run or Call in the turn's earlier steps. It is "denied" after a refused request
// for permission.
type Step struct {
	Think string   `json:"think,omitempty"`
	Say   string   `json:"say,omitempty"`
	Pace  Duration `json:"pace,omitzero"` // With a Pace, Think and Say are sent one word at a time, this far apart.
	Plan  []Item   `json:"plan,omitempty"`
	Show  *Show    `json:"show,omitempty"`
	Write *Write   `json:"write,omitempty"`
	Run   *Run     `json:"run,omitempty"`
	Call  *Call    `json:"call,omitempty"`
	Usage *Usage   `json:"usage,omitempty"`
	// Print is text to write to the terminal.
	Print  string   `json:"print,omitempty"`
	Flood  int      `json:"flood,omitempty"` // The agent says this many chunks at full speed, starting with "chunk 0\n".
	Stream *Stream  `json:"stream,omitempty"`
	Pause  Duration `json:"pause,omitzero"`
	// Await makes the agent wait until this file exists.
	Await string   `json:"await,omitempty"`
	Fail  *Failure `json:"fail,omitempty"`
	// Exit makes the agent exit at once with this status, without a reply.
	Exit *int `json:"exit,omitempty"`
}

// Item is an entry of the agent's own plan.
type Item struct {
	Text   string     `json:"text"`
	Status acp.Status `json:"status,omitempty"` // The default is pending.
}

// Show displays a tool call that does nothing.
type Show struct {
	Title  string   `json:"title"`
	Kind   acp.Kind `json:"kind,omitempty"`
	Path   string   `json:"path,omitempty"`
	Output string   `json:"output,omitempty"`
}

// Write creates or replaces a file, and shows the diff.
type Write struct {
	Path string `json:"path"`
	Text string `json:"text"`
	// The agent asks for permission first. If that is denied, the file is not written, and the turn goes on.
	Ask bool `json:"ask,omitempty"`
}

// Run runs a shell command in the workspace. If the command fails, that is shown, and the turn goes on.
type Run struct {
	Command string `json:"command"`
	Ask     bool   `json:"ask,omitempty"` // The agent asks for permission first. If that is denied, ${result} is "denied".
}

// Call calls one of muster's tools.
type Call struct {
	Tool    string          `json:"tool"`
	Args    json.RawMessage `json:"args,omitempty"`
	Refused bool            `json:"refused,omitempty"` // The step expects the call to be refused.
}

// Usage reports the context window, and adds to what has been spent.
type Usage struct {
	Used   int64   `json:"used,omitempty"` // Used is how many of the context window's Size tokens are in use.
	Size   int64   `json:"size,omitempty"`
	USD    float64 `json:"usd,omitempty"`
	Input  int64   `json:"input,omitempty"` // Input and Output count tokens.
	Output int64   `json:"output,omitempty"`
}

// Stream says a text again and again. It may hold ${n}, which counts from 0,
// and ${now}, the Unix time in milliseconds.
type Stream struct {
	Text  string   `json:"text"`
	Every Duration `json:"every"`
	Count int      `json:"count,omitempty"` // If Count is 0, the stream goes on until the turn is cancelled.
}

// Failure answers the prompt with a JSON-RPC error.
type Failure struct {
	Code    int    `json:"code,omitempty"` // The default is the code of an internal error.
	Message string `json:"message"`
}

// Duration is written as in "1.5s".
type Duration time.Duration

// MarshalText implements [encoding.TextMarshaler].
func (d Duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = Duration(parsed)
	return err
}

// Parse reads a script in YAML or JSON. It accepts what [json.Marshal] makes of a Script.
func Parse(text []byte) (s Script, err error) {
	if !json.Valid(text) {
		// JSON must not go through the YAML library, which reads some JSON numbers as strings.
		text, err = yamlToJSON(text)
		if err != nil {
			return s, err
		}
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&s)
	return s, err
}

// yamlToJSON converts a script, so that both formats share one set of field names, and a tool's arguments can be kept
// as raw JSON.
func yamlToJSON(text []byte) ([]byte, error) {
	var tree any
	if err := yaml.Unmarshal(text, &tree); err != nil {
		return nil, err
	}
	return json.Marshal(tree)
}

// Load reads a script from a file.
func Load(path string) (Script, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return Script{}, err
	}
	s, err := Parse(text)
	if err != nil {
		return Script{}, fmt.Errorf("read the script %s: %w", path, err)
	}
	return s, nil
}
