package acp

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	sdk "github.com/coder/acp-go-sdk"
	"github.com/tailscale/hujson"
	"github.com/tidwall/gjson"
)

// LaunchOptions say what one launch of an agent is for.
type LaunchOptions struct {
	Edits       bool     // it may change files
	Runs        bool     // it may run commands and fetch
	Model       string   // empty: the agent's own choice
	Temperature *float64 // nil: the agent's own choice
	Scratch     string   // a folder of this launch's own, outside the workspace, that the agent can write
	Env         []string // the environment that the agent would get otherwise
}

// Launch says how to start an agent. It is given to [Connect] afterwards.
type Launch struct {
	Args    []string // to append to the command
	Env     []string // the whole environment: that of the wishes, amended
	Notices []string // wishes that this agent cannot be given

	mode   string   // the session mode in which it asks
	model  string   // the model to choose in the session
	meta   sdk.Meta // for session/new and session/load
	quirks quirks
}

// Launch fits the agent to the wishes, for one launch: it asks before it acts,
// may call muster's tools, and lacks the tools that it must not use. The user's
// own settings stay in force and are never written.
func (p Preset) Launch(w LaunchOptions) (Launch, error) {
	t := tailor{LaunchOptions: w, out: Launch{Env: slices.Clone(w.Env), quirks: p.quirks}}
	if !p.quirks.modelAtLaunch {
		t.out.model = w.Model
	}
	switch {
	case w.Temperature == nil:
	case math.IsNaN(*w.Temperature) || math.IsInf(*w.Temperature, 0):
		return Launch{}, fmt.Errorf("temperature %g is not a number", *w.Temperature)
	case !p.TakesTemperature:
		t.out.Notices = append(t.out.Notices,
			fmt.Sprintf("%s takes no temperature, so %g is not used", cmp.Or(p.Name, "this provider"), *w.Temperature))
	}
	if p.tailor != nil {
		p.tailor(&t)
	}
	if t.err != nil {
		return Launch{}, fmt.Errorf("prepare to launch %s: %w", p.Name, t.err)
	}
	return t.out, nil
}

// tailor builds a Launch, and keeps the first error.
type tailor struct {
	LaunchOptions
	out Launch
	err error
}

func (t *tailor) check(err error) { t.err = cmp.Or(t.err, err) }

func (t *tailor) args(args ...string) { t.out.Args = append(t.out.Args, args...) }

// forbidden returns those of an agent's tools that the wishes rule out.
func (t *tailor) forbidden(editing, running []string) []string {
	tools := []string{}
	if !t.Edits {
		tools = append(tools, editing...)
	}
	if !t.Runs {
		tools = append(tools, running...)
	}
	return tools
}

func (t *tailor) getenv(name string) string {
	for _, entry := range slices.Backward(t.out.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (t *tailor) setenv(name, value string) {
	t.out.Env = slices.DeleteFunc(t.out.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	t.out.Env = append(t.out.Env, name+"="+value)
}

// amendEnv lays settings over the JSON object in an environment variable.
func (t *tailor) amendEnv(name, settings string) {
	t.setenv(name, overlay(t.object("$"+name, t.getenv(name)), settings))
}

// readSettings returns the JSON object in a file, which may be absent.
func (t *tailor) readSettings(path string) string {
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		t.check(err)
	}
	return t.object(path, string(text))
}

// object turns settings as people write them, with comments, into plain JSON.
func (t *tailor) object(source, text string) string {
	text = cmp.Or(strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")), "{}")
	plain, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil || !gjson.ParseBytes(plain).IsObject() {
		t.check(fmt.Errorf("read %s: %w", source, cmp.Or(err, errors.New("it is not a JSON object"))))
		return "{}"
	}
	return string(plain)
}

// write makes a file under the scratch folder and returns its path.
func (t *tailor) write(name, content string) string {
	if !filepath.IsAbs(t.Scratch) {
		t.check(fmt.Errorf("the scratch folder %q is not an absolute path", t.Scratch))
	}
	path := filepath.Join(t.Scratch, name)
	if t.err == nil {
		t.check(os.MkdirAll(filepath.Dir(path), 0o700))
		t.check(os.RemoveAll(path)) // an earlier agent may have left a link here
		t.check(os.WriteFile(path, []byte(content), 0o600))
	}
	return path
}
