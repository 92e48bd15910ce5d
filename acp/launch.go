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
	Effort      string   // empty: the agent's own choice
	Temperature *float64 // nil: the agent's own choice
	Scratch     string   // a folder of this launch's own, outside the workspace, that the agent can write
	Env         []string // the environment that the agent would get otherwise
}

// Launch says how to start an agent. It is given to [Connect] afterwards.
type Launch struct {
	Args    []string // to append to the command
	Env     []string // the whole environment: that of the options, amended
	Notices []string // options that this agent cannot be given

	mode   string   // the session mode in which it asks
	model  string   // the model to choose in the session
	effort string   // the effort to choose in the session
	meta   sdk.Meta // for session/new and session/load
	quirks quirks
}

// Launch fits the agent to the options, for one launch: it asks before it acts,
// may call muster's tools, and lacks the tools that it must not use. The user's
// own settings stay in force and are never written.
func (p Preset) Launch(w LaunchOptions) (Launch, error) {
	b := launchBuilder{LaunchOptions: w, out: Launch{Env: slices.Clone(w.Env), effort: w.Effort, quirks: p.quirks}}
	if !p.quirks.modelAtLaunch {
		b.out.model = w.Model
	}
	switch {
	case w.Temperature == nil:
	case math.IsNaN(*w.Temperature) || math.IsInf(*w.Temperature, 0):
		return Launch{}, fmt.Errorf("temperature %g is not a number", *w.Temperature)
	case !p.TakesTemperature:
		b.out.Notices = append(b.out.Notices,
			fmt.Sprintf("%s takes no temperature, so %g is not used", cmp.Or(p.Name, "this provider"), *w.Temperature))
	}
	if p.configure != nil {
		p.configure(&b)
	}
	if b.err != nil {
		return Launch{}, fmt.Errorf("prepare to launch %s: %w", p.Name, b.err)
	}
	return b.out, nil
}

// launchBuilder builds a Launch, and keeps the first error.
type launchBuilder struct {
	LaunchOptions
	out Launch
	err error
}

func (b *launchBuilder) check(err error) { b.err = cmp.Or(b.err, err) }

func (b *launchBuilder) args(args ...string) { b.out.Args = append(b.out.Args, args...) }

// forbidden returns those of an agent's tools that the options rule out.
func (b *launchBuilder) forbidden(editing, running []string) []string {
	tools := []string{}
	if !b.Edits {
		tools = append(tools, editing...)
	}
	if !b.Runs {
		tools = append(tools, running...)
	}
	return tools
}

func (b *launchBuilder) getenv(name string) string {
	for _, entry := range slices.Backward(b.out.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (b *launchBuilder) setenv(name, value string) {
	b.out.Env = slices.DeleteFunc(b.out.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	b.out.Env = append(b.out.Env, name+"="+value)
}

// amendEnv lays settings over the JSON object in an environment variable.
func (b *launchBuilder) amendEnv(name, settings string) {
	b.setenv(name, mergeJSON(b.object("$"+name, b.getenv(name)), settings))
}

// readSettings returns the JSON object in a file, which may be absent.
func (b *launchBuilder) readSettings(path string) string {
	text, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		b.check(err)
	}
	return b.object(path, string(text))
}

// object turns settings as people write them, with comments, into plain JSON.
func (b *launchBuilder) object(source, text string) string {
	text = cmp.Or(strings.TrimSpace(strings.TrimPrefix(text, "\uFEFF")), "{}")
	plain, err := hujson.Standardize([]byte(text + "\n"))
	if err != nil || !gjson.ParseBytes(plain).IsObject() {
		b.check(fmt.Errorf("read %s: %w", source, cmp.Or(err, errors.New("it is not a JSON object"))))
		return "{}"
	}
	return string(plain)
}

// write makes a file under the scratch folder and returns its path.
func (b *launchBuilder) write(name, content string) string {
	if !filepath.IsAbs(b.Scratch) {
		b.check(fmt.Errorf("the scratch folder %q is not an absolute path", b.Scratch))
	}
	path := filepath.Join(b.Scratch, name)
	if b.err == nil {
		b.check(os.MkdirAll(filepath.Dir(path), 0o700))
		b.check(os.RemoveAll(path)) // an earlier agent may have left a link here
		b.check(os.WriteFile(path, []byte(content), 0o600))
	}
	return path
}
