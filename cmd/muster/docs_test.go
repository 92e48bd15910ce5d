package main

import (
	"encoding"
	"flag"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/muster/muster/runtime/agentinstall"
	"github.com/muster/muster/runtime/api"
	"github.com/muster/muster/runtime/catalog"
	"github.com/muster/muster/runtime/cluster"
	"github.com/muster/muster/runtime/core"
	"github.com/muster/muster/runtime/sandbox"
)

var update = flag.Bool("update", false, "rewrite docs/commands.md")

const reference = "../../docs/commands.md"

// preamble is the start of the reference page. A raw string cannot hold a backtick, so ´ stands for one.
const preamble = `# Commands

<!-- Generated: go test ./cmd/muster -run TestReference -update -->

´RUN´ is any unique prefix of a run's ´trace_id´; left out, it is the newest run. With at least
eight digits, a run's id or an item's works from any folder.
Every command takes these, before or after its name:

%s
´muster --version´ prints the version. ´muster completion bash´ (or ´zsh´, ´fish´) prints
completions that know the ids of runs, tasks and inbox items.

## Exit codes

| Code | ´run´, ´wait´, ´revise´, ´fork´ | Any other command |
| --- | --- | --- |
| %d | The run is done, or still moving when you leave the UI or detach. | What was asked has taken effect. |
| %d | The run failed or was cancelled, or the command could not act. | It could not. |
| %d | Bad usage or input, a missing provider, an untrusted ´muster.yaml´, no repository. | The same. |
| %d | The run needs a person: it is blocked or paused, or a conversation or a pull request waits for you. | |
| %d | Interrupted. The run goes on. | |

With ´--json´, a command prints one value on one line, unless its section says otherwise. A field
marked ´?´ is left out when it is empty. Notices and progress then go to standard error.
`

// shapes holds the types of the values that commands print with --json.
var shapes = map[string]reflect.Type{
	"runs":          reflect.TypeFor[[]catalog.Status](),
	"inbox":         reflect.TypeFor[[]catalog.Item](),
	"stats":         reflect.TypeFor[core.Stats](),
	"status":        statusShape,
	"run":           statusShape,
	"pr":            statusShape,
	"revise":        statusShape,
	"submit":        statusShape,
	"chat":          reflect.TypeFor[chatResult](),
	"ask":           reflect.TypeFor[core.Exchange](),
	"fork":          statusShape,
	"wait":          statusShape,
	"answer":        statusShape,
	"send":          statusShape,
	"pause":         statusShape,
	"resume":        statusShape,
	"move":          statusShape,
	"cancel":        statusShape,
	"log":           reflect.TypeFor[core.Event](),
	"transcript":    reflect.TypeFor[transcriptEntry](),
	"tool":          reflect.TypeFor[toolResult](),
	"diff":          reflect.TypeFor[diffResult](),
	"apply":         reflect.TypeFor[api.Applied](),
	"gc":            reflect.TypeFor[api.Freed](),
	"init":          reflect.TypeFor[initResult](),
	"trust":         reflect.TypeFor[trustResult](),
	"sandbox":       reflect.TypeFor[sandbox.Summary](),
	"providers":     reflect.TypeFor[[]providerListing](),
	"providers add": reflect.TypeFor[agentinstall.Installed](),
	"doctor":        reflect.TypeFor[api.Diagnosis](),
	"daemon status": reflect.TypeFor[api.Daemon](),
	"daemon stop":   reflect.TypeFor[api.Daemon](),
	"export":        reflect.TypeFor[exportResult](),
	"artifact":      reflect.TypeFor[[]core.Artifact](),
	"workers":       reflect.TypeFor[[]cluster.Member](),
	"workers init":  reflect.TypeFor[cluster.ServerFiles](),
}

var statusShape = reflect.TypeFor[core.Status]()

func newRoot() *cobra.Command { return rootCommand(newApp(nil, io.Discard, io.Discard)) }

// visibleCommands returns a command and all the commands below it that are not hidden.
func visibleCommands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		if !sub.Hidden {
			all = append(all, visibleCommands(sub)...)
		}
	}
	return all
}

func TestReference(t *testing.T) {
	root := newRoot()
	page := fmt.Sprintf(strings.ReplaceAll(preamble, "´", "`"), flagTable(root.PersistentFlags()),
		exitOK, exitFailed, exitUsage, exitNeedsPerson, exitInterrupted)
	for _, cmd := range visibleCommands(root) {
		page += commandSection(t, cmd)
	}
	if *update {
		if err := os.WriteFile(reference, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if saved, _ := os.ReadFile(reference); string(saved) != page {
		t.Error("docs/commands.md is stale: run go test ./cmd/muster -run TestReference -update")
	}
}

// commandSection returns the part of the reference page that describes one command.
func commandSection(t *testing.T, cmd *cobra.Command) string {
	about := cmd.Long
	if about == "" {
		about = cmd.Short + "."
	}
	usage := strings.TrimSuffix(cmd.UseLine(), " [flags]")
	text := fmt.Sprintf("\n## %s\n\n```\n%s\n```\n\n%s\n\n", cmd.CommandPath(), usage, about)
	if flags := cmd.LocalNonPersistentFlags(); flags.HasFlags() {
		text += flagTable(flags) + "\n"
	}
	unindented := strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")
	text += "```sh" + unindented + "\n```\n"
	if cmd.Flags().Lookup("json") == nil {
		return text
	}
	switch name := strings.TrimPrefix(cmd.CommandPath(), "muster "); shapes[name] {
	case nil:
		t.Errorf("%s takes --json, and has no entry in shapes", name)
	case statusShape:
		if name != "status" {
			return text + "\nJSON: what [status](#muster-status) prints.\n"
		}
		fallthrough
	default:
		text += "\nJSON: `" + shape(shapes[name]) + "`\n"
	}
	return text
}

func flagTable(flags *pflag.FlagSet) string {
	table := "| Flag | Meaning |\n| --- | --- |\n"
	flags.VisitAll(func(f *pflag.Flag) {
		value, usage := pflag.UnquoteUsage(f)
		name := strings.TrimSpace("--" + f.Name + " " + value)
		if f.Shorthand != "" {
			name = "-" + f.Shorthand + ", " + name
		}
		if f.DefValue != "" && f.DefValue != "0" && f.DefValue != "false" {
			usage += " (default " + f.DefValue + ")"
		}
		table += fmt.Sprintf("| `%s` | %s |\n", name, usage)
	})
	return table
}

// shape names the fields of a type's JSON. It is empty for a plain value.
func shape(t reflect.Type) string {
	switch {
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()):
		// Such a type, like time.Time, is written as one string.
	case t.Kind() == reflect.Pointer:
		return shape(t.Elem())
	case t.Kind() == reflect.Slice:
		return "[" + shape(t.Elem()) + "]"
	case t.Kind() == reflect.Struct:
		return "{" + strings.Join(jsonFields(t), ", ") + "}"
	}
	return ""
}

// jsonFields describes each JSON field of a struct. A field that may be left out is marked with "?".
func jsonFields(t reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		name = `"` + name + `"`
		if strings.HasPrefix(options, "omit") {
			name += "?"
		}
		names = append(names, strings.TrimSuffix(name+": "+shape(field.Type), ": "))
	}
	return names
}

func TestExamplesParse(t *testing.T) {
	for _, cmd := range visibleCommands(newRoot()) {
		file, err := syntax.NewParser().Parse(strings.NewReader(cmd.Example), cmd.CommandPath())
		if err != nil {
			t.Fatal(err)
		}
		shown := false
		syntax.Walk(file, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "muster" {
				path := parseExample(t, call.Args[1:])
				if strings.HasPrefix(path, cmd.CommandPath()) {
					shown = true
				}
			}
			return true
		})
		if !shown {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}

// parseExample checks the flags and arguments of an example without running it. It returns the path of the command that
// the example would run, such as "muster daemon stop".
func parseExample(t *testing.T, words []*syntax.Word) string {
	args, err := expand.Fields(&expand.Config{Env: expand.ListEnviron("HOME=/home/ada")}, words...)
	if err != nil {
		t.Fatal(err)
	}
	root := newRoot()
	for _, cmd := range visibleCommands(root) {
		cmd.RunE = func(*cobra.Command, []string) error { return nil }
	}
	root.SetArgs(append([]string{}, args...)) // If the list were nil, cobra would use os.Args.
	root.SetErr(io.Discard)
	cmd, err := root.ExecuteC()
	if err != nil {
		t.Errorf("muster %s: %v", strings.Join(args, " "), err)
	}
	return cmd.CommandPath()
}
